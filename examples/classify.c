/* Loads a model and labels two rows.
 *
 *     cc classify.c $(fasttf config --cflags --libs) -o classify && ./classify */
#include <fasttf.h>
#include <stdio.h>

int main(void)
{
    const double rows[2][4] = {{5.1, 3.5, 1.4, 0.2}, {6.5, 3.0, 5.8, 2.2}};
    int64_t labels[2];
    ftf_model *model;
    ftf_workspace *work;
    if (ftf_model_load("iris.ftf", &model) || ftf_workspace_create(model, 1, &work) ||
        ftf_predict_f64(model, work, rows[0], 2, labels)) {
        fprintf(stderr, "%s\n", ftf_error_message());
        return 1;
    }
    for (int row = 0; row < 2; row++)
        puts(ftf_model_class_name(model, (size_t)labels[row]));
    ftf_workspace_free(work);
    ftf_model_free(model);
}
