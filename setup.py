"""The extensions and their compiler flags; everything else is in pyproject.toml."""

import os
import sys

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

# Contraction into fused multiply-adds would make results depend on the processor. Without
# traps and errno the compiler may vectorise comparisons and square roots; no value changes.
UNIX_FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno"]
# Cython repeats a function's return type, and with it RTREE_WIDE, on a local variable.
UNIX_FLAGS += ["-Wno-attributes", "-Wno-maybe-uninitialized"]
# The build that .ci/sanitize tests. Python's own flags would excuse signed overflow.
CHECKED = os.environ.get("RTREE_PY_CHECKED") == "1"
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow"] if CHECKED else []
if CHECKED:
    UNIX_FLAGS += [*SANITIZERS, "-O1", "-g1", "-fno-wrapv", "-DRTREE_NO_CLONES"]

core = Extension(
    "*",
    ["rtree_py/_core/**/*.pyx"],
    include_dirs=[numpy.get_include(), "rtree_py/_core/runtime"],
    define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
    depends=["rtree_py/_core/runtime/intrinsics.h", "rtree_py/_core/runtime/compress.h"],
    extra_compile_args=["/O2", "/fp:precise"] if sys.platform == "win32" else UNIX_FLAGS,
    extra_link_args=SANITIZERS,
)

setup(
    ext_modules=cythonize(
        [core],
        build_dir="build",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
