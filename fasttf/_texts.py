"""A Polars or PyArrow column of text, left to its own library so that no cell becomes an object."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _is_arrow(column: Any) -> bool:
    return type(column).__module__.startswith("pyarrow")


def holds_text(column: Any) -> bool:
    if _is_arrow(column):
        is_coded = str(column.type).startswith("dictionary")
        return str(column.type.value_type if is_coded else column.type) in (
            "string",
            "large_string",
        )
    polars = sys.modules.get("polars")
    if polars is None or not isinstance(column, polars.Series):
        return False
    return column.dtype in (polars.String, polars.Categorical, polars.Enum)


class Texts:
    dtype = np.dtype("T")

    def __init__(self, column: Any) -> None:
        # Declared categories may repeat, be null or be unused, so they are found anew.
        self._column = column.cast("large_string" if _is_arrow(column) else str)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.asarray(self._column, object)

    def factorized(self, missing: int) -> tuple[list[Any], NDArray[Any]]:
        """The texts in the order of their first rows, and each row's place among them."""
        column = self._column
        if _is_arrow(column):
            coded = getattr(column, "combine_chunks", lambda: column)().dictionary_encode()
            texts, places = coded.dictionary.to_pylist(), coded.indices
        else:
            texts = column.drop_nulls().unique(maintain_order=True).to_list()
            places = column.cast(sys.modules["polars"].Enum(texts)).to_physical().cast(int)
        return texts, np.asarray(places.fill_null(missing), np.intp)
