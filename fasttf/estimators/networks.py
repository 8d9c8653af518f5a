"""Networks as a classifier and a regressor."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import _safe_indexing, check_array, check_random_state
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from fasttf._core.engine import is_lazy
from fasttf._inputs import Array, float_dtype
from fasttf._statistics import evenly
from fasttf._targets import read_weights
from fasttf._trees import layers_of
from fasttf.activation import Activation
from fasttf.containers import Concat
from fasttf.estimators import _rule_units
from fasttf.estimators._checks import checked_input, checked_labels, require_y
from fasttf.estimators._hidden import STEP_LIKE, hidden_stages
from fasttf.estimators._preparation import preparation
from fasttf.initialization import initialize
from fasttf.layer import Layer
from fasttf.network import Network
from fasttf.scale import Scale
from fasttf.stage import checked_count
from fasttf.training import History, Interrupted, train

_SOLVERS = "auto", "adam", "sgd", "lbfgs", "ridge"
_TRAINING_SETTINGS = "epochs", "learning_rate", "weight_decay", "noise"
_MOST_ROWS_SEEN = 4_000_000
_PILOT_ROWS, _PILOT_STEPS, _PRIOR_PRECISION = 16_000, 250, 6
_USUAL_RIDGE, _LBFGS_ITERATIONS = 0.1, 200


_Recipe = tuple[Network, dict[str, Any]]


class _TransferEstimator(BaseEstimator):  # type: ignore[misc]
    _USUAL_NOISE: float
    _LEAST_STEPS: int
    hidden: Any
    solver: str
    epochs: int | None
    batch_size: int
    learning_rate: Any
    weight_decay: float | None
    noise: float | None
    early_stopping: bool
    validation_fraction: float
    patience: int
    centers: str | None
    nominal: Sequence[Any] | None
    missing: str
    dtype: Any
    random_state: Any
    verbose: bool

    def _keep(self, settings: dict[str, Any]) -> None:
        self.__dict__.update((name, settings[name]) for name in self._get_param_names())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _chosen_solver(self) -> str:
        if self.solver not in _SOLVERS:
            raise ValueError(f"solver must be one of {', '.join(_SOLVERS)}, got {self.solver!r}")
        if self.solver != "auto":
            return self.solver
        stages = hidden_stages(self.hidden, 1, float, False)
        last = layers_of(Concat(stages[-1:])) if stages else []
        return "ridge" if last and all(layer.name in STEP_LIKE for layer in last) else "adam"

    def _count_epochs(self, n_rows: int, solver: str) -> int:
        if solver == "lbfgs":
            return _LBFGS_ITERATIONS
        least = self._LEAST_STEPS / math.ceil(n_rows / checked_count(self.batch_size, "batch_size"))
        return math.ceil(max(least, min(math.sqrt(n_rows), max(_MOST_ROWS_SEEN / n_rows, 5))))

    def _recipe(self, core: Network, rows: Array, y: Array, weights: Any) -> _Recipe:
        """The network to start from, and the settings of `train` that suit the task."""
        raise NotImplementedError

    def _whole(self, prepare: Network, core: Network) -> Network:
        """The network that takes raw rows and gives the final answers."""
        raise NotImplementedError

    def _fit_network(
        self, X: Any, y: Array, weights: Any, last: tuple[str, int], **settings: Any
    ) -> None:
        if self.missing not in ("impute", "marginalize"):
            raise ValueError(f"missing must be 'impute' or 'marginalize', got {self.missing!r}")
        solver, imputes = self._chosen_solver(), self.missing == "impute"
        if weights is not None and not weights.all():
            counted = np.flatnonzero(weights)
            X, y, weights = _safe_indexing(X, counted), y[counted], weights[counted]
        prepare, precision = preparation(X, self.nominal, imputes)
        dtype = precision if self.dtype is None else float_dtype(self.dtype)
        rows = prepare(X).astype(dtype, copy=False)
        stages = hidden_stages(self.hidden, prepare.n_outputs, dtype, not imputes)
        head = Layer(last[0], (stages or [prepare])[-1].n_outputs, last[1], 0, dtype)
        generator = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        ridge = _USUAL_RIDGE if self.weight_decay is None else self.weight_decay
        core = initialize(
            Network([*stages, head], **settings),
            rows,
            y,
            generator,
            centers=self.centers or ("samples" if getattr(self, "crisp", False) else "kmeans"),
            ridge=ridge if solver == "ridge" else None,
            sample_weight=weights,
        )
        history = History()
        try:
            if solver != "ridge":
                core, history = self._train(core, rows, y, weights, solver, generator)
        except Interrupted as stop:
            self._adopt(self._whole(prepare, stop.network), stop.history)
            raise
        self._adopt(self._whole(prepare, core), history)

    def _train(
        self, core: Network, rows: Array, y: Array, weights: Any, solver: str, generator: Any
    ) -> tuple[Network, History]:
        usual: dict[str, Any] = {
            "epochs": self._count_epochs(len(rows), solver),
            "noise": 0 if solver == "lbfgs" else self._USUAL_NOISE,
        }
        chosen = {name: getattr(self, name) for name in _TRAINING_SETTINGS}
        core, special = self._recipe(core, rows, y, weights)
        return train(
            core,
            rows,
            y,
            optimizer=solver,
            batch_size=self.batch_size,
            seed=generator,
            sample_weight=weights,
            validation=float(self.validation_fraction) if self.early_stopping else None,
            patience=self.patience if self.early_stopping else None,
            progress=bool(self.verbose),
            **usual
            | special
            | {name: value for name, value in chosen.items() if value is not None},
        )

    def _adopt(self, network: Network, history: Any) -> None:
        self.network_, self.history_, self.n_iter_ = network, history, len(history.loss)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "network_")

    def _ask(self, method: str, X: Any) -> Array:
        check_is_fitted(self)
        is_plain = type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and len(X)
        fits = is_plain and X.shape[1] == self.n_features_in_ and not self.network_._schema.names
        if not (fits or is_lazy(X)):
            X = checked_input(self, X, is_fitting=False)
        answer: Array = getattr(self.network_, method)(X)
        return answer

    def predict(self, X: Any) -> Array:
        return self._ask("predict", X)


def _flat(prepare: Network, core: Network, *ends: Scale, **settings: Any) -> Network:
    (stage,) = prepare.layers
    firsts = stage.layers if isinstance(stage, Network) else [stage]
    return prepare._recipe()(layers=[*firsts, *core.layers, *ends], **settings)


class TransferClassifier(ClassifierMixin, _TransferEstimator):  # type: ignore[misc]
    """A classifier whose hidden units have any transfer function.

    `hidden` lists `(name, n_units)` or `(name, n_units, options)` to stack, and an inner list sets
    layers side by side. X may have nominal columns and gaps. The fitted `network_` takes raw rows,
    and can be saved. docs/training.md describes every setting.
    """

    _USUAL_NOISE, _LEAST_STEPS = 0.15, 250
    crisp: bool | float

    def __init__(
        self,
        hidden: Any = (("conical", 128),),
        *,
        solver: str = "auto",
        epochs: int | None = None,
        batch_size: int = 64,
        learning_rate: Any = None,
        weight_decay: float | None = None,
        noise: float | None = None,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        patience: int = 20,
        centers: str | None = None,
        nominal: Sequence[Any] | None = None,
        missing: str = "impute",
        crisp: bool | float = False,
        class_weight: Any = None,
        dtype: Any = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> TransferClassifier:
        self.__dict__.pop("network_", None)
        X = checked_input(self, X, is_fitting=True)
        self.classes_, indices, weights = checked_labels(self, X, y, sample_weight)
        n_classes = len(self.classes_)
        if n_classes == 1:
            raise ValueError("y has only 1 class, and a classifier needs two")
        width, heads = 1 if n_classes == 2 else n_classes, {}
        name = "logistic" if width == 1 else "softmax"
        if self._chosen_solver() == "ridge":
            if self.crisp:
                raise ValueError("crisp needs bicentral units, and the solver adam or sgd")
            name, heads = "linear", {"predict": Activation("step", 1)} if width == 1 else {}
        self._fit_network(X, indices, weights, (name, width), classes=range(n_classes), heads=heads)
        return self

    def _recipe(self, core: Network, rows: Array, y: Array, weights: Any) -> _Recipe:
        if not self.crisp:
            return core, {}
        epochs = math.ceil(_rule_units.STEPS / math.ceil(len(rows) / self.batch_size))
        settings = _rule_units.SETTINGS | {"epochs": epochs, "crisp": self.crisp}
        return _rule_units.with_classes(core, rows, y), settings

    def _whole(self, prepare: Network, core: Network) -> Network:
        return _flat(prepare, core, classes=self.classes_, heads=core.heads)

    @available_if(lambda self: self._chosen_solver() != "ridge")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        return self._ask("predict_proba", X)

    def decision_function(self, X: Any) -> Array:
        return self._ask("decision_function", X)


class TransferRegressor(RegressorMixin, _TransferEstimator):  # type: ignore[misc]
    """A regressor with the settings of TransferClassifier. It scales its targets itself."""

    _USUAL_NOISE, _LEAST_STEPS = 0.0, 1500

    def __init__(
        self,
        hidden: Any = (("gelu", 128),),
        *,
        solver: str = "auto",
        epochs: int | None = None,
        batch_size: int = 64,
        learning_rate: Any = None,
        weight_decay: float | None = None,
        noise: float | None = None,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        patience: int = 20,
        centers: str | None = None,
        nominal: Sequence[Any] | None = None,
        missing: str = "impute",
        dtype: Any = None,
        random_state: Any = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> TransferRegressor:
        self.__dict__.pop("network_", None)
        X = checked_input(self, X, is_fitting=True)
        require_y(self, y)
        targets = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        check_consistent_length(X, targets)
        columns = targets.reshape(len(targets), -1)
        weights = read_weights(sample_weight, len(targets))
        counted = columns if weights is None else columns[weights > 0]
        means, spreads = counted.mean(axis=0), counted.std(axis=0)
        self._unscaling = Scale(factor=spreads, shift=means), targets.shape[1:]
        standard = (columns - means) / np.where(spreads > 0, spreads, 1)
        self._fit_network(X, standard, weights, ("linear", columns.shape[1]))
        return self

    def _recipe(self, core: Network, rows: Array, y: Array, weights: Any) -> _Recipe:
        """A normal prior on the weights, against the noise that a short run leaves unexplained."""
        if self.weight_decay is not None:
            return core, {}
        some = np.arange(len(rows))[evenly(len(rows), _PILOT_ROWS)]
        epochs = min(_PILOT_ROWS // len(some), _PILOT_STEPS)
        shares = None if weights is None else weights[some]
        history = train(
            core, rows[some], y[some], epochs=epochs, sample_weight=shares, progress=False
        )[1]
        variance = 2 * history.loss[-1] / core.n_outputs
        return core, {"weight_decay": _PRIOR_PRECISION * variance / len(rows)}

    def _whole(self, prepare: Network, core: Network) -> Network:
        unscale, shape = self._unscaling
        return _flat(prepare, core, unscale, output_shape=shape)
