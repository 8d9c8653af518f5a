"""The steps that prepare columns. Each gives its stages, and the origins of their columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import decomposition, impute, preprocessing

from fasttf._codes import category_text
from fasttf._inputs import FLOAT32, is_missing
from fasttf.columns import Impute, OneHot, Select
from fasttf.containers import Concat
from fasttf.importers.expansions import joined
from fasttf.importers.scikit_learn.context import NEVER, Context, dense, refusal
from fasttf.layer import Layer
from fasttf.scale import Scale
from fasttf.stage import Origins, Stage

Step = tuple[list[Stage], Origins]


def selection(width: int, columns: list[int]) -> list[Stage]:
    return [] if columns == list(range(width)) else [Select(width, columns)]


def _scaling(
    origins: Origins, context: Context, center: Any = None, spread: Any = None, **others: Any
) -> Step:
    center = np.zeros(len(origins)) if center is None else center
    others |= {} if spread is None else {"factor": 1 / dense(spread)}
    return [Scale(center, **others)], context.consume(origins, len(origins))


def _standard_scaler(scaler: Any, origins: Origins, context: Context) -> Step:
    center = scaler.mean_ if scaler.with_mean else None
    return _scaling(origins, context, center, scaler.scale_ if scaler.with_std else None)


def _robust_scaler(scaler: Any, origins: Origins, context: Context) -> Step:
    return _scaling(origins, context, scaler.center_, scaler.scale_)


def _min_max_scaler(scaler: Any, origins: Origins, context: Context) -> Step:
    clip = scaler.feature_range if scaler.clip else None
    return _scaling(origins, context, factor=scaler.scale_, shift=scaler.min_, clip=clip)


def _max_abs_scaler(scaler: Any, origins: Origins, context: Context) -> Step:
    clip = (-1, 1) if scaler.get_params().get("clip") else None
    return _scaling(origins, context, spread=scaler.scale_, clip=clip)


def _pca(pca: Any, origins: Origins, context: Context) -> Step:
    w = dense(pca.components_)
    context.has_narrow_steps |= pca.components_.dtype == FLOAT32
    if pca.whiten:
        least = np.finfo(pca.explained_variance_.dtype).eps
        w = w / np.maximum(np.sqrt(dense(pca.explained_variance_)), least)[:, None]
    stages = [Scale(dense(pca.mean_).ravel()), Layer.from_params("linear", context.dtype, w=w)]
    return stages, context.consume(origins, len(w))


def _fill(imputer: Any, origin: int | None, value: Any, context: Context) -> float:
    mark = imputer.missing_values
    seeks_nan = isinstance(mark, (float, np.floating)) and np.isnan(mark)
    # Among objects, it does not take None for NaN.
    if origin in context.nones and seeks_nan and imputer.statistics_.dtype == object:
        context.nan_fills[origin] = value
        return NEVER
    return context.as_number(imputer, origin, value)


def _imputer(imputer: Any, origins: Origins, context: Context) -> Step:
    marks = [context.as_number(imputer, origin, imputer.missing_values) for origin in origins]
    kept = [i for i, value in enumerate(imputer.statistics_) if not is_missing(value)]
    if not kept:
        raise refusal(imputer, "when all its columns are empty")
    values = imputer.statistics_[kept]
    if values.dtype.kind == "f":  # as it rounds them
        values = values.astype(imputer._fill_dtype)
    fills = [_fill(imputer, origins[i], v, context) for i, v in zip(kept, values, strict=True)]
    # A fill of the wrong kind is as unknown to the next step as the gap that it would fill.
    pairs = [
        (0, NEVER) if fill == NEVER else (fill, marks[i])
        for i, fill in zip(kept, fills, strict=True)
    ]
    stages = [*selection(len(origins), kept), Impute(*np.transpose(pairs))]
    results = [origins[i] for i in kept]
    flagged = imputer.indicator_.features_.tolist() if imputer.add_indicator else []
    if not flagged:
        return stages, results
    flags = [*selection(len(origins), flagged), OneHot([[marks[i]] for i in flagged], "ignore")]
    results += context.consume([origins[i] for i in flagged], len(flagged))
    return [Concat([joined(stages), joined(flags)])], results


def _places(encoder: Any, column: int) -> tuple[list[int], str | int]:
    """Of each category's indicator, and the rule for unknown ones."""
    places = np.arange(len(encoder.categories_[column]))
    groups = (
        encoder._default_to_infrequent_mappings[column] if encoder._infrequent_enabled else None
    )
    places = places if groups is None else np.asarray(groups)
    rare = int(places.argmax())
    dropped = None if encoder.drop_idx_ is None else encoder._drop_idx_after_grouping[column]
    if dropped is not None:
        places = np.where(places == dropped, -1, places - (places > dropped))
    if encoder.handle_unknown == "error":
        return places.tolist(), "error"
    joins_rare = groups is not None and encoder.handle_unknown != "ignore"
    return places.tolist(), int(places[rare]) if joins_rare else "ignore"


def _encoder(encoder: Any, origins: Origins, context: Context) -> Step:
    categories = []
    for origin, known in zip(origins, encoder.categories_, strict=True):
        n_gaps = sum(map(is_missing, known))
        if n_gaps > 1:
            raise refusal(encoder, "with both None and NaN as categories; use one for all gaps")
        if origin is not None and any(value is None for value in known):
            context.encoded_nones.add(origin)
            if origin in context.nan_fills and context.nan_fills[origin] in known.tolist():
                reason = "after an imputer that fills NaN but not None; use NaN for all gaps"
                raise refusal(encoder, reason)
        is_empty = known.dtype == object and n_gaps == len(known)  # but may yet be given text
        if origin is not None and (is_empty or any(category_text(v) is not None for v in known)):
            context.encoded_texts.add(origin)
        if origin is not None and known.dtype == object:
            context.objects.add(origin)
        if origin is not None and is_empty:
            context.as_number(encoder, origin, "")
        categories.append([context.as_number(encoder, origin, value) for value in known])
    places, unknown = zip(*(_places(encoder, i) for i in range(len(origins))), strict=True)
    stage = OneHot(categories, unknown, places)
    return [stage], context.consume(origins, stage.n_outputs)


def _identity(transformer: Any, origins: Origins, _: Context) -> Step:
    if transformer.func is not None:
        raise refusal(transformer, "with a function of its own")
    return [], origins


TRANSFORMERS: dict[type, Callable[[Any, Origins, Context], Step]] = {
    preprocessing.StandardScaler: _standard_scaler,
    preprocessing.RobustScaler: _robust_scaler,
    preprocessing.MinMaxScaler: _min_max_scaler,
    preprocessing.MaxAbsScaler: _max_abs_scaler,
    preprocessing.OneHotEncoder: _encoder,
    preprocessing.FunctionTransformer: _identity,
    impute.SimpleImputer: _imputer,
    decomposition.PCA: _pca,
}
