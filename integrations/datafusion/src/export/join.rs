//! Joins. Ours build on the right, and DataFusion's on the left.

use datafusion::common::{JoinConstraint, JoinType, NullEquality};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{self as host, LogicalPlan};
use datafusion::optimizer::OptimizerRule;
use datafusion::optimizer::extract_equijoin_predicate::ExtractEquijoinPredicate;
use planner_runtime::{Node, Plan};
use rules::ColumnSet;
use rules::algebra::{Join, JoinKind, MarkJoin};
use rules::estimate::{OriginalShare, RowCount, RowWidth};
use rules::scalar::Conjuncts;

use super::{Exported, Exporter, Row};
use crate::cost;
use crate::error::{Result, unsupported};
use crate::physical::build_sides::{Mark, Role};

/// What a hash table takes for each row, besides its values.
const ENTRY_BYTES: f64 = 32.0;

impl Exporter<'_> {
    pub(super) fn join(&self, join: Node<'_, Join>, needed: &ColumnSet) -> Result<Exported> {
        let join_type = match join.kind {
            JoinKind::Inner => JoinType::Inner,
            JoinKind::Left => JoinType::Left,
            JoinKind::Right => JoinType::Right,
            JoinKind::Full => JoinType::Full,
            JoinKind::Semi => JoinType::LeftSemi,
            JoinKind::Anti => JoinType::LeftAnti,
            JoinKind::Single => return unsupported("a single join"),
        };
        self.any_join(join_type, [join.input(0), join.input(1)], &join.on, needed)
    }

    pub(super) fn mark_join(
        &self,
        join: Node<'_, MarkJoin>,
        needed: &ColumnSet,
    ) -> Result<Exported> {
        if !join.test.is_empty() {
            return unsupported("a mark join whose mark may be NULL");
        }
        let mut marked = self.any_join(
            JoinType::LeftMark,
            [join.input(0), join.input(1)],
            &join.on,
            needed,
        )?;
        marked.columns.push(join.mark);
        self.rename(marked.plan, &marked.columns)
    }

    fn any_join(
        &self,
        join_type: JoinType,
        [left, right]: [Plan; 2],
        on: &Conjuncts,
        needed: &ColumnSet,
    ) -> Result<Exported> {
        // Our planner has chosen the sides of the joins that it can turn round. DataFusion can
        // also build on the side that a semi, anti or mark join outputs.
        let is_one_sided = matches!(
            join_type,
            JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark
        );
        let (left_rows, right_rows) = (self.cx.ask(left, RowCount), self.cx.ask(right, RowCount));
        let builds_left = match is_one_sided {
            true => cost::builds_left(left_rows, right_rows),
            false => {
                join_type == JoinType::Inner
                    && !self.is_light
                    && cost::can_skip_rows(self.cx, left, right)
            }
        };
        let (build, probe, join_type, rows) = match builds_left {
            true => (left, right, join_type, (left_rows, right_rows)),
            false => (right, left, join_type.swap(), (right_rows, left_rows)),
        };
        // One thread would output all unmatched rows of a shared table, so DataFusion decides those.
        let keeps_build_rows = matches!(join_type, JoinType::Left | JoinType::Full);
        let options = self.setting.config.options();
        let role = match !keeps_build_rows && cost::shares_one_table(rows, &options) {
            true => Role::Shared,
            false => Role::Build,
        };
        self.check_memory(build, probe)?;
        let key = (self.setting.is_measured && !self.is_light)
            .then(|| cost::sole_key(self.cx, [build, probe], on))
            .flatten();
        let read = needed.union(on.columns());
        let (build, probe) = (self.plan(build, &read)?, self.plan(probe, &read)?);
        let has_columns = build.columns.iter().any(|&id| read.contains(id));
        let build = self.input(build, &read, Some(role))?;
        let probe = self.input(probe, &read, (!has_columns).then_some(Role::Probe))?;
        let row = Row::of([&build, &probe]);
        let (hashed, tested) = on.partition(|own| key.as_ref().is_none_or(|key| key == own));
        let [hashed, tested] = [hashed, tested].map(|own| {
            let exported = (!own.is_empty()).then(|| self.condition(&own.to_expr(), &row));
            exported.transpose()
        });
        let columns = match (is_one_sided, builds_left) {
            (true, true) => build.columns,
            (true, false) => probe.columns,
            (false, _) => [build.columns, probe.columns].concat(),
        };
        let join = host::Join::try_new(
            build.plan.into(),
            probe.plan.into(),
            Vec::new(),
            hashed?,
            join_type,
            JoinConstraint::On,
            NullEquality::NullEqualsNothing,
            false,
        )?;
        let mut plan = ExtractEquijoinPredicate::new()
            .rewrite(LogicalPlan::Join(join), self.setting.config)?
            .data;
        if let LogicalPlan::Join(join) = &mut plan {
            join.filter = conjunction(join.filter.take().into_iter().chain(tested?));
        }
        Ok(Exported { plan, columns })
    }

    /// Under a memory limit, the larger table must not be stored on a guess that few of its rows pass.
    fn check_memory(&self, build: Plan, probe: Plan) -> Result<()> {
        let (Some(limit), false) = (self.setting.memory_limit, self.setting.is_measured) else {
            return Ok(());
        };
        let unfiltered = |plan| self.cx.ask(plan, RowCount) / self.cx.ask(plan, OriginalShare);
        let (rows, width) = (
            unfiltered(build),
            self.cx.ask(build, RowWidth) + ENTRY_BYTES,
        );
        // DataFusion holds a build side twice while it joins its batches.
        match rows <= unfiltered(probe) || 2.0 * rows * width <= limit as f64 {
            true => Ok(()),
            false => unsupported("a join whose build side fits the memory limit only by a guess"),
        }
    }

    /// The columns that are `read`, one of which bears the input's role.
    fn input(&self, input: Exported, read: &ColumnSet, role: Option<Role>) -> Result<Exported> {
        let mark = role.filter(|_| !self.is_light).map(|role| Mark {
            role,
            join: self.number(),
        });
        let bearer = input.columns.iter().copied().find(|&id| read.contains(id));
        // A scheduler optimizes the plan again, and would flatten adjacent joins. A projection that
        // renames keeps them apart.
        let is_fenced = self.setting.is_on_cluster && matches!(input.plan, LogicalPlan::Join(_));
        let fence = is_fenced.then(|| format!("#input{}", self.number()));
        let suffix = mark.map(|mark| mark.to_string()).or(fence);
        self.reshaped(input, read, |id| {
            let suffix = suffix.as_ref().filter(|_| Some(id) == bearer)?;
            Some(self.name(id) + suffix)
        })
    }
}
