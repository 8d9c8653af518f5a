#include "model/spheres.h"

#include "runtime/parallel.h"
#include "runtime/threads.h"

#include <math.h>
#include <stdlib.h>

static ftf_status complete(ftf_stage *stage, size_t n_inputs, ftf_stage **result, ftf_error *error)
{
    stage->n_inputs = n_inputs;
    stage->n_outputs = n_inputs + 1;
    stage->scratch_per_row = ftf_scratch_size(n_inputs + 1, FTF_FLOAT64) + FTF_ALIGNMENT;
    stage->backward_scratch_per_row = 2 * stage->scratch_per_row;
    stage->nanoseconds_per_row = 1 + 0.2 * (double)n_inputs;
    ftf_status status = ftf_isa_current(&stage->isa, error);
    if (n_inputs < 1 || n_inputs >= FTF_MAX_WIDTH)
        status = FTF_REFUSE(error, "a transform takes 1 to %zu columns", FTF_MAX_WIDTH - 1);
    return ftf_stage_finish(stage, status, result);
}

/* Runs a function that writes in the dtype of x. */
static void
in_own_precision(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass,
                 void (*run)(const ftf_stage *, const ftf_view *, const ftf_view *, ftf_pass))
{
    const bool converts = x->dtype != y->dtype;
    const ftf_view values = converts ? ftf_take_scratch(&pass, stage->n_outputs, x->dtype) : *y;
    run(stage, x, &values, pass);
    if (converts)
        ftf_copy(stage->isa, &values, y, pass.n_rows, stage->n_outputs);
}

/* ---- The circular input ---- */

static void append_square(const ftf_stage *stage, const ftf_view *x, const ftf_view *y,
                          ftf_pass pass)
{
    stage->isa->kernels[x->dtype]->append_square(x, y, pass.n_rows, stage->n_inputs);
}

static void forward_circular(const ftf_stage *stage, const ftf_view *x, const ftf_view *y,
                             ftf_pass pass)
{
    if (!ftf_keeps_columns(stage, x, pass.n_rows)) {
        in_own_precision(stage, x, y, pass, append_square);
        return;
    }
    const ftf_view columns = ftf_take_columns(&pass, stage->n_outputs, x->dtype);
    stage->isa->kernels[x->dtype]->append_square_to_columns(x, &columns, pass.n_rows,
                                                            stage->n_inputs);
    ftf_copy(stage->isa, &columns, y, pass.n_rows, stage->n_outputs);
}

static void backward_circular(const ftf_stage *stage, const ftf_view *x, const ftf_view *dy,
                              const ftf_view *dx, char *totals, ftf_pass pass)
{
    (void)totals;
    const ftf_view rows = ftf_plain_input(stage, x, dx->dtype, &pass);
    const ftf_view above = ftf_plain_rows(stage->isa, dy, stage->n_outputs, dx->dtype, &pass);
    stage->isa->kernels[dx->dtype]->retract_square(&rows, &above, dx, pass.n_rows, stage->n_inputs);
}

ftf_status ftf_circular_create(size_t n_inputs, ftf_stage **result, ftf_error *error)
{
    ftf_stage *stage = ftf_stage_allocate(sizeof *stage, NULL);
    if (!stage)
        return FTF_OUT_OF_MEMORY;
    stage->forward = forward_circular;
    stage->backward = backward_circular;
    FTF_TRY(complete(stage, n_inputs, result, error));
    /* Shorter rows are woven, and longer ones fill enough vectors. */
    stage->takes_columns = n_inputs > 3 && n_inputs < 2 * stage->isa->kernels[FTF_FLOAT64]->lanes;
    return FTF_OK;
}

/* ---- The Minkowski sphere ---- */

#define MOST_COLUMNS_IN_PLACE 256 /* of Fortran order */

typedef struct {
    ftf_stage stage;
    double p, radius;
} sphere;

/* The kernels come back to each column's cache line several times, so it has to stay. */
static bool has_crowded_columns(const ftf_view *x, size_t n_columns)
{
    return n_columns > 8 && ftf_is_crowded(x->column_stride);
}

/* Leaves the rows' norms at the start of the scratch memory. */
static void project(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass)
{
    const sphere *self = (const sphere *)stage;
    const ftf_kernels *kernels = stage->isa->kernels[FTF_FLOAT64];
    double *norms = (double *)pass.scratch;
    kernels->norms(x, pass.n_rows, stage->n_inputs, self->p, norms);
    kernels->project(
        &(ftf_sphere_job){x, y, norms, pass.n_rows, stage->n_inputs, self->p, self->radius});
}

static void forward_sphere(const ftf_stage *stage, const ftf_view *x, const ftf_view *y,
                           ftf_pass pass)
{
    /* Columns come only where no result is converted, so there is room for this copy. */
    const ftf_view rows =
        has_crowded_columns(x, stage->n_inputs) ? ftf_plain_input(stage, x, x->dtype, &pass) : *x;
    in_own_precision(stage, &rows, y, pass, project);
}

