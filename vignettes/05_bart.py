# %% [markdown]
# # Bayesian additive regression trees
#
# BART fits a sum of many small trees, as boosting does. But it never adds a tree: it keeps 200 of
# them and revises each in turn, at random, to explain what the others leave over. One round of
# revisions is a *sweep*, and the sum after each sweep is one draw from a posterior distribution.
# The mean of the draws is the prediction, and their spread is its uncertainty.
#
# Comments that start with `R:` give the same step in R, with the packages dbarts, gbm and ranger.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import rtree_py as rt

# %% [markdown]
# ## A curve with its bands
#
# `mcycle` records the acceleration of a dummy's head in the milliseconds after a motorcycle crash.
# Four chains start alike and wander independently; an R-hat near 1 says that they agree.

# %%
mcycle = rt.datasets.load("mcycle")
# R: sample <- bart(mcycle["times"], mcycle$accel, nchain = 4, keeptrees = TRUE)
sample = rt.bart("accel ~ times", mcycle, num_chains=4, seed=1)
print(sample)

# %% [markdown]
# The trace shows sigma, the standard deviation of the noise, after every sweep. The trees start
# flat, so the first sweeps, the *burn-in*, are not kept. On so small a table a few would do.

# %% Four chains of sigma, with the burn-in shaded
# R: plot(sample)
sample.plot()

# %% [markdown]
# The credible band is for the curve itself. The prediction band is for a new measurement, so it
# adds the noise. The model has one sigma for all times, which makes that band too wide before the
# impact.

# %% The posterior mean on mcycle, with its credible and prediction bands
grid = pd.DataFrame({"times": np.linspace(2.4, 57.6, 300)})
# R: colMeans(predict(sample, grid))
curve = sample.predict(grid)
# R: apply(predict(sample, grid), 2, quantile, c(0.05, 0.95))
credible = sample.predict_interval(grid, level=0.9, kind="credible")
# R: apply(predict(sample, grid, type = "ppd"), 2, quantile, c(0.05, 0.95))
prediction = sample.predict_interval(grid, level=0.9, kind="prediction")

_, ax = plt.subplots()
for band, alpha, label in (prediction, 0.15, "90% prediction"), (credible, 0.35, "90% credible"):
    ax.fill_between(grid.times, band.lower, band.upper, color="C0", alpha=alpha, lw=0, label=label)
ax.plot(grid.times, curve, color="C0", label="posterior mean")
ax.scatter(mcycle.times, mcycle.accel, s=8, color="black")
ax.set(xlabel="times", ylabel="accel")
ax.legend()

band = sample.predict_interval()
print(
    f"Rows inside their prediction band: {mcycle.accel.between(band.lower, band.upper).mean():.0%}"
)

# %% [markdown]
# ## What the moves do to a tree
#
# With one tree in the sum, a draw is that tree: a step function, with a step for each leaf. In each
# sweep the tree is offered one move. *Grow* splits a leaf, *prune* joins two, and *change* gives a
# split another rule. A move that fits better is likelier to be accepted, and the prior leans toward
# small trees. Accepted or not, every leaf gets a new value.

# %% One tree before and after each kind of move
# R: one <- bart(mcycle["times"], mcycle$accel, ntree = 1, nskip = 0, keeptrees = TRUE)
one = rt.bart("accel ~ times", mcycle, num_trees=1, burn_in=0, seed=1)
# R: predict(one, grid)
draws = one.predict_draws(grid)

steps = np.diff(draws, axis=1) != 0
gained = np.diff(steps.sum(axis=1))
moved = (steps[1:] != steps[:-1]).any(axis=1)
moves = {
    "new values only": ~moved,
    "grow": gained == 1,
    "prune": gained == -1,
    "change": moved & (gained == 0),
}
_, axes = plt.subplots(2, 2, sharex=True, sharey=True, figsize=(9, 6))
for ax, (move, happened) in zip(axes.flat, moves.items(), strict=True):
    sweep = np.flatnonzero(happened)[0]
    ax.scatter(mcycle.times, mcycle.accel, s=5, color="lightgrey")
    ax.plot(grid.times, draws[sweep], "--", color="black", label="before")
    ax.plot(grid.times, draws[sweep + 1], color="C1", label="after")
    ax.set_title(f"Sweep {sweep + 2}: {move}")
