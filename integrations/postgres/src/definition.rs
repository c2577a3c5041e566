//! Tables from the server's catalogs. Rules trust what is declared, so only what the server enforces on
//! all visible rows is.

use std::collections::HashSet;

use postgres::SimpleQueryRow;
use ruleplan_sql::generate::{Dialect, Postgres};
use rules::algebra::Direction;
use rules::catalog::{Table, TableBuilder};

use crate::Result;
use crate::server::Strings;
use crate::transaction::{Transaction, cell};
use crate::types::{self, Reading};

/// A table or view, by its schema and its name there.
pub(crate) struct Listed {
    pub schema: String,
    pub name: String,
}

/// What a statement needs to know of a table.
pub(crate) struct Definition {
    /// Its quoted, qualified name.
    pub sql: String,
    pub columns: Vec<StoredAs>,
}

#[derive(Clone, Copy)]
pub(crate) struct StoredAs {
    pub reading: Reading,
    pub has_own_collation: bool,
}

impl Listed {
    /// Its name in queries. That has no schema if it is `public`, unless it would then look like one.
    pub fn full_name(&self) -> String {
        match self.schema == "public" && !self.name.contains('.') {
            true => self.name.clone(),
            false => format!("{}.{}", self.schema, self.name),
        }
    }

    pub fn sql(&self) -> String {
        format!(
            "{}.{}",
            Postgres.identifier(&self.schema),
            Postgres.identifier(&self.name)
        )
    }
}

pub(crate) fn text(row: &SimpleQueryRow, at: usize) -> &str {
    cell(row, at).unwrap_or_default()
}

fn is_true(row: &SimpleQueryRow, at: usize) -> bool {
    text(row, at) == "t"
}

/// The numbers in an array or a vector.
fn numbers(text: &str) -> Vec<i32> {
    text.split([' ', ',', '{', '}'])
        .filter_map(|number| number.parse().ok())
        .collect()
}

pub(crate) fn list(transaction: &Transaction) -> Result<Vec<Listed>> {
    let rows = transaction.run(
        "SELECT nspname, relname FROM pg_catalog.pg_class c \
         JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace \
         WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^pg_' \
         AND nspname <> 'information_schema' AND pg_catalog.has_schema_privilege(n.oid, 'USAGE') \
         ORDER BY 1, 2",
    )?;
    let listed = |row| Listed {
        schema: text(row, 0).to_owned(),
        name: text(row, 1).to_owned(),
    };
    Ok(rows.iter().map(listed).collect())
}

pub(crate) fn strings(transaction: &Transaction) -> Result<Strings> {
    // Servers before 15 have no `datlocprovider`.
    let rows = transaction.run(
        "SELECT pg_catalog.pg_encoding_to_char(encoding), datcollate IN ('C', 'POSIX') \
         AND coalesce(pg_catalog.to_jsonb(d) ->> 'datlocprovider', 'c') = 'c' \
         FROM pg_catalog.pg_database d WHERE datname = pg_catalog.current_database()",
    )?;
    Ok(rows.first().map_or_else(Strings::default, |row| Strings {
        have_same_bytes: matches!(text(row, 0), "UTF8" | "SQL_ASCII"),
        have_same_characters: text(row, 0) == "UTF8",
        sort_by_bytes: is_true(row, 1),
    }))
}

pub(crate) fn read(
    transaction: &Transaction,
    listed: &Listed,
) -> Result<(TableBuilder, Definition)> {
    let (schema, name) = (
        Postgres.string(&listed.schema),
        Postgres.string(&listed.name),
    );
    // The constraints of a table do not hold of its heirs, and nothing checks those of a foreign one.
    let found = transaction.run(&format!(
        "SELECT c.oid, relkind IN ('r', 'p', 'm') AND NOT EXISTS (SELECT FROM pg_catalog.pg_inherits \
           WHERE inhparent = c.oid AND relkind <> 'p') \
         FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace \
         WHERE nspname = {schema} AND relname = {name}"
    ))?;
    let found = found
        .first()
        .and_then(|row| Some((text(row, 0).parse::<u32>().ok()?, is_true(row, 1))));
    let gone = || {
        transaction
            .server
            .fault(format_args!("{} is no longer there", listed.full_name()))
    };
    let (oid, is_enforced) = found.ok_or_else(gone)?;

    // A domain has the type below it.
    let rows = transaction.run(&format!(
        "WITH RECURSIVE own(number, type, modifier) AS ( \
           SELECT attnum, atttypid, atttypmod FROM pg_catalog.pg_attribute \
           WHERE attrelid = {oid} AND attnum > 0 AND NOT attisdropped \
           UNION ALL SELECT number, typbasetype, typtypmod FROM own \
           JOIN pg_catalog.pg_type t ON t.oid = type AND typtype = 'd') \
         SELECT number, attname, type, modifier, attcollation NOT IN (0, 100), attnotnull AND NOT EXISTS ( \
           SELECT FROM pg_catalog.pg_constraint WHERE conrelid = {oid} AND contype = 'n' \
           AND NOT convalidated AND attnum = ANY (conkey)) \
         FROM own JOIN pg_catalog.pg_type t ON t.oid = type AND typtype <> 'd' \
         JOIN pg_catalog.pg_attribute ON attrelid = {oid} AND attnum = number ORDER BY number"
    ))?;
    let (mut table, mut columns) = (Table::builder(&listed.full_name()), Vec::new());
    for row in &rows {
        let (own, modifier) = (text(row, 2).parse(), text(row, 3).parse());
        let (data_type, reading) = types::of_column(own.unwrap_or(0), modifier.unwrap_or(-1));
        table = match is_enforced && is_true(row, 5) {
            true => table.required_column(text(row, 1), data_type),
            false => table.column(text(row, 1), data_type),
        };
        columns.push(StoredAs {
            reading,
            has_own_collation: is_true(row, 4),
        });
    }
    let position = |number: &i32| {
        rows.iter()
            .position(|row| text(row, 0).parse() == Ok(*number))
    };
    if is_enforced {
        table = with_indexes(transaction, table, oid, &position)?;
        // A key may be matched by an equality other than that of what is read.
        let is_plain = |at: &usize| {
            columns[*at].reading != Reading::Printed && !columns[*at].has_own_collation
        };
        table = with_foreign_keys(transaction, table, oid, &|number| {
            position(number).filter(is_plain)
        })?;
    }
    Ok((
        table,
        Definition {
            sql: listed.sql(),
            columns,
        },
    ))
}

