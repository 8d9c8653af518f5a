/* Holds other compilers and CPUs to the native GCC build, which the Python tests hold to exact
 * references. `write FILE MODELS` records the results of the workloads, and `check FILE MODELS`
 * compares with them on every kernel set. */
#include "workloads.h"

#include "runtime/dispatch.h"

static FILE *file;
static results found;

static void write_results(const workload *work)
{
    CHECK_WORK(work, run_workload(work, &found) == FTF_OK && found.count > 0);
    CHECK(fwrite(found.values, sizeof(double), found.count, file) == found.count);
}

/* The promise for distances, which either side may use up. */
static bool agree(double a, double b, ftf_dtype dtype)
{
    const double tolerance = 2 * (dtype == FTF_FLOAT32 ? 1e-5 : 1e-13);
    return isfinite(b) ? fabs(a - b) <= tolerance * fmax(1, fabs(b))
                       : a == b || (isnan(a) && isnan(b));
}

static void check_results(const workload *work)
{
    CHECK_WORK(work, run_workload(work, &found) == FTF_OK);
    for (size_t i = 0; i < found.count; i++) {
        double expected;
        CHECK(fread(&expected, sizeof expected, 1, file) == 1);
        CHECK_WORK(work, agree(found.values[i], expected, work->dtype));
    }
}

int main(int argc, char **argv)
{
    CHECK(argc > 3);
    const bool writes = strcmp(argv[1], "write") == 0;
    CHECK((file = fopen(argv[2], writes ? "wb" : "rb")));
    if (writes)
        for_each_workload(argv + 3, write_results);
    for (size_t set = 0; !writes && ftf_isa_at(set); set++) {
        CHECK(!ftf_isa_select(ftf_isa_at(set)->name, &(ftf_error){0}));
        rewind(file);
        for_each_workload(argv + 3, check_results);
        CHECK(fgetc(file) == EOF);
        printf("%s agrees\n", ftf_isa_at(set)->name);
    }
    CHECK(fclose(file) == 0);
}
