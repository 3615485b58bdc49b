# Writes trees.json and tables/ from R's tree package. Run it from this folder: Rscript record.R
#
# The tables that rtree_py does not bundle come from R's own packages:
#   air      datasets::airquality; New York State Department of Conservation and the National
#            Weather Service, in Chambers, Cleveland, Kleiner and Tukey (1983)
#   cars     MASS::Cars93; Lock (1993)
#   glass    MASS::fgl; B. German, UK Forensic Science Service
#   titanic  datasets::Titanic; Dawson (1995)
source("ask_tree.R")

cars <- MASS::Cars93[c("Price", "Manufacturer", "Type", "AirBags", "Cylinders", "Weight")]
cars <- droplevels(cars[as.integer(cars$Manufacturer) <= 26, ])  # R misreads any later level.
own <- list(air = airquality, cars = cars, glass = MASS::fgl, titanic = as.data.frame(Titanic))
bundled <- list(
  mcycle = MASS::mcycle, boston = MASS::Boston, iris = iris, carseats = ISLR::Carseats,
  hitters = ISLR::Hitters
)
dir.create("tables", showWarnings = FALSE)
for (name in names(own)) {
  write.csv(own[[name]], file.path("tables", paste0(name, ".csv")), row.names = FALSE, quote = FALSE)
}

case <- function(table, formula, ..., without = NULL) {
  rows <- c(own, bundled)[[table]]
  answers <- ask_tree(rows, formula, list(...))
  list(
    table = table, formula = formula, args = list(...),
    levels = lapply(Filter(is.factor, rows), levels),
    columns = I(all.vars(delete.response(terms(as.formula(formula), data = rows)))),
    answers = answers[setdiff(names(answers), without)]
  )
}

# R's label for a node whose classes tie depends on the row order.
class_tie <- c("cv_misclass", "prune_loss", "prune_misclass_new")
# R leaves an offset out of its predictions, and out of its losses on new rows.
no_offset <- c(
  "predict", "predict_holes", "predict_tree", "predict_tree_nwts", "prune_new", "prune_nwts", "cv"
)

cases <- list(
  case("mcycle", "accel ~ times"),
  case("mcycle", "accel ~ times", mincut = 2, minsize = 6, mindev = 0.005),
  case("mcycle", "accel ~ times", weights = "cycle", mincut = 1, minsize = 2, mindev = 0.02),
  case("boston", "medv ~ .", mincut = 15),
  case("boston", "medv ~ .", counts = "cycle"),
  case("boston", "log(medv) ~ . - black", minsize = 4),
  case("boston", "medv ~ rm + crim + offset(lstat)", without = no_offset),
  case("boston", "factor(rad) ~ crim + nox + dis", mincut = 12, without = class_tie),
  case("iris", "Species ~ ."),
  case("iris", "Species ~ .", counts = "cycle"),
  case("iris", "Species ~ .", weights = "cycle", mincut = 1, minsize = 2, mindev = 0.02),
  case("carseats", "Sales ~ ."),
  case("carseats", "US ~ .", mincut = 15),
  case("carseats", "ShelveLoc ~ Sales + Price + factor(Education)", mincut = 20, without = class_tie),
  case("hitters", "Years ~ Salary + Hits + League", na_action = "pass"),
  case("hitters", "Years ~ Salary + Hits + League"),
  case("hitters", "Division ~ Salary + Hits", na_action = "pass", mincut = 15, without = class_tie),
  case("air", "Temp ~ .", na_action = "pass"),
  case("air", "Temp ~ .", counts = "cycle"),
  # In one fold Type and AirBags part the same rows, and R's rounding prefers the later term.
  case("cars", "Price ~ Manufacturer + Type + AirBags", without = "cv"),
  case("cars", "Type ~ Cylinders + AirBags + Weight", counts = "cycle", without = "cv_misclass"),
  case("glass", "type ~ .", mincut = 15),
  case("glass", "type ~ .", weights = "cycle", mincut = 1, minsize = 2, mindev = 0.02),
  # R's Gini search is right on factors, but seldom on numbers.
  case("carseats", "Urban ~ ShelveLoc + US", split = "gini", mindev = 0),
  case("carseats", "ShelveLoc ~ Urban + US", split = "gini", mindev = 0),
  case("iris", "Species ~ Petal.Width", split = "gini", mincut = 35),
  case("titanic", "Survived ~ Sex + Age", counts = "Freq")
)
lines <- vapply(cases, jsonlite::toJSON, "", auto_unbox = TRUE, digits = I(10), na = "null")
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "trees.json")
