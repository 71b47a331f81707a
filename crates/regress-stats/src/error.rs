//! One error type for programs that use several layers.

/// Any failure of the library. A failure has the same variant whichever call it came from.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The data could not be built or read.
    #[error(transparent)]
    Data(#[from] regress_data::Error),
    /// The formula is not valid, or does not suit the data.
    #[error(transparent)]
    Formula(regress_formula::Error),
    /// A result that was asked for does not exist.
    #[error(transparent)]
    Inference(#[from] regress_inference::Error),
    /// The model could not be fitted or used.
    #[error(transparent)]
    Model(regress_models::Error),
    /// A model could not be saved or loaded.
    #[error(transparent)]
    Saved(#[from] regress_io::Error),
}

impl From<regress_formula::Error> for Error {
    fn from(error: regress_formula::Error) -> Self {
        regress_models::Error::from(error).into()
    }
}

impl From<regress_models::Error> for Error {
    fn from(error: regress_models::Error) -> Self {
        match error {
            regress_models::Error::Data(error) => Self::Data(error),
            regress_models::Error::Formula(error) => Self::Formula(error),
            regress_models::Error::Inference(error) => Self::Inference(error),
            other => Self::Model(other),
        }
    }
}
