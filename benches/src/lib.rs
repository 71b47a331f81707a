//! The workloads that regress is timed on, shared by the benchmarks and by `cargo xtask peers`.

mod data;

pub use data::Data;
use regress_stats::models::Error;
use regress_stats::prelude::*;

/// The model of a workload, which also decides how its response is drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Least squares.
    Linear,
    /// Logistic regression.
    Logit,
    /// Poisson regression.
    Poisson,
    /// Negative binomial regression, with θ = 2.
    NegativeBinomial,
    /// Multinomial logit, with five classes.
    Multinomial,
    /// Ordered logit, with five levels.
    OrderedLogit,
    /// Probit for two outcomes with ρ = 0.5, which are the two bits of the response.
    BivariateProbit,
    /// [`DECAY`] over a uniform predictor, from a start that is off by half. The peers need one.
    Nonlinear,
    /// One break in a uniform predictor.
    Segmented,
    /// Huber's M-estimate. In this and the next two, a tenth of the errors are ten times as large.
    Huber,
    /// The MM-estimate.
    Mm,
    /// Median regression.
    Median,
    /// The lasso's path, cross-validated in ten folds. Only ten predictors matter.
    Lasso,
    /// Two-stage least squares. The first predictor is endogenous, and the last two are its instruments.
    Instrumental,
    /// HC3 errors for a linear fit, which is made before the clock starts.
    Hc3,
    /// The same for errors clustered by a factor of 1,000 levels.
    Clustered,
}

/// What the data of a workload are like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Independent standard normal predictors.
    Independent,
    /// One common normal plus 10⁻⁶ of another, for a condition number of several million.
    IllConditioned,
    /// Predictors with correlations of 0.9, on scales from 10⁻³ to 10³, and away from zero.
    BadlyScaled,
    /// Independent predictors, and about one event in 500 rows.
    RareEvents,
    /// Independent predictors, and factors of 200, 50 and 10 levels.
    Factors,
}

/// A problem of a given size, with the ratio to the fastest peer that is the goal for it.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// The model.
    pub kind: Kind,
    /// The number of rows.
    pub rows: usize,
    /// The number of numeric predictors.
    pub width: usize,
    /// What the data are like.
    pub shape: Shape,
    /// How many times faster than the fastest peer it should be.
    pub target: f64,
}

/// The curve of the nonlinear workloads.
pub const DECAY: &str = "y ~ a * exp(-k * x1) + c";

/// The headline workloads.
pub const WORKLOADS: [Workload; 31] = [
    Workload::new(Kind::Linear, 100, 3, Shape::Independent, 2.0),
    Workload::new(Kind::Linear, 10_000_000, 1, Shape::Independent, 4.0),
    Workload::new(Kind::Linear, 1_000_000, 20, Shape::Independent, 3.0),
    Workload::new(Kind::Linear, 200_000, 200, Shape::Independent, 2.0),
    Workload::new(Kind::Linear, 1_000_000, 20, Shape::IllConditioned, 3.0),
    Workload::new(Kind::Logit, 100, 3, Shape::Independent, 2.0),
    Workload::new(Kind::Logit, 1_000_000, 20, Shape::Independent, 5.0),
    Workload::new(Kind::Logit, 200_000, 200, Shape::Independent, 2.0),
    Workload::new(Kind::Logit, 1_000_000, 20, Shape::BadlyScaled, 2.0),
    Workload::new(Kind::Logit, 1_000_000, 20, Shape::RareEvents, 2.0),
    Workload::new(Kind::Poisson, 1_000_000, 20, Shape::Independent, 3.0),
    Workload::new(Kind::Poisson, 1_000_000, 20, Shape::BadlyScaled, 2.0),
    Workload::new(Kind::Poisson, 1_000_000, 5, Shape::Factors, 8.0),
    Workload::new(Kind::NegativeBinomial, 200_000, 10, Shape::Independent, 5.0),
    Workload::new(Kind::Multinomial, 200_000, 10, Shape::Independent, 3.0),
    Workload::new(Kind::Multinomial, 200_000, 10, Shape::BadlyScaled, 2.0),
    Workload::new(Kind::OrderedLogit, 200_000, 10, Shape::Independent, 10.0),
    Workload::new(Kind::OrderedLogit, 200_000, 10, Shape::BadlyScaled, 2.0),
    Workload::new(Kind::BivariateProbit, 100_000, 5, Shape::Independent, 2.0),
    Workload::new(Kind::Nonlinear, 100, 1, Shape::Independent, 2.0),
    Workload::new(Kind::Nonlinear, 200_000, 1, Shape::Independent, 5.0),
    Workload::new(Kind::Segmented, 100, 1, Shape::Independent, 2.0),
    Workload::new(Kind::Segmented, 200_000, 1, Shape::Independent, 20.0),
    Workload::new(Kind::Huber, 200_000, 10, Shape::Independent, 4.0),
    Workload::new(Kind::Mm, 200_000, 10, Shape::Independent, 4.0),
    Workload::new(Kind::Median, 200_000, 10, Shape::Independent, 2.0),
    Workload::new(Kind::Lasso, 100_000, 100, Shape::Independent, 2.0),
    Workload::new(Kind::Lasso, 200, 4000, Shape::Independent, 2.0),
    Workload::new(Kind::Instrumental, 1_000_000, 12, Shape::Independent, 2.0),
    Workload::new(Kind::Hc3, 1_000_000, 20, Shape::Independent, 2.0),
    Workload::new(Kind::Clustered, 1_000_000, 20, Shape::Independent, 2.0),
];

