# %% [markdown]
# # Pruning a tree
#
# Too few leaves miss the signal, and too many memorise the noise. The reliable way to the right
# size is a detour: grow a tree that is plainly too big, list the best ways to cut it back, and let
# cross-validation pick one.
#
# Comments that start with `R:` give the same step in R, with the package tree.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

import rtree_py as rt
from rtree_py.estimators import TreeClassifier

# %% [markdown]
# ## With no limits
#
# Left to run, a tree gives each row a leaf of its own and makes no training error at all. That
# takes three settings. `mincut=1` and `mindev=0` are not enough, here or in R, because `minsize`
# still protects every node of fewer than ten rows.

# %%
random = np.random.default_rng(0)
noise = pd.DataFrame({"x": random.random(100), "y": random.normal(size=100)})
for minsize in 10, 2:
    # R: tree(y ~ x, noise, control = tree.control(1000, mincut = 1, minsize = minsize, mindev = 0))
    fit = rt.tree("y ~ x", noise, mincut=1, mindev=0, minsize=minsize)
    print(f"minsize={minsize}: {fit.n_leaves} leaves for 100 rows, deviance {fit.deviance():.1f}")

# %% [markdown]
# A perfect fit to pure noise is worth nothing, so something must hold the tree back.
#
# ## Why not just stop early?
#
# On a checkerboard, every straight cut leaves about as much black as white on each side. A rule
# that wants 5% from each split therefore gives up at the root. Yet once a cut runs down the middle,
# the next ones explain everything. Growing on and then pruning finds the pattern.

# %% A checkerboard: stopping early leaves one leaf, and pruning finds the squares
board = pd.DataFrame(np.random.default_rng(0).random((400, 2)), columns=["x1", "x2"])
board["y"] = np.where((board.x1 < 0.5) == (board.x2 < 0.5), "even", "odd")

# R: stopped <- tree(factor(y) ~ x1 + x2, board, mindev = 0.05)
stopped = rt.tree("y ~ x1 + x2", board, mindev=0.05)
# R: grown <- tree(factor(y) ~ x1 + x2, board, mindev = 0)
grown = rt.tree("y ~ x1 + x2", board, mindev=0)
# R: pruned <- prune.tree(grown, best = 4)
pruned = rt.cv_tree(grown, seed=1).best_tree

_, axes = plt.subplots(1, 2, figsize=(9, 4.2))
for ax, name, fit in zip(axes, ["Stopped early", "Pruned"], [stopped, pruned], strict=True):
    # R, which cannot draw a lone root: partition.tree(pruned)
    rt.partition_tree(fit, terms=["x1", "x2"], label=None, ax=ax)
    ax.set_title(f"{name}: size {fit.n_leaves}, {rt.misclass_tree(fit):.0f} errors")
axes[0].get_legend().remove()
dev = pruned.frame.dev
print(f"Deviance: {dev[1]:.0f} at the root, {dev[2] + dev[3]:.0f} after one cut", end=", ")
print(f"{pruned.deviance():.0f} after three")

# %% [markdown]
# The first cut removes just 1% of the deviance, and the next two remove all the rest. Pruning keeps
# that first cut because it judges a split by everything that grew beneath it.
#
# ## When pruning is not enough
#
# *This section goes beyond the lecture.*
#
# That took some luck. Pruning can only remove splits, so the first cut had to fall in the right
# place by itself. Add two columns of noise, and one of them looks better than the middle of the
# board. The tree must then repair that mistake on both sides. `optimal_tree` is not greedy: it
# chooses all the splits together, and [proves](../docs/optimal-trees.md) that no tree of that depth
# does better.

# %% With two columns of noise, the greedy tree misses the squares and the optimal tree finds them
noisy = board.assign(z1=random.random(400), z2=random.random(400))
greedy = rt.tree("y ~ .", noisy, max_depth=2, mindev=0)
best = rt.optimal_tree("y ~ .", noisy, max_depth=2)
print(best)
print(best.summary().search[0])
repaired = rt.cv_tree(rt.tree("y ~ .", noisy, mindev=0), seed=1).best_tree
print(f"Grown out and pruned, the greedy tree has {repaired.n_leaves} leaves")

