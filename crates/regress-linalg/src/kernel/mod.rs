//! The vector loops. The instruction set is chosen at run time.

pub(crate) mod panel;
pub(crate) mod scatter;
pub(crate) mod survey;
pub(crate) mod tiles;
pub(crate) mod vector;

/// Runs a closure compiled for the best instruction set that this processor has.
///
/// Only code inlined into the closure gains, so the closure and its callees are `inline(always)`.
#[inline(always)]
pub(crate) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}
