//! Distinct counts of the strings that a query compares with constants.
//!
//! Nothing in a Parquet file says whether such a column is a flag or an address. To take a flag for
//! an address makes a huge table look tiny, and the reverse does little harm. So it gets few values.

use datafusion::arrow::datatypes::Schema;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{ColumnStatistics, Statistics};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan};
use rustc_hash::FxHashSet;

use crate::nodes::Nodes;

const FEW_VALUES: usize = 20;
/// Codes of one letter, such as `N` and `Y`, use few of the letters between their bounds.
const FLAG_VALUES: usize = 3;

/// The names of the columns that a plan compares with constants. Those that it also joins on count
/// too: a join on two flags must not look like one on keys.
pub(super) struct Categories<'a>(FxHashSet<&'a str>);

impl<'a> Categories<'a> {
    pub(super) fn of(nodes: &Nodes<'a>) -> Result<Self> {
        let mut compared = FxHashSet::default();
        for node in nodes.iter() {
            let condition = match node {
                LogicalPlan::Filter(filter) => Some(&filter.predicate),
                LogicalPlan::Join(join) => join.filter.as_ref(),
                _ => None,
            };
            if let Some(condition) = condition {
                condition.apply(|part| {
                    compared.extend(compared_column(part));
                    Ok(TreeNodeRecursion::Continue)
                })?;
            }
        }
        Ok(Self(compared))
    }

    pub(super) fn estimate(&self, schema: &Schema, table: &mut Statistics) {
        for (field, column) in schema.fields().iter().zip(&mut table.column_statistics) {
            let is_category = field.data_type().is_string() && self.0.contains(&**field.name());
            if is_category && column.distinct_count == Precision::Absent {
                let values = values_between_bounds(column).unwrap_or(FEW_VALUES);
                column.distinct_count = Precision::Inexact(values);
            }
        }
    }
}

fn compared_column(expr: &Expr) -> Option<&str> {
    let column = match expr {
        Expr::BinaryExpr(binary) if binary.right.as_literal().is_some() => &binary.left,
        Expr::InList(list) => &list.expr,
        _ => return None,
    };
    Some(column.try_as_col()?.name())
}

/// For a column whose bounds are equal, or single letters.
fn values_between_bounds(column: &ColumnStatistics) -> Option<usize> {
    let [min, max] =
        [&column.min_value, &column.max_value].map(|bound| bound.get_value()?.try_as_str()?);
    if min? == max? {
        return Some(1);
    }
    let [min, max] = [min?, max?].map(|bound| bound.parse::<char>().ok());
    Some((min?..=max?).count().clamp(1, FLAG_VALUES))
}
