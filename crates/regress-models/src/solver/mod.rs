//! The one likelihood solver.
//!
//! It maximizes a sum over rows of any function of some linear predictors and of a few more
//! parameters. A model gives a [`Sink`] that function's derivatives for a block of rows. A
//! [`Problem`] holds the data, a [`Sweep`] turns one pass into a value, a gradient and a curvature,
//! and a [`Search`] takes Newton's steps.

mod curvatures;
mod newton;
mod problem;
mod profile;
mod rows;
mod sink;
mod sweep;
mod totals;

pub(crate) use newton::{Curvature, Evaluation, Quality, ROUNDING, Request, Search, Stop};
pub(crate) use problem::{Objective, Problem};
pub(crate) use profile::{constrained_maximum, profile_end, profile_interval};
pub(crate) use rows::{Responses, Rows, linear_predictors};
pub(crate) use sink::{Derivatives, Sink};
pub(crate) use sweep::{Scale, Sweep};
