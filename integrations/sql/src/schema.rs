//! Reads `CREATE` statements into tables and views.
//!
//! Rules trust constraints, so one that need not hold of every row (`NOT VALID`, `NOT ENFORCED`, a
//! partial index) is left out. So is whatever concerns only writing or storing rows.

use std::sync::Arc;

use rules::__private::find_named;
use rules::algebra::Direction;
use rules::catalog::{Relation, Schema, Table, TableBuilder, View};
use rules::scalar::DataType;
use sqlparser::ast::{self, AlterTableOperation, ColumnOption, Statement, TableConstraint};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Span, TokenWithSpan};

use crate::bind::direction;
use crate::error::{Error, Result, excerpt, refuse};
use crate::name::Name;
use crate::syntax::{Source, keyword, offset_of};
use crate::types::{check_collation, data_type};

/// The tables and views that a script of `CREATE TABLE`, `CREATE INDEX`, `CREATE VIEW` and
/// `ALTER TABLE ... ADD` statements defines, each kind in the script's order.
///
/// ```
/// let schema = ruleplan_sql::read_schema(
///     "CREATE TABLE team (id INT PRIMARY KEY);
///      CREATE TABLE player (name TEXT NOT NULL, team INT REFERENCES team);",
/// )?;
/// assert_eq!(&*schema.table("player").unwrap().foreign_keys()[0].table, "team");
/// # Ok::<(), ruleplan_sql::Error>(())
/// ```
pub fn read_schema(sql: &str) -> Result<Schema, Error> {
    Source::read(sql, |source| {
        let text = source.text;
        let mut script = Script::default();
        while let Some((statement, tokens)) = source.statement()? {
            let start = tokens.first().map_or(Span::empty(), |token| token.span);
            let added = script.add(&statement, text, &tokens);
            added.map_err(|error| error.at(start))?;
        }
        script.finish()
    })
}

#[derive(Default)]
struct Script {
    tables: Vec<Draft>,
    views: Vec<View>,
}

struct Draft {
    name: Name,
    /// Each with whether it is `NOT NULL`.
    columns: Vec<(Name, DataType, bool)>,
    primary_key: Vec<usize>,
    unique_keys: Vec<Vec<usize>>,
    references: Vec<Reference>,
    indexes: Vec<(Arc<str>, IndexColumns)>,
}

type IndexColumns = Vec<(usize, Direction)>;

/// A foreign key, whose table may come later in the script.
struct Reference {
    columns: Vec<usize>,
    table: Name,
    referenced: Vec<Name>,
}

impl Script {
    fn add(&mut self, statement: &Statement, text: &str, tokens: &[&TokenWithSpan]) -> Result<()> {
        match statement {
            Statement::CreateTable(table) => self.create_table(table),
            Statement::CreateIndex(index) => self.draft(&index.table_name)?.create_index(index),
            Statement::CreateView(view) => self.create_view(view, query_text(text, tokens)),
            Statement::AlterTable(alter) => {
                let draft = self.draft(&alter.name)?;
                alter
                    .operations
                    .iter()
                    .try_for_each(|operation| draft.alter(operation))
            }
            Statement::Drop { names, .. } => names.iter().try_for_each(|name| {
                let (_, name) = Name::path(name)?;
                let is_index =
                    |draft: &Draft| draft.indexes.iter().any(|(index, _)| *index == name.text);
                let is_known = self.defines(&name) || self.tables.iter().any(is_index);
                refuse([(is_known, "dropping what the same script has created")])
            }),
            Statement::Comment { .. }
            | Statement::Set(_)
            | Statement::Pragma { .. }
            | Statement::Grant { .. }
            | Statement::CreateSchema { .. }
            | Statement::CreateSequence { .. }
            | Statement::StartTransaction { .. }
            | Statement::Commit { .. } => Ok(()),
            other => Err(Error::unsupported(format!(
                "in a schema, {}",
                excerpt(other)
            ))),
        }
    }

    fn defines(&self, name: &Name) -> bool {
        self.tables.iter().any(|table| table.name.text == name.text)
            || self.views.iter().any(|view| view.name == name.text)
    }

    /// The name to create, unless it exists and may.
    fn new_name(&self, name: &ast::ObjectName, may_exist: bool) -> Result<Option<Name>> {
        let (_, name) = Name::path(name)?;
        match self.defines(&name) {
            false => Ok(Some(name)),
            true if may_exist => Ok(None),
            true => Err(name.error(format!("{name} is defined twice"))),
        }
    }

