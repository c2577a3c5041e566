//! Joins. Ours build on the right, and DataFusion's on the left.

use datafusion::common::{JoinConstraint, JoinType, NullEquality};
use datafusion::logical_expr::{self as host, LogicalPlan};
use datafusion::optimizer::OptimizerRule;
use datafusion::optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use planner_runtime::{Node, Plan};
use rules::algebra::{Join, JoinKind, MarkJoin};
use rules::estimate::RowCount;
use rules::scalar::Conjuncts;

use super::{Exported, Exporter, Row};
use crate::cost;
use crate::error::{Result, unsupported};

impl Exporter<'_> {
    pub(super) fn join(&self, join: Node<'_, Join>) -> Result<Exported> {
        let join_type = match join.kind {
            JoinKind::Inner => JoinType::Inner,
            JoinKind::Left => JoinType::Left,
            JoinKind::Right => JoinType::Right,
            JoinKind::Full => JoinType::Full,
            JoinKind::Semi => JoinType::LeftSemi,
            JoinKind::Anti => JoinType::LeftAnti,
            JoinKind::Single => return unsupported("a single join"),
        };
        self.any_join(join_type, [join.input(0), join.input(1)], &join.on)
    }

    pub(super) fn mark_join(&self, join: Node<'_, MarkJoin>) -> Result<Exported> {
        if !join.test.is_empty() {
            return unsupported("a mark join whose mark may be NULL");
        }
        let mut marked =
            self.any_join(JoinType::LeftMark, [join.input(0), join.input(1)], &join.on)?;
        marked.columns.push(join.mark);
        self.rename(marked.plan, &marked.columns)
    }

    fn any_join(
        &self,
        join_type: JoinType,
        [left, right]: [Plan; 2],
        on: &Conjuncts,
    ) -> Result<Exported> {
        // Our planner has chosen the sides of the joins that it can turn round. DataFusion can
        // also build on the side that a semi, anti or mark join outputs.
        let is_one_sided = matches!(
            join_type,
            JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark
        );
        let builds_left = is_one_sided
            && cost::builds_left(self.cx.ask(left, RowCount), self.cx.ask(right, RowCount));
        let (left, right) = (
            self.join_input(left, join_type)?,
            self.join_input(right, join_type)?,
        );
        let filter =
            (!on.is_empty()).then(|| self.condition(&on.to_expr(), &Row::of([&left, &right])));
        let columns = match is_one_sided {
            true => left.columns,
            false => [right.columns, left.columns].concat(),
        };
        let (build, probe, join_type) = match builds_left {
            true => (left.plan, right.plan, join_type),
            false => (right.plan, left.plan, join_type.swap()),
        };
        let join = host::Join::try_new(
            build.into(),
            probe.into(),
            Vec::new(),
            filter.transpose()?,
            join_type,
            JoinConstraint::On,
            NullEquality::NullEqualsNothing,
            false,
        )?;
        let keyed =
            ExtractEquijoinPredicate::new().rewrite(LogicalPlan::Join(join), self.config)?;
        Ok(Exported {
            plan: keyed.data,
            columns,
        })
    }

    /// DataFusion's next pass would flatten adjacent inner joins and join their inputs from left
    /// to right. An alias keeps them apart, and costs nothing when the query runs.
    fn join_input(&self, plan: Plan, parent: JoinType) -> Result<Exported> {
        let input = self.plan(plan)?;
        let mut top = &input.plan;
        while let LogicalPlan::Projection(host::Projection { input, .. })
        | LogicalPlan::Filter(host::Filter { input, .. }) = top
        {
            top = input;
        }
        if parent != JoinType::Inner || !matches!(top, LogicalPlan::Join(_)) {
            return Ok(input);
        }
        self.aliases.set(self.aliases.get() + 1);
        input.aliased(&format!("join_{}", self.aliases.get()))
    }
}
