"""Run the vignettes, and write each as a Markdown page with its output and figures.

python vignettes/render.py [NAME ...]           write the pages
python vignettes/render.py --check [NAME ...]   run them and write nothing
"""

import argparse
import io
import sys
import warnings
from contextlib import redirect_stdout
from pathlib import Path

import jupytext
import matplotlib.pyplot as plt
from matplotlib.figure import Figure

FOLDER = Path(__file__).resolve().parent
DPI = 120
STYLE = {
    "axes.prop_cycle": plt.cycler(color=["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"]),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": "medium",
    "figure.constrained_layout.use": True,
    "figure.figsize": (6, 4),
    "legend.fontsize": "small",
    "legend.frameon": False,
}


def as_png(figure: Figure) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=DPI, pil_kwargs={"optimize": True})
    return picture.getvalue()


def cell_name(script: Path, number: int) -> str:
    """What a traceback calls the cell."""
    return f"<{script.name}, cell {number}>"


def run(script: Path) -> dict[Path, bytes]:
    """Run the cells in order, and give the files that make up the page.

    A cell's title describes its figures, and its `copy_to` names one more place for the figure.
    """
    names: dict[str, object] = {"__name__": "__main__"}
    files: dict[Path, bytes] = {}
    page = [f"<!-- Made from {script.name} by render.py. Edit the script, not this page. -->"]
    n_figures = 0
    for number, cell in enumerate(jupytext.read(script, fmt="py:percent").cells, 1):
        if cell.cell_type == "markdown":
            page.append(cell.source)
            continue
        page.append(f"```python\n{cell.source.strip()}\n```")
        with redirect_stdout(io.StringIO()) as printed:
            exec(compile(cell.source, cell_name(script, number), "exec"), names)
        if output := "\n".join(map(str.rstrip, printed.getvalue().splitlines())).strip("\n"):
            page.append(f"```text\n{output}\n```")
        for figure in map(plt.figure, plt.get_fignums()):
            n_figures += 1
            link = f"figures/{script.stem}-{n_figures:02}.png"
            files[script.parent / link] = picture = as_png(figure)
            if "copy_to" in cell.metadata:
                files[script.parent / cell.metadata["copy_to"]] = picture
            page.append(f"![{cell.metadata.get('title', 'Figure')}]({link})")
            plt.close(figure)
    return files | {script.with_suffix(".md"): ("\n\n".join(page) + "\n").encode()}


def render(script: Path, *, check: bool) -> str:
    """Run one vignette, with warnings as errors, and say what became of it."""
    try:
        with warnings.catch_warnings(action="error"), plt.style.context(STYLE, after_reset=True):
            files = run(script)
    except OSError as error:
        if check and str(error).startswith("Could not download"):
            return f"SKIPPED. {error}"
        raise
    finally:
        plt.close("all")
    if check:
        return "ran"
    for stale in script.parent.glob(f"figures/{script.stem}-*.png"):
        stale.unlink()
    for path, content in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    return "rendered"


def parse_arguments(parser: argparse.ArgumentParser) -> tuple[argparse.Namespace, list[Path]]:
    """Read the command line, which also names the vignettes, and get ready to run them."""
    scripts = {script.stem: script for script in sorted(FOLDER.glob("[0-9][0-9]_*.py"))}
    parser.add_argument("names", nargs="*", help=f"of {', '.join(scripts)}; by default all")
    arguments = parser.parse_args()
    names = [Path(name).stem for name in arguments.names] or list(scripts)
    if unknown := [name for name in names if name not in scripts]:
        parser.error(f"no vignette is called {unknown[0]}; choose from {', '.join(scripts)}")
    plt.switch_backend("agg")
    return arguments, [scripts[name] for name in names]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--check", action="store_true", help="run them and write nothing")
    arguments, scripts = parse_arguments(parser)
    for script in scripts:
        print(f"{script.stem}: {render(script, check=arguments.check)}", flush=True)


if __name__ == "__main__":
    sys.dont_write_bytecode = True  # An editable install would get caches in the checkout.
    main()
