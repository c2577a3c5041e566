//! Ruleplan inside DataFusion, checked against DataFusion alone.

#[cfg(feature = "ballista")]
#[path = "../../support/cluster.rs"]
mod cluster;
#[path = "../../support/compare.rs"]
mod compare;
#[path = "../../support/parquet.rs"]
mod parquet;
#[path = "../../support/rows.rs"]
mod rows;
#[path = "../../support/session.rs"]
mod session;
#[path = "../../support/tpch.rs"]
mod tpch;

mod extending;
mod generated;
#[cfg(feature = "ballista")]
mod on_ballista;
mod opaque;
mod pair;
mod plans;
mod providers;
mod rollup;
mod safety;
mod semantics;
mod sharing;
mod stages;
mod statistics;
mod tpch_queries;
mod version {
    include!(concat!(env!("CARGO_MANIFEST_DIR"), "/version.rs"));
}
