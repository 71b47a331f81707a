//! From a source's batches to encoded blocks.

mod encode;
mod evaluate;
mod fingerprint;
mod frame;
mod reader;
mod tally;

pub use encode::{Blocks, Encoded};
pub(crate) use evaluate::Evaluator;
pub use evaluate::Mode;
pub use fingerprint::Fingerprint;
pub(crate) use frame::{Cells, Frame, Frames, Scan};
pub use reader::{Purpose, Reader};
pub use tally::Tally;
