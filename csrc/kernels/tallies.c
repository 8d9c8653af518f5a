/* From a classifier's values to one for each class. Lanes run over rows.
 *
 * One-against-one values come in the order (0, 1), (0, 2), ..., (1, 2), ... */
#include "kernels/kernels.h"
#include "simd/vec.h"

/* A vector of rows. */
typedef struct {
    const real *x;
    real *y;
    size_t stride, count, n_classes;
} lanes_of_rows;

INLINE vec input(lanes_of_rows at, size_t column)
{
    return v_load_upto(at.x + column * at.stride, at.count, 0.5);
}

INLINE void give(lanes_of_rows at, size_t column, vec value)
{
    v_store_upto(at.y + column * at.stride, value, at.count);
}

INLINE vec pair(lanes_of_rows at, size_t a, size_t b)
{
    const size_t i = ftf_min(a, b), j = ftf_max(a, b);
    return input(at, i * (2 * at.n_classes - i - 1) / 2 + j - i - 1);
}

/* A value of 0 goes to the later class in a plain count, and to the earlier in a graded one. */
INLINE void count_votes(lanes_of_rows at, bool is_graded)
{
    for (size_t own = 0; own < at.n_classes; own++) {
        vec votes = v_splat(0), margin = votes;
        for (size_t other = 0; other < at.n_classes; other++) {
            if (other == own)
                continue;
            const vec lead = own < other ? pair(at, own, other) : -pair(at, own, other);
            const bool wins_ties = (own < other) == is_graded;
            const mask wins = wins_ties ? v_less_equal(v_splat(0), lead) : v_less(v_splat(0), lead);
            votes = v_keep_nan(v_add_where(wins, votes, v_splat(1)), lead);
            margin += lead;
        }
        give(at, own, is_graded ? votes + margin / (3 * (v_abs(margin) + 1)) : votes);
    }
}

static void votes(lanes_of_rows at, UNUSED vec *spare) { count_votes(at, false); }
static void graded_votes(lanes_of_rows at, UNUSED vec *spare) { count_votes(at, true); }

INLINE vec pair_probability(lanes_of_rows at, size_t a, size_t b)
{
    return v_clamp(pair(at, a, b), 1e-7, 1 - 1e-7);
}

INLINE vec form_entry(lanes_of_rows at, const vec *diagonal, size_t a, size_t b)
{
    if (a == b)
        return diagonal[a];
    const vec r = pair_probability(at, a, b);
    return r * (r - 1);
}

/* Method 2 of Wu, Lin & Weng (2004): p minimises p' Q p, by coordinate steps. It stops where LIBSVM
 * does, well short of the minimum, and a row that has stopped takes steps of 0. */
static void coupling(lanes_of_rows at, vec *spare)
{
    const size_t k = at.n_classes;
    vec *p = spare, *pull = p + k, *diagonal = pull + k, form = v_splat(0);
    for (size_t a = 0; a < k; a++) {
        p[a] = v_splat(1.0 / (double)k);
        diagonal[a] = v_splat(0);
        for (size_t b = 0; b < k; b++) {
            if (b == a)
                continue;
            const vec loss = b < a ? pair_probability(at, a, b) : 1 - pair_probability(at, a, b);
            diagonal[a] = v_fma(loss, loss, diagonal[a]);
        }
    }
    for (size_t round = 0; round < ftf_max(100, k); round++) {
        vec imbalance = form = v_splat(0);
        for (size_t a = 0; a < k; a++) {
            vec sum = v_splat(0);
            for (size_t b = 0; b < k; b++)
                sum = v_fma(form_entry(at, diagonal, a, b), p[b], sum);
            form = v_fma(p[a], pull[a] = sum, form);
        }
        for (size_t a = 0; a < k; a++)
            imbalance = v_larger_magnitude(imbalance, v_abs(pull[a] - form));
        const mask goes_on = v_less_equal(v_splat(0.005 / (double)k), imbalance);
        if (!v_any(goes_on))
            break;
        for (size_t a = 0; a < k; a++) {
            const vec step = v_select(goes_on, (form - pull[a]) / diagonal[a], v_splat(0));
            const vec shrink = 1 / (step + 1);
            form = (form + step * (step * diagonal[a] + 2 * pull[a])) * shrink * shrink;
            p[a] += step;
            for (size_t b = 0; b < k; b++) {
                pull[b] = v_fma(step, form_entry(at, diagonal, a, b), pull[b]) * shrink;
                p[b] *= shrink;
            }
        }
    }
    for (size_t a = 0; a < k; a++)
        give(at, a, v_keep_nan(p[a], form));
}

static void shares(lanes_of_rows at, UNUSED vec *spare)
{
    vec total = v_splat(0);
    for (size_t i = 0; i < at.n_classes; i++)
        total += input(at, i);
    const vec even = v_splat(1.0 / (double)at.n_classes);
    for (size_t i = 0; i < at.n_classes; i++)
        give(at, i, v_select(v_equal(total, v_splat(0)), even, input(at, i) / total));
}

#define TALLY(name)                                                                                \
    static void tally_##name(const void *x, void *y, size_t n_rows, size_t n_classes, void *spare) \
    {                                                                                              \
        for (size_t row = 0; row < n_rows; row += LANES)                                           \
            name((lanes_of_rows){(const real *)x + row, (real *)y + row, n_rows, n_rows - row,     \
                                 n_classes},                                                       \
                 spare);                                                                           \
    }

TALLY(votes)
TALLY(graded_votes)
TALLY(coupling)
TALLY(shares)

ftf_tally_kernel *const KERNEL(tallies)[FTF_N_TALLIES] = {tally_votes, tally_graded_votes,
                                                          tally_coupling, tally_shares};
