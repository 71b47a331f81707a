# References for multinomial, ordered and multivariate probit models.
# Arguments: common.R, the tests' reference folder.

arguments <- commandArgs(trailingOnly = TRUE)
source(arguments[1])
target <- function(name) file.path(arguments[2], name)

data("HealthInsurance", package = "AER")
health <- aggregate(n ~ health + insurance + limit + gender + married + selfemp, cbind(HealthInsurance, n = 1), sum)
beps <- carData::BEPS[c("vote", "age", "economic.cond.national", "Blair", "Hague", "Europe", "gender")]
exported <- list(beps = beps, housing = MASS::housing, health = health)
for (name in names(exported)) {
  write.csv(exported[[name]], target(paste0(name, ".csv")), row.names = FALSE, quote = FALSE)
}
tables <- lapply(setNames(nm = names(exported)), function(name) read_table(target(paste0(name, ".csv"))))

# Some probabilities at the estimates, each followed by its 90% interval on the logit scale.
with_intervals <- function(probabilities, estimates, covariance) {
  log_odds <- function(parameters) qlogis(c(probabilities(parameters)))
  slopes <- numDeriv::jacobian(log_odds, estimates, method.args = list(d = 0.01))
  margin <- qnorm(0.95) * sqrt(rowSums(slopes %*% covariance * slopes))
  plogis(log_odds(estimates) + outer(margin, c(0, -1, 1)))
}

summary_of <- function(estimates, covariance, statistics) {
  list(name = array_of(names(estimates)), estimate = array_of(estimates), std_error = array_of(sqrt(diag(covariance))), statistics = statistics)
}

against_null <- function(fit, null) {
  statistic <- 2 * c(logLik(fit) - logLik(null))
  list(
    log_likelihood = c(logLik(fit)), aic = AIC(fit), null_statistic = statistic,
    model_df = attr(logLik(fit), "df") - attr(logLik(null), "df"),
    mcfadden_r_squared = 1 - c(logLik(fit) / logLik(null))
  )
}

multinomial_case <- function(name, formula, baseline = NULL, frequencies = NULL) {
  data <- tables[[name]]
  response <- all.vars(as.formula(formula))[1]
  if (!is.null(baseline)) data[[response]] <- relevel(data[[response]], baseline)
  fit_of <- function(formula) {
    weights <- if (is.null(frequencies)) rep(1, nrow(data)) else data[[frequencies]]
    do.call(nnet::multinom, list(formula, data, weights = weights, reltol = 1e-16, abstol = 0, maxit = 10000, Hess = TRUE, trace = FALSE))
  }
  fit <- fit_of(as.formula(formula))
  estimates <- setNames(c(t(coef(fit))), rownames(vcov(fit)))
  x <- model.matrix(as.formula(formula), data)
  # Its search stops on the likelihood, which leaves half the digits. One Newton step gives the rest.
  score <- crossprod(x, c(fit$weights) * residuals(fit)[, -1])
  estimates <- estimates + c(vcov(fit) %*% c(score))
  x <- x[1:3, ]
  probabilities <- function(parameters) {
    odds <- cbind(1, exp(x %*% matrix(parameters, ncol(x))))
    t(odds / rowSums(odds))
  }
  stopifnot(all.equal(c(probabilities(estimates)), c(t(fitted(fit)[1:3, ])), 1e-6))
  c(
    list(model = "multinomial", data = name, formula = formula, baseline = baseline, frequencies = frequencies),
    summary_of(estimates, vcov(fit), against_null(fit, fit_of(update(as.formula(formula), . ~ 1)))),
    list(probabilities = with_intervals(probabilities, estimates, vcov(fit)))
  )
}

