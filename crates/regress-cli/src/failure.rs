//! Why a command failed.

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    /// The arguments make no sense together.
    #[error("{0}")]
    Usage(String),
    #[error("cannot write the results: {0}")]
    Output(std::io::Error),
    #[error(transparent)]
    Library(regress_stats::Error),
}

impl Failure {
    pub(crate) fn no_such_table() -> Self {
        Self::Usage(
            "this model has no such table\n  help: --help says which models have each".to_owned(),
        )
    }
}

impl<E: Into<regress_stats::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Library(error.into())
    }
}
