//! From the standard algebra to a DataFusion plan.
//!
//! A physical operator is exported as the logical one that it extends: DataFusion picks its own
//! algorithms. Inside the result a column is named `name#id`, so that no two can be confused.

mod boundary;
mod expr;
mod join;

use std::cell::Cell;
use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType as Arrow, Field};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, DFSchemaRef};
use datafusion::logical_expr::{
    self as host, Expr as HostExpr, LogicalPlan, LogicalPlanBuilder, TableScan, TableScanBuilder,
};
use datafusion::optimizer::eliminate_outer_join::EliminateOuterJoin;
use datafusion::optimizer::{OptimizerConfig, OptimizerRule};
use planner_runtime::{Cx, Node, Plan};
use rules::ColumnId;
use rules::algebra::{
    Aggregate, Filter, Join, Limit, MarkJoin, Opaque, Project, Scan, Union, Values,
};
use rules::physical::{Exchange, RowSort};
use rules::scalar::Expr;

use crate::error::{Result, unsupported};
use crate::host::Host;
use crate::scope::PLANNED;
use expr::Row;

/// The plan that outputs `columns` under the names and types of `schema`.
pub(crate) fn export(
    cx: &Cx,
    plan: Plan,
    (columns, schema): (&[ColumnId], &DFSchemaRef),
    config: &dyn OptimizerConfig,
) -> Result<LogicalPlan> {
    let exporter = Exporter {
        cx,
        host: cx.context_or_default(),
        config,
        aliases: Cell::new(0),
    };
    exporter.restore(exporter.plan(plan)?.aliased(PLANNED)?, columns, schema)
}

/// Ends the names of the keys of a build side that all partitions should share.
pub(crate) const SHARED_TABLE: &str = "#shared";

/// Whether this is how the columns inside an exported plan are named.
pub(crate) fn is_exported_name(name: &str) -> bool {
    name.trim_end_matches(SHARED_TABLE)
        .rsplit_once('#')
        .is_some_and(|(_, id)| id.parse::<u32>().is_ok())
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
    config: &'a dyn OptimizerConfig,
    /// How many aliases have been made.
    aliases: Cell<usize>,
}

impl Exporter<'_> {
    fn plan(&self, plan: Plan) -> Result<Exported> {
        let cx = self.cx;
        cx.descend(|| {
            let node = cx.original(plan);
            if let Some(scan) = cx.get::<Scan>(plan) {
                self.scan(&scan)
            } else if let Some(values) = cx.get::<Values>(plan) {
                self.values(&values)
            } else if let Some(filter) = cx.get::<Filter>(plan) {
                self.filter(filter)
            } else if let Some(project) = cx.get::<Project>(plan) {
                self.project(self.plan(project.input(0))?, project.items.iter().cloned())
            } else if let Some(join) = cx.get::<Join>(plan) {
                self.join(join)
            } else if let Some(join) = cx.get::<MarkJoin>(plan) {
                self.mark_join(join)
            } else if let Some(aggregate) = cx.get::<Aggregate>(plan) {
                self.aggregate(aggregate)
            } else if let Some(union) = cx.get::<Union>(plan) {
                self.union(union)
            } else if let Some(limit) = cx.get::<Limit>(plan) {
                self.limit(limit)
            } else if let Some(opaque) = cx.get::<Opaque>(plan) {
                self.opaque(opaque)
            } else if cx.get::<RowSort>(plan).is_some() || cx.get::<Exchange>(plan).is_some() {
                // These serve algorithms of ours, and DataFusion adds what its own need.
                self.plan(node.inputs()[0])
            } else {
                unsupported(format!("the operator {}", node.class().name()))
            }
        })
    }

    fn scan(&self, scan: &Scan) -> Result<Exported> {
        let Some(original) = scan.table.source::<TableScan>() else {
            return unsupported(format!(
                "the table {}, which is not DataFusion's",
                scan.table
            ));
        };
        let mut read = scan.columns.to_vec();
        read.sort_by_key(|column| column.position);
        let (positions, columns): (_, Vec<_>) = read
            .iter()
            .map(|column| (column.position, column.id))
            .unzip();
        let scan = TableScanBuilder::from(original.clone()).with_projection(Some(positions));
        self.rename(LogicalPlan::TableScan(scan.build()?), &columns)
    }

    fn values(&self, values: &Values) -> Result<Exported> {
        let columns = values.columns.to_vec();
        if values.rows.is_empty() {
            let field =
                |&id: &ColumnId| Ok(Field::new(self.name(id), self.column_type(id)?, false));
            let fields = columns.iter().map(field).collect::<Result<_>>()?;
            let schema = Arc::new(DFSchema::from_unqualified_fields(
                fields,
                Default::default(),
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

    fn filter(&self, filter: Node<'_, Filter>) -> Result<Exported> {
        let input = self.plan(filter.input(0))?;
        let predicate = self.condition(&filter.predicate.to_expr(), &Row::of([&input]))?;
        let plan = LogicalPlan::Filter(host::Filter::try_new(predicate, input.plan.into())?);
        // If this were left to DataFusion's next pass, the result's nullability could still change.
        let simplified = EliminateOuterJoin::new().rewrite(plan, self.config)?;
        let mut plan = simplified.data;
        if simplified.transformed {
            plan = plan
                .transform_up(|node| node.recompute_schema().map(Transformed::yes))?
                .data;
        }
        Ok(Exported { plan, ..input })
    }

    fn project(
        &self,
        input: Exported,
        items: impl Iterator<Item = (ColumnId, Expr)>,
    ) -> Result<Exported> {
        let row = Row::of([&input]);
        let item = |(id, item): (ColumnId, Expr)| {
            let expr = self.expr_as(&item, self.host.column_types.get(&id), &row)?;
            let is_kept = item.as_column() == Some(id) && matches!(expr, HostExpr::Column(_));
            Ok((
                id,
                if is_kept {
                    expr
                } else {
                    expr.alias(self.name(id))
                },
            ))
        };
        let (columns, exprs) = items.map(item).collect::<Result<_>>()?;
        Ok(Exported {
            plan: projection(exprs, input.plan)?,
            columns,
        })
    }

    fn aggregate(&self, aggregate: Node<'_, Aggregate>) -> Result<Exported> {
        let input = self.plan(aggregate.input(0))?;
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
            self.project(self.plan(input)?, kept)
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

    fn limit(&self, limit: Node<'_, Limit>) -> Result<Exported> {
        let input = self.plan(limit.input(0))?;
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
            inputs.push(self.restore(self.plan(input)?, columns, original.schema())?);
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
