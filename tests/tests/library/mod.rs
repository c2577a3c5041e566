//! What the standard library knows of plans, and how much work it does on large ones.

mod properties;
mod scale;
mod vocabulary;

use planner_runtime::{Cx, Plan};
use rules::{ColumnId, ColumnSet, Query};

/// A query over the tables of the rewrites' own cases, as the binder leaves it.
struct Bound {
    cx: Cx,
    query: Query,
}

impl Bound {
    fn new(sql: &str) -> Self {
        let schema =
            ruleplan_sql::read_schema(include_str!("../../../rules/src/schema.sql")).unwrap();
        let cx = rules::new_cx();
        let query = ruleplan_sql::bind(&cx, &schema, sql).unwrap();
        Self { cx, query }
    }

    fn plan(&self) -> Plan {
        self.query.plan
    }

    fn column(&self, name: &str) -> ColumnId {
        let mut columns = self.query.columns.iter();
        columns.find(|(_, other)| **other == *name).unwrap().0
    }

    fn columns(&self, names: &[&str]) -> ColumnSet {
        names.iter().map(|name| self.column(name)).collect()
    }
}
