//! Writing a file whole or not at all.

use std::io::{self, Write};
use std::path::Path;

/// Writes a temporary file beside the target, and renames it over the target once it is on disk.
pub(crate) fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    // A rename would replace a link, not the file that it points to.
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let existing = path.metadata().ok();
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return Err(io::Error::other("it is not an ordinary file"));
    }
    let folder =
        path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Unlike the crate's default, `create_new` gives the permissions of any other new file.
    let mut temporary =
        tempfile::Builder::new().make_in(folder, |path| std::fs::File::create_new(path))?;
    if let Some(existing) = existing {
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    temporary.write_all(contents)?;
    temporary.as_file().sync_all()?;
    temporary.persist(&path)?;
    Ok(())
}
