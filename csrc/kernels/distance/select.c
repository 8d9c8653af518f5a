/* Keeps the k nearest of each row as blocks of distances go by. NaN is never selected. */
#include "kernels/distance/kernels.h"
#include "simd/vec.h"

typedef struct {
    size_t k;
    real *distances;
    int64_t *indices;
} heap;

INLINE heap heap_of(const ftf_heaps *heaps, size_t row)
{
    return (heap){heaps->k, (real *)heaps->distances + row * heaps->k,
                  heaps->indices + row * heaps->k};
}

/* Without branches, which could not be predicted. */
INLINE bool is_before(real distance, int64_t index, const heap *h, size_t place)
{
    return (distance < h->distances[place]) |
           ((distance == h->distances[place]) & (index < h->indices[place]));
}

INLINE void replace_top(const heap *h, real distance, int64_t index)
{
    size_t place = 0;
    for (size_t child = 1; child < h->k; child = 2 * place + 1) {
        size_t sibling = ftf_min(child + 1, h->k - 1);
        child += is_before(h->distances[child], h->indices[child], h, sibling);
        if (!is_before(distance, index, h, child))
            break;
        h->distances[place] = h->distances[child];
        h->indices[place] = h->indices[child];
        place = child;
    }
    h->distances[place] = distance;
    h->indices[place] = index;
}

INLINE void offer(const heap *h, real distance, int64_t index)
{
    if (is_before(distance, index, h, 0))
        replace_top(h, distance, index);
}

/* Sums above this cannot finish below the farthest neighbour, so their roots need not be taken. */
INLINE vec sum_bound(const ftf_finish_job *job, const heap *h)
{
    real farthest = h->distances[0];
    real bound = farthest * farthest * (real)((1 + 4 * REAL_EPSILON) / job->constant);
    return v_splat(bound > job->least_trusted ? bound : (real)job->least_trusted);
}

/* As finish.c gives it for FTF_ROOT: a float's root is the same through a double. */
INLINE real root_at(const ftf_finish_job *job, real sum, size_t row, size_t column)
{
    bool trusted = sum >= (real)job->least_trusted && sum <= (real)job->most_trusted;
    return trusted || !job->redo ? sqrt(sum * (real)job->constant)
                                 : job->redo(job->context, row, column);
}

INLINE unsigned candidates(vec values, vec bound, bool includes_bound)
{
    return v_mask_bits(includes_bound ? v_less_equal(values, bound) : v_less(values, bound));
}

/* The first sums of `job` are its distances, unless they still need their roots. */
INLINE void select_row(const ftf_finish_job *job, bool needs_roots, heap h, size_t row,
                       int64_t first_index, int64_t own_column)
{
    enum { GROUP = 4 };
    const real *values = ftf_row(&job->sums[0], row);
    const size_t n = job->n_columns;
    /* A tie with the farthest loses on its index, unless that place is still empty. */
    const bool includes_bound = needs_roots || h.indices[0] == FTF_NO_NEIGHBOR;
    vec bound = needs_roots ? sum_bound(job, &h) : v_splat(h.distances[0]);

    for (size_t first = 0; first < n; first += GROUP * LANES) {
        uint64_t lanes = 0;
        if (first + GROUP * LANES <= n) {
            UNROLLED
            for (size_t i = 0; i < GROUP * LANES; i += LANES)
                lanes |= (uint64_t)candidates(v_load(values + first + i), bound, includes_bound)
                         << i;
        } else {
            for (size_t i = 0; first + i < n; i += LANES)
                lanes |= (uint64_t)candidates(v_load(values + first + i), bound, includes_bound)
                         << i;
            lanes &= ((uint64_t)1 << (n - first)) - 1;
        }
        if (__builtin_expect(lanes == 0, 1))
            continue;
        for (; lanes; lanes &= lanes - 1) {
            const size_t column = first + __builtin_ctzll(lanes);
            real distance =
                needs_roots ? root_at(job, values[column], row, column) : values[column];
            if ((int64_t)column != own_column)
                offer(&h, distance, first_index + (int64_t)column);
        }
        bound = needs_roots ? sum_bound(job, &h) : v_splat(h.distances[0]);
    }
}

ftf_finish_kernel KERNEL(finish);

void KERNEL(select)(const ftf_finish_job *job, const ftf_heaps *heaps, int64_t first_index,
                    int64_t own_column)
{
    /* The bound on sums holds only where a sum is either right or obviously out of range. */
    const bool needs_roots =
        job->finish == FTF_ROOT && job->least_trusted < REAL_EPSILON * REAL_EPSILON;
    if (!needs_roots && (job->finish != FTF_SUM || job->redo))
        KERNEL(finish)(job, &job->sums[0]);
    for (size_t row = 0; row < job->n_rows; row++, own_column++) {
        if (needs_roots)
            select_row(job, true, heap_of(heaps, row), row, first_index, own_column);
        else
            select_row(job, false, heap_of(heaps, row), row, first_index, own_column);
    }
}

void KERNEL(merge_heaps)(const ftf_heaps *into, const ftf_heaps *from, size_t n_rows)
{
    for (size_t row = 0; row < n_rows; row++) {
        const heap target = heap_of(into, row), source = heap_of(from, row);
        for (size_t place = 0; place < source.k; place++)
            offer(&target, source.distances[place], source.indices[place]);
    }
}

void KERNEL(sort_heaps)(const ftf_heaps *heaps, size_t n_rows)
{
    for (size_t row = 0; row < n_rows; row++) {
        for (heap h = heap_of(heaps, row); h.k > 1;) {
            const size_t last = --h.k;
            real distance = h.distances[last];
            int64_t index = h.indices[last];
            h.distances[last] = h.distances[0];
            h.indices[last] = h.indices[0];
            replace_top(&h, distance, index);
        }
    }
}
