# References for generalized linear models.
# Arguments: common.R, the tests' reference folder.

arguments <- commandArgs(trailingOnly = TRUE)
source(arguments[1])
target <- function(name) file.path(arguments[2], name)

exported <- list(
  mroz = carData::Mroz, menarche = MASS::menarche, insurance = MASS::Insurance,
  trees = datasets::trees, quine = MASS::quine, endometrial = brglm2::endometrial
)
exported$menarche$share <- with(exported$menarche, Menarche / Total)
for (name in names(exported)) {
  write.csv(exported[[name]], target(paste0(name, ".csv")), row.names = FALSE, quote = FALSE)
}
tables <- lapply(setNames(nm = c(names(exported), "mixed")), function(name) {
  read_table(target(paste0(name, ".csv")))
})

# glm stops on the deviance, which leaves half the digits, and reports the weights of the step
# before its last. Restarting it from its own answer fixes both.
tight <- function(fit_from, times = 60) {
  fit <- fit_from(NULL)
  for (round in seq_len(times)) fit <- fit_from(coef(fit))
  fit
}

r_family <- function(family, link, power, theta) {
  link <- switch(link, "inverse-square" = "1/mu^2", link)
  switch(family,
    gamma = Gamma(link), "inverse-gaussian" = inverse.gaussian(link),
    "quasi-binomial" = quasibinomial(link), "quasi-poisson" = quasipoisson(link),
    tweedie = statmod::tweedie(power, 0), "negative-binomial" = MASS::negative.binomial(theta, link),
    do.call(family, list(link))
  )
}

glm_case <- function(name, formula, family, link, weights = NULL, power = NULL) {
  data <- tables[[name]]
  call <- list(as.formula(formula), data = data)
  if (!is.null(weights)) call$weights <- data[[weights]]
  counts <- if (family == "negative-binomial") {
    suppressWarnings(do.call(MASS::glm.nb, c(call, list(link = as.name(link), control = glm.control(1e-14, 200)))))
  }
  distribution <- r_family(family, link, power, counts$theta)
  fit <- tight(function(start) do.call(glm, c(call, list(family = distribution, start = start))))
  is_fixed <- family %in% c("binomial", "poisson", "negative-binomial")
  summary <- summary(fit, dispersion = if (is_fixed) 1)
  dispersion <- summary$dispersion
  critical <- if (is_fixed) qnorm(0.975) else qt(0.975, fit$df.residual)

  x <- model.matrix(fit)
  offset <- if (is.null(fit$offset)) 0 * fit$y else fit$offset
  refit <- function(columns, more_offset = 0, first = NULL) {
    tight(times = 40, function(start) suppressWarnings(glm.fit(
      x[, columns, drop = FALSE], fit$y, fit$prior.weights, if (is.null(start)) first else start,
      offset = offset + more_offset, family = distribution
    )))
  }
  # The deviance, Wald and score statistics for the columns that `larger` has and `smaller` lacks.
  compare <- function(smaller, larger) {
    small <- refit(smaller)
    large <- refit(larger)
    tested <- !(larger %in% smaller)
    covariance <- chol2inv(qr.R(large$qr))[tested, tested]
    rao <- lm.wfit(x[, larger, drop = FALSE], small$residuals, small$weights)
    c(
      small$deviance - large$deviance, sum(coef(large)[tested] * solve(covariance, coef(large)[tested])),
      sum(small$weights * rao$fitted.values^2)
    )
  }
  assign <- attr(x, "assign")
  labels <- attr(terms(fit), "term.labels")
  last <- ncol(x)
  profile_end <- function(side) {
    excess <- function(value) {
      ridge <- summary$cov.unscaled[-last, last] / summary$cov.unscaled[last, last]
      start <- coef(fit)[-last] + (value - coef(fit)[[last]]) * ridge
      (refit(-last, value * x[, last], start)$deviance - deviance(fit)) / dispersion - critical^2
    }
    reach <- side * critical * coef(summary)[last, 2] * c(0.75, 1.3)
    uniroot(excess, sort(coef(fit)[[last]] + reach), tol = 1e-15)$root
  }

  has_intercept <- assign[1] == 0
  statistics <- list(
    deviance = deviance(fit), dispersion = dispersion, residual_df = fit$df.residual,
    null_deviance = if (has_intercept) refit(1)$deviance else fit$null.deviance,
    pearson = sum(resid(fit, "pearson")^2)
  )
  # R counts a weight as a frequency in the likelihoods of amounts, and nowhere else.
  if (!is.na(AIC(fit)) && (is.null(weights) || !family %in% c("gamma", "inverse-gaussian"))) {
    likelihood <- if (is.null(counts)) fit else counts
    statistics <- c(statistics, list(log_likelihood = c(logLik(likelihood)), aic = AIC(likelihood)))
  }
  link_scale <- predict(fit, data[1:3, ], se.fit = TRUE, dispersion = dispersion)
  means <- distribution$linkinv(link_scale$fit + outer(link_scale$se.fit, c(0, -critical, critical)))
  list(
    data = name, formula = formula, family = family, link = link, weights = weights, power = power,
    name = array_of(c(names(coef(fit)), if (!is.null(counts)) "theta")),
    estimate = array_of(c(coef(fit), counts$theta)),
    std_error = array_of(c(coef(summary)[, 2], if (!is.null(counts)) theta_error(fit, counts$theta))),
    p_value = array_of(c(coef(summary)[, 4], if (!is.null(counts)) NA)), statistics = statistics,
    residuals = lapply(setNames(nm = c("response", "pearson", "deviance")), function(type) {
      array_of(head(resid(fit, type), 3))
    }),
    predictions = unname(cbind(means[, 1], pmin(means[, 2], means[, 3]), pmax(means[, 2], means[, 3]))),
    sequential = if (has_intercept) {
      lapply(seq_along(labels), function(term) compare(which(assign < term), which(assign <= term)))
    },
    dropped = if (has_intercept) {
      lapply(match(drop.scope(fit), labels), function(term) compare(which(assign != term), seq_len(last)))
    },
    last_profile = c(profile_end(-1), profile_end(1))
  )
}

