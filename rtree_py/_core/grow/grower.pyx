"""The grower: it decides which leaf to split next, and writes the nodes. A feed holds the rows."""

from libc.math cimport NAN
from libc.string cimport memcpy

from ..split.criteria cimport TIE
from ..runtime.memory cimport extend
from ..nodes.node cimport HEAVY_RIGHT, LEAF, LEVEL_LIST, LEVEL_MASKS, LIST_HEADER, MASK_BITS
from ..runtime.thread_team cimport check_interrupt, tick

import numpy as np

from ..nodes.node import NODE
from ..nodes.store import Trees


cdef class Builder:
    """Trees as they are grown, one after another. Only the latest one's details are kept."""

    def __init__(self, Py_ssize_t n_classes):
        self.width = VALUE + max(n_classes, 1)
        self.nodes = Buffer(sizeof(Node))
        self.rules = Buffer(sizeof(uint8_t))
        self.levels = Buffer(sizeof(int32_t))
        self.starts = Buffer(sizeof(int64_t))
        self.details = Buffer(self.width * sizeof(double))
        (<int64_t*>extend(self.starts, 1))[0] = 0

    cdef int start_tree(self) except -1 nogil:
        self.root = self.nodes.length
        self.details.length = 0
        extend(self.starts, 1)
        return self.add_leaves(1)

    cdef int add_leaves(self, Py_ssize_t count) except -1 nogil:
        cdef Node* nodes = <Node*>extend(self.nodes, count)
        cdef uint8_t* rules = <uint8_t*>extend(self.rules, count)
        cdef Py_ssize_t i
        extend(self.details, count)
        for i in range(count):
            nodes[i].cut.value, nodes[i].term, nodes[i].offset, rules[i] = NAN, LEAF, 0, 0
        (<int64_t*>self.starts.data)[self.starts.length - 1] = self.nodes.length
        return 0

    cdef void describe(self, const Open* leaf) noexcept nogil:
        cdef double* details = details_at(self, leaf.node)
        details[WEIGHT], details[COUNT] = leaf.summary.weight, leaf.summary.count
        details[IMPURITY], details[GAIN] = leaf.summary.impurity, 0

    cdef int list_levels(
        self, Open* leaf, const int32_t* entries, Py_ssize_t n, int32_t twice_cut
    ) except -1 nogil:
        """Make the leaf's split one on levels, given as ``2 * level + side``."""
        cdef Py_ssize_t i, n_right = 0
        cdef int32_t* listed
        for i in range(n):
            n_right += entries[i] & 1
        if n_right == 0:
            leaf.cut.value = NAN
        elif twice_cut == 0 and entries[n - 1] >> 1 < MASK_BITS:
            leaf.rule |= LEVEL_MASKS
            leaf.cut.masks[0] = leaf.cut.masks[1] = 0
            for i in range(n):
                leaf.cut.masks[entries[i] & 1] |= 1U << (entries[i] >> 1)
        else:
            leaf.rule |= LEVEL_LIST
            leaf.cut.value = self.levels.length
            listed = <int32_t*>extend(self.levels, LIST_HEADER + n)
            listed[0], listed[1] = n, twice_cut
            memcpy(listed + LIST_HEADER, entries, n * sizeof(int32_t))
        return 0

    cdef Store store(self) noexcept nogil:
        cdef Store store
        store.nodes, store.rules = <Node*>self.nodes.data, <uint8_t*>self.rules.data
        store.levels, store.starts = <int32_t*>self.levels.data, <int64_t*>self.starts.data
        store.n_nodes, store.n_trees = self.nodes.length, self.starts.length - 1
        return store

    def trees(self, n_terms):
        return Trees(
            self.nodes.to_array(NODE),
            self.rules.to_array(np.uint8),
            self.levels.to_array(np.int32),
            self.starts.to_array(np.int64),
            n_terms,
        )

    def latest_details(self):
        """Nodes by details: weight, count, impurity, gain, and the mean or the class totals."""
        return self.details.to_array(np.float64).reshape(-1, self.width)


cdef class Feed:
    """What the grower asks of the rows. Values go straight into the builder's details."""

    cdef int open_root(self, Open* root) except -1 nogil:
        """Set the root's range and summary."""

    cdef int search(self, Open* leaf) except -1 nogil:
        """Improve on `leaf.split`; if that succeeds, set the cut and the rule too."""

    cdef int divide(self, Open* parent, Open* children) except -1 nogil:
        """Set the two children's ranges and summaries."""

    cdef int arrange(
        self, const Open* parent, const Open* children, const bint* searched
    ) except -1 nogil:
        """Make ready to search the children that are marked."""

    cdef void close_tree(self) noexcept nogil:
        """Finish whatever was put off in the latest tree's nodes."""

    cdef const int32_t* find_leaves(self) except NULL nogil:
        """Every row's leaf, in the sample or not, until the next tree is grown."""


