# Writes a table of floats as a heterogeneous metric's rows, with no Python call for each column.
from cython cimport floating
from libc.math cimport isinf

cdef enum:
    ROWS_AT_ONCE = 128
    EXACT_IN_FLOAT32 = 1 << 24


cdef inline Py_ssize_t find_key(const double *keys, Py_ssize_t count, double value) noexcept:
    """-1 if it is absent. Categories are mostly consecutive whole numbers, so that is tried first."""
    cdef Py_ssize_t low = 0, high = count, middle
    if count > 0 and 0 <= value - keys[0] < count and keys[<Py_ssize_t>(value - keys[0])] == value:
        return <Py_ssize_t>(value - keys[0])
    while low < high:
        middle = (low + high) // 2
        if keys[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low if low < count and keys[low] == value else -1


@cython.final
cdef class Recoder:
    """Column i comes from `positions[i]`, or is left to the caller if that is -1.

    The first `n_copied` are copied. Each other has the sorted `keys` from `first_keys[i]`, with
    their `codes`, and `missing_codes[i]` for NaN.
    """

    cdef const cnp.npy_intp[::1] positions, first_keys
    cdef const double[::1] keys, codes, missing_codes
    cdef Py_ssize_t n_copied

    def __init__(self, positions, n_copied, first_keys, keys, codes, missing_codes):
        self.positions, self.n_copied, self.first_keys = positions, n_copied, first_keys
        self.keys, self.codes, self.missing_codes = keys, codes, missing_codes
        assert len(first_keys) - 1 == len(positions) == len(missing_codes)
        assert first_keys[len(positions)] == len(keys) == len(codes)

    cdef int fill_column(self, Py_ssize_t place, const char *source, Py_ssize_t stride,
                         floating *to, Py_ssize_t count, code_of) except -1:
        """Returns whether it could."""
        cdef Py_ssize_t first = self.first_keys[place], row, found
        cdef Py_ssize_t n_keys = self.first_keys[place + 1] - first
        cdef const double *keys = &self.keys[first]
        cdef const double *codes = &self.codes[first]
        cdef double value
        cdef bint is_refused = False
        if place < self.n_copied:
            for row in range(count):
                to[row] = (<const floating *>(source + row * stride))[0]
                is_refused |= isinf(to[row]) != 0
            return not is_refused
        for row in range(count):
            value = (<const floating *>(source + row * stride))[0]
            if value != value:
                value = self.missing_codes[place]
            else:
                found = find_key(keys, n_keys, value)
                value = codes[found] if found >= 0 else code_of(place, value)
            is_refused |= value >= EXACT_IN_FLOAT32
            to[row] = <floating>value
        return not is_refused

    def __call__(self, cnp.ndarray X not None, code_of):
        """The rows, and the set of their columns that are still to be written.

        `code_of(i, value)` answers for a value that is no key of column i.
        """
        cdef Py_ssize_t width = self.positions.shape[0], first = 0, place, count
        assert is_float_matrix(X) and cnp.PyArray_ISALIGNED(X) and X.shape[1] == width
        cdef cnp.ndarray rows = cnp.PyArray_EMPTY(2, X.shape, cnp.PyArray_TYPE(X), 1)
        cdef const char *source
        cdef void *to
        cdef bint is_done
        left = set()
        while first == 0 or first < X.shape[0]:
            count = min(<Py_ssize_t>ROWS_AT_ONCE, X.shape[0] - first)
            for place in range(width):
                is_done = self.positions[place] >= 0
                source = <const char *>cnp.PyArray_GETPTR2(X, first, max(self.positions[place], 0))
                to = cnp.PyArray_GETPTR2(rows, first, place)
                if is_done and dtype_of(X) == FTF_FLOAT32:
                    is_done = self.fill_column(place, source, X.strides[0], <float *>to, count, code_of)
                elif is_done:
                    is_done = self.fill_column(place, source, X.strides[0], <double *>to, count, code_of)
                if not is_done:
                    left.add(place)
            first += ROWS_AT_ONCE
            PyErr_CheckSignals()
        return rows, left
