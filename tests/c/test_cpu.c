/* For emulated CPUs: the argument is the kernel set that this one must get. */
#include "check.h"
#include "runtime/dispatch.h"

int main(int argc, char **argv)
{
    const ftf_isa *isa;
    ftf_error error;
    CHECK(argc == 2 && !ftf_isa_current(&isa, &error) && strcmp(isa->name, argv[1]) == 0);
    const char *faster = strcmp(argv[1], "baseline") == 0 ? "avx2" : "avx512";
    CHECK(ftf_isa_select(faster, &error) == FTF_UNSUPPORTED_CPU);
    float x = 0;
    CHECK(!ftf_output_f32("logistic", NULL, 0, &x, 1, &x) && x == 0.5f);
    printf("%s chosen\n", isa->name);
}
