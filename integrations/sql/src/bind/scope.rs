//! The names that `FROM` makes visible.

use std::sync::Arc;

use rules::catalog::Table;
use rules::scalar::Expr;
use rules::{ColumnId, ColumnSet};

use super::Binder;
use crate::error::{Error, Result, state};
use crate::name::Name;

/// A named value of a row. It is a column, unless `USING` has merged two.
#[derive(Clone)]
pub(super) struct Field {
    pub name: Arc<str>,
    pub expr: Expr,
}

/// A table or an alias, which can qualify names.
#[derive(Default)]
pub(super) struct Range {
    pub name: Arc<str>,
    pub schema: Option<Arc<str>>,
    pub is_aliased: bool,
    pub fields: Vec<Field>,
    /// A table's fields are only those that the text mentions.
    pub table: Option<Table>,
    /// Columns that determine all the fields, if not empty.
    pub primary_key: ColumnSet,
    /// True, or NULL in a padded row. Only a query that uses a whole row has it.
    pub presence: Option<Expr>,
}

/// A position in a scope. Each item of `FROM` has the part between two.
#[derive(Clone, Copy, Default)]
pub(super) struct Mark {
    pub ranges: usize,
    pub fields: usize,
}

#[derive(Default)]
pub(super) struct Scope {
    pub ranges: Vec<Range>,
    /// What unqualified names and `*` stand for.
    pub fields: Vec<Field>,
    /// What comes before it is hidden.
    pub visible: Mark,
    /// Whether a `*` may read columns that the text does not mention.
    pub has_wildcard: bool,
}

impl Scope {
    pub fn end(&self) -> Mark {
        Mark {
            ranges: self.ranges.len(),
            fields: self.fields.len(),
        }
    }

    pub fn add_range(&mut self, range: Range) -> Result<()> {
        let clashes = |known: &Range| {
            let differ_in_schema =
                known.schema.is_some() && range.schema.is_some() && known.schema != range.schema;
            let differ_in_table = known.table.is_some()
                && range.table.is_some()
                && known.table != range.table
                && known.schema != range.schema
                && !(known.is_aliased || range.is_aliased);
            known.name == range.name && !differ_in_schema && !differ_in_table
        };
        if self.ranges.iter().any(clashes) {
            let error = Error::new(format!("the name {} is used twice in FROM", range.name));
            return Err(error.with_help("give one of them an alias"));
        }
        self.ranges.push(range);
        Ok(())
    }

    /// Renames the columns of the items from `start` on.
    pub fn substitute(
        &mut self,
        start: Mark,
        mut replacement: impl FnMut(ColumnId) -> Option<Expr>,
    ) {
        let ranges = &mut self.ranges[start.ranges..];
        for range in ranges.iter_mut() {
            range.primary_key = range
                .primary_key
                .iter()
                .filter_map(|id| replacement(id)?.as_column())
                .collect();
            range.presence = range
                .presence
                .take()
                .map(|mark| mark.substitute(&mut replacement));
        }
        let qualified = ranges.iter_mut().flat_map(|range| &mut range.fields);
        for field in qualified.chain(&mut self.fields[start.fields..]) {
            field.expr = field.expr.substitute(&mut replacement);
        }
    }

    pub fn visible_fields(&self) -> &[Field] {
        &self.fields[self.visible.fields..]
    }

    fn range(&self, schema: Option<&Name>, name: &Name) -> Result<Option<&Range>> {
        let ranges = &self.ranges[self.visible.ranges..];
        let named = name.positions(ranges.iter().map(|range| &*range.name));
        let mut found = named
            .into_iter()
            .map(|position| &ranges[position])
            .filter(|range| {
                schema.is_none_or(|schema| {
                    let default = range.table.is_some().then_some("public");
                    range
                        .schema
                        .as_deref()
                        .or(default)
                        .is_some_and(|known| schema.matches(known))
                })
            });
        match (found.next(), found.next()) {
            (_, Some(_)) => Err(name.error(format!("the table name {name} is ambiguous"))),
            (range, None) => Ok(range),
        }
    }
}

