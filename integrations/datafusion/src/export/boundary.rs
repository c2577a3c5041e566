//! Where DataFusion's own nodes meet exported ones, and names change.

use std::sync::Arc;

use datafusion::arrow::datatypes::FieldRef;
use datafusion::common::metadata::FieldMetadata;
use datafusion::common::{DFSchemaRef, ScalarValue};
use datafusion::functions::core::expr_fn::nullif;
use datafusion::logical_expr::{
    Expr as HostExpr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, lit, when,
};
use planner_runtime::Node;
use rules::estimate::{RowCount, RowWidth};
use rules::sharing::Spool;
use rules::{ColumnId, ColumnSet};

use super::{Exported, Exporter, Row, projection, with_name};
use crate::error::Result;
use crate::physical::spool::SHARED;

/// A subplan with a larger result is computed for each reader, which needs no memory.
const MOST_SHARED_BYTES: f64 = 256e6;

impl Exporter<'_> {
    /// Names the columns of one of DataFusion's own nodes by their ids.
    pub(super) fn rename(&self, plan: LogicalPlan, columns: &[ColumnId]) -> Result<Exported> {
        let named = plan.schema().iter().zip(columns);
        let exprs = named
            .map(|(field, &id)| HostExpr::from(field).alias(self.name(id)))
            .collect();
        Ok(Exported {
            plan: projection(exprs, plan)?,
            columns: columns.to_vec(),
        })
    }

    /// The `needed` columns alone.
    pub(super) fn narrowed(&self, input: Exported, needed: &ColumnSet) -> Result<Exported> {
        self.reshaped(input, needed, |_| None)
    }

    /// The same, each named by its id.
    pub(super) fn named(&self, input: Exported, needed: &ColumnSet) -> Result<Exported> {
        self.reshaped(input, needed, |id| Some(self.name(id)))
    }

    /// The same, with any new names. It adds no projection to one that is there.
    pub(super) fn reshaped(
        &self,
        input: Exported,
        needed: &ColumnSet,
        new_name: impl Fn(ColumnId) -> Option<String>,
    ) -> Result<Exported> {
        let fields = input.plan.schema().fields();
        let is_ready = |(&id, field): (&ColumnId, &FieldRef)| {
            needed.contains(id) && new_name(id).is_none_or(|name| name == *field.name())
        };
        if input.columns.iter().zip(fields).all(is_ready) {
            return Ok(input);
        }
        let (exprs, below) = match input.plan {
            LogicalPlan::Projection(top) => (top.expr, Arc::unwrap_or_clone(top.input)),
            other => (other.schema().iter().map(HostExpr::from).collect(), other),
        };
        let items = input.columns.into_iter().zip(exprs);
        let items = items.filter(|(id, _)| needed.contains(*id));
        let (columns, exprs) = items
            .map(|(id, expr)| match new_name(id) {
                Some(name) => (id, with_name(expr, name)),
                None => (id, expr),
            })
            .unzip();
        let plan = projection(exprs, below)?;
        Ok(Exported { plan, columns })
    }

    /// A copy of the plan that all readers share, unless its rows are too many to keep.
    pub(super) fn shared(
        &self,
        spool: Node<'_, Spool>,
        needed: &ColumnSet,
    ) -> Result<Option<Exported>> {
        let place = |(id, _): &(ColumnId, _)| Some((*id, *self.host.shared.get(id)?));
        let places: Option<Vec<_>> = spool.items.iter().map(place).collect();
        let bytes = self.cx.ask(spool.plan(), RowCount) * self.cx.ask(spool.plan(), RowWidth);
        let mut places = places
            .filter(|_| bytes <= MOST_SHARED_BYTES)
            .unwrap_or_default();
        let Some(&(_, (class, _))) = places.first() else {
            return Ok(None);
        };
        let plan = LogicalPlanBuilder::from((self.repeat)(class)?);
        let plan = plan.alias(SHARED)?.build()?;
        places.retain(|(id, _)| needed.contains(*id));
        let item = |&(id, (_, at)): &(ColumnId, (u64, usize))| {
            (
                id,
                HostExpr::from(plan.schema().qualified_field(at)).alias(self.name(id)),
            )
        };
        let (columns, exprs) = places.iter().map(item).unzip();
        let plan = projection(exprs, plan)?;
        Ok(Some(Exported { plan, columns }))
    }

    /// Outputs `columns` with exactly the names, qualifiers, types and nullability of `schema`.
    pub(super) fn restore(
        &self,
        input: Exported,
        columns: &[ColumnId],
        schema: &DFSchemaRef,
    ) -> Result<LogicalPlan> {
        let (row, own_schema) = (Row::of([&input]), input.plan.schema());
        let mut exprs = Vec::new();
        for (&id, (qualifier, field)) in columns.iter().zip(schema.iter()) {
            let mut expr = row.column(id)?.cast_to(field.data_type(), own_schema)?;
            let (_, own) = expr.to_field(own_schema)?;
            if own.is_nullable() && !field.is_nullable() {
                // The rules have kept the values, so the default is never taken.
                let default = lit(ScalarValue::new_default(field.data_type())?);
                expr = when(expr.clone().is_not_null(), expr).otherwise(default)?;
            }
            if field.is_nullable() && !own.is_nullable() {
                // This changes no value, and neither of DataFusion's optimizers sees through it.
                expr = nullif(expr, lit(ScalarValue::try_new_null(field.data_type())?));
            }
            let is_lost = expr.to_field(own_schema)?.1.metadata() != field.metadata();
            let metadata = is_lost.then(|| FieldMetadata::new_from_field(field));
            exprs.push(expr.alias_qualified_with_metadata(
                qualifier.cloned(),
                field.name(),
                metadata,
            ));
        }
        projection(exprs, input.plan)
    }
}
