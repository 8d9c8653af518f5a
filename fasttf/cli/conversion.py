"""Convert an ONNX model to a .ftf file."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import fasttf
from fasttf.cli._console import plain_console
from fasttf.cli._files import check_destination


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="an .onnx file")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FILE", required=True, help="the .ftf file to write"
    )
    parser.add_argument("--dtype", choices=["float32", "float64"], help="default: the model's")


def run(arguments: Namespace) -> None:
    console = plain_console()
    check_destination(arguments.output, arguments.model)
    network = fasttf.convert(arguments.model, arguments.dtype)
    network.save(arguments.output)
    facts = [f"inputs {network.n_inputs}", f"outputs {network.n_outputs}"]
    if network.classes_ is not None:
        facts.append(f"classes {len(network.classes_)}")
    if network.dtype is not None:
        facts.append(str(network.dtype))
    console.print(f"Wrote {str(arguments.output)!r}: {', '.join(facts)}", soft_wrap=True)