impl Kind {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Linear => "linear",
            Self::Logit => "logit",
            Self::Poisson => "poisson",
            Self::NegativeBinomial => "negative-binomial",
            Self::Multinomial => "multinomial",
            Self::OrderedLogit => "ordered-logit",
            Self::BivariateProbit => "multivariate-probit",
            Self::Nonlinear => "nonlinear",
            Self::Segmented => "segmented",
            Self::Huber => "huber",
            Self::Mm => "mm",
            Self::Median => "median",
            Self::Lasso => "lasso",
            Self::Instrumental => "instrumental",
            Self::Hc3 => "hc3",
            Self::Clustered => "clustered",
        }
    }

    /// Whether the work is a covariance, and not a fit.
    pub fn is_covariance(self) -> bool {
        matches!(self, Self::Hc3 | Self::Clustered)
    }
}

impl Workload {
    /// A workload.
    pub const fn new(kind: Kind, rows: usize, width: usize, shape: Shape, target: f64) -> Self {
        Self { kind, rows, width, shape, target }
    }

    /// Its name, such as `logit 1M x 20, rare events`.
    pub fn name(&self) -> String {
        let rows = match self.rows {
            1_000_000.. => format!("{}M", self.rows / 1_000_000),
            1000.. => format!("{}k", self.rows / 1000),
            rows => rows.to_string(),
        };
        let shape = match self.shape {
            Shape::Independent => "",
            Shape::IllConditioned => ", ill-conditioned",
            Shape::BadlyScaled => ", correlated and badly scaled",
            Shape::RareEvents => ", rare events",
            Shape::Factors => ", factors of 200, 50 and 10 levels",
        };
        format!("{} {rows} x {}{shape}", self.kind.name(), self.width)
    }

    /// A function that fits the data at default settings, with standard errors: from slices or,
    /// where there are factors, two outcomes, a curve or instruments, from a table.
    ///
    /// # Errors
    ///
    /// If the data's columns differ in length.
    pub fn fitter<'a>(
        &self,
        data: &'a Data,
    ) -> Result<impl Fn() -> Result<AnyFit, Error> + 'a, Error> {
        fn fit<M: Model>(
            model: &M,
            table: Option<(&str, &Table)>,
            columns: &[&[f64]],
            y: &[f64],
        ) -> Result<AnyFit, Error>
        where
            AnyFit: From<Fit<M::Fitted>>,
        {
            let fit = table.map_or_else(
                || model.fit_columns(columns, y),
                |(formula, table)| model.fit(formula, table),
            )?;
            std::hint::black_box(fit.estimates());
            Ok(fit.into())
        }
        let (kind, columns, y) = (self.kind, data.slices(), &data.response);
        let has_two = kind == Kind::BivariateProbit;
        let needs_table = has_two
            || matches!(kind, Kind::Nonlinear | Kind::Instrumental)
            || kind.is_covariance()
            || !data.factors.is_empty();
        let table = needs_table.then(|| data.table()).transpose()?;
        let (formula, covariance) = match kind {
            Kind::BivariateProbit => ("cbind(y == 1 | y == 3, y >= 2) ~ .", None),
            Kind::Nonlinear => (DECAY, None),
            Kind::Instrumental => (
                "y ~ . - x11 - x12 | x2 + x3 + x4 + x5 + x6 + x7 + x8 + x9 + x10 + x11 + x12",
                None,
            ),
            Kind::Hc3 => ("y ~ .", Some(Covariance::Hc3)),
            Kind::Clustered => ("y ~ . - f1", Some(Covariance::clustered(["f1"]))),
            _ => ("y ~ .", None),
        };
        let plain = table.as_ref().filter(|_| kind.is_covariance());
        let plain = plain.map(|table| Ols::new().fit(formula, table)).transpose()?;
        Ok(move || {
            if let (Some(plain), Some(covariance), Some(table)) = (&plain, &covariance, &table) {
                let robust = plain.clone().with_covariance(covariance.clone(), table)?;
                std::hint::black_box(robust.estimates());
                return Ok(robust.into());
            }
            let table = table.as_ref().map(|table| (formula, table));
            match kind {
                Kind::Linear | Kind::Hc3 | Kind::Clustered => fit(&Ols::new(), table, &columns, y),
                Kind::Logit => fit(&Glm::logit(), table, &columns, y),
                Kind::Poisson => fit(&Glm::poisson(), table, &columns, y),
                Kind::NegativeBinomial => fit(&Glm::negative_binomial(), table, &columns, y),
                Kind::Multinomial => fit(&Multinomial::new(), table, &columns, y),
                Kind::OrderedLogit => fit(&Ordered::logit(), table, &columns, y),
                Kind::Nonlinear => fit(
                    &Nls::new().start("a", 2.5).start("k", 0.25).start("c", 1.5),
                    table,
                    &columns,
                    y,
                ),
                Kind::Huber => fit(&Robust::m(Psi::Huber), table, &columns, y),
                Kind::Mm => fit(&Robust::mm(), table, &columns, y),
                Kind::Median => fit(&Quantile::median(), table, &columns, y),
                Kind::Lasso => fit(&Penalized::lasso(), table, &columns, y),
                Kind::Instrumental => fit(&TwoStage::new(), table, &columns, y),
                Kind::Segmented => fit(&Segmented::new(), table, &columns, y),
                Kind::BivariateProbit => fit(&MultivariateProbit::new(), table, &columns, y),
            }
        })
    }
}
