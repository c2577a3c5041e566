//! Builds plans without SQL.

mod grouping;
mod operators;

use std::cell::RefCell;
use std::sync::Arc;

use planner_runtime::{Cx, Plan};

use crate::algebra::{FreeColumns, OutputColumns, Query, SortOrder};
use crate::catalog::{Catalog, CatalogError, find_named};
use crate::print::names;
use crate::scalar::{AggregateCall, CompareOp, Expr, TypeError, Value, WindowCall, check};
use crate::{ColumnId, columns};

/// Why a [`PlanBuilder`] refused a call.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BuildError {
    /// No table, column or function has this name.
    #[error("there is no {kind} named {name}")]
    #[non_exhaustive]
    Unknown {
        /// What was looked for.
        kind: &'static str,
        /// The name.
        name: String,
    },
    /// Several columns have this name.
    #[error("the column name {0} is ambiguous")]
    Ambiguous(String),
    /// The call needs this many plans on the stack.
    #[error("expected {0} plans on the stack, found {1}")]
    Stack(usize, usize),
    /// The arguments do not fit together.
    #[error("{0}")]
    Invalid(String),
    /// An expression is wrong.
    #[error(transparent)]
    Type(#[from] TypeError),
    /// The catalog failed.
    #[error(transparent)]
    Catalog(#[from] CatalogError),
}

type Built<T> = Result<T, BuildError>;

#[derive(Clone)]
struct Field {
    qualifier: Option<Arc<str>>,
    name: Arc<str>,
    id: ColumnId,
}

/// A plan on the stack.
#[derive(Clone)]
struct Entry {
    plan: Plan,
    fields: Vec<Field>,
    /// What the next `limit` or `build` orders by.
    order: SortOrder,
}

/// Builds logical plans on a stack. Each operator pops its inputs and pushes itself.
///
/// Arguments are evaluated after the calls before them, so a chain can name the columns of the
/// plan that it has built so far. [`check`] has constructors for all other expressions.
///
/// ```
/// use rules::catalog::{Schema, Table};
/// use rules::scalar::{CompareOp, DataType};
/// use rules::{PlanBuilder, PlanText};
///
/// let users = Table::builder("users").column("name", DataType::TEXT).column("age", DataType::Integer);
/// let catalog = Schema::default().with_table(users.build()?);
/// let cx = rules::new_cx();
/// let b = PlanBuilder::new(&cx, &catalog);
/// let query = b
///     .scan("users")?
///     .filter(b.compare(CompareOp::Gt, b.field("age")?, b.literal(30))?)?
///     .project([b.field("name")?])?
///     .build()?;
/// assert_eq!(
///     PlanText::new(&cx, query.plan).to_string(),
///     "Project users.name\n  Filter users.age > 30\n    Scan users [name, age]\n",
/// );
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct PlanBuilder<'a> {
    cx: &'a Cx,
    catalog: &'a dyn Catalog,
    stack: RefCell<Vec<Entry>>,
}

impl<'a> PlanBuilder<'a> {
    /// A builder with an empty stack.
    pub fn new(cx: &'a Cx, catalog: &'a dyn Catalog) -> Self {
        Self {
            cx,
            catalog,
            stack: RefCell::default(),
        }
    }

    /// Pushes a query that was built before. To use one twice, build it twice: each use needs
    /// columns of its own.
    pub fn push(&self, query: Query) -> &Self {
        let fields = query.columns.into_iter().map(|(id, name)| Field {
            name,
            ..self.field_for(id)
        });
        self.push_entry(query.plan, fields.collect(), query.order)
    }

    /// Pops the top plan. If it is the last, it must not read columns that it lacks.
    pub fn build(&self) -> Built<Query> {
        let [top] = self.pop()?;
        let free = self.cx.ask(top.plan, FreeColumns);
        if self.stack.borrow().is_empty() && !free.is_empty() {
            let message = format!("no input supplies the columns {}", names(self.cx, &free));
            return Err(BuildError::Invalid(message));
        }
        let columns = top.fields.into_iter().map(|field| (field.id, field.name));
        Ok(Query::new(top.plan, columns.collect(), top.order).bound_to(self.cx))
    }

    /// Qualifies the columns of the top plan with a new name, as `AS` does.
    pub fn alias(&self, alias: &str) -> Built<&Self> {
        let [mut top] = self.pop()?;
        top.fields
            .iter_mut()
            .for_each(|field| field.qualifier = Some(alias.into()));
        Ok(self.push_entry(top.plan, top.fields, top.order))
    }

    /// Reads the column `name` of the top plan, or `qualifier.name` of the nearest that has it.
    pub fn field(&self, name: &str) -> Built<Expr> {
        self.field_from(0, name)
    }

