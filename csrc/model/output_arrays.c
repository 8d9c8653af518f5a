#include "model/output_arrays.h"

#include "runtime/threads.h"

#define VALUES_PER_TASK ((size_t)1 << 17)

/* An output this large would only push other data out of the last-level cache. */
#define STREAMING_BYTES ((size_t)16 << 20)

static ftf_status run_rows(void *context, size_t first, size_t count, int thread)
{
    (void)thread;
    const ftf_output_call *call = context;
    ftf_view x = ftf_view_from(&call->x, first, 0);
    const ftf_view y = ftf_view_from(&call->y, first, 0);
    if (call->output->kind->form != FTF_SOFTMAX) {
        bool stream = call->n_rows * ftf_item_size(y.dtype) >= STREAMING_BYTES && !call->y_is_new &&
                      x.data != y.data;
        ftf_output_map(call->output, call->derivative, &x, &y, count, stream);
        return FTF_OK;
    }
    if (!ftf_has_plain_rows(&x, call->n_columns)) {
        ftf_copy(call->output->isa, &x, &y, count, call->n_columns);
        x = y;
    }
    const ftf_view gradient = call->derivative ? ftf_view_from(&call->gradient, first, 0) : x;
    ftf_output_map_rows(call->output, call->derivative ? &gradient : NULL, &x, &y, count,
                        call->n_columns);
    return FTF_OK;
}

ftf_status ftf_output_run(const ftf_output_call *call, ftf_cancel_hook cancel)
{
    const size_t n_values = call->n_rows * call->n_columns;
    if (n_values == 0)
        return FTF_OK;
    int n_threads =
        ftf_threads_for(ftf_output_nanoseconds(call->output->isa, call->x.dtype, n_values));
    size_t rows_per_task = ftf_divide_up(VALUES_PER_TASK, call->n_columns);
    return ftf_parallel_for(&(ftf_job){
        .run = run_rows,
        .context = (void *)call,
        .n_items = call->n_rows,
        .items_per_task = ftf_min(rows_per_task, ftf_divide_up(call->n_rows, n_threads)),
        .n_threads = n_threads,
        .cancel = cancel,
    });
}
