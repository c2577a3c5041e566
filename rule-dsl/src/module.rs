//! One parsed file, and its links to the files that it imports.

use crate::ast::{self, ItemKind};
use crate::{Diagnostic, Source, syntax};

/// A parsed `.rules` file or `rules!` block.
#[derive(Debug)]
pub struct Module {
    pub source: Source,
    pub file: ast::File,
    /// For each `use`, the index of the module that it names. `None` if that was not found.
    /// One more link leads to the macro call before this one, if its Rust module has any.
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

    /// The module of the macro call before this one.
    pub fn previous(&self) -> Option<Option<usize>> {
        self.links.get(self.imports().count()).copied()
    }

    pub fn imports(&self) -> impl Iterator<Item = &ast::Import> {
        self.file.items.iter().filter_map(|item| match &item.kind {
            ItemKind::Import(import) => Some(import),
            _ => None,
        })
    }
}
