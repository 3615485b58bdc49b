"""Summaries of a sample of draws."""

import numpy as np

from ..._core.nodes.store import FloatArray

TOLERANCE = 1e-4  # Of the noise, for the last Newton step; the error left is about its square.
MOST_STEPS = 100


def split_r_hat(chains: FloatArray) -> float:
    """Gelman and Rubin's ratio, on the halves of chains by draws; NaN if they are too short."""
    half = chains.shape[1] // 2
    if half < 2:
        return np.nan
    if not np.ptp(chains):
        return 1.0
    halves = np.concatenate([chains[:, :half], chains[:, -half:]]) / np.abs(chains).max()
    within, between = halves.var(axis=1, ddof=1).mean(), halves.mean(axis=1).var(ddof=1)
    return float(np.sqrt((half - 1) / half + between / within)) if within else np.inf


def mixture_quantile(means: FloatArray, sigmas: FloatArray, probability: float) -> FloatArray:
    """A quantile of each row's equal mixture of normals; `means` is rows by draws.

    Solving for it, rather than adding random noise to the draws, makes an interval repeatable.
    """
    from scipy.special import ndtr, ndtri

    typical = sigmas.mean()
    middle: FloatArray = means.mean(axis=1)
    if typical == 0:
        return middle
    means, sigmas = (means - middle[:, None]) / typical, sigmas / typical
    score = ndtri(probability)
    each = means + score * sigmas
    low, high = each.min(axis=1), each.max(axis=1)
    guess = np.clip(score * np.sqrt(means.var(axis=1) + (sigmas**2).mean()), low, high)
    active = np.arange(len(means))
    for _ in range(MOST_STEPS):
        at = guess[active]
        scores = (at[:, None] - means[active]) / sigmas
        excess = ndtr(scores).mean(axis=1) - probability
        density = (np.exp(-0.5 * scores**2) / sigmas).mean(axis=1) / np.sqrt(2 * np.pi)
        low[active] = below = np.where(excess < 0, at, low[active])
        high[active] = above = np.where(excess > 0, at, high[active])
        newton = at - excess / np.maximum(density, 1e-300)
        guess[active] = np.where((below <= newton) & (newton <= above), newton, (below + above) / 2)
        active = active[np.abs(guess[active] - at) > TOLERANCE]
        if not len(active):
            break
    quantiles: FloatArray = middle + typical * guess
    return quantiles
