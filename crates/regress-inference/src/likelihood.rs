//! Maximized likelihoods and information criteria.

/// A maximized log-likelihood, with what it takes to compare it with another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Likelihood {
    /// The log-likelihood. It is infinite for an exact fit.
    pub log_value: f64,
    /// The number of estimated parameters, with any dispersion.
    pub parameters: usize,
    /// The number of observations.
    pub observations: f64,
    /// A hash of the response and the weights. Likelihoods are comparable only if theirs are equal.
    pub fingerprint: u32,
}

impl Likelihood {
    /// Akaike's information criterion.
    pub fn aic(&self) -> f64 {
        -2.0 * self.log_value + 2.0 * self.parameters as f64
    }

    /// Schwarz's Bayesian information criterion.
    pub fn bic(&self) -> f64 {
        -2.0 * self.log_value + self.observations.ln() * self.parameters as f64
    }
}
