#include "model/kinds.h"

#include "model/activation.h"
#include "model/catalogue.h"
#include "model/containers.h"
#include "model/gather.h"
#include "model/impute.h"
#include "model/layers/layer.h"
#include "model/links.h"
#include "model/one_hot.h"
#include "model/scale.h"
#include "model/spheres.h"
#include "model/tally.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Options are copies that live as long as the stage, with every number a float64. */
typedef struct {
    const char *kind;
    const ftf_layer_kind *layer;
    ftf_arrays texts, numbers;
    ftf_stage *const *children;
    size_t n_children;
    bool borrows;
    ftf_error *error;
} request;

/* ---- Reading options ---- */

static ftf_status read_text(const request *r, const char *name, const char **text)
{
    const ftf_array *given = ftf_array_named(r->texts, name);
    if (given && given->n_dimensions > 0)
        return FTF_REFUSE(r->error, "%s must be one string, not a list", name);
    *text = given ? given->data : *text;
    return *text ? FTF_OK : FTF_REFUSE(r->error, "%s needs %s", r->kind, name);
}

/* `value` holds the default, or NaN if there is none. */
static ftf_status read_number(const request *r, const char *name, double *value)
{
    const ftf_array *given = ftf_array_named(r->numbers, name);
    if (!given)
        return isnan(*value) ? FTF_REFUSE(r->error, "%s needs %s", r->kind, name) : FTF_OK;
    if (given->n_dimensions > 0)
        return FTF_REFUSE(r->error, "%s must be a scalar, not an array", name);
    *value = ftf_read(given->data, given->dtype, 0);
    return FTF_OK;
}

static ftf_status read_count(const request *r, const char *name, double value, size_t least,
                             size_t *count)
{
    FTF_TRY(read_number(r, name, &value));
    FTF_TRY(ftf_check_whole(name, value, (double)least, FTF_MAX_WIDTH, r->error));
    *count = (size_t)value;
    return FTF_OK;
}

/* Sets `is_second` to which of two words the option is; the first is the default. */
static ftf_status read_choice(const request *r, const char *name, const char *first,
                              const char *second, bool *is_second)
{
    const char *word = first;
    FTF_TRY(read_text(r, name, &word));
    if (!(*is_second = strcmp(word, second) == 0) && strcmp(word, first) != 0)
        return FTF_REFUSE(r->error, "%s must be '%s' or '%s', got '%.40s'", name, first, second,
                          word);
    return FTF_OK;
}

/* The numbers whose names begin with `prefix`, without it, or else those whose names do not. */
static ftf_arrays filter(const request *r, const char *prefix, bool matching, ftf_array *room)
{
    size_t count = 0;
    for (size_t i = 0; i < r->numbers.count; i++) {
        if ((strncmp(r->numbers.items[i].name, prefix, strlen(prefix)) == 0) != matching)
            continue;
        room[count] = r->numbers.items[i];
        room[count++].name += matching ? strlen(prefix) : 0;
    }
    return (ftf_arrays){room, count};
}

/* ---- The kinds ---- */

static ftf_status create_layer(const request *r, ftf_stage **stage)
{
    ftf_array own[FTF_MAX_NAMED_ARRAYS], for_metric[FTF_MAX_NAMED_ARRAYS];
    ftf_layer_options options = {.metric_parameters = filter(r, "metric.", true, for_metric),
                                 .borrows = r->borrows};
    if (ftf_array_named(r->texts, "metric"))
        FTF_TRY(read_text(r, "metric", &options.metric));
    FTF_TRY(read_choice(r, "missing", "propagate", "marginalize", &options.marginalizes));
    const ftf_array *leading = ftf_array_named(r->numbers, r->layer->arrays[0].name);
    bool is_wide = !leading || leading->dtype == FTF_FLOAT64;
    if (ftf_array_named(r->texts, "dtype"))
        FTF_TRY(read_choice(r, "dtype", "float32", "float64", &is_wide));
    return ftf_layer_create(r->kind, is_wide ? FTF_FLOAT64 : FTF_FLOAT32,
                            filter(r, "metric.", false, own), &options, stage, r->error);
}

static size_t count_heads(ftf_arrays options)
{
    const ftf_array *heads = ftf_array_named(options, "heads");
    return heads ? ftf_array_size(heads) : 0;
}

size_t ftf_count_layers(const ftf_stage *network)
{
    return network->n_children - count_heads(network->options);
}

