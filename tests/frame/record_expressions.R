# Records what R makes of each line of expressions.txt: Rscript tests/frame/record_expressions.R
invisible(Sys.setlocale("LC_COLLATE", "C"))
folder <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
d <- data.frame(
  x = c(-2.5, -1, 0, 0.5, 1, 1.5, 2, 7.25, NA, 100),
  n = c(3L, -7L, 0L, 1L, 2L, 2L, 15L, NA, 25L, 1250L),
  w = c(0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1),
  v = c(0.2, 0.1, 0, 0.2, 0.1, 0, 0.1, 0, 0.3, 0.2),
  half = c(0.15, 0.25, 0.35, 0.45, 0.65, 2.675, 1.005, -0.285, 1234.5675, 5e15 + 2),
  wild = c(Inf, -Inf, 1e308, -1e308, 1e-300, 0, NA, 1e-20, 123456789.125, -0.5),
  b = c(TRUE, FALSE, NA, TRUE, FALSE, TRUE, TRUE, NA, FALSE, FALSE),
  s = c("a", "b", "B", NA, "c", "a", "", "b", "NA", "a b"),
  flag = c("TRUE", "FALSE", "TRUE", NA, "FALSE", "FALSE", "TRUE", "TRUE", "FALSE", "maybe"),
  word = c("TRUE", "true", "T", "True", "FALSE", "false", "F", "False", "1", "tRUE"),
  digits = c("1", "2.5", " 3 ", "1e3", "-4.9", "x", NA, "Inf", "0", ".5"),
  f = factor(c("z", "m", "a", "z", NA, "a", "m", "m", "z", "a"), c("z", "none", "m", "a")),
  g = factor(c(10, 20, 10, 5, 5, 20, NA, 10, 1, 0)),
  o = ordered(c("lo", "hi", "mid", "lo", "hi", NA, "mid", "lo", "lo", "hi"), c("lo", "mid", "hi")),
  day = c("2020-02-29", "1969-12-31", "2021-01-01", NA, "2000-01-01", "2020-03-01", "1999-12-31",
          "2020-02-29", "2038-01-20", "1900-03-01")
)

# Numbers go as text, which keeps every digit and the infinities.
encode <- function(value) {
  if (is.numeric(value)) {
    list(kind = "number", values = ifelse(is.na(value), NA, sprintf("%.17g", as.double(value))))
  } else if (is.factor(value)) {
    kind <- if (is.ordered(value)) "ordered" else "factor"
    list(kind = kind, values = as.character(value), levels = I(levels(value)))
  } else {
    list(kind = if (is.logical(value)) "boolean" else "text", values = as.vector(value))
  }
}
entries <- function(values) {
  lines <- vapply(values, function(value) jsonlite::toJSON(encode(value), auto_unbox = TRUE), "")
  keys <- vapply(names(values), jsonlite::toJSON, "", auto_unbox = TRUE)
  paste0("{\n", paste0(keys, ": ", lines, collapse = ",\n"), "\n}")
}
texts <- grep("^(#|$)", readLines(file.path(folder, "expressions.txt")), value = TRUE, invert = TRUE)
answers <- sapply(texts, simplify = FALSE, function(text) {
  value <- suppressWarnings(eval(str2lang(text), d))
  if (is.matrix(value)) as.vector(value) else value
})
writeLines(
  paste0('{"table": ', entries(d), ', "answers": ', entries(answers), "}"),
  file.path(folder, "expressions.json")
)
