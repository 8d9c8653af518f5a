/* Starts the shortlists of a search, and sorts and merges what it finds into its results. */
#include "kernels/distance/shortlist.h"

void KERNEL(empty_shortlists)(const ftf_shortlists *lists, size_t n_rows)
{
    for (size_t row = 0; row < n_rows; row++) {
        const shortlist s = shortlist_of(lists, row);
        if (s.pool)
            *s.pool = (ftf_pool){0, INFINITY};
        for (size_t place = 0; !s.pool && place < s.k; place++)
            put(s.at, place, INFINITY, FTF_NO_NEIGHBOR);
    }
}

static void copy_entries(entries to, entries from, size_t count)
{
    memcpy(to.distances, from.distances, count * sizeof *to.distances);
    memcpy(to.indices, from.indices, count * sizeof *to.indices);
}

/* The first `count` of two sorted runs. Which run is next cannot be predicted, so it is computed.
 */
static void merge(entries a, size_t n_a, entries b, size_t n_b, entries to, size_t count)
{
    size_t i = 0, j = 0;
    while (i < n_a && j < n_b && i + j < count) {
        const real first = a.distances[i], second = b.distances[j];
        const int64_t own = a.indices[i], other = b.indices[j];
        const bool takes_b = __builtin_expect(first == second, 0) ? other < own : second < first;
        put(to, i + j, second < first ? second : first, own ^ ((own ^ other) & -(int64_t)takes_b));
        i += !takes_b;
        j += takes_b;
    }
    const entries rest = i < n_a ? entries_from(a, i) : entries_from(b, j);
    for (size_t place = i + j; place < count; place++)
        put(to, place, rest.distances[place - i - j], rest.indices[place - i - j]);
}

#define RUN FTF_LONGEST_RUN

static void sort_run(entries from, entries to, size_t count)
{
    for (size_t first = 0; first < count; first += LANES) {
        const vec places = places_in_order(from.distances, count, first);
        for (size_t i = first; i < ftf_min(first + LANES, count); i++)
            put(to, (size_t)(int)places[i - first], from.distances[i], from.indices[i]);
    }
}

static entries sorted_pool(const shortlist *s)
{
    const size_t k = s->k;
    if (s->pool->count > k)
        cut_back(s);
    for (size_t place = s->pool->count; place < k; place++)
        put(s->at, place, INFINITY, FTF_NO_NEIGHBOR);
    entries spare = s->at, runs = entries_from(s->at, k);
    for (size_t first = 0; first < k; first += RUN)
        sort_run(entries_from(spare, first), entries_from(runs, first), ftf_min(RUN, k - first));
    for (size_t length = RUN; length < k; length *= 2) {
        for (size_t first = 0; first < k; first += 2 * length) {
            const size_t count = ftf_min(2 * length, k - first), n_a = ftf_min(length, count);
            merge(entries_from(runs, first), n_a, entries_from(runs, first + n_a), count - n_a,
                  entries_from(spare, first), count);
        }
        const entries merged = spare;
        spare = runs;
        runs = merged;
    }
    return runs;
}

/* Returns k entries in rising order: in `room` for a list, and in a pool's own places. */
INLINE entries sorted(const shortlist *s, entries room)
{
    if (s->pool)
        return sorted_pool(s);
    for (size_t place = 0, last = s->k - 1; place < s->k; place++, last--)
        put(room, place, s->at.distances[last], s->at.indices[last]);
    return room;
}

void KERNEL(rank)(const ftf_shortlists *lists, size_t n_parts, size_t rows_per_part,
                  const ftf_neighbors *results, size_t first_row, size_t n_rows)
{
    const size_t k = results->k;
    real distances[2 * FTF_LONGEST_LIST];
    int64_t indices[2 * FTF_LONGEST_LIST];
    const entries room = {distances, indices}, more_room = entries_from(room, FTF_LONGEST_LIST);
    for (size_t row = first_row; row < first_row + n_rows; row++) {
        const entries to = entries_from((entries){results->distances, results->indices}, row * k);
        const shortlist first = shortlist_of(lists, row);
        const entries best = sorted(&first, n_parts == 1 ? to : room);
        for (size_t part = 1; part < n_parts; part++) {
            const shortlist other = shortlist_of(lists, part * rows_per_part + row);
            merge(best, k, sorted(&other, more_room), k, to, k);
            copy_entries(best, to, k);
        }
        if (best.indices != to.indices)
            copy_entries(to, best, k);
    }
}

