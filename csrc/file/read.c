/* Every count is held against the bytes that are left before anything is allocated for it. */
#include "file/format.h"
#include "model/catalogue.h"
#include "model/kinds.h"

#include <inttypes.h>
#include <stdlib.h>

#define SMALLEST_TEXT (2 * FTF_WORD)
#define SMALLEST_STAGE (SMALLEST_TEXT + 2 * FTF_WORD)

typedef struct {
    const char *next, *end;
    size_t n_stages;
    ftf_stage *lender;
    ftf_error *error;
} reader;

static ftf_status malformed(const reader *in, const char *problem)
{
    return ftf_fail(in->error, FTF_BAD_FILE, "the model file is malformed: %s", problem);
}

static size_t count_left(const reader *in) { return (size_t)(in->end - in->next); }

static ftf_status take_bytes(reader *in, size_t size, const char **bytes)
{
    *bytes = in->next;
    if (size > count_left(in))
        return malformed(in, "a field runs past its end");
    in->next += ftf_round_up(size, FTF_WORD);
    return FTF_OK;
}

/* A count of things that each take at least `item_size` bytes of what follows. */
static ftf_status take_count(reader *in, size_t item_size, size_t *count)
{
    const char *bytes;
    FTF_TRY(take_bytes(in, FTF_WORD, &bytes));
    if ((*count = ftf_word_at(bytes)) > count_left(in) / item_size)
        return malformed(in, "a size field is larger than the file");
    return FTF_OK;
}

static ftf_status take_text(reader *in, const char **text)
{
    size_t length;
    FTF_TRY(take_count(in, 1, &length));
    FTF_TRY(take_bytes(in, length + 1, text));
    return memchr(*text, 0, length + 1) == *text + length
               ? FTF_OK
               : malformed(in, "a text does not end where its length says");
}

/* Sets `size` to the number of items. */
static ftf_status take_shape(reader *in, ftf_array *array, size_t *size)
{
    const char *bytes;
    FTF_TRY(take_count(in, FTF_WORD, &array->n_dimensions));
    if (array->n_dimensions > (array->dtype == FTF_TEXT ? 1 : FTF_MAX_DIMENSIONS))
        return malformed(in, "an array has too many dimensions");
    FTF_TRY(take_bytes(in, array->n_dimensions * FTF_WORD, &bytes));
    const size_t item_size = array->dtype == FTF_TEXT ? SMALLEST_TEXT : ftf_item_size(array->dtype);
    bool overflows = false;
    *size = 1;
    for (size_t axis = 0; axis < array->n_dimensions; axis++) {
        array->shape[axis] = ftf_word_at(bytes + axis * FTF_WORD);
        overflows |= __builtin_mul_overflow(*size, array->shape[axis], size);
    }
    return overflows || *size > count_left(in) / item_size
               ? malformed(in, "an array is larger than the file")
               : FTF_OK;
}

/* A list of texts needs memory of its own, which is left in `texts`. */
static ftf_status take_array(reader *in, ftf_array *array, const char ***texts)
{
    const char *type, *data;
    size_t size = 0;
    *array = (ftf_array){0};
    FTF_TRY(take_text(in, &array->name));
    FTF_TRY(take_text(in, &type));
    for (; strcmp(type, ftf_dtype_name(array->dtype)) != 0; array->dtype++)
        if (array->dtype == FTF_TEXT)
            return malformed(in, "an array has an unknown type");
    FTF_TRY(take_shape(in, array, &size));
    if (array->dtype == FTF_TEXT && array->n_dimensions > 0) {
        if (!(array->data = *texts = malloc((size + 1) * sizeof **texts)))
            return FTF_OUT_OF_MEMORY;
        for (size_t i = 0; i < size; i++)
            FTF_TRY(take_text(in, &(*texts)[i]));
        return FTF_OK;
    }
    FTF_TRY(array->dtype == FTF_TEXT ? take_text(in, &data)
                                     : take_bytes(in, size * ftf_item_size(array->dtype), &data));
    array->data = data;
    return FTF_OK;
}

/* A scalar would fill a whole array, and so let a few bytes ask for any amount of memory. */
static ftf_status check_stored_whole(const reader *in, const char *kind, ftf_arrays arrays)
{
    const ftf_layer_kind *layer = ftf_layer_kind_named(kind);
    for (size_t i = 0; layer && layer->arrays[i].name; i++) {
        const ftf_array *array = ftf_array_named(arrays, layer->arrays[i].name);
        if (array && array->n_dimensions == 0)
            return malformed(in, "a layer's array is not stored whole");
    }
    return FTF_OK;
}

/* On the heap, since stages nest and a thread's stack may be small. */
typedef struct {
    ftf_array arrays[FTF_MAX_NAMED_ARRAYS];
    const char **texts[FTF_MAX_NAMED_ARRAYS];
    ftf_model *children[];
} record;

static ftf_status take_stage(reader *in, size_t depth, ftf_model **model);

