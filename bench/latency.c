/* Times calls from C, and prints "name p50 p99" in nanoseconds. The argument is a scratch file. */
#include "fma_peak.c"

#include <fasttf.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { MOST_LAYERS = 3, N_BLOCKS = 64, MOST_ROWS = 64, N_TURNS = 20 };

typedef struct {
    size_t widths[MOST_LAYERS + 1], n_rows, turn;
    float *w[MOST_LAYERS], *bias[MOST_LAYERS], *x, y[MOST_ROWS];
    ftf_model *model;
    ftf_workspace *work;
} network;

static void require(ftf_status status)
{
    if (status != FTF_OK)
        exit(fprintf(stderr, "%s\n", ftf_error_message()));
}

static float *random_values(size_t count, double size)
{
    float *values = malloc(count * sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = (float)(size * (2.0 * rand() / RAND_MAX - 1));
    return values;
}

static void build(network *net, const char *hidden)
{
    ftf_model *layers[MOST_LAYERS];
    for (size_t i = 0; i < MOST_LAYERS; i++) {
        const size_t d = net->widths[i], m = net->widths[i + 1];
        const ftf_array arrays[] = {
            {"w", net->w[i] = random_values(m * d, 2 / sqrt((double)d)), FTF_FLOAT32, 2, {m, d}},
            {"bias", net->bias[i] = random_values(m, 1), FTF_FLOAT32, 1, {m}}};
        require(ftf_model_create(i + 1 < MOST_LAYERS ? hidden : "linear", arrays, 2, NULL, 0,
                                 &layers[i]));
    }
    require(ftf_model_create("Network", NULL, 0, layers, MOST_LAYERS, &net->model));
    require(ftf_workspace_create(net->model, 1, &net->work));
    net->x = random_values(N_BLOCKS * net->n_rows * net->widths[0], 2);
}

static const float *next_rows(network *net)
{
    return net->x + net->turn++ % N_BLOCKS * net->n_rows * net->widths[0];
}

static void with_fasttf(void *context)
{
    network *net = context;
    ftf_forward_f32(net->model, net->work, next_rows(net), net->n_rows, net->y);
}

static void with_plain_loops(void *context)
{
    network *net = context;
    const float *rows = next_rows(net);
    for (size_t row = 0; row < net->n_rows; row++) {
        float values[MOST_LAYERS][64];
        const float *x = rows + row * net->widths[0];
        for (size_t layer = 0; layer < MOST_LAYERS; x = values[layer++]) {
            const size_t d = net->widths[layer];
            for (size_t unit = 0; unit < net->widths[layer + 1]; unit++) {
                float sum = net->bias[layer][unit];
                for (size_t i = 0; i < d; i++)
                    sum += net->w[layer][unit * d + i] * x[i];
                values[layer][unit] = layer + 1 < MOST_LAYERS ? tanhf(sum) : sum;
            }
        }
        net->y[row] = *x;
    }
}

static void nothing(void *context) { (void)context; }

static void a_thousand_rows_of_fmas(void *context)
{
    const size_t *widths = ((network *)context)->widths;
    volatile float sum = multiply_add(
        1000 * (widths[0] * widths[1] + widths[1] * widths[2] + widths[2] * widths[3]), 1);
    (void)sum;
}

typedef struct {
    const char *path;
    size_t size;
    char *buffer;
} file;

static void read_into(const file *model, char *buffer)
{
    const int descriptor = open(model->path, O_RDONLY);
    if (read(descriptor, buffer, model->size) != (ssize_t)model->size)
        exit(1);
    close(descriptor);
}

static void read_again(void *context) { read_into(context, ((file *)context)->buffer); }

static void read_afresh(void *context)
{
    char *buffer = malloc(((file *)context)->size);
    read_into(context, buffer);
    free(buffer);
}

static void load(void *context)
{
    ftf_model *model;
    require(ftf_model_load(((file *)context)->path, &model));
    ftf_model_free(model);
}

typedef struct {
    const char *name;
    void (*call)(void *context);
    void *context;
    size_t per_turn;
    double *samples;
} contender;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e9 * (double)(time.tv_sec % 100000) + (double)time.tv_nsec;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Each call is timed alone, and the contenders take turns. */
static void race(contender *all, size_t count)
{
    for (size_t turn = 0; turn < N_TURNS; turn++) {
        for (contender *c = all; c < all + count; c++) {
            c->samples = realloc(c->samples, N_TURNS * c->per_turn * sizeof(double));
            for (size_t i = 0; i < c->per_turn; i++) {
                const double start = now();
                c->call(c->context);
                c->samples[turn * c->per_turn + i] = now() - start;
            }
        }
    }
    for (contender *c = all; c < all + count; c++) {
        const size_t n = N_TURNS * c->per_turn;
        qsort(c->samples, n, sizeof(double), compare);
        printf("%s %.1f %.1f\n", c->name, c->samples[n / 2], c->samples[n * 99 / 100]);
    }
}

int main(int argc, char **argv)
{
    network row = {{16, 64, 64, 1}, .n_rows = 1}, block = {{8, 16, 16, 1}, .n_rows = 64};
    network large = {{2500, 5000, 2500, 1}, .n_rows = 1};
    build(&row, "logistic");
    build(&block, "tanh");
    with_fasttf(&block);
    const float ours = block.y[63];
    block.turn = 0;
    with_plain_loops(&block);
    if (argc != 2 || fabsf(ours - block.y[63]) > 1e-5f)
        return 1;
    race((contender[]){{"clock", nothing, NULL, 10000, NULL},
                       {"row", with_fasttf, &row, 10000, NULL},
                       {"fmas", a_thousand_rows_of_fmas, &row, 100, NULL},
                       {"block", with_fasttf, &block, 5000, NULL},
                       {"plain", with_plain_loops, &block, 200, NULL}},
         5);

    build(&large, "tanh");
    require(ftf_model_save(large.model, argv[1]));
    file saved = {argv[1], ftf_model_saved_size(large.model), NULL};
    saved.buffer = malloc(saved.size);
    race((contender[]){{"load", load, &saved, 1, NULL},
                       {"read", read_afresh, &saved, 1, NULL},
                       {"reread", read_again, &saved, 1, NULL}},
         3);
}
