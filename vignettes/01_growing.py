# %% [markdown]
# # Growing a tree
#
# A tree sorts the rows of a table into groups by asking yes-or-no questions, and predicts each
# group's average. Here we find one such question by hand, let `rt.tree` find the rest, and see what
# changes when the response or a predictor is a category.
#
# This vignette and the next two follow a university lecture on trees and forests, whose data come
# from chapter 9 of Taddy's *Business Data Science*. What the lecture does not cover is marked.
#
# Comments that start with `R:` give the same step in R, with the package tree.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import rtree_py as rt

# %% [markdown]
# ## Should I take an umbrella?
#
# You already use decision trees. You look out of the window, and if it is raining you take an
# umbrella. If it is dry, you go by the forecast. Here are ten such mornings, from which `rt.tree`
# recovers the rule.

# %% A tree that decides whether to take an umbrella
mornings = pd.DataFrame(
    {
        "sky": ["rain"] * 5 + ["dry"] * 5,
        "forecast": [10, 20, 30, 60, 90, 10, 20, 40, 60, 80],  # The chance of rain later, in %.
        "umbrella": ["take"] * 5 + ["leave"] * 3 + ["take"] * 2,
    }
)
# R: umbrella <- tree(umbrella ~ sky + forecast, mornings, mincut = 1, minsize = 2)
umbrella = rt.tree("umbrella ~ sky + forecast", mornings, mincut=1, minsize=2)
# R: plot(umbrella); text(umbrella, pretty = 0)
umbrella.plot(style="boxes")

# %% [markdown]
# Each box is a *node*. The one at the top is the *root*, a question leads from a *parent* to its
# two *children*, and the *leaves* at the bottom hold the answers. Such a drawing is called a
# *dendrogram*. To predict, drop a new row in at the root and see which leaf it reaches. The same
# method serves classes and numbers, hence its name CART, for classification and regression trees.
#
# ## Bins that the data choose
#
# `mcycle` has 133 readings of a helmet's acceleration, in g, during the first 60 milliseconds of a
# test crash. An old way to trace such a curve is to cut the times at their quantiles and average
# within each bin. A tree also averages within bins, but it looks at the response before it places
# their edges. Give each method eight bins.

# %% Eight bins of equal count, beside the eight leaves of a tree
# R: data(mcycle, package = "MASS")
mcycle = rt.datasets.load("mcycle")

# R: bins <- cut(mcycle$times, quantile(mcycle$times, 0:8 / 8), include.lowest = TRUE)
bins, edges = pd.qcut(mcycle.times, 8, labels=False, retbins=True)
by_bin = mcycle.accel.groupby(bins)
binned_rss = ((mcycle.accel - by_bin.transform("mean")) ** 2).sum()
# R: collision <- tree(accel ~ times, data = mcycle)
collision = rt.tree("accel ~ times", data=mcycle)

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), sharex=True, sharey=True)
left.scatter(mcycle.times, mcycle.accel, s=16, color="grey", alpha=0.6, linewidths=0)
left.stairs(by_bin.mean(), edges, baseline=None, linewidth=2)
left.set(xlabel="times", ylabel="accel", title=f"Equal counts: RSS {binned_rss:,.0f}")
# R: partition.tree(collision)
rt.partition_tree(collision, ax=right)
right.set(ylabel="", title=f"Tree: RSS {collision.deviance():,.0f}")

# %% [markdown]
# The tree covers the calm start and the long tail with one step each, and spends the other six on
# the impact. Its residual sum of squares (RSS) is the lower.
#
# The gap widens with more predictors. Five bins along each of *d* predictors make 5<sup>*d*</sup>
# cells, and even a table of 20,640 rows soon leaves nearly all of them empty. A tree adds one cell
# at a time, and only where there are rows to fill it.

# %%
cells = pd.DataFrame({"predictors": [1, 2, 5, 9]}).eval("cells = 5 ** predictors")
print(cells.assign(rows_per_cell=(20_640 / cells.cells).round(2)).to_string(index=False))

