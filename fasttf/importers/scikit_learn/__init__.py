"""scikit-learn's models. Types match exactly, since a subclass may predict differently."""

import importlib
import importlib.util
from functools import partial
from typing import Any

import numpy as np
import sklearn

from fasttf._inputs import Array
from fasttf.importers.scikit_learn.context import Context
from fasttf.importers.scikit_learn.pipelines import as_network, source_precision, steps_of
from fasttf.importers.translation import Precision, Translation

_PREDICTIONS = "predict", "predict_proba", "decision_function"


def _table_library() -> Any:
    names = (name for name in ("pandas", "polars") if importlib.util.find_spec(name))
    return next(map(importlib.import_module, names), None)


def _decoded(rows: Array, context: Context, names: Any) -> Any:
    """Rows as the source takes them, with text for codes and a name for each column."""
    objects = context.objects.union(context.codes)
    cells = rows.astype(object) if objects else rows
    for column in objects:
        is_gap = np.isnan(rows[:, column])
        if column in context.codes:
            known = [context.originals[text, column] for text in context.codes[column]]
            values = np.array([*known, "\N{REPLACEMENT CHARACTER} unseen"], object)
            cells[:, column] = values[np.where(is_gap, 0, rows[:, column]).astype(int)]
        cells[is_gap, column] = None if column in context.gaps_as_none else np.nan
    if names is None:
        return cells
    library = _table_library()
    columns: list[Any] = [(cells if i in objects else rows)[:, i] for i in range(len(names))]
    if library.__name__ == "pandas":  # as they are, or None would become NaN
        columns = [library.Series(column, dtype=column.dtype) for column in columns]
    else:
        columns = [
            [None if cell != cell else cell for cell in column]
            if column.dtype == object
            else column
            for column in columns
        ]
    return library.DataFrame(dict(zip(names, columns, strict=True)))


def _ask(model: Any, context: Context, names: Any, rows: Array) -> dict[str, Any]:
    methods = {method: method for method in _PREDICTIONS} | {"__call__": "transform"}
    answers = {
        # Each gets its own rows, since a step may be set to work in place.
        ours: getattr(model, theirs)(_decoded(rows.copy(), context, names))
        for ours, theirs in methods.items()
        if hasattr(model, theirs)
    }
    return {
        method: answer.toarray() if hasattr(answer, "toarray") else answer
        for method, answer in answers.items()
    }


def translate(model: Any, dtype: Precision | None) -> Translation:
    # Earlier releases compute other answers from the same fitted attributes.
    if tuple(map(int, sklearn.__version__.split(".")[:2])) < (1, 10):
        raise ImportError(f"convert needs scikit-learn 1.10 or later, not {sklearn.__version__}")
    precision = source_precision(model)
    context = Context(dtype or precision)
    network = as_network(model, None, context)
    # Only the encoders know which columns hold text or None, and imputers come first.
    if context.codes or context.encoded_nones:
        context = Context(context.dtype, texts=context.encoded_texts, nones=context.encoded_nones)
        network = as_network(model, None, context)
    names = getattr(steps_of(model)[0], "feature_names_in_", None)
    network = network._recipe()(
        feature_names=names,
        categories={column: list(codes) for column, codes in context.codes.items()},
        unused_columns=set(range(network.n_inputs)) - context.used,
    )
    can_run = names is None or _table_library()
    ask = partial(_ask, model, context, names) if can_run else None
    return Translation(network, precision, ask, context.typical_inputs, context.has_narrow_steps)
