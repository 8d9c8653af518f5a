"""Write a model as a C array, for programs with no file system."""

import re
from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from fasttf._core import engine
from fasttf.cli._files import check_destination, load_model, writing_to

_BYTES_PER_LINE = 16
_TEMPLATE = """\
/* A fasttf model, written by `fasttf embed`. Load it with
 *     ftf_model_load_memory({name}, sizeof {name}, &model); */
#ifndef FTF_EMBEDDED_{name}
#define FTF_EMBEDDED_{name}

/* Aligned, so that loading needs no copy. */
static const unsigned char {name}[{size}] __attribute__((aligned(8), unused)) = {{
@}};

#endif
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a .ftf file")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", help="default: standard output"
    )
    parser.add_argument("--name", help="the array's; by default model.ftf gives model_ftf")


def _array_name(given: str | None, model: Path) -> str:
    if given is None:
        name = re.sub("[^A-Za-z0-9]+", "_", model.stem).strip("_") + "_ftf"
        return name if name[0].isalpha() else f"model_{name.lstrip('_')}"
    if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", given):
        raise ValueError(f"--name must be a C identifier, got {given!r}")
    return given


def _initializer(data: bytes) -> bytes:
    cells = np.array([b"0x%02x," % value for value in range(256)])[np.frombuffer(data, np.uint8)]
    text, step = cells.tobytes(), _BYTES_PER_LINE * cells.itemsize
    return b"".join(text[start : start + step] + b"\n" for start in range(0, len(text), step))


def run(arguments: Namespace) -> None:
    name = _array_name(arguments.name, arguments.model)
    if arguments.output:
        check_destination(arguments.output, arguments.model)
    data = engine.encode(load_model(arguments.model))
    before, after = _TEMPLATE.format(name=name, size=len(data)).encode().split(b"@")
    with writing_to(arguments.output) as stream:
        stream.write(before + _initializer(data) + after)
