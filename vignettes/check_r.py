"""Run every R call that the vignettes show, in R.

python vignettes/check_r.py [NAME ...]

A vignette is run in Python first. When it reaches a comment that starts with `R:`, the tables,
numbers and text that the call names are handed to R, unless an earlier call has made them.
"""

import argparse
import json
import re
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import FrameType
from typing import Any

import jupytext
import numpy as np
import pandas as pd

RENDERER = runpy.run_path(str(Path(__file__).with_name("render.py")))
# A call goes on in comments that are indented.
CALL = re.compile(r"^ *# R(?:, [^:\n]*)?:(.*(?:\n *#   .*)*)", re.M)
PACKAGES = re.compile(r"\bpackages?:?\s+((?:[\w.]*\w(?:,\s+|\s+and\s+)?)+)")
PRELUDE = """\
pdf(NULL)
set.seed(1)
n_failed <- 0
check <- function(code) tryCatch(
  capture.output(suppressMessages(suppressWarnings(
    source(exprs = parse(text = code), print.eval = TRUE)
  ))),
  error = function(error) {
    n_failed <<- n_failed + 1
    cat("FAILED: ", code, "\\n  ", conditionMessage(error), "\\n", sep = "")
  }
) |> invisible()
"""


def calls_of(script: Path) -> dict[tuple[str, int], list[str]]:
    """The R calls, by the cell and the line of the Python that follows them."""
    calls: dict[tuple[str, int], list[str]] = {}
    pending: list[str] = []  # The Python that follows may be in a later cell.
    for number, cell in enumerate(jupytext.read(script, fmt="py:percent").cells, 1):
        source = cell.source if cell.cell_type == "code" else ""
        starts = {source.count("\n", 0, each.start()): each[1] for each in CALL.finditer(source)}
        for at, line in enumerate(source.splitlines()):
            if at in starts:
                pending.append(re.sub(r"\n *#", "\n", starts[at]).strip())
            elif pending and line.strip()[:1] not in ("", "#"):
                calls[RENDERER["cell_name"](script, number), at + 1], pending = pending, []
    if pending:
        raise ValueError(f"{script.name} has no Python after {pending}")
    return calls


def in_r(value: Any, file: Path) -> str | None:
    """R code that gives this value, with a table's rows in `file`; None for a model."""
    if isinstance(value, str):
        return f"as.formula({json.dumps(value)})" if "~" in value else json.dumps(value)
    if isinstance(value, int | float | np.number):
        return str(value).upper()
    if isinstance(value, pd.DataFrame):
        value.replace({"": None}).to_csv(file, index=False)
        steps = [f'd <- read.csv("{file.name}", stringsAsFactors = TRUE, na.strings = "")']
        for at, kind in enumerate(value.dtypes, 1):
            if isinstance(kind, pd.CategoricalDtype):
                levels = ", ".join(json.dumps(str(level)) for level in kind.categories)
                ordered = str(kind.ordered).upper()
                steps.append(f"d[[{at}]] <- factor(d[[{at}]], c({levels}), ordered = {ordered})")
        return f"local({{{'; '.join(steps)}; d}})"
    if isinstance(value, np.ndarray) and value.ndim == 2:
        return f"as.matrix({in_r(pd.DataFrame(value), file)})"
    if isinstance(value, np.ndarray | pd.Series | pd.Index | list | range):
        column = pd.Series(value)
        if len(column) and column.map(pd.api.types.is_scalar).all():
            return f"{in_r(column.to_frame().assign(row=0), file)}[[1]]"
    return None


class Handover:
    """Gives a call's names their values in Python, unless R has made its own."""

    def __init__(self) -> None:
        # For a name that R has set: its value in Python at that time, and those seen since.
        self._made_in_r: dict[str, list[Any]] = {}

    def statements(self, call: str, names: Mapping[str, Any], prefix: Path) -> Iterator[str]:
        for name in sorted(names.keys() & set(re.findall(r"(?<![\w.$])[A-Za-z]\w*", call))):
            value = names[name]
            if self._stands_in_r(name, value):
                continue
            if code := in_r(value, prefix.with_name(f"{prefix.name}-{name}.csv")):
                yield f"{name} <- {code}"
                continue
            # In a loop over models, the loop's name stands for one that R fitted by its own name.
            for twin in (other for other in names if other != name and names[other] is value):
                yield f'if (exists("{twin}", inherits = FALSE)) {name} <- `{twin}`'
        for name in re.findall(r"(\w+)(?:\$\w+)? <-", call):
            self._made_in_r[name] = [names.get(name)]

    def _stands_in_r(self, name: str, value: Any) -> bool:
        """Python's next value is the twin of R's. One after that is something new."""
        seen = self._made_in_r.get(name, [])
        if seen and not any(each is value for each in seen):
            seen.append(value)
        return 0 < len(seen) <= 2


def write_r_script(script: Path, folder: Path) -> int:
    """Write calls.R and its tables, and give the number of calls."""
    waiting, statements, n_calls = calls_of(script), [PRELUDE], 0
    if not waiting:
        return 0
    handover = Handover()
    introduction = jupytext.read(script, fmt="py:percent").cells[0].source
    for word in re.findall(r"[\w.]+", " ".join(PACKAGES.findall(introduction))):
        statements.append(f'invisible(suppressMessages(suppressWarnings(require("{word}"))))')

    def trace(frame: FrameType, event: str, argument: Any) -> Any:
        nonlocal n_calls
        if not frame.f_code.co_filename.startswith(f"<{script.name}"):
            return None
        for call in waiting.pop((frame.f_code.co_filename, frame.f_lineno), ()):
            n_calls += 1
            names = frame.f_globals | dict(frame.f_locals)
            statements.extend(handover.statements(call, names, folder / str(n_calls)))
            statements.append(f"check({json.dumps(call, ensure_ascii=False)})")
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        outcome = RENDERER["render"](script, check=True)
    finally:
        sys.settrace(earlier)
    if waiting:
        raise RuntimeError(f"{script.name} never reached {[*waiting.values()]}: {outcome}")
    statements.append("quit(status = as.integer(n_failed > 0))\n")
    (folder / "calls.R").write_text("\n".join(statements), encoding="utf-8")
    return n_calls


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--keep", type=Path, help="a folder in which to leave the R scripts")
    arguments, scripts = RENDERER["parse_arguments"](parser)
    failed = False
    for script in scripts:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(arguments.keep or temporary, script.stem)
            folder.mkdir(parents=True, exist_ok=True)
            n_calls = write_r_script(script, folder)
            status = n_calls and subprocess.run(["Rscript", "calls.R"], cwd=folder).returncode
        print(f"{script.stem}: {n_calls} calls, {'FAILED' if status else 'all ran'}", flush=True)
        failed |= bool(status)
    sys.exit(failed)


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    main()
