//! Constant folding, and the common factors of ORs.

use planner_runtime::Cx;
use rustc_hash::FxHashSet;

use super::vocabulary::*;
use crate::scalar::{Expr, Value};

rule_macros::include_rules!("folding.rules");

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
