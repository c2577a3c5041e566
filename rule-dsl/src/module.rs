//! One parsed file, and its links to the files that it imports.

use crate::ast::{self, ItemKind};
use crate::{Diagnostic, Source, syntax};

/// A parsed `.rules` file or `rules!` block.
#[derive(Debug)]
pub struct Module {
    pub source: Source,
    pub file: ast::File,
    /// For each `use`, the index of the module that it names. `None` if that was not found.
    pub links: Vec<Option<usize>>,
    pub(crate) errors: Vec<Diagnostic>,
}

impl Module {
    pub fn parse(source: Source) -> Self {
        let (file, errors) = syntax::parse(source.text());
        Module {
            source,
            file,
            links: Vec::new(),
            errors,
        }
    }

    pub fn imports(&self) -> impl Iterator<Item = &ast::Import> {
        self.file.items.iter().filter_map(|item| match &item.kind {
            ItemKind::Import(import) => Some(import),
            _ => None,
        })
    }
}
