"""Print the flags that compile and link a C program with the packaged library."""

import shlex
from argparse import ArgumentParser, Namespace

import fasttf


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--cflags", action="store_true", help="the compiler's flags")
    parser.add_argument("--libs", action="store_true", help="the linker's; put them last")


def run(arguments: Namespace) -> None:
    if not (arguments.cflags or arguments.libs):
        raise ValueError("config needs --cflags, --libs or both")
    flags = [f"-I{fasttf.get_include()}"] if arguments.cflags else []
    if arguments.libs:
        flags += [fasttf.get_library(), "-lm", "-pthread"]
    print(shlex.join(flags))
