#include "model/one_hot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* In place of an output's index. */
enum { NO_OUTPUT = -1, REFUSED = -2 };

typedef struct {
    double value;
    ptrdiff_t output;
} category;

typedef struct {
    category *categories; /* in rising order, without NaN */
    size_t count;
    bool are_codes; /* 0, 1, 2, ... */
    ptrdiff_t for_nan, for_unknown;
} column;

typedef struct {
    ftf_stage stage;
    category *categories;
    column columns[];
} one_hot;

static ptrdiff_t look_up(const column *in, double value)
{
    if (isnan(value))
        return in->for_nan;
    const category *found = in->categories;
    if (in->are_codes) {
        if (!(value >= 0 && value < (double)in->count))
            return in->for_unknown;
        found += (ptrdiff_t)value;
    } else {
        for (size_t span = in->count; span > 1; span -= span / 2)
            found += found[span / 2].value <= value ? span / 2 : 0;
    }
    return found->value == value ? found->output : in->for_unknown;
}

static void forward(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass)
{
    const column *columns = ((const one_hot *)stage)->columns;
    const ftf_dtype from = x->dtype, to = y->dtype;
    for (size_t row = 0; row < pass.n_rows; row++) {
        const void *values = ftf_row(x, row);
        void *indicators = memset(ftf_row(y, row), 0, stage->n_outputs * ftf_item_size(to));
        bool is_refused = false;
        for (size_t i = 0; i < stage->n_inputs; i++) {
            const ptrdiff_t output = look_up(&columns[i], ftf_read(values, from, i));
            if (output >= 0)
                ftf_write(indicators, to, (size_t)output, 1);
            is_refused |= output == REFUSED;
        }
        for (size_t i = 0; is_refused && i < stage->n_outputs; i++)
            ftf_write(indicators, to, i, NAN);
    }
}

static void backward(const ftf_stage *stage, const ftf_view *x, const ftf_view *dy,
                     const ftf_view *dx, char *totals, ftf_pass pass)
{
    (void)x, (void)dy, (void)totals;
    for (size_t row = 0; row < pass.n_rows; row++)
        memset(ftf_row(dx, row), 0, stage->n_inputs * ftf_item_size(dx->dtype));
}

static int compare_values(const void *a, const void *b)
{
    const double first = ((const category *)a)->value, second = ((const category *)b)->value;
    return (first > second) - (first < second);
}

/* Fills in a column whose block begins at the stage's present last output. */
static ftf_status add_column(one_hot *self, column *in, const double *values, const double *places,
                             size_t count, double unknown, ftf_error *error)
{
    const ptrdiff_t first_output = (ptrdiff_t)self->stage.n_outputs;
    FTF_TRY(ftf_check_whole("unknown", unknown, REFUSED, (double)count, error));
    in->for_nan = in->for_unknown = (ptrdiff_t)unknown + (unknown < 0 ? 0 : first_output);
    double last_place = fmax(unknown, NO_OUTPUT);
    for (size_t i = 0; i < count; i++) {
        FTF_TRY(ftf_check_whole("a place", places[i], NO_OUTPUT, (double)count - 1, error));
        last_place = fmax(last_place, places[i]);
        const ptrdiff_t output = places[i] < 0 ? NO_OUTPUT : first_output + (ptrdiff_t)places[i];
        if (isnan(values[i]))
            in->for_nan = output;
        else
            in->categories[in->count++] = (category){values[i], output};
    }
    qsort(in->categories, in->count, sizeof(category), compare_values);
    bool repeats = count - in->count > 1;
    in->are_codes = true;
    for (size_t i = 0; i < in->count; i++) {
        repeats |= i > 0 && in->categories[i].value == in->categories[i - 1].value;
        in->are_codes &= in->categories[i].value == (double)i;
    }
    self->stage.n_outputs += (size_t)(last_place + 1);
    return repeats ? FTF_REFUSE(error, "a column's categories must all differ") : FTF_OK;
}

static ftf_status build(one_hot *self, ftf_arrays options, const double *counts, ftf_error *error)
{
    ftf_stage *stage = &self->stage;
    size_t total = 0;
    for (size_t i = 0; i < stage->n_inputs; i++) {
        FTF_TRY(ftf_check_whole("a count of categories", counts[i], 1, FTF_MAX_WIDTH, error));
        total += (size_t)counts[i];
    }
    const ftf_array *values, *places, *unknown;
    FTF_TRY(ftf_find_list(options, "values", FTF_REQUIRED, total, &values, error));
    FTF_TRY(ftf_find_list(options, "places", FTF_REQUIRED, total, &places, error));
    FTF_TRY(ftf_find_list(options, "unknown", FTF_REQUIRED, stage->n_inputs, &unknown, error));
    if (!(self->categories = malloc(total * sizeof(category))))
        return FTF_OUT_OF_MEMORY;
    for (size_t i = 0, first = 0; i < stage->n_inputs; first += (size_t)counts[i++]) {
        self->columns[i].categories = self->categories + first;
        FTF_TRY(add_column(self, &self->columns[i], (const double *)values->data + first,
                           (const double *)places->data + first, (size_t)counts[i],
                           ftf_read(unknown->data, FTF_FLOAT64, i), error));
    }
    FTF_TRY(ftf_check_whole("the number of outputs", (double)stage->n_outputs, 1, FTF_MAX_WIDTH,
                            error));
    stage->nanoseconds_per_row = 1.5 * (double)stage->n_inputs + 0.1 * (double)stage->n_outputs;
    return ftf_isa_current(&stage->isa, error);
}

static void destroy(ftf_stage *stage) { free(((one_hot *)stage)->categories); }

ftf_status ftf_one_hot_create(ftf_arrays options, ftf_stage **result, ftf_error *error)
{
    const ftf_array *counts;
    FTF_TRY(ftf_find_list(options, "counts", FTF_REQUIRED, FTF_ANY_LENGTH, &counts, error));
    const size_t width = counts->shape[0];
    FTF_TRY(ftf_check_whole("the number of columns", (double)width, 1, FTF_MAX_WIDTH, error));
    one_hot *self = ftf_stage_allocate(sizeof *self + width * sizeof(column), destroy);
    if (!self)
        return FTF_OUT_OF_MEMORY;
    self->stage.forward = forward;
    self->stage.backward = backward;
    self->stage.n_inputs = width;
    self->stage.marginalizes = true;
    return ftf_stage_finish(&self->stage, build(self, options, counts->data, error), result);
}
