"""An output function as a stage of its own."""

from typing import Any

from fasttf._catalogue import OUTPUTS, frozen_options, look_up
from fasttf._inputs import as_parameters
from fasttf.stage import Stage, checked_count


class Activation(Stage, stored=True):
    """Any function of `fasttf.outputs` with its parameters, in the precision of its input."""

    __slots__ = ()

    def __init__(self, name: str, n_inputs: int, **parameters: Any) -> None:
        kind = look_up(OUTPUTS, name, "output function")
        values = as_parameters(name, parameters, kind.parameters)
        values["n_inputs"] = checked_count(n_inputs, "n_inputs")
        self._create("Activation", values, {"function": name})

    @property
    def name(self) -> str:
        return str(self._options()["function"])

    @property
    def options(self) -> dict[str, Any]:
        return frozen_options(self._options(), OUTPUTS[self.name].parameters)

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"Activation({self.name!r}, {self.n_inputs}{options})"