    /// Like [`field`](Self::field), from the plan under the top: the left input of the next join.
    pub fn left_field(&self, name: &str) -> Built<Expr> {
        self.field_from(1, name)
    }

    /// Reads every column of the top plan.
    pub fn fields(&self) -> Built<Vec<Expr>> {
        let stack = self.stack.borrow();
        let top = stack.last().ok_or(BuildError::Stack(1, 0))?;
        Ok(top
            .fields
            .iter()
            .map(|field| columns(self.cx).expr(field.id))
            .collect())
    }

    /// A constant.
    pub fn literal(&self, value: impl Into<Value>) -> Expr {
        Expr::literal(value)
    }

    /// `left op right`.
    pub fn compare(&self, op: CompareOp, left: Expr, right: Expr) -> Built<Expr> {
        Ok(check::compare(op, left, right)?)
    }

    /// `left = right`.
    pub fn equal(&self, left: Expr, right: Expr) -> Built<Expr> {
        self.compare(CompareOp::Eq, left, right)
    }

    /// Calls one of the catalog's scalar functions.
    pub fn call(&self, name: &str, args: impl Into<Vec<Expr>>) -> Built<Expr> {
        let function = self.catalog.functions().scalar(name);
        Ok(check::call(
            function.ok_or_else(|| unknown("scalar function", name))?,
            args.into(),
        )?)
    }

    /// Calls one of the catalog's aggregate functions.
    pub fn aggregate_call(&self, name: &str, args: impl Into<Vec<Expr>>) -> Built<AggregateCall> {
        let function = self.catalog.functions().aggregate(name);
        Ok(check::aggregate(
            function.ok_or_else(|| unknown("aggregate function", name))?,
            args.into(),
        )?)
    }

    /// Calls one of the catalog's window or aggregate functions, over the default frame.
    pub fn window_call(&self, name: &str, args: impl Into<Vec<Expr>>) -> Built<WindowCall> {
        let function = self.catalog.functions().window(name);
        Ok(check::window(
            function.ok_or_else(|| unknown("window function", name))?,
            args.into(),
        )?)
    }

    fn field_from(&self, depth: usize, path: &str) -> Built<Expr> {
        let (qualifier, name) = path
            .split_once('.')
            .map_or((None, path), |(q, name)| (Some(q), name));
        let stack = self.stack.borrow();
        let reach = if qualifier.is_some() { stack.len() } else { 1 };
        for entry in stack.iter().rev().skip(depth).take(reach) {
            let visible = entry.fields.iter();
            let visible: Vec<_> = visible
                .filter(|field| qualifier.is_none() || field.qualifier.as_deref() == qualifier)
                .collect();
            if let Some(found) =
                find_named(&visible, name, |field| &field.name).map(|at| visible[at])
            {
                if visible
                    .iter()
                    .any(|other| other.name == found.name && other.id != found.id)
                {
                    return Err(BuildError::Ambiguous(path.to_owned()));
                }
                return Ok(columns(self.cx).expr(found.id));
            }
        }
        Err(unknown("column", path))
    }

    fn field_for(&self, id: ColumnId) -> Field {
        let columns = columns(self.cx);
        Field {
            qualifier: columns.qualifier(id),
            name: columns.name(id),
            id,
        }
    }

    /// The field under which `entry` shows a column, or else a new one for it.
    fn field_in(&self, entry: &Entry, id: ColumnId) -> Field {
        let shown = entry.fields.iter().find(|field| field.id == id);
        shown.cloned().unwrap_or_else(|| self.field_for(id))
    }

    fn supplies(&self, entry: &Entry, id: ColumnId) -> bool {
        self.cx.ask(entry.plan, OutputColumns).contains(id)
    }

    fn push_entry(&self, plan: Plan, fields: Vec<Field>, order: SortOrder) -> &Self {
        self.stack.borrow_mut().push(Entry {
            plan,
            fields,
            order,
        });
        self
    }

    fn push_unordered(&self, plan: Plan, fields: Vec<Field>) -> &Self {
        self.push_entry(plan, fields, SortOrder::empty())
    }

    fn pop_many(&self, count: usize) -> Built<Vec<Entry>> {
        let mut stack = self.stack.borrow_mut();
        let kept = stack
            .len()
            .checked_sub(count)
            .ok_or(BuildError::Stack(count, stack.len()))?;
        Ok(stack.split_off(kept))
    }

    fn pop<const N: usize>(&self) -> Built<[Entry; N]> {
        self.pop_many(N)?
            .try_into()
            .map_err(|popped: Vec<_>| BuildError::Stack(N, popped.len()))
    }
}

fn unknown(kind: &'static str, name: &str) -> BuildError {
    BuildError::Unknown {
        kind,
        name: name.to_owned(),
    }
}
