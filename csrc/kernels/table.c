/* Gathers the kernels of one instruction set and dtype. */
#include "kernels/packing.h"

extern const ftf_output_kernels KERNEL(outputs)[];
extern const ftf_distance_kernels KERNEL(distance);
ftf_plan_kernel KERNEL(plan);
ftf_pack_kernel KERNEL(pack);
ftf_pack_known_kernel KERNEL(pack_known);
ftf_combine_kernel KERNEL(combine);
ftf_combine_backward_kernel KERNEL(combine_backward);
ftf_multiply_kernel KERNEL(multiply), KERNEL(chain);
ftf_multiply_rows_kernel KERNEL(multiply_rows);
ftf_radial_kernel KERNEL(radial);
ftf_loss_kernel KERNEL(loss);
ftf_update_kernel KERNEL(update);
ftf_add_kernel KERNEL(add);
ftf_multiply_all_kernel KERNEL(multiply_all);
#define TERM(name, ...) ftf_tile_kernel KERNEL(tile_##name);
#define GRADIENT(name, ...) ftf_gradient_kernel KERNEL(gradient_##name);
#include "kernels/terms.def"
ftf_softmax_kernel KERNEL(softmax), KERNEL(log_softmax);
ftf_softmax_gradient_kernel KERNEL(softmax_gradient), KERNEL(log_softmax_gradient);
ftf_copy_kernel KERNEL(copy);
ftf_scale_kernel KERNEL(scale);
ftf_impute_kernel KERNEL(impute);
extern ftf_tally_kernel *const KERNEL(tallies)[];
ftf_find_kernel KERNEL(find_non_finite), KERNEL(find_infinite);
ftf_argmax_kernel KERNEL(argmax);
ftf_total_kernel KERNEL(total_columns);
ftf_smallest_kernel KERNEL(smallest_magnitude);
ftf_append_kernel KERNEL(append_square), KERNEL(append_square_to_columns);
ftf_retract_kernel KERNEL(retract_square);
ftf_offsets_kernel KERNEL(offsets);
ftf_dots_kernel KERNEL(doubled_dots);
ftf_shift_logits_kernel KERNEL(shift_logits);
ftf_norms_kernel KERNEL(norms);
ftf_sphere_kernel KERNEL(project);

const ftf_kernels KERNEL(kernels) = {
    .lanes = LANES,
    .panel_units = PANEL_UNITS,
    .outputs = KERNEL(outputs),
    .softmax = KERNEL(softmax),
    .softmax_gradient = KERNEL(softmax_gradient),
    .log_softmax = KERNEL(log_softmax),
    .log_softmax_gradient = KERNEL(log_softmax_gradient),
    .plan = KERNEL(plan),
    .pack = KERNEL(pack),
    .pack_known = KERNEL(pack_known),
    .tiles =
        {
#define TERM(name, ...) KERNEL(tile_##name),
#define GRADIENT(...)
#include "kernels/terms.def"
        },
    .gradients =
        {
#define TERM(...)
#define GRADIENT(name, ...) [FTF_TERM_##name] = KERNEL(gradient_##name),
#include "kernels/terms.def"
        },
    .combine = KERNEL(combine),
    .combine_backward = KERNEL(combine_backward),
    .multiply = KERNEL(multiply),
    .chain = KERNEL(chain),
    .multiply_rows = KERNEL(multiply_rows),
    .radial = KERNEL(radial),
    .loss = KERNEL(loss),
    .update = KERNEL(update),
    .add = KERNEL(add),
    .multiply_all = KERNEL(multiply_all),
    .copy = KERNEL(copy),
    .scale = KERNEL(scale),
    .impute = KERNEL(impute),
    .tallies = KERNEL(tallies),
    .find_non_finite = KERNEL(find_non_finite),
    .find_infinite = KERNEL(find_infinite),
    .argmax = KERNEL(argmax),
    .total_columns = KERNEL(total_columns),
    .smallest_magnitude = KERNEL(smallest_magnitude),
    .append_square = KERNEL(append_square),
    .append_square_to_columns = KERNEL(append_square_to_columns),
    .retract_square = KERNEL(retract_square),
    .offsets = KERNEL(offsets),
    .doubled_dots = KERNEL(doubled_dots),
#if REAL_BITS == 64
    .shift_logits = KERNEL(shift_logits),
    .norms = KERNEL(norms),
    .project = KERNEL(project),
#endif
    .distance = &KERNEL(distance),
};
