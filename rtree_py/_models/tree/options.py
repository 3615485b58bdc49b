"""The options that a tree is grown with."""

from typing import NamedTuple

from ..common.arguments import number, whole_number
from ..common.keywords import names_its_keywords
from ..optimal.search import Search

MINCUT, MINSIZE = 5, 10


class TreeControl(NamedTuple):
    """When a tree stops growing; made by :func:`tree_control`."""

    mincut: int
    minsize: int
    mindev: float

    def __repr__(self) -> str:
        return f"tree_control(mincut={self.mincut}, minsize={self.minsize}, mindev={self.mindev})"


class TreeOptions(NamedTuple):
    control: TreeControl
    split: str = "deviance"
    max_depth: int | None = None
    max_leaves: int | None = None
    factor_split: str = "auto"
    na_action: str = "keep"
    min_weight_share: float = 0.0  # Of all the rows' weight, in each leaf.
    stops_rows: bool = True  # At a split that cannot place them. In an ensemble's tree they go on.
    search: Search | None = None  # Of a tree from `optimal_tree`.


@names_its_keywords
def tree_control(
    *, mincut: int | None = None, minsize: int | None = None, mindev: float = 0.01
) -> TreeControl:
    """Set when a tree stops growing, as R's ``tree.control`` does.

    Parameters
    ----------
    mincut : int, optional
        The fewest rows in a child: 5, or half of a `minsize` below 10.
    minsize : int, optional
        The fewest rows in a node that is split: 10, or twice a `mincut` above 5.
    mindev : float
        A split must remove more than this share of the root's deviance.

    Returns
    -------
    TreeControl

    Examples
    --------
    >>> import rtree_py as rt
    >>> rt.tree_control(minsize=2, mindev=0)
    tree_control(mincut=1, minsize=2, mindev=0.0)
    """
    cut = MINCUT if mincut is None else max(whole_number("mincut", mincut, 0), 1)
    size = MINSIZE if minsize is None else max(whole_number("minsize", minsize, 0), 2)
    if minsize is None:
        size = max(size, 2 * cut)
    elif mincut is None:
        cut = min(cut, size // 2)
    elif 2 * cut > size:
        raise ValueError(f"mincut ({mincut}) cannot be more than half of minsize ({minsize})")
    return TreeControl(cut, size, number("mindev", mindev, 0))


def checked_control(control: object) -> TreeControl:
    if not isinstance(control, TreeControl):
        raise TypeError(f"control must come from tree_control(), not {control!r}")
    return tree_control(**control._asdict())
