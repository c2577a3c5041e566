//! Leaves, filters, projections, joins and set operations.

use planner_runtime::{Operator, Plan};

use super::{BuildError, Built, Entry, Field, PlanBuilder, unknown};
use crate::algebra::{
    Apply, ColumnList, Except, Filter, Intersect, Join, JoinKind, MarkApply, MarkJoin,
    OutputColumns, Project, Scan, ScanColumn, ScanColumns, Union, Values,
};
use crate::catalog::{Relation, Table};
use crate::scalar::{Conjuncts, DataType, Expr, TypeError, Value, check};
use crate::{ColumnId, ColumnSet, List, columns};

impl PlanBuilder<'_> {
    /// Pushes a scan of the catalog's table `name` or `schema.name`.
    pub fn scan(&self, name: &str) -> Built<&Self> {
        match self
            .catalog
            .relation(&name.split('.').collect::<Vec<_>>())?
        {
            Some(Relation::Table(table)) => Ok(self.scan_table(&table)),
            _ => Err(unknown("table", name)),
        }
    }

    /// Pushes a scan of a table that need not be in the catalog.
    pub fn scan_table(&self, table: &Table) -> &Self {
        let read = table
            .columns()
            .iter()
            .enumerate()
            .map(|(position, column)| {
                let id =
                    columns(self.cx).fresh_in(table.name(), column.name.clone(), column.data_type);
                ScanColumn { id, position }
            });
        let read: ScanColumns = read.collect();
        let fields = read
            .iter()
            .map(|column| self.field_for(column.id))
            .collect();
        self.push_unordered(self.cx.add(Scan::new(table.clone(), read), []), fields)
    }

    /// Pushes constant rows, whose values are converted to the types of the columns.
    pub fn values<R: IntoIterator<Item = Value>>(
        &self,
        header: &[(&str, DataType)],
        rows: impl IntoIterator<Item = R>,
    ) -> Built<&Self> {
        let convert = |row: R| -> Built<List<Value>> {
            let row: Vec<_> = row.into_iter().collect();
            same_width(header.len(), row.len())?;
            let cells = row
                .iter()
                .zip(header)
                .map(|(value, (_, data_type))| value.cast(*data_type));
            Ok(cells.collect::<Result<_, _>>().map_err(TypeError::from)?)
        };
        let rows = rows.into_iter().map(convert).collect::<Built<_>>()?;
        let fields: Vec<_> = header
            .iter()
            .map(|(name, data_type)| self.new_field(name, *data_type))
            .collect();
        Ok(self.push_unordered(self.cx.add(Values::new(ids(&fields), rows), []), fields))
    }

    /// Keeps the rows for which `condition` is true.
    pub fn filter(&self, condition: Expr) -> Built<&Self> {
        let filter = Filter::new(predicate(condition)?);
        let [top] = self.pop()?;
        Ok(self.push_entry(self.cx.add(filter, [top.plan]), top.fields, top.order))
    }

    /// Outputs `exprs`. A column keeps its name, and any other is named `expr` and its position.
    pub fn project(&self, exprs: impl IntoIterator<Item = Expr>) -> Built<&Self> {
        self.project_items(exprs.into_iter().map(|expr| (None, expr)))
    }

    /// Outputs expressions under the given names.
    pub fn project_named<'n>(
        &self,
        items: impl IntoIterator<Item = (&'n str, Expr)>,
    ) -> Built<&Self> {
        self.project_items(items.into_iter().map(|(name, expr)| (Some(name), expr)))
    }

    /// Joins the top two plans; the top one is the right input.
    pub fn join(&self, kind: JoinKind, on: Expr) -> Built<&Self> {
        self.pair(Join::new(kind, predicate(on)?), kind)
    }

    /// Like [`join`](Self::join), for a right input that reads columns of the left.
    pub fn apply(&self, kind: JoinKind, on: Expr) -> Built<&Self> {
        if matches!(kind, JoinKind::Right | JoinKind::Full) {
            return Err(BuildError::Invalid(format!(
                "an apply cannot be of the kind {kind:?}"
            )));
        }
        self.pair(Apply::new(kind, predicate(on)?), kind)
    }

    /// Adds to the left plan a column `name`: whether `test` holds of any right row that passes `on`.
    pub fn mark_join(&self, name: &str, on: Expr, test: Expr) -> Built<&Self> {
        self.mark(name, on, test, MarkJoin::new)
    }

    /// Like [`mark_join`](Self::mark_join), for a right input that reads columns of the left.
    pub fn mark_apply(&self, name: &str, on: Expr, test: Expr) -> Built<&Self> {
        self.mark(name, on, test, MarkApply::new)
    }

    /// The union of the top `count` plans, whose columns are matched by position.
    pub fn union(&self, all: bool, count: usize) -> Built<&Self> {
        self.set_operation(count, |columns| Union::new(all, columns))
    }

    /// The intersection of the top `count` plans.
    pub fn intersect(&self, all: bool, count: usize) -> Built<&Self> {
        self.set_operation(count, |columns| Intersect::new(all, columns))
    }

    /// The lowest of the top `count` plans, less the rows of the others.
    pub fn except(&self, all: bool, count: usize) -> Built<&Self> {
        self.set_operation(count, |columns| Except::new(all, columns))
    }

    /// Applies any other operator, such as an `Opaque` or your own, to the top `count` plans.
    pub fn operator(&self, operator: impl Operator, count: usize) -> Built<&Self> {
        let inputs = self.pop_many(count)?;
        let plan = self.cx.add(operator, inputs.iter().map(|input| input.plan));
        let outputs = self.cx.ask(plan, OutputColumns);
        let inherited: Vec<_> = inputs
            .iter()
            .map(|input| self.cx.ask(input.plan, OutputColumns))
            .collect();
        let inherited = ColumnSet::union_of(&inherited);
        let kept = inputs.into_iter().flat_map(|input| input.fields);
        let mut fields: Vec<_> = kept.filter(|field| outputs.contains(field.id)).collect();
        fields.extend(
            outputs
                .difference(&inherited)
                .iter()
                .map(|id| self.field_for(id)),
        );
        Ok(self.push_unordered(plan, fields))
    }

    pub(super) fn new_field(&self, name: &str, data_type: DataType) -> Field {
        self.field_for(columns(self.cx).fresh(name, data_type))
    }

    /// The field for an expression over `input`: its own, if it is a column there.
    pub(super) fn output_field(
        &self,
        input: &Entry,
        name: Option<&str>,
        at: usize,
        expr: &Expr,
    ) -> Field {
        match (
            expr.as_column().filter(|id| self.supplies(input, *id)),
            name,
        ) {
            (Some(id), None) => self.field_in(input, id),
            (Some(id), Some(name)) => Field {
                qualifier: None,
                name: name.into(),
                id,
            },
            (None, _) => {
                self.new_field(name.unwrap_or(&format!("expr{}", at + 1)), expr.data_type())
            }
        }
    }

    fn project_items<'n>(
        &self,
        exprs: impl Iterator<Item = (Option<&'n str>, Expr)>,
    ) -> Built<&Self> {
        let exprs: Vec<_> = exprs.collect();
        let [top] = self.pop()?;
        let (mut fields, mut items) = (Vec::new(), Vec::new());
        for (at, (name, expr)) in exprs.into_iter().enumerate() {
            let field = self.output_field(&top, name, at, &expr);
            items.push((field.id, expr));
            fields.push(field);
        }
        // The rows may be ordered by columns that are no longer shown.
        items.extend(
            top.order
                .iter()
                .map(|key| columns(self.cx).kept(key.column)),
        );
        let mut defined = ColumnSet::new();
        items.retain(|(id, _)| defined.insert(*id));
        Ok(self.push_entry(
            self.cx.add(Project::new(items.into()), [top.plan]),
            fields,
            top.order,
        ))
    }

    fn sides(&self) -> Built<[Entry; 2]> {
        let sides = self.pop()?;
        let [left, right] = sides
            .each_ref()
            .map(|side: &Entry| self.cx.ask(side.plan, OutputColumns));
        if left.intersects(&right) {
            return Err(BuildError::Invalid(
                "the inputs of a join share columns: build each anew".into(),
            ));
        }
        Ok(sides)
    }

    fn pair(&self, operator: impl Operator, kind: JoinKind) -> Built<&Self> {
        let [mut left, right] = self.sides()?;
        if !matches!(kind, JoinKind::Semi | JoinKind::Anti) {
            left.fields.extend(right.fields);
        }
        Ok(self.push_unordered(self.cx.add(operator, [left.plan, right.plan]), left.fields))
    }

    fn mark<T: Operator>(
        &self,
        name: &str,
        on: Expr,
        test: Expr,
        operator: fn(Conjuncts, Conjuncts, ColumnId) -> T,
    ) -> Built<&Self> {
        let mark = self.new_field(name, DataType::Boolean);
        let operator = operator(predicate(on)?, predicate(test)?, mark.id);
        let [mut left, right] = self.sides()?;
        left.fields.push(mark);
        Ok(self.push_unordered(self.cx.add(operator, [left.plan, right.plan]), left.fields))
    }

    fn set_operation<T: Operator>(
        &self,
        count: usize,
        operator: impl FnOnce(ColumnList) -> T,
    ) -> Built<&Self> {
        let columns = columns(self.cx);
        let inputs = self.pop_many(count.max(1))?;
        let first = &inputs[0].fields;
        inputs
            .iter()
            .try_for_each(|input| same_width(first.len(), input.fields.len()))?;
        let mut fields = Vec::new();
        for (at, field) in first.iter().enumerate() {
            let cells: Vec<_> = inputs
                .iter()
                .map(|input| columns.expr(input.fields[at].id))
                .collect();
            fields.push(self.new_field(&field.name, check::common_type(&cells)?));
        }
        let align = |input: &Entry| -> Built<Plan> {
            let items = fields.iter().zip(&input.fields).map(|(to, from)| {
                Ok((
                    to.id,
                    check::coerce(columns.expr(from.id), columns.data_type(to.id))?,
                ))
            });
            Ok(self
                .cx
                .add(Project::new(items.collect::<Built<_>>()?), [input.plan]))
        };
        let aligned: Vec<_> = inputs.iter().map(align).collect::<Built<_>>()?;
        Ok(self.push_unordered(self.cx.add(operator(ids(&fields)), aligned), fields))
    }
}

fn predicate(condition: Expr) -> Built<Conjuncts> {
    Ok(check::condition(condition)?.into())
}

fn ids(fields: &[Field]) -> ColumnList {
    fields.iter().map(|field| field.id).collect()
}

fn same_width(expected: usize, found: usize) -> Built<()> {
    if expected == found {
        return Ok(());
    }
    Err(BuildError::Invalid(format!(
        "expected {expected} columns, found {found}"
    )))
}