_, axes = plt.subplots(1, 2, figsize=(9, 4.2), sharey=True)
for ax, name, fit in zip(axes, ["Greedy", "Optimal"], [greedy, best], strict=True):
    for label, rows in noisy.groupby(fit.predict(), observed=False):
        ax.scatter(rows.x1, rows.x2, s=12, label=f"predicted {label}")
    ax.set(xlabel="x1", title=f"{name}, depth 2: {rt.misclass_tree(fit):.0f} errors")
axes[0].set_ylabel("x2")
axes[1].legend(loc="upper left", bbox_to_anchor=(1, 1))

# %% [markdown]
# ## The weakest link
#
# Charge a price *k* for each leaf, and look for the subtree with the least deviance plus charges.
# A branch pays its way as long as *k* is below
#
# (deviance of its top node - deviance of its leaves) / (its leaves - 1).
#
# Raise *k* from zero, and the branch with the smallest such ratio is the first to collapse into a
# leaf; then another, and so on down to the root. Each tree in this sequence has the least deviance
# of any subtree of its size, though some sizes may be skipped. The price plays the part of the
# lasso's penalty. Here is the sequence for the genre tree of [the first vignette](01_growing.md).

# %%
shows = rt.datasets.load("nbc_shows")
demos = rt.datasets.load("nbc_demographics").assign(genre=shows.Genre.array)
# R: genre_tree <- tree(genre ~ ., data = demos, mincut = 1)
genre_tree = rt.tree("genre ~ .", data=demos, mincut=1)
# R: prune.tree(genre_tree)
print(rt.prune_tree(genre_tree).to_frame().round(2))

# R: genre_tree$frame["2", "dev"] - sum(genre_tree$frame[c("4", "5"), "dev"])
dev = genre_tree.frame.dev
print(f"\nNode 2, once node 5 is a leaf: {dev[2]:.2f} - {dev[4] + dev[5]:.2f}", end=" = ")
print(f"{dev[2] - dev[4] - dev[5]:.2f}")

# %% [markdown]
# Node 5 goes first, at a price of 7.61: its split served to isolate a single comedy. The two-leaf
# tree is the best buy for any *k* from 19.08 to 26.16. Ask for a member of the sequence by size.

# %% The genre tree pruned to four, three and two leaves
_, axes = plt.subplot_mosaic([[4, 4], [3, 2]], figsize=(9.5, 5), width_ratios=[1.2, 1])
for size, ax in axes.items():
    # R: plot(prune.tree(genre_tree, best = size))
    rt.prune_tree(genre_tree, best=size).plot(ax=ax)
    ax.set_title(f"{size} leaves", fontweight="bold")

# %% [markdown]
# ## Prostate cancer: too big on purpose
#
# For 97 patients, we predict the log volume of the tumour from age and four clinical measures.

# %% The overgrown prostate tree
prostate = rt.datasets.load("prostate")
# R: big <- tree(lcavol ~ ., data = prostate, mincut = 1, mindev = 0)
big = rt.tree("lcavol ~ .", data=prostate, mincut=1, mindev=0)
# R: summary(big)
print(big.summary())
# R: plot(big, type = "uniform"); text(big)
big.plot(uniform=True, digits=2)

# %% [markdown]
# Twenty leaves means about five patients to a leaf. Training deviance cannot say how many to keep,
# since it always favours more. So we split the patients into ten folds, and for each fold grow a
# tree on the other nine, prune it at each *k*, and measure the deviance on the fold left out.
#
# One detail matters. `rt.cv_tree` grows the folds' trees with the limits of the tree that you
# give it. R's `cv.tree` grows them with the default limits, which `control=` reproduces.

# %% Cross-validation with R's default limits in the folds, and with the tree's own
# R: folds <- sample(rep(1:10, length.out = nrow(prostate)))
folds = np.random.default_rng(7).permutation(len(prostate)) % 10
# R: cv.tree(big, rand = folds)
as_in_r = rt.cv_tree(big, rand=folds, control=rt.tree_control())
# R has no call for this; see the loop below.
cv = rt.cv_tree(big, rand=folds)

_, (left, right) = plt.subplots(1, 2, figsize=(10, 4), sharey=True)
# R: plot(cv.tree(big, rand = folds))
as_in_r.plot(ax=left).set_title("Folds grown with the default limits, as in R")
cv.plot(ax=right).set(title="Folds grown like the tree", ylabel="")

