# References for least squares, formulas and correlation.
# Arguments: common.R, the tests' reference folder, the folder of built-in data.

arguments <- commandArgs(trailingOnly = TRUE)
source(arguments[1])
target <- function(name) file.path(arguments[2], name)
built_in <- function(name) file.path(arguments[3], name)

write.csv(psychTools::galton, built_in("galton.csv"), row.names = FALSE, quote = FALSE)
write.csv(carData::Prestige, target("prestige.csv"), row.names = FALSE, quote = FALSE)

set.seed(1)
n <- 240
mixed <- data.frame(
  x = round(runif(n, 1, 9), 2), z = round(rnorm(n, 50, 10), 1), `dose (mg)` = sample(1:6, n, TRUE),
  a = sample(c("low", "Mid", "high"), n, TRUE), b = sample(c("p", "q"), n, TRUE),
  c = sample(letters[1:6], n, TRUE), code = sample(c(2, 10, 33), n, TRUE),
  flag = runif(n) < 0.4, w = round(rexp(n) + 0.05, 3), check.names = FALSE
)
mixed$y <- with(mixed, round(20 + x + 0.1 * z * (a == "low") + 2 * flag + rnorm(n), 3))
write.csv(mixed, target("mixed.csv"), row.names = FALSE)

tables <- lapply(c(
  women = built_in("women.csv"), galton = built_in("galton.csv"),
  prestige = target("prestige.csv"), mixed = target("mixed.csv")
), read_table)
case <- function(name, ...) linear_case(name, tables[[name]], ...)

write_cases(target("linear.json"), packages = c("carData", "psychTools"), list(
  case("women", "weight ~ height"),
  case("women", "weight ~ height + I(height^3)"),
  case("women", "weight ~ poly(height, 4)"),
  case("women", "weight ~ poly(height, 2, raw = TRUE)"),
  case("women", "weight ~ 0 + height"),
  case("women", "weight ~ 1"),
  case("galton", "child ~ parent"),
  case("galton", "parent ~ child"),
  case("prestige", "prestige ~ education + log2(income) + women"),
  case("prestige", "prestige ~ type * (education + income)"),
  case("prestige", "sqrt(income) ~ . - census"),
  case("prestige", "prestige ~ education + type", weights = "income"),
  case("mixed", "y ~ x + z", weights = "w"),
  case("mixed", "y ~ 0 + x + z + c", weights = "w"),
  case("mixed", "y ~ c * poly(x, 2) + a:c + flag", weights = "w"),
  case("mixed", "y ~ a * b * x + c:z"),
  case("mixed", "y ~ a:c"),
  case("mixed", "y ~ x + z + I(x + z) + scale(x) + b"),
  case("mixed", "log(y) ~ scale(z) + offset(x / 50) + offset(log(w))"),
  case("mixed", "flag ~ y + factor(code)")
))

# Column names, and a weighted sum of each column that would show any row out of place.
design_case <- function(formula) {
  matrix <- model.matrix(as.formula(formula), tables$mixed)
  list(formula = formula, names = array_of(colnames(matrix)), sums = array_of(c(sqrt(1:n) %*% matrix)))
}
write_cases(target("designs.json"), lapply(c(
  "y ~ .", "log(y) ~ . - w - c", "y ~ (. - c - a - w - code)^2", "~ x + x", "~ x - 1", "~ -1 + x",
  "~ 0 + x + 1", "~ x - 0", "~ x + (0 + z)", "~ a * b", "~ b * a", "~ a * b * c", "~ a:b", "~ 0 + a:b",
  "~ 0 + a + b", "~ 0 + x + a * b", "~ 0 + x:a + b", "~ a + a:b", "~ b + a:b", "~ a:b + c", "~ a:x",
  "~ x + a:x", "~ a + a:x", "~ x:z + x:a", "~ a:b + b:c", "~ a:b:x + a:x", "~ a * b - a",
  "~ a * b - a:b", "~ a/b", "~ a/b/c", "~ a/(x + z)", "~ (a + b)/x", "~ a * b/x", "~ a + b %in% a",
  "~ (a + b) * (x + z)", "~ (a + b):(x + z)", "~ (x + z + a)^2", "~ (x + z + a + b)^3",
  "~ (x + z + a)^2 - x:z", "~ (x + z)**2", "~ a^2", "~ z:x + x", "~ c * x * z", "~ x:c:z",
  "~ flag", "~ 0 + flag", "~ flag * x", "~ I(x > 5)", "~ I(x>5 & !flag):z", "~ I(a == 'low')",
  "~ I((a != \"low\") * x)", "~ factor(code)", "~ as.factor(code):x", "~ factor(round(x / 4))",
  "~ relevel(factor(code), ref = '10')", "~ relevel(a, 'Mid') * b",
  "~ factor(a, levels = c('low', 'Mid', 'high'))", "~ `dose (mg)` * a", "~ log(`dose (mg)`)",
  "~ I(x^2) + I(x^-1) + I(x^0.5) + I(2^x) + I(-x^2)", "~ I(x*z/2+1) + I((x - z) * 1e5) + I(x * 0.0001)",
  "~ I(x^2^0.5) + I(code %% 4) + I(x - -z)", "~ log(x) + log(x, 3) + log(x, base = 10) + log1p(z) + sqrt(z)",
  "~ exp(-x) + abs(z - 50) + sin(2 * pi * x) + atan(x) + tanh(x)",
  "~ pmax(x - 5, 0) + pmin(x, z / 10) + ifelse(flag, x, z) + floor(x) + as.numeric(flag)",
  "~ round(x / 7, 3) + round(z, -1) + I((5 - x) %% 0.7)", "~ poly(x, 1)", "~ poly(x, 6)", "~ poly(x, degree = 2) * poly(z, 2)", "~ poly(log(x), 2):a",
  "~ c:poly(x, 2)", "~ poly(x, 2):c", "~ poly(x, 3, raw = TRUE):b", "~ poly(x, 2, raw = T)",
  "~ scale(x)", "~ scale(x, scale = FALSE)", "~ scale(x, center = FALSE)", "~ scale(x, 5, 2)",
  "~ scale(x, center = 5)", "~ I(scale(x)^2)", "~ scale(log(x + mean(z)))",
  "~ I((x - min(x)) / (max(x) - min(x))) + I(x / sd(x)) + I(z / var(x - mean(x)))", "~ x + offset(z)"
), design_case))

correlation_case <- function(name, x, y) {
  a <- tables[[name]][[x]]
  b <- tables[[name]][[y]]
  test <- cor.test(a, b, conf.level = 0.9)
  df <- length(a) - 1
  list(
    data = name, x = x, y = y, r = test$estimate[[1]], statistic = test$statistic[[1]],
    p_value = test$p.value, lower = test$conf.int[1], upper = test$conf.int[2],
    sxx = var(a) * df, syy = var(b) * df, sxy = cov(a, b) * df, covariance = cov(a, b),
    slope_y_on_x = coef(lm(b ~ a))[[2]], slope_x_on_y = coef(lm(a ~ b))[[2]]
  )
}
write_cases(target("correlations.json"), list(
  correlation_case("galton", "parent", "child"), correlation_case("women", "height", "weight"),
  correlation_case("prestige", "women", "income"), correlation_case("mixed", "x", "z")
))
