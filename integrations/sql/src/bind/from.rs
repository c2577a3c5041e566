//! The items of `FROM`.

use planner_runtime::Plan;
use rules::ColumnSet;
use rules::algebra::{JoinKind, Scan, ScanColumn, SortOrder};
use rules::catalog::{Relation, Table};
use sqlparser::ast::{self, TableFactor};

use super::named::{alias_parts, rename};
use super::scope::{Field, Mark, Range};
use super::table_function::FunctionItem;
use super::{Binder, Bound};
use crate::error::{Error, Result, excerpt, refuse};
use crate::name::Name;

/// How many expressions a table counts as, against the limit on expansion.
const TABLE_WORK: usize = 100;

/// The rows of a part of `FROM`.
pub(super) struct Rows {
    pub plan: Plan,
    /// A subquery's `ORDER BY`, which holds until something regroups its rows.
    pub order: SortOrder,
}

impl From<Plan> for Rows {
    fn from(plan: Plan) -> Self {
        Self {
            plan,
            order: SortOrder::empty(),
        }
    }
}

impl<'a> Binder<'a> {
    /// Binds the whole clause, and adds its names to the level's scope.
    pub(super) fn tables(&mut self, items: &'a [ast::TableWithJoins]) -> Result<Rows> {
        let Some((first, rest)) = items.split_first() else {
            return Ok(self.unit().into());
        };
        let mut rows = self.joined(first)?;
        for item in rest {
            self.level().volatile_cte = None;
            let right = self.joined(item)?.plan;
            rows = self
                .join_in_from(JoinKind::Inner, rows.plan, right, Vec::new())?
                .into();
        }
        Ok(rows)
    }

    pub(super) fn table_factor(&mut self, factor: &'a TableFactor) -> Result<Rows> {
        self.spend(TABLE_WORK)?;
        match factor {
            TableFactor::Table {
                name,
                alias,
                args,
                with_hints,
                version,
                with_ordinality,
                partitions,
                json_path,
                sample,
                index_directives,
                inheritance: _,
            } => {
                let (path, (qualifiers, name)) = (name, Name::path(name)?);
                refuse([
                    (args.iter().any(|args| args.settings.is_some()), "SETTINGS"),
                    (
                        !with_hints.is_empty() || !index_directives.is_empty(),
                        "a hint on a table",
                    ),
                    (version.is_some(), "a table's version"),
                    (
                        *with_ordinality && args.is_none(),
                        "WITH ORDINALITY after a table",
                    ),
                    (!partitions.is_empty(), "PARTITION after a table"),
                    (json_path.is_some(), "a JSON path"),
                    (sample.is_some(), "TABLESAMPLE"),
                ])
                .and_then(|()| match args {
                    Some(args) => self.function_item(FunctionItem::new(
                        path,
                        &args.args,
                        *with_ordinality,
                        alias.as_ref(),
                    )?),
                    None => self.named_table(&qualifiers, &name, alias.as_ref()),
                })
                .map_err(|error| error.at(name.span))
            }
            TableFactor::Derived {
                lateral,
                subquery,
                alias,
                sample,
            } => {
                refuse([(sample.is_some(), "TABLESAMPLE")])?;
                let start = if *lateral {
                    Mark::default()
                } else {
                    self.level().scope.end()
                };
                let bound = self.seeing(start, |binder| binder.query(subquery))?;
                self.query_item(bound, Range::default(), alias.as_ref())
            }
            TableFactor::NestedJoin {
                table_with_joins,
                alias: None,
            } => self.cx.descend(|| self.joined(table_with_joins)),
            TableFactor::NestedJoin {
                table_with_joins,
                alias: Some(alias),
            } => {
                let scope = &mut self.level().scope;
                let start = scope.end();
                scope.has_wildcard |= !alias.columns.is_empty();
                let rows = self.cx.descend(|| self.joined(table_with_joins))?;
                let scope = &mut self.level().scope;
                scope.ranges.truncate(start.ranges);
                let fields = scope.fields.split_off(start.fields);
                self.add_item(
                    Range {
                        fields,
                        ..Range::default()
                    },
                    Some(alias),
                )?;
                Ok(rows)
            }
            TableFactor::Function {
                lateral: _,
                name,
                args,
                with_ordinality,
                alias,
            } => self.function_item(FunctionItem::new(
                name,
                args,
                *with_ordinality,
                alias.as_ref(),
            )?),
            TableFactor::UNNEST {
                alias,
                array_exprs,
                with_offset: false,
                with_offset_alias: None,
                with_ordinality,
            } if self.catalog.functions().table("unnest").is_some() => {
                self.function_item(FunctionItem {
                    name: Name::implied("unnest".into()),
                    args: array_exprs.iter().collect(),
                    with_ordinality: *with_ordinality,
                    alias: alias.as_ref(),
                })
            }
            TableFactor::UNNEST { .. } => Err(Error::unsupported("UNNEST")),
            other => Err(Error::unsupported(format!("in FROM, {}", excerpt(other)))),
        }
    }