flat = as_in_r.size[np.isclose(as_in_r.dev, as_in_r.dev[0])]
print(f"R's curve is flat from {flat.min()} leaves to {flat.max()}")
print(f"Best size: {as_in_r.best_size} in R's way, {cv.best_size} in ours")

# %% [markdown]
# The flat stretch in the left panel is an artefact. Those folds' trees stopped early, so at small
# *k* there is nothing to prune, and the same trees are scored over and over. In the right panel the
# big trees are really tried, and the biggest do worst. The two agree on three leaves this time; on
# [the California data](03_forests.md) they are far apart.
#
# ## The same thing, written out
#
# `prune_tree` with `newdata` and `k` scores a tree's subtrees on other rows. That is all that
# cross-validation needs.

# %%
# R: path <- prune.tree(big)
path = rt.prune_tree(big)
held_out = np.zeros(len(path.k))
for fold in range(10):
    inside, outside = prostate[folds != fold], prostate[folds == fold]
    # R: fit <- tree(lcavol ~ ., data = inside, mincut = 1, mindev = 0)
    fit = rt.tree("lcavol ~ .", data=inside, mincut=1, mindev=0)
    # R: held_out <- held_out + prune.tree(fit, newdata = outside, k = path$k)$dev
    held_out += rt.prune_tree(fit, newdata=outside, k=path.k).dev

table = pd.DataFrame({"size": path.size, "k": path.k, "loop": held_out, "cv_tree": cv.dev})
print(table.tail(6).round(2).to_string(index=False))
print("Equal at every size:", np.allclose(held_out, cv.dev))

# %% [markdown]
# ## Three leaves
#
# With 97 patients, the lowest point of the curve depends on how the folds fell; we chose a seed at
# which it is three. A steadier rule takes the smallest tree within one standard error of the lowest
# point. That rule goes beyond the lecture. Here is what each picks in 50 other deals.

# %%
deals = [rt.cv_tree(big, seed=seed) for seed in range(50)]
picks = pd.DataFrame({"lowest": deal.best_size, "one SE": deal.best_size_1se} for deal in deals)
print(picks.apply(pd.Series.value_counts).fillna(0).astype(int).rename_axis("leaves").T)

# %% [markdown]
# The lowest point wanders, often to seven or eight leaves, while the steadier rule mostly says
# three.
#
# That tree uses two of the five predictors, so it can also be drawn as rectangles. Patients are
# divided by capsular penetration (`lcp`), and those with little of it by their PSA (`lpsa`).

# %% The three-leaf prostate tree, and its rectangles
# R: small <- prune.tree(big, best = 3)
small = cv.best_tree
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), width_ratios=[1, 1.6])
# R: plot(small); text(small)
small.plot(ax=left)
# R: partition.tree(small)
rt.partition_tree(small, ax=right)

# %% [markdown]
# ## Checkpoint: pruning
#
# **1.** A split gains 1, and the two splits below it gain 100 each. What becomes of the three if
# each split must gain 10? And if you prune at *k* = 10?
#
# <details><summary>Answer</summary>
#
# The stopping rule never makes the first split, and so never sees the other two. Pruning keeps all
# three: together they gain 201 for three more leaves, which is 67 a leaf.
#
# </details>
#
# **2.** In the genre tree's sequence, *k* is 7.61 for four leaves and 16.22 for three. Which tree
# is best at a price of 12, and why?
#
# <details><summary>Answer</summary>
#
# The one with four leaves. The fifth leaf saves only 7.61, which is less than its price, while the
# fourth saves 16.22.
#
# </details>
#
# **3.** You grow a tree of 800 leaves with `mindev=0`, and R's `cv.tree` gives exactly the same
# deviance for every size above 11. May you conclude that 11 leaves are enough?
#
# <details><summary>Answer</summary>
#
# No. Its folds' trees were grown with the default limits, and stopped at about 11 leaves, so no
# larger tree was ever tried. `rt.cv_tree` grows the folds as you grew the tree.
#
# </details>
#
# ## Hitters: training, test and cross-validated error
#
# *This section goes beyond the lecture.*
#
# Does cross-validation track the error on new data? We keep half of 263 baseball players aside,
# model log salary on the rest, and compare three errors along the pruning sequence.

