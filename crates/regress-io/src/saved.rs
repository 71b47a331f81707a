//! Saved models: versioned JSON with a checksum.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use regress_models::{AnyFit, Fit, Fitted};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use xxhash_rust::xxh3::Xxh3;

use crate::{Error, atomic, decoded};

const FORMAT: &str = "regress-model";

/// Raise this whenever a release writes something that earlier ones cannot read.
const VERSION: u64 = 1;

/// What messages call a model that came as a string.
const TEXT: &str = "the text";

#[derive(Serialize)]
struct Envelope<'a> {
    format: &'a str,
    version: u64,
    checksum: String,
    model: &'a Value,
}

/// Saving and loading, for [`AnyFit`] and for every [`Fit`]. A loaded model gives the same bits as
/// the one that was saved. The file holds no row of the training data.
pub trait Saved: Sized {
    /// The model in its tagged form.
    #[doc(hidden)]
    fn tagged(&self) -> AnyFit;

    #[doc(hidden)]
    fn untagged(fit: AnyFit) -> Result<Self, Error>;

    /// The model as the text of a saved file.
    ///
    /// # Errors
    ///
    /// None for a model that this library fitted.
    fn to_json(&self) -> Result<String, Error> {
        let unwritable =
            |cause: serde_json::Error| Error::Write { file: TEXT.to_owned(), cause: cause.into() };
        let model = serde_json::to_value(self.tagged()).map_err(unwritable)?;
        let envelope = Envelope {
            format: FORMAT,
            version: VERSION,
            checksum: checksum(&model),
            model: &model,
        };
        Ok(serde_json::to_string(&envelope).map_err(unwritable)? + "\n")
    }

    /// Reads the text of a saved file.
    ///
    /// # Errors
    ///
    /// If the text is not a model, is damaged, is from a later release, or is of another kind.
    fn from_json(text: &str) -> Result<Self, Error> {
        Self::untagged(read(TEXT, text.as_bytes())?)
    }

    /// Saves the model. The file is replaced whole or not at all.
    ///
    /// # Errors
    ///
    /// [`Error::Write`] if the file cannot be written.
    fn save(&self, path: impl AsRef<Path>) -> Result<(), Error> {
        let path = path.as_ref();
        atomic::write(path, self.to_json()?.as_bytes())
            .map_err(|cause| Error::Write { file: path.display().to_string(), cause })
    }

    /// Loads a saved model.
    ///
    /// # Errors
    ///
    /// Those of [`Self::from_json`], and [`Error::Read`] if the file cannot be read.
    fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let file = path.as_ref().display().to_string();
        match File::open(path) {
            Ok(contents) => Self::untagged(read(&file, contents)?),
            Err(cause) => Err(Error::Read { file, cause }),
        }
    }
}

impl Saved for AnyFit {
    fn tagged(&self) -> AnyFit {
        self.clone()
    }

    fn untagged(fit: AnyFit) -> Result<Self, Error> {
        Ok(fit)
    }
}

impl<T: Fitted + Clone> Saved for Fit<T>
where
    Self: Into<AnyFit> + TryFrom<AnyFit, Error = regress_models::Error>,
{
    fn tagged(&self) -> AnyFit {
        self.clone().into()
    }

    fn untagged(fit: AnyFit) -> Result<Self, Error> {
        Ok(fit.try_into()?)
    }
}

fn read(name: &str, contents: impl Read) -> Result<AnyFit, Error> {
    let file = || name.to_owned();
    let damaged = |reason: String| Error::Damaged { file: file(), reason };
    let envelope: Value = serde_json::from_reader(BufReader::new(decoded(contents, None)))
        .map_err(|error| match error {
            _ if error.is_io() => Error::Read { file: file(), cause: error.into() },
            _ if error.is_eof() => damaged("it ends too soon".to_owned()),
            // Data given in a model's place fail within the first word.
            _ if error.line() == 1 && error.column() <= "false".len() => {
                Error::NotAModel { file: file() }
            }
            _ => damaged(error.to_string()),
        })?;
    if envelope["format"] != FORMAT {
        return Err(Error::NotAModel { file: file() });
    }
    match envelope["version"].as_u64() {
        Some(VERSION) => {}
        Some(version) if version > VERSION => {
            return Err(Error::Newer { file: file(), version, known: VERSION });
        }
        _ => return Err(damaged("it has no valid version".to_owned())),
    }
    if envelope["checksum"] != checksum(&envelope["model"]) {
        return Err(damaged("its contents do not match its checksum".to_owned()));
    }
    AnyFit::deserialize(&envelope["model"]).map_err(|error| damaged(error.to_string()))
}

/// A hash of what the JSON means, so that indenting it, reordering its keys or writing 1.0 as 1
/// does no harm.
fn checksum(model: &Value) -> String {
    fn add_text(hasher: &mut Xxh3, text: &str) {
        add_tagged(hasher, b's', text.len() as u64);
        hasher.update(text.as_bytes());
    }

    fn add_tagged(hasher: &mut Xxh3, tag: u8, word: u64) {
        hasher.update(&[tag]);
        hasher.update(&word.to_le_bytes());
    }

    fn add(hasher: &mut Xxh3, value: &Value) {
        match value {
            Value::Null => add_tagged(hasher, b'-', 0),
            Value::Bool(value) => add_tagged(hasher, b'b', u64::from(*value)),
            // Adding zero turns −0 into 0, as some tools do.
            Value::Number(number) => {
                add_tagged(hasher, b'n', (number.as_f64().unwrap_or(f64::NAN) + 0.0).to_bits())
            }
            Value::String(text) => add_text(hasher, text),
            Value::Array(items) => {
                add_tagged(hasher, b'a', items.len() as u64);
                items.iter().for_each(|item| add(hasher, item));
            }
            Value::Object(members) => {
                let mut members: Vec<_> = members.iter().collect();
                members.sort_by_key(|&(key, _)| key);
                add_tagged(hasher, b'o', members.len() as u64);
                for (key, member) in members {
                    add_text(hasher, key);
                    add(hasher, member);
                }
            }
        }
    }

    let mut hasher = Xxh3::new();
    add(&mut hasher, model);
    format!("{:016x}", hasher.digest())
}
