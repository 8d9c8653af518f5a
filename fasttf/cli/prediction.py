"""Predict for every row of a table, in order. Columns are matched to the model's by name."""

from argparse import ArgumentParser, Namespace
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np

import fasttf
from fasttf._inputs import Array
from fasttf._progress import progress_bar
from fasttf.cli import _table_options as options
from fasttf.cli._files import check_destination, load_model, writing_to
from fasttf.cli._messages import tell
from fasttf.stage import NonFiniteRow


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, help="a .ftf file")
    add("data", type=options.table_path, nargs="?", help=f"{options.TABLE_HELP} (the default)")
    add(
        "-o",
        "--output",
        type=options.table_path,
        metavar="FILE",
        help="a .csv, .tsv, .csv.gz or .parquet file; default: CSV on standard output",
    )
    add("--proba", action="store_true", help="add each class's probability, as proba_CLASS")
    add(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="copy this column, such as an identifier; may be repeated",
    )
    add(
        "--verbatim",
        action="store_true",
        help="put no apostrophe before text that a spreadsheet would take for a formula",
    )
    options.add_layout_arguments(parser)


class _Answers:
    """A model's, as named Arrow columns."""

    def __init__(self, net: fasttf.Network, with_probabilities: bool) -> None:
        from fasttf._tables.arrow import from_numbers, from_texts

        self._net, self._with_probabilities, self._labels = net, with_probabilities, None
        classes = net.classes_
        if with_probabilities and not net._has_probabilities:
            raise ValueError("--proba needs a classifier with probabilities, and this has none")
        texts = list(np.ravel(net._options().get("classes", ())).tolist())
        if classes is not None and not net.multilabel:
            is_number = classes.dtype.kind in "biuf"
            self._labels = from_numbers(classes) if is_number else from_texts(texts)
            self.names = ["prediction"]
        else:
            width = net._predictions(np.empty((0, net.n_inputs))).shape[1]
            parts = texts or range(width)
            self.names = [f"prediction_{part}" for part in parts] if width > 1 else ["prediction"]
        self.names += [f"proba_{text}" for text in texts] * with_probabilities

    def __call__(self, rows: Array) -> list[Any]:
        from fasttf._tables.arrow import from_numbers

        net = self._net
        values = net._predictions(rows) if net.classes_ is None else net._label_indices(rows)
        columns = [from_numbers(column) for column in values.T]
        if self._labels is not None:
            columns = [self._labels.take(columns[0])]
        shares = net.predict_proba(rows).T if self._with_probabilities else ()
        return columns + [from_numbers(column) for column in shares]


def run(arguments: Namespace) -> None:
    from fasttf._tables import writing
    from fasttf._tables.arrow import from_texts
    from fasttf._tables.model_rows import ModelRows
    from fasttf._tables.pool import in_order

    path = arguments.output
    if path:
        check_destination(path, arguments.model, arguments.data)
        if path.suffix and not path.name.lower().endswith((*writing.FORMATS, ".txt")):
            raise ValueError(f"the output must end in {', '.join(writing.FORMATS)}")
    model = load_model(arguments.model)
    net = model if isinstance(model, fasttf.Network) else fasttf.Network([model])
    answers = _Answers(net, arguments.proba)

    with ExitStack() as stack:
        source = stack.enter_context(options.open_data(arguments))
        kept = list(dict.fromkeys(source.find(arguments.keep, "--keep names")))
        names = [*(source.names[i] for i in kept), *answers.names]
        if len(set(names)) < len(names):
            raise ValueError("--keep names a column that the output already has")
        reader = ModelRows(net, source, kept)
        stream = stack.enter_context(writing_to(path))
        prepare, write = stack.enter_context(
            writing.table_writer(stream, path.name if path else "", names, arguments.verbatim)
        )
        # What goes to a pipe may reach the terminal too, and mix with the bar.
        report = stack.enter_context(progress_bar(None if stream.seekable() else False, None))

        def answer(batch: Any) -> tuple[int, Any]:
            try:
                columns = answers(reader.encode(batch))
            except NonFiniteRow as error:
                raise reader.refusal(batch, error) from None
            return len(batch.rows), prepare([*(batch.columns[i] for i in kept), *columns])

        n_rows, batches = 0, (batch for batch in reader.batches() if len(batch.rows))
        for count, prepared in stack.enter_context(closing(in_order(answer, batches, source.pipe))):
            write(prepared)
            n_rows += count
            report(f"{n_rows:,} rows")
        if not n_rows:
            write(prepare([*(from_texts([]) for _ in kept), *answers(np.empty((0, net.n_inputs)))]))
    tell(reader.notes())
