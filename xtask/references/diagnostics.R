# Diagnostics and inference, from car, lmtest, sandwich, AER, boot and base R.

arguments <- commandArgs(trailingOnly = TRUE)
source(arguments[1])
path <- function(name) file.path(arguments[2], name)
write.csv(anscombe, path("anscombe.csv"), row.names = FALSE, quote = FALSE)
load_data <- function(name) if (name == "women") women else read_table(path(paste0(name, ".csv")))

fit_model <- function(data, formula, model = "linear", weights = NULL, contrasts = NULL) {
  call <- list(as.formula(formula), data = data, contrasts = contrasts)
  if (!is.null(weights)) call$weights <- data[[weights]]
  if (model == "linear") return(do.call(lm, call))
  family <- switch(model,
    logit = binomial(), probit = binomial("probit"), poisson = poisson(), gamma = Gamma("log")
  )
  # glm reports the weights of its last step but one, so it is restarted at its own answer.
  for (round in 1:3) {
    fit <- do.call(glm, c(call, list(family = family, control = list(epsilon = 1e-15, maxit = 200))))
    call$start <- coef(fit)
  }
  fit
}

# Type III tests mean something only when contrasts sum to zero.
summing <- function(fit) if (length(fit$xlevels) > 0) lapply(fit$xlevels, function(levels) "contr.sum")

statistic_and_p <- function(test) c(unname(test$statistic), test$p.value)

# Where dwtest's exact method breaks down, Imhof's integral over the eigenvalues takes its place.
durbin_watson <- function(fit) {
  tryCatch(statistic_and_p(lmtest::dwtest(fit, exact = TRUE, iterations = 200)), warning = function(...) {
    statistic <- unname(lmtest::dwtest(fit)$statistic)
    roots <- svd(diff(qr.Q(fit$qr, complete = TRUE)[, -seq_len(fit$rank)]))$d^2 - statistic
    integrand <- Vectorize(function(u) sin(sum(atan(roots * u)) / 2) / u / prod((1 + (roots * u)^2)^0.25))
    c(statistic, 0.5 - integrate(integrand, 0, Inf, rel.tol = 1e-13)$value / pi)
  })
}

linear_checks <- function(fit, data) {
  e <- resid(fit)
  x <- model.matrix(fit)
  pairs <- do.call(cbind, lapply(seq_len(ncol(x)), function(j) x[, j] * x[, seq_len(j)]))
  white <- lm(e^2 ~ pairs)
  white_statistic <- length(e) * summary(white)$r.squared
  jarque_bera <- length(e) * (mean(e^3)^2 / mean(e^2)^3 / 6 + (mean(e^4) / mean(e^2)^2 - 3)^2 / 24)
  outlier <- car::outlierTest(fit, cutoff = Inf, n.max = 1)
  checks <- list(
    reset = statistic_and_p(lmtest::resettest(fit)),
    breusch_pagan = statistic_and_p(lmtest::bptest(fit)),
    white = c(white_statistic, pchisq(white_statistic, white$rank - 1, lower.tail = FALSE)),
    shapiro_wilk = statistic_and_p(shapiro.test(e)),
    jarque_bera = c(jarque_bera, pchisq(jarque_bera, 2, lower.tail = FALSE)),
    durbin_watson = durbin_watson(fit),
    breusch_godfrey = statistic_and_p(lmtest::bgtest(fit, order = 3)),
    outlier = unname(c(abs(outlier$rstudent), min(1, outlier$p * length(e))))
  )
  cells <- factor(apply(x, 1, paste, collapse = " "))
  if (nlevels(cells) < length(e) - 10) {
    lack <- anova(lm(e ~ x), lm(e ~ cells))
    checks$lack_of_fit <- c(lack$F[2], lack$`Pr(>F)`[2])
  }
  checks
}

