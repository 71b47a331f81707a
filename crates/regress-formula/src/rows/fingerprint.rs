//! Recognizing the rows of a fit without keeping them.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Tally;
use crate::plan::Plan;

/// Hashes of the rows that a pass used. They are made from the columns as they were read, so they
/// are the same on every processor. They have 32 bits, which any reader of JSON keeps exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    /// Of the response and the weights. Likelihoods can be compared only if this is equal.
    pub outcome: u32,
    /// Of every column in use.
    pub data: u32,
}

impl Fingerprint {
    pub(crate) fn new(plan: &Plan, tally: &Tally) -> Self {
        let add = |hash: u64, input: usize| {
            let seen = tally.inputs.get(input).copied().unwrap_or_default();
            let checksum =
                if plan.inputs[input].is_number { seen.survey.checksum } else { seen.levels };
            xxh3_64_with_seed(checksum.words().map(u64::to_le_bytes).as_flattened(), hash)
        };
        let mut outcome = plan.weights.iter().fold(0, |hash, &(_, input)| add(hash, input));
        for response in plan.responses() {
            outcome = xxh3_64_with_seed(response.value.label.as_bytes(), outcome);
            response.value.node.for_each_input(|input| outcome = add(outcome, input));
        }
        Self { outcome: outcome as u32, data: (0..plan.inputs.len()).fold(0, add) as u32 }
    }
}
