//! Quantile regression.

mod errors;
mod minimize;
mod simplex;

use std::sync::Arc;

pub use errors::Density;
use minimize::{Minimum, Rows};
use rayon::prelude::*;
use regress_data::Source;
use regress_formula::{DesignSpec, MOST_COLUMNS, Weights};
use regress_inference::report::{Property, Report, ResultTable, Section, Style};
use regress_inference::{Estimates, Level};
use regress_linalg::vector::sum;
use regress_linalg::{Gram, symmetric};
use serde::{Deserialize, Serialize};

use crate::cells::{Cells, cells_of, in_rare_cells};
use crate::dense::Dense;
use crate::planes::{Plane, Planes};
use crate::summary::residual_df;
use crate::{Error, Fit, Fitted, IntervalKind, Model, Ols, Predictions, Residuals, Warning};

/// Regression of one or several quantiles of the response. The fit is the exact minimizer, and holds
/// the rows in memory while it is found. Weights multiply each row's loss.
///
/// ```
/// use regress_models::{Model, Quantile};
///
/// let (x, y) = ([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0], [1.0, 2.2, 2.9, 4.0, 50.0, 5.8, 7.0]);
/// let fit = Quantile::median().fit_columns(&[&x], &y)?;
/// assert!((fit.coefficient("x1")?.estimate() - 1.0).abs() < 1e-12);
/// assert!(Quantile::new([0.25, 0.75]).fit_columns(&[&x], &y)?.coefficient("0.75:x1").is_ok());
/// # Ok::<(), regress_models::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Quantile {
    taus: Vec<f64>,
    density: Density,
    weights: Option<Weights>,
}

impl Quantile {
    /// The quantiles at some shares between 0 and 1. With several, the coefficients have names such
    /// as `0.25:x`, and a joint covariance.
    pub fn new(taus: impl IntoIterator<Item = f64>) -> Self {
        Self { taus: taus.into_iter().collect(), density: Density::default(), weights: None }
    }

    /// The median: least absolute deviations.
    pub fn median() -> Self {
        Self::new([0.5])
    }

    /// Chooses the method of the standard errors.
    pub fn density(self, density: Density) -> Self {
        Self { density, ..self }
    }

    fn check(&self, design: &DesignSpec) -> Result<(), Error> {
        let (taus, coefficients) = (&self.taus, self.taus.len() * design.names().len());
        let is_valid =
            |(place, tau): (usize, &f64)| *tau > 0.0 && *tau < 1.0 && !taus[..place].contains(tau);
        if coefficients > MOST_COLUMNS {
            Err(Error::TooManyCoefficients { coefficients })
        } else if taus.is_empty() || !taus.iter().enumerate().all(is_valid) {
            Err(Error::Unsupported("the quantiles must differ, and lie strictly between 0 and 1"))
        } else {
            Ok(())
        }
    }

    /// One quantile's minimum, and H⁻¹ times the root of J with the method that gave it.
    fn one(
        &self,
        (rows, cells): (&Rows<'_>, &Cells),
        tau: f64,
        root: &[Vec<f64>],
    ) -> Result<One, Error> {
        /// From so many rows, the three fits are worth a thread each.
        const MANY_ROWS: usize = 2000;
        /// A level shows its own density if so many of its rows lie between the two outer fits.
        const BETWEEN: f64 = 5.0;
        let (dense, width) = (rows.dense, errors::bandwidth(tau, rows.dense.observations()));
        let taus =
            &[tau, tau - width, tau + width][..if self.density == Density::Kernel { 1 } else { 3 }];
        let fits: Result<Vec<_>, _> = match dense.rows() {
            ..MANY_ROWS => taus.iter().map(|&tau| rows.minimum(tau)).collect(),
            _ => taus.par_iter().map(|&tau| rows.minimum(tau)).collect(),
        };
        let mut fits = fits?;
        let rare = in_rare_cells(dense, cells, BETWEEN / (2.0 * width));
        let densities = match &fits[..] {
            [_, below, above] => errors::by_difference(dense, [below, above], width, &rare),
            _ => None,
        };
        let by_difference = densities.and_then(|own| errors::spread(dense, &own, root));
        let minimum = fits.swap_remove(0);
        // Tied responses can make the two fits meet at every row of a level.
        let density = if by_difference.is_some() { Density::Difference } else { Density::Kernel };
        let spread = by_difference.or_else(|| {
            errors::spread(dense, &errors::by_kernel(dense, &minimum.residuals, tau, &rare), root)
        });
        Ok(One { minimum, density, spread })
    }
}

struct One {
    minimum: Minimum,
    density: Density,
    spread: Option<Vec<Vec<f64>>>,
}

impl Model for Quantile {
    type Fitted = Quantiles;

