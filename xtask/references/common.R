# What the R reference scripts share.

# Reads a file as regress does: padding is dropped, and levels sort ignoring case.
read_table <- function(path) {
  data <- read.csv(path, check.names = FALSE, na.strings = c("", "NA"), strip.white = TRUE)
  for (name in names(data)[vapply(data, is.character, TRUE)]) {
    labels <- unique(na.omit(data[[name]]))
    data[[name]] <- factor(data[[name]], labels[order(tolower(labels), method = "radix")])
  }
  data
}

# Arrays stay arrays even when they have one element.
array_of <- function(values) I(unname(values))

# Everything that the tests compare, for one call of lm. `rows` are those predicted.
linear_case <- function(name, data, formula, weights = NULL, rows = 1:3) {
  arguments <- list(as.formula(formula), data)
  if (!is.null(weights)) arguments$weights <- data[[weights]]
  fit <- do.call(lm, arguments)
  kept <- !is.na(coef(fit))
  in_full <- function(values) array_of(replace(coef(fit), kept, values))
  summary <- summary(fit)
  anova <- anova(fit)
  new <- data[rows, ]
  new_weights <- if (is.null(weights)) 1 else new[[weights]]
  interval <- function(kind) {
    unname(suppressWarnings(predict(fit, new, interval = kind, level = 0.9, weights = new_weights)))
  }
  f <- if (is.null(summary$fstatistic)) rep(NA, 3) else summary$fstatistic
  statistics <- list(
    sigma = summary$sigma, log_likelihood = c(logLik(fit)), aic = AIC(fit), bic = BIC(fit),
    residual_df = fit$df.residual, critical_t = qt(0.975, fit$df.residual),
    sigma_ml = sqrt(deviance(fit) / nobs(fit))
  )
  # With an offset, R before 4.3 counts the offset as explained.
  if (is.null(fit$offset)) {
    statistics <- c(statistics, list(
      r_squared = summary$r.squared, adjusted_r_squared = summary$adj.r.squared,
      f_statistic = f[[1]], f_p_value = pf(f[[1]], f[[2]], f[[3]], lower.tail = FALSE),
      critical_f = qf(0.95, f[[2]], f[[3]])
    ))
  }
  list(
    data = name, formula = formula, weights = weights, observations = nobs(fit),
    name = array_of(names(coef(fit))), estimate = array_of(coef(fit)),
    std_error = in_full(coef(summary)[, 2]), p_value = in_full(coef(summary)[, 4]),
    lower = array_of(confint(fit)[, 1]), upper = array_of(confint(fit)[, 2]),
    statistics = statistics,
    anova = list(
      source = array_of(rownames(anova)), df = array_of(anova$Df),
      sum_of_squares = array_of(anova$`Sum Sq`), p_value = array_of(anova$`Pr(>F)`)
    ),
    unscaled_covariance = if (all(kept) && length(kept) <= 6) unname(summary$cov.unscaled),
    fitted = array_of(head(fitted(fit), 3)), residuals = array_of(head(resid(fit), 3)),
    rows = array_of(rows - 1), confidence = interval("confidence"), prediction = interval("prediction")
  )
}

# Writes one case on each line, after the versions of R and of the packages.
write_cases <- function(path, cases, packages = character()) {
  json <- function(value) {
    jsonlite::toJSON(value, auto_unbox = TRUE, digits = NA, na = "null", null = "null")
  }
  versions <- c(R = paste(R.version$major, R.version$minor, sep = "."))
  for (package in packages) versions[[package]] <- format(packageVersion(package))
  lines <- paste(vapply(cases, json, ""), collapse = ",\n")
  writeLines(sprintf('{"versions":%s,"cases":[\n%s\n]}', json(as.list(versions)), lines), path)
}
