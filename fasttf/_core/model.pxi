# A C model as a callable. Calls are answered here, with no Python frame, so one row stays fast.

cdef enum:
    ROWS_PER_PIECE = 384
    VALUES_PER_PIECE = 1 << 18

cdef dict NOT_OFFERED = {
    FTF_LABELS: "labels need a network with classes",
    FTF_SCORES: "decision_function needs a network with classes",
    FTF_PROBABILITIES: "this network has no probabilities: predict_proba needs classes, and a source "
                       "that gave them or softmax, one logistic unit or multilabel logistic units as "
                       "the last layer",
}


cdef class Model:
    """Subclasses call _create or _share once, and define _as_rows for input that needs converting."""

    cdef ftf_model *model

    def __dealloc__(self):
        ftf_model_destroy(self.model)

    cdef ftf_stage *root(self) except NULL:
        if not self.model:
            raise ValueError(f"this {type(self).__name__} was never initialised")
        return self.model.root

    cdef int adopt(self, ftf_model *model) except -1:
        if self.model:
            ftf_model_destroy(model)
            raise TypeError(f"a {type(self).__name__} is immutable")
        self.model = model
        return 0

    cdef int share(self, ftf_stage *stage) except -1:
        cdef ftf_model *model
        cdef ftf_error error
        check(ftf_model_adopt(ftf_stage_retain(stage), &model, &error), &error)
        return self.adopt(model)

    def _share(self, Model other not None):
        self.share(other.root())

    def _create(self, str kind not None, dict numbers, dict texts={}, tuple children=()):
        cdef NamedArrays named
        cdef ftf_model *model
        cdef ftf_error error
        cdef ftf_status status
        cdef const char *name = kind
        cdef size_t count = len(children), i
        name_arrays(numbers, &named)
        kept = name_texts(texts, &named)
        cdef cnp.ndarray addresses = np.empty(count, np.uintp)
        cdef ftf_model **models = <ftf_model **>addresses.data
        for i in range(count):
            (<Model?>children[i]).root()
            models[i] = (<Model>children[i]).model
        with nogil:
            status = ftf_model_assemble(name, named.arrays, models, count, &model, &error)
        check(status, &error)
        self.adopt(model)

    @property
    def _kind(self):
        return self.root().kind

    def _options(self):
        """What it was created with, but for _arrays."""
        cdef ftf_arrays options = self.root().options
        return {
            options.items[i].name: option_value(&options.items[i], self)
            for i in range(options.count)
        }

    def _children(self):
        children = [Model() for _ in range(self.root().n_children)]
        for i, child in enumerate(children):
            (<Model>child).share(self.root().children[i])
        return children

    @property
    def _has_probabilities(self):
        return self.root() != NULL and self.model.answers[<int>FTF_PROBABILITIES].width > 0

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
        given = X
        if not is_float_matrix(X):
            X = self._as_rows(X)
            assert type(X) is NDARRAY and X.ndim == 2
        cdef cnp.ndarray x = <cnp.ndarray>X, y
        if <size_t>x.shape[1] != root.n_inputs:
            raise ValueError(f"X has {x.shape[1]} columns, but this {type(self).__name__} takes "
                             f"{root.n_inputs}")

        cdef ftf_dtype dtype = ftf_stage_result_dtype(root, dtype_of(x))
        cdef cnp.npy_intp[2] shape = [x.shape[0], self.model.answers[<int>request].width]
        if shape[1] == 0:
            raise ValueError(NOT_OFFERED[request])
        if out is None:
            y = <cnp.ndarray>cnp.PyArray_SimpleNew(
                2, shape, cnp.NPY_INT64 if request == FTF_LABELS else type_number(dtype))
        else:
            y = checked_out(out, 2, shape, dtype)
            if may_overlap(x, y):
                x = x.copy()

        if is_float_array(x):
            self.run_rows(x, y, request, given, X, 0)
            return y
        # Other dtypes are converted a piece at a time, so that memory follows the output.
        cdef Py_ssize_t step = ROWS_PER_PIECE + VALUES_PER_PIECE // root.n_inputs
        for first in range(0, shape[0], step):
            piece = x[first : first + step].astype(DTYPES[<int>dtype_of(x)])
            self.run_rows(piece, y[first : first + step], request, given, X, first)
            PyErr_CheckSignals()
        return y

    cdef int run_rows(self, cnp.ndarray x, cnp.ndarray y, ftf_request request, given, all_rows,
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
            raise self._refuse_row(given, all_rows, first_row + call.failed_row)
        return check(status, NULL)

    def __call__(self, X, out=None):
        """The values (n_rows, n_outputs) for the rows X (n_rows, n_inputs). NaN passes through."""
        if type(X) is not NDARRAY and is_lazy(X):
            return self._call_lazily(X, out)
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
        """Fills dX, and a new array like each one of each layer, in tree order."""
        cdef ftf_stage *root = self.root()
        assert is_float_matrix(X) and <size_t>X.shape[1] == root.n_inputs
        cdef ftf_dtype dtype = ftf_stage_result_dtype(root, dtype_of(X))
        checked_out(dX, 2, X.shape, dtype)
        assert is_float_matrix(dY) and has_dtype(dY, dtype)
        assert dY.shape[0] == X.shape[0] and <size_t>dY.shape[1] == root.n_outputs
        assert <size_t>len(gradients) == root.n_trained

        cdef ftf_backward_call call = backward_call(X, dX)
        call.dy = matrix_view(dY)
        cdef cnp.ndarray addresses
        if gradients:
            addresses = cnp.PyArray_SimpleNew(1, <cnp.npy_intp *>&root.n_trained, cnp.NPY_UINTP)
            call.gradients = <void **>addresses.data
            for i, gradient in enumerate(gradients):
                (<void **>addresses.data)[i] = (<cnp.ndarray?>gradient).data
        cdef ftf_status status
        cdef ftf_error error
        with nogil:
            status = ftf_model_backward(self.model, &call, &error)
        check(status, &error)

    def _jacobian(self, cnp.ndarray X):
        cdef ftf_stage *root = self.root()
        assert is_float_matrix(X) and <size_t>X.shape[1] == root.n_inputs
        result = np.empty((X.shape[0], root.n_outputs * root.n_inputs),
                          DTYPES[<int>ftf_stage_result_dtype(root, dtype_of(X))])
        cdef ftf_backward_call call = backward_call(X, result)
        cdef ftf_status status
        cdef ftf_error error
        with nogil:
            status = ftf_model_jacobian(self.model, call, &error)
        check(status, &error)
        return result.reshape(X.shape[0], root.n_outputs, root.n_inputs)


cdef ftf_backward_call backward_call(cnp.ndarray X, cnp.ndarray dX) noexcept:
    cdef ftf_backward_call call
    call.n_rows, call.x, call.dx = X.shape[0], matrix_view(X), matrix_view(dX)
    call.dy, call.gradients, call.n_threads, call.cancel = call.dx, NULL, 0, was_interrupted
    return call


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