static ftf_status create_network(const request *r, ftf_stage **stage)
{
    const size_t n_layers = r->n_children - ftf_min(count_heads(r->texts), r->n_children);
    return ftf_sequence_create(r->children, n_layers, stage, r->error);
}

static ftf_status create_concat(const request *r, ftf_stage **stage)
{
    return ftf_concat_create(r->children, r->n_children, stage, r->error);
}

static ftf_status create_sum(const request *r, ftf_stage **stage)
{
    return ftf_sum_create(r->children, r->n_children, stage, r->error);
}

static ftf_status create_scale(const request *r, ftf_stage **stage)
{
    const ftf_array *clip;
    FTF_TRY(ftf_find_list(r->numbers, "clip", FTF_OPTIONAL, 2, &clip, r->error));
    const double *bounds = clip ? clip->data : (const double[]){-INFINITY, INFINITY};
    ftf_array room[FTF_MAX_NAMED_ARRAYS];
    return ftf_scale_create(filter(r, "clip", false, room), bounds[0], bounds[1], stage, r->error);
}

static ftf_status create_activation(const request *r, ftf_stage **stage)
{
    size_t n_inputs;
    const char *function = NULL;
    FTF_TRY(read_count(r, "n_inputs", NAN, 1, &n_inputs));
    FTF_TRY(read_text(r, "function", &function));
    ftf_array room[FTF_MAX_NAMED_ARRAYS];
    return ftf_activation_create(function, n_inputs, filter(r, "n_inputs", false, room), stage,
                                 r->error);
}

static ftf_status create_select(const request *r, ftf_stage **stage)
{
    size_t n_inputs;
    FTF_TRY(read_count(r, "n_inputs", NAN, 1, &n_inputs));
    return ftf_select_create(n_inputs, r->numbers, stage, r->error);
}

static ftf_status create_impute(const request *r, ftf_stage **stage)
{
    return ftf_impute_create(r->numbers, stage, r->error);
}

static ftf_status create_one_hot(const request *r, ftf_stage **stage)
{
    return ftf_one_hot_create(r->numbers, stage, r->error);
}

static ftf_status create_link(const request *r, ftf_stage **stage)
{
    size_t n_inputs, degree, harmonics;
    const ftf_array *outputs;
    FTF_TRY(read_count(r, "n_inputs", NAN, 1, &n_inputs));
    FTF_TRY(read_count(r, "degree", 2, 1, &degree));
    FTF_TRY(read_count(r, "harmonics", 0, 0, &harmonics));
    FTF_TRY(ftf_find_list(r->texts, "outputs", FTF_OPTIONAL, FTF_ANY_LENGTH, &outputs, r->error));
    return ftf_link_create(n_inputs, degree, harmonics, outputs ? outputs->data : NULL,
                           outputs ? outputs->shape[0] : 0, stage, r->error);
}

static ftf_status create_circular(const request *r, ftf_stage **stage)
{
    size_t n_inputs;
    FTF_TRY(read_count(r, "n_inputs", NAN, 1, &n_inputs));
    return ftf_circular_create(n_inputs, stage, r->error);
}

static ftf_status create_sphere(const request *r, ftf_stage **stage)
{
    size_t n_inputs;
    double p = 2, radius = 1;
    FTF_TRY(read_count(r, "n_inputs", NAN, 1, &n_inputs));
    FTF_TRY(read_number(r, "p", &p));
    FTF_TRY(read_number(r, "radius", &radius));
    return ftf_sphere_create(n_inputs, p, radius, stage, r->error);
}

static ftf_status create_tally(const request *r, ftf_tally tally, ftf_stage **stage)
{
    size_t n_classes;
    FTF_TRY(read_count(r, "n_classes", NAN, 2, &n_classes));
    FTF_TRY(ftf_tally_create(tally, n_classes, stage, r->error));
    (*stage)->without_gradient = r->kind;
    return FTF_OK;
}

static ftf_status create_votes(const request *r, ftf_stage **stage)
{
    bool is_graded;
    FTF_TRY(read_choice(r, "count", "plain", "graded", &is_graded));
    return create_tally(r, is_graded ? FTF_GRADED_VOTES : FTF_VOTES, stage);
}

static ftf_status create_coupling(const request *r, ftf_stage **stage)
{
    return create_tally(r, FTF_COUPLING, stage);
}

static ftf_status create_shares(const request *r, ftf_stage **stage)
{
    return create_tally(r, FTF_SHARES, stage);
}

