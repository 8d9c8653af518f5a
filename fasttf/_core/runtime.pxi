# Kernel sets and threads.

cdef extern from *:
    """
    #ifdef __clang__
    #define COMPILER_TEXT __VERSION__
    #else
    #define COMPILER_TEXT "GCC " __VERSION__
    #endif
    """
    const char *COMPILER_TEXT

COMPILER = COMPILER_TEXT
HAS_OPENMP = ftf_has_openmp()
MAX_THREADS = FTF_MAX_THREADS
MAX_WIDTH = FTF_MAX_WIDTH


def current_isa():
    cdef const ftf_isa *isa
    cdef ftf_error error
    check(ftf_isa_current(&isa, &error), &error)
    return isa.name


def available_isas():
    names = []
    while ftf_isa_at(len(names)):
        names.append(ftf_isa_at(len(names)).name)
    return names


def select_isa(str name):
    cdef ftf_error error
    check(ftf_isa_select(name, &error), &error)


def max_threads():
    return ftf_max_threads()


def set_num_threads(int n_threads):
    ftf_set_num_threads(n_threads)


def stay_on_this_thread(bint stays):
    return ftf_stay_on_this_thread(stays)


def cgroup_cpu_limit(str root):
    return ftf_cgroup_cpu_limit(root)


# A kernel set that cannot run is reported at import, not in the middle of someone's work.
current_isa()
