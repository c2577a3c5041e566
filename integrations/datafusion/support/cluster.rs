//! A Ballista cluster in this process.

use std::error::Error;
use std::net::Ipv4Addr;
use std::sync::Arc;

use arrow_flight::flight_service_server::FlightServiceServer;
use ballista::prelude::{SessionConfigExt, SessionContextExt};
use ballista_core::serde::BallistaCodec;
use ballista_core::serde::protobuf::ExecutorRegistration;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::scheduler::{
    ExecutorOperatingSystemSpecification, ExecutorSpecification,
};
use ballista_core::utils::{
    GrpcServerConfig, create_grpc_server, create_grpc_server_incoming, default_config_producer,
};
use ballista_executor::execution_loop::poll_loop;
use ballista_executor::executor::Executor;
use ballista_executor::flight_service::BallistaFlightService;
use ballista_executor::health::ExecutorHealth;
use ballista_executor::metrics::LoggingMetricsCollector;
use ballista_scheduler::standalone::new_standalone_scheduler;
use datafusion::execution::SessionStateBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};
use ruleplan_datafusion::{Ruleplan, SessionStateBuilderExt};
use tempfile::TempDir;
use tokio::runtime::{Builder, Runtime};

const PARTITIONS: usize = 2;

/// A runtime with the stacks that Ballista's own scheduler has. It decodes plans by recursion.
pub fn runtime() -> std::io::Result<Runtime> {
    Builder::new_multi_thread()
        .thread_stack_size(32 << 20)
        .enable_all()
        .build()
}

/// A scheduler and an executor, each on a free port of the loopback interface. Only the client has
/// Ruleplan, as with a cluster that is already running.
pub struct Cluster {
    pub context: SessionContext,
    _shuffles: TempDir,
}

impl Cluster {
    pub async fn start(ruleplan: Ruleplan) -> Result<Self, Box<dyn Error>> {
        let (scheduler, shuffles) = (new_standalone_scheduler().await?, tempfile::tempdir()?);
        start_executor(format!("http://{scheduler}"), &shuffles).await?;
        let state = SessionStateBuilder::new()
            .with_config(SessionConfig::new_with_ballista().with_target_partitions(PARTITIONS))
            .with_default_features()
            .with_ruleplan(ruleplan)
            .build();
        let url = format!("df://{scheduler}");
        Ok(Self {
            context: SessionContext::remote_with_state(&url, state).await?,
            _shuffles: shuffles,
        })
    }
}

/// Ballista's own in-process executor announces the fixed port 50020, which the scheduler then calls.
async fn start_executor(scheduler: String, shuffles: &TempDir) -> Result<(), Box<dyn Error>> {
    let settings = GrpcServerConfig::default();
    let incoming = create_grpc_server_incoming((Ipv4Addr::LOCALHOST, 0).into(), &settings)?;
    let (address, folder) = (incoming.local_addr()?, shuffles.path().to_string_lossy());
    let cores = ExecutorSpecification::default().with_vcores(PARTITIONS as u32);
    let registration = ExecutorRegistration {
        id: ballista_core::ids::new_instance_id(),
        host: Some(address.ip().to_string()),
        port: address.port().into(),
        grpc_port: address.port().into(),
        specification: Some(cores.into()),
        os_info: Some(ExecutorOperatingSystemSpecification::default().into()),
        ballista_protocol_version: ballista_core::BALLISTA_PROTOCOL_VERSION,
    };
    let state = SessionStateBuilder::new_with_default_features().build();
    let runtime = state.runtime_env().clone();
    let executor = Executor::with_default_execution_engine(
        registration,
        &folder,
        Arc::new(move |_| Ok(runtime.clone())),
        Arc::new(default_config_producer),
        Arc::new((&state).into()),
        Arc::new(LoggingMetricsCollector::default()),
        PARTITIONS,
    );
    let service = FlightServiceServer::new(BallistaFlightService::new(folder.into_owned()));
    let server = create_grpc_server(&settings).add_service(service);
    tokio::spawn(server.serve_with_incoming(incoming));
    let scheduler = SchedulerGrpcClient::connect(scheduler).await?;
    let codec: BallistaCodec = BallistaCodec::default();
    tokio::spawn(poll_loop(
        scheduler,
        Arc::new(executor),
        codec,
        None,
        None,
        ExecutorHealth::new(),
    ));
    Ok(())
}
