"""skl2onnx, whose release 1.20 imports two classes that scikit-learn no longer has."""

from unittest.mock import patch

from sklearn import linear_model

__all__ = ["to_onnx"]

_REMOVED = "PassiveAggressiveClassifier", "PassiveAggressiveRegressor"

with patch.multiple(linear_model, create=True, **{name: type(name, (), {}) for name in _REMOVED}):
    from skl2onnx import to_onnx
