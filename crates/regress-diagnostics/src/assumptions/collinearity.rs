//! How nearly the columns of a design depend on one another.

use regress_inference::report::{ResultTable, Style};
use regress_linalg::symmetric;
use regress_models::AnyFit;

/// How much the other terms inflate the variance of a term's coefficients.
#[derive(Clone, Debug, PartialEq)]
pub struct Inflation {
    /// The term.
    pub term: String,
    /// The number of its columns that are not aliased.
    pub df: usize,
    /// The generalized factor of Fox and Monette (1992). For one column it is the VIF, 1 / (1 − R²).
    pub gvif: f64,
    /// The same for a standard error in one dimension: GVIF^(1 / 2·df).
    pub error_factor: f64,
}

/// Measures of collinearity among the columns that are not aliased. A generalized linear model
/// weighs them as its fit does.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Collinearity {
    /// The inflation of each term.
    pub terms: Vec<Inflation>,
    /// The greatest singular value over each one, for columns of unit length with the intercept
    /// among them (Belsley, Kuh and Welsch). They depend on the columns' origins.
    pub condition_indices: Vec<f64>,
    /// The same for the centred columns, without the intercept.
    pub centred_indices: Vec<f64>,
}

/// The columns that are not aliased, in two dual forms.
pub(super) struct Geometry {
    columns: Vec<usize>,
    /// Their coordinates in an orthonormal basis.
    coordinates: Vec<Vec<f64>>,
    /// A root of the inverse of their cross-products.
    root: Vec<Vec<f64>>,
    /// 1 if the first is a constant.
    first: usize,
}

impl Geometry {
    pub(super) fn new(fit: &AnyFit) -> Option<Self> {
        if let AnyFit::Nonlinear(_) | AnyFit::Instrumented(_) = fit {
            return None;
        }
        let (basis, width) = (fit.information().ok()?.origin, fit.design().names().len());
        let (columns, whole): (Vec<_>, _) = (
            (0..width).filter(|&column| !basis.is_aliased(column)).collect(),
            basis.inverse_root(),
        );
        let root = columns.iter().map(|&column| whole[column][..width].to_vec()).collect();
        Some(Self {
            columns,
            coordinates: basis.coordinates(width),
            root,
            first: basis.has_constant().into(),
        })
    }

    /// The volume of the confidence region of some columns' coefficients, squared, over what it would
    /// be if the others were uncorrelated with them.
    pub(super) fn inflation(&self, term: String, has: impl Fn(usize) -> bool) -> Inflation {
        let places: Vec<usize> =
            (0..self.columns.len()).filter(|&place| has(self.columns[place])).collect();
        let log_volume = |rows: &[Vec<f64>], first: usize| {
            let lengths = symmetric::orthogonalized(
                places.iter().map(|&place| (rows[place][first..].to_vec(), 0.0)),
                0.0,
            );
            lengths.iter().map(|[length, _]| length.ln()).sum::<f64>()
        };
        let log = if places.is_empty() {
            f64::NAN
        } else {
            log_volume(&self.root, 0) + log_volume(&self.coordinates, self.first)
        };
        Inflation {
            term,
            df: places.len(),
            gvif: (2.0 * log).exp(),
            error_factor: (log / places.len() as f64).exp(),
        }
    }

    fn condition_indices(&self, first: usize) -> Vec<f64> {
        let unit = |row: &Vec<f64>| {
            let length = row[first..].iter().map(|entry| entry * entry).sum::<f64>().sqrt();
            row[first..].iter().map(|entry| entry / length).collect()
        };
        let values = symmetric::singular_values(
            &self.coordinates[first..].iter().map(unit).collect::<Vec<_>>(),
        );
        values.iter().map(|value| values[0] / value).collect()
    }
}

impl Collinearity {
    pub(super) fn new(fit: &AnyFit) -> Option<Self> {
        let geometry =
            Geometry::new(fit).filter(|geometry| geometry.columns.len() > geometry.first)?;
        Some(Self {
            terms: fit
                .design()
                .terms()
                .map(|(label, term)| {
                    geometry.inflation(label, |column| term.columns.contains(&column))
                })
                .collect(),
            condition_indices: geometry.condition_indices(0),
            centred_indices: geometry.condition_indices(geometry.first),
        })
    }

    pub(super) fn tables(&self) -> [ResultTable; 2] {
        let centred = self
            .centred_indices
            .iter()
            .copied()
            .chain([f64::NAN])
            .take(self.condition_indices.len());
        [
            ResultTable::new("inflation", "Variance inflation")
                .text("term", "Term", self.terms.iter().map(|term| term.term.clone()))
                .numbers("df", "df", Style::Count, self.terms.iter().map(|term| term.df as f64))
                .numbers(
                    "gvif",
                    "VIF or GVIF",
                    Style::Statistic,
                    self.terms.iter().map(|term| term.gvif),
                )
                .numbers(
                    "error_factor",
                    "GVIF^(1/2df)",
                    Style::Statistic,
                    self.terms.iter().map(|term| term.error_factor),
                ),
            ResultTable::new("condition", "Condition indices")
                .numbers(
                    "index",
                    "With the intercept",
                    Style::Statistic,
                    self.condition_indices.iter().copied(),
                )
                .numbers("centred_index", "Centred", Style::Statistic, centred),
        ]
    }
}
