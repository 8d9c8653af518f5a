"""Output functions and their derivatives, on arrays of any shape.

There is one function for each output function in the catalogue, such as
`logistic(x, s=1.0, out=None)`. float32 stays float32 and everything else gives float64. A pandas
Series or DataFrame keeps its labels. `out` has the result's shape and dtype, and may be x.
"""

import inspect
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from fasttf import _inputs
from fasttf._catalogue import OUTPUTS, OutputKind, look_up
from fasttf._core.engine import Output, output_function

__all__ = ["derivative", *OUTPUTS]


def derivative(name: str, x: Any, *args: Any, **keywords: Any) -> Any:
    """The derivative with respect to x of the output function `name`, with the same arguments.

    softmax and log_softmax also need `g`, the gradient of their result. With `f = softmax(x)`, they
    give `f * (g - sum(f * g))` and `g - f * sum(g)`.
    """
    return look_up(_DERIVATIVES, name, "output function")(x, *args, **keywords)


def _bind_positional(kind: OutputKind, args: tuple[Any, ...], keywords: dict[str, Any]) -> None:
    names = [*kind.parameters, "out"]
    if len(args) > len(names):
        raise TypeError(f"{kind.name} takes only x, {', '.join(names)}")
    for name, value in zip(names, args, strict=False):
        if name in keywords:
            raise TypeError(f"{kind.name} got two values for {name}")
        keywords[name] = value


def _along_rows(
    name: str, is_derivative: bool, x: Any, out: Any, keywords: dict[str, Any]
) -> _inputs.Array:
    rows = _inputs.as_floats(x, "x")
    if not (rows.ndim == 2 and rows.flags.f_contiguous and rows.flags.aligned):
        rows = _inputs.as_dense_floats(rows, "x")
    if rows.ndim == 0:
        raise ValueError(f"{name} works along the last axis, but x is a scalar")
    gradient = None
    if is_derivative:
        if "g" not in keywords:
            raise ValueError(f"{name}'s derivative is a matrix; pass the gradient g to multiply by")
        gradient = _inputs.as_dense_floats(keywords.pop("g"), "g", rows.dtype)
        if gradient.shape != rows.shape:
            raise ValueError(f"g must have the shape of x, {rows.shape}, got {gradient.shape}")
    output = Output(name, _inputs.as_parameters(name, keywords, {}), is_derivative)
    return output.map_rows(rows, gradient, out)


def _evaluate(
    kind: OutputKind,
    is_derivative: bool,
    x: Any,
    args: tuple[Any, ...],
    out: Any,
    keywords: dict[str, Any],
) -> Any:
    if out is not None:
        keywords["out"] = out
    _bind_positional(kind, args, keywords)
    out = keywords.pop("out", None)
    if kind.name in ("softmax", "log_softmax"):
        result = _along_rows(kind.name, is_derivative, x, out, keywords)
    else:
        parameters = _inputs.as_parameters(kind.name, keywords, kind.parameters)
        result = Output(kind.name, parameters, is_derivative).map(_inputs.as_reals(x, "x"), out)
    if out is not None or not _inputs.is_pandas(x):
        return result
    return _inputs.labelled_like(x, result)


def _define(kind: OutputKind, is_derivative: bool) -> Callable[..., Any]:
    function = output_function(kind.name, is_derivative, partial(_evaluate, kind, is_derivative))
    defaults = {"x": inspect.Parameter.empty, **kind.parameters, "out": None}
    function.__name__ = function.__qualname__ = kind.name
    function.__module__ = __name__
    function.__doc__ = kind.formula
    function.__dict__["__signature__"] = inspect.Signature(
        [
            inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default)
            for name, default in defaults.items()
        ]
    )
    return function


_DERIVATIVES = {name: _define(kind, True) for name, kind in OUTPUTS.items()}
globals().update({name: _define(kind, False) for name, kind in OUTPUTS.items()})

if TYPE_CHECKING:

    def __getattr__(name: str) -> Callable[..., Any]: ...
