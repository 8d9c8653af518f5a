# A C model as a callable. Calls are answered here, with no Python frame, so one row stays fast.

cdef enum:
    ROWS_PER_PIECE = 384
    VALUES_PER_PIECE = 1 << 18

cdef dict DECISIONS = {
    None: FTF_NO_DECISION, "argmax": FTF_ARGMAX, "binary": FTF_BINARY, "multilabel": FTF_MULTILABEL
}


cdef class Model:
    """Subclasses call one _build method, and define _as_rows for input that needs converting."""

    cdef ftf_model *model

    def __dealloc__(self):
        ftf_model_free(self.model)

    cdef ftf_stage *root(self) except NULL:
        if not self.model:
            raise ValueError(f"this {type(self).__name__} was never initialised")
        return self.model.root

    cdef int adopt(self, ftf_stage *root, decision) except -1:
        cdef ftf_error error
        try:
            if self.model:
                raise TypeError(f"a {type(self).__name__} is immutable")
            return check(ftf_model_create(root, DECISIONS[decision], &self.model, &error), &error)
        finally:
            ftf_stage_release(root)

    def _build_layer(self, str name, dtype, dict values):
        cdef NamedArrays named
        cdef ftf_stage *root
        cdef ftf_error error
        cdef ftf_status status
        cdef const char *kind = name
        cdef ftf_dtype precision = dtype_named(dtype)
        name_arrays(values, &named)
        with nogil:
            status = ftf_layer_create(kind, precision, named.arrays, &root, &error)
        check(status, &error)
        self.adopt(root, None)

    def _build_scale(self, dict values, double low, double high):
        cdef NamedArrays named
        cdef ftf_stage *root
        cdef ftf_error error
        name_arrays(values, &named)
        check(ftf_scale_create(named.arrays, low, high, &root, &error), &error)
        self.adopt(root, None)

    def _build_container(self, tuple stages, bint side_by_side, decision):
        cdef ftf_stage *root
        cdef ftf_error error
        cdef size_t count = len(stages), i
        cdef ftf_stage **children = <ftf_stage **>malloc((count + 1) * sizeof(ftf_stage *))
        if not children:
            raise MemoryError()
        try:
            for i in range(count):
                children[i] = (<Model?>stages[i]).root()
            if side_by_side:
                check(ftf_concat_create(children, count, &root, &error), &error)
            else:
                check(ftf_sequence_create(children, count, &root, &error), &error)
        finally:
            free(children)
        self.adopt(root, decision)

    @property
    def n_inputs(self):
        return self.root().n_inputs

    @property
    def n_outputs(self):
        return self.root().n_outputs

    @property
    def dtype(self):
        """The precision of the layers, or None if there are none and it follows the input."""
        return DTYPES[<int>self.root().dtype] if self.root().has_dtype else None

    def _arrays(self):
        cdef const ftf_array *arrays = self.root().arrays
        return {
            arrays[i].name: read_only_view(&arrays[i], self) for i in range(self.root().n_arrays)
        }

    cdef cnp.ndarray run(self, X, out, ftf_request request):
        cdef ftf_stage *root = self.root()
        if not is_float_matrix(X):
            X = self._as_rows(X)
            assert type(X) is NDARRAY and X.ndim == 2
        cdef cnp.ndarray x = <cnp.ndarray>X, y
        if <size_t>x.shape[1] != root.n_inputs:
            raise ValueError(f"X has {x.shape[1]} columns, but this {type(self).__name__} takes "
                             f"{root.n_inputs}")

        cdef ftf_dtype dtype = ftf_stage_result_dtype(root, dtype_of(x))
        cdef cnp.npy_intp[2] shape = [x.shape[0], ftf_model_result_width(self.model, request)]
        if out is None:
            y = <cnp.ndarray>cnp.PyArray_SimpleNew(
                2, shape, cnp.NPY_INT64 if request == FTF_LABELS else type_number(dtype))
        else:
            y = checked_out(out, 2, shape, dtype)
            if may_overlap(x, y):
                x = x.copy()

        if is_float_array(x):
            self.run_rows(x, y, request, X, 0)
            return y
        # Other dtypes are converted a piece at a time, so that memory follows the output.
        cdef Py_ssize_t step = ROWS_PER_PIECE + VALUES_PER_PIECE // root.n_inputs
        for first in range(0, shape[0], step):
            piece = x[first : first + step].astype(DTYPES[<int>dtype_of(x)])
            self.run_rows(piece, y[first : first + step], request, X, first)
            PyErr_CheckSignals()
        return y

    cdef int run_rows(self, cnp.ndarray x, cnp.ndarray y, ftf_request request, all_rows,
                      size_t first_row) except -1:
        cdef ftf_status status
        cdef ftf_model_call call
        call.request, call.n_rows, call.cancel = request, x.shape[0], was_interrupted
        call.x, call.y, call.labels = matrix_view(x), matrix_view(y), <int64_t *>y.data
        if ftf_stage_nanoseconds(self.model.root, call.n_rows) < NANOSECONDS_WITH_GIL:
            status = ftf_model_run(self.model, NULL, &call)
        else:
            with nogil:
                status = ftf_model_run(self.model, NULL, &call)
        if status == FTF_NOT_FINITE:
            raise ValueError(self._explain_non_finite(all_rows, first_row + call.failed_row))
        return check(status, NULL)

    def __call__(self, X, out=None):
        """The values (n_rows, n_outputs) for the rows X (n_rows, n_inputs). NaN passes through."""
        return self.run(X, out, FTF_VALUES)

    def _predictions(self, X):
        return self.run(X, None, FTF_PREDICTIONS)

    def _scores(self, X):
        return self.run(X, None, FTF_SCORES)

    def _probabilities(self, X):
        return self.run(X, None, FTF_PROBABILITIES)

    def _label_indices(self, X):
        return self.run(X, None, FTF_LABELS)
