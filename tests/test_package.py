import ast
import graphlib
import inspect
import re
import subprocess
import sys
from pathlib import Path

import pytest

import rtree_py as rt

PACKAGE = Path(rt.__file__).parent
ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "_core": set(),
    "_frame": {"_core"},
    "datasets": set(),
    "_storage": {"_core", "_frame"},
    "_report": {"_core", "_frame"},
    "_plots": {"_core", "_frame", "_report"},
    "_models": {"_core", "_frame", "_plots", "_report", "_storage"},
    "estimators": {"_core", "_frame", "_models"},
}


def imported_modules(path, source=None):
    folders = list(path.parent.parts)
    package = folders[-1 - folders[::-1].index("rtree_py") :]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8") if source is None else source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else []
            base = base + (node.module.split(".") if node.module else [])
            yield from ([*base, alias.name] for alias in node.names)


def cimported_modules(path):
    """Python can parse these statements once `cimport` is spelled `import`."""
    pattern = r"^ *((?:from +[\w.]+ +)?c?import +(?:\([^)]*\)|.*))"
    statements = re.findall(pattern, path.read_text(encoding="utf-8"), re.M)
    return imported_modules(path, "\n".join(statements).replace("cimport ", "import "))


def import_graph(package):
    """The modules that each one imports or cimports, inside functions and for types too."""
    paths = [path for path in package.rglob("*.p*") if path.suffix in (".py", ".pyx", ".pxd")]
    names = {path: path.relative_to(package.parent).with_suffix("").parts for path in paths}
    names = {path: name[:-1] if name[-1] == "__init__" else name for path, name in names.items()}
    graph = {name: set() for name in names.values()}
    for path, name in names.items():
        for used in map(
            tuple, (imported_modules if path.suffix == ".py" else cimported_modules)(path)
        ):
            graph[name] |= {used if used in graph else used[:-1]} & graph.keys() - {name}
    return graph


def test_no_imports_run_in_a_circle():
    graph = import_graph(PACKAGE)
    grow = "rtree_py", "_core", "grow"
    assert (*grow, "settings") in graph[*grow, "single_tree"]
    if any(PACKAGE.rglob("*.pyx")):  # A wheel holds no Cython source.
        assert ("rtree_py", "_core", "nodes", "node") in graph[*grow, "grower"]
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": "from . import b", "b.py": "def f():\n    from .a import g"},
        {"a.pyx": "from .b cimport (\n    f,\n)", "b.pxd": "from . cimport a"},
        {"a.py": "from .b import f", "b.pyx": "def f():\n    import rtree_py.a"},
    ],
)
def test_a_circle_would_be_caught(files, tmp_path):
    (package := tmp_path / "rtree_py").mkdir()
    for name, text in files.items():
        (package / name).write_text(text)
    with pytest.raises(graphlib.CycleError):
        graphlib.TopologicalSorter(import_graph(package)).prepare()


def test_every_layer_is_listed():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} == set(MAY_IMPORT)


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_imports_run_one_way(layer):
    for path in (PACKAGE / layer).rglob("*.py"):
        used = {name[1] for name in imported_modules(path) if name[0] == "rtree_py"}
        assert used - {layer} <= MAY_IMPORT[layer], path.name


def test_the_core_knows_neither_tables_nor_other_layers():
    sources = (".py", ".pyi", ".pyx", ".pxd")  # On Windows, a built module ends in .pyd.
    for path in (each for each in (PACKAGE / "_core").glob("*/*") if each.suffix in sources):
        outside = re.findall(
            r"^\s*(?:from|import) (pandas|\.\.\.|rtree_py)", path.read_text("utf-8"), re.M
        )
        assert not outside, path.name


def test_importing_loads_no_heavy_library():
    heavy = "{'matplotlib', 'sklearn', 'formulaic', 'scipy', 'pooch'}"
    code = f"import sys, rtree_py; print(sorted({heavy} & set(sys.modules)))"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[]"


def test_type_information_is_shipped():
    assert (PACKAGE / "py.typed").exists()
    assert (PACKAGE / "_core" / "predict" / "predict.pyi").exists()


def public_callables():
    for name in rt.__all__:
        value = getattr(rt, name)
        if inspect.isfunction(value):
            yield value
        elif inspect.isclass(value):
            members = inspect.getmembers(value, inspect.isfunction)
            yield from (method for name, method in members if not name.startswith("_"))
    yield rt.datasets.load


@pytest.mark.parametrize(
    "function", dict.fromkeys(public_callables()), ids=lambda f: f.__qualname__
)
def test_public_functions_have_an_example_and_are_in_the_api_page(function):
    assert ">>>" in function.__doc__
    assert re.search(
        rf"\b{function.__name__}\b", (ROOT / "docs/api.md").read_text(encoding="utf-8")
    )


@pytest.mark.parametrize("fit", [rt.tree, rt.random_forest, rt.boost, rt.bart, rt.optimal_tree])
def test_the_models_share_their_arguments_and_methods(fit, load):
    parameters = inspect.signature(fit).parameters
    assert list(parameters)[:2] == ["formula", "data"]
    assert all(each.kind is each.KEYWORD_ONLY for each in list(parameters.values())[2:])
    assert {"weights", "subset", "na_action", "num_threads", "progress"} <= set(parameters)
    mcycle = load("mcycle")
    model = fit("accel ~ times", mcycle)
    assert model.predict(mcycle[5:8]).index.tolist() == [5, 6, 7]
    assert model.importance().index.tolist() == model.terms == ["times"]
    assert model.call == f"{fit.__name__}('accel ~ times', data)"
    with pytest.raises(ValueError, match="num_threads"):
        fit("accel ~ times", mcycle, num_threads=0)
    with pytest.raises(TypeError, match="progress"):
        fit("accel ~ times", mcycle, progress="yes")


@pytest.mark.parametrize("fit", [rt.tree, rt.random_forest, rt.boost, rt.bart])
def test_results_do_not_share_the_tables_index(fit, load):
    mcycle = load("mcycle")
    model = fit("accel ~ times", mcycle)
    for result in model.predict(mcycle), model.predict():
        result.index.name = "renamed"
    assert mcycle.index.name is None
    assert model.predict().index.name is None


@pytest.mark.parametrize(
    ("fit", "options"),
    [
        (rt.bart, {}),
        (rt.boost, {"distribution": "bernoulli"}),
        (rt.boost, {"monotone": {"Petal.Width": 1}}),
    ],
)
def test_two_class_models_say_how_to_drop_a_class_without_rows(fit, options, load):
    two = load("iris")[50:]
    with pytest.raises(ValueError, match=r"write factor\(Species\)"):
        fit("Species ~ .", two, **options)
    assert fit("factor(Species) ~ .", two, **options).classes == ["versicolor", "virginica"]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ({"y;x": [1, 2]}, {}, "right separator"),
    ],
)
def test_common_slips_get_a_hint(data, options, message):
    with pytest.raises(ValueError, match=message):
        rt.tree("y ~ x", data, **options)
