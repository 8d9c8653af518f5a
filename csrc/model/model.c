#include "model/model.h"

#include "model/kinds.h"

#include <stdlib.h>

/* Weights that outgrow L2 are fetched again for every block, so their blocks are taller. Speed
 * changes by only a few percent from half these heights to twice them. */
static size_t choose_block_rows(const ftf_stage *root)
{
    const size_t mebibyte = (size_t)1 << 20;
    size_t rows = (root->weight_bytes > FTF_MOST_CACHED_WEIGHTS ? 16 : 8) * FTF_TILE_ROWS;
    while (rows > FTF_TILE_ROWS && rows * root->scratch_per_row > 8 * mebibyte)
        rows /= 2;
    return ftf_grow_light_block(root, rows, root->scratch_per_row);
}

static size_t scratch_for(const ftf_stage *stage)
{
    return stage ? stage->scratch_per_row + ftf_scratch_size(stage->n_outputs, FTF_FLOAT64) : 0;
}

static ftf_status complete(ftf_model *model, ftf_error *error)
{
    const ftf_stage *root = model->root;
    FTF_TRY(ftf_names_read(root, &model->names, error));
    FTF_TRY(ftf_plan_answers(root, model->answers, error));
    for (size_t request = 0; request < FTF_N_REQUESTS; request++)
        model->scratch_per_row =
            ftf_max(model->scratch_per_row, scratch_for(model->answers[request].head));
    /* With room to restack the input and to pair probabilities. */
    model->scratch_per_row += scratch_for(root) + ftf_scratch_size(root->n_inputs, FTF_FLOAT64) +
                              ftf_scratch_size(2, FTF_FLOAT64);
    model->block_rows = choose_block_rows(root);
    return FTF_OK;
}

ftf_status ftf_model_adopt(ftf_stage *root, ftf_model **result, ftf_error *error)
{
    ftf_model *model = calloc(1, sizeof *model);
    if (!model) {
        ftf_stage_release(root);
        return FTF_OUT_OF_MEMORY;
    }
    model->root = root;
    const ftf_status status = complete(model, error);
    if (status == FTF_OK)
        *result = model;
    else
        ftf_model_destroy(model);
    return status;
}

ftf_status ftf_model_assemble(const char *kind, ftf_arrays arrays, ftf_model *const *children,
                              size_t n_children, ftf_model **model, ftf_error *error)
{
    FTF_TRY(ftf_check_tree_size(0, n_children, error));
    ftf_stage *root, **stages = malloc((n_children + 1) * sizeof *stages);
    if (!stages)
        return FTF_OUT_OF_MEMORY;
    for (size_t i = 0; i < n_children; i++)
        stages[i] = children[i]->root;
    const ftf_status status = ftf_stage_create(kind, arrays, stages, n_children, &root, error);
    free(stages);
    return status == FTF_OK ? ftf_model_adopt(root, model, error) : status;
}

void ftf_model_destroy(ftf_model *model)
{
    if (model) {
        ftf_names_release(&model->names);
        ftf_stage_release(model->root);
    }
    free(model);
}
