"""Walks that take both sides of some splits, and average the nodes where they end."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from ..runtime.memory cimport address, allocate
from ..nodes.node cimport LEFT, UNKNOWN, Node, Store, heavier_side, side_of, view
from ..runtime.thread_team cimport check_interrupt, tick

import numpy as np

cdef enum:
    CELL_WIDTH = 4  # A causal forest's moments.


def divide_undecided(tree, values, fitted):
    """Rows by outputs: `fitted`, with a row that a split cannot place shared between its children.

    `values` is terms by rows, and `fitted` nodes by outputs.
    """
    cdef Store store = view(tree)
    cdef Py_ssize_t row, k, node, left, waiting, n_rows = values.shape[1], width = fitted.shape[1]
    weights = np.ascontiguousarray(tree.weight)
    result = np.zeros((n_rows, width))
    cdef list memory = []
    cdef const double* x = <const double*>address(values, np.float64, tree.n_terms * n_rows)
    cdef const double* fit = <const double*>address(fitted, np.float64, store.n_nodes * width)
    cdef const double* weight = <const double*>address(weights, np.float64, store.n_nodes)
    cdef double* out = <double*>address(result, np.float64)
    cdef double* shares = <double*>allocate(memory, store.n_nodes, sizeof(double))
    cdef int32_t* stack = <int32_t*>allocate(memory, store.n_nodes, sizeof(int32_t))
    cdef double share
    cdef int side, way
    cdef int64_t unchecked = 0
    with nogil:
        for row in range(n_rows):
            stack[0], shares[0], waiting = 0, 1, 1
            while waiting:
                waiting -= 1
                node, share = stack[waiting], shares[waiting]
                left = node + store.nodes[node].offset
                tick(&unchecked, 4)
                if left == node:
                    for k in range(width):
                        out[row * width + k] += share * fit[node * width + k]
                    continue
                side = side_of(
                    store.nodes + node, store.rules[node], store.levels,
                    x[store.nodes[node].term * n_rows + row],
                )
                for way in range(2):
                    if side == way or side == UNKNOWN:
                        stack[waiting], shares[waiting] = left + way, share
                        if side == UNKNOWN:
                            shares[waiting] *= weight[left + way]
                            shares[waiting] /= weight[left] + weight[left + 1]
                        waiting += 1
    return result


cdef struct Visit:
    # A node, and the ranges of rows and of grid points that reach it.
    Py_ssize_t node
    int32_t* members[2]
    Py_ssize_t sizes[2]


cdef inline Py_ssize_t bring_forward(
    const Store* store, Py_ssize_t node, const double* x, int wanted, int unknown,
    int32_t* members, Py_ssize_t n, int32_t* spare,
) noexcept nogil:
    """Move the members that go to the `wanted` side to the front; count them."""
    cdef Node split = store.nodes[node]
    cdef uint8_t rule = store.rules[node]
    cdef Py_ssize_t i, n_others = 0
    cdef int32_t member
    cdef int side
    for i in range(n):
        member = members[i]
        side = side_of(&split, rule, store.levels, x[member])
        members[i - n_others] = spare[n_others] = member
        n_others += (unknown if side == UNKNOWN else side) != wanted
    for i in range(n_others):
        members[n - n_others + i] = spare[i]
    return n - n_others


cdef inline void add_to_cells(
    Visit visit, const double* fit, Py_ssize_t n_points, double* out
) noexcept nogil:
    """Add a fit to each pair of a row and a point."""
    cdef double[CELL_WIDTH] added
    cdef double* cell
    cdef Py_ssize_t i, j, k
    for k in range(CELL_WIDTH):  # A copy that no sum can overwrite stays in registers.
        added[k] = fit[k]
    for i in range(visit.sizes[0]):
        for j in range(visit.sizes[1]):
            cell = out + CELL_WIDTH * (visit.members[0][i] * n_points + visit.members[1][j])
            for k in range(CELL_WIDTH):
                cell[k] += added[k]


def average_over_rows(
    trees, values, weights, terms, grid, fitted, fitted_rows, bint stop, bint by_row=False
):
    """Points by outputs: the fit at each point of `grid`, summed over the trees and weighted rows.

    `values` is terms by rows, and `grid` gives `terms` by points. A node's fit is its row of
    `fitted`, or the row that `fitted_rows` names. The rows and the points go down a tree as two
    sets: a split on one of `terms` divides the points, and any other the rows.

    With `by_row`, it gives rows by points by outputs instead, of which there must be four.
    """
    check_interrupt()  # A few trees end before they would check.
    cdef Store store = view(trees)
    cdef Py_ssize_t n_rows = values.shape[1], n_points = grid.shape[1], width = fitted.shape[1]
    places = np.full(trees.n_terms, -1, np.int64)
    places[terms] = np.arange(len(terms))
    if by_row and width != CELL_WIDTH:
        raise ValueError(f"by_row needs {CELL_WIDTH} outputs, not {width}")
    result = np.zeros([n_rows, n_points, width] if by_row else [n_points, width])
    rows, points = np.arange(n_rows, dtype=np.int32), np.arange(n_points, dtype=np.int32)
    cdef list memory = []
    cdef const int64_t* place = <const int64_t*>address(places, np.int64)
    cdef const double* x = <const double*>address(values, np.float64, trees.n_terms * n_rows)
    cdef const double* at = <const double*>address(grid, np.float64, len(terms) * n_points)
    cdef const double* weight = <const double*>address(weights, np.float64, n_rows)
    cdef const double* fit = <const double*>address(fitted, np.float64)
    cdef const int64_t* fit_row = <const int64_t*>address(fitted_rows, np.int64, store.n_nodes)
    cdef double* out = <double*>address(result, np.float64)
    cdef int32_t* spare = <int32_t*>allocate(memory, max(n_rows, n_points) + 1, sizeof(int32_t))
    cdef Visit* stack = <Visit*>allocate(memory, np.diff(trees.starts).max(), sizeof(Visit))
    cdef Visit visit, root
    cdef const double* column
    cdef Py_ssize_t tree, i, k, term, waiting, n
    cdef int which, way, unknown
    cdef double total
    cdef int64_t unchecked = 0
    root.members[0], root.sizes[0] = <int32_t*>address(rows, np.int32), n_rows
    root.members[1], root.sizes[1] = <int32_t*>address(points, np.int32), n_points
    with nogil:
        for tree in range(store.n_trees):
            root.node = store.starts[tree]
            stack[0], waiting = root, 1
            while waiting:
                waiting -= 1
                visit = stack[waiting]
                tick(&unchecked, visit.sizes[0] + visit.sizes[1])
                term = store.nodes[visit.node].term
                if term >= 0:
                    which = place[term] >= 0
                    column = at + place[term] * n_points if which else x + term * n_rows
                    unknown = heavier_side(store.rules[visit.node])
                    for way in range(2):
                        n = visit.sizes[which]
                        if stop or way == LEFT:
                            n = bring_forward(
                                &store, visit.node, column, way, UNKNOWN if stop else unknown,
                                visit.members[which], n, spare,
                            )
                        if n:
                            stack[waiting] = visit
                            stack[waiting].node += store.nodes[visit.node].offset + way
                            stack[waiting].sizes[which] = n
                            waiting += 1
                        visit.members[which] += n
                        visit.sizes[which] -= n
                    if visit.sizes[which] == 0:
                        continue
                column = fit + width * (visit.node if fit_row == NULL else fit_row[visit.node])
                if by_row:
                    add_to_cells(visit, column, n_points, out)
                    continue
                total = visit.sizes[0] if weight == NULL else 0
                for i in range(0 if weight == NULL else visit.sizes[0]):
                    total += weight[visit.members[0][i]]
                for i in range(visit.sizes[1]):
                    for k in range(width):
                        out[visit.members[1][i] * width + k] += total * column[k]
    return result


def parting_trees(trees, terms, grid):
    """Points by trees: whether a split of the tree parts the point from the one before it."""
    cdef Store store = view(trees)
    cdef Py_ssize_t tree, node, point, n_points = grid.shape[1]
    places = np.full(trees.n_terms + 1, -1, np.int64)
    places[np.add(terms, 1)] = np.arange(len(terms))
    result = np.zeros((n_points, store.n_trees), np.bool_)
    cdef const int64_t* place = <const int64_t*>address(places, np.int64) + 1
    cdef const double* at = <const double*>address(grid, np.float64, len(terms) * n_points)
    cdef uint8_t* parted = <uint8_t*>address(result, np.bool_)
    cdef const double* column
    cdef int side, before = 0
    cdef int64_t unchecked = 0
    for tree in range(store.n_trees):
        for node in range(store.starts[tree], store.starts[tree + 1]):
            if place[store.nodes[node].term] < 0:
                continue
            column = at + place[store.nodes[node].term] * n_points
            for point in range(n_points):
                side = side_of(store.nodes + node, store.rules[node], store.levels, column[point])
                if point and side != before:
                    parted[point * store.n_trees + tree] = True
                before = side
            tick(&unchecked, 4 * n_points)
    return result