impl Range {
    fn column_names(&self) -> impl Iterator<Item = &str> {
        let unmentioned = self
            .table
            .iter()
            .flat_map(Table::columns)
            .map(|column| &*column.name);
        self.fields
            .iter()
            .map(|field| &*field.name)
            .chain(unmentioned)
    }
}

/// The position of the only field with this name, if there is any.
pub(super) fn find_field(fields: &[Field], name: &Name) -> Result<Option<usize>> {
    match name.positions(fields.iter().map(|field| &*field.name))[..] {
        [] => Ok(None),
        [position] => Ok(Some(position)),
        _ => Err(name
            .error(format!("the column name {name} is ambiguous"))
            .with_state(state::AMBIGUOUS_COLUMN)),
    }
}

impl Binder<'_> {
    /// The value that a possibly qualified name stands for.
    pub(super) fn column(&mut self, qualifiers: &[Name], name: &Name) -> Result<Expr> {
        let (level, expr) = if qualifiers.is_empty() {
            self.unqualified(name)?
        } else {
            let (level, range) = self.range(qualifiers)?;
            let Some(position) = find_field(&range.fields, name)? else {
                let error = name
                    .error(format!("{} has no column {name}", range.name))
                    .with_state(state::UNDEFINED_COLUMN);
                return Err(error.suggesting(&name.text, range.column_names()));
            };
            (level, range.fields[position].expr.clone())
        };
        Ok(self.read(level, expr, name.span))
    }

    /// The innermost range of this name, and its level.
    pub(super) fn range(&self, path: &[Name]) -> Result<(usize, &Range)> {
        let (schema, name) = match path {
            [name] => (None, name),
            [schema, name] => (Some(schema), name),
            _ => return Err(Error::new("a column's name has at most three parts")),
        };
        for (index, level) in self.levels.iter().enumerate().rev() {
            if let Some(range) = level.scope.range(schema, name)? {
                return Ok((index, range));
            }
        }
        let error = name
            .error(format!("there is no table {name} in FROM"))
            .with_state(state::UNDEFINED_TABLE);
        let renames = |range: &&Range| {
            range
                .table
                .as_ref()
                .is_some_and(|table| name.matches(table.name()))
        };
        Err(
            if schema.is_none() && self.all_ranges().any(|range| name.matches(&range.name)) {
                name.error(format!("{name} cannot be read from this part of the query"))
                .with_help("ON sees only the tables that it joins, and a subquery in FROM needs LATERAL")
            } else if let Some(range) = self.all_ranges().find(renames) {
                error.with_help(format!("it is named {} here", range.name))
            } else {
                error.suggesting(&name.text, self.all_ranges().map(|range| &range.name))
            },
        )
    }

    fn unqualified(&self, name: &Name) -> Result<(usize, Expr)> {
        for (index, level) in self.levels.iter().enumerate().rev() {
            let fields = level.scope.visible_fields();
            if let Some(position) = find_field(fields, name)? {
                return Ok((index, fields[position].expr.clone()));
            }
        }
        let fields = || {
            self.levels
                .iter()
                .flat_map(|level| &level.scope.fields)
                .map(|field| &*field.name)
        };
        Err(if fields().any(|field| name.matches(field)) {
            name.error(format!(
                "the column {name} cannot be read from this part of the query"
            ))
        } else if self.all_ranges().any(|range| name.matches(&range.name)) {
            Error::unsupported(format!("using the whole row of {name} as a value")).at(name.span)
        } else {
            name.unknown(
                "column",
                fields().chain(self.all_ranges().flat_map(Range::column_names)),
            )
            .with_state(state::UNDEFINED_COLUMN)
        })
    }

    fn all_ranges(&self) -> impl Iterator<Item = &Range> {
        self.levels
            .iter()
            .rev()
            .flat_map(|level| &level.scope.ranges)
    }
}
