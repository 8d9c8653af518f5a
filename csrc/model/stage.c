#include "model/stage.h"

#include <stdlib.h>

void *ftf_stage_allocate(size_t size, void (*destroy)(ftf_stage *stage))
{
    ftf_stage *stage = calloc(1, size);
    if (stage) {
        stage->destroy = destroy;
        stage->references = 1;
    }
    return stage;
}

ftf_status ftf_stage_finish(ftf_stage *stage, ftf_status status, ftf_stage **result)
{
    if (status == FTF_OK)
        *result = stage;
    else
        ftf_stage_release(stage);
    return status;
}

ftf_status ftf_check_tree_size(size_t depth, size_t n_stages, ftf_error *error)
{
    if (depth > FTF_MAX_DEPTH || n_stages > FTF_MAX_STAGES)
        return FTF_REFUSE(error, "a network holds at most %zu stages, nested at most %d deep",
                          FTF_MAX_STAGES, FTF_MAX_DEPTH);
    return FTF_OK;
}

ftf_stage *ftf_stage_retain(ftf_stage *stage)
{
    stage->references++;
    return stage;
}

void ftf_stage_release(ftf_stage *stage)
{
    if (stage && --stage->references == 0) {
        if (stage->destroy)
            stage->destroy(stage);
        for (size_t i = 0; i < stage->n_children; i++)
            ftf_stage_release(stage->children[i]);
        ftf_stage_release(stage->lender);
        free(stage->children);
        free(stage);
    }
}

size_t ftf_grow_light_block(const ftf_stage *root, size_t rows, size_t scratch_per_row)
{
    while (2 * rows <= FTF_LIGHT_BLOCK_ROWS && (double)rows * root->nanoseconds_per_row < 600 &&
           rows * (root->n_inputs + root->n_outputs) <= 2048 &&
           rows * scratch_per_row <= (size_t)128 << 10)
        rows *= 2;
    return rows;
}

bool ftf_stage_accepts(const ftf_stage *stage, const ftf_view *x, size_t row)
{
    const ftf_kernels *kernels = stage->isa->kernels[x->dtype];
    const ftf_view own = ftf_view_from(x, row, 0);
    return (stage->marginalizes ? kernels->find_infinite
                                : kernels->find_non_finite)(&own, 1, stage->n_inputs) == 1;
}
