# NumPy arrays as the C library's views and named arrays.
from cpython.unicode cimport PyUnicode_AsUTF8

cdef extern from *:
    """
    #define EMPTY_LIKE(array, type) \\
        PyArray_NewLikeArray(array, NPY_KEEPORDER, PyArray_DescrFromType(type), 0)
    """
    object empty_like "EMPTY_LIKE"(cnp.ndarray array, int type_number)

cdef object NDARRAY = np.ndarray
cdef tuple DTYPES = (np.dtype(np.float32), np.dtype(np.float64))


cdef inline int type_number(ftf_dtype dtype) noexcept:
    return cnp.NPY_FLOAT32 if dtype == FTF_FLOAT32 else cnp.NPY_FLOAT64


cdef inline ftf_dtype dtype_of(cnp.ndarray array) noexcept:
    return FTF_FLOAT32 if cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT32 else FTF_FLOAT64


cdef inline bint has_dtype(cnp.ndarray array, ftf_dtype dtype) noexcept:
    return cnp.PyArray_TYPE(array) == type_number(dtype) and cnp.PyArray_ISNOTSWAPPED(array)


cdef inline bint is_float_array(value) noexcept:
    """Whether the C library can read it as it is."""
    return type(value) is NDARRAY and has_dtype(<cnp.ndarray>value, dtype_of(<cnp.ndarray>value))


cdef inline bint is_float_matrix(value) noexcept:
    return is_float_array(value) and (<cnp.ndarray>value).ndim == 2


cdef inline ftf_dtype dtype_named(dtype) except *:
    return FTF_FLOAT32 if dtype == DTYPES[0] else FTF_FLOAT64


cdef inline ftf_view matrix_view(cnp.ndarray matrix) noexcept:
    return ftf_view(matrix.data, dtype_of(matrix), matrix.strides[0], matrix.strides[1])


cdef inline (char *, char *) byte_bounds(cnp.ndarray array) noexcept:
    cdef char *low = array.data
    cdef char *high = low + cnp.PyArray_ITEMSIZE(array)
    cdef Py_ssize_t reach
    cdef int axis
    for axis in range(array.ndim):
        reach = (array.shape[axis] - 1) * array.strides[axis]
        if reach < 0:
            low += reach
        else:
            high += reach
    return low, high


cdef inline bint may_overlap(cnp.ndarray a, cnp.ndarray b) noexcept:
    cdef (char *, char *) first = byte_bounds(a), second = byte_bounds(b)
    return first[0] < second[1] and second[0] < first[1]


cdef cnp.ndarray checked_out(out, int n_dimensions, cnp.npy_intp *shape, ftf_dtype dtype):
    if not cnp.PyArray_Check(out):
        raise TypeError(f"out must be a NumPy array, got {type(out).__name__}")
    cdef cnp.ndarray array = <cnp.ndarray>out
    if array.ndim != n_dimensions or not cnp.PyArray_CompareLists(array.shape, shape, n_dimensions):
        wanted = tuple([shape[axis] for axis in range(n_dimensions)])
        raise ValueError(f"out must have shape {wanted}, got {out.shape}")
    if not has_dtype(array, dtype):
        raise ValueError(f"out must have dtype {DTYPES[<int>dtype]}, got {out.dtype}")
    if not cnp.PyArray_ISWRITEABLE(array):
        raise ValueError("out is read-only")
    return array


cdef struct NamedArrays:
    ftf_arrays arrays
    ftf_array items[FTF_MAX_NAMED_ARRAYS]
    double scalars[FTF_MAX_NAMED_ARRAYS]


cdef inline bint is_plain(value) noexcept:
    return (type(value) is float or type(value) is int
            or (is_float_array(value) and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>value)))


cdef bint are_plain(dict values) except -1:
    """Whether name_arrays can take them without the input gate."""
    for value in values.values():
        if not is_plain(value):
            return False
    return True


cdef int name_arrays(dict values, NamedArrays *named) except -1:
    """Points into `values`, which are plain and must stay alive."""
    if len(values) > FTF_MAX_NAMED_ARRAYS:
        raise TypeError(f"too many parameters: {', '.join(values)}")
    cdef size_t count = 0
    cdef ftf_array *item
    cdef cnp.ndarray array
    cdef int axis
    for name, value in values.items():
        item = &named.items[count]
        item.name = PyUnicode_AsUTF8(name)
        item.shape[0] = item.shape[1] = item.shape[2] = 0
        assert is_plain(value)
        if type(value) is not NDARRAY:
            named.scalars[count] = value
            item.data, item.dtype, item.n_dimensions = &named.scalars[count], FTF_FLOAT64, 0
        else:
            array = <cnp.ndarray>value
            if array.ndim > FTF_MAX_DIMENSIONS:
                raise ValueError(f"{name} has too many dimensions: its shape is {value.shape}")
            item.data, item.dtype, item.n_dimensions = array.data, dtype_of(array), array.ndim
            for axis in range(array.ndim):
                item.shape[axis] = array.shape[axis]
        count += 1
    named.arrays.items, named.arrays.count = &named.items[0], count
    return 0


cdef list name_texts(dict texts, NamedArrays *named):
    """Adds strings and tuples of them. Returns what must stay alive besides `texts`."""
    cdef ftf_array *item
    cdef cnp.ndarray addresses
    if named.arrays.count + len(texts) > FTF_MAX_NAMED_ARRAYS:
        raise TypeError("too many parameters")
    kept = []
    for name, value in texts.items():
        item = &named.items[named.arrays.count]
        named.arrays.count += 1
        item.name, item.dtype = PyUnicode_AsUTF8(name), FTF_TEXT
        item.n_dimensions, item.shape[0] = type(value) is tuple, len(value)
        if type(value) is not tuple:
            item.data = whole_text(value)
            continue
        addresses = np.empty(len(value), np.uintp)
        for i, text in enumerate(value):
            (<const char **>addresses.data)[i] = whole_text(text)
        item.data = addresses.data
        kept.append(addresses)
    return kept


cdef const char *whole_text(text) except NULL:
    if "\0" in text:
        raise ValueError(f"{text!r:.60} holds a NUL character")
    return PyUnicode_AsUTF8(text)


cdef object option_value(const ftf_array *array, owner):
    """A string, a tuple of them, a float or a read-only array."""
    if array.dtype != FTF_TEXT:
        return read_only_view(array, owner) if array.n_dimensions else (<double *>array.data)[0]
    if array.n_dimensions == 0:
        return <str>ftf_text_at(array, 0)
    return tuple([<str>ftf_text_at(array, i) for i in range(array.shape[0])])


cdef cnp.ndarray read_only_view(const ftf_array *array, owner):
    cdef cnp.ndarray view = cnp.PyArray_SimpleNewFromData(
        array.n_dimensions, <cnp.npy_intp *>array.shape, type_number(array.dtype),
        <void *>array.data)
    cnp.PyArray_CLEARFLAGS(view, cnp.NPY_ARRAY_WRITEABLE)
    cnp.set_array_base(view, owner)
    return view


cpdef bint is_lazy(X):
    """Whether it is a Dask collection."""
    return type(X) is not NDARRAY and hasattr(type(X), "__dask_graph__")
