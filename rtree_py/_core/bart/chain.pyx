"""One Markov chain of BART: the trees, then sigma or probit's latent values, sweep after sweep."""

cimport cython
from libc.math cimport sqrt
from libc.stdint cimport uint64_t

from .draws cimport append_shares, freeze, starts_run
from .random cimport random_gamma, random_mean_above, random_normal_above
from .trees cimport SampledTrees
from ..grow.builder cimport Builder
from ..nodes.node cimport Store
from ..runtime.memory cimport Buffer, address
from ..runtime.thread_team cimport tick

import numpy as np


@cython.final
cdef class Chain:
    cdef SampledTrees trees
    cdef Builder kept
    cdef Buffer shares
    cdef const double* y
    cdef double* target  # What the trees fit: y, or the latent values less the centre.
    cdef bint probit, sigma_varies
    cdef double centre, sigma_df, sigma_scale, unit

    def __init__(self, inputs, uint64_t seed):
        cdef Py_ssize_t row
        self.trees, self.kept = SampledTrees(inputs, seed), Builder(0)
        self.shares = Buffer(sizeof(double))
        self.y, self.target = self.trees.padded(inputs.y), self.trees.padded(inputs.y)
        self.probit, self.centre = inputs.probit_centre is not None, inputs.probit_centre or 0
        self.sigma_varies, self.sigma_df = inputs.sigma_df is not None, inputs.sigma_df or 0
        self.sigma_scale, self.unit = inputs.sigma_scale, inputs.unit
        self.trees.noise_precision = inputs.sigma**-2
        for row in range(self.trees.n_rows):
            self.trees.residuals[row] = self.weight(row) * self.y[row]
            self.trees.total += self.trees.residuals[row]
        if self.probit:
            self.draw_latents()

    cdef inline double weight(self, Py_ssize_t row) noexcept nogil:
        return 1 if self.trees.weights == NULL else self.trees.weights[row]

    cdef inline double residual(self, Py_ssize_t row) noexcept nogil:
        if self.trees.weights == NULL:
            return self.trees.residuals[row] + self.trees.shift
        return self.trees.residuals[row] / self.trees.weights[row] + self.trees.shift

    cdef double draw_sigma(self) noexcept nogil:
        """Draw sigma. The pass also recounts the total, so that its rounding cannot build up."""
        cdef Py_ssize_t row, n_rows = self.trees.n_rows
        cdef double residual, weighted, total = 0, squares = 0
        for row in range(n_rows):
            residual = self.residual(row)
            weighted = self.weight(row) * residual
            total += weighted
            squares += weighted * residual
        self.trees.total = total
        if self.sigma_varies:
            self.trees.noise_precision = (
                2 * random_gamma(&self.trees.random, (self.sigma_df + n_rows) / 2)
            ) / (self.sigma_scale + squares)
        return 1 / sqrt(self.trees.noise_precision)

    cdef double draw_latents(self) noexcept nogil:
        """Draw each latent value on its class's side of 0; return the share of fits that err.

        A row of weight w stands for w rows, so the trees fit the mean of w latent values, which
        has precision w.
        """
        cdef Py_ssize_t row
        cdef double fit, sign, margin, noise, wrong = 0, total = 0
        for row in range(self.trees.n_rows):
            fit = self.target[row] - self.residual(row)
            sign = 2 * self.y[row] - 1
            margin = sign * (fit + self.centre)
            wrong += (margin < 0) * self.weight(row)
            if self.trees.weights == NULL:
                noise = sign * random_normal_above(&self.trees.random, -margin)
            else:
                noise = sign * random_mean_above(&self.trees.random, -margin, self.weight(row))
            self.target[row] = fit + noise
            self.trees.residuals[row] = self.weight(row) * noise
            total += self.trees.residuals[row]
        self.trees.shift, self.trees.total = 0, total
        return wrong / self.trees.roots[0].weight

    cdef int keep_draw(self) except -1 nogil:
        cdef Py_ssize_t tree
        cdef Store store
        for tree in range(self.trees.n_trees):
            freeze(self.kept, self.trees.roots[tree], self.unit)
            store = self.kept.store()
            if starts_run(&store, store.n_trees - 1, self.trees.n_trees):
                # A precision does not make a row stand for more rows; probit's weights do.
                append_shares(self.shares, &store, self.trees.roots[tree], self.probit)
        return 0

    def run(self, trace, keep):
        """Sweep once for each item of `trace`, and keep the trees where `keep` is true.

        The trace gets sigma, or for probit the share of the rows that the sweep misclassifies.
        """
        cdef Py_ssize_t sweep, count = len(trace)
        cdef double* traced = <double*>address(trace, np.float64)
        cdef const char* kept = <const char*>address(keep, np.bool_, count)
        with nogil:
            for sweep in range(count):
                self.trees.sweep()
                traced[sweep] = self.draw_latents() if self.probit else self.draw_sigma()
                tick(&self.trees.unchecked, 4 * self.trees.n_rows)
                if kept[sweep]:
                    self.keep_draw()

    def draws(self, n_terms):
        """The kept trees, draw after draw."""
        return self.kept.trees(n_terms)

    def node_weights(self):
        """The share of the rows at each node of each kept tree that starts a run."""
        return self.shares.to_array(np.float64)

    def moves(self):
        """How often grow, prune and change were proposed, and below that, accepted."""
        return np.array([self.trees.proposed, self.trees.accepted], np.int64)

    def fits(self):
        """The sum of the present trees at each row, as the residuals have it."""
        rows = range(self.trees.n_rows)
        return self.unit * np.array([self.target[row] - self.residual(row) for row in rows])
