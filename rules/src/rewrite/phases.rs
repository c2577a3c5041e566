//! Computes aggregate calls in two phases: over parts of each group, and then over those results.

use planner_runtime::Cx;

use super::vocabulary::kept;
use crate::algebra::{AggregateCalls, Projection};
use crate::scalar::{AggregateCall, AggregateFunction, ArithmeticOp, DataType, Expr, ExprKind};
use crate::{ColumnId, ColumnSet, columns};

/// Aggregate calls, taken apart.
#[derive(Debug)]
#[non_exhaustive]
pub struct Phases {
    /// The calls over the rows of each part.
    pub partial: AggregateCalls,
    /// The calls over the results of `partial`.
    pub merging: AggregateCalls,
    /// The original columns, from those of `merging`.
    pub finish: Vec<(ColumnId, Expr)>,
}

impl Phases {
    /// The phases of `calls`, if each has them. Their new columns are none of `scope`.
    /// `may_see_no_part` says that a group can lack parts, or have only NULLs in their place.
    pub(crate) fn of(
        cx: &Cx,
        calls: &AggregateCalls,
        scope: &ColumnSet,
        may_see_no_part: bool,
    ) -> Option<Self> {
        if !calls.iter().all(|(_, call)| is_splittable(call)) {
            return None;
        }
        let (scope, known) = (scope.union(&calls.outputs()), columns(cx));
        let (mut partial, mut merging, mut finish) = (Vec::new(), Vec::new(), Vec::new());
        let mut split = |original: ColumnId, call: AggregateCall, is_final: bool| {
            let column = |role: &'static str| {
                let key = (role, scope.clone(), original, call.function.clone());
                known.intern(key, call.function.name(), call.data_type)
            };
            let (part, whole) = (
                column("partial"),
                if is_final { original } else { column("merged") },
            );
            merging.push((
                whole,
                AggregateCall::new(merger(&call.function), [known.expr(part)], call.data_type),
            ));
            partial.push((part, call));
            known.expr(whole)
        };
        for (id, call) in calls {
            let value = match call.function {
                AggregateFunction::Avg => {
                    let [sum, count] = sum_and_count(call).map(|call| split(*id, call, false));
                    average(sum, count)
                }
                AggregateFunction::Count if may_see_no_part => {
                    or_zero(split(*id, call.clone(), false))
                }
                _ => split(*id, call.clone(), true),
            };
            finish.push((*id, value));
        }
        Some(Self {
            partial: partial.into(),
            merging: merging.into(),
            finish,
        })
    }

    /// The projection above the second phase, which also passes on `keys`.
    pub(crate) fn items(&self, cx: &Cx, keys: &ColumnSet) -> Projection {
        kept(cx, keys).chain(self.finish.iter().cloned()).collect()
    }
}

pub(crate) fn is_splittable(call: &AggregateCall) -> bool {
    use AggregateFunction as F;
    call.function.ignores_duplicates()
        || (!call.distinct && matches!(call.function, F::Count | F::Sum | F::Avg | F::BitXor))
}

/// The function that combines the results of `function` over parts of a group.
pub(super) fn merger(function: &AggregateFunction) -> AggregateFunction {
    match function {
        AggregateFunction::Count => AggregateFunction::Sum,
        other => other.clone(),
    }
}

/// The two calls that an average is the quotient of.
pub(crate) fn sum_and_count(average: &AggregateCall) -> [AggregateCall; 2] {
    let (mut sum, mut count) = (average.clone(), average.clone());
    sum.function = AggregateFunction::Sum;
    (count.function, count.data_type) = (AggregateFunction::Count, DataType::BigInt);
    [sum, count]
}

/// `sum / count`, as `avg` divides. The count is zero only where the sum is NULL.
pub(crate) fn average(sum: Expr, count: Expr) -> Expr {
    let data_type = sum.data_type();
    let divisor = count.cast(if data_type == DataType::Interval {
        DataType::Double
    } else {
        data_type.base()
    });
    Expr::new(
        ExprKind::Arithmetic(ArithmeticOp::Divide),
        [sum, divisor],
        data_type,
    )
}

/// A count, made zero where it is NULL.
pub(super) fn or_zero(count: Expr) -> Expr {
    let data_type = count.data_type();
    Expr::new(
        ExprKind::Coalesce,
        [count, Expr::typed_literal(0.into(), data_type)],
        data_type,
    )
}
