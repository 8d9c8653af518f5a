/* Gathers the kernels of one instruction set and dtype. */
#include "kernels/kernels.h"
#include "simd/vec.h"

extern const ftf_output_kernels KERNEL(outputs)[];
extern const ftf_tile_kernels KERNEL(dot);
ftf_softmax_kernel KERNEL(softmax);
ftf_softmax_gradient_kernel KERNEL(softmax_gradient);
ftf_copy_kernel KERNEL(copy);
ftf_scale_kernel KERNEL(scale);
ftf_find_kernel KERNEL(find_non_finite);
ftf_argmax_kernel KERNEL(argmax);

const ftf_kernels KERNEL(kernels) = {
    .lanes = LANES,
    .outputs = KERNEL(outputs),
    .softmax = KERNEL(softmax),
    .softmax_gradient = KERNEL(softmax_gradient),
    .dot = &KERNEL(dot),
    .copy = KERNEL(copy),
    .scale = KERNEL(scale),
    .find_non_finite = KERNEL(find_non_finite),
    .argmax = KERNEL(argmax),
};