ordered_case <- function(link, name, formula, null_formula, levels = NULL, frequencies = NULL) {
  data <- tables[[name]]
  response <- all.vars(as.formula(formula))[1]
  data[[response]] <- if (is.null(levels)) factor(data[[response]]) else factor(data[[response]], levels)
  weights <- if (is.null(frequencies)) rep(1, nrow(data)) else data[[frequencies]]
  fit_of <- function(formula, ...) {
    control <- ordinal::clm.control(gradTol = 1e-12, convergence = "silent")
    do.call(ordinal::clm, list(formula, data = data, weights = weights, link = link, control = control, ...))
  }
  fit <- fit_of(as.formula(formula))
  order <- c(names(fit$beta), names(fit$alpha))
  frame <- model.frame(as.formula(formula), data)
  x <- model.matrix(as.formula(formula), frame)[, -1]
  offset <- if (is.null(model.offset(frame))) 0 * weights else model.offset(frame)
  below <- if (link == "logit") plogis else pnorm
  # Slopes are a matrix with a column for each threshold.
  chances <- function(slopes, thresholds) {
    cumulative <- below(t(thresholds - t(x %*% slopes + offset)))
    cbind(cumulative, 1) - cbind(0, cumulative)
  }
  cuts <- length(fit$alpha)
  probabilities <- function(parameters) t(chances(matrix(parameters[names(fit$beta)], ncol(x), cuts), parameters[names(fit$alpha)])[1:3, ])

  # The tests of equal slopes: the likelihood ratio from clm, and the score by numerical derivatives.
  terms <- attr(terms(as.formula(formula)), "term.labels")
  test_of <- function(freed) {
    general <- fit_of(update(as.formula(formula), reformulate(paste(". -", paste(freed, collapse = " - ")), ".")), nominal = reformulate(freed))
    columns <- attr(model.matrix(as.formula(formula), frame), "assign")[-1] %in% match(freed, terms)
    scales <- apply(x, 2, sd)
    all_chances <- function(change) {
      slopes <- matrix(change[seq_len(ncol(x))], ncol(x), cuts)
      slopes[columns, -1] <- slopes[columns, -1] + change[-seq_len(ncol(x) + cuts)]
      c(chances(fit$beta + slopes / scales, fit$alpha + change[ncol(x) + seq_len(cuts)]))
    }
    df <- sum(columns) * (cuts - 1)
    zero <- rep(0, ncol(x) + cuts + df)
    scores <- numDeriv::jacobian(all_chances, zero, method.args = list(eps = 0.01)) / all_chances(zero)
    score <- colSums(weights * c(model.matrix(~ 0 + data[[response]])) * scores)
    information <- crossprod(scores, weights * all_chances(zero) * scores)
    c(df, 2 * (general$logLik - fit$logLik), score %*% solve(information, score))
  }
  c(
    list(model = paste0("ordered-", link), data = name, formula = formula, levels = levels, frequencies = frequencies),
    summary_of(coef(fit)[order], vcov(fit)[order, order], against_null(fit, fit_of(as.formula(null_formula)))),
    list(
      probabilities = with_intervals(probabilities, coef(fit), vcov(fit)),
      proportional_odds = lapply(c(as.list(terms), list(terms)), test_of)
    )
  )
}

