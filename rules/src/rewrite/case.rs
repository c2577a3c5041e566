//! Helpers of the rules for CASE and COALESCE.

use planner_runtime::Cx;
use rustc_hash::FxHashSet;

use super::cast::typed;
use super::comparison::{is_null_literal, is_same_value};
use super::logic::{Members, cannot_be_null, without};
use crate::scalar::{CompareOp, DataType, Expr, IsTest, Value};

rule_macros::include_rules!("case.rules");

/// Each branch that leaves a CASE may nest the result one level deeper.
const MAX_INPUTS_TO_UNFOLD: usize = 9;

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

fn before_same_results(cx: &Cx, branches: &[Expr], otherwise: &Expr) -> Option<Vec<Expr>> {
    let results = branches.iter().rev().step_by(2);
    let same = results
        .take_while(|result| is_same_value(cx, result, otherwise))
        .count();
    (same > 0).then(|| branches[..branches.len() - 2 * same].to_vec())
}

fn can_leave_case(_: &Cx, rest: &[Expr]) -> bool {
    rest.len() <= MAX_INPUTS_TO_UNFOLD && !rest.iter().any(Expr::may_fail)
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

fn reachable(cx: &Cx, args: &[Expr]) -> Option<Vec<Expr>> {
    let end = args
        .iter()
        .position(|arg| cannot_be_null(cx, arg))
        .map_or(args.len(), |last| last + 1);
    if end < args.len() {
        return Some(args[..end].to_vec());
    }
    let members = Members::of(args);
    let needed = without(args, |arg| is_null_literal(arg) || members.is_repeat(arg))?;
    Some(if needed.is_empty() {
        args[..1].to_vec()
    } else {
        needed
    })
}

fn test_with_default(_: &Cx, fallback: &bool) -> IsTest {
    if *fallback {
        IsTest::NotFalse
    } else {
        IsTest::True
    }
}
