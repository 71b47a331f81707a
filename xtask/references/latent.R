# References for polychoric and polyserial correlations, and for regression on them.
# Arguments: common.R, the tests' reference folder.

arguments <- commandArgs(trailingOnly = TRUE)
source(arguments[1])
target <- function(name) file.path(arguments[2], name)

bfi <- psychTools::bfi[c("N1", "N2", "N3", "E2", "A1", "gender", "age")]
write.csv(bfi, target("bfi.csv"), row.names = FALSE, quote = FALSE, na = "")

cuts <- function(column) unname(qnorm(head(cumsum(table(column)), -1) / length(column)))

# polycor's full likelihood is maximized by a simplex search, which stops early: on N1 and N2 it has
# two digits right. So it starts here, where Newton's method on the same likelihood ends.
joint_start <- function(x, y, is_table) {
  ends <- function(thresholds) c(-Inf, thresholds, Inf)
  counts <- table(x, y)
  first <- if (is_table) seq_len(nrow(counts) - 1) + 1
  log_likelihood <- function(point) {
    r <- point[1]
    columns <- ends(point[-c(1, first)])
    if (!is_table) {
      below <- function(side) pnorm((columns[as.integer(factor(y)) + side] - r * scale(x)) / sqrt(1 - r^2))
      return(sum(log(below(1) - below(0))))
    }
    corner <- function(a, b) mvtnorm::pmvnorm(upper = c(a, b), corr = matrix(c(1, r, r, 1), 2))
    sum(counts * log(t(diff(t(diff(outer(ends(point[first]), columns, Vectorize(corner))))))))
  }
  point <- c(cor(x, y), if (is_table) cuts(x), cuts(y))
  for (round in 1:6) {
    near <- function(change) log_likelihood(point + change)
    information <- -numDeriv::hessian(near, 0 * point, method.args = list(eps = 1e-3, r = 2))
    point <- point + solve(information, numDeriv::grad(near, 0 * point, method.args = list(eps = 0.01)))
  }
  if (is_table) list(rho = point[1], row.thresholds = point[first], col.thresholds = point[-c(1, first)]) else list(rho = point[1], thresholds = point[-1])
}

# polycor differentiates numerically, and its default steps leave about four digits.
pair_case <- function(x, y, full) {
  rows <- na.omit(bfi[c(x, y)])
  sizes <- sapply(rows, function(column) length(unique(column)))
  is_ordinal <- sizes <= 10
  parameters <- if (full) 1 + sum(sizes[is_ordinal] - 1) else 1
  control <- list(reltol = 1e-15, ndeps = rep(1e-4, parameters), maxit = 20000)
  estimator <- if (all(is_ordinal)) polycor::polychor else polycor::polyserial
  call <- list(rows[[1]], rows[[2]], ML = full, std.err = TRUE, control = control)
  if (full) call$start <- joint_start(rows[[1]], rows[[2]], all(is_ordinal))
  fit <- suppressWarnings(do.call(estimator, call))
  errors <- sqrt(diag(as.matrix(fit$var)))
  list(
    x = x, y = y, full = full, observations = nrow(rows), r = fit$rho, std_error = errors[[1]],
    thresholds = array_of(if (full) c(fit$row.cuts, fit$col.cuts, fit$cuts) else unlist(lapply(rows[is_ordinal], cuts))),
    threshold_errors = if (full) array_of(errors[-1]),
    normality = if (all(is_ordinal) && fit$df > 0) c(fit$chisq, fit$df)
  )
}

# The standard errors are those of a bootstrap of lavaan's two-step correlations.
regression_case <- function(formula) {
  variables <- all.vars(as.formula(formula))
  rows <- na.omit(bfi[variables])
  ordinal <- setdiff(variables, "age")
  mixed <- rows
  mixed[ordinal] <- lapply(rows[ordinal], factor)
  correlations <- diag(length(variables))
  for (pair in combn(length(variables), 2, simplify = FALSE)) {
    columns <- mixed[pair[order(sapply(mixed[pair], is.factor))]]
    estimator <- if (is.factor(columns[[1]])) polycor::polychor else polycor::polyserial
    fit <- suppressWarnings(estimator(columns[[1]], columns[[2]], std.err = TRUE, control = list(reltol = 1e-15, ndeps = 1e-4)))
    correlations[rbind(pair, rev(pair))] <- fit$rho
  }
  slopes <- solve(correlations[-1, -1], correlations[-1, 1])
  set.seed(1)
  resampled <- replicate(1000, {
    again <- lavaan::lavCor(rows[sample(nrow(rows), replace = TRUE), ], ordered = ordinal)[variables, variables]
    solve(again[-1, -1], again[-1, 1])
  })
  list(
    formula = formula, observations = nrow(rows), correlations = correlations, estimate = array_of(slopes),
    r_squared = sum(slopes * correlations[-1, 1]), bootstrap_std_error = array_of(apply(resampled, 1, sd))
  )
}

pairs <- list(c("N1", "N2"), c("E2", "A1"), c("gender", "N3"), c("age", "N1"), c("age", "gender"))
write_cases(target("polychoric.json"), do.call(c, lapply(c(FALSE, TRUE), function(full) {
  lapply(pairs, function(pair) pair_case(pair[1], pair[2], full))
})), c("polycor", "psychTools"))
write_cases(target("polychoric_regression.json"), list(
  regression_case("N1 ~ N2 + N3 + E2"), regression_case("N3 ~ N1 + gender + age")
), c("polycor", "lavaan"))
