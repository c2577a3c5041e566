//! The root of a plan.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use planner_runtime::{Cx, Plan, Traits};

use super::{Collation, Enumerable, SortOrder};
use crate::ColumnId;
use crate::scalar::DataType;

/// Tells a context from every other in the process.
struct Identity(u64);

impl Default for Identity {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// The context that a query was built in, if that is known. It has no part in comparisons.
#[derive(Clone, Copy, Debug, Eq)]
struct Origin(Option<u64>);

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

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
    parameters: Arc<[DataType]>,
    origin: Origin,
}

impl Query {
    /// A query from its parts.
    pub fn new(plan: Plan, columns: Vec<(ColumnId, Arc<str>)>, order: SortOrder) -> Self {
        Self {
            plan,
            columns,
            order,
            parameters: Arc::default(),
            origin: Origin(None),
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

    /// Sets the types of its [parameters](crate::scalar::Expr::parameter).
    #[must_use]
    pub fn with_parameters(self, types: impl Into<Arc<[DataType]>>) -> Self {
        Self {
            parameters: types.into(),
            ..self
        }
    }

    /// The types of `$1`, `$2` and so on.
    pub fn parameters(&self) -> &[DataType] {
        &self.parameters
    }

    /// Notes that the plan was built in `cx`, so that [`optimize`](crate::optimize) can refuse any
    /// other context.
    #[must_use]
    pub fn bound_to(self, cx: &Cx) -> Self {
        Self {
            origin: Origin(Some(cx.context_or_default::<Identity>().0)),
            ..self
        }
    }

    pub(crate) fn may_be_from(&self, cx: &Cx) -> bool {
        let is_own = |origin| cx.context::<Identity>().is_some_and(|own| own.0 == origin);
        self.origin.0.is_none_or(is_own)
    }

    /// What to require of the plan so that it can run: [`Enumerable`], in the query's order.
    pub fn required_traits(&self, cx: &Cx) -> Traits {
        Traits::of::<Enumerable>(cx, &()).with::<Collation>(cx, &self.order)
    }
}