    fn position(&self, name: &Name) -> Result<usize> {
        find_named(&self.tables, &name.text, |table| &table.name.text)
            .ok_or_else(|| name.unknown("table", self.tables.iter().map(|table| &table.name.text)))
    }

    fn draft(&mut self, name: &ast::ObjectName) -> Result<&mut Draft> {
        let position = self.position(&Name::path(name)?.1)?;
        Ok(&mut self.tables[position])
    }

    fn create_table(&mut self, table: &ast::CreateTable) -> Result<()> {
        refuse([
            (table.query.is_some(), "CREATE TABLE ... AS"),
            (
                table.like.is_some() || table.clone.is_some(),
                "copying a table's definition",
            ),
            (table.inherits.is_some(), "INHERITS"),
            (table.partition_of.is_some(), "PARTITION OF"),
        ])?;
        let Some(name) = self.new_name(&table.name, table.if_not_exists)? else {
            return Ok(());
        };
        let mut draft = Draft {
            name,
            columns: Vec::new(),
            primary_key: Vec::new(),
            unique_keys: Vec::new(),
            references: Vec::new(),
            indexes: Vec::new(),
        };
        for column in &table.columns {
            draft.add_column(column)?;
        }
        for constraint in &table.constraints {
            draft.constrain(constraint)?;
        }
        self.tables.push(draft);
        Ok(())
    }

    fn create_view(&mut self, definition: &ast::CreateView, query: &str) -> Result<()> {
        let is_typed = definition
            .columns
            .iter()
            .any(|column| column.data_type.is_some());
        refuse([(is_typed, "a type on a view's column")])?;
        if definition.or_replace {
            let (_, name) = Name::path(&definition.name)?;
            self.views.retain(|view| view.name != name.text);
        }
        if let Some(name) = self.new_name(&definition.name, definition.if_not_exists)? {
            let mut view = View::new(&name.text, query);
            let columns = definition.columns.iter();
            view.columns = columns
                .map(|column| Name::new(&column.name).text.to_string())
                .collect();
            self.views.push(view);
        }
        Ok(())
    }

    fn finish(self) -> Result<Schema> {
        let mut schema = Schema::default();
        for draft in &self.tables {
            let mut table = draft.builder();
            for reference in &draft.references {
                let target = &self.tables[self.position(&reference.table)?];
                let key = target.referenced_key(reference)?;
                table = table.foreign_key(&reference.columns[..], &target.name.text, key);
            }
            schema.add(Relation::Table(
                table.build().map_err(|error| draft.name.error(error))?,
            ));
        }
        Ok(self.views.into_iter().fold(schema, Schema::with_view))
    }
}

impl Draft {
    fn position(&self, name: &Name) -> Result<usize> {
        find_named(&self.columns, &name.text, |(name, ..)| &name.text)
            .ok_or_else(|| name.unknown("column", self.columns.iter().map(|(name, ..)| &name.text)))
    }

    fn add_column(&mut self, column: &ast::ColumnDef) -> Result<()> {
        let name = Name::new(&column.name);
        let data_type = data_type(&column.data_type).map_err(|error| error.at(name.span))?;
        let position = self.columns.len();
        let mut is_required = false;
        for ast::ColumnOptionDef { option, .. } in &column.options {
            match option {
                ColumnOption::NotNull => is_required = true,
                ColumnOption::PrimaryKey(key) if holds(key.characteristics) => {
                    self.set_primary_key(vec![position])?
                }
                ColumnOption::Unique(key) if holds(key.characteristics) => {
                    self.unique_keys.push(vec![position])
                }
                ColumnOption::ForeignKey(key) => self.refer(vec![position], key)?,
                ColumnOption::Collation(collation) => check_collation(collation)?,
                _ => {}
            }
        }
        self.columns.push((name, data_type, is_required));
        Ok(())
    }

    fn alter(&mut self, operation: &AlterTableOperation) -> Result<()> {
        match operation {
            AlterTableOperation::AddConstraint {
                not_valid: true, ..
            }
            | AlterTableOperation::OwnerTo { .. } => Ok(()),
            AlterTableOperation::AddConstraint { constraint, .. } => self.constrain(constraint),
            AlterTableOperation::AddColumn {
                column_def,
                column_position: None,
                ..
            } => self.add_column(column_def),
            other => Err(Error::unsupported(format!(
                "ALTER TABLE with {}",
                excerpt(other)
            ))),
        }
    }

