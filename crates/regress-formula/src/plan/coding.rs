//! Which factors of a term get a column for every level.

use super::algebra::Product;
use super::{Coded, Shape, Variable};

/// A factor drops its reference level in a term if the rest of that term is already spanned:
/// if the rest is empty, or is part of an earlier term. Without an intercept, the first factor of
/// all keeps every level, and stands in for it.
pub(super) fn code(terms: &[Product], variables: &[Variable], intercept: bool) -> Vec<Vec<Coded>> {
    let mut has_constant = intercept;
    let mut code_term = |(place, term): (usize, &Product)| {
        let mut drops_reference = |variable: usize| {
            if !matches!(variables[variable].shape, Shape::Factor(_))
                || !std::mem::replace(&mut has_constant, true)
            {
                return false;
            }
            let holds_rest = |earlier: &Product| {
                term.iter().all(|other| *other == variable || earlier.binary_search(other).is_ok())
            };
            term.len() == 1 || terms[..place].iter().any(holds_rest)
        };
        term.iter()
            .map(|&variable| Coded { variable, drops_reference: drops_reference(variable) })
            .collect()
    };
    terms.iter().enumerate().map(&mut code_term).collect()
}
