#include "model/containers.h"

#include "model/layers/layer.h"

typedef struct {
    ftf_stage stage;
    size_t buffer_sizes[2]; /* per row; a sequence's results alternate between two buffers */
    size_t widest;          /* of the results inside a sequence */
    size_t n_children;
    ftf_stage *children[];
} container;

/* How many children the step at `index` runs: two if they are layers that pair up. */
static size_t step_length(const container *self, size_t index)
{
    ftf_stage *const *children = self->children + index;
    return index + 1 < self->n_children && ftf_layers_pair_up(children[0], children[1]) ? 2 : 1;
}

static void forward_sequence(const ftf_stage *stage, const ftf_view *x, const ftf_view *y,
                             ftf_pass pass)
{
    const container *self = (const container *)stage;
    char *const buffers[2] = {pass.scratch, pass.scratch + pass.n_rows * self->buffer_sizes[0]};
    pass.scratch = buffers[1] + pass.n_rows * self->buffer_sizes[1];
    const bool omits_last_output = pass.omits_last_output;

    ftf_view results[2];
    for (size_t index = 0, turn = 0; index < self->n_children; turn ^= 1) {
        const ftf_stage *first = self->children[index];
        const size_t length = step_length(self, index);
        index += length;
        const ftf_stage *last = self->children[index - 1];
        const bool ends = index == self->n_children;
        results[turn] =
            ftf_dense_view(buffers[turn], ftf_stage_result_dtype(last, x->dtype), last->n_outputs);
        const ftf_view *result = ends ? y : &results[turn];
        pass.omits_last_output = ends && omits_last_output;
        if (length == 2)
            ftf_layer_pair_forward(first, last, x, result, pass);
        else
            first->forward(first, x, result, pass);
        x = result;
    }
}

static void forward_concat(const ftf_stage *stage, const ftf_view *x, const ftf_view *y,
                           ftf_pass pass)
{
    const container *self = (const container *)stage;
    for (size_t i = 0, column = 0; i < self->n_children; i++) {
        const ftf_stage *child = self->children[i];
        const ftf_view part = ftf_view_from(y, 0, column);
        child->forward(child, x, &part, pass);
        column += child->n_outputs;
    }
}

static void add_rows(const ftf_stage *stage, const ftf_view *total, const ftf_view *part,
                     size_t n_rows, size_t n_columns)
{
    if (ftf_rows_adjoin(total, n_columns) && ftf_rows_adjoin(part, n_columns)) {
        n_columns *= n_rows;
        n_rows = 1;
    }
    for (size_t row = 0; row < n_rows; row++)
        stage->isa->kernels[total->dtype]->add(ftf_row(total, row), ftf_row(part, row), 1,
                                               n_columns);
}

static void forward_sum(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass)
{
    const container *self = (const container *)stage;
    const ftf_dtype dtype = ftf_stage_result_dtype(stage, x->dtype);
    const ftf_view total = ftf_take_scratch(&pass, stage->n_outputs, dtype);
    const ftf_view part = ftf_take_scratch(&pass, stage->n_outputs, dtype);
    for (size_t i = 0; i < self->n_children; i++) {
        self->children[i]->forward(self->children[i], x, i ? &part : &total, pass);
        if (i)
            add_rows(stage, &total, &part, pass.n_rows, stage->n_outputs);
    }
    ftf_copy(stage->isa, &total, y, pass.n_rows, stage->n_outputs);
}

/* ---- Backward ---- */

static ftf_status prepare_backward(const ftf_stage *stage)
{
    const container *self = (const container *)stage;
    for (size_t i = 0; i < self->n_children; i++)
        if (self->children[i]->prepare_backward)
            FTF_TRY(self->children[i]->prepare_backward(self->children[i]));
    return FTF_OK;
}

static ftf_status collect(const ftf_stage *stage, char *totals, void *const *gradients)
{
    const container *self = (const container *)stage;
    for (size_t i = 0; i < self->n_children; i++) {
        const ftf_stage *child = self->children[i];
        if (child->collect)
            FTF_TRY(child->collect(child, totals, gradients));
        totals += child->totals_bytes;
        gradients += child->n_trained;
    }
    return FTF_OK;
}

