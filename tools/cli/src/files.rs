//! Reads and writes the files that users name.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use crate::Failure;

/// A text file's content, without a byte-order mark.
pub(crate) fn read_text(path: &Path) -> Result<String, Failure> {
    let text = fs::read_to_string(path).map_err(|cause| Failure::at(path.display(), cause))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Gives a file new content, whole or not at all. A symbolic link still leads to it, and its
/// permissions stay.
pub(crate) fn replace(path: &Path, content: &str) -> io::Result<()> {
    if !path.is_file() {
        // There is nothing to lose, and a pipe or a device must stay what it is.
        return fs::write(path, content);
    }
    let path = path.canonicalize()?;
    // Renaming would also replace a file that may not be written.
    let permissions = File::options()
        .append(true)
        .open(&path)?
        .metadata()?
        .permissions();
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    draft.write_all(content.as_bytes())?;
    draft.as_file().set_permissions(permissions)?;
    draft.as_file().sync_all()?;
    Ok(draft.persist(&path).map(drop)?)
}
