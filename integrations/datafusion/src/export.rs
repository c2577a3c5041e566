//! From the standard algebra to a DataFusion plan.
//!
//! A physical operator is exported as the logical one that it extends: DataFusion picks its own
//! algorithms. A computed column is named `name#id`, so that no two can be confused.

mod boundary;
mod expr;
mod join;
mod scan;
mod stages;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType as Arrow, Field};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, DFSchemaRef};
use datafusion::error::Result as HostResult;
use datafusion::logical_expr::{self as host, Expr as HostExpr, LogicalPlan, LogicalPlanBuilder};
use datafusion::optimizer::common_subexpr_eliminate::CommonSubexprEliminate;
use datafusion::optimizer::{OptimizerConfig, OptimizerRule};
use planner_runtime::{Cx, Node, Plan};
use rules::algebra::{
    Aggregate, Filter, Join, Limit, MarkJoin, Opaque, Project, Scan, Union, Values,
};
use rules::physical::{Exchange, RowSort};
use rules::scalar::Expr;
use rules::sharing::Spool;
use rules::{ColumnId, ColumnSet};
use rustc_hash::FxHashSet;

use crate::error::{Result, unsupported};
use crate::host::Host;
use crate::physical::light::is_light;
use crate::scope::{LIGHT, PLANNED};
use expr::Row;

/// Where the plan will run.
pub(crate) struct Setting<'a> {
    pub(crate) config: &'a dyn OptimizerConfig,
    /// The bytes that a query may hold, if there is a limit.
    pub(crate) memory_limit: Option<usize>,
    /// If not, the sizes of filtered tables are guesses.
    pub(crate) is_measured: bool,
    pub(crate) is_on_cluster: bool,
    /// Whether the plan may be run as a [light](crate::physical::light) one, if it turns out so.
    pub(crate) may_be_light: bool,
    /// Whether filters may be marked for [stages](crate::physical::stages). The marks blur
    /// DataFusion's own estimates, on which a kept join rests.
    pub(crate) may_stage_filters: bool,
}

/// The plan that outputs `columns` under the names and types of `schema`. `repeat` gives the plan
/// for a class of shared subplans.
pub(crate) fn export(
    cx: &Cx,
    plan: Plan,
    (columns, schema): (&[ColumnId], &DFSchemaRef),
    setting: &Setting,
    repeat: &dyn Fn(u64) -> HostResult<LogicalPlan>,
) -> Result<LogicalPlan> {
    let exporter = Exporter {
        cx,
        host: cx.context_or_default(),
        setting,
        repeat,
        is_light: setting.may_be_light && is_light(cx, plan),
        tables: RefCell::default(),
        numbers: Cell::new(0),
    };
    let needed = columns.iter().copied().collect();
    let mut exported = exporter.named(exporter.plan(plan, &needed)?, &needed)?;
    if exporter.host.has_common_parts {
        let factored = CommonSubexprEliminate::new().rewrite(exported.plan, setting.config)?;
        exported.plan = factored.data;
    }
    let alias = if exporter.is_light { LIGHT } else { PLANNED };
    exporter.restore(exported.aliased(alias)?, columns, schema)
}

/// A DataFusion plan, with the id of each of its columns.
struct Exported {
    plan: LogicalPlan,
    columns: Vec<ColumnId>,
}

impl Exported {
    /// Adds nodes that keep the columns.
    fn then(
        self,
        build: impl FnOnce(LogicalPlanBuilder) -> datafusion::error::Result<LogicalPlanBuilder>,
    ) -> Result<Self> {
        Ok(Self {
            plan: build(self.plan.into())?.build()?,
            ..self
        })
    }

    fn aliased(self, alias: &str) -> Result<Self> {
        self.then(|plan| plan.alias(alias))
    }
}

struct Exporter<'a> {
    cx: &'a Cx,
    host: &'a Host,
    setting: &'a Setting<'a>,
    repeat: &'a dyn Fn(u64) -> HostResult<LogicalPlan>,
    is_light: bool,
    /// The names of the tables that have been scanned.
    tables: RefCell<FxHashSet<String>>,
    numbers: Cell<usize>,
}