    fn weighted(self, weights: Weights) -> Self {
        Self { weights: Some(weights), ..self }
    }

    fn weighting(&self) -> Option<&Weights> {
        self.weights.as_ref()
    }

    fn fit_design(
        &self,
        design: Arc<DesignSpec>,
        data: &dyn Source,
    ) -> Result<Fit<Quantiles>, Error> {
        /// A fit through more than this share of the spare rows shows a response that is not continuous.
        const TIED: f64 = 0.05;
        /// With fewer rows beyond a quantile for each coefficient, its errors are far from normal.
        const SPARSE: f64 = 3.0;
        self.check(&design)?;
        let linear = Ols::new().fit_design(design.clone(), data)?;
        let basis = linear.solution().basis().clone();
        let (dense, cells) =
            Dense::read(&linear, data, (&basis, |weight| weight), |rows| cells_of(&design, rows))?;
        let (rows, rank, observations) =
            (Rows::new(&dense), basis.rank() as f64, linear.sample.observations);
        if rank == 0.0 {
            return Err(Error::NoCoefficients);
        }
        let root = symmetric::root(&Gram::of(&dense.columns, dense.counts.as_deref()).into_rows());
        // The signs of the residuals at two quantiles have the covariance min(σ, τ) − στ.
        let signs =
            |&tau: &f64| self.taus.iter().map(|&other| tau.min(other) - tau * other).collect();
        let signs = symmetric::root(&self.taus.iter().map(signs).collect::<Vec<_>>());

        let (mut warnings, mut planes, mut each) =
            (linear.warnings().to_vec(), Vec::new(), Vec::new());
        for (&tau, signs) in self.taus.iter().zip(&signs) {
            let One { minimum, density, spread } = self.one((&rows, &cells), tau, &root)?;
            let loss =
                sum(&dense.counted(&minimum.residuals, |own| own * (tau - f64::from(own < 0.0))));
            let spread = if loss == 0.0 {
                (observations > rank).then(|| vec![vec![0.0; root.len()]; root.len()])
            } else {
                spread
            };
            let joint = |row: &Vec<f64>| {
                signs.iter().flat_map(|sign| row.iter().map(move |entry| sign * entry)).collect()
            };
            planes.push(Plane {
                point: dense.point(&basis, &minimum.coefficients),
                root: spread.map(|spread| spread.iter().map(joint).collect()),
            });
            let ties = minimum.residuals.iter().filter(|own| **own == 0.0).count() as f64 - rank;
            let doubts = [
                (!minimum.is_unique).then_some(Warning::SeveralMinima { tau }),
                (ties > 2.0 + TIED * dense.rows() as f64).then_some(Warning::TiedResponse { tau }),
                (observations * tau.min(1.0 - tau) < SPARSE * rank)
                    .then_some(Warning::ExtremeQuantile { tau }),
            ];
            warnings.extend(doubts.into_iter().flatten().filter(|_| loss > 0.0));
            each.push(Share { tau, loss, density });
        }
        let own = Quantiles { planes: Planes { basis, planes }, each, density: self.density };
        Ok(Fit::new(design, linear.sample, warnings, own))
    }
}

/// The parameters of a quantile [`Fit`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Quantiles {
    planes: Planes,
    each: Vec<Share>,
    /// The method that was asked for.
    density: Density,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Share {
    tau: f64,
    loss: f64,
    /// The method that gave the standard errors.
    density: Density,
}

impl Fit<Quantiles> {
    /// The shares at which the quantiles are.
    pub fn taus(&self) -> Vec<f64> {
        self.parameters.each.iter().map(|own| own.tau).collect()
    }