# glm.nb reports this at the θ before its last.
theta_error <- function(fit, theta) {
  y <- fit$y
  mu <- fitted(fit)
  terms <- trigamma(theta) - trigamma(theta + y) - 1 / theta + 2 / (mu + theta) - (y + theta) / (mu + theta)^2
  1 / sqrt(sum(fit$prior.weights * terms))
}

mroz <- "lfp ~ k5 + k618 + age + wc + hc + lwg + inc"
menarche <- "cbind(Menarche, Total - Menarche) ~ Age"
insurance <- "Claims ~ factor(District) + Group + Age + offset(log(Holders))"
trees <- "Volume ~ log(Girth) + log(Height)"
quine <- "Days ~ Sex/Age + Eth * Lrn"
write_cases(target("glm.json"), packages = c("MASS", "carData", "statmod"), list(
  glm_case("mroz", mroz, "binomial", "logit"),
  glm_case("mroz", mroz, "binomial", "probit"),
  glm_case("mroz", "lfp ~ poly(age, 2) + wc * k5", "binomial", "cloglog"),
  glm_case("menarche", menarche, "binomial", "logit"),
  glm_case("menarche", menarche, "binomial", "probit"),
  glm_case("menarche", "share ~ log(Age)", "binomial", "logit", weights = "Total"),
  glm_case("menarche", menarche, "quasi-binomial", "logit"),
  glm_case("insurance", insurance, "poisson", "log"),
  glm_case("insurance", insurance, "quasi-poisson", "log"),
  glm_case("insurance", "Claims ~ 0 + Age + log(Holders)", "poisson", "log"),
  glm_case("insurance", "cbind(Claims, Holders - Claims) ~ Group + Age", "binomial", "log"),
  glm_case("insurance", "Claims ~ Group + Age + offset(log(Holders))", "tweedie", "log", power = 1.5),
  glm_case("quine", "Days ~ Eth + Age", "poisson", "sqrt"),
  glm_case("quine", "Days ~ Eth + Sex", "poisson", "identity"),
  glm_case("quine", quine, "negative-binomial", "log"),
  glm_case("quine", "Days ~ Eth + Age", "negative-binomial", "sqrt"),
  glm_case("trees", trees, "gamma", "log"),
  glm_case("trees", trees, "gamma", "inverse"),
  glm_case("trees", "Volume ~ Girth + Height", "gamma", "identity"),
  glm_case("trees", trees, "gaussian", "identity"),
  glm_case("trees", trees, "gaussian", "log", weights = "Height"),
  glm_case("trees", trees, "gaussian", "inverse"),
  glm_case("trees", trees, "inverse-gaussian", "log"),
  glm_case("trees", trees, "tweedie", "log", power = 2.5),
  glm_case("mixed", "y ~ x + c + flag", "inverse-gaussian", "inverse-square"),
  glm_case("mixed", "y ~ x * c", "gamma", "log", weights = "w"),
  glm_case("mixed", "code ~ x + a", "poisson", "log", weights = "w")
))

