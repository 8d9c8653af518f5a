"""The bands and rules that `fasttf inspect --data` adds."""

from argparse import Namespace
from typing import Any

import numpy as np

from fasttf import analysis
from fasttf._catalogue import BOX_LAYERS
from fasttf._inputs import Array
from fasttf._tables import cells
from fasttf._tables.arrow import distinct
from fasttf._tables.examples import whole
from fasttf._tables.model_rows import ModelRows, text_coder
from fasttf._tables.source import Batch, Source
from fasttf._trees import layers_of
from fasttf.analysis._planes import PEAKED
from fasttf.cli import _table_options as options
from fasttf.cli._messages import tell
from fasttf.stage import NonFiniteRow, Stage


def _labels(model: Any, source: Source, table: Batch, position: int) -> Array:
    classes = model.classes_
    if classes.dtype.kind in "biuf":
        is_equal = cells.read_numbers(source, table, position)[:, None] == classes
        indices = np.where(is_equal.any(axis=1), is_equal.argmax(axis=1), -1)
    else:
        code_of = text_coder({text: i for i, text in enumerate(model._options()["classes"])})
        texts, places = distinct(cells.as_text(table.columns[position], source.names[position]))
        indices = np.nan_to_num([code_of(text) for text in texts], nan=-1).astype(int)[places]
    if indices.min() < 0:
        place = source.where(table, int(indices.argmin()), position)
        raise ValueError(f"{place}: the cell is not one of the model's classes")
    return np.asarray(classes[indices])


def look_inside(model: Stage, arguments: Namespace) -> dict[str, Any]:
    names = {layer.name for layer in layers_of(model)}
    if names.isdisjoint([*PEAKED, *BOX_LAYERS]):
        raise ValueError(
            f"--data shows the bands of {', '.join(PEAKED)} layers and the rules of "
            f"{', '.join(BOX_LAYERS)} layers, and this model has none of those"
        )
    if arguments.target and getattr(model, "classes_", None) is None:
        raise ValueError("--target is for a classifier")
    with options.open_data(arguments) as source:
        target = source.find([arguments.target] if arguments.target else [], "--target names")
        reader = ModelRows(model, source, target)
        table = whole(list(reader.batches()))
    rows, y = reader.encode(table), _labels(model, source, table, target[0]) if target else None
    tell(reader.notes())
    found: dict[str, Any] = {}
    try:
        if names.intersection(PEAKED):
            found["bands"] = analysis.banding(model, rows, y)
        if names.intersection(BOX_LAYERS):
            found["rules"] = analysis.rules(model, rows, y)
    except NonFiniteRow as error:
        raise reader.refusal(table, error) from None
    return found
