# Writes a table of floats as a heterogeneous metric's rows, with no Python call for each column.
from cython cimport floating
from libc.math cimport INFINITY, fabs

cdef enum:
    ROWS_AT_ONCE = 128
    MEMOS_PER_COLUMN = 64
    EXACT_IN_FLOAT32 = 1 << 24


cdef struct Memo:
    uint64_t bits
    float code
    bint is_set


cdef inline Py_ssize_t memo_slot(double value) noexcept:
    """NaN and the small whole numbers, which most categories are, each have one of their own."""
    cdef double rounded = value + 6755399441055744.0
    cdef uint64_t bits
    memcpy(&bits, &rounded, sizeof(bits))
    return (bits ^ (bits >> 56)) % MEMOS_PER_COLUMN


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

    cdef double look_up(self, Py_ssize_t place, double value, code_of) except? -1:
        cdef Py_ssize_t low = self.first_keys[place], high = self.first_keys[place + 1], middle
        if value != value:
            return self.missing_codes[place]
        while low < high:
            middle = (low + high) // 2
            if self.keys[middle] == value:
                return self.codes[middle]
            if self.keys[middle] < value:
                low = middle + 1
            else:
                high = middle
        return code_of(place, value)

    cdef int fill_column(self, Py_ssize_t place, const char *source, Py_ssize_t stride,
                         floating *to, Py_ssize_t count, Memo *memos, code_of) except -1:
        """Returns whether it could."""
        cdef Py_ssize_t row
        cdef double value
        cdef uint64_t bits
        cdef Memo *memo
        cdef bint is_refused = False
        if place < self.n_copied:
            for row in range(count):
                to[row] = (<const floating *>(source + row * stride))[0]
                is_refused |= fabs(to[row]) == INFINITY
            return not is_refused
        memos += (place - self.n_copied) * MEMOS_PER_COLUMN
        for row in range(count):
            value = (<const floating *>(source + row * stride))[0]
            memcpy(&bits, &value, sizeof(bits))
            memo = memos + memo_slot(value)
            if memo.bits != bits or not memo.is_set:
                memo[0] = Memo(bits, self.look_up(place, value, code_of), True)
                is_refused |= memo.code >= EXACT_IN_FLOAT32
            to[row] = memo.code
        return not is_refused

    def __call__(self, cnp.ndarray X not None, code_of):
        """The rows, and the set of their columns that are still to be written.

        `code_of(i, value)` answers for a value that is no key of column i.
        """
        cdef Py_ssize_t width = self.positions.shape[0], first = 0, place, count
        assert is_float_matrix(X) and cnp.PyArray_ISALIGNED(X) and X.shape[1] == width
        cdef cnp.ndarray rows = cnp.PyArray_EMPTY(2, X.shape, cnp.PyArray_TYPE(X), 1)
        cdef cnp.npy_intp memo_bytes = (width - self.n_copied) * MEMOS_PER_COLUMN * sizeof(Memo)
        cdef cnp.ndarray memory = cnp.PyArray_ZEROS(1, &memo_bytes, cnp.NPY_UINT8, 0)
        cdef Memo *memos = <Memo *>memory.data
        cdef Py_ssize_t stride = X.strides[0]
        # Whole columns if they lie together, and otherwise as many rows as stay in cache.
        cdef Py_ssize_t step = ROWS_AT_ONCE * (32 if cnp.PyArray_IS_F_CONTIGUOUS(X) else 1)
        cdef const char *source
        cdef void *to
        cdef bint is_done
        left = set()
        while first == 0 or first < X.shape[0]:
            count = min(step, X.shape[0] - first)
            for place in range(width):
                source = <const char *>cnp.PyArray_GETPTR2(X, first, max(self.positions[place], 0))
                to = cnp.PyArray_GETPTR2(rows, first, place)
                if self.positions[place] < 0:
                    is_done = False
                elif dtype_of(X) == FTF_FLOAT32:
                    is_done = self.fill_column(place, source, stride, <float *>to, count, memos, code_of)
                else:
                    is_done = self.fill_column(place, source, stride, <double *>to, count, memos, code_of)
                if not is_done:
                    left.add(place)
            first += step
            PyErr_CheckSignals()
        return rows, left
