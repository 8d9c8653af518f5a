#include "model/decision.h"

#include "model/kinds.h"

#include <string.h>

static bool ends_in(const ftf_stage *stage, const char *function)
{
    while (strcmp(stage->kind, "Network") == 0)
        stage = stage->children[ftf_count_layers(stage) - 1];
    const ftf_array *activation = ftf_array_named(stage->options, "function");
    return strcmp(activation ? activation->data : stage->kind, function) == 0;
}

static ftf_status attach_heads(const ftf_stage *root, ftf_answer *answers, ftf_error *error)
{
    static const char *const methods[FTF_N_REQUESTS] = {[FTF_LABELS] = "predict",
                                                        [FTF_PROBABILITIES] = "predict_proba",
                                                        [FTF_SCORES] = "decision_function"};
    const size_t first = ftf_count_layers(root);
    for (size_t i = first; i < root->n_children; i++) {
        const char *name = ftf_text_at(ftf_array_named(root->options, "heads"), i - first);
        size_t request = FTF_LABELS;
        while (request < FTF_N_REQUESTS && strcmp(methods[request], name) != 0)
            request++;
        if (request == FTF_N_REQUESTS || answers[request].head)
            return FTF_REFUSE(error,
                              "heads are predict, predict_proba and decision_function, once each, "
                              "not '%.40s'",
                              name);
        const ftf_stage *head = answers[request].head = root->children[i];
        if (head->n_inputs != root->n_outputs)
            return FTF_REFUSE(error, "the head for %s takes %zu inputs, but the layers give %zu",
                              name, head->n_inputs, root->n_outputs);
        if (head->has_dtype && !(root->has_dtype && root->dtype == head->dtype))
            return FTF_REFUSE(error, "the head for %s must have the dtype of the layers", name);
    }
    return FTF_OK;
}

static size_t count_values(const ftf_stage *root, const ftf_answer *answer)
{
    return (answer->head ? answer->head : root)->n_outputs;
}

static ftf_status plan_classifier(const ftf_stage *root, size_t n_classes, bool is_multilabel,
                                  ftf_answer *answers, ftf_error *error)
{
    FTF_TRY(attach_heads(root, answers, error));
    ftf_answer *labels = &answers[FTF_LABELS], *probabilities = &answers[FTF_PROBABILITIES];
    const size_t n_values = count_values(root, labels);
    const bool is_binary = !is_multilabel && n_values == 1 && (n_classes == 1 || n_classes == 2);
    const bool has_thresholds = is_binary || is_multilabel;
    if (has_thresholds && !labels->head && !ends_in(root, "logistic"))
        return FTF_REFUSE(error, "a binary or multilabel classifier must end in a logistic layer");
    if (!is_binary && n_values != n_classes)
        return FTF_REFUSE(error, "there are %zu classes, but %zu outputs", n_classes, n_values);
    /* The largest of one value serves a model that was fitted on a single class. */
    labels->ending = is_multilabel || (is_binary && n_classes == 2) ? FTF_OVER_HALF : FTF_LARGEST;
    labels->width = is_multilabel ? n_classes : 1;

    const bool gives_probabilities = !labels->head && (has_thresholds || ends_in(root, "softmax"));
    if (probabilities->head || gives_probabilities) {
        const size_t count = count_values(root, probabilities);
        const bool pairs_up = !is_multilabel && count == 1 && n_classes <= 2;
        if (!pairs_up && count != n_classes)
            return FTF_REFUSE(error, "there are %zu classes, but %zu probabilities", n_classes,
                              count);
        probabilities->ending = pairs_up ? FTF_PAIRED : FTF_AS_THEY_ARE;
        probabilities->width = pairs_up ? 2 : count;
    }
    answers[FTF_SCORES].width = count_values(root, &answers[FTF_SCORES]);
    answers[FTF_SCORES].omits_last_output = gives_probabilities && !answers[FTF_SCORES].head;
    return FTF_OK;
}

ftf_status ftf_plan_answers(const ftf_stage *root, ftf_answer answers[FTF_N_REQUESTS],
                            ftf_error *error)
{
    memset(answers, 0, FTF_N_REQUESTS * sizeof *answers);
    answers[FTF_VALUES].width = answers[FTF_PREDICTIONS].width = root->n_outputs;
    const ftf_array *classes = ftf_array_named(root->options, "classes");
    const ftf_array *decision = ftf_array_named(root->options, "decision");
    if (decision && (decision->n_dimensions > 0 || strcmp(decision->data, "multilabel") != 0))
        return FTF_REFUSE(error, "decision must be 'multilabel', or left out");
    if (classes)
        return plan_classifier(root, ftf_array_size(classes), decision, answers, error);
    if (decision || ftf_count_layers(root) < root->n_children)
        return FTF_REFUSE(error, decision ? "multilabel needs classes" : "heads need classes");
    return FTF_OK;
}

void ftf_decide(ftf_ending ending, const ftf_isa *isa, const ftf_view *values, size_t n_rows,
                size_t n_columns, int64_t *labels)
{
    if (ending == FTF_LARGEST) {
        isa->kernels[values->dtype]->argmax(values, labels, n_rows, n_columns);
        return;
    }
    for (size_t row = 0; row < n_rows; row++)
        for (size_t i = 0; i < n_columns; i++)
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