/* Inside the sphere the last column moves with x; outside, x loses its pull along the normal. */
static void backward_sphere(const ftf_stage *stage, const ftf_view *x, const ftf_view *dy,
                            const ftf_view *dx, char *totals, ftf_pass pass)
{
    (void)totals;
    const sphere *self = (const sphere *)stage;
    const size_t d = stage->n_inputs;
    const ftf_view values = ftf_take_scratch(&pass, d + 1, x->dtype);
    project(stage, x, &values, pass);
    for (size_t row = 0; row < pass.n_rows; row++) {
        const void *own = ftf_row(&values, row), *above = ftf_row(dy, row);
        const double norm = ((double *)pass.scratch)[row], last = ftf_read(own, x->dtype, d);
        const bool inside = norm < self->radius;
        double pull = inside && last > 0 ? ftf_read(above, dy->dtype, d) : 0;
        for (size_t i = 0; !inside && i < d; i++)
            pull += ftf_read(above, dy->dtype, i) * ftf_read(own, x->dtype, i);
        for (size_t i = 0; i < d; i++) {
            const double y = ftf_read(own, x->dtype, i);
            const double ratio = fabs(y) / (inside && last > 0 ? last : 1);
            const double size = self->p == 2 ? ratio : pow(ratio, self->p - 1);
            const double normal = y == 0 ? 0 : copysign(size, y);
            ftf_write(ftf_row(dx, row), dx->dtype, i,
                      (ftf_read(above, dy->dtype, i) - pull * normal) /
                          (inside ? self->radius : norm));
        }
    }
}

static ftf_status check_positive(const char *name, double value, ftf_error *error)
{
    return ftf_check_range(&(ftf_array_spec){.name = name, .range = FTF_POSITIVE}, value, error);
}

ftf_status ftf_sphere_create(size_t n_inputs, double p, double radius, ftf_stage **result,
                             ftf_error *error)
{
    FTF_TRY(check_positive("p", p, error));
    FTF_TRY(check_positive("radius", radius, error));
    sphere *self = ftf_stage_allocate(sizeof *self, NULL);
    if (!self)
        return FTF_OUT_OF_MEMORY;
    self->stage.forward = forward_sphere;
    self->stage.backward = backward_sphere;
    self->stage.takes_columns = n_inputs <= MOST_COLUMNS_IN_PLACE;
    self->p = p;
    self->radius = radius;
    return complete(&self->stage, n_inputs, result, error);
}

/* ---- Its radius ---- */

#define LEAST_BLOCK_ROWS ((size_t)16) /* enough for the kernel to read columns */

typedef struct {
    const ftf_isa *isa;
    const ftf_view *rows;
    size_t n_columns, block_rows;
    double p;
    char *copies; /* a block for each thread, unless the rows are read in place */
    _Atomic double largest;
} norm_search;

static double larger(double a, double b) { return a > b || isnan(a) ? a : b; }

static ftf_status search_rows(void *context, size_t first, size_t count, int thread)
{
    norm_search *s = context;
    const ftf_view copies = ftf_dense_view(s->copies, s->rows->dtype, s->n_columns);
    double largest = 0;
    for (const size_t end = first + count; first < end; first += s->block_rows) {
        /* A short last block goes back over some rows. */
        const size_t start = ftf_min(first, end - ftf_min(end, LEAST_BLOCK_ROWS));
        const size_t n_rows = ftf_min(s->block_rows, end - start);
        const ftf_view given = ftf_view_from(s->rows, start, 0);
        const ftf_view plain =
            s->copies ? ftf_view_from(&copies, (size_t)thread * s->block_rows, 0) : given;
        if (s->copies)
            ftf_copy(s->isa, &given, &plain, n_rows, s->n_columns);
        largest = larger(
            largest, s->isa->kernels[FTF_FLOAT64]->norms(&plain, n_rows, s->n_columns, s->p, NULL));
    }
    double known = s->largest;
    while (!atomic_compare_exchange_weak(&s->largest, &known, larger(known, largest))) {
    }
    return FTF_OK;
}

ftf_status ftf_largest_norm(const ftf_view *rows, size_t n_rows, size_t n_columns, double p,
                            double *largest, ftf_error *error)
{
    FTF_TRY(check_positive("p", p, error));
    const size_t row_size = 1 + n_columns * ftf_item_size(rows->dtype);
    norm_search s = {.rows = rows, .n_columns = n_columns, .p = p};
    s.block_rows = ftf_round_up(1 + 32768 / (row_size + 32), LEAST_BLOCK_ROWS);
    FTF_TRY(ftf_isa_current(&s.isa, error));
    const int n_threads = ftf_threads_for(0.02 * (double)n_rows * (double)(row_size + 32));
    const bool takes_columns = ftf_has_plain_columns(rows) && n_rows >= LEAST_BLOCK_ROWS &&
                               n_columns <= MOST_COLUMNS_IN_PLACE &&
                               !has_crowded_columns(rows, n_columns);
    if (!takes_columns && !ftf_has_plain_rows(rows, n_columns) &&
        !(s.copies = ftf_allocate((size_t)n_threads * s.block_rows * row_size)))
        return FTF_OUT_OF_MEMORY;
    const ftf_status status = ftf_parallel_for(&(ftf_job){.run = search_rows,
                                                          .context = &s,
                                                          .n_items = n_rows,
                                                          .items_per_task = 8 * s.block_rows,
                                                          .n_threads = n_threads});
    free(s.copies);
    *largest = s.largest;
    return status;
}
