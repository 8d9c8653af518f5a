#include "model/scale.h"

#include <math.h>
#include <stdlib.h>

enum { N_ARRAYS = 3 };

static const ftf_array_spec SPECS[N_ARRAYS] = {
    {"center", FTF_PER_FEATURE, FTF_FINITE, FTF_HAS_DEFAULT, 0},
    {"factor", FTF_PER_FEATURE, FTF_FINITE, FTF_HAS_DEFAULT, 1},
    {"shift", FTF_PER_FEATURE, FTF_FINITE, FTF_HAS_DEFAULT, 0},
};

typedef struct {
    ftf_stage stage;
    ftf_array arrays[N_ARRAYS];
    float *narrow_arrays;
    bool needs_float64;     /* a value overflows or underflows float32 */
    ftf_scaling scaling[2]; /* by dtype */
} scale;

static void forward(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass)
{
    const scale *self = (const scale *)stage;
    const size_t width = stage->n_inputs;
    const ftf_dtype dtype = self->needs_float64 ? FTF_FLOAT64 : x->dtype;
    const ftf_view input = ftf_plain_input(stage, x, dtype, &pass);
    const ftf_view scaled = y->dtype == dtype ? *y : ftf_take_scratch(&pass, width, dtype);
    stage->isa->kernels[dtype]->scale(&self->scaling[dtype], &input, &scaled, pass.n_rows, width);
    if (y->dtype != dtype)
        ftf_copy(stage->isa, &scaled, y, pass.n_rows, width);
}

/* The same either way. */
static void apply_slopes(const ftf_stage *stage, ftf_slopes at, const ftf_view *from,
                         const ftf_view *to, ftf_pass pass)
{
    const ftf_scaling *exact = &((const scale *)stage)->scaling[FTF_FLOAT64];
    const ftf_dtype dtype = at.x->dtype;
    const ftf_view scaled = ftf_take_scratch(&pass, stage->n_inputs, dtype);
    forward(stage, at.x, &scaled, pass);
    const double low = dtype == FTF_FLOAT32 ? (float)exact->low : exact->low;
    const double high = dtype == FTF_FLOAT32 ? (float)exact->high : exact->high;
    for (size_t row = 0; row < pass.n_rows; row++) {
        for (size_t i = 0; i < stage->n_inputs; i++) {
            double value = ftf_read(ftf_row(&scaled, row), dtype, i);
            double slope = value <= low || value >= high ? 0 : ((const double *)exact->factor)[i];
            ftf_write(ftf_row(to, row), to->dtype, i,
                      slope * ftf_read(ftf_row(from, row), from->dtype, i));
        }
    }
}

static void backward(const ftf_stage *stage, const ftf_view *x, const ftf_view *dy,
                     const ftf_view *dx, char *totals, ftf_pass pass)
{
    (void)totals;
    apply_slopes(stage, (ftf_slopes){.x = x}, dy, dx, pass);
}

static ftf_status build(scale *self, ftf_arrays arrays, double low, double high, ftf_error *error)
{
    ftf_stage *stage = &self->stage;
    FTF_TRY(ftf_isa_current(&stage->isa, error));
    FTF_TRY(ftf_check_names("Scale", arrays, SPECS, N_ARRAYS, error));
    if (!(low < high))
        return FTF_REFUSE(error, "clip must be (low, high) with low < high, got (%g, %g)", low,
                          high);
    size_t width = 0;
    for (size_t i = 0; i < arrays.count && width == 0; i++)
        if (arrays.items[i].n_dimensions == 1)
            width = arrays.items[i].shape[0];
    if (width < 1 || width > FTF_MAX_WIDTH)
        return FTF_REFUSE(error, "center, factor or shift must list 1 to %zu columns' values",
                          FTF_MAX_WIDTH);

    float *narrow = self->narrow_arrays = malloc(N_ARRAYS * width * sizeof(float));
    if (!narrow)
        return FTF_OUT_OF_MEMORY;
    const ftf_array *wide = self->arrays;
    for (size_t i = 0; i < N_ARRAYS; i++) {
        FTF_TRY(ftf_array_adopt(&SPECS[i], arrays, FTF_FLOAT64, 0, width, false, &self->arrays[i],
                                error));
        for (size_t column = 0; column < width; column++) {
            double value = ftf_read(wide[i].data, FTF_FLOAT64, column);
            narrow[i * width + column] = (float)value;
            self->needs_float64 |= value != 0 && !isnormal((float)value);
        }
    }
    self->scaling[FTF_FLOAT32] =
        (ftf_scaling){narrow, narrow + width, narrow + 2 * width, low, high};
    self->scaling[FTF_FLOAT64] = (ftf_scaling){wide[0].data, wide[1].data, wide[2].data, low, high};

    stage->n_inputs = stage->n_outputs = width;
    stage->scratch_per_row = (1 + self->needs_float64) * ftf_scratch_size(width, FTF_FLOAT64);
    stage->backward_scratch_per_row = stage->scratch_per_row + ftf_scratch_size(width, FTF_FLOAT64);
    stage->nanoseconds_per_row = 1 + 0.1 * (double)width;
    return FTF_OK;
}

static void destroy(ftf_stage *stage)
{
    scale *self = (scale *)stage;
    for (size_t i = 0; i < N_ARRAYS; i++)
        ftf_array_free(&self->arrays[i]);
    free(self->narrow_arrays);
}

ftf_status ftf_scale_create(ftf_arrays arrays, double low, double high, ftf_stage **result,
                            ftf_error *error)
{
    scale *self = ftf_stage_allocate(sizeof *self, destroy);
    if (!self)
        return FTF_OUT_OF_MEMORY;
    self->stage.forward = forward;
    self->stage.backward = backward;
    self->stage.apply_slopes = apply_slopes;
    self->stage.n_arrays = N_ARRAYS;
    self->stage.arrays = self->arrays;
    return ftf_stage_finish(&self->stage, build(self, arrays, low, high, error), result);
}
