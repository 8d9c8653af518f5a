/* A node of a network's tree. Stages are immutable and counted, so networks can share them. */
#pragma once

#include "model/arrays.h"
#include "runtime/dispatch.h"
#include "runtime/memory.h"
#include "runtime/threads.h"

#include <stdatomic.h>

/* Far above real use; they keep sizes from overflowing and recursion shallow. */
#define FTF_MAX_WIDTH ((size_t)1 << 28)
#define FTF_MAX_DEPTH 64
#define FTF_MAX_STAGES ((size_t)1 << 20)

#define FTF_LIGHT_BLOCK_ROWS (64 * FTF_TILE_ROWS) /* what the lightest models take at once */

/* What the stages share with a pass's driver. It begins the scratch memory, which is aligned. */
typedef struct {
    ftf_stream upcoming; /* the model's input for the next block */
    ftf_status status;   /* set by a stage that could not go backward, which fails the call */
} ftf_notes;

/* One block of rows on its way through a stage. Passed by value, so that scratch memory which a
 * stage takes is free again when it returns. */
typedef struct {
    char *scratch;
    uint16_t n_rows;
    uint16_t n_threads : 11;    /* above 1 with too few rows to share, so layers share units */
    bool omits_last_output : 1; /* stop at the last layer's activation: a classifier's scores */
    bool wants_only_dx : 1;     /* so a layer may leave its totals in any state */
    bool has_notes : 1;         /* clear it on pointing `scratch` at other memory */
    uint32_t notes_place;       /* in units of FTF_ALIGNMENT, and only the low bits */
} ftf_pass;

_Static_assert(sizeof(ftf_pass) == 16, "beyond two registers, it slows a single row by a quarter");
_Static_assert(FTF_MAX_THREADS < 1 << 11, "n_threads has so many bits");
_Static_assert(sizeof(ftf_notes) <= FTF_ALIGNMENT, "drivers leave that much room");

/* Of one thread, so that the notes can be found from anywhere in it. */
#define FTF_MOST_SCRATCH (FTF_ALIGNMENT << 32)

static inline ftf_notes *ftf_begin_notes(ftf_pass *pass)
{
    ftf_notes *notes = (ftf_notes *)pass->scratch;
    *notes = (ftf_notes){0};
    pass->has_notes = true;
    pass->notes_place = (uint32_t)((uintptr_t)notes / FTF_ALIGNMENT);
    pass->scratch += FTF_ALIGNMENT;
    return notes;
}

/* A backward pass always has them. */
static inline ftf_notes *ftf_notes_of(ftf_pass pass)
{
    const size_t start = pass.notes_place * FTF_ALIGNMENT;
    return (ftf_notes *)(pass.scratch - ((uintptr_t)pass.scratch - start) % FTF_MOST_SCRATCH);
}

static inline ftf_stream *ftf_upcoming_of(ftf_pass pass)
{
    return pass.has_notes ? &ftf_notes_of(pass)->upcoming : NULL;
}

/* Where a stage is differentiated: its input, and what `record` kept of it. */
typedef struct {
    const ftf_view *x;
    char *kept;
    bool goes_back; /* from a change of the outputs to one of the inputs */
} ftf_slopes;

typedef struct ftf_stage ftf_stage;

struct ftf_stage {
    /* x and y have plain rows, but see ftf_keeps_columns, and do not overlap. x has either dtype;
     * so has y, unless the stage has a dtype of its own. */
    void (*forward)(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass);
    /* A forward pass that leaves kept_per_row bytes a row at the start of the scratch memory. y is
     * NULL if it is not wanted. The function is NULL if the stage keeps nothing; see ftf_record. */
    void (*record)(const ftf_stage *stage, const ftf_view *x, const ftf_view *y, ftf_pass pass);
    /* Follows `record`, with the same x and pass. Writes dx, and adds to `totals`. dy and dx have
     * plain rows of the whole tree's dtype. dx may be NULL if there is something to train. */
    void (*backward)(const ftf_stage *stage, const ftf_view *x, const ftf_view *dy,
                     const ftf_view *dx, char *totals, ftf_pass pass);
    /* Optional: multiplies each row by its Jacobian, either way, and spends nothing that was kept.
     * The rows are like dy and dx, and the pass has backward scratch memory of its own. */
    void (*apply_slopes)(const ftf_stage *stage, ftf_slopes at, const ftf_view *from,
                         const ftf_view *to, ftf_pass pass);
    /* These three are NULL where there is nothing to train. The first makes what only backward
     * needs, and is safe to repeat on any thread. The last turns totals, which it may overwrite,
     * into one C-ordered gradient for each of the subtree's n_trained arrays. Totals begin as
     * zeros, or from `open_totals` if they are the only ones, which may then gather in the
     * gradients. */
    ftf_status (*prepare_backward)(const ftf_stage *stage, bool wants_dx);
    void (*open_totals)(const ftf_stage *stage, char *totals, void *const *gradients);
    ftf_status (*collect)(const ftf_stage *stage, char *totals, void *const *gradients);
    void (*destroy)(ftf_stage *stage);
    atomic_size_t references;
    const ftf_isa *isa;

    size_t n_inputs, n_outputs;
    bool has_dtype; /* otherwise it computes in the precision of its input */
    ftf_dtype dtype;
    size_t n_arrays;
    const ftf_array *arrays;
    ftf_stage *lender; /* if not NULL, a reference to what owns their memory */

