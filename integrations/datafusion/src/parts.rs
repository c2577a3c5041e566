//! Plans each part of a query by itself: what is below the opaque nodes at its top, each scalar
//! subquery, and each subplan that is computed once.

use std::cell::RefCell;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::error::Result as HostResult;
use datafusion::logical_expr::logical_plan::InvariantLevel;
use datafusion::logical_expr::{LogicalPlan, Subquery};
use planner_runtime::{Cx, Outcome, Planner};
use rules::{ColumnId, Query};
use rustc_hash::FxHashMap;

use crate::error::{Result, guarded};
use crate::export::{Setting, export};
use crate::import::{Imported, import};
use crate::nodes::{address, has_node, is_sealed};
use crate::physical::light;
use crate::scope::{Scope, Treatment};
use crate::statistics::QueryStatistics;
use crate::{Report, Ruleplan};

pub(crate) struct Parts<'a> {
    ruleplan: &'a Ruleplan,
    scope: &'a Scope<'a>,
    statistics: &'a QueryStatistics,
    setting: &'a Setting<'a>,
    /// The plans of subqueries and repeats, by the address of the original.
    done: RefCell<FxHashMap<(usize, Role), LogicalPlan>>,
    reports: RefCell<Vec<Report>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Subquery,
    Repeat,
}

impl<'a> Parts<'a> {
    pub(crate) fn new(
        ruleplan: &'a Ruleplan,
        scope: &'a Scope<'a>,
        statistics: &'a QueryStatistics,
        setting: &'a Setting<'a>,
    ) -> Self {
        Self {
            ruleplan,
            scope,
            statistics,
            setting,
            done: RefCell::default(),
            reports: RefCell::default(),
        }
    }

    pub(crate) fn into_reports(self) -> Vec<Report> {
        self.reports.into_inner()
    }

    pub(crate) fn query(&self, plan: &LogicalPlan) -> HostResult<LogicalPlan> {
        let planned = self.top(plan)?;
        if !has_node(plan, |node| matches!(node, LogicalPlan::Subquery(_)))? {
            return Ok(planned);
        }
        // A copy of an expression still points to the subquery that the scope knows.
        let with_subqueries = planned.transform_down(|node| {
            node.map_subqueries(|node| match node {
                LogicalPlan::Subquery(own) if self.scope.kept.has_seen(&own.subquery) => {
                    let original = &*own.subquery;
                    let planned = self.once(original, Role::Subquery, || self.query(original))?;
                    let subquery = Arc::new(planned);
                    let planned = LogicalPlan::Subquery(Subquery { subquery, ..own });
                    Ok(Transformed::yes(planned))
                }
                other => Ok(Transformed::no(other)),
            })
        });
        Ok(with_subqueries?.data)
    }

    fn top(&self, node: &LogicalPlan) -> HostResult<LogicalPlan> {
        if is_sealed(node) {
            return Ok(node.clone());
        }
        let is_repeat = self.scope.repeats.class_of(node).is_some();
        if is_repeat || self.scope.treatment(node) == Treatment::Converted {
            return self.part(node, false);
        }
        let mut inputs = node.inputs().into_iter();
        let replaced = node.clone().map_children(|own| match inputs.next() {
            Some(input) => self.top(input).map(Transformed::yes),
            None => Ok(Transformed::no(own)),
        });
        Ok(replaced?.data)
    }

    fn once(
        &self,
        original: &LogicalPlan,
        role: Role,
        plan: impl FnOnce() -> HostResult<LogicalPlan>,
    ) -> HostResult<LogicalPlan> {
        let key = (address(original), role);
        if let Some(done) = self.done.borrow().get(&key) {
            return Ok(done.clone());
        }
        let planned = plan()?;
        self.done.borrow_mut().insert(key, planned.clone());
        Ok(planned)
    }

    fn part(&self, plan: &LogicalPlan, is_repeat_body: bool) -> HostResult<LogicalPlan> {
        if !plan.exists(|node| Ok(matches!(node, LogicalPlan::TableScan(_))))? {
            return Ok(plan.clone());
        }
        let (result, report) = match guarded(|| self.optimize(plan, is_repeat_body)) {
            Ok((optimized, outcome)) => (optimized, Report::Planned(outcome)),
            Err(error) => (plan.clone(), Report::FellBack(error)),
        };
        self.reports.borrow_mut().push(report);
        Ok(result)
    }

    /// The best plan of a light query is seldom worth the time that it takes to rule out others.
    fn search(&self, plan: &LogicalPlan, is_repeat_body: bool) -> Result<Searched> {
        let import = |planner: &Planner| {
            let mut cx = planner.context();
            let known = (self.scope, self.statistics);
            let trusts_keys = self.ruleplan.trusts_keys;
            let (imported, host) = import(&cx, plan, known, trusts_keys, is_repeat_body)?;
            cx.set_context(host);
            Result::Ok((cx, imported))
        };
        if let (Some(quick), true) = (&self.ruleplan.quick_planner, self.setting.may_be_light) {
            let searched = Searched::run(quick, import(quick)?)?;
            if !light::multiplies_rows(&searched.cx, searched.outcome.plan()) {
                return Ok(searched);
            }
        }
        Searched::run(&self.ruleplan.planner, import(&self.ruleplan.planner)?)
    }

    fn optimize(&self, plan: &LogicalPlan, is_repeat_body: bool) -> Result<(LogicalPlan, Outcome)> {
        let Searched {
            cx,
            columns,
            outcome,
        } = self.search(plan, is_repeat_body)?;
        let repeat = |class| {
            let body = self.scope.repeats.body(class);
            self.once(body, Role::Repeat, || self.part(body, true))
        };
        let output = (&columns[..], plan.schema());
        let optimized = export(&cx, outcome.plan(), output, self.setting, &repeat)?;
        optimized.check_invariants(InvariantLevel::Executable)?;
        Ok((optimized, outcome))
    }
}

/// The best plan for a part, and the columns that it must output.
struct Searched {
    cx: Cx,
    columns: Vec<ColumnId>,
    outcome: Outcome,
}

impl Searched {
    fn run(planner: &Planner, (mut cx, imported): (Cx, Imported)) -> Result<Self> {
        let Imported { plan, columns } = imported;
        let named = columns.iter().map(|&id| (id, rules::columns(&cx).name(id)));
        let query = Query::new(plan, named.collect(), Default::default());
        let outcome = rules::optimize(planner, &mut cx, &query)?;
        Ok(Self {
            cx,
            columns,
            outcome,
        })
    }
}
