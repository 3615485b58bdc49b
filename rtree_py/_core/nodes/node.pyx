"""Passes over the shape of a tree. Children follow their parents, so none needs recursion."""

from libc.math cimport NAN
from libc.string cimport memcpy

from ..runtime.memory cimport address, allocate

import numpy as np

NODE = np.dtype([("cut", np.float64), ("term", np.int32), ("offset", np.int32)], align=True)
globals()["TIE"] = TIE


cdef Store view(object trees) except *:
    cdef Store store
    store.n_nodes = len(trees.nodes)
    store.n_trees = len(trees.starts) - 1
    store.nodes = <const Node*>address(trees.nodes, NODE)
    store.rules = <const uint8_t*>address(trees.rules, np.uint8, store.n_nodes)
    store.levels = <const int32_t*>address(trees.levels, np.int32)
    store.starts = <const int64_t*>address(trees.starts, np.int64)
    return store


def lay_out(tree):
    """The nodes in preorder, and each node's parent, depth and number of leaves."""
    cdef Store store = view(tree)
    cdef Py_ssize_t node, left, n = store.n_nodes
    result = np.empty((5, n), np.int64)
    cdef int64_t* preorder = <int64_t*>address(result, np.int64)
    cdef int64_t* parent = preorder + n
    cdef int64_t* depth = parent + n
    cdef int64_t* leaves = depth + n
    cdef int64_t* place = leaves + n
    for node in range(n - 1, -1, -1):
        left = node + store.nodes[node].offset
        leaves[node] = 1 if left == node else leaves[left] + leaves[left + 1]
    parent[0], depth[0], place[0] = -1, 0, 0
    for node in range(n):
        preorder[place[node]] = node
        left = node + store.nodes[node].offset
        if left != node:
            parent[left] = parent[left + 1] = node
            depth[left] = depth[left + 1] = depth[node] + 1
            place[left] = place[node] + 1
            place[left + 1] = place[node] + 2 * leaves[left]
    return result


def sum_upward(tree, values):
    """Add to each node's row of `values`, in place, the rows of all the nodes below it."""
    cdef Store store = view(tree)
    cdef Py_ssize_t node, left, k, width = values.size // store.n_nodes
    cdef double* total = <double*>address(values, np.float64)
    for node in range(store.n_nodes - 1, -1, -1):
        left = node + store.nodes[node].offset
        if left != node:
            for k in range(width):
                total[node * width + k] += total[left * width + k] + total[(left + 1) * width + k]


def extract(tree, collapsed):
    """Copy what the root still reaches when the `collapsed` nodes are leaves, depth first.

    Returns the nodes, rules and level lists, and each new node's old position.
    """
    cdef Store store = view(tree)
    cdef const uint8_t* snipped = <const uint8_t*>address(collapsed, np.bool_, store.n_nodes)
    cdef list memory = []
    new_nodes = np.empty(store.n_nodes, NODE)
    new_rules = np.empty(store.n_nodes, np.uint8)
    new_levels = np.empty(len(tree.levels), np.int32)
    sources = np.empty(store.n_nodes, np.int64)
    cdef Node* nodes = <Node*>address(new_nodes, NODE)
    cdef uint8_t* rules = <uint8_t*>address(new_rules, np.uint8)
    cdef int32_t* levels = <int32_t*>address(new_levels, np.int32)
    cdef int64_t* source = <int64_t*>address(sources, np.int64)
    cdef int64_t* stack = <int64_t*>allocate(memory, store.n_nodes, sizeof(int64_t))
    cdef const int32_t* listed
    cdef Py_ssize_t new, old, n_nodes = 1, n_levels = 0, waiting = 1
    source[0] = stack[0] = 0
    while waiting:
        waiting -= 1
        new = stack[waiting]
        old = source[new]
        nodes[new], rules[new] = store.nodes[old], store.rules[old]
        if nodes[new].offset == 0:
            continue
        if snipped != NULL and snipped[old]:
            nodes[new].cut.value, nodes[new].term, nodes[new].offset, rules[new] = NAN, LEAF, 0, 0
            continue
        if rules[new] & LEVEL_LIST:
            listed = store.levels + <int64_t>nodes[new].cut.value
            memcpy(levels + n_levels, listed, (LIST_HEADER + listed[0]) * sizeof(int32_t))
            nodes[new].cut.value = n_levels
            n_levels += LIST_HEADER + listed[0]
        source[n_nodes] = old + nodes[new].offset
        source[n_nodes + 1] = source[n_nodes] + 1
        nodes[new].offset = n_nodes - new
        stack[waiting], stack[waiting + 1] = n_nodes + 1, n_nodes
        waiting += 2
        n_nodes += 2
    return (
        new_nodes[:n_nodes].copy(),
        new_rules[:n_nodes].copy(),
        new_levels[:n_levels].copy(),
        sources[:n_nodes],
    )


def survey(trees, Py_ssize_t n_terms):
    """Which terms the splits read, and whether any split is on levels."""
    cdef Store store = view(trees)
    used = np.zeros(n_terms + 1, np.bool_)
    cdef uint8_t* is_used = <uint8_t*>address(used, np.bool_) + 1
    cdef uint8_t rules = 0
    cdef Py_ssize_t node
    for node in range(store.n_nodes):
        is_used[store.nodes[node].term] = True
        rules |= store.rules[node]
    return used[1:], bool(rules & (LEVEL_MASKS | LEVEL_LIST))


def number_nodes(tree):
    """R's numbers, 2i and 2i + 1 below i, for a tree less than 63 deep."""
    cdef Store store = view(tree)
    result = np.ones(store.n_nodes, np.int64)
    cdef int64_t* number = <int64_t*>address(result, np.int64)
    cdef Py_ssize_t node, left
    for node in range(store.n_nodes):
        left = node + store.nodes[node].offset
        if left != node:
            number[left], number[left + 1] = 2 * number[node], 2 * number[node] + 1
    return result
