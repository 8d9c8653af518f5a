# Model files, on disk and in memory.
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize


cdef bytes encoded_path(path):
    cdef bytes name = os.fsencode(path)
    if b"\0" in name:
        raise ValueError("the path holds a NUL character")
    return name


cdef int check_file(ftf_status status, const ftf_error *error, path) except -1:
    if status == FTF_IO_ERROR:
        raise OSError(error.system_error, os.strerror(error.system_error), path)
    return check(status, error)


cdef Model model_holding(ftf_model *model):
    cdef Model holder = Model()
    holder.adopt(model)
    return holder


def encode(Model model not None):
    cdef const ftf_stage *root = model.root()
    cdef size_t size
    cdef ftf_error error
    check(ftf_encoded_size(root, &size, &error), &error)
    data = PyBytes_FromStringAndSize(NULL, size)
    cdef char *start = PyBytes_AS_STRING(data)
    with nogil:
        ftf_encode(root, start, size)
    return data


def decode(const unsigned char[::1] data not None):
    cdef ftf_model *model
    cdef ftf_error error
    cdef ftf_status status
    with nogil:
        status = ftf_decode(&data[0], data.shape[0], ftf_checksum_start(), NULL, &model, &error)
    check(status, &error)
    return model_holding(model)


def save_file(Model model not None, path):
    cdef const ftf_stage *root = model.root()
    cdef bytes encoded = encoded_path(path)
    cdef const char *name = encoded
    cdef ftf_error error
    cdef ftf_status status
    with nogil:
        status = ftf_save_file(root, name, &error)
    check_file(status, &error, path)


def load_file(path):
    cdef bytes encoded = encoded_path(path)
    cdef const char *name = encoded
    cdef ftf_model *model
    cdef ftf_error error
    cdef ftf_status status
    with nogil:
        status = ftf_load_file(name, &model, &error)
    check_file(status, &error, path)
    return model_holding(model)
