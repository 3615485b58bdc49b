"""The chain visits each tree as often as it should; a wrong ratio would still predict well."""

import math
from collections import Counter, defaultdict
from functools import cache
from itertools import combinations

import numpy as np
import pytest
from scipy import special, stats

from rtree_py._core.bart.chain import Chain
from rtree_py._core.bart.inputs import ChainInputs, code_terms
from rtree_py._core.data.columns import Columns
from rtree_py._core.nodes.store import FACTOR, NUMBER
from rtree_py._core.predict.predict import find_nodes, sum_leaves

NAN = np.nan
MISSING = "missing"
NO_LIKELIHOOD = math.inf


def problem_of(columns, kinds, y, *, num_cuts=100, **settings):
    values = np.array(columns, float)
    terms = code_terms(values, np.array(kinds, np.uint8), num_cuts)
    defaults = {"weights": None, "num_trees": 1, "base": 0.95, "power": 2, "leaf_sd": 1}
    return values, ChainInputs(terms, np.array(y, float), **defaults | settings)


def sample(values, problem, count, thin=10):
    chain, keep = Chain(problem, 1), np.zeros(200 + count * thin, bool)
    keep[200::thin] = True
    trace = np.empty(len(keep))
    chain.run(trace, keep)
    return chain.draws(len(values)), trace[keep]


def fits_of(trees, values, num_trees=1):
    outputs = np.arange(len(trees)) // num_trees
    return sum_leaves(trees, Columns(values, values.shape[1]), 1, outputs=outputs)


def rules_for(reach, kind):
    """Each (chance, values that go right) that the documented prior gives a term."""
    if kind == FACTOR:
        subsets = [set(s) for size in range(1, len(reach)) for s in combinations(reach, size)]
        singles = [(0.5 / len(reach), {level}) for level in reach]
        return singles + [(0.5 / len(subsets), subset) for subset in subsets]
    present = sorted(reach - {MISSING})
    cuts = [set(present[i:]) for i in range(1, len(present))]
    if MISSING not in reach:
        return [(1 / len(cuts), cut) for cut in cuts]
    sided = [(1 / 3 / len(cuts), cut | side) for cut in cuts for side in (set(), {MISSING})]
    return [(1 / 3 if cuts else 1, {MISSING}), *sided]


def enumerate_prior(values, kinds, base, power):
    """The prior mass of each list of leaves, from left to right; none may be empty."""
    cells = [[MISSING if np.isnan(x) else x for x in column] for column in values]

    @cache
    def below(rows, reaches, depth):
        open_terms = [term for term, reach in enumerate(reaches) if len(reach) > 1]
        split = base / (1 + depth) ** power if open_terms else 0
        masses = defaultdict(float, {(rows,): 1 - split})
        for term in open_terms:
            for chance, chosen in rules_for(reaches[term], kinds[term]):
                sides = []
                for reach in reaches[term] - chosen, reaches[term] & chosen:
                    if members := tuple(row for row in rows if cells[term][row] in reach):
                        narrowed = (*reaches[:term], reach, *reaches[term + 1 :])
                        sides.append(below(members, narrowed, depth + 1))
                if len(sides) == 2:
                    for left, left_mass in sides[0].items():
                        for right, right_mass in sides[1].items():
                            mass = split * chance / len(open_terms) * left_mass * right_mass
                            masses[left + right] += mass
        return masses

    return below(tuple(range(values.shape[1])), tuple(map(frozenset, cells)), 0)


def leaves_visited(trees, values):
    ends = find_nodes(trees, Columns(values, values.shape[1]), 1)
    visits = Counter()
    offsets, starts = trees.nodes["offset"].tolist(), trees.starts.tolist()

    def leaves(root, node, row_ends):
        if offsets[root + node] == 0:
            return (tuple(row for row, end in enumerate(row_ends) if end == node),)
        left = node + offsets[root + node]
        return leaves(root, left, row_ends) + leaves(root, left + 1, row_ends)

    for root, row_ends in zip(starts, ends.tolist(), strict=False):
        visits[leaves(root, 0, row_ends)] += 1
    return visits


def covariance_of(leaves, problem, sigma):
    weights = np.ones(len(problem.y)) if problem.weights is None else problem.weights
    covariance = np.diag(sigma**2 / weights)
    for leaf in leaves:
        covariance[np.ix_(leaf, leaf)] += problem.leaf_sd**2
    return covariance


def likelihood(leaves, problem, sigma):
    if sigma == NO_LIKELIHOOD:
        return 1
    return stats.multivariate_normal.pdf(problem.y, cov=covariance_of(leaves, problem, sigma))


def assert_frequencies(visits, masses):
    assert set(visits) <= set(masses)
    expected = np.array(list(masses.values())) * visits.total() / sum(masses.values())
    seen = np.array([visits[key] for key in masses])
    rare = expected <= max(20, expected.min())
    pooled = (np.append(counts[~rare], counts[rare].sum()) for counts in (seen, expected))
    assert stats.chisquare(*pooled).pvalue > 0.001


