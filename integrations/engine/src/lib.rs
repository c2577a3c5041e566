//! Catalogs, sources of rows and an iterator executor for Ruleplan.
//!
//! ```
//! use ruleplan_engine::Database;
//!
//! let database = Database::open("tpch:0.01")?;
//! let planner = database.planner()?.build()?;
//! let mut cx = planner.context();
//! let sql = "select count(*) from nation join region on n_regionkey = r_regionkey where r_name = 'ASIA'";
//! let query = ruleplan_sql::bind(&cx, &database, sql)?;
//! let outcome = rules::optimize(&planner, &mut cx, &query)?;
//! let rows = database.executor().run(&cx, &query.with_plan(outcome.plan()))?;
//! assert_eq!(rows, [[5.into()]]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod database;
mod error;
mod execute;
mod materialized;
mod measure;
pub mod pushdown;
mod source;
mod sources;

pub use database::{Database, OpenOptions, Progress};
pub use error::Error;
pub use execute::{
    ActualRows, Execution, Executor, JoinIndex, Layout, MayNeverEnd, Row, Rows, Stream,
};
pub use source::{Change, ScanRequest, Source, WritableSource, attach, attached_source, source_of};
pub use sources::{FolderSource, MemorySource, SqliteSource, TpchSource, memory_table};

#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct SourcesPage;
