/* Offers each row's shortlist the distances that may enter it, as blocks of them go by. */
#include "kernels/distance/shortlist.h"

/* As finish.c gives it for FTF_ROOT: a float's root is the same through a double. */
INLINE real root_at(const ftf_finish_job *job, real sum, size_t row, size_t column)
{
    bool trusted = sum >= (real)job->least_trusted && sum <= (real)job->most_trusted;
    if (trusted || !job->redo)
        return sqrt(sum * (real)job->constant);
    real distance;
    job->redo(job->context, row, (ftf_doubts){&distance, (uint32_t)column, 1});
    return distance;
}

#define GROUP (4 * LANES)

#define MOST_SAMPLED 64

/* Whole vectors; 0 if the row is too short for a guess, or the count too high. */
INLINE size_t sample_size(size_t n, size_t count)
{
    const size_t size = ftf_round_up(2 * count, LANES);
    return size <= MOST_SAMPLED && 2 * size <= n ? size : 0;
}

/* A value that `count` of the row's are at most: for a low count, that rank among the least of
 * every so many. It spares a list that is still empty most of its early guests. */
static real guess_bound(const real *values, size_t n, size_t count)
{
    const size_t size = sample_size(n, count);
    if (size == 0)
        return count > FTF_LONGEST_LIST && n > 3 * count / 2
                   ? find_threshold(values, n, count, count + count / 4).bound
                   : INFINITY;
    _Alignas(vec) real least[MOST_SAMPLED];
    for (size_t i = 0; i < size; i += LANES) {
        vec so_far = v_splat(INFINITY);
        for (size_t column = i; column + LANES <= n; column += size)
            so_far = v_lesser_unless_nan(so_far, v_load(values + column));
        v_store(least + i, so_far);
    }
    vec bound = v_splat(INFINITY);
    for (size_t i = 0; i < size; i += LANES) {
        vec own = v_load(least + i), rank = v_splat(0);
        for (size_t j = 0; j < size; j++)
            rank += v_select(v_less_equal(v_splat(least[j]), own), v_splat(1), v_splat(0));
        bound =
            v_select(v_less_equal(v_splat((real)(int)count), rank), v_at_most(own, bound), bound);
    }
    return -v_largest(-bound);
}

/* No value above this can enter the shortlist, so such sums need not even have their roots taken.
 */
INLINE real row_bound(const ftf_finish_job *job, bool needs_roots, const shortlist *list,
                      const real *values)
{
    real bound = limit_of(list);
    if (bound == INFINITY)
        bound = guess_bound(values, job->n_columns, list->k + 1); /* one may be the query itself */
    else if (needs_roots)
        bound *= bound * (real)(1 / job->constant);
    if (!needs_roots)
        return bound;
    bound *= 1 + 8 * REAL_EPSILON;
    return bound > 2 * job->least_trusted ? bound : (real)(2 * job->least_trusted);
}

/* The lanes of one group of columns that are within their row's bound. */
typedef struct {
    uint64_t lanes;
    uint32_t row, first_column;
} candidates;

typedef struct {
    const ftf_finish_job *job;
    const ftf_shortlists *lists;
    int64_t first_index, own_column;
    bool needs_roots; /* or else the job's first sums are its distances */
} selection;

static void offer_candidates(const selection *s, const candidates *found, size_t count)
{
    for (const candidates *end = found + count; found < end; found++) {
        const size_t row = found->row;
        const shortlist list = shortlist_of(s->lists, row);
        const real *values = ftf_row(&s->job->sums[0], row);
        for (uint64_t lanes = found->lanes; lanes; lanes &= lanes - 1) {
            const size_t column = found->first_column + __builtin_ctzll(lanes);
            real distance =
                s->needs_roots ? root_at(s->job, values[column], row, column) : values[column];
            if ((int64_t)column == s->own_column + (int64_t)row)
                continue;
            if (list.pool)
                offer_to_pool(&list, distance, s->first_index + (int64_t)column);
            else
                offer_to_list(&list, distance, s->first_index + (int64_t)column);
        }
    }
}

/* NaN counts as within, since redoing its pair may mend it. */
INLINE uint64_t lanes_within(const real *values, size_t count, vec bound)
{
    uint64_t lanes = 0;
    UNROLLED
    for (size_t i = 0; i < GROUP; i += LANES)
        if (i < count)
            lanes |=
                (uint64_t)(v_mask_bits(v_less(bound, v_load(values + i))) ^ ((1u << LANES) - 1))
                << i;
    return count < GROUP ? lanes & (((uint64_t)1 << count) - 1) : lanes;
}

ftf_finish_kernel KERNEL(finish);

/* ---- Empty lists, which would take in many arrivals, each at a wrong guess of a branch ---- */

#define MOST_TO_SORT 128

