//! Checks the changes to a table before any is made.

use std::sync::Arc;

use rules::catalog::{ForeignKey, Table, TableColumn};
use rules::scalar::{DataType, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::contents::{Contents, key_of};
use crate::error::{Error, Result};
use crate::source::check_width;
use crate::{Change, Row};

type Edits = Vec<(Option<usize>, Option<Row>)>;

/// The edits that make `changes`, if all tables obey their constraints after the last of them.
pub(super) fn checked(
    all: &[Arc<Contents>],
    own: &Contents,
    changes: Vec<Change>,
) -> Result<Edits> {
    let (mut finder, mut edits) = (Finder::new(own), Edits::new());
    for change in changes {
        let old = change.old.map(|row| finder.take(&row)).transpose()?;
        let new = change.new.map(|row| fitted(&own.table, row)).transpose()?;
        edits.push((old, new));
    }
    let after = After::new(own, &edits, finder.taken)?;
    for reference in own.table.foreign_keys() {
        after.check_partners(all, reference)?;
    }
    for other in all {
        let references = other.table.foreign_keys().iter();
        for reference in references.filter(|key| refers_to(key, &own.table)) {
            after.check_referrers(other, reference)?;
        }
    }
    Ok(edits)
}

fn refers_to(reference: &ForeignKey, table: &Table) -> bool {
    reference.table.eq_ignore_ascii_case(table.name())
}

fn violation(table: &Table, cause: std::fmt::Arguments<'_>) -> Error {
    Error::Constraint(format!("table {table}: {cause}"))
}

/// As in `(id) = (7)`.
fn spelt(table: &Table, columns: &[usize], values: &[Value]) -> String {
    let names: Vec<_> = columns
        .iter()
        .map(|&at| &*table.columns()[at].name)
        .collect();
    let values: Vec<_> = values.iter().map(|own| own.as_sql().to_string()).collect();
    format!("({}) = ({})", names.join(", "), values.join(", "))
}

fn fitted(table: &Table, row: Row) -> Result<Row> {
    check_width(table, row.len())?;
    let fit = |(value, column): (Value, &TableColumn)| {
        let (name, data_type) = (&column.name, column.data_type);
        if value.is_null() && !column.nullable {
            return Err(violation(table, format_args!("{name} must not be NULL")));
        }
        // Only spaces may be cut.
        if let (Value::Text(text), DataType::Text(Some(length))) = (&value, data_type)
            && text.trim_end_matches(' ').chars().count() > length as usize
        {
            let cause = format_args!("a value of {name} is too long for {data_type}");
            return Err(violation(table, cause));
        }
        Ok(value.cast(data_type)?)
    };
    row.into_iter().zip(table.columns()).map(fit).collect()
}

/// Finds rows by their values, each once.
struct Finder<'a> {
    contents: &'a Contents,
    taken: FxHashSet<usize>,
    /// The positions of equal rows. It is made for the first row that no key finds.
    equal: Option<FxHashMap<&'a Row, Vec<usize>>>,
}

impl<'a> Finder<'a> {
    fn new(contents: &'a Contents) -> Self {
        Self {
            contents,
            taken: FxHashSet::default(),
            equal: None,
        }
    }

    fn take(&mut self, row: &Row) -> Result<usize> {
        let contents = self.contents;
        let is_same = |&at: &usize| {
            let mut pairs = contents.rows[at].iter().zip(row);
            pairs.all(|(a, b)| a.is_identical(b))
        };
        let mut keys = contents.table.keys().iter().zip(0..);
        let found = match keys.find_map(|(columns, key)| Some((key, key_of(row, columns)?))) {
            Some((key, values)) => contents.find(key, &values).filter(is_same),
            None => {
                let equal = self.equal.get_or_insert_with(|| {
                    let mut equal = FxHashMap::<_, Vec<_>>::default();
                    for (at, row) in contents.rows.iter().enumerate() {
                        equal.entry(row).or_default().push(at);
                    }
                    equal
                });
                let equal = equal.get_mut(row);
                equal.and_then(|left| Some(left.swap_remove(left.iter().rposition(is_same)?)))
            }
        };
        let found = found.filter(|&at| self.taken.insert(at));
        found.ok_or_else(|| Error::Conflict(contents.table.to_string()))
    }
}

