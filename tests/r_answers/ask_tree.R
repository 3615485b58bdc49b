# Asks R's tree package everything about one case. tree_answers.py asks rtree_py the same.
#
# A tree is grown on three rows in four. The others are the new data: whole, and with holes.
suppressMessages(library(tree))

attempt <- function(answer) tryCatch(suppressWarnings(answer), error = function(error) NULL)
path_of <- function(path) list(size = I(path$size), dev = I(path$dev), k = I(pmax(path$k, -1e300)))
nodes_of <- function(fit) I(as.numeric(rownames(fit$frame)))
thinned <- function(values) {
  values <- as.matrix(values)
  I(as.numeric(t(values[unique(round(seq(1, nrow(values), length.out = 12))), , drop = FALSE])))
}

with_holes <- function(rows, columns) {
  for (j in seq_along(columns)) rows[(seq_len(nrow(rows)) + j) %% 5 == 0, columns[j]] <- NA
  rows
}

ask_tree <- function(table, formula, args = list()) {
  held <- seq_len(nrow(table)) %% 4 == 0
  train <- table[!held, ]
  new <- table[held, ]
  # R's own weights depend on the row order, so it is given the rows repeated.
  repeats <- c(args$counts, args$weights)
  expand <- function(rows) {
    if (is.null(repeats)) return(rows)
    times <- if (repeats == "cycle") 1 + as.numeric(rownames(rows)) %% 3 else rows[[repeats]]
    rows[rep(seq_len(nrow(rows)), times), ]
  }
  if (!is.null(repeats)) rownames(train) <- seq_len(nrow(train))
  options <- args[intersect(names(args), c("mincut", "minsize", "mindev", "split"))]
  options$na.action <- if (identical(args$na_action, "pass")) na.pass else na.omit
  grow <- function(rows) do.call(tree, c(list(as.formula(formula), expand(rows)), options))
  fit <- grow(train)
  classes <- attr(fit, "ylevels")
  holed <- with_holes(new, all.vars(delete.response(fit$terms)))
  nwts <- 0.5 + seq_len(nrow(new)) %% 3
  loss <- outer(seq_along(classes), seq_along(classes), function(i, j) (i != j) * (i + 0.5 * j))
  cross_validate <- function(...) {
    k <- prune.tree(fit, ...)$k
    fold <- seq_len(nrow(train)) %% 3
    used <- identical(args$na_action, "pass") | complete.cases(train[all.vars(fit$terms)])
    I(Reduce(`+`, lapply(0:2, function(i) {
      held_out <- expand(train[fold == i & used, ])
      prune.tree(grow(train[fold != i, ]), newdata = held_out, k = k, ...)$dev
    })))
  }
  k <- fit$frame$dev[1] * c(0.2, 0.013, 0.05, 2)
  answers <- list(
    nodes = list(node = nodes_of(fit), n = I(fit$frame$n), dev = I(fit$frame$dev)),
    splits = I(paste(fit$frame$var)[fit$frame$var != "<leaf>"]),
    deviance = attempt(deviance(fit)),
    prune = attempt(path_of(prune.tree(fit))),
    prune_k = attempt(path_of(prune.tree(fit, k = k))),
    prune_one_k = attempt(nodes_of(prune.tree(fit, k = k[3]))),
    prune_best = attempt(nodes_of(prune.tree(fit, best = 4))),
    prune_new = attempt(I(prune.tree(fit, newdata = new)$dev)),
    prune_nwts = attempt(I(prune.tree(fit, newdata = new, nwts = nwts)$dev)),
    cv = attempt(cross_validate()),
    snip = attempt(list(node = nodes_of(snip.tree(fit, 2)), dev = deviance(snip.tree(fit, 2)))),
    predict = attempt(thinned(predict(fit, new))),
    predict_holes = attempt(thinned(predict(fit, holed))),
    predict_split = attempt(thinned(predict(fit, holed, split = TRUE))),
    predict_where = attempt(thinned(nodes_of(fit)[predict(fit, holed, type = "where")])),
    predict_tree = attempt(as.list(predict(fit, new, type = "tree")$frame[c("n", "dev")])),
    predict_tree_nwts = attempt(I(predict(fit, new, type = "tree", nwts = nwts)$frame$dev))
  )
  if (is.null(repeats)) answers$residuals <- attempt(thinned(residuals(fit)))
  if (is.null(classes)) return(Filter(Negate(is.null), answers))
  answers <- c(answers, list(
    misclass = attempt(misclass.tree(fit)),
    misclass_detail = attempt(I(unname(misclass.tree(fit, detail = TRUE)))),
    prune_misclass = attempt(path_of(prune.misclass(fit))),
    prune_misclass_new = attempt(I(prune.misclass(fit, newdata = new, nwts = nwts)$dev)),
    prune_loss = attempt(path_of(prune.misclass(fit, loss = loss))),
    prune_eps = attempt(I(prune.tree(fit, newdata = new, eps = 0.05)$dev)),
    cv_misclass = attempt(cross_validate(method = "misclass"))
  ))
  if (is.null(repeats)) {
    answers$residuals_pearson <- attempt(thinned(residuals(fit, "pearson")))
    answers$residuals_deviance <- attempt(thinned(residuals(fit, "deviance")))
  }
  Filter(Negate(is.null), answers)
}
