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
mod latent;
mod maximum;
mod multivariate;
mod predictions;
mod properties;
mod references;
mod rendering;
mod saving;
mod separation;
mod support;
