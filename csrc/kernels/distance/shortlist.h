/* One query's nearest rows so far. They arrive in the order of their indices, and NaN is never
 * kept.
 *
 * A few are a list in falling order, whose empty places are at infinity. More are a pool of twice
 * as many places, which takes arrivals in order and is cut back when it is full. That is several
 * times faster than a heap, whose every step waits for the one before. */
#pragma once

#include "kernels/distance/kernels.h"
#include "simd/transpose.h"

typedef struct {
    real *distances;
    int64_t *indices;
} entries;

typedef struct {
    size_t k;
    entries at;
    ftf_pool *pool; /* NULL for a list */
} shortlist;

INLINE entries entries_from(entries all, size_t first)
{
    return (entries){all.distances + first, all.indices + first};
}

INLINE void put(entries to, size_t place, real distance, int64_t index)
{
    to.distances[place] = distance;
    to.indices[place] = index;
}

INLINE shortlist shortlist_of(const ftf_shortlists *lists, size_t row)
{
    const entries all = {lists->nearest.distances, lists->nearest.indices};
    const size_t k = lists->nearest.k;
    return (shortlist){k, entries_from(all, row * ftf_shortlist_places(k)),
                       k > FTF_LONGEST_LIST ? lists->pools + row : NULL};
}

INLINE real just_below(real value)
{
    real_bits bits;
    memcpy(&bits, &value, sizeof bits);
    bits += value > 0 ? -1 : 1;
    real below;
    memcpy(&below, &bits, sizeof below);
    return value == 0 ? -REAL_MIN * REAL_EPSILON : below;
}

/* The farthest that an arrival may be, since a tie loses on its index. It is infinity at first. */
INLINE real limit_of(const shortlist *s)
{
    if (s->pool)
        return (real)s->pool->limit;
    return s->at.indices[0] == FTF_NO_NEIGHBOR ? INFINITY : just_below(s->at.distances[0]);
}

/* The places that a stable sort gives the vector of values from `first`: the number before each,
 * which for a few is quickest to count. NaN is before nothing. */
INLINE vec places_in_order(const real *values, size_t count, size_t first)
{
    const vec own = v_load_upto(values + first, count - first, 0), one = v_splat(1);
    vec places = v_splat(0), apart = -__builtin_convertvector(v_lane_numbers(), vec);
    size_t i = 0;
    for (; i < first; i++)
        places = v_add_where(v_less_equal(v_splat(values[i]), own), places, one);
    for (; i < ftf_min(count, first + LANES); i++, apart += one) {
        const mask wins_tie = v_equal(v_splat(values[i]), own) & v_less(apart, v_splat(0));
        places = v_add_where(v_less(v_splat(values[i]), own) | wins_tie, places, one);
    }
    for (; i < count; i++)
        places = v_add_where(v_less(v_splat(values[i]), own), places, one);
    return places;
}

/* ---- Lists ---- */

INLINE bool precedes(real distance, const entries *list, size_t place)
{
    if (__builtin_expect(distance == list->distances[place], 0))
        return list->indices[place] == FTF_NO_NEIGHBOR;
    return distance < list->distances[place];
}

INLINE void offer_to_list(const shortlist *s, real distance, int64_t index)
{
    if (!precedes(distance, &s->at, 0))
        return;
    size_t place = 0;
    for (; place + 1 < s->k && precedes(distance, &s->at, place + 1); place++)
        put(s->at, place, s->at.distances[place + 1], s->at.indices[place + 1]);
    put(s->at, place, distance, index);
}

/* ---- Pools ---- */

typedef struct {
    size_t count;
    real below, above; /* the largest value that is at most the pivot, and the least that is not */
} split;

static split split_at(const real *values, size_t n, real pivot)
{
    const vec infinity = v_splat(INFINITY);
    vec below = -infinity, above = infinity;
    vec_bits counts = {0};
    for (size_t i = 0; i < n; i += LANES) {
        const vec value = v_load_upto(values + i, n - i, NAN);
        const mask is_below = v_less_equal(value, v_splat(pivot));
        counts += (vec_bits)v_select(is_below, (vec)((vec_bits){0} + 1), v_splat(0));
        below = v_at_least(below, v_select(is_below, value, -infinity));
        above = v_at_most(above, v_select(v_less(v_splat(pivot), value), value, infinity));
    }
    size_t count = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        count += counts[lane];
    return (split){count, v_largest(below), -v_largest(-above)};
}

typedef struct {
    real bound;
    size_t n_nearer; /* how many are below it; exact only where too many tie with it */
} threshold;

/* A value that from `least` to `most` of them are at most, or more if they tie with it. It is found
 * by halving a range that ends at values. */
static threshold find_threshold(const real *values, size_t n, size_t least, size_t most)
{
    const split ends = split_at(values, n, -INFINITY);
    real low = ends.count ? -INFINITY : ends.above, high = split_at(values, n, INFINITY).below;
    size_t n_nearer = 0;
    while (low < high) {
        const real middle = low / 2 + (high < REAL_MAX ? high : REAL_MAX) / 2;
        const split parts = split_at(values, n, middle > low && middle < high ? middle : low);
        if (parts.count >= least && parts.count <= most)
            return (threshold){parts.below, n_nearer};
        if (parts.count >= least) {
            high = parts.below;
        } else {
            low = parts.above;
            n_nearer = parts.count;
        }
    }
    return (threshold){low, n_nearer};
}

/* Keeps the k nearest, in their order. */
static void cut_back(const shortlist *s)
{
    const real *values = s->at.distances;
    const size_t n = s->pool->count;
    const threshold kth = find_threshold(values, n, s->k, s->k);
    const real low = kth.bound;
    size_t n_kept = 0, n_ties = s->k - kth.n_nearer;
    for (size_t i = 0; i < n; i++) {
        const real distance = values[i];
        const bool keeps_tie = (distance == low) & (n_ties > 0);
        put(s->at, n_kept, distance, s->at.indices[i]);
        n_kept += (distance < low) | keeps_tie;
        n_ties -= keeps_tie;
    }
    *s->pool = (ftf_pool){n_kept, just_below(low)};
}

INLINE void offer_to_pool(const shortlist *s, real distance, int64_t index)
{
    put(s->at, s->pool->count, distance, index);
    if ((s->pool->count += distance <= (real)s->pool->limit) == 2 * s->k)
        cut_back(s);
}
