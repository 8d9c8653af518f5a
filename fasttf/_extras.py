"""Optional dependencies."""

import importlib.util

# For those who installed a wheel, and so have no checkout to take an extra from.
_PACKAGES = {"sklearn": "scikit-learn", "plot": "matplotlib", "tables": "duckdb pyarrow"}


def require(module: str, extra: str) -> None:
    if importlib.util.find_spec(module) is None:
        raise ModuleNotFoundError(
            f"this needs {module}: run pip install {_PACKAGES.get(extra, extra)}, or "
            f'pip install ".[{extra}]" in a checkout of fasttf',
            name=module,
        )
