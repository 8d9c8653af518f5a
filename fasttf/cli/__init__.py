"""The `fasttf` command."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import fasttf
from fasttf.cli._messages import tell

# Only the module of the command that is run gets imported, so that the others cost it no time.
_COMMANDS = {
    "train": ("training", "fit a network to a table"),
    "predict": ("prediction", "predict for every row of a table"),
    "compare": ("comparison", "cross-validate transfer functions on a table"),
    "inspect": ("inspection", "show a model, and its bands or rules"),
    "convert": ("conversion", "convert an ONNX model"),
    "embed": ("embed", "write a model as a C array"),
    "config": ("config", "print the flags for building against the C library"),
    "list": ("listing", "print the catalogue"),
    "plot": ("plotting", "draw an entry of the catalogue"),
    "bench": ("bench", "measure speed and accuracy on this CPU"),
    "demo": ("demo", "convert a scikit-learn model, and time both"),
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(suggest_on_error=True, **settings)

    def error(self, message: str) -> NoReturn:
        tell([f"{message}; see {self.prog} --help"])
        sys.exit(2)


def _parser(chosen: Sequence[str]) -> argparse.ArgumentParser:
    parser = _Parser(prog="fasttf", description=fasttf.__doc__)
    parser.add_argument("--version", action="version", version=f"fasttf {fasttf.__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, (module_name, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary)
        if name in chosen:
            module = importlib.import_module(f"fasttf.cli.{module_name}")
            command.description = module.__doc__
            command.set_defaults(run=module.run)
            if hasattr(module, "add_arguments"):
                module.add_arguments(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else argv
    try:
        arguments: Any = _parser(words[:1]).parse_args(words)
        arguments.run(arguments)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ImportError, MemoryError, OSError, TypeError, ValueError) as error:
        tell([str(error) or "out of memory"])
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
