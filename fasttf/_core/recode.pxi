# Writes a table of floats as a heterogeneous metric's rows, with no Python call for each column.
from cython cimport floating
from libc.math cimport INFINITY, fabs

cdef enum:
    ROWS_AT_ONCE = 128
    VALUES_PER_STEP = 1 << 22
    MEMOS_PER_COLUMN = 64
    EXACT_IN_FLOAT32 = 1 << 24

MOST_FLOAT32_CODES = EXACT_IN_FLOAT32


cdef struct Memo:
    uint64_t bits
    float code
    bint is_set


cdef struct Column:
    Memo *memos
    Py_ssize_t credit  # earned by rows, and spent on values that are in no memo
    bint is_left


cdef inline Py_ssize_t memo_slot(double value) noexcept nogil:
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

    cdef double look_up(self, Py_ssize_t place, double value, code_of) except? -1 nogil:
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
        with gil:
            return code_of(place, value)

    cdef int fill_column(self, Py_ssize_t place, const char *source, Py_ssize_t stride, floating *to,
                         Py_ssize_t count, Column *column, code_of) except -1 nogil:
        cdef Py_ssize_t row
        cdef double value
        cdef uint64_t bits
        cdef Memo *memo
        cdef bint is_refused = False
        if place < self.n_copied:
            for row in range(count):
                to[row] = (<const floating *>(source + row * stride))[0]
                is_refused |= fabs(to[row]) == INFINITY
            column.is_left = is_refused
            return 0
        column.credit += count // 32
        for row in range(count):
            value = (<const floating *>(source + row * stride))[0]
            memcpy(&bits, &value, sizeof(bits))
            memo = column.memos + memo_slot(value)
            if memo.bits != bits or not memo.is_set:
                memo.bits, memo.is_set, memo.code = bits, True, self.look_up(place, value, code_of)
                column.credit -= 1
                # NumPy does better with a column of a great many categories.
                if memo.code >= EXACT_IN_FLOAT32 or column.credit < -4 * MEMOS_PER_COLUMN:
                    column.is_left = True
                    break
            to[row] = memo.code
        return 0

    cdef int fill(self, ftf_view x, ftf_view rows, Py_ssize_t first, Py_ssize_t end, Column *columns,
                  code_of) except -1 nogil:
        # Whole columns if they lie together, and otherwise as many rows as stay in cache.
        cdef Py_ssize_t step = end if x.row_stride == rows.row_stride else ROWS_AT_ONCE, place, count
        cdef const char *source
        cdef char *to
        while first < end:
            count = min(step, end - first)
            for place in range(self.positions.shape[0]):
                if columns[place].is_left:
                    continue
                source = x.data + first * x.row_stride + self.positions[place] * x.column_stride
                to = rows.data + first * rows.row_stride + place * rows.column_stride
                if x.dtype == FTF_FLOAT32:
                    self.fill_column(place, source, x.row_stride, <float *>to, count,
                                     columns + place, code_of)
                else:
                    self.fill_column(place, source, x.row_stride, <double *>to, count,
                                     columns + place, code_of)
            first += count
        return 0

    def __call__(self, cnp.ndarray X not None, code_of):
        """The rows, and the set of their columns that are still to be written.

        `code_of(i, value)` answers for a value that is no key of column i.
        """
        cdef Py_ssize_t width = self.positions.shape[0], first = 0, end, place
        assert is_float_matrix(X) and cnp.PyArray_ISALIGNED(X) and X.shape[1] == width
        cdef cnp.ndarray rows = cnp.PyArray_EMPTY(2, X.shape, cnp.PyArray_TYPE(X), 1)
        cdef cnp.npy_intp n_bytes = (
            width * sizeof(Column) + (width - self.n_copied) * MEMOS_PER_COLUMN * sizeof(Memo))
        cdef cnp.ndarray memory = cnp.PyArray_ZEROS(1, &n_bytes, cnp.NPY_UINT8, 0)
        cdef Column *columns = <Column *>memory.data
        cdef Memo *memos = <Memo *>(columns + width)
        for place in range(width):
            columns[place].is_left = self.positions[place] < 0
            columns[place].memos = memos + max(place - self.n_copied, 0) * MEMOS_PER_COLUMN

        cdef ftf_view x = matrix_view(X), to = matrix_view(rows)
        while first < X.shape[0]:
            end = min(first + 1 + VALUES_PER_STEP // width, X.shape[0])
            if (end - first) * width < NANOSECONDS_WITH_GIL:
                self.fill(x, to, first, end, columns, code_of)
            else:
                with nogil:
                    self.fill(x, to, first, end, columns, code_of)
                PyErr_CheckSignals()
            first = end
        return rows, {place for place in range(width) if columns[place].is_left}
