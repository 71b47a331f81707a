//! The models that the rules are run on.

use regress_stats::prelude::*;

use super::Subject;
use crate::support::{gamma, logistic, normal, poisson};

macro_rules! conforms {
    ($module:ident: $subject:ident) => {
        conforms!($module: $subject;
            streamed_equals_in_memory, one_thread_equals_many, a_saved_model_gives_the_same_bits,
            one_row_equals_that_row_in_a_batch, frequencies_equal_repeated_rows,
            zero_weights_and_missing_values_equal_deleted_rows, units_change_no_test,
            a_shift_changes_no_prediction, intervals_cover_the_truth,
            degenerate_inputs_give_an_error_or_a_finite_answer);
    };
    ($module:ident: $subject:ident; $($rule:ident),*) => {
        mod $module {
            $(
                #[test]
                fn $rule() {
                    crate::conformance::$rule::<super::$subject>();
                }
            )*
        }
    };
}

impl Subject for Ols {
    type Model = Self;

    fn model() -> Self {
        Self::new()
    }

    fn draw(predictor: f64, random: &mut fastrand::Rng) -> f64 {
        predictor + normal(random)
    }
}

conforms!(linear: Ols);

/// Declares a subject that is a generalized linear model.
macro_rules! generalized {
    ($module:ident: $subject:ident, $model:expr, $draw:expr) => {
        struct $subject;

        impl Subject for $subject {
            type Model = Glm;

            fn model() -> Glm {
                $model
            }

            fn draw(predictor: f64, random: &mut fastrand::Rng) -> f64 {
                let draw: fn(f64, &mut fastrand::Rng) -> f64 = $draw;
                draw(predictor, random)
            }
        }

        conforms!($module: $subject);
    };
}

generalized!(logit: Logit, Glm::logit(), |eta, random| f64::from(random.f64() < Link::Logit.mean(eta)));
generalized!(firth: Firth, Glm::logit().firth(), Logit::draw);
generalized!(probit: Probit, Glm::probit(), |eta, random| f64::from(normal(random) < eta));
generalized!(counts: Poisson, Glm::poisson(), |eta, random| poisson(eta.exp(), random));
generalized!(negative_binomial: Overdispersed, Glm::negative_binomial(), |eta, random| poisson((eta + 1.0).exp() * gamma(random), random));
generalized!(amounts: Gamma, Glm::new(Family::Gamma).link(Link::Log), |eta, random| eta.exp() * gamma(random));

impl Subject for Multinomial {
    type Model = Self;
    const SLOPE: &str = "1:x";
    const EQUATIONS: usize = 2;

    fn model() -> Self {
        Self::new()
    }

    fn draw(predictor: f64, random: &mut fastrand::Rng) -> f64 {
        let odds = [1.0, predictor.exp(), (predictor / 2.0).exp()];
        let draw = random.f64() * odds.iter().sum::<f64>();
        f64::from(draw > odds[0]) + f64::from(draw > odds[0] + odds[1])
    }
}

conforms!(multinomial: Multinomial);

fn rating(latent: f64) -> f64 {
    [-0.6, 0.3, 1.1].iter().filter(|&&threshold| latent > threshold).count() as f64
}

/// Declares a subject that is an ordered model, whose thresholds cannot be removed.
macro_rules! ordered {
    ($module:ident: $subject:ident, $model:expr, $error:ident) => {
        struct $subject;

        impl Subject for $subject {
            type Model = Ordered;

            fn model() -> Ordered {
                $model
            }

            fn formula(formula: &str) -> String {
                formula.replace("0 + ", "")
            }

            fn draw(predictor: f64, random: &mut fastrand::Rng) -> f64 {
                rating(predictor + $error(random))
            }
        }

        conforms!($module: $subject);
    };
}

ordered!(ordered_logit: OrderedLogit, Ordered::logit(), logistic);
ordered!(ordered_probit: OrderedProbit, Ordered::probit(), normal);

/// The two outcomes are the two bits of `y`.
impl Subject for MultivariateProbit {
    type Model = Self;
    const SLOPE: &str = "y%%2:x";
    const EQUATIONS: usize = 2;

    fn model() -> Self {
        Self::new()
    }

    fn formula(formula: &str) -> String {
        formula.replacen('y', "cbind(y %% 2, y >= 2)", 1)
    }

    fn draw(predictor: f64, random: &mut fastrand::Rng) -> f64 {
        let error = normal(random);
        f64::from(error < predictor)
            + 2.0 * f64::from(0.28 * error + 0.96 * normal(random) < -predictor / 2.0)
    }
}

conforms!(multivariate_probit: MultivariateProbit);

/// The second response is a function of the first.
impl Subject for MultivariateOls {
    type Model = Self;
    const SLOPE: &str = "y:x";
    const EQUATIONS: usize = 2;

    fn model() -> Self {
        Self::new()
    }

