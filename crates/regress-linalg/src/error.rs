//! What can go wrong while summing and solving.

/// A failure of the kernel.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Blocks, sums or factors that must describe the same columns do not.
    #[error("the shapes of a block, its layout and its sums do not agree")]
    Shape,
    /// A pass gave up because its precision will not do. A solver catches this itself.
    #[error("the pass needs a higher precision")]
    Abandoned,
    /// A column depends so finely on the earlier ones that no pass could settle its residual.
    #[error("column {column} is too ill-conditioned for 32-digit arithmetic")]
    Unresolved {
        /// The column's position in the layout.
        column: usize,
    },
    /// A column is not finite, or is so large or so small that its square leaves the range of `f64`.
    #[error("column {column} varies on a scale outside 1e-120 to 1e120")]
    Magnitude {
        /// The column's position in the layout.
        column: usize,
    },
}