# %% [markdown]
# ## Which bins can a tree make?
#
# With two predictors, every leaf is a rectangle, and the prediction is a step function that is flat
# on each. But not every set of rectangles will do. A split cuts one rectangle right across, so the
# first cut must run through the whole picture. On the left are five leaves for house values in
# Boston. In the pinwheel on the right, every line stops short of one edge, so none of them can have
# come first.

# %% Five rectangles that a tree made, and five that no tree can make
boston = rt.datasets.load("boston")
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.8), width_ratios=[1.4, 1])
# R: partition.tree(prune.tree(tree(medv ~ lstat + rm, boston), best = 5))
rt.partition_tree(rt.prune_tree(rt.tree("medv ~ lstat + rm", boston), best=5), ax=left)
left.set_title("A tree's partition")
pinwheel = [(0, 0, 2, 1), (2, 0, 1, 2), (1, 2, 2, 1), (0, 1, 1, 2), (1, 1, 1, 1)]
for number, (x, y, width, height) in enumerate(pinwheel):
    right.add_patch(plt.Rectangle((x, y), width, height, fc=(f"C{number}", 0.3), ec="black"))
right.set(xlim=(0, 3), ylim=(0, 3), xticks=[], yticks=[], aspect=1, title="No tree's partition")

# %% [markdown]
# A tree can still *predict* the pinwheel, but it has to cut some of the five regions in two and
# spend a leaf on each piece.
#
# ## Checkpoint: bins and trees
#
# **1.** A tree splits on age at 40, and then splits the older side on income at 50. Describe its
# leaves. Which one does a person of 35 with an income of 80 reach?
#
# <details><summary>Answer</summary>
#
# There are three: under 40; over 40 with an income under 50; and over 40 with an income over 50.
# The person reaches the first, where income is never asked.
#
# </details>
#
# **2.** You have 10,000 rows and cut each of ten predictors into thirds. How many rows does a cell
# hold on average, and what can you predict in most cells?
#
# <details><summary>Answer</summary>
#
# There are 3<sup>10</sup> = 59,049 cells, so about 0.17 rows each. At least five cells in six are
# empty, and an empty cell has no mean to predict with.
#
# </details>
#
# **3.** You shuffle the response and make the bins again. Do the bins of equal count move? Do the
# tree's?
#
# <details><summary>Answer</summary>
#
# Only the tree's. Quantiles depend on the predictor alone, while a tree puts its edges where the
# response changes.
#
# </details>
#
# ## The first split, by hand
#
# The loss that a tree minimises is called its *deviance*; for a response of numbers, that is the
# RSS. There are far too many trees to compare them all, so we settle for the best single cut. Try
# each observed time, give both sides their own mean, and add up the squared errors.


# %% The deviance of every cut, and the two means of the best one
def rss(values):
    return ((values - values.mean()) ** 2).sum()


def split_rss(x, y, cut):
    return rss(y[x <= cut]) + rss(y[x > cut])


# R: rss <- function(values) sum((values - mean(values))^2)
#    cuts <- head(sort(unique(mcycle$times)), -1)
#    sapply(cuts, function(cut) sum(tapply(mcycle$accel, mcycle$times <= cut, rss)))
cuts = np.unique(mcycle.times)[:-1]
curve = pd.Series([split_rss(mcycle.times, mcycle.accel, cut) for cut in cuts], cuts)
print(f"No split: {rss(mcycle.accel):,.1f}")
print(f"Best split, times <= {curve.idxmin()}: {curve.min():,.0f}")

_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6))
left.plot(curve)
left.plot(curve.idxmin(), curve.min(), "o", color="C1")
left.axhline(rss(mcycle.accel), color="grey", linestyle="--", linewidth=1)
left.set(xlabel="cut", ylabel="deviance", title="Every cut (dashed: none)")
# R: partition.tree(prune.tree(collision, best = 2))
rt.partition_tree(rt.tree("accel ~ times", mcycle, max_depth=1), ax=right)
right.set_title("The best cut")

