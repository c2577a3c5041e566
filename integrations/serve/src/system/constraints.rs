//! A table's keys and indexes, as PostgreSQL names and spells them.

use std::collections::HashSet;

use rules::algebra::Direction;
use rules::catalog::{ForeignKey, Table};

use super::directory::{Directory, Entry, OIDS_PER_RELATION, Origin, schema_and_name};
use super::{SearchPath, Served, quoted};

/// An index or a constraint. A key is both, with one number.
pub(super) struct Part {
    pub oid: i64,
    pub name: String,
    pub kind: Kind,
    pub columns: Vec<(usize, Direction)>,
}

#[derive(PartialEq)]
pub(super) enum Kind {
    PrimaryKey,
    Unique,
    Index,
    ForeignKey(ForeignKey),
}

impl Part {
    pub fn is_index(&self) -> bool {
        !matches!(self.kind, Kind::ForeignKey(_))
    }

    pub fn is_key(&self) -> bool {
        matches!(self.kind, Kind::PrimaryKey | Kind::Unique)
    }

    pub fn positions(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().map(|(position, _)| *position)
    }
}

pub(super) fn parts_of(table: &Table, entry: &Entry, directory: &Directory) -> Vec<Part> {
    let part = |positions: &[usize], suffix: &str, kind| {
        let names = positions
            .iter()
            .map(|&at| &*table.columns()[at].name)
            .filter(|_| suffix != "pkey");
        let words: Vec<_> = [&*entry.name]
            .into_iter()
            .chain(names)
            .chain([suffix])
            .collect();
        let columns = positions
            .iter()
            .map(|&at| (at, Direction::ASCENDING))
            .collect();
        Part {
            oid: 0,
            name: words.join("_"),
            kind,
            columns,
        }
    };
    let mut indexes: Vec<_> = table.indexes().iter().collect();
    let mut parts = Vec::new();
    for (at, key) in table.keys().iter().enumerate() {
        let mut own = match at == 0 && table.primary_key().is_some() {
            true => part(key, "pkey", Kind::PrimaryKey),
            false => part(key, "key", Kind::Unique),
        };
        // A source may declare the index behind a key as well.
        let is_behind =
            |index: &&rules::catalog::Index| index.columns.iter().map(|(at, _)| at).eq(key);
        if let Some(index) = indexes
            .iter()
            .position(is_behind)
            .map(|at| indexes.remove(at))
        {
            (own.name, own.columns) = (index.name.to_string(), index.columns.clone());
        }
        parts.push(own);
    }
    parts.extend(indexes.into_iter().map(|index| Part {
        oid: 0,
        name: index.name.to_string(),
        kind: Kind::Index,
        columns: index.columns.clone(),
    }));
    let foreign_keys = table.foreign_keys().iter();
    parts.extend(foreign_keys.map(|key| part(&key.columns, "fkey", Kind::ForeignKey(key.clone()))));
    parts.truncate(OIDS_PER_RELATION as usize - 1);
    let mut names = HashSet::new();
    for (part, number) in parts.iter_mut().zip(1..) {
        part.oid = entry.oid + number;
        while directory.named(&part.name).next().is_some() || !names.insert(part.name.clone()) {
            part.name += &number.to_string();
        }
    }
    parts
}

impl Served {
    pub(super) fn parts<'e>(&self, entry: &'e Entry) -> &'e [Part] {
        self.definition(entry)
            .map_or(&[], |definition| &definition.parts)
    }

    /// The relation with this number; or the part, and its table.
    pub(super) fn numbered(&self, oid: i64) -> Option<(&Entry, Option<&Part>)> {
        let entry = self.directory.owner(oid)?;
        if entry.oid == oid {
            return Some((entry, None));
        }
        Some((
            entry,
            Some(self.parts(entry).iter().find(|part| part.oid == oid)?),
        ))
    }

    /// The table that a foreign key of `entry` refers to.
    pub(super) fn target(&self, entry: &Entry, key: &ForeignKey) -> Option<&Entry> {
        let Origin::Source { at, .. } = entry.origin else {
            return None;
        };
        let (outer, source) = self.database.sources().nth(at)?;
        let (schema, name) = schema_and_name(outer, source, &key.table);
        let namespace = self.directory.namespace_named(&schema);
        let found = namespace.and_then(|namespace| self.directory.find(namespace, &name));
        found.or_else(|| self.directory.find(entry.namespace, &key.table))
    }

    /// Whether a relation, or one of its indexes, is found without its schema.
    pub(super) fn is_visible(&self, path: &SearchPath, entry: &Entry, part: Option<&Part>) -> bool {
        match part {
            Some(_) => self
                .searched(path)
                .any(|namespace| namespace == entry.namespace),
            None => self
                .visible(path, &entry.name)
                .is_some_and(|found| found.oid == entry.oid),
        }
    }

    /// With its schema only if it needs one.
    pub(super) fn spelling(&self, path: &SearchPath, entry: &Entry, part: Option<&Part>) -> String {
        let name = part.map_or(&entry.name, |part| &part.name);
        match self.is_visible(path, entry, part) {
            true => quoted(name),
            false => self.qualified(entry, name),
        }
    }

    pub(super) fn column_name(&self, entry: &Entry, position: usize) -> Option<String> {
        Some(quoted(&self.columns(entry).get(position)?.name))
    }

    fn column_list(&self, entry: &Entry, positions: impl Iterator<Item = usize>) -> Option<String> {
        let names: Option<Vec<_>> = positions.map(|at| self.column_name(entry, at)).collect();
        Some(names?.join(", "))
    }

    pub(super) fn index_definition(&self, entry: &Entry, part: &Part) -> Option<String> {
        let column = |&(position, direction): &(usize, Direction)| {
            let order = match (direction.descending, direction.nulls_first) {
                (false, false) => "",
                (false, true) => " NULLS FIRST",
                (true, true) => " DESC",
                (true, false) => " DESC NULLS LAST",
            };
            Some(self.column_name(entry, position)? + order)
        };
        let columns = part
            .columns
            .iter()
            .map(column)
            .collect::<Option<Vec<_>>>()?
            .join(", ");
        let unique = if part.is_key() { "UNIQUE " } else { "" };
        let (name, table) = (quoted(&part.name), self.qualified(entry, &entry.name));
        part.is_index()
            .then(|| format!("CREATE {unique}INDEX {name} ON {table} USING btree ({columns})"))
    }

    pub(super) fn constraint_definition(
        &self,
        path: &SearchPath,
        entry: &Entry,
        part: &Part,
    ) -> Option<String> {
        let columns = self.column_list(entry, part.positions())?;
        Some(match &part.kind {
            Kind::PrimaryKey => format!("PRIMARY KEY ({columns})"),
            Kind::Unique => format!("UNIQUE ({columns})"),
            Kind::Index => return None,
            Kind::ForeignKey(key) => {
                let target = self.target(entry, key)?;
                let referenced = self.column_list(target, key.referenced.iter().copied())?;
                let target = self.spelling(path, target, None);
                format!("FOREIGN KEY ({columns}) REFERENCES {target}({referenced})")
            }
        })
    }
}