# %% The unpruned Hitters tree
hitters = rt.datasets.load("hitters").dropna(subset="Salary")
train = hitters.sample(132, random_state=4)
test = hitters.drop(train.index)
formula = "log(Salary) ~ Years + Hits + RBI + Walks + Runs + HmRun + AtBat + PutOuts + Assists"
# R: salaries <- tree(formula, train)
salaries = rt.tree(formula, train)
salaries.plot()

# %% Three errors against the size of the Hitters tree, and the tree of three leaves
# R: prune.tree(salaries)
on_train = rt.prune_tree(salaries)
# R: prune.tree(salaries, newdata = test)
on_test = rt.prune_tree(salaries, newdata=test)
# R: cv.tree(salaries, K = 6)
cv = rt.cv_tree(salaries, K=6, seed=1)

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), width_ratios=[1.6, 1])
left.plot(on_train.size, on_train.dev / len(train), "o-", label="training")
left.plot(on_test.size, on_test.dev / len(test), "s-", label="test")
mean, error = cv.dev / len(train), cv.se / len(train)
left.errorbar(cv.size, mean, error, fmt="^-", capsize=2, label="six-fold cross-validation")
left.set(xlabel="size (leaves)", ylabel="mean squared error", ylim=0, xticks=cv.size)
left.legend()
# R: plot(prune.tree(salaries, best = 3))
rt.prune_tree(salaries, best=3).plot(ax=right)
print(f"Least CV error: {cv.best_size} leaves; within one standard error: {cv.best_size_1se}")
print(f"Least test error: {on_test.size[on_test.dev.argmin()]} leaves")

# %% [markdown]
# Training error falls with every leaf. The other two fall together up to three leaves and gain
# nothing after that, so cross-validation found the right size without seeing the test players.
# Experience comes first, then last season's hits. The agreement is not always so neat: with other
# halves of so small a table, the two minima can lie several leaves apart.
#
# ## The same idea in scikit-learn's terms
#
# *This section goes beyond the lecture.*
#
# scikit-learn calls the price of a leaf `ccp_alpha`, and measures the loss as the Gini index per
# row. `rtree_py.estimators` follows it, so the well-known breast-cancer example needs only a
# different class name. R's tree has no counterpart; the nearest is rpart's `cp`.

# %% Impurity, nodes, depth and accuracy against alpha
X, y = load_breast_cancer(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
# scikit-learn: DecisionTreeClassifier().cost_complexity_pruning_path(X_train, y_train)
path = TreeClassifier().cost_complexity_pruning_path(X_train, y_train)
models = [TreeClassifier(ccp_alpha=alpha).fit(X_train, y_train) for alpha in path.ccp_alphas]
table = pd.DataFrame(
    {
        "impurity": path.impurities,
        "nodes": [2 * model.get_n_leaves() - 1 for model in models],
        "depth": [model.get_depth() for model in models],
        "training": [model.score(X_train, y_train) for model in models],
        "test": [model.score(X_test, y_test) for model in models],
    },
    pd.Index(path.ccp_alphas, name="alpha"),
)
print(table.round(3).rename(index="{:.4f}".format))

# The bare root, far to the right, is left out of the picture.
shown = table.iloc[:-1]
panels = {
    "total impurity of the leaves": ["impurity"],
    "number of nodes": ["nodes"],
    "depth": ["depth"],
    "accuracy": ["training", "test"],
}
_, axes = plt.subplots(2, 2, figsize=(9, 6), sharex=True)
for ax, (name, columns) in zip(axes.flat, panels.items(), strict=True):
    ax.plot(shown[columns], marker="o", markersize=4, drawstyle="steps-post", label=columns)
    ax.set_ylabel(name)
axes[0, 1].set_yticks(range(0, 31, 10))
axes[1, 1].legend()
plt.setp(axes[1], xlabel="alpha")

# %% [markdown]
# At an alpha of 0.3273 only the root is left. On the way there, training accuracy can only fall,
# while test accuracy first rises, to its peak between 0.011 and 0.019. (scikit-learn breaks ties
# between splits at random, so its accuracies can differ by a few test rows.) To choose alpha for
# real use, cross-validate it, say with `GridSearchCV`, and keep the test rows for the final score.
#
# Even a well-pruned tree changes a good deal from one sample to the next.
# [Forests](03_forests.md) turn that to advantage.
