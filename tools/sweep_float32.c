/* Checks every float32 input of every elementwise output function and derivative, at default
 * parameters, on every kernel set. The reference is the float64 kernel, which the test suite holds
 * to mpmath. Prints the worst error in ULP, the same divided by max(1, condition number), and the
 * range of the results. `make sweep` runs it; names as arguments restrict it. */
#include "model/output.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { CHUNK = 2048, MAX_SETS = 3 };
#define NUDGE 0x1p-30

typedef struct {
    float error, conditioned_error, least, greatest;
} findings;

static void apply(const ftf_output *output, bool derivative, ftf_dtype dtype, const void *x,
                  void *y)
{
    ftf_view from = ftf_dense_view(x, dtype, 1), to = ftf_dense_view(y, dtype, 1);
    ftf_output_map(output, derivative, &from, &to, CHUNK, false);
}

static inline double ulp_at(double value)
{
    double size = fabs(value) > FLT_MIN ? fabs(value) : FLT_MIN;
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    bits &= 0x7ffULL << 52;
    memcpy(&size, &bits, sizeof bits);
    return size * FLT_EPSILON;
}

static void compare(const float *y, const double *exact, const double *per_ulp,
                    const double *allowance, findings *found)
{
    float error = found->error, conditioned = found->conditioned_error;
    float least = found->least, greatest = found->greatest;
#pragma omp simd reduction(max : error, conditioned, greatest) reduction(min : least)
    for (int i = 0; i < CHUNK; i++) {
        float value = y[i], ulps = (float)(fabs(value - exact[i]) * per_ulp[i]);
        bool special = (value != value) & (exact[i] != exact[i]);
        special |= (fabsf(value) > FLT_MAX) & (value * exact[i] > 0) & (fabs(exact[i]) > FLT_MAX);
        special |= (value == 0) & (fabs(exact[i]) <= FLT_MIN);
        ulps = special ? 0 : ulps == ulps ? ulps : INFINITY;
        float allowed = ulps * (float)allowance[i];
        error = ulps > error ? ulps : error;
        conditioned = allowed > conditioned ? allowed : conditioned;
        least = value < least ? value : least;
        greatest = value > greatest ? value : greatest;
    }
    *found = (findings){error, conditioned, least, greatest};
}

static void sweep(const ftf_output *outputs, size_t n_sets, bool derivative, findings *found)
{
    _Alignas(64) float x[CHUNK], y[CHUNK];
    _Alignas(64) double wide[CHUNK], exact[CHUNK], moved[CHUNK], per_ulp[CHUNK], allowance[CHUNK];
    for (uint64_t first = 0; first < 1ULL << 32; first += CHUNK) {
        for (uint32_t i = 0; i < CHUNK; i++) {
            uint32_t bits = (uint32_t)first + i;
            memcpy(&x[i], &bits, sizeof bits);
        }
        if (derivative && isinf(x[0])) /* derivatives are specified for finite x */
            x[0] = 0;
        for (int i = 0; i < CHUNK; i++) {
            wide[i] = x[i];
            moved[i] = wide[i] * (1 - NUDGE);
        }
        apply(&outputs[n_sets - 1], derivative, FTF_FLOAT64, wide, exact);
        apply(&outputs[n_sets - 1], derivative, FTF_FLOAT64, moved, moved);
        for (int i = 0; i < CHUNK; i++) {
            double inverse_condition = NUDGE * fabs(exact[i]) / fabs(moved[i] - exact[i]);
            allowance[i] = inverse_condition < 1 ? inverse_condition : 1;
            per_ulp[i] = 1 / ulp_at(exact[i]);
        }
        for (size_t set = 0; set < n_sets; set++) {
            apply(&outputs[set], derivative, FTF_FLOAT32, x, y);
            compare(y, exact, per_ulp, allowance, &found[set]);
        }
    }
}

static bool is_wanted(const ftf_output_kind *kind, int argc, char **argv)
{
    bool wanted = argc == 1;
    for (int i = 1; i < argc; i++)
        wanted |= strcmp(argv[i], kind->name) == 0;
    return wanted && kind->form != FTF_SOFTMAX;
}

static void report(const ftf_output_kind *kind, bool derivative)
{
    ftf_output outputs[MAX_SETS];
    findings found[MAX_SETS];
    ftf_error error;
    size_t n_sets = 0;
    for (; ftf_isa_at(n_sets); n_sets++) {
        ftf_output_prepare(kind, (ftf_arrays){0}, &outputs[n_sets], &error);
        outputs[n_sets].isa = ftf_isa_at(n_sets);
        found[n_sets] = (findings){0, 0, INFINITY, -INFINITY};
    }
    sweep(outputs, n_sets, derivative, found);
    for (size_t set = 0; set < n_sets; set++) {
        printf("%-20s %-10s %-8s %9.3g %5.2f  [%.9g, %.9g]\n", kind->name,
               derivative ? "derivative" : "value", ftf_isa_at(set)->name, found[set].error,
               found[set].conditioned_error, found[set].least, found[set].greatest);
        ftf_output_release(&outputs[set]);
    }
    fflush(stdout);
}

int main(int argc, char **argv)
{
#pragma omp parallel for schedule(dynamic)
    for (size_t i = 0; i < 2 * FTF_N_ELEMENTWISE_OUTPUTS; i++)
        if (is_wanted(ftf_output_kind_at(i / 2), argc, argv))
            report(ftf_output_kind_at(i / 2), i % 2);
}
