//! Helpers of the rules for CASE and COALESCE.

use planner_runtime::Cx;
use rustc_hash::FxHashSet;

use super::vocabulary::*;
use crate::scalar::{CompareOp, DataType, Expr, IsTest, Value};

rule_macros::include_rules!("case.rules");

/// Each branch that leaves a CASE may nest the result one level deeper.
const MAX_INPUTS_TO_UNFOLD: usize = 9;

/// The inputs of a CASE without the branches that are never taken, if it has any.
fn live_branches(_: &Cx, args: &[Expr]) -> Option<Vec<Expr>> {
    let (branches, [otherwise]) = args.as_chunks::<2>() else {
        return None;
    };
    let mut tried = FxHashSet::default();
    let mut is_dead = |condition: &'_ Expr| {
        condition.as_literal().is_some()
            || (branches.len() > 1 && !condition.is_volatile() && !tried.insert(condition.clone()))
    };
    let first_dead = branches
        .iter()
        .position(|[condition, _]| is_dead(condition))?;
    let mut live = args[..2 * first_dead].to_vec();
    for branch @ [condition, result] in &branches[first_dead..] {
        if condition.as_bool() == Some(true) {
            live.push(result.clone());
            return Some(live);
        }
        if !is_dead(condition) {
            live.extend_from_slice(branch);
        }
    }
    live.push(otherwise.clone());
    Some(live)
}

/// The inputs of a CASE, each of whose results is a literal, with `result op value` for each.
fn with_compared_results(
    _: &Cx,
    args: &[Expr],
    op: &CompareOp,
    value: &Value,
) -> Option<Vec<Expr>> {
    let is_result = |at: usize| at % 2 == 1 || at + 1 == args.len();
    let inputs = || args.iter().enumerate();
    let compared = |(at, arg): (usize, &Expr)| match arg.as_literal().filter(|_| is_result(at)) {
        Some(result) => Expr::typed_literal(op.apply(result, value), DataType::Boolean),
        None => arg.clone(),
    };
    inputs()
        .all(|(at, arg)| !is_result(at) || arg.as_literal().is_some())
        .then(|| inputs().map(compared).collect())
}

/// `branches` without those at their end whose result is `result`.
fn before_last_results<'a>(_: &Cx, branches: &'a [Expr], result: &Expr) -> &'a [Expr] {
    let results = branches.iter().rev().step_by(2);
    &branches[..branches.len() - 2 * results.take_while(|last| *last == result).count()]
}
