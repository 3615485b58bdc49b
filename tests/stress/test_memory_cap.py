"""Under a memory cap a fit raises MemoryError, and the process lives to fit again."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from stress_models import FITS

import rtree_py as rt


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's RLIMIT_AS")
@pytest.mark.skipif("ASAN_OPTIONS" in os.environ, reason="AddressSanitizer dies under a cap")
@pytest.mark.parametrize("name", FITS)
def test_a_capped_fit(name):
    # A fixed threshold makes glibc give large blocks back, so that freed ones cannot serve the fit.
    settings = {"PYTHONPATH": str(Path(rt.__file__).parents[1]), "MALLOC_MMAP_THRESHOLD_": "65536"}
    command = [sys.executable, Path(__file__).with_name("capped.py"), name]
    run = subprocess.run(
        command, env=os.environ | settings, capture_output=True, text=True, timeout=120
    )
    assert (run.returncode, run.stderr) == (0, "")
    assert run.stdout.splitlines() == ["arrays: refused", "threads: refused", "afterwards: right"]
