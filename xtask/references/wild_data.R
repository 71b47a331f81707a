# References for public files as people saved them, which the repository does not hold. R is told
# how each is written. Arguments: common.R, the tests' reference folder, a folder with wild/.

arguments <- commandArgs(trailingOnly = TRUE)
source(arguments[1])
read <- function(name, ..., header = TRUE, sep = ",") {
  data <- read.table(file.path(arguments[3], "wild", name), ..., header = header, sep = sep, check.names = FALSE, strip.white = TRUE, comment.char = "")
  data[names(data) != ""]
}
case <- function(name, formula, ..., tidy = identity, lines = NULL) {
  c(linear_case(name, tidy(read(name, ...)), formula), list(lines = lines))
}
numbers <- function(text, from, to) as.numeric(gsub(from, to, text, fixed = TRUE))

write_cases(file.path(arguments[2], "wild_data.json"), list(
  case("Advertising.csv", "Sales ~ ."),
  case("Auto.csv", "mpg ~ horsepower + weight + factor(origin)", na.strings = "?", quote = ""),
  case("DadosExemploRLS.csv", "MassaFrescaDaRaiz ~ Densidade", sep = ";", dec = ","),
  case("Fish.csv", "Weight ~ .", fileEncoding = "UTF-8-BOM"),
  case("gdp_per_capita.csv", "log(`2015`) ~ `Estimates Start After`",
    sep = "\t", quote = "", nrows = 189, fileEncoding = "latin1", na.strings = c("", "n/a"),
    tidy = function(data) replace(data, "2015", list(numbers(data[["2015"]], ",", "")))
  ),
  case("Consumo_cerveja.csv", "`Consumo de cerveja (litros)` ~ .", tidy = function(data) {
    data[[1]] <- as.numeric(as.Date(data[[1]], "%m/%d/%y"))
    replace(data, 2:5, lapply(data[2:5], numbers, ",", "."))
  }),
  case("mesquite.dat", "weight ~ .", sep = ""),
  case("measurements.csv", "consume ~ distance + temp_inside + gas_type"),
  case("Algerian_forest_fires.csv", "FWI ~ RH + Rain + Classes", nrows = 122, lines = c(2, 123)),
  case("GLB.Ts_dSST.csv", "`J-D` ~ Year + Jan", skip = 1, nrows = 24, na.strings = "*******", lines = c(3, 26))
))
