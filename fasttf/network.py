"""Stages in sequence, and the predictions that follow from their values."""

import math
import operator
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from fasttf._core.engine import is_lazy
from fasttf._dask import map_rows
from fasttf._inputs import Array
from fasttf._labels import as_numbers, read_labels, spell
from fasttf.containers import Concat, Container, as_stages
from fasttf.stage import Origins, Stage

__all__ = ["Concat", "Network"]


def _as_classes(labels: Any) -> Array:
    classes = np.array(labels)
    if classes.dtype.kind == "U" and not all(isinstance(label, str) for label in labels):
        classes = np.array(labels, object)  # or the numbers among them would become text
    if classes.ndim != 1 or len(set(classes.tolist())) < len(classes):
        raise ValueError(f"classes must be a list of different labels, got {labels!r:.80}")
    classes.flags.writeable = False
    return classes


def _checked_shape(shape: Iterable[Any] | None, is_complex: bool, width: int) -> Any:
    if shape is None and not is_complex:
        return None
    lengths = (width // 2,) * (width != 2) if shape is None else tuple(map(operator.index, shape))
    if min(lengths, default=1) < 1 or math.prod(lengths) * (1 + is_complex) != width:
        kind = "complex" if is_complex else "real"
        raise ValueError(f"{width} outputs do not make {kind} values of shape {lengths}")
    return lengths


def _drop_single_column(values: Array) -> Array:
    return values.ravel() if values.shape[1] == 1 else values


class Network(Container, stored=True):
    """Stages in sequence. `net(X)` gives the last one's values, (n_rows, n_outputs).

    `classes` makes it a classifier, with one output for each class or one logistic output for two.
    With `multilabel`, each output is a logistic unit that decides on its own class. `heads` may
    give "predict", "predict_proba" and "decision_function" each a stage that takes the values.

    A regressor predicts `output_shape` for each row, from pairs of values if `complex_output`.

    With `feature_names`, the columns of a table are matched by name. `categories` lists the texts
    of each nominal column, which the stages see as codes. `unused_columns` are never read.
    """

    __slots__ = ("_classes", "_heads", "_is_complex", "_multilabel", "_output_shape")

    def __init__(
        self,
        layers: Iterable[Stage],
        *,
        classes: Any = None,
        multilabel: bool = False,
        heads: Mapping[str, Stage] | None = None,
        output_shape: Iterable[int] | None = None,
        complex_output: bool = False,
        feature_names: Iterable[str] | None = None,
        categories: Mapping[Any, Iterable[str]] | None = None,
        unused_columns: Iterable[Any] = (),
    ) -> None:
        stages, heads = as_stages(layers), dict(heads or {})
        width = stages[0].n_inputs
        schema = stages[0]._schema.extended(width, feature_names, categories, unused_columns)
        numbers, texts, misfit = schema.as_options(width)
        shape = _checked_shape(output_shape, complex_output, stages[-1].n_outputs)
        if classes is not None:
            if shape is not None:
                raise ValueError("a classifier has no output_shape or complex_output")
            classes = _as_classes(classes)
            texts["classes"], texts["class_types"], odd_class = spell(classes)
            numbers["class_numbers"], misfit = as_numbers(classes), misfit or odd_class
        numbers["output_shape"] = None if shape is None else np.array(shape, np.float64)
        texts["output_type"] = "complex" if complex_output else None
        texts["decision"] = "multilabel" if multilabel else None
        texts["heads"] = tuple(map(str, heads))

        self._create(
            "Network",
            {name: value for name, value in numbers.items() if value is not None},
            {name: value for name, value in texts.items() if value or name == "classes"},
            stages + (as_stages(heads.values()) if heads else ()),
        )
        self._layers, self._heads, self._schema, self._misfit = stages, heads, schema, misfit
        self._classes: Array | None = classes
        self._multilabel = bool(multilabel)
        self._output_shape, self._is_complex = shape, bool(complex_output)

    def _restore(self) -> None:
        super()._restore()
        options = self._options()
        names = np.ravel(options.get("heads", ())).tolist()
        n_layers = len(self._layers) - len(names)
        self._heads = dict(zip(names, self._layers[n_layers:], strict=True))
        self._layers = self._layers[:n_layers]
        self._classes = None
        if "classes" in options:
            labels = read_labels(options["classes"], options.get("class_types", ()))
            self._classes = _as_classes(labels)
        self._multilabel = "decision" in options
        self._is_complex = options.get("output_type") == "complex"
        shape = map(int, np.ravel(options["output_shape"])) if "output_shape" in options else None
        self._output_shape = _checked_shape(shape, self._is_complex, self.n_outputs)

    @property
    def classes_(self) -> Array | None:
        """A classifier's labels, in the order of predict_proba's columns."""
        return None if self._classes is None else self._classes.view()

    @property
    def multilabel(self) -> bool:
        return self._multilabel

    @property
    def heads(self) -> dict[str, Stage]:
        return dict(self._heads)

    def predict(self, X: Any) -> Any:
        """Labels (n_rows,), a multilabel indicator matrix, or a regressor's values.

        A single output gives shape (n_rows,). Like the other prediction methods, and unlike
        `net(X)`, it raises ValueError for a row that holds or leads to NaN or infinity.
        """
        if is_lazy(X):
            return map_rows(self.predict, X, self._classes)
        if self._classes is not None:
            indices = self._label_indices(X)
            return indices if self._multilabel else self._classes.take(indices.ravel())
        values = self._predictions(X)
        if self._output_shape is None:
            return _drop_single_column(values)
        if self._is_complex:
            values = values.view(np.result_type(values, np.complex64))
        return values.reshape(len(values), *self._output_shape)

    def predict_proba(self, X: Any) -> Any:
        """The probability of each class, (n_rows, n_classes)."""
        if is_lazy(X):
            return map_rows(self.predict_proba, X, self._classes)
        return self._probabilities(X)

    def decision_function(self, X: Any) -> Any:
        """A classifier's scores: its head's, the logits of its probabilities, or else its values.

        A single output gives shape (n_rows,).
        """
        if is_lazy(X):
            return map_rows(self.decision_function, X)
        return _drop_single_column(self._scores(X))

    def astype(self, dtype: DTypeLike) -> Network:
        return self._recipe()(
            layers=[stage.astype(dtype) for stage in self._layers],
            heads={method: head.astype(dtype) for method, head in self._heads.items()},
        )

    def _walk(self) -> Iterator[Stage]:
        yield from super()._walk()
        for head in self._heads.values():
            yield from head._walk()

    def _trace(self, row: Array, origins: Origins) -> Origins:
        for stage in self._layers:
            origins, row = stage._trace(row, origins), stage(row)
        return origins

    def _recipe(self) -> partial[Network]:
        given = {
            "heads": self._heads,
            "complex_output": self._is_complex,
            "categories": self.categories,
            "unused_columns": self.unused_columns,
        }
        # Only what is in use, for the sake of a subclass that takes no more.
        settings: dict[str, Any] = {name: value for name, value in given.items() if value}
        if self._output_shape is not None:
            settings["output_shape"] = self._output_shape
        return partial(
            type(self),
            layers=self._layers,
            classes=self._classes,
            multilabel=self._multilabel,
            feature_names=self.feature_names,
            **settings,
        )
