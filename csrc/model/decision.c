#include "model/decision.h"

#include "model/arrays.h"

void ftf_decide(ftf_decision decision, const ftf_isa *isa, const ftf_view *values, size_t n_rows,
                size_t n_outputs, int64_t *labels)
{
    if (decision == FTF_ARGMAX) {
        isa->kernels[values->dtype]->argmax(values, labels, n_rows, n_outputs);
        return;
    }
    for (size_t row = 0; row < n_rows; row++)
        for (size_t i = 0; i < n_outputs; i++)
            *labels++ = ftf_read(ftf_row(values, row), values->dtype, i) > 0.5;
}

void ftf_pair_probabilities(const ftf_view *values, size_t n_rows, void *pairs)
{
    for (size_t row = 0; row < n_rows; row++) {
        double p = ftf_read(ftf_row(values, row), values->dtype, 0);
        ftf_write(pairs, values->dtype, 2 * row, 1 - p);
        ftf_write(pairs, values->dtype, 2 * row + 1, p);
    }
}
