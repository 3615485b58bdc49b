import joblib
import pytest

import rtree_py as rt
from rtree_py import estimators
from rtree_py._models.common import running


@pytest.mark.parametrize(
    ("variable", "asked", "expected"),
    [
        ("", None, 8),
        ("2", None, 2),
        ("3,1", None, 3),
        ("99", None, 8),
        ("0", None, 8),
        ("many", None, 8),
        ("2", -1, 8),
        ("2", 5, 5),
    ],
)
def test_the_default_follows_the_limit_and_a_number_does_not(
    variable, asked, expected, monkeypatch
):
    monkeypatch.setattr(running, "usable_cores", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert running.thread_count(asked) == expected


def test_a_joblib_worker_keeps_to_its_limit():
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        counts = joblib.Parallel(2)(map(joblib.delayed(running.thread_count), [None, -1]))
    assert counts == [1, running.usable_cores()]


@pytest.mark.parametrize("fit", [rt.tree, rt.random_forest, rt.boost, rt.bart])
def test_minus_one_means_all_cores(fit, load, tmp_path):
    mcycle, options = load("mcycle"), {} if fit is rt.tree else {"num_trees": 3}
    model = fit("accel ~ times", mcycle, num_threads=-1, **options)
    model.save(tmp_path / "model")
    loaded = rt.load(tmp_path / "model", num_threads=-1)
    assert loaded.predict(mcycle).equals(model.predict(mcycle))
    with pytest.raises(ValueError, match="or -1 for all cores"):
        fit("accel ~ times", mcycle, num_threads=-2, **options)


@pytest.mark.parametrize("name", [name for name in estimators.__all__ if "Regressor" in name])
def test_the_estimators_take_minus_one(name, load):
    x, y = load("mcycle")[["times"]], load("mcycle")["accel"]
    assert getattr(estimators, name)(num_threads=-1).fit(x, y).score(x, y) > 0.5
