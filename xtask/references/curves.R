# References for nonlinear and segmented regression, and for inverse prediction.
# Arguments: common.R, the tests' reference folder.

arguments <- commandArgs(trailingOnly = TRUE)
source(arguments[1])
target <- function(name) file.path(arguments[2], name)

data(stagnant, package = "segmented")
set.seed(9)
bends <- data.frame(x = round(runif(90, 0, 12), 2), z = round(rnorm(90), 3), g = sample(c("a", "b", "c"), 90, TRUE), w = sample(1:4, 90, TRUE))
bends$y <- with(bends, round(1 + 0.5 * x - 1.4 * pmax(x - 4, 0) + 1.2 * pmax(x - 8.5, 0) + 0.7 * z + (g == "b") + rnorm(90, sd = 0.5 / sqrt(w)), 3))
sets <- list(
  puromycin = transform(Puromycin, w = 1 / sqrt(conc)), treated = subset(Puromycin, state == "treated"),
  dnase = subset(as.data.frame(DNase), Run == 1, c(conc, density)), stagnant = stagnant, bends = bends
)
for (name in names(sets)) {
  write.csv(sets[[name]], target(paste0(name, ".csv")), row.names = FALSE, quote = FALSE)
  sets[[name]] <- read_table(target(paste0(name, ".csv")))
}
root <- function(f, ends) uniroot(f, ends, tol = 1e-15)$root
statistics <- function(squares, w, count) {
  log_likelihood <- (sum(log(w)) - length(w) * (log(2 * pi * squares / length(w)) + 1)) / 2
  list(
    sigma = sqrt(squares / (length(w) - count)), residual_df = length(w) - count, log_likelihood = log_likelihood,
    aic = -2 * log_likelihood + 2 * (count + 1), bic = -2 * log_likelihood + log(length(w)) * (count + 1)
  )
}

# nlsLM stops at about eight digits, so Gauss-Newton steps with symbolic derivatives finish its work.
minimum <- function(formula, data, start, held = list()) {
  data <- c(as.list(data), held, list(b = as.numeric(data$state == "treated")))
  curve <- function(point, rows = list()) eval(deriv(formula[[3]], names(start)), modifyList(c(data, as.list(point)), rows))
  y <- eval(formula[[2]], data)
  residuals <- function(point) sqrt(data$weight) * c(y - curve(point))
  point <- minpack.lm::nls.lm(unlist(start), fn = residuals, control = list(maxiter = 500))$par
  for (step in 1:200) point <- point + qr.solve(sqrt(data$weight) * attr(curve(point), "gradient"), residuals(point))
  list(point = point, squares = sum(residuals(point)^2), curve = curve, residuals = residuals(point))
}

nonlinear_case <- function(name, text, start, weights = NULL, fixed = list(), response = NULL) {
  data <- sets[[name]]
  data$weight <- if (is.null(weights)) rep(1, nrow(data)) else data[[weights]]
  formula <- as.formula(gsub('(state == "treated")', "b", text, fixed = TRUE))
  fit <- minimum(formula, data, start, fixed)
  df <- nrow(data) - length(start)
  variance <- fit$squares / df
  slopes <- sqrt(data$weight) * attr(fit$curve(fit$point), "gradient")
  inverse <- chol2inv(qr.R(qr(slopes)))
  errors <- sqrt(variance * diag(inverse))
  leverage <- rowSums((slopes %*% inverse) * slopes)
  hc3 <- inverse %*% crossprod(slopes * fit$residuals / (1 - leverage)) %*% inverse
  band <- function(rows, noise) {
    at <- fit$curve(fit$point, rows)
    half <- qt(0.95, df) * sqrt(variance * (rowSums((attr(at, "gradient") %*% inverse) * attr(at, "gradient")) + noise))
    cbind(c(at), c(at) - half, c(at) + half)
  }
  profile <- function(place, side) {
    rise <- function(value) {
      held <- c(fixed, setNames(list(value), names(start)[place]))
      minimum(formula, data, as.list(fit$point[-place]), held)$squares - fit$squares - variance * qt(0.975, df)^2
    }
    root(rise, fit$point[[place]] + side * errors[place] * c(1, 3.6))
  }
  inverse_ends <- function(noise) vapply(c(1, 3, 2), function(part) {
    root(function(at) band(list(conc = at), noise)[part] - response, range(data$conc))
  }, 0)
  list(
    data = name, formula = text, weights = weights, start = start, fixed = if (length(fixed)) fixed,
    name = array_of(names(start)), estimate = array_of(fit$point), std_error = array_of(errors), hc3 = array_of(sqrt(diag(hc3))),
    p_value = array_of(2 * pt(-abs(fit$point / errors), df)), leverage = array_of(leverage),
    statistics = statistics(fit$squares, data$weight, length(start)),
    profile = t(outer(c(-1, 1), seq_along(start), Vectorize(function(side, place) profile(place, side)))),
    confidence = band(list(), 0)[1:3, ], prediction = band(list(), 1 / data$weight)[1:3, ],
    inverse = if (!is.null(response)) list(response = response, confidence = inverse_ends(0), prediction = inverse_ends(1))
  )
}

