"""The `fasttf` command."""

import argparse
import os
import sys
from collections.abc import Sequence

from rich.console import Console

import fasttf
from fasttf.cli import bench, config, conversion, demo, embed, inspection, listing, plotting

_COMMANDS = {
    "demo": demo,
    "list": listing,
    "plot": plotting,
    "bench": bench,
    "convert": conversion,
    "inspect": inspection,
    "embed": embed,
    "config": config,
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fasttf", description=fasttf.__doc__)
    parser.add_argument("--version", action="version", version=f"fasttf {fasttf.__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run)
        if hasattr(module, "add_arguments"):
            module.add_arguments(command)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        # Markup is off, so that brackets in anyone's text print as they are.
        arguments.run(arguments, Console(markup=False, highlight=False, emoji=False))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (ImportError, OSError, TypeError, ValueError) as error:
        message = "".join(letter if letter.isprintable() else " " for letter in str(error))
        print(f"fasttf: {message}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
