/* Carries its model inside the program, and finds a column by name.
 *
 *     fasttf embed iris.ftf -o iris.h
 *     cc embedded.c $(fasttf config --cflags --libs) -o embedded && ./embedded */
#include "iris.h"

#include <fasttf.h>
#include <stdio.h>

int main(void)
{
    ftf_model *model;
    ftf_workspace *work;
    if (ftf_model_load_memory(iris_ftf, sizeof iris_ftf, &model) ||
        ftf_workspace_create(model, 1, &work)) {
        fprintf(stderr, "%s\n", ftf_error_message());
        return 1;
    }
    float row[4] = {6.0f, 2.8f, 4.8f, 0}, probabilities[3];
    const ptrdiff_t width = ftf_model_find_column(model, "petal width (cm)");
    for (int tenths = 12; width >= 0 && tenths <= 24; tenths += 6) {
        row[width] = (float)tenths / 10;
        if (ftf_predict_proba_f32(model, work, row, 1, probabilities) == FTF_OK)
            printf("%.1f cm: %s %.2f\n", row[width], ftf_model_class_name(model, 2),
                   probabilities[2]);
    }
    ftf_workspace_free(work);
    ftf_model_free(model);
}