# %% [markdown]
# One cut disposes of 35% of the deviance. Any value from 27.2 up to the next reading, 27.6, parts
# the rows in the same way, and the tree reports the midpoint, 27.4.
#
# ## The whole tree
#
# Now treat each side as a table of its own, and search again. This is *recursive binary splitting*.
# It is greedy: a cut is chosen for what it gains at once, and is never reconsidered. Three limits
# end the recursion.
#
# | Argument | A split needs | Default |
# | --- | --- | --- |
# | `mincut` | this many rows on each side | 5 |
# | `minsize` | this many rows in the node | 10 |
# | `mindev` | to remove this share of the root's deviance | 0.01 |

# %%
# R: collision
print(collision)

# %% [markdown]
# Each line is a node: its number, the condition that leads to it, its rows, its deviance and its
# mean. Node *i* has the children 2*i* and 2*i* + 1, and a star marks a leaf. Node 7 still holds 33
# rows, but no cut there gains the 3,082 that `mindev` asks for.
#
# The dendrogram and the step function are two views of that table. Go left where a condition
# holds. The longer the branches below a split, the more deviance it removed.

# %% The mcycle tree beside its step function copy_to="../docs/mcycle.png"
_, (left, right) = plt.subplots(1, 2, figsize=(11.7, 4.4), width_ratios=[1.15, 1])
# R: plot(collision); text(collision)
collision.plot(fontsize=10, ax=left)
# R: partition.tree(collision)
rt.partition_tree(collision, ax=right)
right.set(xlabel="time after impact (ms)", ylabel="acceleration (g)")

# %%
# R: predict(collision, data.frame(times = c(10, 22, 100)))
print(collision.predict(pd.DataFrame({"times": [10, 22, 100]})).round(1))

# %% [markdown]
# A tree does not extrapolate: at 100 ms, far past the data, it repeats its last step.
#
# ## A tree is a regression on indicators
#
# Give each leaf a column that is 1 for its rows and 0 for the others. Least squares on these
# columns, with no intercept, returns the leaves' means. So a tree is a linear model too. What is
# new is that the data chose the columns.

# %%
indicators = pd.get_dummies(collision.where, dtype=float)
# R: coef(lm(accel ~ 0 + factor(collision$where), mcycle))
coefficients = np.linalg.lstsq(indicators, mcycle.accel, rcond=None)[0]
means = collision.frame.yval[indicators.columns]
print(pd.DataFrame({"coefficient": coefficients, "leaf mean": means}).round(2).T.to_string())

# %% [markdown]
# Do not trust that regression's standard errors, though: they assume that the columns were fixed
# before anyone saw the response. Steps are also a clumsy way to follow a smooth curve, which is one
# reason to [average many trees](03_forests.md).
#
# ## Five points
#
# *This section goes beyond the lecture.*
#
# On a table this small, every candidate can be checked with a pencil. Four distinct values of `x`
# leave three gaps. The two rows with `x = 4` stay together, however much their responses differ.

# %%
five = pd.DataFrame({"x": [3, 4, 4, 5, 6], "y": [0, -2, 4, 3, 3]})
for cut in 3.5, 4.5, 5.5:
    below, above = five.y[five.x < cut].mean(), five.y[five.x > cut].mean()
    print(f"cut {cut}: means {below:.2f} and {above:.2f}, RSS {split_rss(five.x, five.y, cut):.2f}")

# R: prune.tree(tree(y ~ x, five, mincut = 1, minsize = 2), best = 2)
print(rt.tree("y ~ x", five, mincut=1, minsize=2, max_depth=1))

# %% [markdown]
# ## Classes: the genre of a TV show
#
# For 40 shows we know what percentage of the audience falls in each of many demographic groups.
# Does the audience give away the genre? A response of text or categories makes a classification
# tree. A leaf then holds the share of each class and predicts the commonest, and the deviance is
# minus twice the log-likelihood of those shares. The table is small, so we let a leaf be one show.

