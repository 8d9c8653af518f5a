#include "model/containers.h"

#include "model/layers/layer.h"

typedef struct {
    ftf_stage stage;
    size_t buffer_sizes[2]; /* per row; a sequence's results alternate between two buffers */
    size_t front_per_row;   /* a container's own buffers, before what its children keep */
    size_t first_typed, first_trained; /* among the children; n_children if there is none */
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

/* What each child keeps follows what the one before it did. */
static void run_branch(const ftf_stage *child, const ftf_view *x, const ftf_view *y, ftf_pass *pass,
                       bool records)
{
    if (records) {
        ftf_record(child, x, y, *pass);
        pass->scratch += pass->n_rows * child->kept_per_row;
    } else {
        child->forward(child, x, y, *pass);
    }
}

static void run_concat(const container *self, const ftf_view *x, const ftf_view *y, ftf_pass pass,
                       bool records)
{
    for (size_t i = 0, column = 0; i < self->n_children; i++) {
        const ftf_view part = y ? ftf_view_from(y, 0, column) : (ftf_view){0};
        run_branch(self->children[i], x, y ? &part : NULL, &pass, records);
        column += self->children[i]->n_outputs;
    }
}

static void forward_concat(const ftf_stage *stage, const ftf_view *x, const ftf_view *y,
                           ftf_pass pass)
{
    run_concat((const container *)stage, x, y, pass, false);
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

static void run_sum(const container *self, const ftf_view *x, const ftf_view *y, ftf_pass pass,
                    bool records)
{
    const ftf_stage *stage = &self->stage;
    const ftf_dtype dtype = ftf_stage_result_dtype(stage, x->dtype);
    ftf_pass front = pass;
    const ftf_view total = ftf_take_scratch(&front, stage->n_outputs, dtype);
    const ftf_view part = ftf_take_scratch(&front, stage->n_outputs, dtype);
    pass.scratch += pass.n_rows * self->front_per_row;
    for (size_t i = 0; i < self->n_children; i++) {
        run_branch(self->children[i], x, i ? &part : &total, &pass, records);
        if (i)
            add_rows(stage, &total, &part, pass.n_rows, stage->n_outputs);
    }
    ftf_copy(stage->isa, &total, y, pass.n_rows, stage->n_outputs);
}

static void forward_sum(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass)
{
    run_sum((const container *)stage, x, y, pass, false);
}

/* ---- Backward ---- */

static ftf_status prepare_backward(const ftf_stage *stage, bool wants_dx)
{
    const container *self = (const container *)stage;
    const bool is_sequence = stage->forward == forward_sequence;
    for (size_t i = 0; i < self->n_children; i++)
        if (self->children[i]->prepare_backward)
            FTF_TRY(self->children[i]->prepare_backward(
                self->children[i], wants_dx || (is_sequence && i > self->first_trained)));
    return FTF_OK;
}

static void open_totals(const ftf_stage *stage, char *totals, void *const *gradients)
{
    const container *self = (const container *)stage;
    for (size_t i = 0; i < self->n_children; i++) {
        const ftf_stage *child = self->children[i];
        if (child->open_totals)
            child->open_totals(child, totals, gradients);
        totals += child->totals_bytes;
        gradients += child->n_trained;
    }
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

/* What the children keep is a stack: each may use the room of those after it, which have not yet
 * gone forward, or have already gone back. In a sequence, a child's result comes before it. */
static size_t result_size(const ftf_stage *child)
{
    return ftf_scratch_size(child->n_outputs, FTF_FLOAT64);
}

static ftf_view result_at(const container *self, size_t index, char *start, ftf_dtype input)
{
    return ftf_dense_view(start, index >= self->first_typed ? self->stage.dtype : input,
                          self->children[index]->n_outputs);
}

static size_t room_for(const ftf_stage *child) { return result_size(child) + child->kept_per_row; }

/* The input of the child whose room begins at `start`. */
static ftf_view input_at(const container *self, size_t index, const ftf_view *x, char *start,
                         size_t n_rows)
{
    return index ? result_at(self, index - 1, start - n_rows * room_for(self->children[index - 1]),
                             x->dtype)
                 : *x;
}

static void record_sequence(const ftf_stage *stage, const ftf_view *x, const ftf_view *y,
                            ftf_pass pass)
{
    const container *self = (const container *)stage;
    const bool omits_last_output = pass.omits_last_output;
    pass.scratch += pass.n_rows * self->front_per_row;
    ftf_view input = *x;
    for (size_t i = 0; i < self->n_children; i++) {
        const bool ends = i + 1 == self->n_children;
        const ftf_view result = result_at(self, i, pass.scratch, x->dtype);
        pass.scratch += pass.n_rows * result_size(self->children[i]);
        pass.omits_last_output = ends && omits_last_output;
        run_branch(self->children[i], &input, ends ? y : &result, &pass, true);
        input = result;
    }
}

static void backward_sequence(const ftf_stage *stage, const ftf_view *x, const ftf_view *dy,
                              const ftf_view *dx, char *totals, ftf_pass pass)
{
    const container *self = (const container *)stage;
    char *const turns[2] = {pass.scratch, pass.scratch + pass.n_rows * self->front_per_row / 2};
    char *end = pass.scratch + pass.n_rows * stage->kept_per_row;
    totals += stage->totals_bytes;
    ftf_view above = *dy;
    for (size_t i = self->n_children, last = dx ? 0 : self->first_trained; i-- > last;) {
        const ftf_stage *child = self->children[i];
        pass.scratch = end - pass.n_rows * child->kept_per_row;
        end = pass.scratch - pass.n_rows * result_size(child);
        const ftf_view input = input_at(self, i, x, end, pass.n_rows);
        const ftf_view below = ftf_dense_view(turns[i % 2], dy->dtype, child->n_inputs);
        child->backward(child, &input, &above, i > last ? &below : dx,
                        totals -= child->totals_bytes, pass);
        pass.omits_last_output = false;
        above = below;
    }
}

static void apply_sequence_slopes(const ftf_stage *stage, ftf_slopes at, const ftf_view *from,
                                  const ftf_view *to, ftf_pass pass)
{
    const container *self = (const container *)stage;
    const size_t n = self->n_children, n_rows = pass.n_rows;
    char *const turns[2] = {at.kept, at.kept + n_rows * self->front_per_row / 2};
    char *place = at.kept + n_rows * (at.goes_back ? stage->kept_per_row : self->front_per_row);
    ftf_view given = *from;
    for (size_t step = 0; step < n; step++) {
        const size_t i = at.goes_back ? n - 1 - step : step;
        const ftf_stage *child = self->children[i];
        char *const start = place - (at.goes_back ? n_rows * room_for(child) : 0);
        place = start + (at.goes_back ? 0 : n_rows * room_for(child));
        const ftf_view input = input_at(self, i, at.x, start, n_rows);
        const ftf_view result = ftf_dense_view(turns[step % 2], from->dtype,
                                               at.goes_back ? child->n_inputs : child->n_outputs);
        child->apply_slopes(child,
                            (ftf_slopes){&input, start + n_rows * result_size(child), at.goes_back},
                            &given, step + 1 < n ? &result : to, pass);
        given = result;
    }
}

static void record_branches(const ftf_stage *stage, const ftf_view *x, const ftf_view *y,
                            ftf_pass pass)
{
    const container *self = (const container *)stage;
    if (y && stage->forward == forward_sum) {
        run_sum(self, x, y, pass, true);
    } else {
        pass.scratch += pass.n_rows * self->front_per_row;
        run_concat(self, x, y, pass, true);
    }
}

static void backward_branches(const ftf_stage *stage, const ftf_view *x, const ftf_view *dy,
                              const ftf_view *dx, char *totals, ftf_pass pass)
{
    const container *self = (const container *)stage;
    const ftf_view share = ftf_dense_view(pass.scratch, dy->dtype, stage->n_inputs);
    pass.scratch += pass.n_rows * stage->kept_per_row;
    totals += stage->totals_bytes;
    for (size_t i = self->n_children, end = stage->n_outputs; i-- > 0;) {
        const ftf_stage *child = self->children[i];
        const bool adds = dx && i + 1 < self->n_children;
        const ftf_view part = ftf_view_from(dy, 0, end - child->n_outputs);
        pass.scratch -= pass.n_rows * child->kept_per_row;
        totals -= child->totals_bytes;
        if (dx || child->n_trained)
            child->backward(child, x, &part, adds ? &share : dx, totals, pass);
        if (adds)
            add_rows(stage, dx, &share, pass.n_rows, stage->n_inputs);
        end -= stage->forward == forward_concat ? child->n_outputs : 0;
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
    stage->apply_slopes = apply_sequence_slopes;
    for (size_t i = 0; i < self->n_children; i++) {
        if (!children[i]->apply_slopes)
            stage->apply_slopes = NULL;
        self->front_per_row = ftf_max(self->front_per_row, 2 * result_size(children[i]));
        stage->kept_per_row += result_size(children[i]);
    }
    /* Columns come in tall blocks, which would push larger layers' rows out of the cache. */
    stage->takes_columns = children[0]->takes_columns && children[0]->has_dtype &&
                           self->buffer_sizes[0] + self->buffer_sizes[1] <= 1024;
    stage->record = record_sequence;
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
    self->front_per_row = ftf_scratch_size(stage->n_inputs, FTF_FLOAT64);
    stage->record = record_branches;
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
    self->front_per_row = ftf_max(self->front_per_row, 2 * result_size(stage));
    stage->scratch_per_row += self->front_per_row;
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
        stage->kept_per_row += child->kept_per_row;
        stage->backward_scratch_per_row =
            ftf_max(stage->backward_scratch_per_row, ftf_backward_scratch(child));
        self->first_typed += !stage->has_dtype;
        self->first_trained += !stage->n_trained;
        stage->weight_bytes += child->weight_bytes;
        stage->nanoseconds_per_row += child->nanoseconds_per_row;
    }
    stage->prepare_backward = prepare_backward;
    stage->open_totals = open_totals;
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
    if (status == FTF_OK)
        status = build(self, error);
    self->stage.kept_per_row += self->front_per_row;
    self->stage.backward_scratch_per_row += self->stage.kept_per_row;
    return ftf_stage_finish(&self->stage, status, result);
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
