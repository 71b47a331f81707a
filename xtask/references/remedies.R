# References for robust, quantile, penalized and instrumental regression.
# Arguments: common.R, the tests' reference folder.

arguments <- commandArgs(trailingOnly = TRUE)
source(arguments[1])
target <- function(name) file.path(arguments[2], name)

data(starsCYG, package = "robustbase")
data(engel, package = "quantreg")
data(CigarettesSW, package = "AER")
cigarettes <- with(CigarettesSW, data.frame(
  state, year = paste0("y", year), packs, population, price = price / cpi, income = income / population / cpi, tax = tax / cpi, sales = (taxs - tax) / cpi
))
sets <- list(stackloss = stackloss, stars = starsCYG, engel = engel, mtcars = mtcars, few_cars = mtcars[c(1, 3, 5, 8, 15, 19, 29, 31), ], cigarettes = cigarettes)
for (name in names(sets)) {
  write.csv(sets[[name]], target(paste0(name, ".csv")), row.names = FALSE, quote = FALSE)
  sets[[name]] <- read_table(target(paste0(name, ".csv")))
}
sets$bends <- read_table(target("bends.csv"))
call <- function(fitter, name, formula, weights, ...) {
  do.call(fitter, c(list(as.formula(formula), data = sets[[name]], ...), if (!is.null(weights)) list(weights = as.name(weights))))
}
described <- function(name, formula, weights, table, ...) {
  list(data = name, formula = formula, weights = weights, estimate = array_of(table[, 1]), std_error = array_of(table[, 2]), ...)
}

m_case <- function(name, formula, psi, weights = NULL) {
  fit <- call(MASS::rlm, name, formula, weights, psi = getFromNamespace(paste0("psi.", psi), "MASS"), acc = 1e-14, maxit = 2000)
  described(name, formula, weights, coef(summary(fit)), method = psi, scale = fit$s, row_weights = array_of(fit$w))
}
mm_case <- function(name, formula, weights = NULL) {
  set.seed(1)
  control <- robustbase::lmrob.control(refine.tol = 1e-14, rel.tol = 1e-14, scale.tol = 1e-15, k.max = 9000, max.it = 9000, nResample = 5000, best.r.s = 20)
  fit <- call(robustbase::lmrob, name, formula, weights, control = control)
  stopifnot(fit$converged)
  described(name, formula, weights, coef(summary(fit)), method = "mm", scale = fit$scale, row_weights = array_of(fit$rweights))
}
write_cases(target("robust.json"), list(
  m_case("stackloss", "stack.loss ~ .", "huber"), m_case("stackloss", "stack.loss ~ .", "bisquare"),
  m_case("stars", "log.light ~ log.Te", "huber"), m_case("bends", "y ~ x + z + g", "huber", "w"),
  mm_case("stars", "log.light ~ log.Te"), mm_case("engel", "foodexp ~ log(income)"), mm_case("bends", "y ~ poly(x, 3) + z + g")
), c("MASS", "robustbase"))

slope_case <- function(name, x, y) {
  u <- sets[[name]][[x]]
  v <- sets[[name]][[y]]
  slopes <- sort((outer(v, v, "-") / outer(u, u, "-"))[outer(u, u, ">")])
  variance <- function(rows) sum(rows * (rows - 1) * (2 * rows + 5) / 18)
  outside <- round((length(slopes) - qnorm(0.975) * sqrt(variance(length(u)) - variance(table(u)))) / 2)
  list(
    data = name, formula = paste(y, "~", x), estimate = c(median(v - median(slopes) * u), median(slopes)),
    interval = slopes[c(outside, length(slopes) + 1 - outside)]
  )
}
write_cases(target("theil_sen.json"), list(slope_case("stars", "log.Te", "log.light"), slope_case("engel", "income", "foodexp"), slope_case("mtcars", "cyl", "gear")))

quantile_case <- function(name, formula, tau, method, weights = NULL) {
  fit <- call(quantreg::rq, name, formula, weights, tau = tau)
  sizes <- if (is.null(weights)) 1 else sets[[name]][[weights]]
  residuals <- model.response(fit$model) - model.matrix(fit$terms, fit$model) %*% coef(fit)
  table <- suppressWarnings(coef(quantreg::summary.rq(fit, se = method)))
  described(name, formula, weights, table, tau = tau, method = method, loss = sum(sizes * residuals * (tau - (residuals < 0))))
}
fits <- lapply(c(0.25, 0.75), function(tau) quantreg::rq(foodexp ~ income, tau, engel))
write_cases(target("quantile_slopes.json"), list(list(statistic = c(do.call(anova, fits)$table$Tn))), "quantreg")
write_cases(target("quantile.json"), c(
  lapply(c(0.1, 0.5, 0.9), function(tau) quantile_case("engel", "foodexp ~ income", tau, "nid")),
  lapply(c(0.25, 0.5), function(tau) quantile_case("engel", "foodexp ~ income", tau, "ker")),
  list(quantile_case("bends", "y ~ x + z", 0.3, "ker", "w"))
), "quantreg")

