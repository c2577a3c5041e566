//! The root of a plan.

use std::sync::Arc;

use planner_runtime::{Cx, Plan, Traits};

use super::{Collation, Enumerable, SortOrder};
use crate::ColumnId;

/// A plan, with the order of its columns and of its rows, which a plan alone does not have.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Query {
    /// The plan, which outputs at least the columns of `columns` and `order`.
    pub plan: Plan,
    /// The result's columns and their names. A column may occur twice.
    pub columns: Vec<(ColumnId, Arc<str>)>,
    /// The order of the result's rows.
    pub order: SortOrder,
}

impl Query {
    /// A query from its parts.
    pub fn new(plan: Plan, columns: Vec<(ColumnId, Arc<str>)>, order: SortOrder) -> Self {
        Self {
            plan,
            columns,
            order,
        }
    }

    /// The same result from an equivalent plan.
    #[must_use]
    pub fn with_plan(&self, plan: Plan) -> Self {
        Self {
            plan,
            ..self.clone()
        }
    }

    /// What to require of the plan so that it can run: [`Enumerable`], in the query's order.
    pub fn required_traits(&self, cx: &Cx) -> Traits {
        Traits::of::<Enumerable>(cx, &()).with::<Collation>(cx, &self.order)
    }
}
