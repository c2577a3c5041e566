//! What needs the query's own session, and may wait: listing files, and planning shared subplans.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::execution::context::QueryPlanner;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_planner::{DefaultPhysicalPlanner, PhysicalPlanner};

use crate::pass::Pass;
use crate::physical::{light, spool};
use crate::rule::NAME;
use crate::scope::is_light;

pub(crate) struct RuleplanQueryPlanner {
    pub(crate) pass: Arc<Pass>,
    /// The user's, if there is one.
    pub(crate) inner: Option<Arc<dyn QueryPlanner + Send + Sync>>,
}

#[async_trait]
impl QueryPlanner for RuleplanQueryPlanner {
    async fn create_physical_plan(
        &self,
        plan: &LogicalPlan,
        session: &dyn Session,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let planned = self.planned_late(plan, session).await?;
        let plan = planned.as_ref().unwrap_or(plan);
        if matches!(plan, LogicalPlan::Dml(_) | LogicalPlan::Copy(_)) {
            self.pass.statistics.forget_listings();
        }
        let spooled = spool::read_shared(plan)?;
        let plan = spooled.as_ref().unwrap_or(plan);
        let state = session.as_any().downcast_ref::<SessionState>();
        let adapted = match state {
            Some(state) if is_whole(plan, is_light) => {
                let mut state = state.clone();
                light::configure(state.config_mut().options_mut());
                Some(state)
            }
            _ => None,
        };
        let session = adapted.as_ref().map_or(session, |state| state);
        match &self.inner {
            Some(inner) => inner.create_physical_plan(plan, session).await,
            None => {
                let planner = DefaultPhysicalPlanner::default();
                planner.create_physical_plan(plan, session).await
            }
        }
    }
}

impl RuleplanQueryPlanner {
    /// The optimizer rule leaves a query alone while it would have to wait for a list of files.
    async fn planned_late(
        &self,
        plan: &LogicalPlan,
        session: &dyn Session,
    ) -> Result<Option<LogicalPlan>> {
        let Some(state) = session.as_any().downcast_ref::<SessionState>() else {
            return Ok(None);
        };
        let is_due = state.optimizers().iter().any(|rule| rule.name() == NAME)
            && self.pass.wants(plan, state.config_options())?
            && self.pass.statistics.list_files(plan, session).await?;
        Ok(is_due.then(|| self.pass.run(plan, state)).flatten())
    }
}

/// Whether all that the plan reads is below a node that passes `test`.
fn is_whole(plan: &LogicalPlan, test: impl Fn(&LogicalPlan) -> bool) -> bool {
    let mut node = plan;
    while let ([input], false) = (&node.inputs()[..], test(node)) {
        node = *input;
    }
    test(node)
}

impl fmt::Debug for RuleplanQueryPlanner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Ruleplan").field(&self.inner).finish()
    }
}
