//! Linear predictors with a joint covariance that no likelihood gives: what robust and quantile
//! fits keep, and how they predict.

use std::sync::Arc;

use regress_data::Source;
use regress_formula::{DesignSpec, Encoded};
use regress_inference::{Distribution, Estimates, Level};
use regress_linalg::{Basis, Extended, symmetric};
use serde::{Deserialize, Serialize};

use crate::linear::normal_prediction;
use crate::prediction::Parts;
use crate::solver::linear_predictors;
use crate::{Error, Fit, Fitted, IntervalKind, Predictions, Residuals};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Planes {
    /// Of the design.
    pub(crate) basis: Arc<Basis>,
    pub(crate) planes: Vec<Plane>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Plane {
    /// The coefficients, in the basis's coordinates.
    pub(crate) point: Vec<Extended>,
    /// Its rows of an F for which FF′ is the covariance of all the planes, in the basis's orthonormal
    /// coordinates. There is none without standard errors.
    pub(crate) root: Option<Vec<Vec<f64>>>,
}

impl Planes {
    pub(crate) fn suits(&self, design: &DesignSpec) -> bool {
        let (width, rank) = (self.basis.width(), self.basis.rank());
        let is_whole = |root: &Vec<Vec<f64>>| {
            root.len() == rank && root.iter().all(|row| row.len() == rank * self.planes.len())
        };
        self.basis.suits(design.layout())
            && width == design.names().len()
            && !self.planes.is_empty()
            && self
                .planes
                .iter()
                .all(|own| own.point.len() == width && own.root.as_ref().is_none_or(is_whole))
    }

    /// One plane after another.
    pub(crate) fn estimates(&self, names: Arc<[String]>, df: f64) -> Estimates {
        let (basis, mut values, mut rows) = (&self.basis, Vec::new(), Vec::new());
        let (inverse, size) = (basis.inverse_root(), basis.rank() * self.planes.len());
        for Plane { point, root } in &self.planes {
            for (column, (value, own)) in
                basis.coefficients(point).into_iter().zip(&inverse).enumerate()
            {
                values.push(if basis.is_aliased(column) { f64::NAN } else { value });
                let mut row = vec![if root.is_some() { 0.0 } else { f64::NAN }; size];
                let factors =
                    own.iter().enumerate().filter(|&(column, _)| !basis.is_aliased(column));
                for ((_, factor), other) in factors.zip(root.iter().flatten()) {
                    row.iter_mut().zip(other).for_each(|(entry, other)| *entry += factor * other);
                }
                rows.push(row);
            }
        }
        Estimates::of_root(names, values, rows).with_distribution(Distribution::StudentT { df })
    }

    pub(crate) fn fitted(
        &self,
        plane: usize,
        design: &DesignSpec,
        rows: &Encoded<'_>,
    ) -> Result<Vec<f64>, Error> {
        linear_predictors(design, &self.basis, &self.planes[plane].point, rows)
    }

    /// `labels` name several planes, and `sigma` is the scale of a new observation's error.
    pub(crate) fn predictions<T: Fitted>(
        &self,
        fit: &Fit<T>,
        data: &dyn Source,
        (kind, level): (IntervalKind, Level),
        (labels, sigma): (Vec<String>, f64),
    ) -> Result<Predictions, Error> {
        let (design, critical) = (&*fit.design, fit.critical_value(kind, level));
        let covariance = |plane: &Plane| {
            plane
                .root
                .as_ref()
                .map(|root| self.basis.sandwiched(&symmetric::of_root(root)))
                .transpose()
        };
        let covariances = self.planes.iter().map(covariance).collect::<Result<Vec<_>, _>>()?;
        let (count, parts) = if labels.len() > 1 {
            (labels.len(), Parts::Responses(labels))
        } else {
            (0, Parts::None)
        };
        Predictions::gather_parts(
            fit,
            (self.basis.precision(), &[&self.basis]),
            data,
            (kind, level),
            parts,
            |rows| {
                let mut each = Vec::new();
                for (plane, covariance) in covariances.iter().enumerate() {
                    let variances = match covariance {
                        Some(basis) => basis.leverage(design.layout(), &rows.block)?,
                        None => vec![f64::NAN; rows.block.rows],
                    };
                    each.push((self.fitted(plane, design, rows)?, variances));
                }
                let of_row = |row: usize| {
                    let planes = each.iter().take(1).chain(&each[..count]);
                    planes.map(move |(means, variances)| {
                        normal_prediction(
                            (rows, row),
                            (kind, critical),
                            [means[row], variances[row].sqrt(), sigma],
                        )
                    })
                };
                Ok((0..rows.block.rows).flat_map(of_row).collect())
            },
        )
    }

    /// Those of the first plane.
    pub(crate) fn residuals<T: Fitted>(
        &self,
        fit: &Fit<T>,
        data: &dyn Source,
    ) -> Result<Residuals, Error> {
        Residuals::of_fitted(fit, data, self.basis.precision(), |rows| {
            self.fitted(0, &fit.design, rows)
        })
    }
}