    /// Binds with the items before `start` hidden.
    pub(super) fn seeing<T>(
        &mut self,
        start: Mark,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outer = std::mem::replace(&mut self.level().scope.visible, start);
        let bound = bind(self)?;
        self.level().scope.visible = outer;
        Ok(bound)
    }

    pub(super) fn fields(&self, bound: &Bound) -> Vec<Field> {
        let field = |(id, name): &(_, std::sync::Arc<str>)| Field {
            name: name.clone(),
            expr: self.columns.expr(*id),
        };
        bound.columns.iter().map(field).collect()
    }

    fn named_table(
        &mut self,
        qualifiers: &[Name],
        name: &Name,
        alias: Option<&ast::TableAlias>,
    ) -> Result<Rows> {
        let mut range = Range {
            name: name.text.clone(),
            schema: qualifiers.last().map(|schema| schema.text.clone()),
            ..Range::default()
        };
        let cte = if qualifiers.is_empty() {
            self.cte(name)?
        } else {
            None
        };
        let bound = match cte {
            Some(bound) => bound,
            None => match self.relation(qualifiers, name)? {
                Relation::View(view) => self.view(&view, name)?,
                Relation::Table(table) => {
                    let plan = self.scan(table, &mut range, alias);
                    self.spend(range.fields.len())?;
                    self.add_item(range, alias)?;
                    return Ok(plan.into());
                }
                _ => return Err(name.error("this kind of relation is not supported")),
            },
        };
        self.query_item(bound, range, alias)
    }

    /// Makes a query an item. Columns that have the same values become separate ones, since a
    /// grouping set may have one of them and lack the other.
    fn query_item(
        &mut self,
        mut bound: Bound,
        mut range: Range,
        alias: Option<&ast::TableAlias>,
    ) -> Result<Rows> {
        let (mut seen, mut copies) = (ColumnSet::new(), Vec::new());
        for (id, name) in &mut bound.columns {
            if !seen.insert(*id) {
                let source = self.columns.expr(*id);
                *id = self.columns.fresh(name.clone(), source.data_type());
                copies.push((*id, source));
            }
        }
        range.fields = self.fields(&bound);
        self.add_item(range, alias)?;
        Ok(Rows {
            plan: self.extend(bound.plan, &copies),
            order: bound.order,
        })
    }

    /// Scans the columns that the query can reach, and fills them into `range`.
    fn scan(&mut self, table: Table, range: &mut Range, alias: Option<&ast::TableAlias>) -> Plan {
        let reads_all = self.level().scope.has_wildcard
            || self.source.mentions("natural")
            || alias.is_some_and(|alias| !alias.columns.is_empty());
        let qualifier =
            alias.map_or_else(|| range.name.clone(), |alias| Name::new(&alias.name).text);
        let (mut scanned, mut stand_ins) = (Vec::new(), Vec::new());
        for (position, column) in table.columns().iter().enumerate() {
            if reads_all || self.source.mentions(&column.name) {
                let id =
                    self.columns
                        .fresh_in(qualifier.clone(), column.name.clone(), column.data_type);
                match self.totals.unsupported.stand_in(id, &table, column) {
                    Some(stand_in) => stand_ins.push((id, stand_in)),
                    None => scanned.push(ScanColumn { id, position }),
                }
                range.fields.push(Field {
                    name: column.name.clone(),
                    expr: self.columns.expr(id),
                });
            }
        }
        let scanned = rules::List::from(scanned);
        let key = table
            .primary_key()
            .unwrap_or_default()
            .iter()
            .map(|position| scanned.id_at(*position));
        range.primary_key = key.collect::<Option<ColumnSet>>().unwrap_or_default();
        range.schema = range.schema.take().or(table.schema().map(Into::into));
        range.table = Some(table.clone());
        let scan = self.cx.add(Scan::new(table, scanned), []);
        match stand_ins.is_empty() {
            true => scan,
            false => self.extend(scan, &stand_ins),
        }
    }

    /// Makes an item's fields visible, and the item too if it has a name.
    pub(super) fn add_item(
        &mut self,
        mut range: Range,
        alias: Option<&ast::TableAlias>,
    ) -> Result<()> {
        let mut span = sqlparser::tokenizer::Span::empty();
        if let Some(alias) = alias {
            let (name, new_names) = alias_parts(alias)?;
            rename(
                range.fields.iter_mut().map(|field| &mut field.name),
                new_names,
                &name,
            )?;
            (range.name, range.schema, span) = (name.text, None, name.span);
            range.is_aliased = true;
        }
        let scope = &mut self.level().scope;
        scope.fields.extend(range.fields.iter().cloned());
        if range.name.is_empty() {
            return Ok(());
        }
        scope.add_range(range).map_err(|error| error.at(span))
    }
}