penalized_case <- function(name, formula, alpha, penalty, family = "gaussian", weights = NULL) {
  frame <- model.frame(as.formula(formula), sets[[name]])
  x <- model.matrix(terms(frame), frame)
  has_intercept <- attr(terms(frame), "intercept") == 1
  fit <- suppressWarnings(glmnet::glmnet(
    x[, colnames(x) != "(Intercept)"], model.response(frame), family, if (!is.null(weights)) sets[[name]][[weights]], model.offset(frame),
    alpha = alpha, lambda = penalty * 2^(6:0), intercept = has_intercept, thresh = 1e-26, maxit = 1e8
  ))
  list(
    data = name, formula = formula, weights = weights, alpha = alpha, penalty = penalty, family = family,
    estimate = array_of(tail(coef(fit)[, 7], ncol(x))), explained = if (has_intercept) fit$dev.ratio[7]
  )
}
glmnet::glmnet.control(fdev = 0, devmax = 1, epsnr = 1e-14, mxitnr = 200)
write_cases(target("penalized.json"), list(
  penalized_case("mtcars", "mpg ~ .", 1, 0.3), penalized_case("mtcars", "mpg ~ .", 0, 2), penalized_case("mtcars", "mpg ~ .", 0.4, 0.1),
  penalized_case("mtcars", "mpg ~ factor(carb) + wt * qsec", 0.7, 0.05, weights = "gear"), penalized_case("mtcars", "mpg ~ 0 + wt + qsec + hp", 0.5, 0.4),
  penalized_case("few_cars", "mpg ~ .", 1, 0.05), penalized_case("few_cars", "mpg ~ .", 0, 0.5),
  penalized_case("mtcars", "am ~ .", 1, 0.02, "binomial"), penalized_case("mtcars", "vs ~ mpg + hp + wt + qsec", 0.3, 0.05, "binomial", "gear"),
  penalized_case("mtcars", "carb ~ mpg + hp + disp + qsec + offset(log(cyl))", 0.8, 0.02, "poisson")
), "glmnet")

# With a fold for each row, the folds are the same whatever deals them.
validation_case <- function(response, family) {
  x <- as.matrix(mtcars[names(mtcars) != response])
  first <- glmnet::glmnet(x, mtcars[[response]], family)$lambda[1]
  penalties <- first * 1e-4^(0:99 / 99)
  fit <- glmnet::cv.glmnet(x, mtcars[[response]], family = family, lambda = penalties, foldid = 1:32, grouped = FALSE, thresh = 1e-16)
  list(formula = paste(response, "~ ."), family = family, penalties = penalties, loss = fit$cvm, std_error = fit$cvsd, least = fit$lambda.min, cautious = fit$lambda.1se)
}
write_cases(target("validation.json"), list(validation_case("mpg", "gaussian"), validation_case("carb", "poisson")), "glmnet")

instrumental_case <- function(formula, weights = NULL) {
  fit <- call(AER::ivreg, "cigarettes", formula, weights)
  tests <- summary(fit, diagnostics = TRUE)$diagnostics
  errors <- function(covariance) array_of(sqrt(diag(covariance)))
  described(
    "cigarettes", formula, weights, coef(summary(fit)), sigma = fit$sigma, tests = if (is.null(weights)) unname(tests[, c(3, 4)]),
    hc1 = errors(sandwich::vcovHC(fit, "HC1")), clustered = errors(sandwich::vcovCL(fit, sets$cigarettes$state, "HC1")), fitted = array_of(head(fitted(fit), 3))
  )
}
write_cases(target("instrumental.json"), list(
  instrumental_case("log(packs) ~ log(price) + log(income) | log(income) + sales + tax"),
  instrumental_case("log(packs) ~ log(price) | sales"),
  instrumental_case("log(packs) ~ log(price) + log(income) + year | year + sales + tax + log(population)"),
  instrumental_case("log(packs) ~ log(price) + year | year + poly(tax, 2)", "population"),
  instrumental_case("log(packs) ~ log(price) + year | year + state")
), c("AER", "sandwich"))
