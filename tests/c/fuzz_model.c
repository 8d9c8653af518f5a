/* A libFuzzer harness: loads a mutated model file, and scores and saves whatever is accepted. The
 * size and checksum are made right first, so that mutations reach the parser. */
#include "check.h"
#include "file/format.h"

enum { MOST_ROWS = 9 };

static void *make_rows(size_t count, ftf_dtype dtype, uint64_t seed)
{
    static const double values[] = {0, 1, 2, -1, 0.5, -0.25, 1, 0, 3, 1e30, 1e-30, NAN, INFINITY};
    void *x = malloc(count * ftf_item_size(dtype));
    for (size_t i = 0; i < count; i++) {
        seed = seed * 6364136223846793005u + 1;
        ftf_write(x, dtype, i, values[(seed >> 33) % (count % 4 ? 9 : 13)]);
    }
    return x;
}

/* Without a workspace, scratch memory has its exact size, so the sanitizer sees past its end. */
static void score(const ftf_model *model, uint64_t seed)
{
    const size_t n_rows = 1 + seed % MOST_ROWS, d = ftf_model_n_inputs(model);
    const ftf_dtype dtype = seed >> 8 & 1 ? FTF_FLOAT32 : FTF_FLOAT64;
    const ftf_view x = ftf_dense_view(make_rows(n_rows * d, dtype, seed), dtype, d);
    for (ftf_request request = 0; request < FTF_N_REQUESTS; request++) {
        const size_t width = model->answers[request].width;
        void *y = malloc(n_rows * width * (request == FTF_LABELS ? 8 : ftf_item_size(dtype)));
        ftf_model_call call = {request, n_rows, x, ftf_dense_view(y, dtype, width), y, NULL, 0};
        const ftf_status status = width ? ftf_model_run(model, NULL, &call) : FTF_NOT_FINITE;
        CHECK(status == FTF_OK || status == FTF_NOT_FINITE);
        for (size_t i = 0; request == FTF_LABELS && status == FTF_OK && i < n_rows * width; i++)
            CHECK(model->answers[request].ending == FTF_OVER_HALF ||
                  ftf_model_class_name(model, (size_t)call.labels[i]));
        free(y);
    }
    const size_t width = d * ftf_model_n_outputs(model);
    if (ftf_model_n_outputs(model) <= 4) {
        const ftf_view dx =
            ftf_dense_view(malloc(n_rows * width * ftf_item_size(dtype)), dtype, width);
        ftf_model_jacobian(model, (ftf_backward_call){n_rows, x, .dx = dx}, &(ftf_error){0});
        free(dx.data);
    }
    for (size_t column = 0; column < d; column++)
        for (size_t code = 0; code < ftf_model_n_categories(model, column); code++)
            CHECK(ftf_model_category_code(model, column,
                                          ftf_model_category_name(model, column, code)) == code);
    free(x.data);
}

static void save_and_reload(const ftf_model *model)
{
    const size_t size = ftf_model_saved_size(model);
    char *bytes = malloc(size);
    ftf_model *copy;
    CHECK(!ftf_model_save_memory(model, bytes, size) && !ftf_model_load_memory(bytes, size, &copy));
    CHECK(ftf_model_saved_size(copy) == size);
    ftf_model_free(copy);
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    size -= size >= FTF_HEADER_SIZE + FTF_WORD ? size % FTF_WORD : 0;
    char *bytes = memcpy(malloc(size), data, size);
    uint64_t checksum = 0;
    if (size >= FTF_HEADER_SIZE + FTF_WORD) {
        memcpy(bytes + 2 * FTF_WORD, &size, FTF_WORD);
        checksum = ftf_checksum_finish(ftf_checksum_start(), bytes, size - FTF_WORD);
        memcpy(bytes + size - FTF_WORD, &checksum, FTF_WORD);
    }
    const ftf_isa *isa = ftf_isa_at((checksum >> 16) % 3);
    ftf_isa_select((isa ? isa : ftf_isa_at(0))->name, &(ftf_error){0});

    ftf_model *model;
    const ftf_status status = ftf_model_load_memory(bytes, size, &model);
    free(bytes);
    CHECK(status == FTF_OK || status == FTF_BAD_FILE || status == FTF_NEWER_FILE);
    if (status == FTF_OK) {
        /* A few bytes may well describe a transform that is millions of columns wide. */
        if (model->scratch_per_row + model->root->backward_scratch_per_row < (size_t)1 << 20)
            score(model, checksum);
        save_and_reload(model);
    }
    ftf_model_free(model);
    return 0;
}
