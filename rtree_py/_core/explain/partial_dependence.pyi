from ..nodes.store import BoolArray, FloatArray, IntArray, Tree, Trees

def divide_undecided(tree: Tree, values: FloatArray, fitted: FloatArray) -> FloatArray: ...
def average_over_rows(
    trees: Trees,
    values: FloatArray,
    weights: FloatArray | None,
    terms: list[int],
    grid: FloatArray,
    fitted: FloatArray,
    fitted_rows: IntArray | None,
    stop: bool,
    by_row: bool = False,
) -> FloatArray: ...
def parting_trees(trees: Trees, terms: list[int], grid: FloatArray) -> BoolArray: ...