/* Going down the columns gives a tie to the lower. `taken` is a column to strike out first. */
INLINE vec pick_least(const ftf_view *columns, size_t n, size_t row, vec *taken, bool strikes)
{
    vec least = v_splat(INFINITY), place = v_splat(-1), column = v_splat((real)(int)n);
    while (n-- > 0) {
        real *values = (real *)ftf_row(columns, n) + row;
        vec value = v_load(values);
        column -= 1;
        if (strikes)
            v_store(values, value = v_select(v_equal(column, *taken), v_splat(NAN), value));
        const mask wins = v_less_equal(value, least);
        least = v_select(wins, value, least);
        place = v_select(wins, column, place);
    }
    *taken = place;
    return least;
}

void KERNEL(rank_columns)(const ftf_view *matrix, size_t n_rows, size_t n_columns,
                          const ftf_neighbors *results)
{
    const ftf_view columns = ftf_transposed(*matrix);
    const size_t k = results->k;
    const entries all = {results->distances, results->indices};
    for (size_t row = 0; row < n_rows; row += LANES) {
        vec taken = v_splat(-1);
        for (size_t place = 0; place < k; place++) {
            real least[LANES], found[LANES];
            v_store(least, place ? pick_least(&columns, n_columns, row, &taken, true)
                                 : pick_least(&columns, n_columns, row, &taken, false));
            v_store(found, taken);
            for (size_t lane = 0; lane < ftf_min(LANES, n_rows - row); lane++)
                put(all, (row + lane) * k + place, least[lane],
                    found[lane] < 0 ? FTF_NO_NEIGHBOR : (int64_t)found[lane]);
        }
    }
}

/* A value that `count` of a run are at most: the largest of the least in that many groups or more.
 */
INLINE vec bound_for(const real *values, size_t n, size_t count)
{
    vec least = v_splat(INFINITY);
    if (count > LANES)
        return least;
    for (size_t i = 0; i < n; i += LANES) {
        const vec value = v_load_upto(values + i, n - i, NAN);
        least = v_lesser_unless_nan(least, value);
    }
    UNROLLED
    for (int level = __builtin_ctz(LANES) - 1; level >= 0; level--)
        if (count <= (size_t)1 << level)
            least = v_at_most(least,
                              v_shuffle(least, least, v_lane_numbers() ^ (real_bits)(1 << level)));
    return v_splat(v_largest(least));
}

size_t KERNEL(merge_nearer)(const void *given, const int64_t *given_indices, size_t n,
                            int64_t own_index, const ftf_neighbors *nearest, size_t count)
{
    const real *values = given;
    const entries best = {nearest->distances, nearest->indices};
    const vec limit = count == nearest->k ? v_splat(best.distances[count - 1])
                                          : bound_for(values, n, nearest->k + (own_index >= 0));
    uint32_t lanes = 0;
    _Static_assert(RUN <= 32, "a bit for each");
    for (size_t i = 0; i < n; i += LANES)
        lanes |= v_mask_bits(v_less_equal(v_load_upto(values + i, n - i, NAN), limit)) << i;
    if (!lanes)
        return count;

    real distances[2 * RUN + FTF_MOST_MERGED];
    int64_t indices[2 * RUN + FTF_MOST_MERGED];
    const entries arrivals = {distances, indices}, run = entries_from(arrivals, RUN);
    size_t n_arrivals = 0;
    for (; lanes; lanes &= lanes - 1) {
        const size_t i = __builtin_ctz(lanes);
        put(arrivals, n_arrivals, values[i], given_indices[i]);
        n_arrivals += given_indices[i] != own_index;
    }
    if (n_arrivals > 1)
        sort_run(arrivals, run, n_arrivals);
    const entries earlier = entries_from(run, RUN);
    const size_t new_count = ftf_min(nearest->k, count + n_arrivals);
    if (count > 0)
        copy_entries(earlier, best, count);
    merge(earlier, count, n_arrivals > 1 ? run : arrivals, n_arrivals, best, new_count);
    return new_count;
}