# %% The genre tree, with each leaf's class shares
shows = rt.datasets.load("nbc_shows")
demos = rt.datasets.load("nbc_demographics")
# R: demos$genre <- factor(shows$Genre)
demos["genre"] = shows.Genre.array
# R: genre_tree <- tree(genre ~ ., data = demos, mincut = 1)
genre_tree = rt.tree("genre ~ .", data=demos, mincut=1)
print(genre_tree)

# R: plot(genre_tree); text(genre_tree, label = "yprob")
genre_tree.plot(label="yprob")

# %% [markdown]
# An audience with much basic cable points to a reality show. Among the other shows, the dramas are
# those whose viewers most often own a video recorder.
#
# ## Two predictors: engagement
#
# `PE` scores how engaged a show's viewers are, and `GRP` is its rating. The tree can
# take `Genre` as it is, with no dummy columns.

# %% The engagement tree, and its step function for each genre
# R: engagement <- tree(PE ~ Genre + GRP, data = shows, mincut = 1)
engagement = rt.tree("PE ~ Genre + GRP", data=shows, mincut=1)

_, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), width_ratios=[1.3, 1])
# R: plot(engagement); text(engagement, pretty = 0)
engagement.plot(ax=left)
ratings = np.linspace(0, shows.GRP.max(), 500)
for (genre, group), style in zip(
    shows.groupby("Genre", observed=True), ["-", "--", ":"], strict=True
):
    # R: predict(engagement, data.frame(GRP = ratings, Genre = factor(genre, levels(shows$Genre))))
    steps = engagement.predict(pd.DataFrame({"GRP": ratings, "Genre": genre}))
    (line,) = right.plot(ratings, steps, style, drawstyle="steps-mid", label=genre)
    right.scatter(group.GRP, group.PE, s=16, color=line.get_color())
right.set(xlabel="GRP", ylabel="PE")
right.legend(loc="lower right")
print("Shows left of the first split:", int(engagement.frame.n[2]))

# %% [markdown]
# The first split sets aside the seven shows with the lowest ratings, whatever their genre.
# Beyond it the genres part ways. That is an interaction, and we never had to write one in the
# formula: a split applies only to the rows that reach it.
#
# ## How mixed is a node?
#
# *The lecture defines the three measures. The worked example goes beyond it.*
#
# With class shares *p*, there are three usual measures: the error rate 1 - max *p*, the Gini index
# Σ *p*(1 - *p*), and the entropy -Σ *p* log *p*. A node's deviance is its entropy times twice its
# rows. A split is scored by the mean over its two sides, weighted by their sizes.
#
# Take 500 rows of each of two classes. Split `a` sorts them into (400, 100) and (100, 400), and
# split `b` into (200, 500) and (300, 0).


# %%
def impurities(*sides):
    counts = np.array(sides)
    sizes = counts.sum(axis=1)
    shares = counts / sizes[:, None]
    measures = {
        "error rate": 1 - shares.max(axis=1),
        "Gini": (shares * (1 - shares)).sum(axis=1),
        "entropy": -(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=1),
    }
    return {name: np.average(values, weights=sizes) for name, values in measures.items()}


scores = {
    "no split": impurities((500, 500)),
    "a": impurities((400, 100), (100, 400)),
    "b": impurities((200, 500), (300, 0)),
}
print(pd.DataFrame(scores).round(3))

# %% [markdown]
# Both splits get 200 rows wrong, so the error rate sees a tie. The Gini index prefers `b`, 0.286
# against 0.32, for its pure side, and so does the entropy. This is why trees are not grown by the
# error rate. Offered both splits, `rt.tree` takes `b`.

# %%
patterns = pd.DataFrame(
    [
        ("one", 0, 1, 300),
        ("one", 0, 0, 100),
        ("one", 1, 0, 100),
        ("two", 0, 0, 100),
        ("two", 1, 0, 400),
    ],
    columns=["y", "a", "b", "n"],
)
# R: tree(y ~ a + b, patterns[rep(1:5, patterns$n), ], split = "gini")
print(rt.tree("y ~ a + b", patterns, counts="n", split="gini", max_depth=1))

# %% [markdown]
# ## Predictors that are not measurements
#
# *This section goes beyond the lecture.*
#
# `carseats` gives the sales of 400 simulated shops. An **indicator** has one gap to cut in, so a
# column of 0 and 1 always splits at 0.5.