/* Names are separated by spaces. `numbers` is NULL where the stage checks their names itself. */
typedef struct {
    const char *name;
    ftf_status (*create)(const request *r, ftf_stage **stage);
    const char *texts, *numbers;
    const char *parameters; /* the numbers that become the stage's `arrays` rather than options */
    bool has_children;
} stage_kind;

/* clang-format off */
#define INPUT_TEXTS   "columns column_types categories"
#define INPUT_NUMBERS "category_counts unused_columns"

static const stage_kind KINDS[] = {
    {"Network", create_network, INPUT_TEXTS " classes class_types decision heads output_type",
                                INPUT_NUMBERS " class_numbers output_shape", "", true},
    {"Concat",          create_concat,     INPUT_TEXTS, INPUT_NUMBERS,                  "", true},
    {"Sum",             create_sum,        INPUT_TEXTS, INPUT_NUMBERS,                  "", true},
    {"Scale",           create_scale,      "", "center factor shift clip", "center factor shift", false},
    {"Activation",      create_activation, "function",  NULL,                           "", false},
    {"Select",          create_select,     "",          "n_inputs columns",             "", false},
    {"Impute",          create_impute,     "",          "fill missing",                 "", false},
    {"OneHot",          create_one_hot,    "",          "counts values places unknown", "", false},
    {"FunctionalLink",  create_link,       "outputs",   "n_inputs degree harmonics",    "", false},
    {"CircularInput",   create_circular,   "",          "n_inputs",                     "", false},
    {"MinkowskiSphere", create_sphere,     "",          "n_inputs p radius",            "", false},
    {"Votes",           create_votes,      "count",     "n_classes",                    "", false},
    {"Coupling",        create_coupling,   "",          "n_classes",                    "", false},
    {"Shares",          create_shares,     "",          "n_classes",                    "", false},
};
/* clang-format on */

static const stage_kind ANY_LAYER = {NULL, create_layer, "dtype metric missing",
                                     NULL, "dtype",      false};

typedef struct {
    stage_kind row;
    const ftf_layer_kind *layer; /* NULL for the other stages */
} found_kind;

static ftf_status find_kind(const char *name, found_kind *kind, ftf_error *error)
{
    *kind = (found_kind){ANY_LAYER, NULL};
    for (size_t i = 0; i < sizeof KINDS / sizeof *KINDS; i++) {
        if (strcmp(KINDS[i].name, name) == 0) {
            kind->row = KINDS[i];
            return FTF_OK;
        }
    }
    if (!(kind->layer = ftf_layer_kind_named(name)))
        return FTF_REFUSE(error, "fasttf " FTF_VERSION " has no stage or layer named '%.40s'",
                          name);
    kind->row.name = kind->layer->name;
    return FTF_OK;
}

static bool lists(const char *names, const char *name)
{
    for (size_t length; *names; names += length + (names[length] == ' ')) {
        length = strcspn(names, " ");
        if (strncmp(names, name, length) == 0 && name[length] == '\0')
            return true;
    }
    return false;
}

static bool is_option(const found_kind *kind, const ftf_array *array)
{
    const ftf_layer_kind *layer = kind->layer;
    for (size_t i = 0; layer && layer->arrays[i].name; i++)
        if (strcmp(layer->arrays[i].name, array->name) == 0)
            return false;
    return !lists(kind->row.parameters, array->name);
}

static ftf_status check_request(const stage_kind *kind, ftf_arrays arrays, size_t n_children,
                                ftf_error *error)
{
    if (n_children > 0 && !kind->has_children)
        return FTF_REFUSE(error, "%s takes no children", kind->name);
    FTF_TRY(ftf_check_arrays(arrays, true, error));
    for (size_t i = 0; i < arrays.count; i++) {
        const bool is_text = arrays.items[i].dtype == FTF_TEXT;
        const char *names = is_text ? kind->texts : kind->numbers;
        if (names && !lists(names, arrays.items[i].name))
            return ftf_fail(error, FTF_UNKNOWN_PARAMETER, "%s has no %s named '%.40s'; it takes %s",
                            kind->name, is_text ? "text" : "number", arrays.items[i].name,
                            *names ? names : "none");
    }
    return FTF_OK;
}

/* ---- Keeping the description ---- */

static const char *copy_text(ftf_arena *arena, const char *text)
{
    char *copy = ftf_arena_take(arena, strlen(text) + 1, 1);
    return copy ? strcpy(copy, text) : NULL;
}

