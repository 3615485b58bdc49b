"""The renderer, on small scripts. `python vignettes/render.py --check` runs the real ones."""

import runpy
from pathlib import Path

import pooch
import pytest

RENDERER = Path(__file__).parents[1] / "vignettes" / "render.py"
SCRIPT = """\
# %% [markdown]
# # Title

# %% A line copy_to="line.png"
import matplotlib.pyplot as plt
plt.plot([1, 2])
answer = 42

# %%
print(answer)
"""
WITH_R = """\
# %% [markdown]
# With the packages tree and ranger.

# %%
for size in 3, 4:
    # R: rep(1,
    #    size)
    print([1] * size)
# R, for once: k <- 10
k = 20
# R: print(k)
k = 30
# R: k + 1

# %%
print(k + 1)
"""


@pytest.fixture
def render(tmp_path):
    pytest.importorskip("jupytext")
    renderer = runpy.run_path(str(RENDERER))["render"]

    def render_text(text, *, check):
        script = tmp_path / "01_small.py"
        script.write_text(text)
        return renderer(script, check=check)

    return render_text


def test_a_page_has_prose_code_output_and_only_its_current_figures(render, tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures" / "01_small-09.png").touch()
    assert render(SCRIPT, check=False) == "rendered"
    page = (tmp_path / "01_small.md").read_text()
    assert "\n# Title\n" in page
    assert "answer = 42\n```\n\n![A line](figures/01_small-01.png)" in page
    assert page.endswith("```python\nprint(answer)\n```\n\n```text\n42\n```\n")
    (figure,) = (tmp_path / "figures").iterdir()
    assert figure.read_bytes().startswith(b"\x89PNG")
    assert figure.read_bytes() == (tmp_path / "line.png").read_bytes()


def test_checking_writes_nothing(render, tmp_path):
    assert render(SCRIPT, check=True) == "ran"
    assert [path.name for path in tmp_path.iterdir()] == ["01_small.py"]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("code", "failure"),
    [("import warnings; warnings.warn('oops')", UserWarning), ("raise OSError('oops')", OSError)],
)
def test_errors_and_warnings_fail_the_check(render, code, failure):
    with pytest.raises(failure, match="oops"):
        render(f"# %%\n{code}\n", check=True)


def test_only_the_check_skips_a_table_that_cannot_be_downloaded(render, monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError("no network")

    monkeypatch.delenv("RTREE_PY_DATA", raising=False)
    monkeypatch.setattr(pooch, "retrieve", offline)
    script = "# %%\nimport rtree_py as rt\nrt.datasets.load('heart')\n"
    outcome = render(script, check=True)
    assert outcome.startswith("SKIPPED")
    assert "Heart.csv" in outcome
    with pytest.raises(OSError, match="Could not download"):
        render(script, check=False)


def test_r_calls_get_pythons_values_unless_r_has_made_its_own(tmp_path):
    pytest.importorskip("jupytext")
    write_r_script = runpy.run_path(str(RENDERER.with_name("check_r.py")))["write_r_script"]
    script = tmp_path / "01_small.py"
    script.write_text(WITH_R)
    assert write_r_script(script, tmp_path) == 4
    lines = (tmp_path / "calls.R").read_text().splitlines()
    assert sum('require("ranger")' in line for line in lines) == 1
    assert lines[-7:-1] == [
        "size <- 3",
        'check("rep(1,\\n    size)")',
        'check("k <- 10")',
        'check("print(k)")',
        "k <- 30",
        'check("k + 1")',
    ]
    script.write_text("# %%\nif False:\n    # R: never()\n    print()\n")
    with pytest.raises(RuntimeError, match="never reached"):
        write_r_script(script, tmp_path)