    fn constrain(&mut self, constraint: &TableConstraint) -> Result<()> {
        match constraint {
            TableConstraint::PrimaryKey(key) if holds(key.characteristics) => {
                self.set_primary_key(self.key(&key.columns)?)?
            }
            TableConstraint::Unique(key) if holds(key.characteristics) => {
                self.unique_keys.push(self.key(&key.columns)?)
            }
            TableConstraint::ForeignKey(key) => {
                let columns = key
                    .columns
                    .iter()
                    .map(|column| self.position(&Name::new(column)));
                self.refer(columns.collect::<Result<_>>()?, key)?;
            }
            _ => {}
        }
        Ok(())
    }

    fn set_primary_key(&mut self, key: Vec<usize>) -> Result<()> {
        if !self.primary_key.is_empty() {
            return Err(self
                .name
                .error(format!("{} has two primary keys", self.name)));
        }
        self.primary_key = key;
        Ok(())
    }

    fn refer(&mut self, columns: Vec<usize>, key: &ast::ForeignKeyConstraint) -> Result<()> {
        if holds(key.characteristics) {
            let (_, table) = Name::path(&key.foreign_table)?;
            let referenced = key.referred_columns.iter().map(Name::new).collect();
            self.references.push(Reference {
                columns,
                table,
                referenced,
            });
        }
        Ok(())
    }

    fn key(&self, columns: &[ast::IndexColumn]) -> Result<Vec<usize>> {
        let position = |column| match plain_column(column) {
            Some(name) => self.position(&name),
            None => Err(Error::unsupported(format!("{} in a key", excerpt(column)))),
        };
        columns.iter().map(position).collect()
    }

    fn create_index(&mut self, index: &ast::CreateIndex) -> Result<()> {
        if index.predicate.is_some()
            || index
                .columns
                .iter()
                .any(|column| plain_column(column).is_none())
        {
            return Ok(());
        }
        let key = self.key(&index.columns)?;
        if matches!(index.using, None | Some(ast::IndexType::BTree)) {
            let name = match &index.name {
                Some(name) => Name::path(name)?.1.text,
                None => format!("{}_index_{}", self.name.text, self.indexes.len() + 1).into(),
            };
            let ordered = key
                .iter()
                .zip(&index.columns)
                .map(|(&position, column)| Ok((position, direction(&column.column)?)));
            self.indexes.push((name, ordered.collect::<Result<_>>()?));
        }
        if index.unique {
            self.unique_keys.push(key);
        }
        Ok(())
    }

    fn referenced_key(&self, reference: &Reference) -> Result<Vec<usize>> {
        let columns = match &reference.referenced[..] {
            [] => self.primary_key.clone(),
            names => names
                .iter()
                .map(|name| self.position(name))
                .collect::<Result<_>>()?,
        };
        let mut keys = self.unique_keys.iter().chain([&self.primary_key]);
        if keys.any(|key| !key.is_empty() && key.iter().all(|column| columns.contains(column))) {
            return Ok(columns);
        }
        let message = format!(
            "a foreign key must refer to a primary or unique key of {}",
            self.name
        );
        Err(reference.table.error(message))
    }

    fn builder(&self) -> TableBuilder {
        let mut table = Table::builder(&self.name.text);
        for (name, data_type, is_required) in &self.columns {
            table = match is_required {
                true => table.required_column(&name.text, *data_type),
                false => table.column(&name.text, *data_type),
            };
        }
        if !self.primary_key.is_empty() {
            table = table.primary_key(&self.primary_key[..]);
        }
        table = self
            .unique_keys
            .iter()
            .fold(table, |table, key| table.unique(&key[..]));
        self.indexes.iter().fold(table, |table, (name, columns)| {
            table.index(name, &columns[..])
        })
    }
}

fn holds(characteristics: Option<ast::ConstraintCharacteristics>) -> bool {
    characteristics.is_none_or(|declared| declared.enforced != Some(false))
}

fn plain_column(column: &ast::IndexColumn) -> Option<Name> {
    match (&column.column.expr, &column.operator_class) {
        (ast::Expr::Identifier(ident), None) => Some(Name::new(ident)),
        _ => None,
    }
}

/// What follows `AS` in a `CREATE VIEW`.
fn query_text<'t>(text: &'t str, tokens: &[&TokenWithSpan]) -> &'t str {
    let first = tokens
        .iter()
        .skip_while(|token| keyword(token) != Keyword::AS)
        .nth(1);
    first.zip(tokens.last()).map_or("", |(first, last)| {
        &text[offset_of(text, first.span.start)..offset_of(text, last.span.end)]
    })
}
