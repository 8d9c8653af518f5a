"""Adds to tests/models/v1 a small file for whatever stage kinds none of its files has yet.

The files that are there stay as they are for good: they prove that old models still load.
"""

import json
import math
from itertools import count
from pathlib import Path

import numpy as np

import fasttf
from fasttf import Activation, Concat, Impute, Layer, Network, OneHot, Scale, Select, Sum
from fasttf.transforms import CircularInput, FunctionalLink, MinkowskiSphere
from fasttf.voting import Coupling, Shares, Votes

FOLDER = Path(__file__).parent.parent / "tests" / "models" / "v1"
ROWS = [[0, 1, 1], [1, 0, 1], [1, 1, 0], [0, 0, 1]]
LAYERS_PER_FILE = 8
METHODS = "__call__", "predict", "predict_proba", "decision_function"


def layer(name, n_inputs=3, n_units=2, dtype="float64", **options):
    drawn = Layer(name, n_inputs, n_units, 0, dtype, **options)
    rng = np.random.default_rng(1)
    arrays = {
        key: array if key == "direction" else array + rng.uniform(0.1, 0.3, array.shape)
        for key, array in drawn.params.items()
    }
    return Layer.from_params(name, dtype, **arrays, **drawn.options)


def with_options():
    return Concat(
        [
            layer("multistep", thresholds=[0, 1], levels=[3, 5, 4]),
            layer("s1", s=0.5),
            layer("gaussian", metric="minkowski", metric_params={"p": 3, "w": [1, 2, 3]}),
            layer("g3", metric="mahalanobis", metric_params={"VI": np.eye(3) + 0.25}),
            layer("radial", metric="cosine"),
            layer("bicentral", missing="marginalize"),
            layer("conical", b=2.0),
            layer("semi_bicentral", alpha=[0.1, 0.2]),
        ]
    )


def table_classifier():
    numbers = [Select(4, [0]), Impute([0.5]), Scale([0.5], 2, clip=(-3, 3))]
    nominal = [Select(4, [1, 2]), OneHot([[0, 1, 2, math.nan], [1, 0]], ["ignore", "error"])]
    return Network(
        [Concat([Network(numbers), Network(nominal)]), layer("softmax", 7, 3, "float32")],
        classes=["gr\u00fcn", "b", "c"],
        feature_names=["size", "colour", "flag", "id"],
        categories={"colour": ["red", "blue", "gr\u00fcn"]},
        unused_columns=["id"],
    )


def voting_classifier():
    heads = {
        "predict": Votes(3),
        "predict_proba": Network([Activation("logistic", 3, s=2), Coupling(3), Shares(3)]),
        "decision_function": Votes(3, graded=True),
    }
    pairs = Sum([layer("tanh", 3, 3), layer("linear", 3, 3)])
    return Network([pairs], classes=np.int16([7, -1, 3]), heads=heads)


def transformed_regressor():
    links = FunctionalLink(3, 2, 1, ["tanh"])
    inputs = Concat([links, CircularInput(3), MinkowskiSphere(3, 3, 2)])
    head = layer("linear", inputs.n_outputs, 4)
    return Network([inputs, head], output_shape=(2, 1), complex_output=True)


def samples(known):
    yield "options", with_options()
    yield "table", table_classifier()
    yield "voting", voting_classifier()
    yield "transforms", transformed_regressor()
    yield "multilabel", Network([layer("logistic")], classes=[False, True], multilabel=True)
    yield "binary", Network([layer("logistic", 3, 1)], classes=[None, 0.5], feature_names=[3, 2, 1])
    new = [kind.name for kind in fasttf.catalogue() if kind.name not in known]
    for turn, first in zip(count(), range(0, len(new), LAYERS_PER_FILE)):
        names, dtype = new[first : first + LAYERS_PER_FILE], ("float32", "float64")[turn % 2]
        yield f"layers_from_{names[0]}", Concat([layer(name, dtype=dtype) for name in names])


def answers(model):
    rows = np.array([row + [0] * (model.n_inputs - 3) for row in ROWS], float)
    found = {"rows": rows.tolist()}
    for method in METHODS:
        try:
            found[method] = getattr(model, method)(rows)
        except AttributeError, ValueError:
            continue
        is_complex = found[method].dtype.kind == "c"
        found[method] = (found[method].view(float) if is_complex else found[method]).tolist()
    return found


def main():
    FOLDER.mkdir(parents=True, exist_ok=True)
    files = FOLDER.glob("layers_*.ftf")
    known = {stage.name for file in files for stage in fasttf.load(file).layers}
    for name, model in samples(known):
        if not (FOLDER / f"{name}.ftf").exists():
            model.save(FOLDER / f"{name}.ftf")
            (FOLDER / f"{name}.json").write_text(json.dumps(answers(model)) + "\n")


if __name__ == "__main__":
    main()