# The slope of the mean prediction in each predictor, or its change from the reference level.
marginal_effects <- function(fit, data) {
  mean_at <- function(beta, name, value) {
    data[[name]] <- value
    x <- model.matrix(delete.response(terms(fit)), data, xlev = fit$xlevels)
    mean(family(fit)$linkinv(x %*% beta))
  }
  slope <- function(beta, name) {
    design <- function(step) {
      data[[name]] <- data[[name]] + step
      model.matrix(delete.response(terms(fit)), data, xlev = fit$xlevels)
    }
    # Exact for terms of up to the fourth degree.
    change <- (8 * (design(1) - design(-1)) - (design(2) - design(-2))) / 12
    mean(family(fit)$mu.eta(design(0) %*% beta) * change %*% beta)
  }
  effects <- function(beta) unlist(lapply(all.vars(formula(fit)[[3]]), function(name) {
    column <- data[[name]]
    if (!is.factor(column)) return(slope(beta, name))
    at <- vapply(levels(column), function(level) mean_at(beta, name, factor(level, levels(column))), 0)
    at[-1] - at[1]
  }))
  errors <- sqrt(diag(vcov(fit)))
  gradient <- numDeriv::jacobian(function(step) effects(coef(fit) + errors * (step - 1)), rep(1, length(errors)), method.args = list(d = 0.05))
  list(
    estimate = array_of(effects(coef(fit))),
    std_error = array_of(sqrt(diag(gradient %*% cov2cor(vcov(fit)) %*% t(gradient))))
  )
}

model_case <- function(name, formula, model = "linear", weights = NULL, clusters = list(), hypothesis, ratio) {
  data <- load_data(name)
  data <- data[complete.cases(data[all.vars(as.formula(formula))]), ]
  fit <- fit_model(data, formula, model, weights)
  is_linear <- model == "linear"
  errors <- function(covariance) array_of(sqrt(diag(covariance)))
  robust <- lapply(c(HC0 = "HC0", HC1 = "HC1", HC2 = "HC2", HC3 = "HC3"), function(type) errors(sandwich::vcovHC(fit, type)))
  robust$newey_west <- errors(sandwich::NeweyWest(fit, lag = 3, prewhite = FALSE))
  for (columns in clusters) robust[[paste(columns, collapse = ",")]] <- errors(sandwich::vcovCL(fit, data[columns]))

  labels <- attr(terms(fit), "term.labels")
  test <- if (is_linear || model == "gamma") "F" else "LR"
  p_values <- function(table) array_of(table[labels, ncol(table)])
  anova_of <- function(fit, type) if (is_linear) car::Anova(fit, type = type) else car::Anova(fit, type = type, test.statistic = test)
  joint <- car::linearHypothesis(fit, hypothesis, test = if (test == "F") "F" else "Chisq")
  delta <- car::deltaMethod(fit, ratio)
  checks <- if (is_linear && is.null(weights)) linear_checks(fit, data)
  if (model == "poisson") {
    pearson <- sum(resid(fit, "pearson")^2)
    checks <- list(
      pearson = c(pearson, pchisq(pearson, fit$df.residual, lower.tail = FALSE)),
      cameron_trivedi = statistic_and_p(AER::dispersiontest(fit))
    )
  }
  first <- function(values) array_of(head(values, 8))
  x <- model.matrix(fit)
  singular <- svd(scale(x, FALSE, sqrt(colSums(x^2))))$d
  list(
    data = name, formula = formula, model = model, weights = weights, robust = robust, checks = checks,
    gvif = array_of(as.matrix(suppressMessages(car::vif(fit)))[, 1]),
    condition_indices = if (is_linear && is.null(weights)) array_of(singular[1] / singular),
    influence = list(
      leverage = first(hatvalues(fit)), standardized = first(rstandard(fit)), studentized = first(rstudent(fit)),
      cooks_distance = first(cooks.distance(fit)),
      dffits = if (is_linear) first(dffits(fit)), dfbetas = if (is_linear) first(dfbetas(fit)[, 2])
    ),
    anova = list(
      p_values(if (is_linear) anova(fit) else anova(fit, test = if (test == "F") "F" else "LRT")),
      p_values(anova_of(fit, 2)),
      p_values(anova_of(fit_model(data, formula, model, weights, summing(fit)), 3))
    ),
    hypothesis = list(text = paste(hypothesis, collapse = ", "), test = unname(unlist(tail(as.list(joint[2, ]), 2)))),
    ratio = list(text = ratio, estimate = c(delta$Estimate, delta$SE)),
    effects = marginal_effects(fit, data),
    auc = if (model %in% c("logit", "probit")) {
      unname(wilcox.test(fitted(fit)[fit$y == 1], fitted(fit)[fit$y == 0])$statistic) / sum(fit$y) / sum(1 - fit$y)
    }
  )
}

