"""Writes api.md from the signatures and docstrings of the public names."""

import dataclasses
import importlib
import inspect
import re
from pathlib import Path

from fasttf.stage import Stage

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# API reference

Every public Python name, written from the code by `docs/make_api.py`. `help(name)` says more.
[`fasttf.h`](../csrc/include/fasttf.h) is the reference for C, and `fasttf COMMAND --help` for the
commands.
"""

# Each with the page that explains it.
MODULES = {
    "fasttf": "networks",
    "fasttf.outputs": "outputs",
    "fasttf.distance": "distances",
    "fasttf.estimators": "training",
    "fasttf.training": "training",
    "fasttf.transforms": "layers",
    "fasttf.voting": "networks",
    "fasttf.analysis": "analysis",
    "fasttf.plot": "analysis",
    "fasttf.torch": "layers",
}
LIBRARIES = {"sklearn": "scikit-learn", "torch": "PyTorch"}
CONSTANTS = {"METRIC_NAMES": "The names of the metrics that need no fitting."}


def summary(thing):
    """The first sentence of its docstring."""
    text = thing.__doc__
    if not text or text.startswith(f"{thing.__name__}("):  # as records are given by default
        raise ValueError(f"{thing.__qualname__} needs a docstring")
    paragraph = " ".join(text.split("\n\n")[0].split())
    return re.split(r"(?<=\.) (?=[A-Z`])", paragraph)[0]


def call(name, function):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"`{name}{inspect.Signature(parameters)}`"


def fields_of(cls):
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls) if field.name[0] != "_"]
    return list(getattr(cls, "_fields", ()))


def members_of(cls):
    """Those that fasttf defines, less what every stage has and scikit-learn's metadata routing."""
    bases = [base for base in cls.__mro__ if base.__module__.startswith("fasttf")]
    names = {name for base in bases for name in vars(base) if name[0] != "_"}
    shared = dir(Stage) if Stage in bases[1:] else ()
    return sorted(name for name in names.difference(shared) if not name.endswith("_request"))


def class_lines(cls):
    packages = {base.__module__.partition(".")[0] for base in cls.__mro__}
    library = next((name for key, name in LIBRARIES.items() if key in packages), None)
    attributes, usual, lines = fields_of(cls), [], []
    for name in members_of(cls):
        if not inspect.isroutine(member := getattr(cls, name)):
            attributes.append(name)
        elif library and not member.__doc__:
            usual.append(call(f".{name}", member))
        else:
            lines.append(f"  - {call(f'.{name}', member)}: {summary(member)}")
    lists = {"Attributes": [f"`{name}`" for name in dict.fromkeys(attributes)]}
    lists[f"As in {library}"] = usual
    return [f"  - {title}: {', '.join(items)}" for title, items in lists.items() if items] + lines


def entry(name, thing):
    if name in CONSTANTS:
        return [f"- `{name}`: {CONSTANTS[name]}"]
    if not inspect.isclass(thing):
        is_formula = thing.__module__ == "fasttf.outputs" and name != "derivative"
        return [f"- {call(name, thing)}: {f'`{thing.__doc__}`' if is_formula else summary(thing)}"]
    is_given = fields_of(thing) or issubclass(thing, BaseException)  # and not built by users
    constructor = thing.__init__ if inspect.isfunction(thing.__init__) else lambda: None
    head = f"`{name}`" if is_given else call(name, constructor)
    return [f"- {head}: {summary(thing)}", *class_lines(thing)]


def current_page():
    lines, seen = [INTRODUCTION], set()
    for title, page in MODULES.items():
        module = importlib.import_module(title)
        lines += [f"## {title}", "", f"See [{page}.md]({page}.md).", ""]
        for name in module.__all__:
            if not inspect.ismodule(thing := getattr(module, name)) and id(thing) not in seen:
                seen.add(id(thing))
                lines += entry(name, thing)
        if title == "fasttf":
            lines += ["", "### Every stage", "", f"- `stage(X, out=None)`: {summary(Stage)}"]
            lines += class_lines(Stage)
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    PAGE.write_text(current_page())
