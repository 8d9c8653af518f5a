# Metrics, distance matrices and neighbour search.

cdef dict METRIC_INDEX = {row["name"]: index for index, row in enumerate(metric_rows())}
cdef dict MIXED_TOTALS = {
    "squares": FTF_MIXED_SQUARES, "powers": FTF_MIXED_POWERS, "mean": FTF_MIXED_MEAN
}


cpdef bint is_byte_matrix(value) noexcept:
    """Whether it holds bool or uint8, which a metric reads in place."""
    return (type(value) is NDARRAY and (<cnp.ndarray>value).ndim == 2
            and cnp.PyArray_TYPE(<cnp.ndarray>value) in (cnp.NPY_BOOL, cnp.NPY_UINT8))


cdef inline bint are_rows(value) noexcept:
    return is_float_matrix(value) or is_byte_matrix(value)


cdef ftf_view rows_view(const ftf_metric *metric, rows) except *:
    assert are_rows(rows) and <size_t>(<cnp.ndarray>rows).shape[1] == metric.n_features
    cdef ftf_view view = matrix_view(<cnp.ndarray>rows)
    if is_byte_matrix(rows):
        assert metric.dtype == FTF_FLOAT64
        view.dtype = FTF_BOOLEANS if cnp.PyArray_ISBOOL(<cnp.ndarray>rows) else FTF_BYTES
    return view


@cython.final
@cython.freelist(4)
cdef class Metric:
    """A metric with checked parameters, for rows of one width and results of one dtype."""

    cdef ftf_metric *metric

    def __init__(self, str name, dtype, size_t n_features, dict parameters):
        self.create(ftf_metric_kind_at(METRIC_INDEX[name]), dtype_named(dtype), n_features,
                    parameters)

    def __dealloc__(self):
        ftf_metric_free(self.metric)

    cdef int create(self, const ftf_metric_kind *kind, ftf_dtype dtype, size_t n_features,
                    dict parameters) except -1:
        cdef NamedArrays named
        cdef ftf_error error
        cdef ftf_status status
        name_arrays(parameters, &named)
        if named.arrays.count == 0 or n_features <= 16:
            status = ftf_metric_create(kind, dtype, n_features, named.arrays, &self.metric, &error)
        else:
            with nogil:  # factoring a matrix may take long
                status = ftf_metric_create(kind, dtype, n_features, named.arrays, &self.metric,
                                           &error)
        return check(status, &error)

    @staticmethod
    def mixed(str total, dtype, const double[::1] weights, size_t n_compared,
              const size_t[::1] first_entries, const double[:, ::1] probabilities, double power,
              double factor, bint squares_sum, bint blends):
        cdef ftf_mixed_description d
        d.total, d.n_compared = MIXED_TOTALS[total], n_compared
        d.n_continuous, d.weights = weights.shape[0], &weights[0]
        d.n_tabled, d.first_entries = first_entries.shape[0] - 1, &first_entries[0]
        d.n_classes, d.probabilities = probabilities.shape[1], &probabilities[0, 0]
        d.power, d.factor, d.squares_sum, d.blends = power, factor, squares_sum, blends
        assert first_entries[d.n_tabled] == <size_t>probabilities.shape[0]
        cdef Metric self = Metric.__new__(Metric)
        cdef ftf_error error
        check(ftf_mixed_metric_create(&d, dtype_named(dtype), &self.metric, &error), &error)
        return self

    cdef cnp.ndarray result_array(self, out, int n_dimensions, cnp.npy_intp *shape):
        if out is None:
            return cnp.PyArray_SimpleNew(n_dimensions, shape, type_number(self.metric.dtype))
        return checked_out(out, n_dimensions, shape, self.metric.dtype)

    cpdef cnp.ndarray cdist(self, cnp.ndarray XA, cnp.ndarray XB, out):
        cdef cnp.npy_intp[2] shape = [XA.shape[0], XB.shape[0]]
        cdef cnp.ndarray result = self.result_array(out, 2, shape)
        if out is not None:
            XA = XA.copy() if may_overlap(XA, result) else XA
            XB = XB.copy() if may_overlap(XB, result) else XB
        cdef ftf_view a = rows_view(self.metric, XA), b = rows_view(self.metric, XB)
        cdef ftf_view distances = matrix_view(result)
        cdef ftf_status status
        if ftf_scan_nanoseconds(self.metric, shape[0], shape[1]) < NANOSECONDS_WITH_GIL:
            status = ftf_cdist(self.metric, &a, shape[0], &b, shape[1], &distances, NULL)
        else:
            with nogil:
                status = ftf_cdist(self.metric, &a, shape[0], &b, shape[1], &distances,
                                   was_interrupted)
        check(status, NULL)
        return result

    cpdef cnp.ndarray pdist(self, cnp.ndarray X, out):
        cdef size_t n = X.shape[0]
        if n > <size_t>1 << 31:
            raise MemoryError(f"the pairs of {n} rows would not fit in any memory")
        cdef cnp.npy_intp n_pairs = n * (n - 1) // 2
        cdef cnp.ndarray result = self.result_array(out, 1, &n_pairs)
        if out is not None and may_overlap(X, result):
            X = X.copy()
        cdef ftf_view rows = rows_view(self.metric, X)
        cdef ftf_view distances = ftf_view(result.data, self.metric.dtype, result.strides[0], 0)
        cdef ftf_status status
        if ftf_scan_nanoseconds(self.metric, n, n) < NANOSECONDS_WITH_GIL:
            status = ftf_pdist(self.metric, &rows, n, &distances, NULL)
        else:
            with nogil:
                status = ftf_pdist(self.metric, &rows, n, &distances, was_interrupted)
        check(status, NULL)
        return result