# Newton's method on TVPACK's probabilities, with Richardson's extrapolation for the derivatives.
probit_case <- function(outcomes, predictors) {
  data <- tables$health
  designs <- lapply(rep_len(predictors, length(outcomes)), function(text) model.matrix(reformulate(text), data))
  signs <- sapply(outcomes, function(outcome) 2 * (data[[outcome]] == "yes") - 1)
  equation <- rep(seq_along(outcomes), sapply(designs, ncol))
  orthant <- function(parameters, row, signs) {
    used <- signs != 0
    limits <- sapply(seq_along(outcomes), function(j) sum(designs[[j]][row, ] * parameters[which(equation == j)]))
    correlations <- diag(length(outcomes)) / 2
    correlations[lower.tri(correlations)] <- parameters[-seq_along(equation)]
    correlations <- (correlations + t(correlations)) * outer(signs, signs)
    if (sum(used) == 1) return(pnorm((signs * limits)[used]))
    c(mvtnorm::pmvnorm(upper = (signs * limits)[used], corr = correlations[used, used], algorithm = mvtnorm::TVPACK(1e-14)))
  }
  log_likelihood <- function(parameters) {
    sum(data$n * log(sapply(seq_len(nrow(data)), function(row) orthant(parameters, row, signs[row, ]))))
  }
  separate <- lapply(seq_along(outcomes), function(j) {
    glm.fit(designs[[j]], signs[, j] > 0, data$n, family = binomial("probit"), control = list(epsilon = 1e-14))
  })
  pairs <- combn(outcomes, 2, paste, collapse = ", ")
  estimates <- c(unlist(lapply(separate, coef)), rep(0, length(pairs)))
  names(estimates) <- c(paste0(outcomes[equation], ":", unlist(lapply(designs, colnames))), paste0("rho(", pairs, ")"))
  independent <- log_likelihood(estimates)
  for (round in 1:8) {
    near <- function(change) log_likelihood(estimates + change)
    if (round %in% c(1, 3, 5, 8)) covariance <- solve(-numDeriv::hessian(near, 0 * estimates, method.args = list(eps = 0.02, r = 4)))
    estimates <- estimates + c(covariance %*% numDeriv::grad(near, 0 * estimates, method.args = list(eps = 0.01)))
  }
  each <- diag(length(outcomes))
  probabilities <- function(parameters) {
    sapply(1:3, function(row) apply(rbind(1, each), 1, function(signs) orthant(parameters, row, signs)))
  }
  # The first outcome is "no", given that the others are "yes".
  conditional <- function(parameters) {
    sapply(1:3, function(row) orthant(parameters, row, 1 - 2 * each[1, ]) / orthant(parameters, row, 1 - each[1, ]))
  }
  formula <- sprintf("cbind(%s) ~ %s", paste(outcomes, collapse = ", "), paste(predictors, collapse = " | "))
  best <- log_likelihood(estimates)
  statistics <- list(log_likelihood = best, aic = 2 * length(estimates) - 2 * best, independence_statistic = 2 * (best - independent))
  c(
    list(model = "multivariate-probit", data = "health", formula = formula, outcomes = outcomes),
    summary_of(estimates, covariance, statistics),
    list(probabilities = with_intervals(probabilities, estimates, covariance), conditional = with_intervals(conditional, estimates, covariance))
  )
}

voting <- "vote ~ age + economic.cond.national + Blair + Hague + Europe + gender"
satisfaction <- c("Low", "Medium", "High")
write_cases(target("multinomial.json"), list(
  multinomial_case("beps", voting),
  multinomial_case("beps", "vote ~ Europe * gender + Blair", baseline = "Labour"),
  multinomial_case("housing", "Type ~ Infl + Cont + Sat", frequencies = "Freq")
), c("nnet", "numDeriv"))
write_cases(target("ordered.json"), list(
  ordered_case("logit", "housing", "Sat ~ Infl + Type + Cont", "Sat ~ 1", satisfaction, "Freq"),
  ordered_case("probit", "housing", "Sat ~ Infl + Type + Cont", "Sat ~ 1", satisfaction, "Freq"),
  ordered_case("logit", "beps", "economic.cond.national ~ age + gender", "economic.cond.national ~ 1"),
  ordered_case("probit", "beps", "economic.cond.national ~ Europe + gender + offset(Blair / 4)", "economic.cond.national ~ offset(Blair / 4)")
), c("ordinal", "numDeriv"))
write_cases(target("multivariate_probit.json"), list(
  probit_case(c("health", "insurance"), "gender + married + selfemp"),
  probit_case(c("health", "insurance", "limit"), c("gender", "married + selfemp", "selfemp"))
), c("mvtnorm", "numDeriv"))
