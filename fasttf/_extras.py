"""Optional dependencies."""

import importlib.util


def require(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise ModuleNotFoundError(
            f'this needs {module}: run pip install ".[{extra}]" in a checkout of fasttf',
            name=module,
        )
