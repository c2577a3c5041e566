//! One parsed file, and its links to the files that it imports.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::ast::{self, ItemKind};
use crate::{Diagnostic, Source, syntax};

/// A parsed `.rules` file or `rules!` block.
#[derive(Clone, Debug)]
pub struct Module {
    pub source: Source,
    pub file: Arc<ast::File>,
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
            file: Arc::new(file),
            links: Vec::new(),
            errors,
        }
    }

    /// Parses a text only when it has changed. Every macro call of a crate reads all that it imports,
    /// and a macro runs unoptimized.
    pub fn parse_cached(source: Source) -> Self {
        static LATEST: Mutex<BTreeMap<(String, usize), Module>> = Mutex::new(BTreeMap::new());
        let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
        let place = (source.path().to_owned(), source.line(0));
        match latest.get(&place) {
            Some(known) if known.source.text() == source.text() => known.clone(),
            _ => {
                let module = Self::parse(source);
                latest.insert(place, module.clone());
                module
            }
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
