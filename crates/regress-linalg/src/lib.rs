//! Mergeable cross-products, least squares and the rank decision.
//!
//! Rows arrive in [`Block`]s and are folded into [`CrossProducts`], which merge. [`LeastSquares`]
//! turns those sums into coefficients. It asks for another pass over the rows, at a higher
//! precision, only when the conditioning of the problem needs one.
//!
//! ```
//! use regress_linalg::{Block, Layout, LeastSquares, Origin, Storage};
//!
//! let (x, y) = ([1.0, 2.0, 3.0, 4.0], [3.0, 5.0, 7.0, 9.0]);
//! let mut layout = Layout::new(true);
//! layout.push(Storage::Dense, Origin::Given);
//! layout.push(Storage::Dense, Origin::Given);
//!
//! let fit = LeastSquares::solve(&layout, Some(4), |pass| {
//!     let mut block = Block::new(4);
//!     block.dense = vec![x[..].into(), y[..].into()];
//!     let mut accumulator = pass.accumulator();
//!     accumulator.add(&block)?;
//!     Ok::<_, regress_linalg::Error>(accumulator.finish())
//! })?;
//! assert_eq!(fit.coefficients(), [1.0, 2.0]);
//! # Ok::<(), regress_linalg::Error>(())
//! ```

mod accumulator;
mod basis;
mod block;
mod cloud;
mod cross_products;
mod decompose;
mod error;
mod extended;
mod gram;
mod kernel;
mod layout;
mod least_squares;
mod newton;
mod qr;
pub mod symmetric;
mod triangle;
mod values;
mod whiten;

pub use accumulator::Accumulator;
pub use basis::{Basis, Dependency};
pub use block::{Block, Indicator};
pub use cloud::Cloud;
pub use cross_products::CrossProducts;
pub use decompose::{Decomposition, Factored, Pass, Stacked};
pub use error::Error;
pub use extended::{Extended, Precision};
pub use gram::Gram;
pub use kernel::survey::{Checksum, Survey, sum_of_logs};
pub use layout::{Layout, Origin, Storage};
pub use least_squares::{JointLeastSquares, LeastSquares};
pub use newton::{add_scaled, inner_product};
pub use qr::Qr;
pub use values::Values;
pub use whiten::Leverages;

/// Pieces for writing loops that are compiled for the processor's own vector instructions.
pub mod vector {
    pub use crate::kernel::elementary::{exp, exp_or_zero, ln, ln_1p, polynomial};
    pub use crate::kernel::vector::{add_combination, product, sum, sum_of_products};
    pub use crate::kernel::vectorized;
}
