"""Where the package keeps the header and the static library."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def get_include() -> str:
    """The folder of fasttf.h."""
    return str(_PACKAGE / "include")


def get_library() -> str:
    """The path of libfasttf.a, which is position-independent and uses one thread."""
    return str(_PACKAGE / "lib" / "libfasttf.a")
