# Statuses as exceptions, and Ctrl-C as a cancel hook.
from cpython.exc cimport PyErr_CheckSignals
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.string cimport strlen

import os
import threading

cdef extern from "pythread.h" nogil:
    unsigned long PyThread_get_thread_ident()

# Shorter calls keep the GIL: winning it back from another thread can take milliseconds.
cdef double NANOSECONDS_WITH_GIL = 2e3

# Signal handlers run on the main thread only, so one slot is enough.
cdef object interruption = None


cdef unsigned long main_thread = threading.main_thread().ident


def _note_fork():
    global main_thread
    main_thread = PyThread_get_thread_ident()


os.register_at_fork(after_in_child=_note_fork)


cdef c_bool has_signal_raised() noexcept with gil:
    global interruption
    try:
        PyErr_CheckSignals()
    except BaseException as error:
        interruption = error
        return True
    return False


# Another thread has no signals to handle, and may outlive the interpreter. This must hold no Python
# object, or Cython takes the GIL on every way out of it.
cdef c_bool was_interrupted() noexcept nogil:
    return PyThread_get_thread_ident() == main_thread and has_signal_raised()


cdef int check(ftf_status status, const ftf_error *error) except -1:
    global interruption
    if status == FTF_OK:
        return 0
    if status == FTF_OUT_OF_MEMORY:
        raise MemoryError()
    if status == FTF_CANCELLED:
        cause, interruption = interruption, None
        raise cause
    cdef const char *text = ftf_status_text(status)
    if error:
        text = &error.message[0]
    # A message may cut a user's text in the middle of a character.
    message = PyUnicode_DecodeUTF8(text, strlen(text), "replace")
    if status == FTF_UNKNOWN_PARAMETER:
        raise TypeError(message)
    raise (RuntimeError if status == FTF_UNSUPPORTED_CPU else ValueError)(message)
