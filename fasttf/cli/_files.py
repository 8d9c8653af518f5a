"""Checks on a command's output file, made before the work so that a slip costs nothing."""

from pathlib import Path


def check_destination(path: Path, *inputs: Path) -> None:
    if path.is_dir():
        raise ValueError(f"cannot write {str(path)!r}: it is a folder")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {str(path)!r}: its folder does not exist")
    if path.exists() and any(path.samefile(source) for source in inputs):
        raise ValueError(f"cannot write {str(path)!r}: it is the input")
