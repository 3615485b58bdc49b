"""Each vector width is a build of its own, chosen at import, and all give the same bits."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from fingerprints import fingerprints

from rtree_py._core import VECTOR_WIDTH
from rtree_py._core.bart import rows
from rtree_py._core.runtime import widths


def run_capped(cap, *arguments):
    environment = os.environ | {widths.VARIABLE: str(cap)}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def expected():
    return dict(fingerprints())


@pytest.mark.parametrize("width", [bits for bits in widths.WIDTHS if bits != VECTOR_WIDTH])
def test_every_width_gives_the_same_bits(width, expected):
    if width not in widths.usable_widths():
        pytest.skip(f"no {width}-bit vectors here")
    done = run_capped(width, Path(__file__).with_name("fingerprints.py"))
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == {"width": width, "fits": expected}


def test_the_chosen_build_is_the_one_imported():
    cap = int(os.environ.get(widths.VARIABLE) or 512)
    assert max(bits for bits in widths.usable_widths() if bits <= cap) == VECTOR_WIDTH
    folder = "_core" if VECTOR_WIDTH == 128 else f"width_{VECTOR_WIDTH}"
    assert Path(rows.__file__).parents[1].name == folder


def test_a_processor_never_gets_wider_vectors_than_it_has(monkeypatch):
    monkeypatch.setattr(widths, "widest_vectors", lambda: 128)
    assert widths.usable_widths() == [128]
    monkeypatch.setattr(widths, "widest_vectors", lambda: 0)
    with pytest.raises(ImportError, match=r"SSE4\.2"):
        widths.use_widest("rtree_py._core")


def test_a_bad_cap_is_named(monkeypatch):
    monkeypatch.setenv(widths.VARIABLE, "avx2")
    with pytest.raises(ValueError, match="RTREE_PY_VECTOR_WIDTH must be 128, 256 or 512"):
        widths.use_widest("rtree_py._core")
