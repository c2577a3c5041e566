//! A Ballista cluster in this process.

use std::error::Error;
use std::net::TcpListener;

use ballista::prelude::{SessionConfigExt, SessionContextExt};
use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};
use ruleplan_datafusion::{Ruleplan, SessionStateBuilderExt};
use tokio::runtime::{Builder, Runtime};

/// Ballista's in-process executor announces this address without listening on it, and the
/// scheduler calls it to cancel a failed job.
const ANNOUNCED: &str = "localhost:50020";

/// A runtime with the stacks that Ballista's own scheduler has. It decodes plans by recursion.
pub fn runtime() -> std::io::Result<Runtime> {
    Builder::new_multi_thread()
        .thread_stack_size(32 << 20)
        .enable_all()
        .build()
}

/// A scheduler and an executor, each on a free port of the loopback interface.
pub struct Cluster {
    pub context: SessionContext,
    /// Held so that no call can reach another program.
    _announced: TcpListener,
}

impl Cluster {
    pub async fn start(ruleplan: Ruleplan) -> Result<Self, Box<dyn Error>> {
        let announced =
            TcpListener::bind(ANNOUNCED).map_err(|error| format!("{ANNOUNCED}: {error}"))?;
        let state = SessionStateBuilder::new()
            .with_config(SessionConfig::new_with_ballista().with_target_partitions(2))
            .with_default_features()
            .with_ruleplan(ruleplan)
            .build();
        let context = SessionContext::standalone_with_state(state).await?;
        Ok(Self {
            context,
            _announced: announced,
        })
    }
}
