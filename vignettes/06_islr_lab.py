# %% [markdown]
# # The tree lab of *An Introduction to Statistical Learning*
#
# Chapter 8 of the book by James, Witten, Hastie and Tibshirani ends with a lab that runs from one
# tree to BART. This page does the same analyses with `rtree_py`. A fit to a whole table gives the
# book's figures. Those that depend on a random split differ, since NumPy draws other rows than R.
#
# Comments that start with `R:` use the lab's packages: tree, randomForest, gbm and BART.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import rtree_py as rt

# %% [markdown]
# ## Which shops sell many car seats?
#
# `Sales` is in thousands, and we call more than eight high. It must stay out of the predictors,
# or it would give the answer away.

# %% The Carseats tree of 27 leaves
carseats = rt.datasets.load("carseats")
# R: Carseats <- ISLR::Carseats
#    Carseats$High <- factor(ifelse(Carseats$Sales > 8, "Yes", "No"))
carseats["High"] = np.where(carseats.Sales > 8, "Yes", "No")
# R: seats <- tree(High ~ . - Sales, Carseats)
seats = rt.tree("High ~ . - Sales", carseats)
# R: summary(seats)
print(seats.summary())
# R: plot(seats); text(seats, pretty = 0)
seats.plot()

# %% [markdown]
# A good place on the shelves matters most, and price next. Some splits have the same class on both
# sides. They change no label, but they make one side surer, and so lower the deviance.
#
# The 9% of errors is on the rows that built the tree. For a fair figure, we grow it on 200 shops
# and test it on the other 200.

# %%
# R: rows <- sample(400, 200); train <- Carseats[rows, ]; test <- Carseats[-rows, ]
train = carseats.sample(200, random_state=2)
test = carseats.drop(train.index)
# R: seats <- tree(High ~ . - Sales, train)
seats = rt.tree("High ~ . - Sales", train)


def report(fit):
    # R: table(predict(fit, test, type = "class"), test$High)
    predicted = fit.predict(test, type="class")
    print(pd.crosstab(predicted, test.High, rownames=["predicted"], colnames=["true"]))
    print(f"{fit.n_leaves} leaves, {(predicted == test.High).mean():.1%} right")


report(seats)

# %% [markdown]
# Would a smaller tree do as well? It is wrong labels that we care about, so we prune and
# cross-validate by their count.

# %% Cross-validated errors by size, and the pruned Carseats tree
# R: cv <- cv.tree(seats, FUN = prune.misclass)
cv = rt.cv_tree(seats, method="misclass", seed=1)
print(cv)
# R: pruned <- prune.misclass(seats, best = cv$size[which.min(cv$dev)])
pruned = rt.prune_misclass(seats, best=cv.best_size)

_, (left, right) = plt.subplots(1, 2, figsize=(11, 4), width_ratios=[1, 1.4])
# R: plot(cv)
cv.plot(ax=left)
pruned.plot(ax=right)

# %%
report(pruned)

# %% [markdown]
# The pruned tree is easier to read and no less accurate. Its gain, two shops in 200, is too small
# to count on.
#
# ## What are Boston's houses worth?
#
# `medv` is a tract's median house value, in thousands of dollars. We keep the 12 predictors of the
# book's second edition, and again train on half of the rows.

# %% The Boston tree and its cross-validation
boston = rt.datasets.load("boston").drop(columns="black", errors="ignore")
train = boston.sample(frac=0.5, random_state=1)
test = boston.drop(train.index)
# R: houses <- tree(medv ~ ., train)
houses = rt.tree("medv ~ .", train)
print(houses.summary())
# R: cv <- cv.tree(houses)
cv = rt.cv_tree(houses, seed=1)

_, (left, right) = plt.subplots(1, 2, figsize=(11, 4), width_ratios=[1.4, 1])
houses.plot(ax=left)
cv.plot(ax=right)

# %% [markdown]
# The dearest tracts have large houses and few poor residents. Cross-validation sees no reason to
# prune this tree, and the test rows agree: cutting it to five leaves costs accuracy.

# %%
errors = {}


def score(name, fit):
    # R: mean((predict(fit, test) - test$medv)^2)
    errors[name] = ((fit.predict(test) - test.medv) ** 2).mean()
    print(f"{name}: test mean squared error {errors[name]:.1f}")


score("tree", houses)
# R: prune.tree(houses, best = 5)
score("tree of five leaves", rt.prune_tree(houses, best=5))

