"""Writes the tables of docs/choosing.md from a folder of CSV files whose last column is the target.

python -m bench.accuracy FOLDER [functions] [sigmoids] [defaults] [tuned] [parity] [rules]
"""

import itertools
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import (
    TransformedTargetRegressor,
    make_column_selector,
    make_column_transformer,
)
from sklearn.datasets import load_iris
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, RepeatedStratifiedKFold, StratifiedKFold
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fasttf
from bench.pages import ROOT, markdown, write_section
from fasttf.estimators import TransferClassifier, TransferRegressor, compare
from fasttf.estimators._hidden import STEP_LIKE

PAGE = ROOT / "docs" / "choosing.md"

# The sets whose first rows are by custom the training rows.
TRAINING_ROWS = {"dna": 2000, "satimage": 4435, "letter": 15_000, "kin8nm": 6144}
RULE_SETS = "credit_approval", "dna", "horse_colic", "mushroom"
SIGMOIDS, SEEDS = ("tanh", "s1", "s2"), 5
WIDE = {"hidden": [[(name, 256)] for name in ("conical", "gaussian", "bicentral")]}
GRIDS = {
    "letter": WIDE,
    "satimage": WIDE,
    "dna": [
        {"hidden": [[("conical", 256)], [("gaussian", 256)]]},
        {"hidden": [[("gaussian", 2000)]], "solver": ["ridge"], "weight_decay": [0.01, 0.1, 1]},
    ],
}


class Data(NamedTuple):
    X: pd.DataFrame
    y: pd.Series
    folds: list

    @property
    def classifies(self):
        return self.y.dtype.kind != "f"


def read(path):
    name, table = path.name.partition(".")[0], pd.read_csv(path)
    rows = np.arange(len(table))
    if name in TRAINING_ROWS:
        held = [rows >= TRAINING_ROWS[name]]
    else:
        held = [rows % 10 == fold for fold in range(10)] if len(rows) < 2000 else [rows % 5 == 0]
    return name, Data(table.iloc[:, :-1], table.iloc[:, -1], [(rows[~h], rows[h]) for h in held])


def compared(data, functions, seed=0):
    results = compare(data.X, data.y, functions, cv=data.folds, random_state=seed, dtype="float32")
    return pd.DataFrame(results).set_index("function")


def functions(sets):
    names = [kind.name for kind in fasttf.catalogue() if kind.name not in STEP_LIKE]
    results = pd.concat({name: compared(data, names) for name, data in sets.items()}, axis=1)
    scores, errors, seconds, speeds = (
        results.xs(field, axis=1, level=1)
        for field in ("score", "standard_error", "fit_seconds", "rows_per_second")
    )
    table = 100 * scores.assign(Mean=scores.mean(axis=1, skipna=False))
    relative = [
        np.exp(np.log(part / part.loc["tanh"]).mean(axis=1)) for part in (seconds, 1 / speeds)
    ]
    rows = [
        [f"`{name}`", *(f"{value:.1f}" for value in (*row, *(part[name] for part in relative)))]
        for name, row in table.sort_values("Mean", ascending=False).iterrows()
    ]
    budgets = results.xs("n_parameters", axis=1, level=1).loc["tanh"]
    rows.append(["*Standard error*", *(f"{100 * e:.1f}" for e in errors.median()), "", "", ""])
    rows.append(["*Parameters*", *(f"{count:,}" for count in budgets), "", "", ""])
    return markdown(["Layer", *table.columns, "Fit time", "Predict time"], rows)


def sigmoids(sets):
    runs = [
        pd.DataFrame({name: compared(data, SIGMOIDS, seed).score for name, data in sets.items()})
        for seed in range(SEEDS)
    ]
    gains = 100 * np.array([(run.loc[list(SIGMOIDS[1:])] - run.loc["tanh"]) for run in runs])
    gains = np.concatenate([gains, gains.mean(axis=2, keepdims=True)], axis=2)
    means, errors = gains.mean(axis=0), gains.std(axis=0, ddof=1) / SEEDS**0.5
    rows = [
        [f"`{name}`", *(f"{mean:+.2f} ± {error:.2f}" for mean, error in zip(*cells, strict=True))]
        for name, *cells in zip(SIGMOIDS[1:], means, errors, strict=True)
    ]
    return markdown(["Less `tanh`", *sets, "Mean"], rows)


def baseline(data):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    if data.classifies:
        return make_pipeline(columns, MLPClassifier(random_state=0))
    model = make_pipeline(columns, MLPRegressor(random_state=0))
    return TransformedTargetRegressor(model, transformer=StandardScaler())