impl Exporter<'_> {
    /// The result has the plan's columns that are `needed`, and perhaps others.
    fn plan(&self, plan: Plan, needed: &ColumnSet) -> Result<Exported> {
        let cx = self.cx;
        cx.descend(|| {
            let node = cx.original(plan);
            if let Some(scan) = cx.get::<Scan>(plan) {
                self.scan(scan, &[], needed)
            } else if let Some(values) = cx.get::<Values>(plan) {
                self.values(&values)
            } else if let Some(filter) = cx.get::<Filter>(plan) {
                self.filter(filter, needed)
            } else if let Some(spool) = cx.get::<Spool>(plan)
                && let Some(shared) = self.shared(spool, needed)?
            {
                Ok(shared)
            } else if let Some(project) = cx.get::<Project>(plan) {
                self.computed(project, needed)
            } else if let Some(join) = cx.get::<Join>(plan) {
                self.join(join, needed)
            } else if let Some(join) = cx.get::<MarkJoin>(plan) {
                self.mark_join(join, needed)
            } else if let Some(aggregate) = cx.get::<Aggregate>(plan) {
                self.aggregate(aggregate)
            } else if let Some(union) = cx.get::<Union>(plan) {
                self.union(union)
            } else if let Some(limit) = cx.get::<Limit>(plan) {
                self.limit(limit, needed)
            } else if let Some(opaque) = cx.get::<Opaque>(plan) {
                self.opaque(opaque)
            } else if cx.get::<RowSort>(plan).is_some() || cx.get::<Exchange>(plan).is_some() {
                // These serve algorithms of ours, and DataFusion adds what its own need.
                self.plan(node.inputs()[0], needed)
            } else {
                unsupported(format!("the operator {}", node.class().name()))
            }
        })
    }

    /// A number that is greater than all before it.
    fn number(&self) -> usize {
        self.numbers.replace(self.numbers.get() + 1)
    }

    fn values(&self, values: &Values) -> Result<Exported> {
        let columns = values.columns.to_vec();
        if values.rows.is_empty() {
            let field =
                |&id: &ColumnId| Ok(Field::new(self.name(id), self.column_type(id)?, false));
            let fields = columns.iter().map(field).collect::<Result<_>>()?;
            let schema = Arc::new(DFSchema::from_unqualified_fields(
                fields,
                HashMap::<String, String>::new(),
            )?);
            let plan = LogicalPlan::EmptyRelation(host::EmptyRelation {
                produce_one_row: false,
                schema,
            });
            return Ok(Exported { plan, columns });
        }
        // DataFusion's VALUES needs a column, and makes every column nullable.
        let rows = values.rows.iter().map(|row| {
            let one_row = Exported {
                plan: LogicalPlanBuilder::empty(true).build()?,
                columns: Vec::new(),
            };
            let literal = |(&id, value)| {
                (
                    id,
                    Expr::typed_literal(value, rules::columns(self.cx).data_type(id)),
                )
            };
            self.project(
                one_row,
                columns.iter().zip(row.iter().cloned()).map(literal),
            )
        });
        concatenate(rows.collect::<Result<_>>()?, &columns)
    }

    fn computed(&self, project: Node<'_, Project>, needed: &ColumnSet) -> Result<Exported> {
        let items = project.items.iter().filter(|(id, _)| needed.contains(*id));
        let items: rules::algebra::Projection = items.cloned().collect();
        let input = self.plan(project.input(0), &items.columns())?;
        match items.iter().all(|(id, item)| item.as_column() == Some(*id)) {
            true => self.narrowed(input, &items.outputs()),
            false => self.project(input, items.iter().cloned()),
        }
    }

    fn project(
        &self,
        input: Exported,
        items: impl Iterator<Item = (ColumnId, Expr)>,
    ) -> Result<Exported> {
        let row = Row::of([&input]);
        let item = |(id, item): (ColumnId, Expr)| {
            let expr = self.expr_as(&item, self.host.column_types.get(&id), &row)?;
            Ok((id, with_name(expr, self.name(id))))
        };
        let (columns, exprs) = items.map(item).collect::<Result<_>>()?;
        Ok(Exported {
            plan: projection(exprs, input.plan)?,
            columns,
        })
    }

    fn aggregate(&self, aggregate: Node<'_, Aggregate>) -> Result<Exported> {
        let read = aggregate.keys.union(&aggregate.calls.columns());
        let input = self.narrowed(self.plan(aggregate.input(0), &read)?, &read)?;
        let row = Row::of([&input]);
        let keys = aggregate
            .keys
            .iter()
            .map(|key| row.column(key))
            .collect::<Result<Vec<_>>>()?;
        let calls = aggregate
            .calls
            .iter()
            .map(|(id, call)| Ok(self.call(call, &row)?.alias(self.name(*id))));
        let calls = calls.collect::<Result<Vec<_>>>()?;
        let plan = match keys.is_empty() && calls.is_empty() {
            true => LogicalPlanBuilder::empty(true).build()?,
            false => {
                LogicalPlan::Aggregate(host::Aggregate::try_new(input.plan.into(), keys, calls)?)
            }
        };
        let columns = aggregate
            .keys
            .iter()
            .chain(aggregate.calls.iter().map(|(id, _)| *id));
        Ok(Exported {
            plan,
            columns: columns.collect(),
        })
    }

    fn union(&self, union: Node<'_, Union>) -> Result<Exported> {
        let inputs = union.inputs().iter().map(|&input| {
            let kept = union
                .columns
                .iter()
                .map(|&id| rules::columns(self.cx).kept(id));
            self.project(self.plan(input, &union.columns.to_set())?, kept)
        });
        let all = concatenate(inputs.collect::<Result<_>>()?, &union.columns)?;
        if union.all {
            return Ok(all);
        }
        let keys = all.plan.schema().iter().map(HostExpr::from).collect();
        let plan =
            LogicalPlan::Aggregate(host::Aggregate::try_new(all.plan.into(), keys, Vec::new())?);
        Ok(Exported { plan, ..all })
    }

    fn limit(&self, limit: Node<'_, Limit>, needed: &ColumnSet) -> Result<Exported> {
        let input = self.plan(limit.input(0), &needed.union(&limit.order.columns()))?;
        let row = Row::of([&input]);
        let order = limit.order.iter().map(|key| {
            Ok(row
                .column(key.column)?
                .sort(!key.direction.descending, key.direction.nulls_first))
        });
        let order = order.collect::<Result<Vec<_>>>()?;
        input.then(|plan| {
            let sorted = if order.is_empty() {
                plan
            } else {
                plan.sort(order)?
            };
            sorted.limit(
                limit.offset as usize,
                limit.fetch.map(|fetch| fetch as usize),
            )
        })
    }

    fn opaque(&self, opaque: Node<'_, Opaque>) -> Result<Exported> {
        let Some(node) = self.host.nodes.get(opaque.handle as usize) else {
            return unsupported(format!(
                "the operator {}, which is not DataFusion's",
                opaque.label
            ));
        };
        let mut inputs = Vec::new();
        for ((&input, columns), original) in opaque
            .inputs()
            .iter()
            .zip(&node.inputs)
            .zip(node.plan.inputs())
        {
            let input = self.plan(input, &columns.iter().copied().collect())?;
            inputs.push(self.restore(input, columns, original.schema())?);
        }
        // A sealed node has no new inputs, and keeps its own.
        let mut inputs = inputs.into_iter();
        let replace = |own| Ok(inputs.next().map_or(Transformed::no(own), Transformed::yes));
        self.rename(node.plan.clone().map_children(replace)?.data, &node.outputs)
    }

    fn column_type(&self, id: ColumnId) -> Result<Arrow> {
        let data_type = rules::columns(self.cx).data_type(id);
        let arrow = self
            .host
            .column_types
            .get(&id)
            .cloned()
            .or_else(|| self.host.export_type(data_type));
        arrow.map_or_else(|| unsupported(format!("the type {data_type}")), Ok)
    }

    fn name(&self, id: ColumnId) -> String {
        format!("{}#{}", rules::columns(self.cx).name(id), id.0)
    }
}

fn with_name(expr: HostExpr, name: String) -> HostExpr {
    match expr {
        HostExpr::Column(ref column) if column.relation.is_none() && column.name == name => expr,
        HostExpr::Alias(mut alias) => {
            (alias.relation, alias.name) = (None, name);
            HostExpr::Alias(alias)
        }
        other => other.alias(name),
    }
}

fn projection(exprs: Vec<HostExpr>, input: LogicalPlan) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Projection(host::Projection::try_new(
        exprs,
        input.into(),
    )?))
}

/// The rows of all inputs, each of which outputs `columns`.
fn concatenate(inputs: Vec<Exported>, columns: &[ColumnId]) -> Result<Exported> {
    let inputs = match <[_; 1]>::try_from(inputs) {
        Ok([only]) => return Ok(only),
        Err(inputs) => inputs.into_iter().map(|input| Arc::new(input.plan)),
    };
    let plan = LogicalPlan::Union(host::Union::try_new(inputs.collect())?);
    Ok(Exported {
        plan,
        columns: columns.to_vec(),
    })
}