type Position<'a> = &'a dyn Fn(&i32) -> Option<usize>;

fn with_indexes(
    transaction: &Transaction,
    mut table: TableBuilder,
    oid: u32,
    position: Position<'_>,
) -> Result<TableBuilder> {
    let rows = transaction.run(&format!(
        "SELECT relname, indkey, indoption, indisunique, indisprimary FROM pg_catalog.pg_index \
         JOIN pg_catalog.pg_class c ON c.oid = indexrelid JOIN pg_catalog.pg_am m ON m.oid = relam \
         WHERE indrelid = {oid} AND indisvalid AND indpred IS NULL AND amname = 'btree' ORDER BY 1"
    ))?;
    let mut keys = HashSet::new();
    for row in &rows {
        // Included columns have no option, and an expression has no position.
        let (numbers, options) = (numbers(text(row, 1)), numbers(text(row, 2)));
        let column = |(number, option): (&i32, &i32)| {
            let (descending, nulls_first) = (option & 1 != 0, option & 2 != 0);
            Some((
                position(number)?,
                Direction {
                    descending,
                    nulls_first,
                },
            ))
        };
        let columns: Vec<_> = numbers.iter().zip(&options).map_while(column).collect();
        let key: Vec<_> = columns.iter().map(|column| column.0).collect();
        let is_whole = !key.is_empty() && key.len() == options.len();
        if is_whole && is_true(row, 4) {
            table = table.primary_key(key);
        } else if is_whole && is_true(row, 3) && keys.insert(key.clone()) {
            table = table.unique(key);
        }
        if !columns.is_empty() {
            table = table.index(text(row, 0), columns);
        }
    }
    Ok(table)
}

fn with_foreign_keys(
    transaction: &Transaction,
    mut table: TableBuilder,
    oid: u32,
    position: Position<'_>,
) -> Result<TableBuilder> {
    // Row security may hide a partner. A key to a partitioned table has a part for each partition.
    let rows = transaction.run(&format!(
        "SELECT nspname, relname, conkey, confkey, ARRAY(SELECT attnum FROM pg_catalog.pg_attribute \
           WHERE attrelid = confrelid AND attnum > 0 AND NOT attisdropped ORDER BY 1) \
         FROM pg_catalog.pg_constraint JOIN pg_catalog.pg_class c ON c.oid = confrelid \
         JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace \
         WHERE conrelid = {oid} AND contype = 'f' AND convalidated AND conparentid = 0 \
         AND NOT relrowsecurity AND (relkind = 'p' OR NOT relhassubclass) AND NOT EXISTS ( \
           SELECT FROM ROWS FROM (pg_catalog.unnest(conkey), pg_catalog.unnest(confkey)) AS pair(own, other) \
           JOIN pg_catalog.pg_attribute a ON a.attrelid = conrelid AND a.attnum = own \
           JOIN pg_catalog.pg_attribute b ON b.attrelid = confrelid AND b.attnum = other \
           WHERE a.attcollation <> b.attcollation OR a.atttypid <> b.atttypid \
           AND NOT (a.atttypid IN (20, 21, 23) AND b.atttypid IN (20, 21, 23))) \
         ORDER BY conname"
    ))?;
    for row in &rows {
        let (schema, name) = (text(row, 0).to_owned(), text(row, 1).to_owned());
        let there = numbers(text(row, 4));
        let own: Option<Vec<_>> = numbers(text(row, 2)).iter().map(position).collect();
        let find = |number| there.iter().position(|other| *other == number);
        let referenced: Option<Vec<_>> = numbers(text(row, 3)).into_iter().map(find).collect();
        if let Some((own, referenced)) = own.zip(referenced) {
            table = table.foreign_key(own, &Listed { schema, name }.full_name(), referenced);
        }
    }
    Ok(table)
}