static void fill_by_sorting(const ftf_finish_job *job, const ftf_shortlists *lists)
{
    const size_t n = job->n_columns;
    for (size_t row = 0; row < job->n_rows; row++) {
        const shortlist list = shortlist_of(lists, row);
        const real *values = ftf_row(&job->sums[0], row);
        uint8_t order[MOST_TO_SORT + 1]; /* NaN goes to the last */
        size_t n_known = n;
        for (size_t first = 0; first < n; first += LANES) {
            const mask is_nan = v_is_nan(v_load_upto(values + first, n - first, 0));
            _Alignas(vec) real places[LANES];
            v_store(places,
                    v_select(is_nan, v_splat(MOST_TO_SORT), places_in_order(values, n, first)));
            if (v_any(is_nan))
                n_known -= __builtin_popcount(v_mask_bits(is_nan));
            for (size_t i = first; i < ftf_min(first + LANES, n); i++)
                order[(int)places[i - first]] = (uint8_t)i;
        }
        for (size_t place = 0; place < ftf_min(list.k, n_known); place++)
            put(list.at, list.k - 1 - place, values[order[place]], order[place]);
    }
}

/* The first column of the least value, or n if all are NaN. */
INLINE size_t find_least(const real *values, size_t n)
{
    vec least = v_splat(INFINITY), columns = __builtin_convertvector(v_lane_numbers(), vec);
    vec places = columns;
    for (size_t first = 0; first < n; first += LANES, columns += (real)LANES) {
        const vec value = v_load(values + first);
        /* Columns only grow, and a maximum waits less for the last than a choice would. */
        places = v_at_least(places, v_select(v_less(value, least), columns, v_splat(0)));
        least = v_lesser_unless_nan(least, value);
    }
    const real overall = -v_largest(-least);
    if (overall < INFINITY)
        return (size_t)(int)-v_largest(
            v_select(v_equal(least, v_splat(overall)), -places, v_splat(-INFINITY)));
    size_t column = 0;
    while (column < n && isnan(values[column]))
        column++;
    return column;
}

/* Rows take turns, since each pick of one waits for the last. */
static void fill_by_picking(const ftf_finish_job *job, const ftf_shortlists *lists)
{
    const size_t n = job->n_columns, last = (n - 1) / LANES * LANES;
    for (size_t row = 0; n % LANES && row < job->n_rows; row++) {
        real *end = (real *)ftf_row(&job->sums[0], row) + last;
        v_store(end, v_select(v_lanes_below(n - last), v_load(end), v_splat(NAN)));
    }
    for (size_t place = lists->nearest.k; place-- > 0;) {
        for (size_t row = 0; row < job->n_rows; row++) {
            real *values = ftf_row(&job->sums[0], row);
            const size_t column = find_least(values, n);
            if (column < n) {
                put(shortlist_of(lists, row).at, place, values[column], (int64_t)column);
                values[column] = NAN;
            }
        }
    }
}

/* Returns false, having done nothing, where arrivals are quicker. The costs are rough cycles. */
static bool fill_lists(const ftf_finish_job *job, const ftf_shortlists *lists, int64_t own_column)
{
    const size_t n = job->n_columns, k = lists->nearest.k, n_vectors = ftf_divide_up(n, LANES);
    if (k > FTF_LONGEST_LIST)
        return false;
    const size_t picking = k * (20 + 5 * n_vectors);
    const size_t sorting = n <= MOST_TO_SORT ? 2 * n * (1 + n_vectors) : SIZE_MAX;
    const size_t n_halvings = (size_t)(64 - __builtin_clzll(1 + n / k));
    const size_t arrivals = 100 * (sample_size(n, k + 1) ? 1 + k : k * n_halvings);
    if (ftf_min(picking, sorting) + 4 * n_vectors > arrivals)
        return false;
    KERNEL(finish)(job, &job->sums[0]);
    for (size_t row = 0; row < job->n_rows; row++, own_column++)
        if (own_column >= 0 && own_column < (int64_t)n)
            ((real *)ftf_row(&job->sums[0], row))[own_column] = NAN;
    (picking < sorting ? fill_by_picking : fill_by_sorting)(job, lists);
    return true;
}

/* Candidates are rare and come at random, so they are first listed without branching. */
void KERNEL(select)(const ftf_finish_job *job, const ftf_shortlists *lists, int64_t first_index,
                    int64_t own_column)
{
    if (first_index == 0 && fill_lists(job, lists, own_column))
        return;
    /* A bound on sums holds only where a sum is either right or obviously out of range. */
    const bool needs_roots =
        job->finish == FTF_ROOT && job->least_trusted < REAL_EPSILON * REAL_EPSILON;
    if (!needs_roots)
        KERNEL(finish)(job, &job->sums[0]);

    enum { BATCH = 64 };
    const selection s = {job, lists, first_index, own_column, needs_roots};
    const size_t n = job->n_columns;
    candidates found[BATCH];
    size_t count = 0;
    for (size_t row = 0; row < job->n_rows; row++) {
        const shortlist list = shortlist_of(lists, row);
        const real *values = ftf_row(&job->sums[0], row);
        const vec bound = v_splat(row_bound(job, needs_roots, &list, values));
        for (size_t first = 0; first < n; first += GROUP) {
            uint64_t lanes = first + GROUP <= n ? lanes_within(values + first, GROUP, bound)
                                                : lanes_within(values + first, n - first, bound);
            found[count] = (candidates){lanes, (uint32_t)row, (uint32_t)first};
            if ((count += lanes != 0) == BATCH) {
                offer_candidates(&s, found, count);
                count = 0;
            }
        }
    }
    offer_candidates(&s, found, count);
}
