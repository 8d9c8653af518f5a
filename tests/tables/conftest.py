import io

import numpy as np
import pandas as pd
import pytest

from fasttf.cli import main
from fasttf.estimators import TransferClassifier

_rng = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "id": [f"{i:04}" for i in range(120)],
        "Mass (kg)": _rng.normal(size=120).round(3),
        "age": np.where(np.arange(120) % 7 == 3, np.nan, _rng.integers(90, size=120)),
        "colour": _rng.choice(["red", "dark green", "none", None], 120),
    }
)
TABLE["kind"] = np.where((TABLE["Mass (kg)"] > 0) | (TABLE.colour == "red"), "big", "small")
X = TABLE.iloc[:, 1:4]
CLEAN = TABLE.to_csv(index=False)


def parsed(text, **settings):
    return pd.read_csv(io.StringIO(text), **settings)


@pytest.fixture(scope="session")
def net():
    return TransferClassifier([("tanh", 8)], random_state=0).fit(X, TABLE.kind).network_


@pytest.fixture
def command(tmp_path, monkeypatch, capsys, net):
    """Runs in a folder with model.ftf, and with `data` as data.csv. Gives the output and errors."""
    monkeypatch.chdir(tmp_path)
    net.save("model.ftf")

    def run(*words, data=CLEAN, status=0):
        (tmp_path / "data.csv").write_bytes(data.encode() if isinstance(data, str) else data)
        assert main(words) == status, capsys.readouterr().err
        out, err = capsys.readouterr()
        assert not status or len(err.splitlines()) == 1
        return out, err

    return run