def held_out(model, data):
    """Accuracy in percent, or the root mean square error."""
    X, y, folds = data
    answers = [model.fit(X.iloc[a], y.iloc[a]).predict(X.iloc[b]) for a, b in folds]
    found, truth = np.concatenate(answers), np.concatenate([y.iloc[b] for _, b in folds])
    if data.classifies:
        return f"{100 * np.mean(found == truth):.2f}"
    return f"{np.sqrt(np.square(found - truth).mean()):.4f}"


def defaults(sets):
    def ours(data, *hidden):
        return (TransferClassifier if data.classifies else TransferRegressor)(
            *hidden, random_state=0
        )

    rows = [
        ["scikit-learn's MLP", *(held_out(baseline(data), data) for data in sets.values())],
        ["The default", *(held_out(ours(data), data) for data in sets.values())],
    ]
    for name in ("bicentral", "gaussian", "conical"):
        cells = (held_out(ours(data, [(name, 64)]), data) for data in sets.values())
        rows.append([f"64 `{name}`", *cells])
    return markdown(["Network", *sets], rows)


def tuned(sets):
    rows = []
    for name in filter(sets.get, GRIDS):
        n_repeats = max(10_000 // TRAINING_ROWS[name], 1)  # few rows leave one split to chance
        folds = RepeatedStratifiedKFold(n_splits=4, n_repeats=n_repeats, random_state=0)
        search = GridSearchCV(
            TransferClassifier(random_state=0, dtype="float32"), GRIDS[name], cv=folds
        )
        score = held_out(search, sets[name])
        chosen = ", ".join(f"{key}={value!r}" for key, value in search.best_params_.items())
        rows.append([name, f"`{chosen}`", f"{100 * search.best_score_:.2f}", score])
    return markdown(["Set", "Chosen", "Cross-validated", "Test"], rows)


def parity(_):
    patterns = np.array(list(itertools.product([0, 1], repeat=3)))
    odd, solved = patterns.sum(axis=1) % 2, []
    recipe = {"learning_rate": 0.1, "momentum": 0.9, "schedule": "constant"}
    for seed in range(1000):
        weights = np.random.default_rng(seed).uniform(-0.3, 0.3, (1, 4))
        layers = [fasttf.Layer.from_params("value_unit", w=w) for w in np.hsplit(weights, [3])]
        net = fasttf.train(
            fasttf.Network(layers), patterns, odd, "value_unit", "sgd", 2000, **recipe
        )
        solved.append(abs(net[0].predict(patterns) - odd).max() < 0.1)
    return (
        f"{np.mean(solved):.1%} of 1,000 starts end with every output within 0.1 of its target.\n"
    )


def rules(sets):
    iris = load_iris(as_frame=True)
    tables = {"iris": (iris.data, iris.target)}
    tables |= {name: data[:2] for name, data in sets.items() if name in RULE_SETS}
    rows = []
    for name, (X, y) in tables.items():

        def extracted(seed, chosen=slice(None), X=X, y=y):
            model = TransferClassifier([("bicentral", 8)], crisp=True, random_state=seed)
            own = X.iloc[chosen], y.iloc[chosen]
            return fasttf.analysis.rules(model.fit(*own), *own)

        found = [extracted(seed) for seed in range(20)]
        sizes = np.median([(len(each), each.n_conditions) for each in found], axis=0)
        shares = 100 * np.array([(each.accuracy, each.agreement) for each in found])
        folds = StratifiedKFold(5, shuffle=True, random_state=0).split(X, y)
        hits = np.concatenate([extracted(0, a).predict(X.iloc[b]) == y.iloc[b] for a, b in folds])
        figures = np.median(shares[:, 0]), shares[:, 0].min(), np.median(shares[:, 1])
        cells = [f"{figure:.2f}" for figure in (*figures, 100 * hits.mean())]
        rows.append([name, *(f"{size:g}" for size in sizes), *cells])
    header = ["Set", "Rules", "Conditions", "Right", "Worst seed", "Agreement", "Held out"]
    return markdown(header, rows)


SECTIONS = {f.__name__: f for f in (functions, sigmoids, defaults, tuned, parity, rules)}


def main(folder=None, *sections):
    paths = sorted(Path(folder).glob("*.csv*")) if folder else []
    if not paths or not set(sections) <= set(SECTIONS):
        sys.exit(__doc__)
    warnings.simplefilter("ignore")
    fasttf.set_num_threads(1)
    sets = dict(map(read, paths))
    for name in sections or SECTIONS:
        write_section(PAGE, name, SECTIONS[name](sets))


if __name__ == "__main__":
    main(*sys.argv[1:])
