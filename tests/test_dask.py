"""Lazy calls on a cluster of worker processes, and other pools."""

import multiprocessing

import dask
import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal

import fasttf
from fasttf._dask import map_rows
from fasttf._runtime import using_threads
from fasttf.distance import HeterogeneousMetric, Index, cdist, kneighbors
from fasttf.estimators import TransferClassifier
from tests.helpers import assert_same_bits, random_network
from tests.tables.conftest import TABLE, X

ROWS = np.random.default_rng(0).normal(size=(500, 6))
LAZY = da.from_array(ROWS, (77, 4))
NET = random_network([6, 20, 3], "float32", last="softmax", classes=["a", "b", "c"])


@pytest.fixture(scope="module")
def client():
    settings = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **settings) as cluster, Client(cluster) as own:
        yield own


@pytest.mark.parametrize("method", ["__call__", "predict", "predict_proba", "decision_function"])
def test_arrays(method, client):
    lazy, expected = getattr(NET, method)(LAZY), getattr(NET, method)(ROWS)
    assert (type(lazy), lazy.shape, lazy.dtype) == (da.Array, expected.shape, expected.dtype)
    assert lazy.compute().tobytes() == expected.tobytes()


def test_tables_keep_their_index(client):
    model = TransferClassifier([("tanh", 4)], random_state=0).fit(X, TABLE.kind)
    frame = dd.from_pandas(X.iloc[:, ::-1].set_axis(range(1000, 1120)), 4)
    labels, shares = dask.compute(model.predict(frame), model.network_.predict_proba(frame))
    assert labels.dtype == model.predict(frame).dtype
    assert labels.index.tolist() == list(range(1000, 1120))
    assert labels.tolist() == model.predict(X).tolist()
    assert list(shares) == ["big", "small"]
    assert_same_bits(shares.to_numpy(), model.predict_proba(X))


def test_distances(client):
    stored = ROWS[:40] + 0.1
    lazy = cdist(LAZY, stored, "minkowski", p=3)
    assert_same_bits(lazy.compute(), cdist(ROWS, stored, "minkowski", p=3))
    for pair in kneighbors(LAZY, stored, 3), Index(stored).kneighbors(LAZY, 3):
        for found, expected in zip(dask.compute(*pair), kneighbors(ROWS, stored, 3), strict=True):
            assert_same_bits(found, expected)
    metric, frame = HeterogeneousMetric("gower").fit(X), dd.from_pandas(X, 3)
    assert_same_bits(cdist(frame, X[:9], metric).compute(), cdist(X, X[:9], metric))
    assert_array_equal(kneighbors(frame, X, 2, metric)[1].compute(), kneighbors(X, X, 2, metric)[1])


def test_a_worker_gets_the_model_once(client):
    class Counted:
        def __call__(self, rows):
            return np.full(len(rows), id(self) ^ multiprocessing.current_process().pid)

    assert len(set(map_rows(Counted(), da.from_array(ROWS, (10, 6))).compute())) <= 2


def test_a_task_has_one_thread_and_leaves_the_setting_alone():
    def count_threads(rows):
        return np.full(len(rows), fasttf.build_info()["threads"])

    with using_threads(2):
        before = fasttf.build_info()["threads"]
        for scheduler in "threads", "synchronous":
            assert set(map_rows(count_threads, LAZY).compute(scheduler=scheduler)) == {1}
        assert fasttf.build_info()["threads"] == before


def test_faults_are_found_before_anything_is_computed():
    with pytest.raises(ValueError, match="X has 5 columns"):
        NET(LAZY[:, :5])
    with pytest.raises(ValueError, match="seuclidean needs V"):
        cdist(LAZY, ROWS, "se")
    with pytest.raises(ValueError, match="exclude_self cannot"):
        kneighbors(LAZY, ROWS, exclude_self=True)
    with pytest.raises(TypeError, match="compute the second"):
        cdist(LAZY, LAZY)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_multiprocessing(start):
    with multiprocessing.get_context(start).Pool(2) as pool:
        parts = pool.map(NET.predict_proba, np.split(ROWS, 4))
    assert_same_bits(np.vstack(parts), NET.predict_proba(ROWS))


def test_joblib():
    parts = joblib.Parallel(2, max_nbytes=0)(map(joblib.delayed(NET), np.split(ROWS, 4)))
    assert_same_bits(np.vstack(parts), NET(ROWS))
