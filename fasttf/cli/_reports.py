"""Reports as JSON."""

import dataclasses
import json
import math
from typing import Any


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        names = [field.name for field in dataclasses.fields(value)]
        names += [name for name, own in vars(type(value)).items() if isinstance(own, property)]
        value = {name: getattr(value, name) for name in names if not name.startswith("_")}
    if isinstance(value, dict):
        return {str(key): _plain(own) for key, own in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(own) for own in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def print_json(report: Any) -> None:
    """JSON has no NaN or infinity, so they become null and text."""
    print(json.dumps(_plain(report), indent=2, default=str))
