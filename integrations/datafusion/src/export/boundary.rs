//! Where DataFusion's own nodes meet exported ones, and names change.

use datafusion::common::metadata::FieldMetadata;
use datafusion::common::{DFSchemaRef, ScalarValue};
use datafusion::functions::core::expr_fn::nullif;
use datafusion::logical_expr::{Expr as HostExpr, ExprSchemable, LogicalPlan, lit, when};
use rules::ColumnId;

use super::{Exported, Exporter, Row, projection};
use crate::error::Result;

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
