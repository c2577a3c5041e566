//! One parsed file, and its links to the files that it imports.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use crate::ast::{self, ItemKind};
use crate::{Diagnostic, Source, syntax};

/// How many syntax trees a thread remembers.
const MAX_REMEMBERED: usize = 256;

/// A parsed `.rules` file or `rules!` block.
#[derive(Debug)]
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

    /// Like [`parse`](Self::parse), for a text that comes again: each macro call of a crate needs
    /// the trees of all that it imports, and parsing is most of its time.
    pub fn parse_once(source: Source) -> Self {
        type Parsed = (Arc<ast::File>, Vec<Diagnostic>);
        thread_local!(static BY_TEXT: RefCell<HashMap<String, Parsed>> = RefCell::default());
        let (file, errors) = BY_TEXT.with_borrow_mut(|known| {
            if known.len() >= MAX_REMEMBERED {
                known.clear();
            }
            let parsed = known.entry(source.text().to_owned()).or_insert_with(|| {
                let (file, errors) = syntax::parse(source.text());
                (Arc::new(file), errors)
            });
            parsed.clone()
        });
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
