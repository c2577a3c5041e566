//! The executor: one iterator an operator.

mod actual_rows;
mod aggregate;
mod apply;
mod candidates;
mod expressions;
mod frames;
mod function_scan;

mod intervals;
mod invariant;
mod join;
mod lookup;
mod memory;
mod pairing;
mod partition_top;
mod per_run;
mod recursion;
mod scan;
mod seek;
mod set_operation;
mod sliding;
mod snapshots;
mod stopping;
mod stream;
mod unary;
mod window;
mod write;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use planner_runtime::{AnyNode, Class, Cx, Node, Operator, Plan};
use rules::algebra::{FreeColumns, Query};
use rules::scalar::{Expr, Value};
use rules::{ColumnId, columns};
use rustc_hash::FxHashMap;

pub use actual_rows::ActualRows;
use actual_rows::Opening;
use expressions::{cells, eval_all};
pub use invariant::MayNeverEnd;
pub use join::JoinIndex;
pub use stream::{Layout, Row, Rows, Stream};

use crate::error::{Error, Result};

type Opener = Arc<dyn for<'a> Fn(&Execution<'a>, AnyNode<'a>) -> Result<Stream<'a>> + Send + Sync>;

/// Runs plans of the standard algebra, physical or logical.
///
/// ```
/// use ruleplan_engine::{Executor, memory_table};
/// use rules::catalog::{Schema, Table};
/// use rules::scalar::DataType;
///
/// let numbers = Table::builder("numbers").column("n", DataType::Integer);
/// let catalog = Schema::default().with_table(memory_table(numbers, vec![vec![1.into()], vec![2.into()]])?);
/// let cx = rules::new_cx();
/// let query = ruleplan_sql::bind(&cx, &catalog, "select sum(n) from numbers")?;
/// assert_eq!(Executor::new().run(&cx, &query)?, [[3.into()]]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct Executor {
    openers: Vec<(&'static Class, Opener)>,
}

impl Default for Executor {
    fn default() -> Self {
        Self::new()
    }
}

impl Executor {
    /// An executor for the standard operators.
    pub fn new() -> Self {
        let areas = [
            scan::register,
            unary::register,
            join::register,
            apply::register,
            aggregate::register,
            window::register,
            set_operation::register,
            seek::register,
            partition_top::register,
            write::register,
            function_scan::register,
            recursion::register,
        ];
        areas.into_iter().fold(
            Self {
                openers: Vec::new(),
            },
            |executor, register| register(executor),
        )
    }

    /// Runs the operator `T` through `open`. So do its physical subclasses, unless they have a
    /// way of their own; a logical subclass may mean something else, and always needs one.
    #[must_use]
    pub fn with_operator<T: Operator>(
        mut self,
        open: impl for<'a> Fn(&Execution<'a>, Node<'a, T>) -> Result<Stream<'a>> + Send + Sync + 'static,
    ) -> Self {
        let opener: Opener = Arc::new(move |execution, node| {
            open(
                execution,
                node.get().ok_or(Error::Unsupported(node.class().name()))?,
            )
        });
        self.openers.retain(|(class, _)| *class != T::class());
        self.openers.push((T::class(), opener));
        self
    }

    /// All the rows of a query.
    pub fn run(&self, cx: &Cx, query: &Query) -> Result<Vec<Row>> {
        self.start(cx).query(query)?.collect()
    }

    /// All the rows of a statement, with these values for its parameters.
    pub fn run_with(&self, cx: &Cx, query: &Query, values: &[Value]) -> Result<Vec<Row>> {
        let execution = self.start(cx).with_values(values);
        execution.query(query)?.collect()
    }

    /// Starts one execution, from which rows can be taken one by one, and then counts of them.
    pub fn start<'a>(&'a self, cx: &'a Cx) -> Execution<'a> {
        Execution {
            cx,
            executor: self,
            state: Rc::default(),
            opening: None,
            outer: None,
            values: None,
            working: None,
            stopping: None,
            memory: None,
        }
    }

    fn opener(&self, class: &'static Class) -> Option<&Opener> {
        let own = self.openers.iter().find(|(known, _)| *known == class);
        own.map(|(_, opener)| opener)
            .or_else(|| self.opener(class.parent().filter(|_| class.is_physical())?))
    }
}

#[derive(Default)]
struct State {
    snapshots: snapshots::Snapshots,
    counts: RefCell<FxHashMap<Plan, Rc<Cell<u64>>>>,
    /// The rows of subplans that are shared, or opened for many outer rows and depend on none of them.
    invariant: RefCell<FxHashMap<Plan, Rc<[Row]>>>,
    indexes: RefCell<FxHashMap<seek::IndexName, Rc<[Row]>>>,
    stable_calls: RefCell<FxHashMap<Expr, Expr>>,
    /// The memory of `invariant` and `indexes`.
    kept: RefCell<Vec<memory::Held>>,
    per_run: per_run::PerRun,
}

struct OuterRow {
    layout: Layout,
    row: Row,
    parent: Option<Rc<OuterRow>>,
}

