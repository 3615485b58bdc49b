import copy
import errno
import os
import pickle
import stat
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from saved_models import MODELS, SMALL_BART, answers, exactly, mixed_table

import rtree_py as rt

FITS = {
    "tree": rt.tree,
    "forest": lambda *given: rt.random_forest(*given, num_trees=5, seed=1),
    "boost": lambda *given: rt.boost(*given, num_trees=5, interaction_depth=3),
    "bart": lambda *given: rt.bart(*given, **SMALL_BART),
}
each_kind = pytest.mark.parametrize("fit", FITS.values(), ids=FITS)


@pytest.fixture(scope="module")
def data():
    return mixed_table()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def clipped(values, limit):
    return values.clip(upper=limit)


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_answers_alike_and_saves_the_same_bytes(name, data, path):
    model = MODELS[name](data)
    model.save(path)
    loaded, expected = rt.load(path), answers(model, data)
    assert type(loaded) is type(model)
    plot = "plot_importance" if isinstance(model, rt.CausalFit) else "plot"  # Its own needs rows.
    assert not any("refused" in expected[question] for question in ("print", "predict", plot))
    assert answers(loaded, data) == expected
    loaded.save(path.with_name("again"))
    assert path.with_name("again").read_bytes() == path.read_bytes()


def test_a_fresh_process_predicts_the_same_bits(data, tmp_path):
    data.to_pickle(tmp_path / "data")
    models = {name: fit("y ~ x + many + day + log(w)", data) for name, fit in FITS.items()}
    for name, model in models.items():
        model.save(tmp_path / name)
    script = (
        "import sys, pandas, rtree_py\n"
        "for path in sys.argv[2:]:\n"
        "    values = rtree_py.load(path).predict(pandas.read_pickle(sys.argv[1]))\n"
        "    print(values.to_numpy().tobytes().hex())"
    )
    command = [sys.executable, "-c", script, *(tmp_path / name for name in ("data", *models))]
    printed = subprocess.check_output(command, text=True, cwd=Path(rt.__file__).parents[1])
    assert printed.split() == [m.predict(data).to_numpy().tobytes().hex() for m in models.values()]


@each_kind
def test_an_own_function_is_passed_again(fit, data, path):
    model = fit("y ~ clipped(x, 0.5) + w", data)
    model.save(path)
    with pytest.raises(ValueError, match=r"calls clipped\(\).*functions="):
        rt.load(path)
    assert rt.load(path, functions={"clipped": clipped}).predict(data).equals(model.predict(data))


@each_kind
def test_the_file_holds_no_rows_and_what_needs_them_says_so(fit, data, path):
    fit("y ~ x + w", data.set_axis([f"patient {row}" for row in data.index])).save(path)
    content, loaded = path.read_bytes(), rt.load(path)
    assert b"patient" not in content
    assert not any(value.tobytes() in content for value in data["w"].to_numpy())
    for call in loaded.predict, lambda: loaded.partial_dependence("x"):
        with pytest.raises(ValueError, match="needs the training rows"):
            call()


def test_a_loaded_trees_and_forests_own_uses_of_the_rows_say_so(data, path):
    MODELS["tree"](data).save(path)
    tree = rt.load(path)
    MODELS["forest"](data).save(path)
    forest = rt.load(path)
    calls = [lambda: tree.where, tree.residuals, lambda: rt.cv_tree(tree)]
    for call in [*calls, lambda: forest.oob_predictions, forest.predict_quantiles]:
        with pytest.raises(ValueError, match="needs the training rows"):
            call()


def test_a_loaded_tree_is_pruned_and_saved_again(data, path):
    tree = MODELS["tree"](data)
    tree.save(path)
    rt.prune_tree(rt.load(path), best=5).save(path)
    assert str(rt.load(path)) == str(rt.prune_tree(tree, best=5))


