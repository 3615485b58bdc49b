"""Labels: kept as plain text, measured in ems, and sized to the room they have."""

from dataclasses import dataclass
from typing import Any

from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}
LINE_HEIGHT = 1.3
# On a screen, small letters snap to pixels and come out wider than their outlines.
WIDENING, SIDE_MARGINS = 1.1, 0.5


def measure(text: str) -> tuple[float, float]:
    """The width and height to keep free for `text`, in multiples of the font size."""
    if not text:
        return SIDE_MARGINS, 0.0
    font, lines = FontProperties(size=1), text.split("\n")
    widths = [text_to_path.get_text_width_height_descent(line, font, False)[0] for line in lines]
    return WIDENING * max(widths) + SIDE_MARGINS, LINE_HEIGHT * len(lines)


@dataclass
class Fitted:
    """A label, and the width and height in data units that one em of it may take."""

    text: Text
    em_width: float
    em_height: float
    relative_size: float = 1.0


class LabelFitter(Artist):
    """Sizes labels just before each drawing, since layout engines and users resize the Axes.

    A label that would fall below `smallest` is hidden.
    """

    def __init__(self, labels: list[Fitted], largest: float, smallest: float = 0.0) -> None:
        super().__init__()
        self.labels, self.largest, self.smallest = labels, largest, smallest
        self.set(zorder=-1, in_layout=False)

    def fit(self) -> None:
        assert self.axes is not None
        origin, corner = self.axes.transData.transform([(0, 0), (1, 1)])
        across, up = abs(corner - origin) * 72 / self.axes.figure.dpi
        for label in self.labels:
            size = min(
                self.largest * label.relative_size, label.em_width * across, label.em_height * up
            )
            size = max(round(size, 2), 1.0)
            if size != label.text.get_fontsize():
                label.text.set_fontsize(size)
            label.text.set_visible(size >= self.smallest)

    def draw(self, renderer: RendererBase) -> None:
        self.fit()