# %% [markdown]
# ## Bagging and a random forest
#
# Bagging is the forest in which every split may use all 12 predictors. For the forest proper we
# allow six, as the lab does.

# %% Test predictions of one tree and of bagging against the true values
# R: bagged <- randomForest(medv ~ ., train, mtry = 12)
bagged = rt.random_forest("medv ~ .", train, mtry=12, seed=1)
score("bagging", bagged)
# R: randomForest(medv ~ ., train, mtry = 12, ntree = 25)
score("bagging, 25 trees", rt.random_forest("medv ~ .", train, mtry=12, num_trees=25, seed=1))
# R: forest <- randomForest(medv ~ ., train, mtry = 6, importance = TRUE)
forest = rt.random_forest("medv ~ .", train, mtry=6, seed=1)
score("forest", forest)

_, axes = plt.subplots(1, 2, figsize=(8, 4), sharex=True, sharey=True)
for ax, title, fit in zip(axes, ["One tree", "Bagging"], [houses, bagged], strict=True):
    # R: plot(predict(fit, test), test$medv); abline(0, 1)
    ax.scatter(fit.predict(test), test.medv, s=14, alpha=0.6, linewidths=0)
    ax.axline((20, 20), slope=1, color="grey", linewidth=1)
    ax.set(title=title, xlabel="predicted medv")
axes[0].set_ylabel("true medv")

# %% [markdown]
# The tree can give only as many answers as it has leaves, hence the columns on the left. The
# average of 500 trees is not so confined, and lies closer to the diagonal.

# %% The forest's two measures of importance
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6))
# R: varImpPlot(forest, scale = FALSE)
forest.plot_importance("permutation", ax=left)
forest.plot_importance("impurity", ax=right)

# %% [markdown]
# By either measure two predictors stand far above the others: `lstat`, the share of residents of
# low socioeconomic status, and `rm`, the rooms per dwelling.
#
# ## Boosting
#
# The lab grows 5,000 trees of four splits. gbm fits each on a random half of the rows, which we
# have to ask for.

# %% Partial dependence of the boosted model on rm and lstat
options = {"num_trees": 5000, "interaction_depth": 4, "bag_fraction": 0.5, "seed": 1}
# R: boosted <- gbm(medv ~ ., "gaussian", train, n.trees = 5000, interaction.depth = 4)
boosted = rt.boost("medv ~ .", train, **options)
score("boosting", boosted)
# R: gbm(medv ~ ., "gaussian", train, n.trees = 5000, interaction.depth = 4, shrinkage = 0.2)
score("boosting, shrinkage 0.2", rt.boost("medv ~ .", train, shrinkage=0.2, **options))

# R: summary(boosted)
influence = boosted.importance()
print("\nPercent of the influence:", (100 * influence / influence.sum()).head(4).round(1).to_dict())

_, axes = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True)
for ax, term in zip(axes, ["rm", "lstat"], strict=True):
    # R: plot(boosted, i.var = term)
    boosted.plot_partial_dependence(term, ax=ax)
axes[1].set_ylabel("")

# %% [markdown]
# With the other predictors held as they are, value climbs with the number of rooms and sinks as
# `lstat` grows. The wiggles are noise, of which 5,000 trees have learnt plenty.
#
# ## BART
#
# BART takes the same formula and table, and its defaults need no tuning. Its importance is each
# predictor's share of the splits. It also gives an interval for each new tract.

# %%
# R: sample <- gbart(train[-13], train$medv, x.test = test[-13]); sample$yhat.test.mean
sample = rt.bart("medv ~ .", train, seed=1)
score("BART", sample)
# R: sort(sample$varcount.mean / sum(sample$varcount.mean), decreasing = TRUE)
print("Shares of the splits:", sample.importance().head(4).round(3).to_dict())
band = sample.predict_interval(test, level=0.9, kind="prediction")
inside = test.medv.between(band.lower, band.upper)
print(f"Test tracts inside their 90% interval: {inside.mean():.0%}")

# %% [markdown]
# ## All together

# %% Test error of every model on Boston
ranking = pd.Series(errors).sort_values(ascending=False)
_, ax = plt.subplots(figsize=(6, 3.2))
ax.bar_label(ax.barh(ranking.index, ranking, height=0.7), fmt="%.1f", padding=3)
ax.set_xlabel("test mean squared error")
ax.margins(x=0.1)

# %% [markdown]
# Every ensemble has less than half the single tree's error. Among themselves they differ by little,
# and another split of the 506 tracts could well put them in another order.
