//! The vector loops. The instruction set is chosen at run time.

pub(crate) mod combinations;
pub(crate) mod elementary;
pub(crate) mod panel;
pub(crate) mod scatter;
pub(crate) mod survey;
pub(crate) mod tiles;
pub(crate) mod vector;

use bytemuck::{Pod, Zeroable};

/// The numbers in a cache line, which holds a whole number of vectors on every instruction set.
const LINE: usize = 8;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(crate) struct Line([f64; LINE]);

/// Runs a closure compiled for the best instruction set that this processor has.
///
/// Only code inlined into the closure gains, so the closure and its callees are `inline(always)`.
#[inline(always)]
pub fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    pulp::Arch::new().dispatch(work)
}

/// Asks for the cache line at an address, which need not be valid.
#[inline(always)]
#[allow(unsafe_code, unused_variables)]
fn prefetch(address: *const f64) {
    // SAFETY: a prefetch never faults and has no effect that a program can observe, and every
    // x86-64 processor has the instruction.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
    }
}
