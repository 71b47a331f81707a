//! Which factors of a term get a column for every level.

use foldhash::HashMap;

use super::algebra::Product;
use super::{Coded, Shape, Variable};

/// The distinct terms of some parts, each coded within its own part, and the terms of each part by
/// their places among those. One part alone needs no such list.
pub(super) fn code_parts(
    parts: &[Vec<Product>],
    variables: &[Variable],
    intercept: bool,
) -> (Vec<Vec<Coded>>, Vec<Vec<usize>>) {
    if let [only] = parts {
        return (code(only, variables, intercept), Vec::new());
    }
    let (mut terms, mut places) = (Vec::new(), HashMap::default());
    let mut place = |term: Vec<Coded>| {
        *places.entry(term.clone()).or_insert_with(|| {
            terms.push(term);
            terms.len() - 1
        })
    };
    let parts = parts
        .iter()
        .map(|part| code(part, variables, intercept).into_iter().map(&mut place).collect())
        .collect();
    (terms, parts)
}

/// A factor drops its reference level in a term if the rest of that term is already spanned:
/// if the rest is empty, or is part of an earlier term. Without an intercept, the first factor of
/// all keeps every level, and stands in for it.
fn code(terms: &[Product], variables: &[Variable], intercept: bool) -> Vec<Vec<Coded>> {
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
