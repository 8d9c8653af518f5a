"""Loads the engine before anything else does, as it may refuse the kernel set in FASTTF_ISA."""

import importlib
import os
import sys


def _is_the_command() -> bool:
    """What precedes the arguments is the script's path, or the module's name after -m."""
    words = sys.orig_argv[-len(sys.argv) :]
    return bool(words) and os.path.basename(words[0]) == "fasttf"


try:
    importlib.import_module("fasttf._core.engine")
except RuntimeError as error:
    # The command lives in this package, so its own handler is never reached.
    if _is_the_command():
        sys.exit(f"fasttf: {error}")
    raise
