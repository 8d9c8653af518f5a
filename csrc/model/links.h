/* The functional link: monomials of the input, then its harmonics, then output functions of it. */
#pragma once

#include "model/stage.h"

#define FTF_MAX_LINK_OUTPUTS 64

/* Monomials of degree 1 to `degree` come in the order of scikit-learn's PolynomialFeatures. Each
 * harmonic k gives sin(k pi x) and cos(k pi x), and each named function is at its defaults. */
ftf_status ftf_link_create(size_t n_inputs, size_t degree, size_t harmonics,
                           const char *const *outputs, size_t n_outputs, ftf_stage **link,
                           ftf_error *error);