firth_case <- function(name, formula, family) {
  fit <- glm(
    as.formula(formula), family, tables[[name]],
    method = brglm2::brglmFit, epsilon = 1e-13, maxit = 1000, type = "AS_mean"
  )
  x <- model.matrix(fit)
  weights <- fit$prior.weights * fit$family$variance(fitted(fit))
  list(
    data = name, formula = formula, family = family, estimate = array_of(coef(fit)),
    std_error = array_of(sqrt(diag(solve(crossprod(x * sqrt(weights)))))), deviance = deviance(fit)
  )
}
write_cases(target("firth.json"), packages = "brglm2", list(
  firth_case("endometrial", "HG ~ NV + PI + EH", "binomial"),
  firth_case("menarche", menarche, "binomial"),
  firth_case("insurance", insurance, "poisson")
))

# The distributions of responses: the normal score of y, at the middle of any jump, and a 90% interval.
outcome <- function(kind, parameters, y, below, through, quantile) {
  list(kind = kind, parameters = parameters, y = y, score = qnorm((below + through) / 2), interval = quantile(c(0.05, 0.95)))
}
compound <- function(y, mean, dispersion, power) {
  rate <- mean^(2 - power) / (dispersion * (2 - power))
  scale <- dispersion * (power - 1) * mean^(power - 1)
  dpois(0, rate) + sum(dpois(1:5000, rate) * pgamma(y, 1:5000 * (2 - power) / (power - 1), scale = scale))
}
tweedie <- function(y, ...) {
  quantile <- function(p) {
    if (compound(0, ...) >= p) 0 else uniroot(function(y) compound(y, ...) - p, c(0, 1e4), tol = 1e-14)$root
  }
  through <- compound(y, ...)
  outcome("amount", c(...), y, if (y == 0) 0 else through, through, function(p) vapply(p, quantile, 0))
}
write_cases(target("outcomes.json"), packages = "statmod", list(
  outcome("binomial", c(20, 0.3), 9, pbinom(8, 20, 0.3), pbinom(9, 20, 0.3), function(p) qbinom(p, 20, 0.3)),
  outcome("binomial", c(1, 0.9), 1, 0.1, 1, function(p) qbinom(p, 1, 0.9)),
  outcome("count", c(0.7, NA), 0, 0, ppois(0, 0.7), function(p) qpois(p, 0.7)),
  outcome("count", c(1e6, NA), 998000, ppois(997999, 1e6), ppois(998000, 1e6), function(p) qpois(p, 1e6)),
  outcome("count", c(12, 1.3), 40, pnbinom(39, 1.3, mu = 12), pnbinom(40, 1.3, mu = 12), function(p) qnbinom(p, 1.3, mu = 12)),
  outcome("amount", c(5, 0.4, 2), 0.2, pgamma(0.2, 2.5, 0.5), pgamma(0.2, 2.5, 0.5), function(p) qgamma(p, 2.5, 0.5)),
  with(list(p = statmod::pinvgauss(9, 5, dispersion = 0.01)), {
    outcome("amount", c(5, 0.01, 3), 9, p, p, function(p) statmod::qinvgauss(p, 5, dispersion = 0.01))
  }),
  tweedie(0, 2, 3, 1.5), tweedie(7, 2, 3, 1.2), tweedie(95, 100, 0.01, 1.6)
))
