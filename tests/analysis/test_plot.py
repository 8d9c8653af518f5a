"""The pictures, the command that draws them, and the scripts that reproduce the papers."""

import io
import sys

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import expit

import fasttf
from fasttf import Layer, Network, plot
from fasttf.cli import main
from fasttf.estimators import TransferClassifier, compare
from tests.analysis.test_banding import PARITY, PATTERNS
from tests.analysis.test_rules import SPECIES, X
from tests.helpers import ROOT, run

PNG = b"\x89PNG"


@pytest.fixture
def ax():
    axes = Figure().add_subplot()
    yield axes
    axes.figure.savefig(io.BytesIO())


def texts(legend):
    return [text.get_text() for text in legend.get_texts()]


def test_output(ax):
    assert plot.output("logistic", (-1, 3), ax=ax, s=2) is ax
    (x, values), (_, slopes) = (line.get_data() for line in ax.lines)
    assert (x[0], x[-1]) == (-1, 3)
    assert_allclose(values, expit(x / 2))
    assert_allclose(slopes, np.gradient(values, x, edge_order=2), rtol=1e-4)


@pytest.mark.parametrize("kind", fasttf.catalogue(), ids=lambda kind: kind.name)
def test_every_example_unit_varies(kind):
    heights = plot.example_unit(kind.name)(np.random.default_rng(0).uniform(-3, 3, (500, 2)))
    assert np.ptp(heights[:, 0]) > 0.3


def test_contours_of_a_chosen_unit_and_columns(ax):
    layer = Layer.from_params("gaussian", t=[[0, 0, 0], [1, 0, -2]])
    plot.contours(layer, 1, columns=(2, 0), ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("x[2]", "x[0]")
    assert_allclose(ax.collections[0].get_paths()[-1].vertices.mean(axis=0), [-2, 1], atol=0.02)


def test_borders_show_the_predictions_and_keep_text_as_it_is(ax):
    table = X.iloc[:, 2:].set_axis(["$length$", r"$\oops$"], axis=1).assign(site="wood")
    model = TransferClassifier(random_state=0).fit(table, np.char.add("_$", SPECIES))
    plot.borders(model, table, columns=[r"$\oops$", 0], ax=ax)
    image = ax.images[0]
    left, right, bottom, top = image.get_extent()
    corners = table[:2].assign(**{r"$\oops$": [left, right], "$length$": [bottom, top]})
    drawn = image.get_array()[[0, -1], [0, -1]]
    assert model.classes_[drawn].tolist() == model.predict(corners).tolist()
    assert texts(ax.get_legend()) == [rf"_\${name}" for name in np.unique(SPECIES)]


def test_density_marks_the_bands(ax):
    plot.density(PARITY, PATTERNS, PATTERNS.sum(axis=1) % 2, ax=ax)
    assert_allclose(ax.collections[1].get_offsets()[:, 0], [0.4996] * 4, atol=1e-4)
    assert_allclose(ax.child_axes[0].get_xticks(), [0.0623, 0.4996, 1], atol=1e-4)


@pytest.mark.parametrize(
    ("name", "regions"),
    [("value_unit", "trigger banding zero"), ("sine", "trigger banding"), ("tanh", "trigger zero")],
)
def test_regions(name, regions, ax):
    legend = plot.regions(name, ax=ax).get_legend()
    assert texts(legend)[1:] == [f"{region} region" for region in regions.split()]


def test_history(ax):
    model = TransferClassifier(early_stopping=True, random_state=0).fit(X, SPECIES)
    training, validation, _ = plot.history(model, ax=ax).lines
    assert list(training.get_ydata()) == model.history_.loss
    assert list(validation.get_ydata()) == model.history_.validation_loss


def test_comparison(ax):
    results = compare(X, SPECIES, ["tanh", "gaussian"], n_parameters=50, cv=2)
    plot.comparison(pd.DataFrame(results), ax=ax)
    assert list(ax.lines[0].get_xdata()) == [result.score for result in results]
    assert [tick.get_text() for tick in ax.get_yticklabels()] == [r.function for r in results]


def test_refusals(ax):
    with pytest.raises(ValueError, match="projection='3d'"):
        plot.surface("gaussian", ax=ax)
    with pytest.raises(ValueError, match="unit must be from 0 to 0"):
        plot.contours("gaussian", 1, ax=ax)
    with pytest.raises(ValueError, match="two different numeric columns"):
        plot.contours("gaussian", columns=(0, 0), ax=ax)
    with pytest.raises(ValueError, match="need a classifier"):
        plot.borders(Network([Layer("tanh", 4, 1)]), X, ax=ax)


@pytest.mark.parametrize("name", ["Value-Unit", "window", "bicentral"])
def test_the_command(name, tmp_path):
    assert main(["plot", name, "-o", str(tmp_path / "unit.PNG")]) == 0
    assert (tmp_path / "unit.PNG").read_bytes().startswith(PNG)


@pytest.mark.parametrize(
    ("name", "file", "message"), [("gauss", "a.png", "choose from"), ("tanh", "a.doc", ".svg")]
)
def test_the_command_refuses(name, file, message, tmp_path, capsys):
    assert main(["plot", name, "-o", str(tmp_path / file)]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def run_script(path, folder, *arguments):
    return run(sys.executable, path, *arguments, cwd=folder, PYTHONPATH=ROOT, MPLBACKEND="agg")


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/papers/*.py")), ids=lambda p: p.stem)
def test_the_papers_figures(path, tmp_path):
    printed = run_script(path, tmp_path)
    assert (tmp_path / f"{path.stem}.png").read_bytes().startswith(PNG)
    if path.stem == "parity_bands":
        assert all(band in printed for band in ("(even: 1)", "(odd: 4)", "(even: 3)"))


def test_the_gallery_is_up_to_date(tmp_path):
    run_script(ROOT / "docs" / "make_gallery.py", tmp_path, tmp_path)
    assert (tmp_path / "gallery.md").read_text() == (ROOT / "docs" / "gallery.md").read_text()