/// One run of a plan, as seen from one place in it. Clones are cheap, and share the run.
#[derive(Clone)]
pub struct Execution<'a> {
    cx: &'a Cx,
    executor: &'a Executor,
    state: Rc<State>,
    /// The operator that is being run, if rows are counted by place.
    opening: Option<Rc<Opening<'a>>>,
    outer: Option<Rc<OuterRow>>,
    values: Option<Rc<[Value]>>,
    working: Option<Rc<recursion::Working>>,
    stopping: Option<Rc<stopping::Stopping>>,
    memory: Option<Rc<memory::Memory>>,
}

impl<'a> Execution<'a> {
    /// Sets the values of `$1`, `$2` and so on. [`query`](Self::query) converts them to its types.
    #[must_use]
    pub fn with_values(self, values: &[Value]) -> Self {
        Self {
            values: Some(values.into()),
            ..self
        }
    }

    /// The context that holds the plan.
    pub fn cx(&self) -> &'a Cx {
        self.cx
    }

    /// The rows of a query, with its columns. A physical plan must itself deliver the order.
    pub fn query(&self, query: &Query) -> Result<Stream<'a>> {
        let values = self.values.as_deref().unwrap_or_default();
        let values = Value::for_parameters(values, query.parameters())?;
        let mut rows = self.clone().with_values(&values).open(query.plan)?;
        if !self.cx.original(query.plan).class().is_physical() {
            rows = unary::sorted(self, rows, &query.order)?;
        }
        self.select(rows, query.columns.iter().map(|(id, _)| *id).collect())
    }

    /// Runs a query to its end, and counts the rows at each place in its plan. A subplan that
    /// occurs twice has two counts, so that all counts add up to the work done.
    pub fn analyze(&self, query: &Query) -> Result<ActualRows> {
        let above = Rc::new(Opening::above(query.plan));
        let counting = Self {
            opening: Some(above.clone()),
            ..self.clone()
        };
        counting.query(query)?.try_for_each(|row| row.map(drop))?;
        Ok(above.place.input(0))
    }

    /// The rows of a plan, such as an operator's input.
    pub fn open(&self, plan: Plan) -> Result<Stream<'a>> {
        let plan = plan.bare();
        if self.outer.is_some() && self.cx.ask(plan, FreeColumns).is_empty() {
            return Ok(self.open_invariant(plan));
        }
        let node = self.cx.original(plan);
        let opener = self
            .executor
            .opener(node.class())
            .ok_or(Error::Unsupported(node.class().name()))?;
        let inside = self.inside(plan);
        let stream = self.cx.descend(|| opener(&inside, node))?;
        Ok(inside.counted_here(plan, stream))
    }

    /// How many rows a plan has output so far, over all the times and places that it was opened.
    /// `None` if it never was, as when it runs inside a source.
    pub fn actual_rows(&self, plan: Plan) -> Option<u64> {
        self.state
            .counts
            .borrow()
            .get(&plan.bare())
            .map(|count| count.get())
    }

    /// The value that a column has in the rows for which a correlated plan is running.
    pub fn outer_value(&self, id: ColumnId) -> Option<&Value> {
        let mut rows =
            std::iter::successors(self.outer.as_deref(), |outer| outer.parent.as_deref());
        rows.find_map(|outer| Some(&outer.row[outer.layout.position(id)?]))
    }

    /// The run as the operator of `plan` sees it.
    fn inside(&self, plan: Plan) -> Self {
        let opening = self
            .opening
            .as_ref()
            .and_then(|above| above.open(self.cx, plan.bare()));
        Self {
            opening: opening.map(Rc::new),
            ..self.clone()
        }
    }

    /// Counts the rows of a plan that an operator reads without [`open`](Self::open).
    fn counted(&self, plan: Plan, stream: Stream<'a>) -> Stream<'a> {
        self.inside(plan).counted_here(plan, stream)
    }

    fn counted_here(&self, plan: Plan, stream: Stream<'a>) -> Stream<'a> {
        let count = self
            .state
            .counts
            .borrow_mut()
            .entry(plan.bare())
            .or_default()
            .clone();
        let here = self.opening.as_ref().and_then(|opening| opening.counter());
        self.stoppable(stream).watched(self.cx, [Some(count), here])
    }

    /// The rows of a plan, in this layout.
    fn open_as(&self, plan: Plan, layout: &Layout) -> Result<Stream<'a>> {
        self.select(self.open(plan)?, layout.clone())
    }

    /// The stream with exactly these columns, in this order.
    fn select(&self, input: Stream<'a>, layout: Layout) -> Result<Stream<'a>> {
        if layout.ids() == input.layout().ids() {
            return Ok(input);
        }
        let exprs = self.bind_columns(layout.ids().iter().copied(), input.layout())?;
        Ok(Stream::new(
            layout,
            input.map(move |row| eval_all(&exprs, &row?)),
        ))
    }

    fn with_outer_row(&self, layout: Layout, row: Row) -> Self {
        Self {
            outer: Some(Rc::new(OuterRow {
                layout,
                row,
                parent: self.outer.clone(),
            })),
            ..self.clone()
        }
    }

    fn missing(&self, id: ColumnId) -> Error {
        Error::MissingColumn(format!("{} ({id:?})", columns(self.cx).name(id)))
    }
}