enzyme <- "rate ~ Vm * conc / (K + conc)"
grouped <- 'rate ~ (Vm + d * (state == "treated")) * conc / (K + conc)'
cases <- list(
  nonlinear_case("treated", enzyme, list(Vm = 200, K = 0.1), response = 130),
  nonlinear_case("puromycin", grouped, list(Vm = 160, d = 40, K = 0.05), "w"),
  nonlinear_case("dnase", "density ~ top / (1 + exp((mid - log(conc)) / scale))", list(top = 2, mid = 1.5, scale = 1), response = 0.9),
  nonlinear_case("dnase", "density ~ low + (top - low) / (1 + (half / conc)^power)", list(top = 2, half = 4, power = 1), fixed = list(low = 0.01)),
  nonlinear_case("dnase", "log(density) ~ a + c * atan(k * sqrt(conc))", list(a = -4, c = 3, k = 1.5))
)
tight <- nls.control(tol = 1e-7)
nested <- anova(
  nls(rate ~ Vm * conc / (K + conc), Puromycin, list(Vm = 200, K = 0.1), tight),
  nls(rate ~ (Vm + d * (state == "treated")) * conc / (K + conc), Puromycin, list(Vm = 160, d = 40, K = 0.05), tight)
)
write_cases(target("nonlinear.json"), cases, "minpack.lm")
write_cases(target("nonlinear_nested.json"), list(list(small = enzyme, large = grouped, statistic = nested$F[2], p_value = nested$`Pr(>F)`[2])))

# A grid finds the gaps that the breaks are in. There they are ratios of linear coefficients.
# The package segmented must agree, to the few digits that it has.
segmented_case <- function(name, text, count, weights = NULL) {
  data <- sets[[name]]
  data$weight <- if (is.null(weights)) rep(1, nrow(data)) else data[[weights]]
  design <- model.matrix(as.formula(text), data)
  hinges <- function(breaks) outer(data$x, breaks, function(x, at) pmax(x - at, 0))
  squares <- function(breaks) sum(data$weight * lm.wfit(cbind(design, hinges(breaks)), data$y, data$weight)$residuals^2)
  values <- sort(unique(data$x))
  grid <- combn(seq(values[2], rev(values)[2], length.out = c(4000, 250)[count]), count)
  line <- do.call(lm, list(as.formula(text), data, weights = quote(weight)))
  breaks <- grid[, which.min(apply(grid, 2, squares))]
  solve <- function(breaks) lm(data$y ~ 0 + design + hinges(breaks) + I(-outer(data$x, breaks, ">")), weights = data$weight)
  changes <- ncol(design) + seq_len(count)
  least <- squares(breaks)
  for (step in 1:3) breaks <- unname(breaks + coef(solve(breaks))[changes + count] / coef(solve(breaks))[changes])
  stopifnot(squares(breaks) <= least)
  fit <- solve(breaks)
  errors <- sqrt(diag(vcov(fit))) / c(rep(1, max(changes)), abs(coef(fit)[changes]))
  package <- segmented::segmented(line, seg.Z = ~x, psi = breaks + 0.01)$psi
  stopifnot(isTRUE(all.equal(unname(c(package[, 2:3])), unname(c(breaks, errors[changes + count])), tolerance = 1e-3)))
  sums <- t(vapply(0:count, function(last) colnames(design)[seq_along(errors)] %in% "x" + seq_along(errors) %in% changes[seq_len(last)], errors))

  # The angle that the hinge's residuals turn through, on a grid that holds every value.
  places <- sort(c(values[-c(1, length(values))], seq(values[2], rev(values)[2], length.out = 500)))
  units <- scale(qr.resid(qr(sqrt(data$weight) * design), sqrt(data$weight) * hinges(places)), FALSE) / sqrt(nrow(data) - 1)
  path <- sum(2 * asin(sqrt(rowSums(diff(t(units))^2)) / 2))
  df <- line$df.residual - 1
  statistic <- df * (deviance(line) / deviance(fit) - 1)
  rise <- function(at) {
    others <- function(place) if (count == 1) squares(at) else min(vapply(seq_len(length(values) - 1), function(gap) {
      ends <- values[gap + 0:1]
      if (abs(ends[1] - breaks[-place]) > 1.5) Inf else min(optimize(function(other) squares(c(at, other)), ends, tol = 1e-10)$objective, squares(c(at, ends[1])))
    }, 0))
    others(which.min(abs(breaks - at))) - deviance(fit) * (1 + qt(0.975, fit$df.residual)^2 / fit$df.residual)
  }
  list(
    data = name, formula = text, weights = weights, breaks = count,
    name = array_of(c(colnames(design), paste0(rep(c("U", "psi"), each = count), seq_len(count), ".x"))),
    model = "segmented", estimate = array_of(c(coef(fit)[seq_len(max(changes))], breaks)), std_error = array_of(errors),
    slopes = array_of(c(sums %*% coef(fit))), slope_errors = array_of(sqrt(diag(sums %*% vcov(fit) %*% t(sums)))),
    statistics = statistics(deviance(fit), data$weight, length(errors)),
    test = if (count == 1) c(statistic, pf(statistic, 1, df, lower.tail = FALSE) + path / pi * (1 + statistic / df)^((1 - df) / 2)),
    profile = t(vapply(seq_len(count), function(place) vapply(c(-4, 4), function(side) root(rise, breaks[place] + c(0, side) * errors[[max(changes) + place]]), 0), c(0, 0))),
    confidence = unname(suppressWarnings(predict(fit, interval = "confidence", level = 0.9))[1:3, ])
  )
}

write_cases(target("segmented.json"), list(
  segmented_case("stagnant", "y ~ x", 1), segmented_case("bends", "y ~ x + z + g", 2, "w"), segmented_case("bends", "y ~ z + x", 1, "w")
), "segmented")
