#include "model/model.h"

#include <stdlib.h>

/* A block should keep its rows in L1 when the weights fit there too. Larger weights are fetched
 * again for every block, so then it takes as many rows as L2 has room for. */
static size_t choose_block_rows(const ftf_stage *root)
{
    const size_t kib = 1024, fewest = 4 * FTF_TILE_ROWS, most = 32 * FTF_TILE_ROWS;
    size_t room = root->weight_bytes <= 256 * kib ? 24 * kib : 640 * kib;
    size_t rows = ftf_min(room / root->scratch_per_row, most) / fewest * fewest;
    if (root->scratch_per_row > 1024 * kib)
        return FTF_TILE_ROWS;
    return ftf_max(rows, 2 * fewest);
}

ftf_status ftf_model_create(ftf_stage *root, ftf_decision decision, ftf_model **result,
                            ftf_error *error)
{
    if (decision == FTF_BINARY && root->n_outputs != 1)
        return FTF_REFUSE(error, "a binary decision needs one output, not %zu", root->n_outputs);
    ftf_model *model = malloc(sizeof *model);
    if (!model)
        return FTF_OUT_OF_MEMORY;
    *model = (ftf_model){
        .root = ftf_stage_retain(root),
        .decision = decision,
        .block_rows = choose_block_rows(root),
        /* With room to restack the input, to hold the values, and to pair probabilities. */
        .scratch_per_row = root->scratch_per_row + ftf_scratch_size(root->n_inputs, FTF_FLOAT64) +
                           ftf_scratch_size(root->n_outputs, FTF_FLOAT64) +
                           ftf_scratch_size(2, FTF_FLOAT64),
    };
    *result = model;
    return FTF_OK;
}

void ftf_model_free(ftf_model *model)
{
    if (model)
        ftf_stage_release(model->root);
    free(model);
}

size_t ftf_model_n_inputs(const ftf_model *model) { return model->root->n_inputs; }
size_t ftf_model_n_outputs(const ftf_model *model) { return model->root->n_outputs; }

size_t ftf_model_result_width(const ftf_model *model, ftf_request request)
{
    if (request == FTF_LABELS && model->decision != FTF_MULTILABEL)
        return 1;
    if (request == FTF_PROBABILITIES && model->decision == FTF_BINARY)
        return 2;
    return model->root->n_outputs;
}

double ftf_model_nanoseconds(const ftf_model *model, size_t n_rows)
{
    return model->root->nanoseconds_per_row * (double)n_rows;
}
