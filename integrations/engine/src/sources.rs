//! The sources that come with the engine.

mod csv;
mod folder;
mod memory;
mod sqlite;
mod tpch;

use std::fmt::Display;
use std::path::Path;

pub use folder::FolderSource;
pub use memory::{MemorySource, memory_table};
pub use sqlite::SqliteSource;
pub use tpch::TpchSource;

use crate::error::{Error, Result};

/// A text file's content, without a byte-order mark.
pub(crate) fn read_text(path: &Path) -> Result<String> {
    let text = std::fs::read_to_string(path).map_err(|cause| Error::in_file(path, cause))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub(crate) fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension()
        .is_some_and(|own| own.eq_ignore_ascii_case(extension))
}

fn no_table(name: impl Display) -> Error {
    Error::source_fault(format_args!("there is no table named {name}"))
}