/// A table as it would be after some edits.
struct After<'a> {
    contents: &'a Contents,
    edits: &'a Edits,
    removed: FxHashSet<usize>,
}

impl<'a> After<'a> {
    /// Fails if two rows would agree on a key.
    fn new(contents: &'a Contents, edits: &'a Edits, removed: FxHashSet<usize>) -> Result<Self> {
        let (after, table) = (
            Self {
                contents,
                edits,
                removed,
            },
            &contents.table,
        );
        for (key, columns) in table.keys().iter().enumerate() {
            let mut seen = FxHashSet::default();
            for values in after.added().filter_map(|row| key_of(row, columns)) {
                let stays = |at| !after.removed.contains(&at);
                if contents.find(key, &values).is_some_and(stays) || !seen.insert(values.clone()) {
                    let key = spelt(table, columns, &values);
                    return Err(violation(table, format_args!("two rows would have {key}")));
                }
            }
        }
        Ok(after)
    }

    fn added(&self) -> impl Iterator<Item = &Row> {
        self.edits.iter().filter_map(|(_, row)| row.as_ref())
    }

    fn added_keys(&self, columns: &[usize]) -> FxHashSet<Row> {
        self.added()
            .filter_map(|row| key_of(row, columns))
            .collect()
    }

    /// Fails if a new value of `reference` has no partner.
    fn check_partners(&self, all: &[Arc<Contents>], reference: &ForeignKey) -> Result<()> {
        let (table, columns) = (&self.contents.table, &reference.columns);
        let is_own = refers_to(reference, table);
        let other = all.iter().find(|other| refers_to(reference, &other.table));
        let added = is_own.then(|| self.added_keys(&reference.referenced));
        let has_partner = |values: &Row| {
            let other = other?;
            let typed = |(&at, value): (&usize, &Value)| {
                let data_type = other.table.columns().get(at)?.data_type.base();
                Some((at, value.cast(data_type).ok()?))
            };
            let fixed = reference.referenced.iter().zip(values).map(typed);
            let found = other.candidate(&fixed.collect::<Option<Vec<_>>>()?)?;
            let stays = |&at: &usize| {
                !(is_own && self.removed.contains(&at))
                    && key_of(&other.rows[at], &reference.referenced).is_some()
            };
            found.filter(stays)
        };
        for (old, new) in self.edits {
            let before = old.and_then(|at| key_of(&self.contents.rows[at], columns));
            if let Some(values) = new.as_ref().and_then(|row| key_of(row, columns))
                && before.as_ref() != Some(&values)
                && !added.as_ref().is_some_and(|added| added.contains(&values))
                && has_partner(&values).is_none()
            {
                let (key, other) = (spelt(table, columns, &values), &reference.table);
                let cause = format_args!("{key} has no partner in a table {other} of its source");
                return Err(violation(table, cause));
            }
        }
        Ok(())
    }

    /// Fails if a row of `other` would lose its partner.
    fn check_referrers(&self, other: &Contents, reference: &ForeignKey) -> Result<()> {
        let (table, columns) = (&self.contents.table, &reference.referenced);
        let removed = self.removed.iter().map(|&at| &self.contents.rows[at]);
        let mut gone: FxHashSet<_> = removed.filter_map(|row| key_of(row, columns)).collect();
        for values in self.added().filter_map(|row| key_of(row, columns)) {
            gone.remove(&values);
        }
        if gone.is_empty() {
            return Ok(());
        }
        let is_own = other.table == *table;
        let rows = other.rows.iter().zip(0..);
        let rows = rows.filter(|(_, at)| !(is_own && self.removed.contains(at)));
        let rows = rows
            .map(|(row, _)| row)
            .chain(self.added().filter(|_| is_own));
        let typed = |values: Row| {
            let types = columns
                .iter()
                .map(|&at| table.columns()[at].data_type.base());
            let typed = values
                .iter()
                .zip(types)
                .map(|(value, to)| value.cast(to).ok());
            typed.collect::<Option<Row>>()
        };
        let mut referring = rows.filter_map(|row| typed(key_of(row, &reference.columns)?));
        referring
            .find(|values| gone.contains(values))
            .map_or(Ok(()), |values| {
                let (key, other) = (spelt(table, columns, &values), &other.table);
                Err(violation(
                    table,
                    format_args!("{other} still refers to {key}"),
                ))
            })
    }
}
