# Output functions on arrays. Contiguous floats go straight to C; NumPy's ufunc machinery walks
# and casts all the rest, and its loop calls the same C function.
cimport cython
from libc.string cimport memset

cdef dict OUTPUT_INDEX = {row["name"]: index for index, row in enumerate(output_rows())}


cdef struct LoopState:
    ftf_output_call call
    ftf_status status


cdef void ufunc_loop(char **operands, const cnp.npy_intp *lengths, const cnp.npy_intp *strides,
                     void *dtype) noexcept nogil:
    if lengths[0] == 0:
        return
    cdef LoopState *state = (<LoopState **>operands[1])[0]
    if state.status != FTF_OK:
        return
    state.call.x = ftf_view(operands[0], <ftf_dtype><size_t>dtype, strides[0], 0)
    state.call.y = ftf_view(operands[2], <ftf_dtype><size_t>dtype, strides[2], 0)
    state.call.n_rows = lengths[0]
    state.status = ftf_output_run(&state.call, was_interrupted)
    # NumPy may make a great many calls that are each too short to look for Ctrl-C.
    if state.status == FTF_OK and ftf_is_cancelled(was_interrupted):
        state.status = FTF_CANCELLED


cdef cnp.PyUFuncGenericFunction[2] LOOPS = [<cnp.PyUFuncGenericFunction>ufunc_loop,
                                            <cnp.PyUFuncGenericFunction>ufunc_loop]
cdef (void *)[2] LOOP_DTYPES = [<void *><size_t>FTF_FLOAT32, <void *><size_t>FTF_FLOAT64]
cdef char[6] LOOP_TYPES = [cnp.NPY_FLOAT32, cnp.NPY_UINTP, cnp.NPY_FLOAT32,
                           cnp.NPY_FLOAT64, cnp.NPY_UINTP, cnp.NPY_FLOAT64]

# Its second operand is the address of a LoopState, so it must never reach Python code.
cdef object UFUNC = cnp.PyUFunc_FromFuncAndData(
    LOOPS, LOOP_DTYPES, LOOP_TYPES, 2, 2, 1, cnp.PyUFunc_None, "output_function", "", 0)
cdef tuple SIGNATURES = tuple([(dtype, np.dtype(np.uintp), dtype) for dtype in DTYPES])


cdef inline bint is_same_view(cnp.ndarray a, cnp.ndarray b) noexcept:
    return (a.data == b.data and cnp.PyArray_ITEMSIZE(a) == cnp.PyArray_ITEMSIZE(b)
            and cnp.PyArray_CompareLists(a.strides, b.strides, a.ndim))


cdef inline bint share_dense_order(cnp.ndarray a, cnp.ndarray b) noexcept:
    return ((cnp.PyArray_IS_C_CONTIGUOUS(a) and cnp.PyArray_IS_C_CONTIGUOUS(b))
            or (cnp.PyArray_IS_F_CONTIGUOUS(a) and cnp.PyArray_IS_F_CONTIGUOUS(b)))


cdef inline bint has_dense_rows(cnp.ndarray x) noexcept:
    return x.ndim > 0 and (cnp.PyArray_ISCARRAY_RO(x) or (x.ndim == 2 and cnp.PyArray_ISFARRAY_RO(x)))


