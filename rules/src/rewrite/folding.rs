//! Constant folding, and the common factors of ORs.

use planner_runtime::Cx;
use rustc_hash::FxHashSet;

use crate::ColumnSet;
use crate::properties::is_null_on;
use crate::scalar::{Expr, Value};

rule_macros::include_rules!("folding.rules");

fn constant_value(_: &Cx, expr: &Expr) -> Option<Expr> {
    let value = expr.is_constant().then(|| expr.eval_constant())?.ok()?;
    Some(Expr::typed_literal(value, expr.data_type()))
}

fn null_result(_: &Cx, expr: &Expr) -> Option<Expr> {
    let has_null = expr
        .inputs()
        .iter()
        .filter_map(Expr::as_literal)
        .any(Value::is_null);
    (has_null && is_null_on(expr, &ColumnSet::new())).then(|| Expr::null(expr.data_type()))
}

/// The inputs that matter to a connective which the literal `decisive` decides, if some do not.
fn without_literals(_: &Cx, args: &[Expr], decisive: &bool) -> Option<Vec<Expr>> {
    args.iter().find_map(Expr::as_bool)?;
    Some(
        match args.iter().find(|arg| arg.as_bool() == Some(*decisive)) {
            Some(literal) => vec![literal.clone()],
            None => args
                .iter()
                .filter(|arg| arg.as_bool().is_none())
                .cloned()
                .collect(),
        },
    )
}

/// The conditions that every branch has, and what is left of each branch.
fn common_factors(_: &Cx, branches: &[Expr]) -> Option<(Vec<Expr>, Vec<Expr>)> {
    let (first, others) = branches.split_first()?;
    let is_common = |condition: &&Expr| {
        // TRUE is what is left of a branch without its factors.
        condition.as_bool() != Some(true)
            && !condition.is_volatile()
            && others.iter().all(|branch| {
                branch
                    .conjuncts()
                    .iter()
                    .any(|other| is_same_test(condition, other))
            })
    };
    let mut seen = FxHashSet::default();
    let common = first
        .conjuncts()
        .iter()
        .filter(is_common)
        .filter(|&condition| seen.insert(condition));
    let common: Vec<Expr> = common.cloned().collect();
    let rest = |branch: &Expr| {
        let is_own =
            |condition: &&Expr| !common.iter().any(|factor| is_same_test(factor, condition));
        Expr::and(branch.conjuncts().iter().filter(is_own).cloned())
    };
    let rests = (!common.is_empty()).then(|| branches.iter().map(rest).collect())?;
    Some((common, rests))
}

/// Whether two conditions are equal, or are one comparison written both ways round.
fn is_same_test(first: &Expr, second: &Expr) -> bool {
    first == second
        || first
            .as_comparison()
            .is_some_and(|(op, a, b)| second.as_comparison() == Some((op.flipped(), b, a)))
}