cdef const ftf_metric_kind *plain_kind(name, dict parameters) except? NULL:
    """NULL if the call needs the input gate, a default or an explanation."""
    if not (type(name) is str and name in METRIC_INDEX and name != "chisquare"
            and are_plain(parameters)):
        return NULL
    cdef const ftf_metric_kind *kind = ftf_metric_kind_at(METRIC_INDEX[name])
    if kind.n_parameters and kind.parameters[0].need == FTF_REQUIRED and not parameters:
        return NULL
    return kind


cdef enum:
    LEAST_KEPT_ENTRIES = 64
    MOST_KEPT_ENTRIES = 1 << 18

cdef tuple last_form = (None, None)


cdef tuple form_key(const ftf_metric_kind *kind, ftf_dtype dtype, size_t n_features, dict parameters):
    """All that a metric depends on, if its one parameter is a matrix that is worth keeping."""
    if len(parameters) != 1 or not LEAST_KEPT_ENTRIES <= n_features * n_features <= MOST_KEPT_ENTRIES:
        return None
    (name, matrix), = parameters.items()
    if type(matrix) is not NDARRAY or matrix.shape != (n_features, n_features):
        return None
    return <size_t>kind, dtype, n_features, current_isa(), name, matrix.tobytes()


cdef Metric plain_metric(const ftf_metric_kind *kind, XA, XB, dict parameters):
    if not (are_rows(XA) and are_rows(XB)
            and (<cnp.ndarray>XA).shape[1] == (<cnp.ndarray>XB).shape[1]):
        return None
    cdef size_t n_features = (<cnp.ndarray>XA).shape[1]
    cdef ftf_dtype dtype = dtype_of(<cnp.ndarray>XA)
    dtype = dtype if dtype == dtype_of(<cnp.ndarray>XB) else FTF_FLOAT64
    # Factoring a matrix costs more than a small call, and loops pass the same one again.
    global last_form
    key = form_key(kind, dtype, n_features, parameters)
    known_key, known = last_form
    if key is not None and key == known_key:
        return known
    cdef Metric metric = Metric.__new__(Metric)
    metric.create(kind, dtype, n_features, parameters)
    if key is not None:
        last_form = key, metric
    return metric


cdef object as_plain_rows(X, values_of):
    """Booleans, integers and what `values_of` finds in a table are rows with no more ado."""
    if type(X) is not NDARRAY:
        X = values_of(X)
    if type(X) is NDARRAY and cnp.PyArray_ISINTEGER(X) and not is_byte_matrix(X):
        return X.astype(DTYPES[1])
    return X


def plain_cdist(XA, XB, name, out, dict parameters, values_of, columns_line_up):
    cdef const ftf_metric_kind *kind = plain_kind(name, parameters)
    if not kind or not (type(XA) is NDARRAY or type(XB) is NDARRAY or columns_line_up(XA, XB)):
        return None
    XA = as_plain_rows(XA, values_of)
    if XA is None:
        return None
    XB = as_plain_rows(XB, values_of)
    cdef Metric metric = plain_metric(kind, XA, XB, parameters)
    return None if metric is None else metric.cdist(XA, XB, out)


def plain_pdist(X, name, out, dict parameters, values_of):
    cdef const ftf_metric_kind *kind = plain_kind(name, parameters)
    if not kind:
        return None
    X = as_plain_rows(X, values_of)
    cdef Metric metric = plain_metric(kind, X, X, parameters)
    return None if metric is None else metric.pdist(X, out)