    fn formula(formula: &str) -> String {
        formula.replacen('y', "cbind(y, abs(y))", 1)
    }

    fn draw(predictor: f64, random: &mut fastrand::Rng) -> f64 {
        predictor + normal(random)
    }
}

conforms!(multivariate_linear: MultivariateOls);

/// It takes plain variables and frequencies, and predicts nothing. The rules that do not apply as
/// they are written have their own tests in `latent.rs`.
impl Subject for Polychoric {
    type Model = Self;

    fn model() -> Self {
        Self::new()
    }

    fn weighted() -> Self {
        Self::new().frequencies("count")
    }

    fn formula(_: &str) -> String {
        "y ~ x + z + I(g == 'a' | g == 'b')".to_owned()
    }

    fn draw(predictor: f64, random: &mut fastrand::Rng) -> f64 {
        rating(predictor + normal(random))
    }
}

conforms!(polychoric: Polychoric;
    streamed_equals_in_memory, one_thread_equals_many, a_saved_model_gives_the_same_bits,
    frequencies_equal_repeated_rows, zero_weights_and_missing_values_equal_deleted_rows);

/// Its curve stands for every formula. The rules that rest on aliasing or on other formulas have
/// their own tests in `nonlinear.rs` and `starts.rs`.
impl Subject for Nls {
    type Model = Self;
    const SLOPE: &str = "b";

    fn model() -> Self {
        Self::new()
    }

    fn formula(_: &str) -> String {
        "y ~ a * exp(b * x + c * scale(z)) + d * (g == 'a')".to_owned()
    }

    fn draw(predictor: f64, random: &mut fastrand::Rng) -> f64 {
        predictor.exp() + normal(random) / 2.0
    }
}

conforms!(nonlinear: Nls;
    streamed_equals_in_memory, one_thread_equals_many, a_saved_model_gives_the_same_bits,
    one_row_equals_that_row_in_a_batch, frequencies_equal_repeated_rows,
    zero_weights_and_missing_values_equal_deleted_rows, intervals_cover_the_truth);

/// A constant predictor has no break, and is refused. `segmented.rs` tests that, and shifts.
impl Subject for Segmented {
    type Model = Self;

    fn model() -> Self {
        Self::new()
    }

    fn draw(predictor: f64, random: &mut fastrand::Rng) -> f64 {
        predictor + normal(random) / 4.0
    }

    fn bend(x: f64) -> f64 {
        -2.0 * (x - 0.3).max(0.0)
    }
}

conforms!(segmented: Segmented;
    streamed_equals_in_memory, one_thread_equals_many, a_saved_model_gives_the_same_bits,
    one_row_equals_that_row_in_a_batch, frequencies_equal_repeated_rows,
    zero_weights_and_missing_values_equal_deleted_rows, intervals_cover_the_truth);

/// Declares a subject with normal errors, for all the rules or for some.
macro_rules! with_normal_errors {
    ($module:ident: $subject:ident, $kind:ty, $model:expr $(; $($rule:ident),*)?) => {
        struct $subject;

        impl Subject for $subject {
            type Model = $kind;

            fn model() -> $kind {
                $model
            }

            fn draw(predictor: f64, random: &mut fastrand::Rng) -> f64 {
                predictor + normal(random)
            }
        }

        conforms!($module: $subject $(; $($rule),*)?);
    };
}

with_normal_errors!(huber: Huber, Robust, Robust::m(Psi::Huber));
with_normal_errors!(mm: Mm, Robust, Robust::mm());
with_normal_errors!(median: Median, Quantile, Quantile::median());

// Penalized fits alias nothing and have no tests. Their folds follow the rows, so only a given penalty
// is the same for frequencies and for repeated rows.
with_normal_errors!(lasso: Lasso, Penalized, Penalized::lasso();
    streamed_equals_in_memory, one_thread_equals_many, a_saved_model_gives_the_same_bits,
    one_row_equals_that_row_in_a_batch);
with_normal_errors!(elastic_net: ElasticNet, Penalized, Penalized::elastic_net(0.5).penalty(0.02);
    frequencies_equal_repeated_rows, zero_weights_and_missing_values_equal_deleted_rows);

/// `x` is endogenous, and functions of it stand in for instruments.
impl Subject for TwoStage {
    type Model = Self;

    fn model() -> Self {
        Self::new()
    }

    fn formula(_: &str) -> String {
        "y ~ x + poly(z, 2) + g | poly(z, 2) + g + sign(x) + round(x)".to_owned()
    }

    fn draw(predictor: f64, random: &mut fastrand::Rng) -> f64 {
        predictor + normal(random)
    }
}

conforms!(instrumental: TwoStage;
    streamed_equals_in_memory, one_thread_equals_many, a_saved_model_gives_the_same_bits,
    one_row_equals_that_row_in_a_batch, frequencies_equal_repeated_rows,
    zero_weights_and_missing_values_equal_deleted_rows, intervals_cover_the_truth);