@each_kind
@pytest.mark.parametrize("scale", [1e-90, 1e90])
def test_extreme_numbers_load(fit, scale, data, path):
    extreme = data.assign(y=data["y"] * scale, x=data["x"].mask(data["x"] > 1, np.inf) / scale)
    model = fit("y ~ x", extreme)
    model.save(path)
    assert rt.load(path).predict(extreme).equals(model.predict(extreme))


def test_exactly_the_path_is_written(data, tmp_path):
    MODELS["root"](data).save(str(tmp_path / "my model v1.2"))
    assert [each.name for each in tmp_path.iterdir()] == ["my model v1.2"]


@pytest.mark.parametrize("error", [OSError("no space left"), KeyboardInterrupt()])
def test_a_failed_save_keeps_the_old_file(error, data, path, monkeypatch):
    path.write_bytes(b"old")

    def fail(descriptor):
        raise error

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(error)):
        MODELS["tree"](data).save(path)
    assert {each: each.read_bytes() for each in path.parent.iterdir()} == {path: b"old"}


def test_a_model_that_would_not_load_is_not_saved(data, path):
    path.write_bytes(b"old")
    with np.errstate(over="ignore"):
        model = rt.tree("I(y * 1e90) ~ x", data, weights=data["w"] * 1e200)
    with pytest.raises(ValueError, match=r"not saved.*deviance"):
        model.save(path)
    assert {each: each.read_bytes() for each in path.parent.iterdir()} == {path: b"old"}