/* Each child's input follows the last in scratch memory, so walking back finds them again. */
static void backward_sequence(const ftf_stage *stage, const ftf_view *x, const ftf_view *dy,
                              const ftf_view *dx, char *totals, ftf_pass pass)
{
    const container *self = (const container *)stage;
    const ftf_view turns[2] = {ftf_take_scratch(&pass, self->widest, dy->dtype),
                               ftf_take_scratch(&pass, self->widest, dy->dtype)};
    size_t first_typed = self->n_children; /* inputs up to this child's have the dtype of x */
    ftf_view input = *x;
    for (size_t i = 0; i + 1 < self->n_children; i++) {
        const ftf_stage *child = self->children[i];
        first_typed = child->has_dtype ? ftf_min(first_typed, i) : first_typed;
        const ftf_view result =
            ftf_take_scratch(&pass, child->n_outputs, ftf_stage_result_dtype(child, input.dtype));
        child->forward(child, &input, &result, pass);
        input = result;
    }

    totals += stage->totals_bytes;
    ftf_view above = *dy;
    for (size_t i = self->n_children; i-- > 0;) {
        const ftf_stage *child = self->children[i];
        const ftf_dtype dtype = i > first_typed ? stage->dtype : x->dtype;
        char *start =
            pass.scratch - (i ? ftf_scratch_size(pass.n_rows * child->n_inputs, dtype) : 0);
        input = i ? ftf_dense_view(start, dtype, child->n_inputs) : *x;
        const ftf_view below =
            i ? ftf_dense_view(turns[i % 2].data, dy->dtype, child->n_inputs) : *dx;
        child->backward(child, &input, &above, &below, totals -= child->totals_bytes, pass);
        pass.scratch = start;
        above = below;
    }
}

static void backward_branches(const ftf_stage *stage, const ftf_view *x, const ftf_view *dy,
                              const ftf_view *dx, char *totals, ftf_pass pass)
{
    const container *self = (const container *)stage;
    const ftf_view share = ftf_take_scratch(&pass, stage->n_inputs, dx->dtype);
    for (size_t i = 0, column = 0; i < self->n_children; i++) {
        const ftf_stage *child = self->children[i];
        const ftf_view part = ftf_view_from(dy, 0, column);
        child->backward(child, x, &part, i ? &share : dx, totals, pass);
        if (i)
            add_rows(stage, dx, &share, pass.n_rows, stage->n_inputs);
        column += stage->forward == forward_concat ? child->n_outputs : 0;
        totals += child->totals_bytes;
    }
}

/* ---- Construction ---- */

static ftf_status build_sequence(container *self, ftf_error *error)
{
    ftf_stage *stage = &self->stage, *const *children = self->children;
    for (size_t i = 1; i < self->n_children; i++)
        if (children[i]->n_inputs != children[i - 1]->n_outputs)
            return FTF_REFUSE(error, "stage %zu takes %zu inputs, but stage %zu gives %zu outputs",
                              i, children[i]->n_inputs, i - 1, children[i - 1]->n_outputs);

    size_t step_scratch = 0;
    for (size_t index = 0, turn = 0; index < self->n_children; turn ^= 1) {
        const ftf_stage *first = children[index];
        const size_t length = step_length(self, index);
        step_scratch = ftf_max(step_scratch, length == 2 ? ftf_layer_pair_scratch(first)
                                                         : first->scratch_per_row);
        index += length;
        const ftf_stage *last = children[index - 1];
        size_t size = ftf_scratch_size(last->n_outputs, ftf_stage_result_dtype(last, FTF_FLOAT64));
        if (index < self->n_children)
            self->buffer_sizes[turn] = ftf_max(self->buffer_sizes[turn], size);
    }
    for (size_t i = 1; i < self->n_children; i++) {
        self->widest = ftf_max(self->widest, children[i]->n_inputs);
        stage->backward_scratch_per_row += ftf_scratch_size(children[i]->n_inputs, FTF_FLOAT64);
    }
    stage->backward_scratch_per_row += 2 * ftf_scratch_size(self->widest, FTF_FLOAT64);
    stage->backward = backward_sequence;
    stage->forward = forward_sequence;
    stage->n_outputs = children[self->n_children - 1]->n_outputs;
    stage->scratch_per_row = self->buffer_sizes[0] + self->buffer_sizes[1] + step_scratch;
    return FTF_OK;
}

