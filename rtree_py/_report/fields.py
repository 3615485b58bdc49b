"""The printed form of an ensemble: a title over aligned fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape

from .labels import printable


@dataclass(frozen=True, repr=False)
class Report:
    """Named values under a title. A value may have several lines.

    >>> Report("Forest", [("Type", "Regression"), ("Number of trees", "500")])
    Forest
    <BLANKLINE>
    Type:             Regression
    Number of trees:  500
    """

    title: str
    fields: Sequence[tuple[str, str]]

    def __repr__(self) -> str:
        width = max((len(name) for name, _ in self.fields), default=0) + 3
        lines = [self.title, ""]
        for name, value in self.fields:
            aligned = ("\n" + " " * width).join(map(printable, value.split("\n")))
            lines.append(f"{name}:".ljust(width) + aligned)
        return "\n".join(lines)

    def html(self) -> str:
        # <pre> keeps a value's columns, and keeps notebooks from typesetting its dollar signs.
        rows = "".join(
            f'<tr><th style="text-align: left">{escape(name)}</th>'
            f'<td style="text-align: left"><pre style="margin: 0">{escape(value)}</pre></td></tr>'
            for name, value in self.fields
        )
        caption = f'<caption style="text-align: left"><b>{escape(self.title)}</b></caption>'
        return f"<table>{caption}{rows}</table>"
