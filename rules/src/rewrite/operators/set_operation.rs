//! Unions, intersections and differences.

use planner_runtime::{Cx, Plan};

use super::nested_unions::innermost_branches;
use super::vocabulary::*;
use crate::algebra::{ColumnList, Rows, Values};
use crate::scalar::{Expr, IsTest};

rule_macros::include_rules!("set_operation.rules");

/// The rows of all constant inputs, with the columns in the order of `ids`, and the other inputs,
/// if several are constant.
fn constant_rows(cx: &Cx, inputs: &[Plan], ids: &ColumnList) -> Option<(Rows, Vec<Plan>)> {
    let values = |input| plain::<Values>(cx, input);
    let constant = || inputs.iter().filter_map(|&input| values(input));
    constant().nth(1)?;
    let mut rows = Vec::new();
    for values in constant() {
        let positions: rustc_hash::FxHashMap<_, _> = values.columns.iter().zip(0..).collect();
        let positions: Vec<usize> = ids
            .iter()
            .map(|id| positions.get(id).copied())
            .collect::<Option<_>>()?;
        rows.extend(
            values
                .rows
                .iter()
                .map(|row| positions.iter().map(|&at| row[at].clone()).collect()),
        );
    }
    let others = inputs
        .iter()
        .copied()
        .filter(|&input| values(input).is_none());
    Some((rows.into(), others.collect()))
}
