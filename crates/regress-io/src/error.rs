//! What can go wrong in saving and loading a model.

/// A failure to save or to load a model. Failures to read data are [`regress_data::Error`]s.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A file could not be read.
    #[error("cannot read {file}: {cause}")]
    Read {
        /// The file.
        file: String,
        /// The operating system's reason.
        cause: std::io::Error,
    },
    /// A file could not be written. Whatever it held before is unchanged.
    #[error("cannot write {file}: {cause}")]
    Write {
        /// The file.
        file: String,
        /// The operating system's reason.
        cause: std::io::Error,
    },
    /// The file is something other than a saved model.
    #[error(
        "{file} is not a saved model\n  help: make one with `regress fit … --save MODEL`, or with `save` in Rust"
    )]
    NotAModel {
        /// The file.
        file: String,
    },
    /// The file was cut short or changed after it was saved.
    #[error("{file} is damaged: {reason}\n  help: restore it from a copy, or fit the model again")]
    Damaged {
        /// The file.
        file: String,
        /// What is wrong with it.
        reason: String,
    },
    /// A later release saved the file.
    #[error(
        "{file} needs a newer release of regress: its format is version {version}, and this release reads up to {known}"
    )]
    Newer {
        /// The file.
        file: String,
        /// The version of its format.
        version: u64,
        /// The latest version that this release reads.
        known: u64,
    },
    /// The model is of another kind than was asked for.
    #[error(transparent)]
    Model(#[from] regress_models::Error),
}
