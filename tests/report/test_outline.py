"""The notebook's outline, as text and in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pytest

import rtree_py as rt

BROWSER = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])), None)
NAME = "</summary><script>document.title='run'</script> $x$ &amp;"
LEVELS = ["<img src=x onerror=\"document.title='run'\">", "$a_b$", "</div>"]
PAGE = """<!doctype html><meta charset=utf-8><title>quiet</title>
<body style="color: rgb(200, 210, 220); background: #111">{outline}<pre id=found></pre><script>
const all = selector => [...document.querySelectorAll(selector)];
const shown = () => all(".row").filter(row => row.checkVisibility()).length;
const box = bar => bar.getBoundingClientRect();
const report = {{
  title: document.title,
  tags: [...new Set(all(".rtree *").map(each => each.localName))].sort(),
  conditions: all("details .row > :first-child code").map(each => each.textContent),
  colours: [...new Set(all(".rtree *").map(each => getComputedStyle(each).color))],
  edges: new Set(all(".bar").map(bar => Math.round(box(bar).left))).size,
  open: shown(),
}};
all("summary")[0].click();
report.folded = shown();
document.getElementById("found").textContent = JSON.stringify(report);
</script>"""


@pytest.mark.skipif(BROWSER is None, reason="needs Chromium")
def test_in_a_browser_it_folds_and_awkward_names_stay_text(tmp_path):
    fit = rt.tree("y ~ .", {NAME: LEVELS * 20, "y": LEVELS * 20})
    page = tmp_path / "page.html"
    page.write_text(PAGE.format(outline=fit._repr_html_()), encoding="utf-8")
    as_root = ["--no-sandbox"] * (os.name == "posix" and os.geteuid() == 0)
    offline = "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"
    options = ["--headless", *as_root, *offline, f"--user-data-dir={tmp_path / 'profile'}"]
    command = [BROWSER, *options, "--dump-dom", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120).stdout
    found = json.loads(html.unescape(re.search(r'<pre id="found">(.*?)</pre>', dom)[1]))
    assert found["title"] == "quiet"
    assert found["tags"] == ["b", "code", "details", "div", "small", "span", "summary"]
    assert {f"{NAME}: {level}" for level in LEVELS} <= set(found["conditions"])
    assert found["colours"] == ["rgb(200, 210, 220)"]
    assert (found["edges"], found["open"], found["folded"]) == (2, 6, 2)


def test_the_bars_are_the_nodes_sizes_and_values():
    fit = rt.tree("y ~ x", {"x": np.arange(40), "y": np.repeat([2.0, 8.0], [30, 10])})
    lengths = re.findall(r"--w:([\d.]+)%", fit._repr_html_())
    assert list(map(float, lengths)) == [100, 43.8, 75, 25, 25, 100]
    assert "script" not in fit._repr_html_()


def test_it_stays_small_for_100_000_nodes():
    x = np.arange(50_001)
    outline = rt.tree("y ~ x", {"x": x, "y": x}, minsize=2, mindev=0)._repr_html_()
    assert len(outline) < 60_000
    assert "199 of 100,001 nodes" in outline
