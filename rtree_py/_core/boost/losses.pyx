"""Boosting's losses, and the problem that each sets the next tree.

With g the downhill slope of a row's loss and h its curvature, a least-squares tree on g / h with
weights h takes Newton steps. Where the loss has no curvature, h is 1.
"""

from libc.math cimport fabs

from ..runtime.fast_math cimport exponential, logarithm
from ..runtime.intrinsics cimport wide_double
from ..runtime.memory cimport address, allocate

import numpy as np

cdef enum:
    LANES = 8

# Curvature is raised where g / h would be larger: one such row would swamp its node's sums.
cdef double LARGEST_TARGET = 1e4
cdef double LEAST_CURVATURE = 1e-100


cdef Loss describe_loss(loss, y, weights) except *:
    return Loss(
        loss.kind, loss.alpha, loss.n_outputs, len(y), <const double*>address(y, np.float64),
        <const double*>address(weights, np.float64, len(y)), NULL, NULL, NULL,
    )


cdef inline void pose(
    double slope, double curvature, double* target, double* weight
) noexcept nogil:
    weight[0] = max(max(curvature, fabs(slope) * (1 / LARGEST_TARGET)), LEAST_CURVATURE)
    target[0] = slope / weight[0]


cdef inline void measure_multinomial(
    const Loss* loss, Py_ssize_t first, Py_ssize_t n, double* errors
) noexcept nogil:
    cdef double top[LOSS_BLOCK]
    cdef double total[LOSS_BLOCK]
    cdef const double* y = loss.y + first
    cdef const double* f = loss.scores + first
    cdef double* targets
    cdef double* curvatures
    cdef double share, slope, label
    cdef Py_ssize_t i, k
    for i in range(n):
        top[i], total[i], errors[i] = f[i], 0, 0
    for k in range(1, loss.n_outputs):
        f = loss.scores + k * loss.n_rows + first
        for i in range(n):
            top[i] = max(top[i], f[i])
    for k in range(loss.n_outputs):
        f, targets = loss.scores + k * loss.n_rows + first, loss.targets + k * loss.n_rows + first
        label = k
        for i in range(n):
            targets[i] = exponential(f[i] - top[i])
            total[i] += targets[i]
            errors[i] += top[i] - f[i] if y[i] == label else 0
    for i in range(n):
        errors[i] = 2 * (errors[i] + logarithm(total[i]))
        total[i] = 1 / total[i]
    for k in range(loss.n_outputs):
        targets = loss.targets + k * loss.n_rows + first
        curvatures, label = loss.curvatures + k * loss.n_rows + first, k
        for i in range(n):
            share = targets[i] * total[i]
            slope = (1.0 if y[i] == label else 0.0) - share
            pose(slope, share * (1 - share), targets + i, curvatures + i)


cdef wide_double measure(const Loss* loss, Py_ssize_t first, Py_ssize_t n) noexcept nogil:
    cdef double errors[LOSS_BLOCK]
    cdef double totals[LANES]
    cdef const double* y = loss.y + first
    cdef const double* f = loss.scores + first
    cdef double* targets = loss.targets + first
    cdef double* curvatures = loss.curvatures + first if loss.curvatures != NULL else NULL
    cdef double residual, mean, margin, odds, likelier, sign, total = 0
    cdef double above = 1 if loss.kind == LAPLACE else loss.alpha
    cdef double below = -1 if loss.kind == LAPLACE else loss.alpha - 1
    cdef Py_ssize_t i, k
    if loss.kind == GAUSSIAN:
        for i in range(n):
            residual = y[i] - f[i]
            targets[i], errors[i] = residual, residual * residual
    elif loss.kind == LAPLACE or loss.kind == QUANTILE:
        for i in range(n):
            residual = y[i] - f[i]
            sign = above if residual > 0 else below if residual < 0 else 0.0
            targets[i], errors[i] = sign, sign * residual
    elif loss.kind == POISSON:
        for i in range(n):
            mean = exponential(f[i])
            errors[i] = 2 * (y[i] * (logarithm(max(y[i], 1e-300)) - f[i]) - (y[i] - mean))
            pose(y[i] - mean, mean, targets + i, curvatures + i)
    elif loss.kind == BERNOULLI:
        for i in range(n):
            sign = 2 * y[i] - 1
            margin = sign * f[i]
            odds = exponential(-fabs(margin))
            likelier = 1 / (1 + odds)
            errors[i] = 2 * (max(-margin, 0.0) + logarithm(1 + odds))
            residual = sign * likelier * (odds if margin > 0 else 1.0)
            pose(residual, odds * likelier * likelier, targets + i, curvatures + i)
    else:
        measure_multinomial(loss, first, n, errors)
    if loss.weights != NULL:
        for i in range(n):
            errors[i] *= loss.weights[first + i]
        for k in range(loss.n_outputs if curvatures != NULL else 0):
            for i in range(n):
                curvatures[k * loss.n_rows + i] *= loss.weights[first + i]
    for i in range(n, LOSS_BLOCK):
        errors[i] = 0
    for k in range(LANES):
        totals[k] = 0
    for i in range(LOSS_BLOCK // LANES):
        for k in range(LANES):
            totals[k] += errors[i * LANES + k]
    for k in range(LANES):
        total += totals[k]
    return total


cdef double measure_block(const Loss* loss, Py_ssize_t first, Py_ssize_t n) noexcept nogil:
    """The weighted loss of up to LOSS_BLOCK rows. Also sets their targets and curvatures."""
    return measure(loss, first, n)


def staged_losses(loss, y, weights, start, steps):
    """The total loss after each stage of `steps`, from `start`, which is outputs by rows."""
    cdef Loss state = describe_loss(loss, y, weights)
    cdef Py_ssize_t stage, i, size = state.n_outputs * state.n_rows, n_stages = steps.size // size
    result, scores = np.zeros(n_stages), np.array(start, order="C")
    cdef list memory = []
    cdef double* totals = <double*>address(result, np.float64)
    cdef double* score = <double*>address(scores, np.float64, size)
    cdef const double* step = <const double*>address(steps, np.float64)
    state.scores = score
    state.targets = <double*>allocate(memory, size, sizeof(double))
    state.curvatures = <double*>allocate(memory, size, sizeof(double)) if loss.curved else NULL
    with nogil:
        for stage in range(n_stages):
            for i in range(size):
                score[i] += step[stage * size + i]
            i = 0
            while i < state.n_rows:
                totals[stage] += measure(&state, i, min(<Py_ssize_t>LOSS_BLOCK, state.n_rows - i))
                i += LOSS_BLOCK
    return result