work <- "lfp ~ k5 + age * wc + inc"
write_cases(path("diagnostics.json"), list(
  model_case("prestige", "prestige ~ education * type + income + women",
    clusters = list("census"), hypothesis = c("income = women", "education = 2"), ratio = "education / income"),
  model_case("mixed", "y ~ x + z + a * b", clusters = list("c"), hypothesis = "x = 2 * z", ratio = "exp(z) * x"),
  model_case("mixed", "y ~ x * a + z", weights = "w", clusters = list("c"), hypothesis = c("x = 1", "z = 0"), ratio = "x / z"),
  model_case("quine", "Days ~ Eth + Sex + Age", hypothesis = "AgeF1 = AgeF2", ratio = "EthN / SexM"),
  model_case("mroz", work, "logit", clusters = list("age", c("age", "lwg")), hypothesis = c("k5 = -1", "age = inc"), ratio = "k5 / age"),
  model_case("mroz", work, "probit", clusters = list("age"), hypothesis = "age = inc", ratio = "k5 / age"),
  model_case("quine", "Days ~ Eth * Sex + Age", "poisson", hypothesis = "AgeF1 = AgeF2", ratio = "exp(EthN)"),
  model_case("trees", "Volume ~ Girth + Height", "gamma", hypothesis = "Girth = 10 * Height", ratio = "Girth / Height")
), c("AER", "car", "lmtest", "sandwich"))

prestige <- na.omit(load_data("prestige"))
mroz <- load_data("mroz")
joint <- lm(cbind(prestige, log(income), women) ~ education + type, prestige)
manova_of <- function(test) summary(manova(joint), test = test)$stats[1:2, c(2, 3, 6)]
plain <- lm(prestige ~ education + income, prestige)
small_logit <- fit_model(mroz, "lfp ~ k5 + age", "logit")
large_logit <- fit_model(mroz, work, "logit")
large <- lm(prestige ~ education * type + income, prestige)
band <- predict(plain, prestige[1:3, ], se.fit = TRUE)
reach <- sqrt(3 * qf(0.9, 3, plain$df.residual)) * band$se.fit
partial <- resid(lm(cbind(prestige, income) ~ education, prestige))
ranks <- function(x, y, exact) {
  test <- cor.test(x, y, method = "spearman", exact = exact)
  unname(c(test$estimate, test$p.value))
}
set.seed(1)
x <- model.matrix(plain)
resampled <- boot::boot(prestige, function(data, rows) .lm.fit(x[rows, ], data$prestige[rows])$coefficients[3], 1e5)
intervals <- boot::boot.ci(resampled, 0.9, c("perc", "bca"), L = boot::empinf(resampled, type = "jack"))
write_cases(path("inference.json"), list(list(
  manova = lapply(c("Pillai", "Wilks", "Hotelling-Lawley", "Roy"), function(test) unname(manova_of(test))),
  joint_estimate = c(coef(joint)), joint_std_error = unname(sqrt(diag(vcov(joint)))),
  residual_covariance = unname(estVar(joint)),
  no_intercept = car::Anova(lm(y ~ 0 + a * b + x:b, load_data("mixed"), contrasts = list(a = "contr.sum", b = "contr.sum")), type = 3)$`F value`[1:4],
  nested_f = unname(unlist(anova(plain, large)[2, 5:6])),
  nested_ratio = unname(unlist(anova(small_logit, large_logit, test = "LRT")[2, 4:5])),
  band = unname(cbind(band$fit, band$fit - reach, band$fit + reach)),
  standardized = unname(coef(lm(scale(prestige) ~ scale(education) + scale(income), prestige))[-1]),
  partial = c(cor(partial)[1, 2], coef(summary(plain))["income", 4]),
  spearman_tied = ranks(mroz$age, mroz$k618, FALSE),
  spearman_exact = ranks(prestige$education[1:9], prestige$income[1:9], TRUE),
  bootstrap = list(std_error = sd(resampled$t), percentile = intervals$percent[4:5], bca = intervals$bca[4:5]),
  leave_one_out = boot::cv.glm(prestige, glm(prestige ~ education + income, data = prestige))$delta[1]
)), "boot")