static ftf_status take_record(reader *in, size_t depth, const char *kind, size_t n_arrays,
                              size_t n_children, record *own, ftf_model **model)
{
    const ftf_arrays arrays = {own->arrays, n_arrays};
    for (size_t i = 0; i < n_arrays; i++)
        FTF_TRY(take_array(in, &own->arrays[i], &own->texts[i]));
    FTF_TRY(check_stored_whole(in, kind, arrays));
    for (size_t i = 0; i < n_children; i++)
        FTF_TRY(take_stage(in, depth + 1, &own->children[i]));
    if (depth == 0 && count_left(in) > 0)
        return malformed(in, "bytes follow the last stage");
    if (!in->lender || n_children > 0 || !ftf_layer_kind_named(kind))
        return ftf_model_assemble(kind, arrays, own->children, n_children, model, in->error);
    ftf_stage *layer;
    FTF_TRY(ftf_layer_borrowing(kind, arrays, &layer, in->error));
    layer->lender = ftf_stage_retain(in->lender);
    return ftf_model_adopt(layer, model, in->error);
}

static ftf_status take_stage(reader *in, size_t depth, ftf_model **model)
{
    const char *kind;
    size_t n_arrays, n_children;
    FTF_TRY(take_text(in, &kind));
    FTF_TRY(take_count(in, 1, &n_arrays));
    FTF_TRY(take_count(in, SMALLEST_STAGE, &n_children));
    FTF_TRY(ftf_check_tree_size(depth, in->n_stages += n_children, in->error));
    if (n_arrays > FTF_MAX_NAMED_ARRAYS)
        return malformed(in, "a stage has too many arrays");

    record *own = calloc(1, sizeof *own + n_children * sizeof *own->children);
    if (!own)
        return FTF_OUT_OF_MEMORY;
    const ftf_status status = take_record(in, depth, kind, n_arrays, n_children, own, model);
    for (size_t i = 0; i < n_arrays; i++)
        free(own->texts[i]);
    for (size_t i = 0; i < n_children; i++)
        ftf_model_destroy(own->children[i]);
    free(own);
    return status;
}

ftf_status ftf_check_header(const char *header, size_t file_size, ftf_error *error)
{
    if (file_size == 0)
        return ftf_fail(error, FTF_BAD_FILE, "the model file is empty");
    if (memcmp(header, FTF_MAGIC, ftf_min(file_size, FTF_WORD)) != 0)
        return ftf_fail(error, FTF_BAD_FILE, "this is not a fasttf model file");
    if (file_size < FTF_HEADER_SIZE + FTF_WORD)
        return ftf_fail(error, FTF_BAD_FILE, "the model file is cut short, at %zu bytes",
                        file_size);
    const uint64_t version = ftf_word_at(header + FTF_WORD);
    const uint64_t size = ftf_word_at(header + 2 * FTF_WORD);
    if (version != FTF_FORMAT_VERSION)
        return ftf_fail(error, version ? FTF_NEWER_FILE : FTF_BAD_FILE,
                        "the model file has format version %" PRIu64 ", but fasttf " FTF_VERSION
                        " reads up to version %d: it is newer, or damaged",
                        version, FTF_FORMAT_VERSION);
    if (size != file_size || size % FTF_WORD != 0)
        return ftf_fail(error, FTF_BAD_FILE,
                        "the model file is %s: it has %zu bytes, and its header says %" PRIu64,
                        size > file_size ? "cut short or damaged" : "damaged", file_size, size);
    if (size > FTF_MAX_FILE_SIZE)
        return ftf_fail(error, FTF_BAD_FILE, "a model file holds at most %zu GiB",
                        FTF_MAX_FILE_SIZE >> 30);
    return FTF_OK;
}

static ftf_status decode_aligned(const char *bytes, size_t size, ftf_stage *lender,
                                 ftf_model **model, ftf_error *error)
{
    reader in = {bytes + FTF_HEADER_SIZE, bytes + size - FTF_WORD, 1, lender, error};
    const ftf_status status = take_stage(&in, 0, model);
    if (status != FTF_INVALID_ARGUMENT && status != FTF_UNKNOWN_PARAMETER)
        return status;
    const ftf_error cause = *error;
    return ftf_fail(error, FTF_BAD_FILE, "the model file cannot be used: %.220s", cause.message);
}

ftf_status ftf_decode(const void *bytes, size_t size, ftf_checksum checksum, ftf_stage *lender,
                      ftf_model **model, ftf_error *error)
{
    FTF_TRY(ftf_check_header(bytes, size, error));
    if (ftf_checksum_finish(checksum, bytes, size - FTF_WORD) !=
        ftf_word_at((const char *)bytes + size - FTF_WORD))
        return ftf_fail(error, FTF_BAD_FILE, "the model file is damaged: its checksum is wrong");
    if ((uintptr_t)bytes % FTF_WORD == 0)
        return decode_aligned(bytes, size, lender, model, error);
    char *copy = ftf_allocate(size);
    if (!copy)
        return FTF_OUT_OF_MEMORY;
    const ftf_status status = decode_aligned(memcpy(copy, bytes, size), size, NULL, model, error);
    free(copy);
    return status;
}
