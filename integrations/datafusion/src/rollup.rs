//! Grouping sets in two phases.
//!
//! DataFusion hashes each row once for each set. The groups by all keys together are parts of the
//! groups of every set, so the sets can be made of those. That first phase is a plain aggregate, which
//! the rules may also move below joins.

use std::sync::Arc;

use datafusion::arrow::datatypes::DataType as Arrow;
use datafusion::functions_aggregate::average::Avg;
use datafusion::functions_aggregate::count::{Count, count_udaf};
use datafusion::functions_aggregate::min_max::{Max, Min};
use datafusion::functions_aggregate::sum::{Sum, sum_udaf};
use datafusion::logical_expr::expr::AggregateFunction;
use datafusion::logical_expr::utils::grouping_set_to_exprlist;
use datafusion::logical_expr::{
    Aggregate, AggregateUDF, Expr, ExprSchemable, LogicalPlan, Projection, cast, ident, lit, when,
};
use indexmap::IndexSet;

pub(crate) struct Phases {
    pub(crate) fine: Aggregate,
    /// Gives the columns of the original. Its input has the sets, over `fine`.
    pub(crate) finish: Projection,
}

pub(crate) fn has_sets(aggregate: &Aggregate) -> bool {
    let mut keys = aggregate.group_expr.iter();
    keys.any(|key| matches!(key, Expr::GroupingSet(_)))
}

/// `None` unless the keys are columns, and each call can be taken in parts.
pub(crate) fn in_phases(aggregate: &Aggregate) -> Option<Phases> {
    let keys = grouping_set_to_exprlist(&aggregate.group_expr).ok()?;
    if keys.is_empty() || keys.iter().any(|key| key.try_as_col().is_none()) {
        return None;
    }
    let (schema, mut parts) = (&aggregate.schema, Parts::default());
    let first_call = schema.fields().len() - aggregate.aggr_expr.len();
    let mut results = Vec::from_iter(schema.iter().take(first_call).map(Expr::from));
    for (call, field) in aggregate
        .aggr_expr
        .iter()
        .zip(&schema.fields()[first_call..])
    {
        results.push(parts.result(call, field.data_type())?);
    }

    let (partial, merging) = parts.into_calls();
    let keys = keys.into_iter().cloned().collect();
    let fine = Aggregate::try_new(aggregate.input.clone(), keys, partial).ok()?;
    let below = Arc::new(LogicalPlan::Aggregate(fine.clone()));
    let sets = Aggregate::try_new(below, aggregate.group_expr.clone(), merging).ok()?;
    // A sum of sums has more digits.
    let named = results
        .into_iter()
        .zip(schema.iter())
        .map(|(result, (qualifier, field))| {
            let typed = result.cast_to(field.data_type(), &sets.schema).ok()?;
            Some(typed.alias_qualified(qualifier.cloned(), field.name()))
        });
    let exprs = named.collect::<Option<_>>()?;
    let finish = Projection::try_new(exprs, LogicalPlan::Aggregate(sets).into()).ok()?;
    Some(Phases { fine, finish })
}

/// The calls of the first phase, each with the function that merges its results.
#[derive(Default)]
struct Parts(IndexSet<(AggregateFunction, Arc<AggregateUDF>)>);

impl Parts {
    /// The value of `call`, in terms of merged parts.
    fn result(&mut self, call: &Expr, data_type: &Arrow) -> Option<Expr> {
        let call = match call {
            Expr::Alias(alias) if alias.metadata.is_none() => {
                return self.result(&alias.expr, data_type);
            }
            Expr::AggregateFunction(call) => call,
            _ => return None,
        };
        let (body, params) = (call.func.inner(), &call.params);
        let mut merged = |partial: Arc<AggregateUDF>, merging| {
            let mut call = call.clone();
            call.func = partial;
            ident(merged_name(self.0.insert_full((call, merging)).0))
        };
        match data_type {
            _ if params.distinct || !params.order_by.is_empty() => None,
            _ if body.is::<Min>() || body.is::<Max>() => {
                Some(merged(call.func.clone(), call.func.clone()))
            }
            // An empty set has a row even where there is no part.
            _ if body.is::<Count>() => {
                let count = merged(count_udaf(), sum_udaf());
                let counted = count.clone().is_not_null();
                when(counted, count).otherwise(lit(0_i64)).ok()
            }
            Arrow::Int64 | Arrow::Float64 | Arrow::Decimal128(..) if body.is::<Sum>() => {
                Some(merged(sum_udaf(), sum_udaf()))
            }
            Arrow::Float64 if body.is::<Avg>() => {
                let sum = merged(sum_udaf(), sum_udaf());
                Some(sum / cast(merged(count_udaf(), sum_udaf()), Arrow::Float64))
            }
            _ => None,
        }
    }

    /// The calls of the first phase and of the second.
    fn into_calls(self) -> (Vec<Expr>, Vec<Expr>) {
        let both = self
            .0
            .into_iter()
            .enumerate()
            .map(|(at, (partial, merging))| {
                let name = format!("__part_{at}");
                let merged = merging.call(vec![ident(&name)]).alias(merged_name(at));
                (Expr::AggregateFunction(partial).alias(name), merged)
            });
        both.unzip()
    }
}

fn merged_name(position: usize) -> String {
    format!("__merged_{position}")
}
