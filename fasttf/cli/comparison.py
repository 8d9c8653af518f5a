"""Cross-validate transfer functions on a table, on the same folds and with equal parameters."""

from argparse import ArgumentParser, Namespace

from fasttf._catalogue import as_name
from fasttf._extras import require
from fasttf.benchmarks.records import figures_table
from fasttf.cli import _table_options as options
from fasttf.cli._console import plain_console
from fasttf.cli._examples import add_example_arguments, read_examples
from fasttf.cli._reports import print_json


def add_arguments(parser: ArgumentParser) -> None:
    add_example_arguments(parser)
    add = parser.add_argument
    add("--functions", nargs="+", metavar="NAME", help="layers; default: 11 from all the families")
    add("--folds", type=options.count, default=5, metavar="N", help="default: 5")
    add("--parameters", type=options.count, metavar="N", help="default: those of 128 tanh units")


def run(arguments: Namespace) -> None:
    console = plain_console()
    require("sklearn", "sklearn")
    from fasttf.estimators.comparison import USUAL_FUNCTIONS, compare

    X, y, classifies = read_examples(arguments)
    names = as_name(" ".join(arguments.functions or USUAL_FUNCTIONS))
    results = compare(
        X,
        y,
        names.replace(",", " ").split(),
        n_parameters=arguments.parameters,
        cv=arguments.folds,
        task="classification" if classifies else "regression",
        random_state=arguments.seed,
        epochs=arguments.epochs,
        dtype=arguments.dtype,
    )
    if arguments.json:
        print_json([result._asdict() for result in results])
        return
    headers = "Accuracy" if classifies else "R^2", "Error", "Units", "Parameters", "Fit s", "Rows/s"
    table = figures_table(f"{arguments.folds} folds of {len(y):,} rows", "Function", *headers)
    for name, *figures in results:
        table.add_row(
            name, *map(format, figures, (".4f", ".4f", ",", ",", ".2f", ",.0f"), strict=True)
        )
    console.print(table)
