//! What a fit shows of itself to code that is written once for every model.
//!
//! A likelihood depends on *indices*: the linear predictor of each equation, and then any further
//! parameters. Each row's scores in those, and the inverse curvature, give every sandwich estimator
//! and every measure of influence.

use std::borrow::Cow;
use std::sync::Arc;

use regress_data::Source;
use regress_formula::{Encoded, Purpose, Reader};
use regress_inference::Estimates;
use regress_linalg::vector::sum_of_products;
use regress_linalg::{Basis, Block, Extended, Layout, Precision};

use crate::equations::add_products;
use crate::sandwich::VANISHED;
use crate::{Error, Fit, Fitted};

/// The curvature of a fit, as its likelihood gives it and before any dispersion.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Information {
    /// A basis whose first columns are the [regressors](Fit::regressors), and whose shifts every equation has.
    pub origin: Arc<Basis>,
    /// Of the curvature: one equation after another, and then the further parameters.
    pub basis: Arc<Basis>,
    /// The number of equations.
    pub equations: usize,
    /// The dispersion, if it was estimated.
    pub dispersion: Option<f64>,
    /// The number of coefficients that use up a degree of freedom of each equation's residuals.
    pub rank: usize,
    /// A typical linear predictor of the first equation, without any offset.
    pub centre: f64,
    /// The precision that rows must be encoded in.
    pub precision: Precision,
}

impl Information {
    /// That of one equation, whose point is in the basis's own coordinates.
    pub(crate) fn single(basis: &Arc<Basis>, point: &[Extended], rank: usize) -> Self {
        Self {
            origin: basis.clone(),
            basis: basis.clone(),
            equations: 1,
            dispersion: None,
            rank,
            centre: point
                .first()
                .filter(|_| basis.has_constant())
                .map_or(0.0, |constant| constant.high),
            precision: basis.precision(),
        }
    }
}

/// Each row's part in a fit, for one observation of it. Precision weights are included.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Scores {
    /// ∂ℓ in each index, before any dispersion.
    pub scores: Vec<Vec<f64>>,
    /// The row's part in the deviance, or else −2ℓ.
    pub deviances: Vec<f64>,
    /// What a model of one mean has as well.
    pub mean: Option<MeanTerms>,
}

impl Scores {
    /// From the log-likelihood and the scores of one trial at each row.
    pub(crate) fn of_likelihood(
        rows: &Encoded<'_>,
        logs: &[f64],
        mut scores: Vec<Vec<f64>>,
    ) -> Self {
        let mut deviances: Vec<f64> = logs.iter().map(|log| -2.0 * log).collect();
        for column in scores.iter_mut().chain([&mut deviances]) {
            column
                .iter_mut()
                .zip(rows.precisions().unwrap_or_default())
                .for_each(|(value, trials)| *value *= trials);
        }
        Self { scores, deviances, mean: None }
    }
}

/// Each row's terms in a linear or a generalized linear model.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MeanTerms {
    /// The linear predictor, without any offset.
    pub predictors: Vec<f64>,
    /// The response. A binomial one is a share.
    pub responses: Vec<f64>,
    /// The fitted mean.
    pub fitted: Vec<f64>,
    /// The precision, or the number of trials, unless all are 1.
    pub sizes: Option<Vec<f64>>,
    /// The root of the weight that the row has in the curvature, unless all are 1.
    pub root_weights: Option<Vec<f64>>,
    /// The Pearson residual, with the sign of the score.
    pub residuals: Vec<f64>,
}

/// A mean or a probability at some rows, with its derivative in each index that it depends on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Mean {
    /// What it is the mean of.
    pub label: String,
    /// Its values.
    pub values: Vec<f64>,
    /// Indices, each with the derivatives in it.
    pub slopes: Vec<(usize, Vec<f64>)>,
}

impl Mean {
    /// One that is a linear predictor itself.
    pub(crate) fn linear(label: &str, equation: usize, values: Vec<f64>) -> Self {
        Self { label: label.to_owned(), slopes: vec![(equation, vec![1.0; values.len()])], values }
    }
}

