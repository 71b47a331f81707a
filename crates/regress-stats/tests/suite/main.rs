//! The library's tests, in one binary.

mod collinearity;
mod compare;
mod conformance;
mod custom;
mod files;
mod formulas;
mod glm;
mod inputs;
mod maximum;
mod predictions;
mod properties;
mod references;
mod rendering;
mod saving;
mod separation;
mod support;
