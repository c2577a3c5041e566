//! A session with or without Ruleplan.

use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::SessionContext;
use ruleplan_datafusion::{Ruleplan, SessionStateBuilderExt};

/// A session that shares the tables and settings of `plain`, with Ruleplan added.
pub fn with_ruleplan(plain: &SessionContext, ruleplan: Ruleplan) -> SessionContext {
    let builder = SessionStateBuilder::new_from_existing(plain.state());
    SessionContext::new_with_state(builder.with_ruleplan(ruleplan).build())
}