# %%
carseats = rt.datasets.load("carseats")
carseats["in_us"] = (carseats.US == "Yes").astype(int)
# R: tree(Sales ~ in_us, carseats)
print(rt.tree("Sales ~ in_us", carseats))

# %% [markdown]
# An **ordered** factor is cut between neighbouring levels. Numbering the levels comes to the same
# thing, and any rising numbers will do. A linear model would take their spacing seriously.

# %%
quality = ["Bad", "Medium", "Good"]
# R: carseats$shelf <- ordered(carseats$ShelveLoc, c("Bad", "Medium", "Good"))
carseats["shelf"] = carseats.ShelveLoc.cat.reorder_categories(quality, ordered=True)
carseats["score"] = np.array([1, 2, 1000])[carseats.shelf.cat.codes]
# R: ordered <- tree(Sales ~ shelf, carseats)
ordered = rt.tree("Sales ~ shelf", carseats)
print(ordered)
print("Same fit:", np.allclose(ordered.predict(), rt.tree("Sales ~ score", carseats).predict()))

# %% [markdown]
# A **nominal** factor has no order, so its levels may be divided into any two sets. That is the
# default. With `factor_split="one_vs_rest"`, a split peels off one level only. Below, the shops
# fall into six kinds, by shelf and country; the free division removes more deviance in one step.

# %%
# R: carseats$kind <- interaction(carseats$ShelveLoc, carseats$US, sep = "/")
carseats["kind"] = carseats.ShelveLoc.astype(str) + "/" + carseats.US.astype(str)
for way in "subsets", "one_vs_rest":
    # R, for subsets only: prune.tree(tree(Sales ~ kind, carseats), best = 2)
    stump = rt.tree("Sales ~ kind", carseats, factor_split=way, max_depth=1)
    print(f"{way}: deviance {stump.deviance():,.0f}", stump, sep="\n", end="\n\n")

# %% [markdown]
# ## Only the order of a predictor matters
#
# A split compares values and never does arithmetic on them. So logarithms, ranks or any other
# rising transform put the same training rows in the same leaves, and so does turning the largest
# value into a wild outlier. The cuts are printed on the new scale, and only a new value that falls
# in the gap around a cut can land differently.

# %%
mcycle["ranked"] = mcycle.times.rank()
mcycle["wild"] = mcycle.times.replace(mcycle.times.max(), 1e9)
for term in "times", "log(times)", "ranked", "wild":
    # R: tree(accel ~ log(times), mcycle)$where
    fit = rt.tree(f"accel ~ {term}", mcycle)
    same = fit.where.equals(collision.where)
    print(f"{term:<10}  first cut {fit.frame.cutleft[1]:<9}  same leaves: {same}")

# %% [markdown]
# The response has no such protection: an outlier there pulls its leaf's mean, as it would any mean.
#
# ## Checkpoint: growing a tree
#
# **1.** In the scan of the motorcycle data, why does a cut at 3 ms leave almost all of the
# deviance?
#
# <details><summary>Answer</summary>
#
# It parts two readings from 131. The large side keeps nearly the same mean and the same errors, and
# the small side has too few rows to gain much.
#
# </details>
#
# **2.** A node holds 13 rows with 13 different values of `x`. How many cuts on `x` does the default
# `mincut` allow?
#
# <details><summary>Answer</summary>
#
# Four. Each side needs five rows, so the left one may hold 5, 6, 7 or 8.
#
# </details>
#
# **3.** The root's deviance is 50,000. The best cut of a node of 40 rows would lower its deviance
# from 600 to 200. With the defaults, is it made?
#
# <details><summary>Answer</summary>
#
# No. `mindev` asks for 1% of the *root's* deviance, which is 500, and the cut gains 400. That it
# removes two thirds of the node's own deviance does not count.
#
# </details>
#
# We have trusted the default limits to stop the tree at a good size.
# [Pruning](02_pruning.md) shows why they may not, and what to do instead.
