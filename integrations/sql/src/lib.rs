//! SQL for Ruleplan, with PostgreSQL's semantics: [`bind`] turns a query into a logical plan, and
//! [`read_schema`] turns `CREATE` statements into a catalog. [`generate`] turns plans back into SQL.
//!
//! ```
//! let schema = ruleplan_sql::read_schema("CREATE TABLE users (id INT PRIMARY KEY, name TEXT)")?;
//! let cx = rules::new_cx();
//!
//! let query = ruleplan_sql::bind(&cx, &schema, "SELECT name FROM users WHERE id = 7")?;
//! assert_eq!(&*query.columns[0].1, "name");
//!
//! let error = ruleplan_sql::bind(&cx, &schema, "SELECT nmae FROM users").unwrap_err();
//! assert_eq!(error.to_string(), "line 1, column 8: there is no column nmae (did you mean name?)");
//! # Ok::<(), ruleplan_sql::Error>(())
//! ```

mod bind;
mod cache;
mod error;
pub mod generate;
mod name;
mod schema;
mod sqlite;
mod syntax;
mod types;

pub use bind::{bind, bind_statement};
pub use cache::{ChosenPlan, PlanCache, PlanRequest, PrepareError};
pub use error::Error;
pub use schema::{read_schema, read_schema_with};
pub use types::parse_type;

/// What `ruleplan-engine` builds on. It is not covered by the promise of compatibility.
#[doc(hidden)]
pub mod __private {
    pub use crate::schema::{Paths, UNTYPED, read_schema_and_paths};

    pub mod sqlite {
        pub use crate::sqlite::*;
    }
}

#[cfg(doctest)]
#[doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]
struct Manual;
