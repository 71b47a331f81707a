# References for two large public data sets, which the repository does not hold.
# Arguments: common.R, the tests' reference folder, and a folder with real/diamonds.csv and real/ames.csv.

arguments <- commandArgs(trailingOnly = TRUE)
source(arguments[1])
tables <- lapply(c(diamonds = "diamonds.csv", ames = "ames.csv"), function(name) {
  read_table(file.path(arguments[3], "real", name))
})
case <- function(name, ...) linear_case(name, tables[[name]], ...)

# R drops the rows that are missing in a column even if the formula subtracts it, so list the others.
left_out <- c("rownames", "Order", "PID", "price", "Alley", "Pool.QC", "Fence", "Misc.Feature", "Fireplace.Qu")
complete <- na.omit(tables$ames[setdiff(names(tables$ames), left_out)])
nearly_all <- names(Filter(function(column) length(unique(column)) > 1, complete))

write_cases(file.path(arguments[2], "real_data.json"), list(
  case("diamonds", "price ~ . - rownames"),
  case("diamonds", "log(price) ~ log(carat) * (cut + color + clarity) + cut:color + poly(depth, 3)"),
  case("diamonds", "price ~ carat + cut * color * clarity", weights = "table"),
  case("ames", "log(price) ~ log(area) * Neighborhood + factor(Overall.Qual) + Year.Built * Central.Air"),
  case("ames", "price ~ Bldg.Type * House.Style + Lot.Frontage:MS.Zoning + Kitchen.Qual * area"),
  case("ames", paste("log(price) ~", paste(nearly_all, collapse = " + ")))
))