@cython.final
@cython.freelist(4)
cdef class Output:
    """An output function or its derivative, with checked parameters."""

    cdef ftf_output output
    cdef bint derivative

    def __init__(self, str name, dict parameters, bint derivative):
        self.prepare(ftf_output_kind_at(OUTPUT_INDEX[name]), parameters, derivative)

    cdef int prepare(self, const ftf_output_kind *kind, dict parameters, bint derivative) except -1:
        cdef NamedArrays named
        cdef ftf_error error
        name_arrays(parameters, &named)
        check(ftf_check_names(kind.name, named.arrays, kind.parameters, kind.n_parameters, &error),
              &error)
        check(ftf_output_prepare(kind, named.arrays, &self.output, &error), &error)
        self.derivative = derivative
        return 0

    def __dealloc__(self):
        ftf_output_release(&self.output)

    cdef ftf_output_call start_call(self, bint y_is_new) noexcept:
        cdef ftf_output_call call
        memset(&call, 0, sizeof(call))
        call.output, call.derivative, call.y_is_new = &self.output, self.derivative, y_is_new
        call.n_columns = 1
        return call

    cdef int run_dense(self, ftf_output_call *call, cnp.ndarray x, cnp.ndarray y) except -1:
        cdef ftf_status status
        cdef size_t size = cnp.PyArray_SIZE(x)
        call.x = ftf_dense_view(x.data, dtype_of(x), call.n_columns)
        if call.n_columns > 1 and x.ndim == 2:
            call.x = matrix_view(x)
        call.y = ftf_dense_view(y.data, dtype_of(x), call.n_columns)
        call.n_rows = size // call.n_columns
        if ftf_output_nanoseconds(self.output.isa, call.x.dtype, size) < NANOSECONDS_WITH_GIL:
            return check(ftf_output_run(call, NULL), NULL)
        with nogil:
            status = ftf_output_run(call, was_interrupted)
        return check(status, NULL)

    cpdef map(self, cnp.ndarray x, out):
        """An elementwise function of an array of any real dtype."""
        cdef ftf_dtype dtype = dtype_of(x)
        cdef cnp.ndarray y
        if out is None:
            y = empty_like(x, type_number(dtype))
        else:
            y = checked_out(out, x.ndim, x.shape, dtype)
            # NumPy lets some overlaps through that only a single forward pass could survive.
            if may_overlap(x, y) and not is_same_view(x, y):
                x = x.copy("K")

        cdef LoopState state
        state.call, state.status = self.start_call(out is None), FTF_OK
        if has_dtype(x, dtype) and share_dense_order(x, y):
            self.run_dense(&state.call, x, y)
        else:
            UFUNC(x, np.uintp(<size_t>&state), y.view(NDARRAY), signature=SIGNATURES[<int>dtype])
            check(state.status, NULL)
        return y[()] if out is None and y.ndim == 0 else y

    cpdef map_rows(self, cnp.ndarray x, cnp.ndarray gradient, out):
        """Either softmax, or its derivative, along the last axis of dense floats."""
        assert is_float_array(x) and has_dense_rows(x)
        cdef ftf_dtype dtype = dtype_of(x)
        cdef cnp.ndarray y = None if out is None else checked_out(out, x.ndim, x.shape, dtype)
        if (y is None or not cnp.PyArray_ISCARRAY(y)
                or (may_overlap(x, y) and not is_same_view(x, y))
                or (gradient is not None and may_overlap(gradient, y))):
            y = cnp.PyArray_EMPTY(x.ndim, x.shape, type_number(dtype), 0)

        cdef ftf_output_call call = self.start_call(True)
        call.n_columns = max(x.shape[x.ndim - 1], 1)
        if self.derivative:
            assert has_dtype(gradient, dtype) and cnp.PyArray_ISCARRAY_RO(gradient)
            assert cnp.PyArray_SAMESHAPE(gradient, x)
            call.gradient = ftf_dense_view(gradient.data, dtype, call.n_columns)
        self.run_dense(&call, x, y)
        if out is None or out is y:
            return y
        out[...] = y
        return out


def output_function(str name, bint derivative, general):
    """Answers the usual call with no Python frame, and passes any other to `general`."""
    cdef const ftf_output_kind *kind = ftf_output_kind_at(OUTPUT_INDEX[name])

    def function(x, *args, out=None, **keywords):
        cdef Output output
        if args or not (is_float_array(x) and are_plain(keywords)):
            return general(x, args, out, keywords)
        if kind.form == FTF_SOFTMAX and (derivative or keywords or not has_dense_rows(x)):
            return general(x, args, out, keywords)
        output = Output.__new__(Output)
        output.prepare(kind, keywords, derivative)
        return output.map_rows(x, None, out) if kind.form == FTF_SOFTMAX else output.map(x, out)

    return function
