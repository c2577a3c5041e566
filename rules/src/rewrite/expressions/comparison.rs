//! Comparisons, IN lists and LIKE.

use std::cmp::Ordering;

use planner_runtime::Cx;

use super::vocabulary::*;
use crate::scalar::{CompareOp, DataType, Expr, IsTest, Value};

rule_macros::include_rules!("comparison.rules");

/// The elements of a literal array, as literals.
fn elements(_: &Cx, array: &Expr) -> Option<Vec<Expr>> {
    let data_type = array.data_type().element()?;
    let literal = |element: &Value| Expr::typed_literal(element.clone(), data_type);
    Some(
        array
            .as_literal()?
            .as_array()?
            .iter()
            .map(literal)
            .collect(),
    )
}