cdef inline bint precedes(const Open* first, const Open* second) noexcept nogil:
    cdef double margin = TIE * max(first.split.gain, second.split.gain)
    if abs(first.split.gain - second.split.gain) > margin:
        return first.split.gain > second.split.gain
    return first.node < second.node


cdef class Grower:
    """Grows depth first, which suits the cache, or best first when leaves are limited."""

    def __init__(self, Feed feed, settings):
        self.feed, self.builder = feed, feed.builder
        self.queue, self.deferred = Buffer(sizeof(Open)), Buffer(sizeof(Open))
        self.min_size = max(settings.min_size, 2 * settings.min_count)
        self.min_share = settings.min_share
        self.best_first = settings.max_leaves is not None
        self.max_leaves = settings.max_leaves if self.best_first else 1 << 30
        self.max_depth = 1 << 30 if settings.max_depth is None else settings.max_depth

    def grow_top(self, Py_ssize_t defer_size=0):
        """Grow a tree, leaving nodes of up to `defer_size` rows; give their positions and sizes."""
        self.defer_size = defer_size
        check_interrupt()  # Small trees end before they would check.
        with nogil:
            self.grow()
        cdef Open* deferred = <Open*>self.deferred.data
        return [(deferred[i].node, deferred[i].size) for i in range(self.deferred.length)]

    def grow_branch(self, Grower top, Py_ssize_t index):
        """Grow one of the nodes that `top` left, as a tree of its own."""
        cdef Open root = (<Open*>top.deferred.data)[index]
        self.min_gain = top.min_gain
        with nogil:
            self.builder.start_tree()
            memcpy(
                details_at(self.builder, 0),
                details_at(top.builder, root.node),
                self.builder.width * sizeof(double),
            )
            root.node = 0
            self.grow_from(&root)

    cdef int grow(self) except -1 nogil:
        cdef Open root
        root.node = root.depth = 0
        self.builder.start_tree()
        self.feed.open_root(&root)
        self.builder.describe(&root)
        self.min_gain = self.min_share * root.summary.impurity
        return self.grow_from(&root)

    cdef int grow_from(self, Open* root) except -1 nogil:
        cdef Open parent
        cdef Open children[2]
        cdef bint searched[2]
        cdef Node* node
        cdef Py_ssize_t side, n_leaves = 1
        self.queue.length = 0
        if self.max_leaves > 1 and self.may_split(root):
            self.offer(root)
        while self.queue.length and n_leaves < self.max_leaves:
            self.take(&parent)
            for side in range(2):
                children[side].node = 2 * n_leaves - 1 + side
                children[side].depth = parent.depth + 1
            n_leaves += 1
            self.builder.add_leaves(2)
            node = node_at(self.builder, parent.node)
            node.cut, node.term = parent.cut, parent.split.term
            node.offset = children[0].node - parent.node
            details_at(self.builder, parent.node)[GAIN] = parent.split.gain
            self.feed.divide(&parent, children)
            if children[1].summary.weight > children[0].summary.weight * (1 + TIE):
                parent.rule |= HEAVY_RIGHT
            self.builder.rules.data[self.builder.root + parent.node] = parent.rule
            for side in range(2):
                self.builder.describe(&children[side])
                searched[side] = n_leaves < self.max_leaves and self.may_split(&children[side])
            self.feed.arrange(&parent, children, searched)
            for side in range(1, -1, -1):
                if searched[side]:
                    self.offer(&children[side])
            tick(&self.unchecked, 16 * parent.size + 1000)
        self.feed.close_tree()
        return 0

    cdef bint may_split(self, const Open* leaf) noexcept nogil:
        return (
            (leaf.summary.count >= self.min_size)
            & (leaf.depth < self.max_depth)
            & (leaf.summary.impurity > self.min_gain)
        )

    cdef int offer(self, Open* leaf) except -1 nogil:
        """Search the leaf, and queue it if it has a split. Best first, the queue is a heap."""
        if leaf.size <= self.defer_size:
            (<Open*>extend(self.deferred, 1))[0] = leaf[0]
            return 0
        leaf.split.gain, leaf.split.term = self.min_gain, LEAF
        self.feed.search(leaf)
        if leaf.split.term == LEAF:
            return 0
        extend(self.queue, 1)
        cdef Open* queue = <Open*>self.queue.data
        cdef Py_ssize_t place = self.queue.length - 1
        while self.best_first and place and precedes(leaf, &queue[(place - 1) >> 1]):
            queue[place] = queue[(place - 1) >> 1]
            place = (place - 1) >> 1
        queue[place] = leaf[0]
        return 0

    cdef void take(self, Open* leaf) noexcept nogil:
        cdef Open* queue = <Open*>self.queue.data
        cdef Py_ssize_t child, place = 0, last = self.queue.length - 1
        self.queue.length = last
        leaf[0] = queue[0 if self.best_first else last]
        while self.best_first:
            child = 2 * place + 1
            child += child + 1 < last and precedes(&queue[child + 1], &queue[child])
            if child >= last or not precedes(&queue[child], &queue[last]):
                queue[place] = queue[last]
                break
            queue[place] = queue[child]
            place = child