static ftf_status build_branches(container *self, ftf_error *error)
{
    ftf_stage *stage = &self->stage;
    for (size_t i = 0; i < self->n_children; i++) {
        const ftf_stage *child = self->children[i];
        if (child->n_inputs != stage->n_inputs)
            return FTF_REFUSE(error, "stage %zu takes %zu inputs, but stage 0 takes %zu", i,
                              child->n_inputs, stage->n_inputs);
        stage->scratch_per_row = ftf_max(stage->scratch_per_row, child->scratch_per_row);
    }
    stage->backward_scratch_per_row += ftf_scratch_size(stage->n_inputs, FTF_FLOAT64);
    stage->backward = backward_branches;
    return FTF_OK;
}

static ftf_status build_concat(container *self, ftf_error *error)
{
    ftf_stage *stage = &self->stage;
    for (size_t i = 0; i < self->n_children; i++)
        stage->n_outputs += self->children[i]->n_outputs;
    if (stage->n_outputs > FTF_MAX_WIDTH)
        return FTF_REFUSE(error, "the stages give more than %zu outputs", FTF_MAX_WIDTH);
    stage->forward = forward_concat;
    return build_branches(self, error);
}

static ftf_status build_sum(container *self, ftf_error *error)
{
    ftf_stage *stage = &self->stage;
    stage->n_outputs = self->children[0]->n_outputs;
    for (size_t i = 1; i < self->n_children; i++)
        if (self->children[i]->n_outputs != stage->n_outputs)
            return FTF_REFUSE(error, "stage %zu gives %zu outputs, but stage 0 gives %zu", i,
                              self->children[i]->n_outputs, stage->n_outputs);
    FTF_TRY(build_branches(self, error));
    stage->scratch_per_row += 2 * ftf_scratch_size(stage->n_outputs, FTF_FLOAT64);
    stage->forward = forward_sum;
    return FTF_OK;
}

static ftf_status adopt_children(container *self, ftf_stage *const *children, size_t n_children,
                                 ftf_error *error)
{
    ftf_stage *stage = &self->stage;
    for (size_t i = 0; i < n_children; i++) {
        const ftf_stage *child = self->children[self->n_children++] = children[i];
        if (child->has_dtype) {
            if (stage->has_dtype && stage->dtype != child->dtype)
                return FTF_REFUSE(error, "stage %zu is %s, but an earlier one is not; convert one",
                                  i, child->dtype == FTF_FLOAT32 ? "float32" : "float64");
            stage->has_dtype = true;
            stage->dtype = child->dtype;
        }
        stage->marginalizes |= child->marginalizes;
        if (child->without_gradient)
            stage->without_gradient = child->without_gradient;
        stage->n_trained += child->n_trained;
        stage->totals_bytes += child->totals_bytes;
        stage->backward_scratch_per_row =
            ftf_max(stage->backward_scratch_per_row,
                    ftf_max(child->backward_scratch_per_row, child->scratch_per_row));
        stage->weight_bytes += child->weight_bytes;
        stage->nanoseconds_per_row += child->nanoseconds_per_row;
    }
    stage->prepare_backward = prepare_backward;
    stage->collect = collect;
    stage->isa = children[0]->isa;
    stage->n_inputs = children[0]->n_inputs;
    return FTF_OK;
}

static ftf_status create(ftf_status (*build)(container *, ftf_error *), ftf_stage *const *children,
                         size_t n_children, ftf_stage **result, ftf_error *error)
{
    if (n_children == 0)
        return FTF_REFUSE(error, "at least one stage is needed");
    container *self = ftf_stage_allocate(sizeof *self + n_children * sizeof *children, NULL);
    if (!self)
        return FTF_OUT_OF_MEMORY;
    ftf_status status = adopt_children(self, children, n_children, error);
    return ftf_stage_finish(&self->stage, status == FTF_OK ? build(self, error) : status, result);
}

ftf_status ftf_sequence_create(ftf_stage *const *children, size_t n_children, ftf_stage **sequence,
                               ftf_error *error)
{
    return create(build_sequence, children, n_children, sequence, error);
}

ftf_status ftf_concat_create(ftf_stage *const *children, size_t n_children, ftf_stage **concat,
                             ftf_error *error)
{
    return create(build_concat, children, n_children, concat, error);
}

ftf_status ftf_sum_create(ftf_stage *const *children, size_t n_children, ftf_stage **sum,
                          ftf_error *error)
{
    return create(build_sum, children, n_children, sum, error);
}
