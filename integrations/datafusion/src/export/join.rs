//! Joins. Ours build on the right, and DataFusion's on the left.

use datafusion::common::{JoinConstraint, JoinType, NullEquality};
use datafusion::logical_expr::{self as host, LogicalPlan};
use datafusion::optimizer::OptimizerRule;
use datafusion::optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use planner_runtime::{Node, Plan};
use rules::algebra::{Join, JoinKind, MarkJoin};
use rules::estimate::RowCount;
use rules::scalar::Conjuncts;

use super::{Exported, Exporter, Row, SHARED_TABLE, projection};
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
        let (left_rows, right_rows) = (self.cx.ask(left, RowCount), self.cx.ask(right, RowCount));
        let builds_left = is_one_sided && cost::builds_left(left_rows, right_rows);
        let (build, probe, join_type, rows) = match builds_left {
            true => (left, right, join_type, (left_rows, right_rows)),
            false => (right, left, join_type.swap(), (right_rows, left_rows)),
        };
        // One thread would output all unmatched rows of a shared table, so DataFusion decides those.
        let keeps_build_rows = matches!(join_type, JoinType::Left | JoinType::Full);
        let is_shared = !keeps_build_rows && cost::shares_one_table(rows, &self.config.options());
        let build = self.mark_keys(self.plan(build)?, on, is_shared)?;
        let build = self.keep_apart(build, join_type)?;
        let probe = self.keep_apart(self.plan(probe)?, join_type)?;
        let filter =
            (!on.is_empty()).then(|| self.condition(&on.to_expr(), &Row::of([&build, &probe])));
        let columns = match (is_one_sided, builds_left) {
            (true, true) => build.columns,
            (true, false) => probe.columns,
            (false, _) => [build.columns, probe.columns].concat(),
        };
        let join = host::Join::try_new(
            build.plan.into(),
            probe.plan.into(),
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

    /// Names the columns that `on` reads of a build side so that they say how to build its table.
    fn mark_keys(&self, build: Exported, on: &Conjuncts, is_shared: bool) -> Result<Exported> {
        let suffix = if is_shared { SHARED_TABLE } else { "" };
        let exprs = build
            .plan
            .schema()
            .iter()
            .zip(&build.columns)
            .map(|(field, &id)| {
                let column = host::Expr::from(field);
                match on.columns().contains(id)
                    && field.1.name().ends_with(SHARED_TABLE) != is_shared
                {
                    true => column.alias(self.name(id) + suffix),
                    false => column,
                }
            });
        let exprs = Vec::from_iter(exprs);
        if exprs.iter().all(|expr| expr.try_as_col().is_some()) {
            return Ok(build);
        }
        Ok(Exported {
            plan: projection(exprs, build.plan)?,
            ..build
        })
    }

    /// DataFusion's next pass would flatten adjacent inner joins and join their inputs from left
    /// to right. An alias keeps them apart, and costs nothing when the query runs.
    fn keep_apart(&self, input: Exported, parent: JoinType) -> Result<Exported> {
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
