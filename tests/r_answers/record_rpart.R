# Records rpart's trees of counts, costs and survival, and survival's curves and concordance.
# Usage: Rscript tests/r_answers/record_rpart.R
library(rpart); library(survival); library(jsonlite)
here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
keep <- function(d, name) {
  path <- file.path(here, "tables", paste0(name, ".csv"))
  write.csv(d, path, row.names = FALSE, na = "")
  read.csv(path, stringsAsFactors = TRUE, na.strings = "")
}
limits <- function(cp = 0) rpart.control(minsplit = 30, minbucket = 15, cp = cp, maxdepth = 4, xval = 0)
describe <- function(fit) with(fit$frame, list(n = n, dev = dev, yval = yval, fitted = fit$frame$yval[fit$where]))

set.seed(1)
claims <- data.frame(age = sample(18:80, 600, TRUE), area = sample(letters[1:5], 600, TRUE),
                     value = round(rlnorm(600), 3), years = round(runif(600, 0.1, 3), 2))
claims$n <- with(claims, rpois(600, years * exp(-1 + (age < 30) + 0.5 * (area %in% c("b", "d")))))
claims$risk <- with(claims, cut(n + rnorm(600), c(-Inf, 1.5, 3, Inf), c("a", "b", "c")))
claims$bad <- ifelse(claims$risk == "a", "no", "yes")
claims <- keep(claims, "claims")
veteran <- keep(survival::veteran, "veteran")
three <- matrix(c(0, 1, 2, 4, 0, 1, 9, 3, 0), 3, byrow = TRUE)
curves <- function(w) summary(survfit(Surv(time, status) ~ celltype, veteran, weights = w),
                                    times = c(0, 7, 30, 100, 400), extend = TRUE)$surv
harrell <- function(w) concordance(Surv(time, status) ~ karno, veteran, weights = w)$concordance
answers <- list(
  poisson = describe(rpart(cbind(years, n) ~ age + area + value, claims, method = "poisson", control = limits())),
  two_costs = describe(rpart(bad ~ age + area + value + years, claims, control = limits(-1),
                             parms = list(loss = matrix(c(0, 1, 4, 0), 2, byrow = TRUE)))),
  three_costs = describe(rpart(risk ~ age + area + value + years, claims, control = limits(-1),
                               parms = list(loss = three))),
  exp = describe(rpart(Surv(time, status) ~ ., veteran, control = limits())),
  curves = curves(NULL), weighted_curves = curves(veteran$age),
  concordance = harrell(NULL), weighted_concordance = harrell(veteran$age))
writeLines(toJSON(answers, digits = 10, auto_unbox = TRUE), file.path(here, "rpart.json"))
