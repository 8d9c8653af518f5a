/* Builds a network from arrays: one value unit solves exclusive or.
 *
 *     cc from_arrays.c $(fasttf config --cflags --libs) -o from_arrays && ./from_arrays */
#include <fasttf.h>
#include <stdio.h>

int main(void)
{
    const float w[] = {2, 2}, bias = -2, x[4][2] = {{0, 0}, {0, 1}, {1, 0}, {1, 1}};
    const ftf_array arrays[] = {{"w", w, FTF_FLOAT32, 2, {1, 2}},
                                {"bias", &bias, FTF_FLOAT32, 0, {0}}};
    float y[4];
    ftf_model *unit;
    ftf_workspace *work;
    if (ftf_model_create("value_unit", arrays, 2, NULL, 0, &unit) ||
        ftf_workspace_create(unit, 1, &work) || ftf_forward_f32(unit, work, x[0], 4, y)) {
        fprintf(stderr, "%s\n", ftf_error_message());
        return 1;
    }
    printf("%.0f %.0f %.0f %.0f\n", y[0], y[1], y[2], y[3]);
    ftf_workspace_free(work);
    ftf_model_free(unit);
}
