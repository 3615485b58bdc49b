"""The grower decides which leaf to split next. A splitter holds the rows and finds the splits."""

from libc.string cimport memcpy

from ..nodes.node cimport HEAVY_RIGHT, LEAF, Node
from ..runtime.memory cimport extend
from ..runtime.thread_team cimport check_interrupt, tick
from ..split.items cimport TIE
from .builder cimport GAIN, details_at, node_at


cdef class Splitter:
    """What the grower asks of the rows. Values go straight into the builder's details."""

    cdef void set_rows(
        self, const double* y, const double* weights, const uint8_t* included
    ) noexcept nogil:
        """Give the next tree its values, and unless NULL, their weights and its sample."""
        self.items.y, self.items.weight, self.included = y, weights, included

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

    def __init__(self, Splitter splitter, settings):
        self.splitter, self.builder = splitter, splitter.builder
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
        self.splitter.open_root(&root)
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
            self.splitter.divide(&parent, children)
            if children[1].summary.weight > children[0].summary.weight * (1 + TIE):
                parent.rule |= HEAVY_RIGHT
            self.builder.rules.data[self.builder.root + parent.node] = parent.rule
            for side in range(2):
                self.builder.describe(&children[side])
                searched[side] = n_leaves < self.max_leaves and self.may_split(&children[side])
            self.splitter.arrange(&parent, children, searched)
            for side in range(1, -1, -1):
                if searched[side]:
                    self.offer(&children[side])
            tick(&self.unchecked, 16 * parent.size + 1000)
        self.splitter.close_tree()
        return 0

    cdef bint may_split(self, const Open* leaf) noexcept nogil:
        return (
            (leaf.summary.count >= self.min_size)
            & (leaf.depth < self.max_depth)
            & leaf.summary.may_split
            & ((self.min_share == 0) | (leaf.summary.impurity > self.min_gain))
        )

    cdef int offer(self, Open* leaf) except -1 nogil:
        """Search the leaf, and queue it if it has a split. Best first, the queue is a heap."""
        if leaf.size <= self.defer_size:
            (<Open*>extend(self.deferred, 1))[0] = leaf[0]
            return 0
        leaf.split.gain, leaf.split.term = self.min_gain, LEAF
        self.splitter.search(leaf)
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
