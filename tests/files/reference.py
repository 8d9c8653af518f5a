"""A reader and writer made from docs/format.md alone. A stage is [kind, arrays, children]."""

import io
import math
import struct

import numpy as np
import xxhash

from tests.helpers import ROOT

MAGIC = b"\x89FTF\r\n\x1a\n"
SAMPLES = sorted((ROOT / "tests" / "models").glob("v*/*.ftf"))


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def text(value):
    data = value.encode()
    return words(len(data)) + data + bytes(8 - len(data) % 8)


def array_record(name, value):
    if isinstance(value, bytes):  # a record made by hand
        return text(name) + value
    if isinstance(value, str):
        return text(name) + text("text") + words(0) + text(value)
    if isinstance(value, tuple):
        return text(name) + text("text") + words(1, len(value)) + b"".join(map(text, value))
    array = value if isinstance(value, np.ndarray) else np.array(value, float)
    head = text(name) + text(array.dtype.name) + words(array.ndim, *array.shape)
    return head + array.tobytes() + bytes(-array.nbytes % 8)


def stage_record(kind, arrays, children=()):
    records = [array_record(*item) for item in arrays.items()]
    records += [stage_record(*child) for child in children]
    return text(kind) + words(len(arrays), len(children)) + b"".join(records)


def sealed(body, version=1):
    data = MAGIC + words(version, len(body) + 32) + body
    return data + words(xxhash.xxh64_intdigest(data))


def parse(data):
    stream = io.BytesIO(data[24:-8])

    def word():
        return int.from_bytes(stream.read(8), "little")

    def read_text():
        length = word()
        return stream.read(length + 8 - length % 8)[:length].decode()

    def read_array():
        dtype, shape = read_text(), [word() for _ in range(word())]
        if dtype == "text":
            return tuple(read_text() for _ in range(shape[0])) if shape else read_text()
        size = math.prod(shape) * np.dtype(dtype).itemsize
        return np.frombuffer(stream.read(size + -size % 8)[:size], dtype).reshape(shape)

    def read_stage():
        kind, n_arrays, n_children = read_text(), word(), word()
        arrays = {read_text(): read_array() for _ in range(n_arrays)}
        return [kind, arrays, [read_stage() for _ in range(n_children)]]

    return read_stage()


def saved(stage):
    file = io.BytesIO()
    stage.save(file)
    return file.getvalue()
