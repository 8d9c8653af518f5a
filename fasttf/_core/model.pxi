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

    def _build_layer(self, str name, dtype, dict values, str metric, dict metric_parameters,
                     bint marginalizes):
        cdef NamedArrays named, named_for_metric
        cdef ftf_layer_options options
        cdef ftf_stage *root
        cdef ftf_error error
        cdef ftf_status status
        cdef const char *kind = name
        cdef ftf_dtype precision = dtype_named(dtype)
        name_arrays(values, &named)
        name_arrays(metric_parameters, &named_for_metric)
        options.metric, options.marginalizes = NULL, marginalizes
        options.metric_parameters = named_for_metric.arrays
        if metric is not None:
            options.metric = metric
        with nogil:
            status = ftf_layer_create(kind, precision, named.arrays, &options, &root, &error)
        check(status, &error)
        self.adopt(root, None)

    def _build_scale(self, dict values, double low, double high):
        cdef NamedArrays named
        cdef ftf_stage *root
        cdef ftf_error error
        name_arrays(values, &named)
        check(ftf_scale_create(named.arrays, low, high, &root, &error), &error)
        self.adopt(root, None)

    def _build_link(self, size_t n_inputs, size_t degree, size_t harmonics, tuple outputs):
        cdef const char *names[FTF_MAX_LINK_OUTPUTS]
        cdef ftf_stage *root
        cdef ftf_error error
        for i, name in enumerate(outputs[:FTF_MAX_LINK_OUTPUTS]):
            names[i] = PyUnicode_AsUTF8(name)
        check(ftf_link_create(n_inputs, degree, harmonics, names, len(outputs), &root, &error),
              &error)
        self.adopt(root, None)

    def _build_circular(self, size_t n_inputs):
        cdef ftf_stage *root
        cdef ftf_error error
        check(ftf_circular_create(n_inputs, &root, &error), &error)
        self.adopt(root, None)

    def _build_sphere(self, size_t n_inputs, double p, double radius):
        cdef ftf_stage *root
        cdef ftf_error error
        check(ftf_sphere_create(n_inputs, p, radius, &root, &error), &error)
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

    def _backward(self, cnp.ndarray X, cnp.ndarray dY, cnp.ndarray dX, list gradients):
        """Fills dX and, unless None, a new array like each one of each layer, in tree order."""
        cdef ftf_stage *root = self.root()
        assert is_float_matrix(X) and <size_t>X.shape[1] == root.n_inputs
        cdef ftf_dtype dtype = ftf_stage_result_dtype(root, dtype_of(X))
        checked_out(dX, 2, X.shape, dtype)
        assert is_float_matrix(dY) and has_dtype(dY, dtype)
        assert dY.shape[0] == X.shape[0] and <size_t>dY.shape[1] == root.n_outputs
        assert gradients is None or <size_t>len(gradients) == root.n_trained

        cdef ftf_backward_call call
        call.n_rows, call.cancel, call.gradients = X.shape[0], was_interrupted, NULL
        call.x, call.dy, call.dx = matrix_view(X), matrix_view(dY), matrix_view(dX)
        cdef cnp.ndarray addresses
        if gradients:
            addresses = cnp.PyArray_SimpleNew(1, <cnp.npy_intp *>&root.n_trained, cnp.NPY_UINTP)
            call.gradients = <void **>addresses.data
            for i, gradient in enumerate(gradients):
                (<void **>addresses.data)[i] = (<cnp.ndarray?>gradient).data
        cdef ftf_status status
        with nogil:
            status = ftf_model_backward(self.model, &call)
        check(status, NULL)


def largest_norm(cnp.ndarray rows not None, double p):
    assert is_float_matrix(rows)
    cdef ftf_view view = matrix_view(rows)
    cdef double largest
    cdef ftf_error error
    cdef ftf_status status
    with nogil:
        status = ftf_largest_norm(&view, rows.shape[0], rows.shape[1], p, &largest, &error)
    check(status, &error)
    return largest
