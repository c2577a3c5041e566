//! The rows of `pg_catalog`. A table that is not named here is empty, as there are no such things.

use rules::catalog::Relation;
use rules::scalar::Value;

use super::Served;
use super::constraints::{Kind, Part};
use super::directory::Entry;
use super::identifiers::{Int2Vector, Oid, Procedure};
use super::source::Listing;
use crate::context::Context;
use crate::types::{WireType, modifier};

type Lister = fn(&Served, &Entry, &mut Listing<'_>);

/// The one role, which is the session's user.
pub(super) const ROLE: i64 = 10;
const HEAP: i64 = 2;
const BTREE: i64 = 403;
const OPERATOR_CLASS: i64 = 10_000;
pub(super) const DEFAULT_COLLATION: i64 = 100;

fn oid(number: impl Into<i64>) -> Value {
    Oid(number.into()).into()
}

fn count(number: usize) -> Value {
    Value::Int(number as i64)
}

/// Columns are numbered from one.
fn column_numbers(positions: impl Iterator<Item = usize>) -> Value {
    Value::array(positions.map(|position| count(position + 1)))
}

fn collation(wire: WireType) -> Value {
    oid(if wire.scalar.category == "S" {
        DEFAULT_COLLATION
    } else {
        0
    })
}

/// For a table that has rows for each relation: the column with its or its part's number, and those rows.
pub(super) fn by_relation(table: &str) -> Option<(&'static str, Lister)> {
    Some(match table {
        "pg_class" => ("oid", classes),
        "pg_attribute" => ("attrelid", attributes),
        "pg_attrdef" => ("adrelid", defaults),
        "pg_index" => ("indrelid", indexes),
        "pg_constraint" => ("conrelid", constraints),
        _ => return None,
    })
}

fn classes(served: &Served, entry: &Entry, listing: &mut Listing<'_>) {
    let namespace = served.directory.schema_of(entry).oid;
    // A list of tables should not have to read every file, or ask a server about every table.
    let needs_definition = listing.admits("relkind", "i".into())
        || ["reltuples", "relhasindex", "relhastriggers"]
            .iter()
            .any(|column| listing.reads(column));
    let known = served.is_view(entry).filter(|_| !needs_definition);
    let definition = known.is_none().then(|| served.definition(entry)).flatten();
    let parts = definition.map_or(&[][..], |own| &own.parts);
    let (kind, method, rows) = match (definition.map(|own| &own.relation), known) {
        (Some(Relation::View(_)), _) | (_, Some(true)) => ("v", 0, None),
        (Some(Relation::Table(table)), _) => ("r", HEAP, table.statistics().rows),
        _ => ("r", HEAP, None),
    };
    listing.add(&[
        ("oid", oid(entry.oid)),
        ("relname", entry.name.as_str().into()),
        ("relnamespace", oid(namespace)),
        ("relam", oid(method)),
        ("relkind", kind.into()),
        ("reltuples", rows.unwrap_or(-1.0).into()),
        ("relhasindex", parts.iter().any(Part::is_index).into()),
        // PostgreSQL checks foreign keys by triggers, so psql looks for them only where there may be any.
        (
            "relhastriggers",
            parts.iter().any(|part| part.kind != Kind::Index).into(),
        ),
    ]);
    for index in parts.iter().filter(|part| part.is_index()) {
        listing.add(&[
            ("oid", oid(index.oid)),
            ("relname", index.name.as_str().into()),
            ("relnamespace", oid(namespace)),
            ("relam", oid(BTREE)),
            ("relkind", "i".into()),
        ]);
    }
}

fn attributes(served: &Served, entry: &Entry, listing: &mut Listing<'_>) {
    let columns = served.columns(entry);
    let indexes = served.parts(entry).iter().filter(|part| part.is_index());
    let of_indexes = indexes.map(|index| (index.oid, index.positions().collect()));
    for (owner, positions) in [(entry.oid, Vec::from_iter(0..columns.len()))]
        .into_iter()
        .chain(of_indexes)
    {
        for (number, column) in (1..).zip(positions.iter().filter_map(|&at| columns.get(at))) {
            let (wire, is_own) = (WireType::of(column.data_type), owner == entry.oid);
            listing.add(&[
                ("attrelid", oid(owner)),
                ("attname", Value::Text(column.name.clone())),
                ("attnum", count(number)),
                ("atttypid", oid(wire.oid())),
                ("atttypmod", modifier(column.data_type).into()),
                ("attlen", i32::from(wire.length()).into()),
                ("attndims", i32::from(wire.is_array).into()),
                ("attnotnull", (is_own && !column.is_nullable).into()),
                ("atthasdef", (is_own && column.default.is_some()).into()),
                ("attcollation", collation(wire)),
            ]);
        }
    }
}

fn defaults(served: &Served, entry: &Entry, listing: &mut Listing<'_>) {
    for (number, column) in (1..).zip(served.columns(entry)) {
        if let Some(default) = &column.default {
            listing.add(&[
                ("oid", oid(entry.oid + number)),
                ("adrelid", oid(entry.oid)),
                ("adnum", number.into()),
                ("adbin", Value::Text(default.clone())),
            ]);
        }
    }
}

fn indexes(served: &Served, entry: &Entry, listing: &mut Listing<'_>) {
    for index in served.parts(entry).iter().filter(|part| part.is_index()) {
        let options = index
            .columns
            .iter()
            .map(|(_, order)| i16::from(order.descending) | i16::from(order.nulls_first) << 1);
        listing.add(&[
            ("indexrelid", oid(index.oid)),
            ("indrelid", oid(entry.oid)),
            ("indnatts", count(index.columns.len())),
            ("indnkeyatts", count(index.columns.len())),
            ("indisunique", index.is_key().into()),
            ("indisprimary", (index.kind == Kind::PrimaryKey).into()),
            (
                "indkey",
                Int2Vector(index.positions().map(|at| (at + 1) as i16).collect()).into(),
            ),
            (
                "indclass",
                Value::array(index.positions().map(|_| oid(OPERATOR_CLASS))),
            ),
            ("indoption", Int2Vector(options.collect()).into()),
        ]);
    }
}

fn constraints(served: &Served, entry: &Entry, listing: &mut Listing<'_>) {
    for part in served.parts(entry) {
        let mut cells = vec![
            ("oid", oid(part.oid)),
            ("conname", part.name.as_str().into()),
            ("connamespace", oid(served.directory.schema_of(entry).oid)),
            ("conrelid", oid(entry.oid)),
            ("conkey", column_numbers(part.positions())),
        ];
        match &part.kind {
            Kind::PrimaryKey => {
                cells.extend([("contype", "p".into()), ("conindid", oid(part.oid))])
            }
            Kind::Unique => cells.extend([("contype", "u".into()), ("conindid", oid(part.oid))]),
            Kind::ForeignKey(key) if let Some(target) = served.target(entry, key) => {
                let is_referenced = |own: &&Part| {
                    own.is_key()
                        && own.columns.len() == key.referenced.len()
                        && own.positions().all(|at| key.referenced.contains(&at))
                };
                let index = served.parts(target).iter().find(is_referenced);
                cells.extend([
                    ("contype", "f".into()),
                    ("conindid", oid(index.map_or(0, |index| index.oid))),
                    ("confrelid", oid(target.oid)),
                    ("confkey", column_numbers(key.referenced.iter().copied())),
                    ("confupdtype", "a".into()),
                    ("confdeltype", "a".into()),
                    ("confmatchtype", "s".into()),
                ]);
            }
            _ => continue,
        }
        listing.add(&cells);
    }
}

/// The rows of any other table.
pub(super) fn list(table: &str, context: &Context, listing: &mut Listing<'_>) {
    match table {
        "pg_namespace" => {
            for namespace in &context.served.directory.namespaces {
                listing.add(&[
                    ("oid", oid(namespace.oid)),
                    ("nspname", namespace.name.as_str().into()),
                ]);
            }
        }
        "pg_type" => WireType::all().for_each(|wire| listing.add(&type_row(wire))),
        "pg_am" => {
            listing.add(&[
                ("oid", oid(HEAP)),
                ("amname", "heap".into()),
                ("amtype", "t".into()),
            ]);
            listing.add(&[
                ("oid", oid(BTREE)),
                ("amname", "btree".into()),
                ("amtype", "i".into()),
            ]);
        }
        "pg_collation" => listing.add(&[("oid", oid(DEFAULT_COLLATION))]),
        "pg_opclass" => listing.add(&[("oid", oid(OPERATOR_CLASS)), ("opcmethod", oid(BTREE))]),
        "pg_tablespace" => listing.add(&[]),
        "pg_database" => listing.add(&[("datname", context.database.as_str().into())]),
        "pg_roles" => listing.add(&[
            ("oid", oid(ROLE)),
            ("rolname", context.user.as_str().into()),
        ]),
        "pg_settings" => {
            for (name, value) in context.settings.borrow().all() {
                listing.add(&[("name", name.into()), ("setting", value.into())]);
            }
        }
        _ => {}
    }
}

fn type_row(wire: WireType) -> [(&'static str, Value); 9] {
    let scalar = wire.scalar;
    let (name, category, element, array, input) = match wire.is_array {
        true => (
            format!("_{}", scalar.name),
            "A",
            scalar.oid,
            0,
            "array_in".to_owned(),
        ),
        false => (
            scalar.name.to_owned(),
            scalar.category,
            0,
            scalar.array_oid,
            format!("{}in", scalar.name),
        ),
    };
    [
        ("oid", oid(wire.oid())),
        ("typname", name.into()),
        ("typlen", i32::from(wire.length()).into()),
        ("typbyval", (1..=8).contains(&wire.length()).into()),
        ("typcategory", category.into()),
        ("typelem", oid(element)),
        ("typarray", oid(array)),
        ("typinput", Procedure(input).into()),
        ("typcollation", collation(wire)),
    ]
}