    /* With `arrays`, what it takes to make the stage again; see kinds.h. */
    const char *kind;
    ftf_arrays options;
    size_t n_children;
    ftf_stage **children; /* begins the block that also holds the options */

    /* For the whole subtree. */
    size_t depth, n_stages, scratch_per_row, weight_bytes;
    size_t n_trained, totals_bytes, kept_per_row,
        backward_scratch_per_row; /* which counts what is kept */
    double nanoseconds_per_row;
    bool takes_columns;           /* see ftf_keeps_columns */
    bool marginalizes;            /* some stage takes NaN as a missing feature */
    const char *without_gradient; /* the kind of some stage that cannot go backward */
};

ftf_status ftf_check_tree_size(size_t depth, size_t n_stages, ftf_error *error);

ftf_stage *ftf_stage_retain(ftf_stage *stage);

/* Accepts NULL. */
void ftf_stage_release(ftf_stage *stage);

/* For constructors: zeroed memory of `size` bytes that begins with a stage, with one reference.
 * `destroy` may be NULL. */
void *ftf_stage_allocate(size_t size, void (*destroy)(ftf_stage *stage));

/* For constructors: hands over the stage, or releases it if building it failed. */
ftf_status ftf_stage_finish(ftf_stage *stage, ftf_status status, ftf_stage **result);

static inline ftf_dtype ftf_stage_result_dtype(const ftf_stage *stage, ftf_dtype input)
{
    return stage->has_dtype ? stage->dtype : input;
}

static inline void ftf_record(const ftf_stage *stage, const ftf_view *x, const ftf_view *y,
                              ftf_pass pass)
{
    if (stage->record || y)
        (stage->record ? stage->record : stage->forward)(stage, x, y, pass);
}

/* For each row, to go either way. */
static inline size_t ftf_backward_scratch(const ftf_stage *stage)
{
    return ftf_max(stage->backward_scratch_per_row, stage->scratch_per_row);
}

/* A rough time, to size tasks and choose the number of threads. A few rows wait on the weights. */
static inline double ftf_stage_nanoseconds(const ftf_stage *stage, size_t n_rows)
{
    const double nanoseconds_per_byte = 0.008;
    return stage->nanoseconds_per_row * (double)n_rows +
           nanoseconds_per_byte * (double)stage->weight_bytes;
}

/* Doubles a light model's block until it hides the cost of the calls that each block makes. */
size_t ftf_grow_light_block(const ftf_stage *root, size_t rows, size_t scratch_per_row);

/* Whether a plain row is finite, but for missing features if the stage takes those. */
bool ftf_stage_accepts(const ftf_stage *stage, const ftf_view *x, size_t row);

/* What a buffer of this width adds to scratch_per_row. */
static inline size_t ftf_scratch_size(size_t n_columns, ftf_dtype dtype)
{
    return ftf_round_up(n_columns * ftf_item_size(dtype), FTF_ALIGNMENT);
}

static inline ftf_view ftf_take_scratch(ftf_pass *pass, size_t n_columns, ftf_dtype dtype)
{
    ftf_view buffer = ftf_dense_view(pass->scratch, dtype, n_columns);
    pass->scratch += ftf_scratch_size(pass->n_rows * n_columns, dtype);
    return buffer;
}

/* The same memory in Fortran order. */
static inline ftf_view ftf_take_columns(ftf_pass *pass, size_t n_columns, ftf_dtype dtype)
{
    void *values = ftf_take_scratch(pass, n_columns, dtype).data;
    return ftf_transposed(ftf_dense_view(values, dtype, pass->n_rows));
}

/* Rows of whole vectors, an odd number of cache lines apart so that a column shares no cache set.
 */
static inline size_t ftf_padded_size(size_t n_columns, ftf_dtype dtype)
{
    return ftf_scratch_size(n_columns, dtype) | FTF_ALIGNMENT;
}

static inline ftf_view ftf_take_padded(ftf_pass *pass, size_t n_columns, ftf_dtype dtype)
{
    return ftf_take_scratch(pass, ftf_padded_size(n_columns, dtype) / ftf_item_size(dtype), dtype);
}

/* `rows` if they are plain and of `dtype`, or else a copy in scratch memory that is. */
static inline ftf_view ftf_plain_rows(const ftf_isa *isa, const ftf_view *rows, size_t n_columns,
                                      ftf_dtype dtype, ftf_pass *pass)
{
    if (rows->dtype == dtype && ftf_has_plain_rows(rows, n_columns))
        return *rows;
    ftf_view copy = ftf_take_scratch(pass, n_columns, dtype);
    ftf_copy(isa, rows, &copy, pass->n_rows, n_columns);
    return copy;
}

/* Whether so many rows in Fortran order may go forward as they are. */
static inline bool ftf_keeps_columns(const ftf_stage *stage, const ftf_view *x, size_t n_rows)
{
    return n_rows >= FTF_WHOLE_ROWS && stage->takes_columns &&
           x->dtype == ftf_stage_result_dtype(stage, x->dtype) && ftf_has_plain_columns(x) &&
           !ftf_has_plain_rows(x, stage->n_inputs);
}

static inline ftf_view ftf_plain_input(const ftf_stage *stage, const ftf_view *x, ftf_dtype dtype,
                                       ftf_pass *pass)
{
    return ftf_plain_rows(stage->isa, x, stage->n_inputs, dtype, pass);
}
