# Times the R peers. xtask/src/peers.rs describes the arguments and the output.

arguments <- commandArgs(trailingOnly = TRUE)
kind <- arguments[2]
sizes <- as.integer(arguments[3:6])
rows <- sizes[1]
width <- sizes[2]
factors <- sizes[3]

values <- matrix(readBin(arguments[1], "double", rows * (width + factors + 1), endian = "little"), rows)
y <- values[, ncol(values)]
design <- cbind(1, values[, seq_len(width), drop = FALSE])
frame <- data.frame(design[, -1, drop = FALSE], y = y)
predictors <- paste(names(frame)[seq_len(width)], collapse = " + ")
for (place in seq_len(factors)) frame[[paste0("f", place)]] <- factor(values[, width + place])
absorbed <- if (factors > 0) paste("|", paste0("f", seq_len(factors), collapse = " + "))
formula <- as.formula(paste("y ~", predictors, absorbed))
fixest::setFixest_nthreads(0)
fixest::setFixest_notes(FALSE)

methods <- list()
if (kind %in% c("logit", "poisson")) {
  family <- if (kind == "logit") binomial() else poisson()
  methods$fixest <- function() fixest::feglm(formula, frame, family, only.coef = TRUE)
  if (factors == 0) {
    methods$fastglm <- function() fastglm::fastglmPure(design, y, family, method = 2)$coefficients
  }
} else if (kind == "negative-binomial") {
  methods$`MASS glm.nb` <- function() coef(MASS::glm.nb(formula, frame))
  methods$fixest <- function() coef(fixest::fenegbin(formula, frame))[seq_len(width + 1)]
  methods$fastglm <- function() fastglm::fastglm_nb(design, y, method = 2)$coefficients
} else if (kind == "multinomial") {
  frame$y <- factor(y)
  methods$`nnet multinom` <- function() coef(nnet::multinom(formula, frame, reltol = 1e-12, maxit = 1000, trace = FALSE))[1, ]
} else if (kind == "ordered-logit") {
  frame$y <- factor(y, ordered = TRUE)
  colnames(design) <- c("(Intercept)", names(frame)[seq_len(width)])
  methods$`ordinal clm` <- function() suppressWarnings(ordinal::clm(formula, data = frame))$beta
  methods$`ordinal clm.fit` <- function() ordinal::clm.fit(frame$y, design, control = list(convergence = "silent"))$beta
  methods$`MASS polr` <- function() coef(MASS::polr(formula, frame))
} else if (kind == "multivariate-probit") {
  outcomes <- update(formula, cbind(y %% 2, y %/% 2) ~ .)
  methods$`VGAM binom2.rho` <- function() VGAM::coef(VGAM::vglm(outcomes, VGAM::binom2.rho(), frame), matrix = TRUE)[, 1]
} else if (kind == "nonlinear") {
  x <- design[, 2]
  guess <- c(a = 2.5, k = 0.25, c = 1.5)
  methods$nlsLM <- function() coef(minpack.lm::nlsLM(y ~ a * exp(-k * x) + c, list(x = x, y = y), as.list(guess)))[["k"]]
  methods$`nls, partly linear` <- function() coef(nls(y ~ cbind(exp(-k * x), 1), list(x = x, y = y), as.list(guess["k"]), algorithm = "plinear"))[["k"]]
} else if (kind == "segmented") {
  frame$x <- design[, 2]
  fit <- function(...) coef(segmented::segmented(lm(y ~ x, frame), ~x, control = segmented::seg.control(...)))[["x"]]
  methods$segmented <- function() fit()
  methods$`segmented, no restarts` <- function() fit(n.boot = 0)
} else if (kind == "huber") {
  methods$`MASS rlm` <- function() coef(MASS::rlm(design, y))
} else if (kind == "mm") {
  methods$`robustbase lmrob.fit` <- function() robustbase::lmrob.fit(design, y, robustbase::lmrob.control(cov = "none"))$coefficients
} else if (kind == "median") {
  methods$`quantreg pfn` <- function() suppressWarnings(quantreg::rq.fit(design, y, method = "pfn"))$coefficients
  methods$`quantreg pfnb` <- function() c(suppressWarnings(quantreg::rq.fit(design, y, method = "pfnb"))$coefficients)
  methods$`quantreg fn` <- function() quantreg::rq.fit(design, y, method = "fn")$coefficients
} else if (kind == "lasso") {
  x <- design[, -1]
  methods$cv.glmnet <- function() glmnet::cv.glmnet(x, y)$glmnet.fit$beta[, 30]
} else if (kind == "instrumental") {
  names <- names(frame)[seq_len(width)]
  stages <- as.formula(paste("y ~", paste(names[2:(width - 2)], collapse = " + "), "|", names[1], "~", paste(tail(names, 2), collapse = " + ")))
  methods$fixest <- function() coef(fixest::feols(stages, frame))
  width <- width - 2
} else if (kind %in% c("hc3", "clustered")) {
  fit <- fixest::feols(as.formula(paste("y ~", predictors)), frame)
  covariance <- if (kind == "hc3") "hc3" else fixest::vcov_cluster(cluster = frame["f1"])
  methods$fixest <- function() sqrt(diag(vcov(fit, covariance)))
}

for (peer in names(methods)) {
  started <- Sys.time()
  times <- c()
  while (difftime(Sys.time(), started, units = "secs") < sizes[4] * (if (length(times) < 3) 4 else 1)) {
    start <- Sys.time()
    estimates <- methods[[peer]]()
    times <- c(times, difftime(Sys.time(), start, units = "secs"))
  }
  slopes <- I(unname(tail(estimates, width)))
  result <- list(peer = peer, seconds = min(times), slopes = slopes)
  cat(jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA, na = "null"), "\n", sep = "")
}
