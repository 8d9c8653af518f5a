"""Estimators that hold other estimators, and which translator each kind gets."""

from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from fasttf._inputs import FLOAT64, precision_of
from fasttf.activation import Activation
from fasttf.columns import Select
from fasttf.containers import Concat
from fasttf.importers.expansions import added, joined
from fasttf.importers.scikit_learn.context import Context, refusal
from fasttf.importers.scikit_learn.dense import DENSE_MODELS
from fasttf.importers.scikit_learn.gaussian_process import process_mean
from fasttf.importers.scikit_learn.kernel_machines import CLUSTERERS, KERNEL_MACHINES
from fasttf.importers.scikit_learn.transformers import TRANSFORMERS, Step, selection
from fasttf.importers.translation import Precision
from fasttf.network import Network
from fasttf.scale import Scale
from fasttf.stage import Origins, Stage
from fasttf.voting import Shares

_PREDICTORS = DENSE_MODELS | KERNEL_MACHINES | {GaussianProcessRegressor: process_mean}
_KNOWN = {*_PREDICTORS, *TRANSFORMERS, ColumnTransformer, CalibratedClassifierCV}


def _unwrapped(model: Any) -> list[Any]:
    if type(model) is Pipeline:
        return [step for _, part in model.steps for step in _unwrapped(part)]
    if type(model) is FrozenEstimator:
        return _unwrapped(model.estimator)
    if isinstance(model, BaseSearchCV) and type(model).__module__.startswith("sklearn."):
        if not model.refit:
            raise refusal(model, "with refit=False: it keeps no best estimator")
        check_is_fitted(model)
        return _unwrapped(model.best_estimator_)
    return [] if model is None or model == "passthrough" else [model]


def steps_of(model: Any) -> list[Any]:
    """The estimators that a row goes through, each of a known kind and fitted."""
    steps = _unwrapped(model)
    for step in steps:
        if type(step) not in _KNOWN:
            raise TypeError(f"cannot convert {type(step).__name__}: fasttf does not model it")
    for step in steps:
        check_is_fitted(step)
    return steps


def source_precision(model: Any) -> Precision:
    """Kernel machines have large weights that cancel, so they always count as float64."""
    last: Any = next(reversed(steps_of(model)), None)
    if type(last) is CalibratedClassifierCV:
        return source_precision(last.calibrated_classifiers_[0].estimator)
    fitted = vars(last) if last is not None else {}
    for name in ("coefs_", "coef_", "cluster_centers_", "components_"):
        if name in fitted:
            return precision_of((fitted[name][0] if name == "coefs_" else fitted[name]).dtype)
    return FLOAT64


def _branches(transformer: Any, origins: Origins, context: Context) -> Step:
    branches, results, width = [], [], len(origins)
    for name, part, _ in transformer.transformers_:
        columns = [int(i) % width for i in transformer._transformer_to_input_indices[name]]
        if part == "drop" or not columns:
            continue
        stages, own = _prepare(steps_of(part), [origins[i] for i in columns], context)
        weight = (transformer.transformer_weights or {}).get(name)
        if weight is not None:
            stages.append(Scale(factor=np.full(len(own), weight)))
            own = context.consume(own, len(own))
        branches.append(joined(selection(width, columns) + stages or [Select(width, columns)]))
        results += own
    if not branches:
        raise refusal(transformer, "when it drops every column")
    stage = branches[0] if len(branches) == 1 else Concat(branches)
    # Even of all its columns, since a Select is what lets a table have others.
    return [stage] if stage._schema.selects else [Select(width, range(width)), stage], results


def _prepare(steps: list[Any], origins: Origins, context: Context) -> Step:
    stages: list[Stage] = []
    for step in steps:
        if type(step) in CLUSTERERS:
            own = list(_PREDICTORS[type(step)](step, context).layers)
            origins = context.consume(origins, own[-1].n_outputs)
        else:
            translator = _branches if type(step) is ColumnTransformer else TRANSFORMERS[type(step)]
            own, origins = translator(step, origins, context)
        stages += own
    return stages, origins


def _curve_of_logit(width: int, column: int, a: float, b: float, least: float) -> Network:
    """1 / (1 + exp(a logit(p) + b)), as the share of one power of p or 1 - p beside the other."""
    order = slice(None, None, 1 if a < 0 else -1)
    pair = Scale(factor=[1, -1][order], shift=[0, 1][order], clip=(least, 1 - least))
    powers = [Activation("power", 2, p=abs(a)), Scale(factor=[1, np.exp(b)])]
    return Network([Select(width, [column] * 2), pair, *powers, Shares(2), Select(2, [0])])


def _calibrated_fold(fold: Any, origins: Origins, context: Context) -> list[Stage]:
    base, k = as_network(fold.estimator, origins, context), len(fold.classes)
    method = "predict_proba" if hasattr(fold.estimator, "predict_proba") else "decision_function"
    stages = [*base.layers, *([base.heads[method]] if method in base.heads else [])]
    slopes, offsets = np.transpose([(curve.a_, curve.b_) for curve in fold.calibrators])
    width = stages[-1].n_outputs
    if method == "predict_proba":
        columns = [width - 1] if width <= 2 else range(len(slopes))
        least = float(np.finfo(source_precision(fold.estimator)).eps)
        curves = zip(columns, slopes, offsets, strict=True)
        stages += [Concat([_curve_of_logit(width, *curve, least) for curve in curves])]
    else:
        stages += selection(width, list(range(len(slopes))))
        stages += [Scale(factor=-slopes, shift=-offsets), Activation("logistic", len(slopes))]
    if k == 2:
        return stages
    known = np.searchsorted(fold.classes, fold.estimator.classes_).tolist()[: len(slopes)]
    if len(known) < k:  # a class that this fold never saw gets 0
        places = [known.index(i) if i in known else 0 for i in range(k)]
        stages += [Select(len(slopes), places), Scale(factor=[i in known for i in range(k)])]
    return [*stages, Shares(k)]


def _calibrated(model: Any, origins: Origins, context: Context) -> Network:
    if model.method != "sigmoid":
        raise refusal(model, f"with method={model.method!r}: only 'sigmoid' is modelled")
    folds = [_calibrated_fold(fold, origins, context) for fold in model.calibrated_classifiers_]
    width = folds[0][-1].n_outputs
    mean = [*added(folds), Scale(factor=np.full(width, 1 / len(folds)))]
    heads = dict.fromkeys(("predict", "predict_proba"), Activation("identity", width))
    return Network(mean, classes=model.classes_, heads=heads)


def as_network(model: Any, origins: Origins | None, context: Context) -> Network:
    """`origins` is None for the model's own input."""
    steps = steps_of(model)
    last = steps[-1] if steps else None
    head = _PREDICTORS[type(steps.pop())](last, context) if type(last) in _PREDICTORS else None
    widths = [step.n_features_in_ for step in steps if hasattr(step, "n_features_in_")]
    widths += [head.n_inputs] if head else []
    if not widths:
        raise refusal(model, "with no step that knows its columns")
    origins = origins or list(range(widths[0]))
    is_calibrated = type(last) is CalibratedClassifierCV
    stages, origins = _prepare(steps[:-1] if is_calibrated else steps, origins, context)
    if is_calibrated:
        head = _calibrated(last, origins, context)
    else:
        context.consume(origins)
    if head is None:
        return Network(stages or [Activation("identity", len(origins))])
    return head._recipe()(layers=[*stages, *head.layers])
