//! What a script has defined so far, and how its names find that.

use std::sync::Arc;

use rules::__private::NameIndex;
use rules::catalog::{Relation, Schema, Table, View};
use rules::scalar::Functions;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Paths;
use super::cursor::Path;
use super::draft::{ColumnType, Draft, DraftColumn, Reference};
use crate::error::{Result, refuse};
use crate::name::Name;

#[derive(Default)]
pub(super) struct Script<'t> {
    entries: Vec<Entry>,
    /// The full names of the entries.
    names: NameIndex,
    /// The schema that `SET search_path` has put first, unless that is the default one.
    pub search_path: Option<Arc<str>>,
    pub index_names: FxHashSet<Arc<str>>,
    pub domains: FxHashMap<String, ColumnType>,
    pub row_types: FxHashMap<String, Vec<DraftColumn>>,
    /// The types that have been met, by their text.
    pub types: FxHashMap<&'t str, ColumnType>,
    /// Whether the script has syntax that only SQLite has.
    pub is_sqlite: bool,
    pub is_dump: bool,
    /// Where custom types are found, if not among the built-in ones.
    pub functions: Option<&'t Functions>,
}

struct Entry {
    path: Path,
    definition: Definition,
}

pub(super) enum Definition {
    Table(Draft),
    View(View),
    /// A view that has been dropped.
    Gone,
}

pub(super) fn is_default_schema(name: &str) -> bool {
    matches!(name, "public" | "main")
}

impl Script<'_> {
    /// The name behind its schema, unless that is the default one.
    pub fn full_name(&self, path: &Path) -> String {
        let written = path.schema.as_ref().map(|schema| &schema.text);
        match written.or(self.search_path.as_ref()) {
            Some(schema) if !is_default_schema(schema) => format!("{schema}.{}", path.name.text),
            _ => path.name.text.to_string(),
        }
    }

    pub fn find(&self, path: &Path) -> Option<usize> {
        self.names.find(&self.full_name(path)).or_else(|| {
            // A script by hand may name a table's schema in one place, and not in another.
            let at = self.names.resolve(&path.name.text).ok()??;
            (path.schema.is_none() || self.entries[at].path.schema.is_none()).then_some(at)
        })
    }

    fn position(&self, path: &Path) -> Result<usize> {
        let unknown = || path.name.unknown("table", self.names.names());
        self.find(path).ok_or_else(unknown)
    }

    /// The table of this name, or nothing if it is a view.
    pub fn draft(&mut self, path: &Path) -> Result<Option<&mut Draft>> {
        let at = self.position(path)?;
        Ok(match &mut self.entries[at].definition {
            Definition::Table(draft) => Some(draft),
            _ => None,
        })
    }

    pub fn define(&mut self, path: Path, may_exist: bool, definition: Definition) -> Result<()> {
        let name = self.full_name(&path);
        match self.names.exact(&name) {
            Some(at) if matches!(self.entries[at].definition, Definition::Gone) => {
                self.entries[at] = Entry { path, definition };
            }
            Some(_) if may_exist => {}
            Some(_) => return Err(path.name.error(format!("{} is defined twice", path.name))),
            None => {
                self.names.push(name);
                self.entries.push(Entry { path, definition });
            }
        }
        Ok(())
    }

    /// The view of exactly this name.
    pub fn view(&mut self, path: &Path) -> Option<&mut View> {
        let at = self.names.exact(&self.full_name(path))?;
        match &mut self.entries[at].definition {
            Definition::View(view) => Some(view),
            _ => None,
        }
    }

    /// pg_dump --clean makes views in order to drop them.
    pub fn drop_named(&mut self, path: &Path) -> Result<()> {
        let at = self.names.exact(&self.full_name(path));
        let is_kept = match at.map(|at| &mut self.entries[at].definition) {
            Some(Definition::Table(_)) => true,
            Some(view) => {
                *view = Definition::Gone;
                false
            }
            None => self.index_names.contains(&path.name.text),
        };
        refuse([(
            is_kept,
            "dropping a table or an index that the same script has created",
        )])
    }

    pub fn finish(self) -> Result<(Schema, Paths)> {
        let own_names = self.own_names();
        let (mut schema, mut paths, mut views) = (Schema::default(), Paths::default(), Vec::new());
        let named = self.names.names().iter().zip(&own_names);
        for (entry, (full_name, own_name)) in self.entries.iter().zip(named) {
            let bare = &*entry.path.name.text;
            if let Some(home) = full_name
                .strip_suffix(bare)
                .and_then(|own| own.strip_suffix('.'))
            {
                let parts = vec![home.to_owned(), bare.to_owned()];
                paths.extend([full_name, *own_name].map(|name| (name.to_owned(), parts.clone())));
            }
            match &entry.definition {
                Definition::Table(draft) => {
                    let table = self.table(draft, own_name, &entry.path.name, &own_names)?;
                    schema.add_as(full_name, Relation::Table(table));
                }
                Definition::View(view) => {
                    let mut view = view.clone();
                    view.name = (*own_name).into();
                    views.push((full_name, view));
                }
                Definition::Gone => {}
            }
        }
        for (full_name, view) in views {
            schema.add_as(full_name, Relation::View(view));
        }
        Ok((schema, paths))
    }

    /// The name by which plans, foreign keys, statistics and files know each entry. It has the
    /// schema only where that is needed to tell two apart.
    fn own_names(&self) -> Vec<&str> {
        let entries = self.entries.iter().enumerate();
        let own_names = entries.map(|(at, entry)| {
            let short = &*entry.path.name.text;
            match self.names.resolve(short) {
                Ok(Some(found)) if found == at => short,
                _ => &self.names.names()[at],
            }
        });
        own_names.collect()
    }

    fn table(&self, draft: &Draft, name: &str, place: &Name, own_names: &[&str]) -> Result<Table> {
        let mut table = draft.builder(name, self.is_sqlite);
        // SQLite enforces foreign keys only on request.
        let holds = !self.is_sqlite && !draft.has_heirs;
        for reference in draft.references.iter().filter(|_| holds) {
            if let Some((at, key)) = self.target(reference)? {
                table = table.foreign_key(&reference.columns[..], own_names[at], key);
            }
        }
        table.build().map_err(|error| place.error(error))
    }

    /// The entry and the key that a foreign key refers to, if that can be trusted.
    fn target(&self, reference: &Reference) -> Result<Option<(usize, Vec<usize>)>> {
        if self.is_dump && self.find(&reference.table).is_none() {
            return Ok(None);
        }
        let at = self.position(&reference.table)?;
        match &self.entries[at].definition {
            Definition::Table(target) if !target.has_heirs => {
                Ok(Some((at, target.referenced_key(reference)?)))
            }
            _ => Ok(None),
        }
    }
}
