//! Runs a filter in the stages that Ruleplan has chosen.
//!
//! DataFusion merges adjacent filters, and must see all their conditions to skip files. So until the
//! last rule they are one filter, in which each stage starts with a mark that is always true.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, Operator};
use datafusion::physical_expr::expressions::{BinaryExpr, Literal};
use datafusion::physical_expr::{PhysicalExpr, split_conjunction};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::filter::{FilterExec, FilterExecBuilder};

use super::Plan;

const MARK: &str = "ruleplan";

type Condition = Arc<dyn PhysicalExpr>;

pub(crate) fn stage_mark() -> Expr {
    let metadata = BTreeMap::from([(MARK.to_owned(), "stage".to_owned())]);
    Expr::Literal(true.into(), Some(metadata.into()))
}

pub(super) fn split_filters(plan: Plan) -> Result<Plan> {
    let split = plan.transform_up(|node| {
        let staged = node.downcast_ref().map(staged).transpose()?.flatten();
        Ok(staged.map_or(Transformed::no(node), Transformed::yes))
    });
    Ok(split?.data)
}

fn staged(filter: &FilterExec) -> Result<Option<Plan>> {
    let schema = filter.input().schema();
    let is_mark = |conjunct: &&Condition| {
        let literal = conjunct.downcast_ref::<Literal>();
        let field = literal.and_then(|own| own.return_field(&schema).ok());
        field.is_some_and(|field| field.metadata().contains_key(MARK))
    };
    // What comes before the first mark has joined from elsewhere, and may need its order. Under a
    // limit, an inner stage would wait for a full batch where a few rows are wanted.
    let conjuncts = split_conjunction(filter.predicate());
    if !conjuncts.first().is_some_and(is_mark) || filter.fetch().is_some() {
        return Ok(None);
    }
    let mut stages = Vec::from_iter(conjuncts.split(is_mark).filter_map(nested));
    let Some(last) = stages.pop() else {
        return Ok(None);
    };
    let mut input = filter.input().clone();
    for stage in stages {
        let inner = FilterExecBuilder::new(stage, input).with_batch_size(filter.batch_size());
        input = Arc::new(inner.build()?);
    }
    let outer = FilterExecBuilder::from(filter).with_input(input);
    Ok(Some(Arc::new(outer.with_predicate(last).build()?)))
}

/// Where the left operand of an `AND` keeps few rows, DataFusion copies them and scatters the result,
/// which takes longer than a cheap test of all. So the first conditions, the most selective, go to the right.
fn nested(conditions: &[&Condition]) -> Option<Condition> {
    let conditions = conditions.iter().map(|&own| own.clone());
    conditions.reduce(|right, left| Arc::new(BinaryExpr::new(left, Operator::And, right)))
}
