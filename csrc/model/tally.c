#include "model/tally.h"

typedef struct {
    ftf_stage stage;
    ftf_tally tally;
} tally_stage;

static ftf_view take_columns(ftf_pass *pass, size_t n_columns, ftf_dtype dtype)
{
    void *columns = ftf_take_scratch(pass, n_columns, dtype).data;
    return ftf_transposed(ftf_dense_view(columns, dtype, pass->n_rows));
}

static void forward(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass)
{
    const ftf_view values = take_columns(&pass, stage->n_inputs, x->dtype);
    const ftf_view results = take_columns(&pass, stage->n_outputs, x->dtype);
    ftf_copy(stage->isa, x, &values, pass.n_rows, stage->n_inputs);
    stage->isa->kernels[x->dtype]->tallies[((const tally_stage *)stage)->tally](
        values.data, results.data, pass.n_rows, stage->n_outputs, pass.scratch);
    ftf_copy(stage->isa, &results, y, pass.n_rows, stage->n_outputs);
}

ftf_status ftf_tally_create(ftf_tally tally, size_t n_classes, ftf_stage **result, ftf_error *error)
{
    const size_t most_paired_classes = 16384;
    FTF_TRY(ftf_check_whole("n_classes", (double)n_classes, 2,
                            (double)(tally == FTF_SHARES ? FTF_MAX_WIDTH : most_paired_classes),
                            error));
    tally_stage *self = ftf_stage_allocate(sizeof *self, NULL);
    if (!self)
        return FTF_OUT_OF_MEMORY;
    ftf_stage *stage = &self->stage;
    self->tally = tally;
    stage->forward = forward;
    stage->n_inputs = tally == FTF_SHARES ? n_classes : n_classes * (n_classes - 1) / 2;
    stage->n_outputs = n_classes;
    stage->scratch_per_row = ftf_scratch_size(stage->n_inputs, FTF_FLOAT64) +
                             ftf_scratch_size(n_classes, FTF_FLOAT64) +
                             (tally == FTF_COUPLING ? 3 * n_classes * FTF_ALIGNMENT : 0);
    stage->nanoseconds_per_row = (tally == FTF_COUPLING ? 4 : 0.5) * (double)stage->n_inputs;
    return ftf_stage_finish(stage, ftf_isa_current(&stage->isa, error), result);
}