TABLES = {
    "one number": ([[1, 2, 3, 4, 5]], [NUMBER]),
    "terms that run out, and empty leaves": ([[0, 0, 1, 1, 1], [1, 2, 2, 3, 4]], [NUMBER] * 2),
    "missing numbers": ([[1, 2, 3, NAN, NAN], [0, 1, 0, 0, 1]], [NUMBER] * 2),
    "factor": ([[0, 1, 2, 3, 3]], [FACTOR]),
    "listed levels, one missing": ([[0, 40, 40, 77, NAN], [1, 1, 2, 3, 3]], [FACTOR, NUMBER]),
}


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize(
    ("sigma", "weights"), [(NO_LIKELIHOOD, None), (0.8, None), (0.8, np.array([1, 3, 0.2, 2, 1]))]
)
def test_visits_match_the_enumerated_posterior(table, sigma, weights):
    columns, kinds = TABLES[table]
    y = [-1, 0.2, 0.1, 1.2, 0.4]
    values, problem = problem_of(columns, kinds, y, sigma=sigma, weights=weights, power=0.7)
    prior = enumerate_prior(values, kinds, problem.base, problem.power)
    posterior = {key: mass * likelihood(key, problem, sigma) for key, mass in prior.items()}
    trees, _ = sample(values, problem, 10_000, thin=100)
    assert_frequencies(leaves_visited(trees, values), posterior)


def test_without_the_likelihood_sizes_follow_the_prior():
    def sizes(depth):
        split = 0.95 / (1 + depth) ** 2 if depth < 8 else 0
        masses = split * np.convolve(*[sizes(depth + 1)] * 2)[:12] if split else np.zeros(12)
        masses[1] += 1 - split
        return masses

    columns = np.random.default_rng(0).random((30, 4000))
    values, problem = problem_of(
        columns, [NUMBER] * 30, np.zeros(4000), num_cuts=15, sigma=NO_LIKELIHOOD, num_trees=100
    )
    trees, _ = sample(values, problem, 400)
    shares = np.bincount((np.diff(trees.starts) + 1) // 2) / len(trees)
    assert shares[1:6] == pytest.approx(sizes(0)[1:6], abs=0.01)
    assert stats.kstest(trees.nodes["cut"][trees.nodes["offset"] == 0], "norm").pvalue > 0.001


@pytest.mark.parametrize("weights", [None, np.array([1, 3, 0.2, 2])])
def test_two_trees_and_sigma_have_the_exact_posterior_means(weights):
    settings = {"sigma": 1, "sigma_df": 3, "sigma_scale": 0.6, "num_trees": 2, "leaf_sd": 0.5}
    y = np.array([-1, 0.2, 0.1, 1.2])
    values, problem = problem_of([[1, 2, 3, 4]], [NUMBER], y, weights=weights, **settings)
    prior = enumerate_prior(values, [NUMBER], problem.base, problem.power)
    sigmas = np.sqrt(0.6 / stats.chi2.ppf((np.arange(200) + 0.5) / 200, 3))
    masses, moments = [], []
    for first in prior:
        for second in prior:
            signal = covariance_of(first + second, problem, 0)
            for sigma in sigmas:
                covariance = covariance_of(first + second, problem, sigma)
                solved = np.linalg.solve(covariance, y)
                density = np.exp(-y @ solved / 2) / np.sqrt(np.linalg.det(covariance))
                masses.append(prior[first] * prior[second] * density)
                moments.append([*signal @ solved, sigma])
    trees, trace = sample(values, problem, 100_000)
    sampled = [*fits_of(trees, values, 2).mean(axis=0), trace.mean()]
    assert sampled == pytest.approx(np.average(moments, 0, masses), abs=0.005)


@pytest.mark.parametrize(
    "weights", [None, np.array([1.0, 3, 1, 2, 4]), np.array([1.4, 3, 0.2, 0.6, 0.01])]
)
def test_probit_visits_match_the_enumerated_posterior(weights):
    y = np.array([0, 0, 1, 0, 1])
    settings = {"sigma": 1, "probit_centre": 0.7, "leaf_sd": 1.5, "weights": weights}
    values, problem = problem_of([[1, 2, 3, 4, 4]], [NUMBER], y, **settings)
    points, masses = special.roots_hermitenorm(100)
    chances = special.ndtr((2 * y - 1)[:, None] * (0.7 + 1.5 * points))
    if weights is not None:
        chances **= weights[:, None]
    posterior = {
        leaves: mass
        * math.prod(chances[list(leaf)].prod(0) @ masses / masses.sum() for leaf in leaves)
        for leaves, mass in enumerate_prior(values, [NUMBER], problem.base, problem.power).items()
    }
    trees, _ = sample(values, problem, 20_000, thin=50)
    assert_frequencies(leaves_visited(trees, values), posterior)


@pytest.mark.parametrize("n_rows", [1, 511, 512, 513, 3000])
@pytest.mark.parametrize("probit", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_stored_draws_reproduce_the_fits_made_while_sampling(n_rows, probit, weighted):
    random = np.random.default_rng(n_rows)
    columns = [random.normal(size=n_rows), *(random.integers(k, size=n_rows) for k in (5, 32, 300))]
    columns = np.array(columns * 2)
    columns[4:][random.random((4, n_rows)) < 0.2] = NAN
    columns[0, ::50], columns[0, 7::50] = np.inf, -np.inf
    y = np.isnan(columns[4]) + columns[2] % 2 + columns[3] % 2 + random.normal(size=n_rows)
    settings = {"probit_centre": 0.1} if probit else {"sigma_df": 3, "sigma_scale": 1, "unit": 7}
    values, problem = problem_of(
        columns,
        [NUMBER, FACTOR, FACTOR, FACTOR] * 2,
        y > 1 if probit else y,
        num_cuts=300,
        weights=random.exponential(size=n_rows) if weighted else None,
        num_trees=20,
        power=0.8,
        leaf_sd=0.2,
        sigma=1,
        **settings,
    )
    chain, fits = Chain(problem, 2), []
    for _ in range(60):
        chain.run(np.empty(1), np.ones(1, bool))
        fits.append(chain.fits())
    np.testing.assert_allclose(fits_of(chain.draws(8), values, 20), fits, atol=1e-10)
