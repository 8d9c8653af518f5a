"""A command's files. Its outputs are checked before the work, so that a slip costs nothing."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from fasttf._extras import require
from fasttf.cli._signals import ending_on_signals
from fasttf.stage import load


def load_model(path: Path) -> Any:
    try:
        return load(path)
    except ValueError as error:  # with its name, as a command may be given several files
        raise ValueError(f"{str(path)!r}: {error}") from None


def is_stream(path: Path, stream: IO[Any]) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(stream.fileno()))
    except OSError:
        return False


def check_destination(path: Path, *inputs: Path | None) -> None:
    """None is standard input."""
    if path.is_dir():
        raise ValueError(f"cannot write {str(path)!r}: it is a folder")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {str(path)!r}: its folder does not exist")
    if path.is_file() and any(
        path.samefile(own) if own else is_stream(path, sys.stdin) for own in inputs
    ):
        raise ValueError(f"cannot write {str(path)!r}: it is the input")


def check_picture(path: Path) -> None:
    check_destination(path)
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"a picture must be a .png, .svg or .pdf file, got {str(path)!r}")
    require("matplotlib", "plot")


@contextmanager
def writing_to(path: Path | None) -> Iterator[IO[bytes]]:
    """A stream whose bytes take the file's place only if all goes well. None is standard output."""
    if path is None or is_stream(path, sys.stdout):  # which the shell may have opened to append
        with ending_on_signals():
            yield sys.stdout.buffer
            sys.stdout.flush()
        return
    if path.exists() and not path.is_file():  # a device or a pipe
        with ending_on_signals(), path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError(f"cannot write {str(path)!r}: it is read-only")
    draft = path.with_name(f".fasttf-{os.urandom(8).hex()}")
    with ending_on_signals(draft):
        try:
            with draft.open("xb") as stream:
                if path.exists():
                    _copy_access(path.stat(), stream.fileno())
                yield stream
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _copy_access(earlier: os.stat_result, descriptor: int) -> None:
    """What was granted to one group must not pass to another."""
    for owner in earlier.st_uid, -1:
        with suppress(OSError):
            os.fchown(descriptor, owner, earlier.st_gid)
            break
    has_group = os.fstat(descriptor).st_gid == earlier.st_gid
    os.fchmod(descriptor, earlier.st_mode & (0o777 if has_group else 0o707))


def save_picture(figure: Any, path: Path) -> None:
    with writing_to(path) as stream:
        figure.savefig(stream, format=path.suffix[1:].lower(), dpi=120)
