# Repeats a kernel on one thread without going back to Python, for the benchmarks: a call from
# Python takes as long as the kernel does on an array that fits in L1.

cdef extern from "scalar_loops.h" nogil:
    ctypedef void scalar_loop(const void *x, void *y, size_t n) noexcept nogil
    scalar_loop *find_scalar_loop(const char *name, bint is_double)


cdef size_t checked_length(cnp.ndarray x, cnp.ndarray y) except? 0:
    assert is_float_array(x) and cnp.PyArray_ISCARRAY_RO(x)
    assert cnp.PyArray_ISCARRAY(checked_out(y, x.ndim, x.shape, dtype_of(x)))
    return cnp.PyArray_SIZE(x)


def repeat_scalar_loop(str name, cnp.ndarray x not None, cnp.ndarray y not None, size_t repeats):
    cdef size_t n = checked_length(x, y), _
    cdef scalar_loop *loop = find_scalar_loop(name, dtype_of(x) == FTF_FLOAT64)
    assert loop != NULL
    for _ in range(repeats):
        loop(x.data, y.data, n)


def repeat_output(Output output not None, cnp.ndarray x not None, cnp.ndarray y not None,
                  size_t repeats):
    assert output.output.kind.form != FTF_SOFTMAX
    cdef size_t n = checked_length(x, y), _
    cdef ftf_view source = ftf_dense_view(x.data, dtype_of(x), 1)
    cdef ftf_view target = ftf_dense_view(y.data, dtype_of(x), 1)
    for _ in range(repeats):
        ftf_output_map(&output.output, output.derivative, &source, &target, n, False)