/// A block of a fit's training rows, with their scores.
pub struct Examined<'a> {
    /// The rows.
    pub rows: &'a Encoded<'a>,
    /// Their scores.
    pub scores: Scores,
    /// Their [regressors](Fit::regressors).
    pub regressors: Block<'a>,
    layout: &'a Layout,
    information: &'a Information,
}

impl Examined<'_> {
    /// See [`Information::rank`].
    pub fn rank(&self) -> usize {
        self.information.rank
    }

    /// The regressors of one equation, in the orthonormal coordinates of the curvature.
    ///
    /// # Errors
    ///
    /// None for a fit that this library made.
    pub fn whitened(&self, equation: usize) -> Result<Vec<Vec<f64>>, Error> {
        let Information { origin, basis, .. } = self.information;
        Ok(basis.whitened(origin, (self.layout, &self.regressors), equation)?)
    }

    /// Each row's score in those coordinates: a column for each.
    ///
    /// # Errors
    ///
    /// Those of [`Self::whitened`].
    pub fn whitened_scores(&self) -> Result<Vec<Vec<f64>>, Error> {
        let (Information { basis, equations, .. }, scores) =
            (self.information, &self.scores.scores);
        let mut sums = self.whitened(0)?;
        sums.iter_mut().for_each(|column| {
            column.iter_mut().zip(&scores[0]).for_each(|(entry, score)| *entry *= score)
        });
        for (equation, scores) in scores.iter().enumerate().take(*equations).skip(1) {
            sums.iter_mut()
                .zip(self.whitened(equation)?)
                .for_each(|(sums, column)| add_products(sums, scores, &column));
        }
        for (scores, place) in scores[*equations..].iter().zip(equations * self.layout.width()..) {
            for (sums, factor) in sums.iter_mut().zip(basis.whitened_gradient(&unit(place))) {
                sums.iter_mut().zip(scores).for_each(|(sum, score)| *sum += factor * score);
            }
        }
        Ok(sums)
    }
}

fn unit(place: usize) -> Vec<Extended> {
    (0..=place).map(|other| f64::from(other == place).into()).collect()
}

pub(crate) const NO_SCORES: Error = Error::Unsupported(
    "this needs each row's scores, which this model does not have\n  help: ask it of a linear or a generalized linear fit of the same formula; for other standard errors, try the bootstrap",
);

impl<T: Fitted> Fit<T> {
    /// The curvature of the fit. It stays the same under a robust covariance.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] for a model that has no scores.
    pub fn information(&self) -> Result<Information, Error> {
        T::information(self)
    }

    /// Reads the training data again. `map` turns each block into a result on any thread, and
    /// `merge` takes the results in the order of the rows.
    ///
    /// # Errors
    ///
    /// Those of [`Self::information`], of `map` and of `merge`, and [`Error::DifferentRows`].
    pub fn examine<R: Send>(
        &self,
        data: &dyn Source,
        map: impl Fn(Examined<'_>) -> Result<R, Error> + Sync,
        mut merge: impl FnMut(R) -> Result<(), Error> + Send,
    ) -> Result<(), Error> {
        let (design, layout, information) = (&*self.design, &*self.layout(), &self.information()?);
        let tally = Reader::new(design, data, Purpose::Fit)?.in_short_segments().fold(
            information.precision,
            || (),
            |(), blocks| {
                let mut results = Vec::new();
                while let Some(rows) = &blocks.advance()? {
                    if rows.block.rows > 0 {
                        results.push(map(Examined {
                            rows,
                            scores: T::scores(self, rows)?,
                            regressors: T::regressors(self, rows)?,
                            layout,
                            information,
                        })?);
                    }
                }
                Ok(results)
            },
            |results| results.into_iter().try_for_each(&mut merge),
        )?;
        self.sample.check_same_rows(design, &tally)
    }

    /// The derivatives of the linear predictor in the parameters at some rows. They are the design's
    /// columns, unless the model is a curve. Under instruments they are projected on those.
    ///
    /// # Errors
    ///
    /// None for rows that were encoded under this fit's design.
    pub fn regressors<'a>(&self, rows: &'a Encoded<'_>) -> Result<Block<'a>, Error> {
        T::regressors(self, rows)
    }

    /// The layout of the [regressors](Self::regressors).
    pub fn layout(&self) -> Cow<'_, Layout> {
        T::own_layout(self).map_or(Cow::Borrowed(self.design.layout()), Cow::Owned)
    }