axes[0, 0].legend()
plt.setp(axes[1], xlabel="times")
plt.setp(axes[:, 0], ylabel="accel")
print(one.acceptance.round(2))

# %% [markdown]
# ## Heart disease, beside boosting and a forest
#
# For two classes BART is a probit model: the sum of the trees is the normal score of the
# probability. The factors and the six missing values of the Cleveland data need no preparation. We
# fit on half of the patients, and keep the burn-in this time in order to look at it.

# %%
heart = rt.datasets.load("heart")
train = heart.sample(frac=0.5, random_state=1)
test = heart.drop(train.index)
sick = (test.AHD == "Yes").to_numpy()

# R, on the complete rows:
#   train <- na.omit(train); test <- na.omit(test)
#   sample <- bart(train[-14], as.numeric(train$AHD == "Yes"), test[-14], nskip = 0)
sample = rt.bart("AHD ~ .", train, burn_in=0, seed=1)
# R: pnorm(sample$yhat.test)
chances = sample.predict_draws(test)
# R: boosted <- gbm(as.numeric(AHD == "Yes") ~ ., data = train, n.trees = 1000, shrinkage = 0.05)
boosted = rt.boost("AHD ~ .", train, num_trees=1000, shrinkage=0.05, seed=1)
# R: forest <- ranger(AHD ~ ., train)
forest = rt.random_forest("AHD ~ .", train, seed=1)

# %% [markdown]
# During the burn-in we score each draw alone, and after it the mean of the draws since. BART's
# error then settles, and more sweeps only steady it. Boosting has no such resting point: each
# further tree fits the training rows more closely, so their number has to be chosen.

# %% Test error on the Heart data of BART, boosting and a forest
BURN_IN = 100
kept = chances[BURN_IN:]
running = np.vstack([chances[:BURN_IN], kept.cumsum(axis=0) / np.arange(1, len(kept) + 1)[:, None]])
bart_error = ((running > 0.5) != sick).mean(axis=1)
sizes = np.unique(np.geomspace(1, 1000, 60).round().astype(int))
# R: predict(boosted, test, n.trees = sizes)
boost_error = [(boosted.predict(test, num_trees=size) != test.AHD).mean() for size in sizes]
# R: predict(forest, test)$predictions
forest_error = (forest.predict(test) != test.AHD).mean()

_, ax = plt.subplots()
ax.axvspan(1, BURN_IN, color="grey", alpha=0.15, lw=0, label="BART's burn-in")
ax.plot(np.arange(1, 1001), bart_error, label="BART")
ax.plot(sizes, boost_error, label="boosting")
ax.axhline(forest_error, color="C2", ls="--", label="forest of 500 trees")
ax.set(xscale="log", xlabel="sweeps of BART, or trees of boosting", ylabel="test error")
ax.legend()

errors = {"BART": bart_error[-1], "boosting": boost_error[-1], "forest": forest_error}
print(pd.Series(errors, name="test error").round(3))

# %% [markdown]
# With about 150 test patients, each of these errors is uncertain by about 0.03.
#
# ## Which terms matter
#
# BART's importance is each term's share of the splits. With 200 trees there are splits to spare,
# and useless terms get nearly their share; with few trees, the terms must compete.

# %% Each term's share of BART's splits
# R: heart <- na.omit(heart)
#    few <- bart(heart[-14], as.numeric(heart$AHD == "Yes"), ntree = 10); colMeans(few$varcount)
few = rt.bart("AHD ~ .", heart, num_trees=10, num_chains=4, seed=1)
print(few.importance().round(3).head())
few.plot_importance()