@cython.final
cdef class Stored:
    """Rows to search, which must not change. Without `n_queries`, they are packed once."""

    cdef ftf_stored stored
    cdef Metric metric
    cdef object rows

    def __cinit__(self, Metric metric not None, rows, n_queries):
        self.metric, self.rows = metric, rows
        cdef ftf_view view = rows_view(metric.metric, rows)
        cdef size_t n_rows = len(rows)
        cdef ftf_status status
        if n_queries is not None:
            self.stored = ftf_stored_in_place(metric.metric, &view, n_rows, n_queries)
            return
        with nogil:
            status = ftf_stored_index(metric.metric, &view, n_rows, was_interrupted, &self.stored)
        check(status, NULL)

    def __dealloc__(self):
        ftf_stored_release(&self.stored)

    def kneighbors(self, cnp.ndarray queries not None, size_t k, bint excludes_self):
        cdef const ftf_metric *metric = self.stored.metric
        cdef ftf_view view = rows_view(metric, queries)
        cdef cnp.npy_intp[2] shape = [queries.shape[0], k]
        cdef cnp.ndarray distances = cnp.PyArray_SimpleNew(2, shape, type_number(metric.dtype))
        cdef cnp.ndarray indices = cnp.PyArray_SimpleNew(2, shape, cnp.NPY_INT64)
        cdef ftf_neighbors nearest
        nearest.k, nearest.distances, nearest.indices = k, distances.data, <int64_t *>indices.data
        cdef ftf_status status
        with nogil:
            status = ftf_kneighbors(&self.stored, &view, shape[0], excludes_self, &nearest,
                                    was_interrupted)
        check(status, NULL)
        cdef Py_ssize_t query
        for query in range(shape[0]):
            if nearest.indices[query * k + k - 1] == FTF_NO_NEIGHBOR:
                raise ValueError(f"query {query} has fewer than {k} neighbours, because its other "
                                 "distances are NaN, as for a zero or constant row under a cosine "
                                 "metric, a constant column under seuclidean, or rows with no "
                                 "column in common under gower")
        return distances, indices


cdef int total_columns(row_sets, cnp.ndarray center, bint squares, cnp.ndarray totals) except -1:
    cdef cnp.ndarray rows
    cdef ftf_view view
    cdef ftf_error error
    cdef ftf_status status
    for rows in row_sets:
        assert is_float_matrix(rows) and rows.shape[1] == center.shape[0]
        view = matrix_view(rows)
        with nogil:
            status = ftf_total_columns(&view, rows.shape[0], rows.shape[1], <double *>center.data,
                                       squares, <double *>totals.data, was_interrupted, &error)
        check(status, &error)
    return 0


def column_moments(row_sets, bint with_variance):
    """The means, and the variances with ddof 1, of all the rows together. There must be some."""
    cdef double n_rows = sum([len(rows) for rows in row_sets])
    # Measured from one of the rows, so that a constant column's mean is exact.
    cdef cnp.ndarray mean = [rows for rows in row_sets if len(rows)][0][0].astype(DTYPES[1])
    cdef cnp.ndarray totals = cnp.PyArray_ZEROS(1, mean.shape, cnp.NPY_FLOAT64, 0)
    cdef double *means = <double *>mean.data
    cdef double *sums = <double *>totals.data
    cdef Py_ssize_t i
    total_columns(row_sets, mean, False, totals)
    for i in range(mean.shape[0]):
        means[i], sums[i] = means[i] + sums[i] / n_rows, 0
    if not with_variance:
        return mean, None
    total_columns(row_sets, mean, True, totals)
    for i in range(mean.shape[0]):
        sums[i] /= max(n_rows - 1, 1)
    return mean, totals


def reordered(cnp.ndarray rows not None, cnp.ndarray order not None):
    """rows[:, order] in Fortran order, for a permutation."""
    assert is_float_matrix(rows) and cnp.PyArray_ISALIGNED(rows) and order.shape[0] == rows.shape[1]
    assert cnp.PyArray_TYPE(order) == cnp.NPY_UINTP and cnp.PyArray_ISCARRAY_RO(order)
    cdef cnp.ndarray result = cnp.PyArray_EMPTY(2, rows.shape, cnp.PyArray_TYPE(rows), 1)
    cdef ftf_view view = matrix_view(rows)
    cdef ftf_error error
    cdef ftf_status status
    with nogil:
        status = ftf_reorder_columns(&view, rows.shape[0], rows.shape[1], <size_t *>order.data,
                                     result.data, &error)
    check(status, &error)
    return result


def is_plainly_finite(cnp.ndarray rows not None, bint allows_nan=False):
    """False also for an array that is not dense floats."""
    if not (is_float_array(rows) and cnp.PyArray_ISALIGNED(rows) and cnp.PyArray_ISONESEGMENT(rows)):
        return False
    cdef ftf_dtype dtype = dtype_of(rows)
    cdef size_t count = cnp.PyArray_SIZE(rows)
    cdef c_bool are_finite
    cdef ftf_error error
    cdef ftf_status status
    if count < NANOSECONDS_WITH_GIL:
        status = ftf_all_finite(rows.data, dtype, count, allows_nan, &are_finite, &error)
    else:
        with nogil:
            status = ftf_all_finite(rows.data, dtype, count, allows_nan, &are_finite, &error)
    check(status, &error)
    return are_finite
