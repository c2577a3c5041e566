//! Aggregates.

use datafusion::arrow::datatypes::DataType as Arrow;
use datafusion::functions_aggregate::count::Count;
use datafusion::functions_aggregate::min_max::{Max, Min};
use datafusion::functions_aggregate::sum::Sum;
use datafusion::logical_expr::{self as host, Expr as HostExpr, ExprSchemable};
use rules::algebra::Aggregate;
use rules::rewrite::vocabulary::has_far_fewer_groups;
use rules::scalar::{AggregateCall, AggregateFunction, CustomAggregate, DataType, Expr};

use super::expr::volatility;
use super::{Imported, Importer, Row};
use crate::error::{Result, unsupported};
use crate::failure::may_fail;
use crate::rollup;

impl Importer<'_> {
    pub(super) fn aggregate(&mut self, aggregate: &host::Aggregate) -> Result<Imported> {
        let input = self.plan(&aggregate.input)?;
        match rollup::has_sets(aggregate) {
            true => self.grouping_sets(aggregate, input),
            false => self.groups(aggregate, input),
        }
    }

    /// They stay opaque. Where the groups by all keys together are few, those are made first.
    fn grouping_sets(&mut self, aggregate: &host::Aggregate, input: Imported) -> Result<Imported> {
        if let Some(phases) = rollup::in_phases(aggregate) {
            let row = Row::new(aggregate.input.schema(), &input.columns);
            let keys = phases.fine.group_expr.iter().map(|key| self.expr(key, row));
            let keys: Vec<_> = keys.collect::<Result<_>>()?;
            let keys = keys.iter().filter_map(Expr::as_column).collect();
            if has_far_fewer_groups(self.cx, &input.plan, &keys) {
                let fine = self.groups(&phases.fine, input)?;
                let sets = self.opaque(&phases.finish.input, vec![fine])?;
                return self.projection(&phases.finish, sets);
            }
        }
        let node = host::LogicalPlan::Aggregate(aggregate.clone());
        self.opaque(&node, vec![input])
    }

    fn groups(&mut self, aggregate: &host::Aggregate, input: Imported) -> Result<Imported> {
        let row = Row::new(aggregate.input.schema(), &input.columns);
        let keys = self.items(
            &aggregate.group_expr,
            (&aggregate.input, row),
            &aggregate.schema,
        )?;
        let mut columns: Vec<_> = keys.iter().map(|(id, _)| *id).collect();
        let key_set = columns.iter().copied().collect();

        let mut calls = Vec::new();
        let names = aggregate
            .schema
            .fields()
            .iter()
            .skip(keys.len())
            .map(|field| field.name());
        for (expr, name) in aggregate.aggr_expr.iter().zip(names) {
            let id = self.fresh_column(None, &row.field(expr)?.with_name(name));
            calls.push((
                id,
                self.call(expr, row, rules::columns(self.cx).data_type(id))?,
            ));
            columns.push(id);
        }
        let kept = input
            .columns
            .iter()
            .map(|&id| rules::columns(self.cx).kept(id));
        let keyed = self.project(input.plan, kept.chain(keys));
        let plan = self.cx.add(Aggregate::new(key_set, calls.into()), [keyed]);
        Ok(Imported { plan, columns })
    }

    fn call(&mut self, expr: &HostExpr, row: Row<'_>, result: DataType) -> Result<AggregateCall> {
        let call = match expr {
            HostExpr::Alias(alias) => return self.call(&alias.expr, row, result),
            HostExpr::AggregateFunction(call) => call,
            _ => return unsupported(format!("the aggregate {expr}")),
        };
        if let Some(known) = self.known_call(call, row, result)? {
            return Ok(known);
        }
        let (handle, args) = self.template(expr, row)?;
        let volatility = volatility(expr, may_fail(expr, row.schema));
        let function = CustomAggregate::opaque(call.func.name(), handle, volatility);
        Ok(AggregateCall::new(
            AggregateFunction::Custom(function),
            args,
            result,
        ))
    }

    /// `count`, `min` and `max` mean what ours do. DataFusion's `sum` wraps around, but can be taken
    /// in parts all the same. Its `avg` rounds in its own way.
    fn known_call(
        &mut self,
        call: &host::expr::AggregateFunction,
        row: Row<'_>,
        result: DataType,
    ) -> Result<Option<AggregateCall>> {
        let (params, body) = (&call.params, call.func.inner());
        let ([arg], [], None) = (
            &params.args[..],
            &params.order_by[..],
            params.null_treatment,
        ) else {
            return Ok(None);
        };
        let adds_up = body.is::<Sum>()
            && !params.distinct
            && matches!(
                arg.get_type(row.schema)?,
                Arrow::Int64 | Arrow::Float64 | Arrow::Decimal128(..)
            );
        let arg = self.expr(arg, row)?;
        let function = match arg.data_type() {
            _ if adds_up => AggregateFunction::Sum,
            DataType::Double if body.is::<Count>() && !params.distinct => AggregateFunction::Count,
            DataType::Opaque(_) | DataType::Double => return Ok(None),
            _ if body.is::<Count>() => AggregateFunction::Count,
            same if same == result && body.is::<Min>() => AggregateFunction::Min,
            same if same == result && body.is::<Max>() => AggregateFunction::Max,
            _ => return Ok(None),
        };
        let counts_rows = function == AggregateFunction::Count
            && !params.distinct
            && arg.as_literal().is_some_and(|value| !value.is_null());
        let args: Option<Expr> = (!counts_rows).then_some(arg);
        let filter = params
            .filter
            .as_ref()
            .map(|filter| self.condition(filter, row));
        let call = AggregateCall::new(function, args, result).with_distinct(params.distinct);
        Ok(Some(call.with_filter(filter.transpose()?)))
    }
}
