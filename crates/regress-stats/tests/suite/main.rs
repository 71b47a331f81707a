//! The library's tests, in one binary.

mod categorical;
mod collinearity;
mod compare;
mod conformance;
mod custom;
mod diagnostics;
mod files;
mod formulas;
mod glm;
mod inference;
mod inputs;
mod inverse;
mod latent;
mod maximum;
mod multivariate;
mod nonlinear;
mod predictions;
mod properties;
mod references;
mod rendering;
mod saving;
mod segmented;
mod separation;
mod starts;
mod support;
