"""A command's output files. They are checked before the work, so that a slip costs nothing."""

import io
from pathlib import Path
from typing import Any

from fasttf._extras import require


def check_destination(path: Path, *inputs: Path) -> None:
    if path.is_dir():
        raise ValueError(f"cannot write {str(path)!r}: it is a folder")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {str(path)!r}: its folder does not exist")
    if path.exists() and any(path.samefile(source) for source in inputs):
        raise ValueError(f"cannot write {str(path)!r}: it is the input")


def check_picture(path: Path) -> None:
    check_destination(path)
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"a picture must be a .png, .svg or .pdf file, got {str(path)!r}")
    require("matplotlib", "plot")


def save_picture(figure: Any, path: Path) -> None:
    """Drawn in memory first, so that a failure leaves an earlier file as it was."""
    picture = io.BytesIO()
    figure.savefig(picture, format=path.suffix[1:].lower(), dpi=120)
    path.write_bytes(picture.getvalue())
