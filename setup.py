"""The extensions and their compiler flags; everything else is in pyproject.toml."""

import os
import platform
import re
import shutil
import sys
import sysconfig
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup

CORE = Path("rtree_py", "_core")
WINDOWS = sys.platform == "win32"

# Contraction into fused multiply-adds would make results depend on the processor. Without
# traps and errno the compiler may vectorise comparisons and square roots; no value changes.
UNIX_FLAGS = ["-O3", "-g0", "-ffp-contract=off", "-fno-trapping-math", "-fno-math-errno"]
# Cython repeats a function's return type, and with it RTREE_FLAT, on a local variable.
UNIX_FLAGS += ["-Wno-attributes", "-Wno-uninitialized"]
# The build that .ci/sanitize tests. Python's own flags would excuse signed overflow.
CHECKED = os.environ.get("RTREE_PY_CHECKED") == "1"
SANITIZERS = ["-fsanitize=address,undefined,float-cast-overflow"] if CHECKED else []
if CHECKED:
    UNIX_FLAGS += [*SANITIZERS, "-O1", "-g1", "-fno-wrapv"]

# A module with this line is compiled once for each width; runtime/widths.py picks one at import.
WIDE_MODULE = "# Built for each vector width."
# What each width may use on x86, for MSVC and for the others. processor.h checks for the same.
X86_WIDTHS = {
    128: ("/arch:SSE4.2", "-msse4.2 -mpopcnt"),
    256: ("/arch:AVX2", "-mavx2 -mbmi -mbmi2"),
    512: ("/arch:AVX512", "-mavx512bw -mavx512dq -mavx512vl -mbmi -mbmi2"),
}
# Kernels are specialised by inlining them with constant arguments, so that must not be a hint.
ALWAYS_INLINE = "__forceinline" if WINDOWS else "inline __attribute__((always_inline, unused))"


def flags_by_width():
    """The widths to build, in bits. Other processors than x86 have one, which needs no flags."""
    target = os.environ.get("ARCHFLAGS") or sysconfig.get_platform()
    if not re.search("x86_64|amd64", platform.machine() if "universal" in target else target):
        return {128: []}
    # A Mac may compile for ARM in the same call.
    prefix = ["-Xarch_x86_64"] if sys.platform == "darwin" else []
    return {
        width: [msvc] if WINDOWS else [word for flag in unix.split() for word in (*prefix, flag)]
        for width, (msvc, unix) in X86_WIDTHS.items()
        if width <= int(os.environ.get("RTREE_PY_VECTOR_WIDTH") or 512)
    }


def for_width(module, width, flags):
    """The narrowest build keeps the module's place, and the others mirror it in a folder each."""
    name, (source,) = module.name, module.sources
    if width > 128:
        name = name.replace("._core.", f"._core.width_{width}.")
        # Object files are named after their sources, so each build needs its own copy.
        copy = Path("build", *name.split(".")).with_suffix(".c")
        copy.parent.mkdir(parents=True, exist_ok=True)
        Path(*name.split(".")).parent.mkdir(parents=True, exist_ok=True)
        source = shutil.copy2(source, copy).as_posix()
    return Extension(
        name,
        [source],
        include_dirs=module.include_dirs,
        define_macros=[*module.define_macros, ("CYTHON_INLINE", ALWAYS_INLINE)],
        depends=module.depends,
        extra_compile_args=module.extra_compile_args + flags,
        extra_link_args=module.extra_link_args,
    )


def with_widths(modules):
    built = []
    for module in modules:
        if WIDE_MODULE in Path(*module.name.split(".")).with_suffix(".pyx").read_text("utf-8"):
            built += [for_width(module, *each) for each in flags_by_width().items()]
        else:
            built.append(module)
    # What an earlier build in place left there would hide the module's new code.
    names = {module.name for module in built}
    for old in CORE.glob(f"width_*/**/*{sysconfig.get_config_var('EXT_SUFFIX')}"):
        if ".".join([*old.parent.parts, old.name.partition(".")[0]]) not in names:
            old.unlink()
    return built


core = Extension(
    "*",
    [f"{CORE.as_posix()}/**/*.pyx"],
    include_dirs=[numpy.get_include(), (CORE / "runtime").as_posix()],
    define_macros=[("NPY_NO_DEPRECATED_API", "NPY_1_7_API_VERSION")],
    depends=["setup.py", *(header.as_posix() for header in CORE.glob("runtime/*.h"))],
    extra_compile_args=["/O2", "/fp:precise"] if WINDOWS else UNIX_FLAGS,
    extra_link_args=SANITIZERS,
)
directives = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "wraparound": False,
    "cdivision": True,
    "auto_pickle": False,
    "binding": False,  # Plain built-in functions compile faster.
}

setup(
    ext_modules=with_widths(cythonize([core], build_dir="build", compiler_directives=directives)),
    options={"build_ext": {"parallel": os.cpu_count()}},
)
