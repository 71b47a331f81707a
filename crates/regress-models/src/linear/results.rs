//! What a least-squares fit says about itself.

use regress_inference::{Anova, Level, Likelihood, Test, Variation};

use regress_linalg::LeastSquares;

use super::Linear;
use crate::{Error, Fit};

/// The greatest log-likelihood of normal errors, from the σ at which it has it.
pub(crate) fn normal_log_likelihood(sigma: f64, observations: f64, log_weights: f64) -> f64 {
    (log_weights - observations * (std::f64::consts::TAU.ln() + 1.0 + 2.0 * sigma.ln())) / 2.0
}

/// Statistics that are undefined, such as R² of a constant response, are NaN.
impl Fit<Linear> {
    /// The response.
    pub fn response(&self) -> &str {
        self.design
            .response_columns()
            .nth(self.parameters.response)
            .map_or("", |column| column.label)
    }

    pub(crate) fn solution(&self) -> &LeastSquares {
        &self.parameters.solution
    }

    pub(crate) fn log_weights(&self) -> f64 {
        self.parameters.log_weights
    }

    /// The number of coefficients that are not aliased.
    pub fn rank(&self) -> usize {
        self.parameters.solution.basis().rank()
    }

    /// The weighted residual sum of squares, with its degrees of freedom.
    pub fn residual_variation(&self) -> Variation {
        Variation {
            squares: self.parameters.solution.residual_squares(),
            df: self.sample.observations - self.rank() as f64,
        }
    }

    /// The residual standard deviation, from the unbiased estimate of σ²: √(RSS / (n − rank)).
    pub fn sigma(&self) -> f64 {
        self.residual_variation().mean_square().sqrt()
    }

    /// The maximum-likelihood estimate of σ: √(RSS / n).
    pub fn sigma_ml(&self) -> f64 {
        (self.residual_variation().squares / self.sample.observations).sqrt()
    }

    /// The analysis of variance, term by term and in total. Sums of squares are about the mean if
    /// there is an intercept and about zero if not, and are of the response less any offset. Its
    /// own F tests assume a constant variance, whatever the covariance of the fit.
    pub fn anova(&self) -> Anova {
        let solution = &self.parameters.solution;
        let squares = solution.sequential_squares();
        let terms = self.design.terms().map(|(label, term)| {
            let kept = term.columns.clone().filter(|&column| !solution.basis().is_aliased(column));
            (
                label,
                kept.fold(Variation::default(), |sum, column| {
                    sum + Variation { squares: squares[column], df: 1.0 }
                }),
            )
        });
        Anova { terms: terms.collect(), residual: self.residual_variation() }
    }

    /// The share of the total sum of squares that the model explains. See [`Self::anova`].
    pub fn r_squared(&self) -> f64 {
        self.anova().r_squared()
    }

    /// R², adjusted for the degrees of freedom.
    pub fn adjusted_r_squared(&self) -> f64 {
        self.anova().adjusted_r_squared()
    }

    /// The test that every coefficient but the intercept is zero.
    pub fn f_test(&self) -> Test {
        self.robust_null_test().unwrap_or_else(|| self.anova().f_test())
    }

    /// The value that a coefficient's |t| must pass to be significant at a level such as 0.95.
    ///
    /// # Errors
    ///
    /// [`Error::Inference`] unless the level is strictly between 0 and 1.
    pub fn critical_t(&self, level: f64) -> Result<f64, Error> {
        Ok(Level::new(level)?.critical_value(self.estimates().distribution()))
    }

    /// The value that the overall F must pass to be significant at a level such as 0.95.
    ///
    /// # Errors
    ///
    /// [`Error::Inference`] unless the level is strictly between 0 and 1.
    pub fn critical_f(&self, level: f64) -> Result<f64, Error> {
        Ok(Level::new(level)?.critical_value(self.f_test().distribution))
    }

    /// The likelihood under normal errors, which gives AIC and BIC. σ counts as a parameter.
    pub fn likelihood(&self) -> Likelihood {
        let observations = self.sample.observations;
        Likelihood {
            log_value: normal_log_likelihood(
                self.sigma_ml(),
                observations,
                self.parameters.log_weights,
            ),
            parameters: self.rank() + 1,
            observations,
            fingerprint: self.sample.fingerprint.outcome,
        }
    }
}