static ftf_array copy_option(ftf_arena *arena, const ftf_array *given)
{
    const size_t size = ftf_array_size(given);
    ftf_array copy = *given;
    copy.name = copy_text(arena, given->name);
    if (given->dtype != FTF_TEXT) {
        double *values = ftf_arena_take(arena, size * sizeof *values, sizeof *values);
        for (size_t i = 0; values && i < size; i++)
            values[i] = ftf_read(given->data, given->dtype, i);
        copy.data = values;
        copy.dtype = FTF_FLOAT64;
    } else if (given->n_dimensions == 0) {
        copy.data = copy_text(arena, given->data);
    } else {
        const char **texts = ftf_arena_take(arena, size * sizeof *texts, sizeof *texts);
        for (size_t i = 0; i < size; i++) {
            const char *text = copy_text(arena, ftf_text_at(given, i));
            if (texts)
                texts[i] = text;
        }
        copy.data = texts;
    }
    return copy;
}

/* Room for the children, then copies of the options. `all` gets every array, copied or not. */
static ftf_arrays lay_out(ftf_arena *arena, const found_kind *kind, ftf_arrays arrays,
                          size_t n_children, ftf_array *all)
{
    ftf_arena_take(arena, n_children * sizeof(ftf_stage *), 1);
    ftf_array *options = ftf_arena_take(arena, arrays.count * sizeof *options, sizeof(void *));
    size_t count = 0;
    for (size_t i = 0; i < arrays.count; i++) {
        all[i] = arrays.items[i];
        if (!is_option(kind, &all[i]))
            continue;
        all[i] = copy_option(arena, &all[i]);
        if (options)
            options[count++] = all[i];
    }
    return (ftf_arrays){options, count};
}

static ftf_status create_from_copies(const stage_kind *kind, ftf_arrays all, request r,
                                     ftf_stage **stage)
{
    ftf_array texts[FTF_MAX_NAMED_ARRAYS], numbers[FTF_MAX_NAMED_ARRAYS];
    r.texts.items = texts;
    r.numbers.items = numbers;
    for (const ftf_array *array = all.items; array < all.items + all.count; array++)
        *(array->dtype == FTF_TEXT ? &texts[r.texts.count++] : &numbers[r.numbers.count++]) =
            *array;
    return kind->create(&r, stage);
}

static ftf_status create(const char *name, ftf_arrays arrays, ftf_stage *const *children,
                         size_t n_children, bool borrows, ftf_stage **result, ftf_error *error)
{
    found_kind kind;
    FTF_TRY(find_kind(name, &kind, error));
    FTF_TRY(check_request(&kind.row, arrays, n_children, error));
    size_t depth = 0, n_stages = 1;
    for (size_t i = 0; i < n_children; i++) {
        depth = ftf_max(depth, children[i]->depth + 1);
        n_stages += children[i]->n_stages;
    }
    FTF_TRY(ftf_check_tree_size(depth, n_stages, error));

    ftf_array all[FTF_MAX_NAMED_ARRAYS];
    ftf_arena counted = {0};
    lay_out(&counted, &kind, arrays, n_children, all);
    ftf_arena arena = {malloc(counted.used + 1), 0};
    if (!arena.memory)
        return FTF_OUT_OF_MEMORY;
    const ftf_arrays options = lay_out(&arena, &kind, arrays, n_children, all);
    const request r = {kind.row.name,        kind.layer,
                       .children = children, .n_children = n_children,
                       .borrows = borrows,   .error = error};
    const ftf_status status =
        create_from_copies(&kind.row, (ftf_arrays){all, arrays.count}, r, result);
    if (status != FTF_OK) {
        free(arena.memory);
        return status;
    }
    ftf_stage *stage = *result;
    stage->kind = kind.row.name;
    stage->options = options;
    stage->depth = depth;
    stage->n_stages = n_stages;
    stage->children = (ftf_stage **)arena.memory;
    for (; stage->n_children < n_children; stage->n_children++)
        stage->children[stage->n_children] = ftf_stage_retain(children[stage->n_children]);
    return FTF_OK;
}

ftf_status ftf_stage_create(const char *name, ftf_arrays arrays, ftf_stage *const *children,
                            size_t n_children, ftf_stage **result, ftf_error *error)
{
    return create(name, arrays, children, n_children, false, result, error);
}

ftf_status ftf_layer_borrowing(const char *name, ftf_arrays arrays, ftf_stage **result,
                               ftf_error *error)
{
    return create(name, arrays, NULL, 0, true, result, error);
}