def test_a_path_that_cannot_be_a_file_is_named(data, tmp_path):
    model = MODELS["root"](data)
    with pytest.raises(FileNotFoundError, match=r"no folder .*absent"):
        model.save(tmp_path / "absent" / "model")
    with pytest.raises(PermissionError, match="not a file"):
        model.save(tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX modes and links")
def test_saving_over_a_file_keeps_its_mode_and_its_links(data, path):
    path.touch(mode=0o600)
    (link := path.with_name("latest")).symlink_to(path)
    MODELS["root"](data).save(link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert rt.load(path).n_leaves == 1


def through_joblib(value, path, **options):
    joblib.dump(value, path)
    return joblib.load(path, **options)


def through_odd_addresses(value, _):
    buffers = []
    content = pickle.dumps(value, 5, buffer_callback=buffers.append)
    return pickle.loads(content, buffers=[memoryview(b" " + each.raw())[1:] for each in buffers])


COPIERS = {
    "pickle": lambda value, _: pickle.loads(pickle.dumps(value)),
    "misaligned": through_odd_addresses,
    "deepcopy": lambda value, _: copy.deepcopy(value),
    "joblib": through_joblib,
    "mapped": lambda value, path: through_joblib(value, path, mmap_mode="r"),
}
each_copier = pytest.mark.parametrize("copier", COPIERS.values(), ids=COPIERS)


@each_copier
@pytest.mark.parametrize("name", ["class tree", "weighted forest", "boosting", "BART"])
def test_a_copy_answers_alike_and_keeps_the_rows(copier, name, data, path):
    model = MODELS[name](data)
    twin = copier(model, path)
    assert answers(twin, data, plots=False) == answers(model, data, plots=False)
    assert exactly(twin.predict()) == exactly(model.predict())
    assert exactly(twin.partial_dependence("x")) == exactly(model.partial_dependence("x"))
    used = copier(model, path.with_name("used"))  # With all that it has worked out since.
    assert exactly(used.predict(data)) == exactly(model.predict(data))
    twin.save(path.with_name("saved"))
    loaded = copier(rt.load(path.with_name("saved")), path.with_name("loaded"))
    assert exactly(loaded.predict(data)) == exactly(model.predict(data))


@each_copier
def test_paths_and_cross_validations_are_copied(copier, data, path):
    tree = MODELS["tree"](data)
    cv, pruning = rt.cv_tree(tree, seed=1), rt.prune_tree(MODELS["class tree"](data))
    twins = copier((tree, cv, pruning), path)
    assert exactly(rt.cv_tree(twins[0], seed=1).to_frame()) == exactly(cv.to_frame())
    assert exactly(twins[1].to_frame()) == exactly(cv.to_frame())
    assert str(twins[1].best_tree) == str(cv.best_tree)
    assert exactly(twins[2].to_frame()) == exactly(pruning.to_frame())


@pytest.mark.parametrize("function", [rt.tree, rt.random_forest, rt.boost, rt.bart], ids=FITS)
def test_a_pickle_carries_nothing_else_of_the_scope_or_the_table(function, path):
    password, unpicklable, limit = "swordfish", (each for each in ()), 0.5
    table = pd.DataFrame(np.random.default_rng(0).random((60, 4)), columns=[*"yxwz"])
    table["note"] = password
    options = {} if function is rt.tree else {"num_trees": 3}
    model = function("y ~ clipped(x, limit) + w", table, subset=np.arange(50), **options)
    result = (model, rt.cv_tree(model, K=2)) if function is rt.tree else model
    joblib.dump(result, path)
    unused = [table["z"].to_numpy()[0], table["w"].to_numpy()[55]]
    for content in pickle.dumps(result), path.read_bytes():
        assert password.encode() not in content
        assert not any(value.tobytes() in content for value in unused)
    twin = pickle.loads(pickle.dumps(model))
    assert twin.predict(table).equals(twin.predict(table.assign(x=table["x"].clip(upper=limit))))
    unpicklable.close()


def test_nodes_at_odd_addresses_are_moved():
    """x86 reads them where they lie, so the round trips above would not notice."""
    fit = through_odd_addresses(rt.tree("Species ~ .", rt.datasets.load("iris")), None)
    assert fit._tree.nodes.ctypes.data % 8 == 0


def test_a_file_is_the_same_in_pieces_and_with_a_helper(tmp_path, monkeypatch, load):
    fit = rt.tree("medv ~ .", load("boston"), mindev=0)
    fit.save(tmp_path / "whole")
    for name, value in {"PIECE": 100, "PIECES_PER_WAIT": 50, "HELPED_SIZE": 0}.items():
        monkeypatch.setattr(f"rtree_py._storage.container.{name}", value)
    fit.save(tmp_path / "pieces")
    assert (tmp_path / "pieces").read_bytes() == (tmp_path / "whole").read_bytes()
    assert str(rt.load(tmp_path / "pieces")) == str(fit)


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="chown needs root")
@pytest.mark.parametrize("may_give_away", [True, False])
def test_saving_over_a_file_keeps_its_owner(may_give_away, data, path, monkeypatch):
    path.write_bytes(b"old" * 9999)
    path.chmod(0o664)
    os.chown(path, 1234, 4321)

    def refuse(*arguments):
        raise PermissionError

    if not may_give_away:
        monkeypatch.setattr(os, "chown", refuse)
    MODELS["root"](data).save(path)
    found = path.stat()
    assert (found.st_uid, found.st_gid, stat.S_IMODE(found.st_mode)) == (1234, 4321, 0o664)
    assert rt.load(path).n_leaves == 1
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("ending", ["/", "/.", os.sep])
def test_a_path_that_names_a_folder_is_refused(ending, data, path):
    with pytest.raises(IsADirectoryError, match="names a folder"):
        MODELS["root"](data).save(f"{path}{ending}")
    assert not list(path.parent.iterdir())


def test_errors_name_the_users_path(data, tmp_path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.chdir(tmp_path)
    MODELS["root"](data).save("mine")
    Path("mine").write_bytes(Path("mine").read_bytes()[:-1])
    with pytest.raises(ValueError, match=r"Cannot load mine\. .*damaged"):
        rt.load("mine")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=r"No space left on device: 'mine'$"):
        MODELS["root"](data).save("mine")
