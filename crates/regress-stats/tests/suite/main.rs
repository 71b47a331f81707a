//! The library's tests, in one binary.

mod collinearity;
mod compare;
mod conformance;
mod files;
mod formulas;
mod inputs;
mod predictions;
mod properties;
mod references;
mod rendering;
mod saving;
mod support;
