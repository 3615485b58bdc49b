"""Choose, at import, among the kernels' builds for each vector width.

setup.py builds a kernel's module for 128 bits in its own place, and on x86 also for 256 and 512
bits, in folders that mirror the core. The chosen folder goes first on each package's path.
"""

import os
from importlib import import_module
from pathlib import Path

from .processor import widest_vectors

VARIABLE = "RTREE_PY_VECTOR_WIDTH"
WIDTHS = 128, 256, 512
CORE = Path(__file__).parents[1]


def _packages(width: int) -> set[Path]:
    return {module.parent for module in CORE.glob(f"width_{width}/**/*.*")}


def usable_widths() -> list[int]:
    """The widths that were built, and that this processor can run."""
    return [
        bits for bits in WIDTHS if bits <= widest_vectors() and (bits == 128 or _packages(bits))
    ]


def use_widest(core: str) -> int:
    """Make the package named `core` import the widest build that is allowed; return its width."""
    cap = os.environ.get(VARIABLE) or "512"
    if cap not in map(str, WIDTHS):
        raise ValueError(f"{VARIABLE} must be 128, 256 or 512, not {cap!r}")
    if not (widths := usable_widths()):
        raise ImportError("rtree_py needs a processor with SSE4.2")
    width = max(bits for bits in widths if bits <= int(cap))
    for folder in _packages(width):
        name = ".".join([core, *folder.relative_to(CORE).parts[1:]])
        import_module(name).__path__.insert(0, str(folder))
    return width