    /// Each quantile's least `Σ weight · residual · (τ − [residual < 0])`.
    pub fn losses(&self) -> Vec<f64> {
        self.parameters.each.iter().map(|own| own.loss).collect()
    }

    /// The observations less the rank.
    pub fn residual_df(&self) -> f64 {
        self.sample.observations - self.parameters.planes.basis.rank() as f64
    }
}

impl Fitted for Quantiles {
    const KIND: &'static str = "quantile";

    fn suits(&self, design: &DesignSpec) -> bool {
        self.planes.suits(design) && self.each.len() == self.planes.planes.len()
    }

    fn estimates(fit: &Fit<Self>) -> Estimates {
        let (own, taus) = (fit.design.names(), fit.taus());
        let names = taus.iter().flat_map(|tau| own.iter().map(move |name| format!("{tau}:{name}")));
        fit.parameters.planes.estimates(
            if taus.len() > 1 { names.collect() } else { own.clone() },
            fit.residual_df(),
        )
    }

    fn describe(fit: &Fit<Self>, _: Level, report: &mut Report) {
        let Self { each, density, .. } = &fit.parameters;
        let taus: Vec<_> = fit.taus().iter().map(f64::to_string).collect();
        report.title = format!("Quantile regression at {}: {}", taus.join(", "), fit.formula());
        let name = |density| if density == Density::Kernel { "ker" } else { "nid" };
        report.properties.push(("errors", Property::Text(name(*density).to_owned())));
        report.sections.push(Section::Table(
            ResultTable::new("quantiles", "Quantiles")
                .numbers("tau", "Quantile", Style::Estimate, fit.taus())
                .numbers("loss", "Loss", Style::Estimate, fit.losses())
                .text("errors", "", each.iter().map(|own| name(own.density))),
        ));
        report.sections.push(Section::Statistics(vec![residual_df(fit.residual_df())]));
        report.notes.push(format!(
            "Standard errors are from {density}, and t tests are on {} df.",
            fit.residual_df()
        ));
        let others = each.iter().filter(|own| own.density != *density && own.loss > 0.0);
        report.notes.extend(others.map(|own| {
            format!(
                "At {}, the fits on each side meet or cross, so they are from {}.",
                own.tau, own.density
            )
        }));
    }

    fn predict(
        fit: &Fit<Self>,
        data: &dyn Source,
        kind: IntervalKind,
        level: Level,
    ) -> Result<Predictions, Error> {
        if kind == IntervalKind::Prediction {
            return Err(Error::Unsupported(
                "a quantile has only a confidence interval\n  help: for the range of a new observation, fit two quantiles, such as 0.025 and 0.975",
            ));
        }
        let labels = fit.taus().iter().map(f64::to_string).collect();
        fit.parameters.planes.predictions(fit, data, (kind, level), (labels, f64::NAN))
    }

    fn residuals(fit: &Fit<Self>, data: &dyn Source) -> Result<Residuals, Error> {
        if fit.parameters.each.len() > 1 {
            return Err(Error::Unsupported(
                "each quantile has residuals of its own, so fit one at a time",
            ));
        }
        fit.parameters.planes.residuals(fit, data)
    }

    fn refit(fit: &Fit<Self>, data: &dyn Source) -> Result<Fit<Self>, Error> {
        Quantile::new(fit.taus())
            .density(fit.parameters.density)
            .fit_design(fit.design.clone(), data)
    }

    fn places(fit: &Fit<Self>) -> Vec<Vec<Option<usize>>> {
        let width = fit.design.names().len();
        (0..fit.parameters.each.len()).map(|place| fit.places_of(place * width, 0..width)).collect()
    }
}
