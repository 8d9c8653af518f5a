"""Reads a model, and the weights that it keeps beside itself."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError
from onnx import external_data_helper

_OTHER_FORMATS = {
    b"\x89FTF": "it is a fasttf model already; open it with fasttf.load",
    b"PK\x03\x04": "it is a zip archive, such as a .pt or .keras file; export the model to ONNX",
    b"\x89HDF": "it is an HDF5 file; export the model to ONNX",
    **{
        bytes([0x80, protocol]): "it is a pickle; load it in Python and call fasttf.convert"
        for protocol in range(2, 6)
    },
}


def tensors_of(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    yield from model.graph.initializer
    for node in model.graph.node:
        yield from (attribute.t for attribute in node.attribute if attribute.HasField("t"))


def _parse(path: Path) -> onnx.ModelProto:
    data, model = path.read_bytes(), onnx.ModelProto()
    problem = next((why for start, why in _OTHER_FORMATS.items() if data.startswith(start)), None)
    if problem is None:
        try:
            model.ParseFromString(data)
        except DecodeError:
            model.Clear()
        # The opsets follow the graph, so a file that ends between two fields lacks them.
        if model.HasField("graph") and model.opset_import:
            return model
        problem = "it is another kind of file, or is damaged or cut short"
    raise ValueError(f"{str(path)!r} is not an ONNX model: {problem}")


def _load_side_file(tensor: onnx.TensorProto, folder: Path | None) -> None:
    name = next((entry.value for entry in tensor.external_data if entry.key == "location"), "")
    subject = f"the model keeps weights in {name!r}"
    if folder is None:
        raise ValueError(f"{subject}, which was not loaded with it; pass the model's path")
    if not (folder / name).resolve().is_relative_to(folder):
        raise ValueError(f"{subject}, which is outside its folder")
    if not (folder / name).is_file():
        raise FileNotFoundError(f"{subject}, which is missing from its folder")
    try:
        external_data_helper.load_external_data_for_tensor(tensor, str(folder))
    except (ValueError, onnx.checker.ValidationError) as error:
        raise ValueError(f"{subject}, which cannot be read: {str(error)!r}") from None


def read_model(source: Any) -> onnx.ModelProto:
    """A model that holds all its weights, and that the caller may change."""
    if isinstance(source, onnx.ModelProto):
        model, folder = onnx.ModelProto(), None
        model.CopyFrom(source)
    elif isinstance(source, (str, os.PathLike)):
        path = Path(os.fsdecode(source))
        model, folder = _parse(path), path.parent.resolve()
    else:
        raise TypeError(f"cannot convert {type(source).__name__}: ONNX's must be a ModelProto")
    for tensor in tensors_of(model):
        if external_data_helper.uses_external_data(tensor):
            _load_side_file(tensor, folder)
    return model
