"""Scores rows from Cython without the GIL. Build it with `python build_scorer.py`."""

from fasttf.c_library cimport *


cdef check(ftf_status status):
    if status != FTF_OK:
        raise ValueError(ftf_error_message().decode(errors="replace"))


def count_labels(bytes path, const double[:, ::1] rows, int64_t wanted):
    """How many of the rows get the class with this index."""
    cdef ftf_model *model = NULL
    cdef ftf_workspace *work = NULL
    cdef ftf_status status = FTF_OK
    cdef int64_t label
    cdef Py_ssize_t row, count = 0
    try:
        check(ftf_model_load(path, &model))
        check(ftf_workspace_create(model, 1, &work))
        if <size_t>rows.shape[1] != ftf_model_n_inputs(model) or ftf_model_n_labels(model) != 1:
            raise ValueError("the model does not give these rows one label each")
        with nogil:
            for row in range(rows.shape[0]):
                status = ftf_predict_f64(model, work, &rows[row, 0], 1, &label)
                if status != FTF_OK:
                    break
                count += label == wanted
        check(status)
        return count
    finally:
        ftf_workspace_free(work)
        ftf_model_free(model)
