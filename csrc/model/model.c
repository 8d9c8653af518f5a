#include "model/model.h"

#include <stdlib.h>

/* Weights that outgrow L2 are fetched again for every block, so their blocks are taller. Speed
 * changes by only a few percent from half these heights to twice them. */
static size_t choose_block_rows(const ftf_stage *root)
{
    const size_t mebibyte = (size_t)1 << 20;
    size_t rows = (root->weight_bytes > mebibyte ? 16 : 8) * FTF_TILE_ROWS;
    while (rows > FTF_TILE_ROWS && rows * root->scratch_per_row > 8 * mebibyte)
        rows /= 2;
    return rows;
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
