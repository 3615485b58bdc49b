"""A fitted model of any kind as a sum of trees, which is what explanations and exports read."""

from dataclasses import dataclass

from .store import FloatArray, IntArray, Trees


@dataclass(frozen=True)
class TreeSum:
    """A model as ``link(start + sum of the trees' values / divisor, offset)``.

    With two classes, one score may stand for the second class. Otherwise each class has a score:
    from its column of `values`, or from the trees that `outputs` gives to it.
    """

    trees: Trees
    #: For each node a value, or a row with one for each class.
    values: FloatArray
    #: Each node's place in `values`, if that is not its own position.
    value_rows: IntArray | None = None
    #: The class to whose score each tree adds.
    outputs: IntArray | None = None
    #: For each score.
    start: FloatArray | None = None
    divisor: int = 1
    #: "identity", "log", "logit", "probit", "softmax", or "rate", which the exposure multiplies.
    link: str = "identity"
    #: Whether a row that a split cannot place stops there, or goes to the heavier child.
    stops: bool = False
    #: A single tree's class at each node.
    labels: IntArray | None = None

    @property
    def n_scores(self) -> int:
        if self.values.ndim == 2:
            return int(self.values.shape[1])
        return 1 if self.start is None else len(self.start)
