//! Which errors a rewrite may add.
//!
//! SQL does not say on which rows a WHERE or ON conjunct is evaluated, nor that an input is read
//! no further than it must be. So a plan may come to raise an error that a whole conjunct of the
//! original can raise on some row, or that one of its subplans raises when run to its end. An
//! expression that a CASE protects does neither.

use fastrand::Rng;
use planner_runtime::{AnyNode, Cx, Plan};
use ruleplan_engine::{Error, Executor};
use rules::algebra::{Apply, Filter, Join, MarkApply, MarkJoin, Project};
use rules::scalar::{DataType, Expr, Value};
use rules::{ColumnSet, columns};
use rustc_hash::FxHashMap;

use crate::judge::closed;
use crate::{domain, reference};

/// How many rows are tried on each conjunct, and as outer rows on each subplan.
const SAMPLES: usize = 200;

/// Whether a plan that stands for `original` may raise `error`, although `original` does not.
pub(crate) fn may_expose(cx: &Cx, executor: &Executor, original: Plan, error: &Error) -> bool {
    let fails = |plan| {
        let rng = &mut Rng::with_seed(0);
        let [whole] = closed(cx, [plan], SAMPLES, |data_type| any_value(data_type, rng));
        reference::rows(executor, cx, whole, &[]).is_err()
    };
    let nodes = cx.post_order(original);
    match error {
        Error::Eval(_) if has_failing_conjunct(cx, &nodes) => true,
        Error::Eval(_) | Error::SecondRow => nodes.iter().any(|node| fails(node.plan())),
        _ => false,
    }
}

fn any_value(data_type: DataType, rng: &mut Rng) -> Value {
    match rng.bool() {
        true => domain::random(data_type, true, rng),
        false => domain::value(data_type, rng.usize(..domain::SIZE)),
    }
}

fn has_failing_conjunct(cx: &Cx, nodes: &[AnyNode<'_>]) -> bool {
    let rng = &mut Rng::with_seed(0);
    any_conjunct(nodes, |expr| {
        let mut fails_once = || {
            let values = expr
                .columns()
                .iter()
                .map(|id| (id, any_value(columns(cx).data_type(id), rng)));
            let row: FxHashMap<_, _> = values.collect();
            expr.eval(&|id| row[&id].clone()).is_err()
        };
        expr.may_fail() && (0..SAMPLES).any(|_| fails_once())
    })
}

/// Whether a conjunct `fails`. It takes the definitions of the columns that it reads along when it
/// moves.
fn any_conjunct(nodes: &[AnyNode<'_>], mut fails: impl FnMut(&Expr) -> bool) -> bool {
    let mut failing = ColumnSet::new();
    let mut can_fail =
        |expr: &Expr, failing: &ColumnSet| expr.columns().intersects(failing) || fails(expr);
    nodes.iter().any(|node| {
        for (id, expr) in node
            .get::<Project>()
            .map_or(&[][..], |project| &project.fields().items)
        {
            if can_fail(expr, &failing) {
                failing.insert(*id);
            }
        }
        conjuncts(node)
            .into_iter()
            .flatten()
            .any(|conjunct| can_fail(conjunct, &failing))
    })
}

fn conjuncts<'a>(node: &AnyNode<'a>) -> [&'a [Expr]; 2] {
    let one = (node
        .get::<Filter>()
        .map(|filter| &filter.fields().predicate))
    .or_else(|| node.get::<Join>().map(|join| &join.fields().on))
    .or_else(|| node.get::<Apply>().map(|apply| &apply.fields().on));
    (one.map(|one| [&one[..], &[]]))
        .or_else(|| {
            node.get::<MarkJoin>()
                .map(|join| [&join.fields().on[..], &join.fields().test])
        })
        .or_else(|| {
            node.get::<MarkApply>()
                .map(|apply| [&apply.fields().on[..], &apply.fields().test])
        })
        .unwrap_or_default()
}