    /// Whether those are not the design's columns, so that the coefficients are not those of its terms.
    pub fn has_own_regressors(&self) -> bool {
        T::own_layout(self).is_some()
    }

    /// The scores of any rows that have a response.
    ///
    /// # Errors
    ///
    /// Those of [`Self::information`].
    pub fn scores(&self, rows: &Encoded<'_>) -> Result<Scores, Error> {
        T::scores(self, rows)
    }

    /// What the model predicts at some rows, with derivatives: its mean, or each probability.
    ///
    /// # Errors
    ///
    /// [`Error::Unsupported`] for a model that predicts nothing.
    pub fn means(&self, rows: &Encoded<'_>) -> Result<Vec<Mean>, Error> {
        T::means(self, rows)
    }

    /// The estimates of some functions of the parameters, by the delta method. Each comes with its
    /// name, its value and its gradient in the coordinates of the [curvature](Self::information).
    ///
    /// # Errors
    ///
    /// Those of [`Self::information`].
    pub fn derived(
        &self,
        functions: Vec<(String, f64, Vec<Extended>)>,
    ) -> Result<Estimates, Error> {
        let (basis, dispersion) = T::covariance_basis(self)?;
        let (own, may_vanish) = (
            self.information()?,
            self.robust.as_ref().is_some_and(|robust| !robust.unknown.is_empty()),
        );
        let root = |basis: &Basis, dispersion: f64, gradient: &[Extended]| -> Vec<f64> {
            basis
                .whitened_gradient(gradient)
                .iter()
                .map(|entry| entry * dispersion.sqrt())
                .collect()
        };
        let error = |row: &[f64]| sum_of_products(row, row).sqrt();
        let row = |gradient: &[Extended]| {
            let mut row = root(&basis, dispersion, gradient);
            if may_vanish
                && error(&row)
                    < VANISHED * error(&root(&own.basis, own.dispersion.unwrap_or(1.0), gradient))
            {
                row.fill(f64::NAN);
            }
            row
        };
        let (names, values, root): (Vec<_>, _, _) = functions
            .into_iter()
            .map(|(name, value, gradient)| (name, value, row(&gradient)))
            .collect();
        Ok(Estimates::of_root(names.into(), values, root)
            .with_distribution(self.estimates().distribution()))
    }

    /// The same model and the same columns, fitted to other rows, with its own covariance.
    ///
    /// # Errors
    ///
    /// Those of a fit.
    pub fn refit(&self, data: &dyn Source) -> Result<Self, Error> {
        T::refit(self, data)
    }

    /// The indexes of the rows of some data that the fit used.
    ///
    /// # Errors
    ///
    /// [`Error::DifferentRows`] if these are not the rows that were fitted.
    pub fn rows_used(&self, data: &dyn Source) -> Result<Vec<usize>, Error> {
        let mut all = Vec::new();
        let tally = Reader::new(&self.design, data, Purpose::Fit)?.fold(
            Precision::Standard,
            || (),
            |(), blocks| {
                let mut indexes = Vec::new();
                while let Some(rows) = blocks.advance()? {
                    indexes.extend(rows.indexes());
                }
                Ok::<_, Error>(indexes)
            },
            |indexes| {
                all.extend(indexes);
                Ok(())
            },
        )?;
        self.sample.check_same_rows(&self.design, &tally).map(|()| all)
    }

    /// For each equation, the place among the estimates of each column of the design that has one.
    pub fn places(&self) -> Vec<Vec<Option<usize>>> {
        T::places(self)
    }
}
