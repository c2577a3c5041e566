//! Finished plans as values: to cache, to send to another thread, or to store.

mod fields;
mod format;
mod operators;
mod scalars;

use std::sync::Arc;

use planner_runtime::{Cx, DetachedPlan};
use serde::{Deserializer, Serialize, Serializer};

pub use fields::{Reader, Storable, Stored, Writer};
pub use format::PlanFormat;

use crate::algebra::SortOrder;
use crate::catalog::{Catalog, CatalogError};
use crate::column::KeptColumns;
use crate::scalar::DataType;
use crate::views::{MaterializedView, views_read};
use crate::{ColumnId, Query, columns};

/// A [`Query`] that outlives its context. It is `Send + Sync`, and clones are cheap.
///
/// It serializes if it has only standard operators; [`PlanFormat`] adds your own.
#[derive(Clone, Debug)]
pub struct KeptPlan(Arc<Parts>);

#[derive(Debug)]
struct Parts {
    plan: DetachedPlan,
    known: KeptColumns,
    columns: Vec<(ColumnId, Arc<str>)>,
    order: SortOrder,
    parameters: Arc<[DataType]>,
    views: Vec<MaterializedView>,
}

/// Why a plan cannot be kept, opened, stored or read.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum KeepError {
    /// Part of the plan cannot leave its context.
    #[error(transparent)]
    Planner(#[from] planner_runtime::Error),
    /// The context has the columns of another query.
    #[error("a kept plan can be opened only in a new context")]
    UsedContext,
    /// The format has no way to store this.
    #[error("{0} cannot be stored")]
    Unstorable(String),
    /// A later release has written the plan.
    #[error("the plan has format version {0}, which is later than this release knows")]
    LaterVersion(u64),
    /// The plan names what the catalog no longer has, or has in another form. Plan the statement again.
    #[error("the plan does not fit the catalog: {0}")]
    Outdated(String),
    /// What was read is no plan.
    #[error("the stored plan is damaged: {0}")]
    Damaged(String),
    /// The catalog failed.
    #[error(transparent)]
    Catalog(#[from] CatalogError),
}

impl KeptPlan {
    /// Copies a query out of its context.
    pub fn new(cx: &Cx, query: &Query) -> Result<Self, KeepError> {
        if !query.may_be_from(cx) {
            return Err(planner_runtime::Error::OtherContext.into());
        }
        Ok(Self(Arc::new(Parts {
            plan: DetachedPlan::new(cx, query.plan)?,
            known: columns(cx).keep(),
            columns: query.columns.clone(),
            order: query.order.clone(),
            parameters: query.parameters().into(),
            views: views_read(cx, query.plan),
        })))
    }

    /// Fails if the planner had the plan read a materialized view that is now stale.
    pub fn check_fresh(&self) -> Result<(), KeepError> {
        let stale = self.0.views.iter().find_map(|view| {
            let (table, reason) = (view.table(), view.staleness()?);
            Some(format!("the materialized view {table} is stale: {reason}"))
        });
        stale.map(KeepError::Outdated).map_or(Ok(()), Err)
    }

    /// Copies the query into a new context, to run it or look at it, if it [is fresh](Self::check_fresh).
    pub fn open(&self, cx: &Cx) -> Result<Query, KeepError> {
        let Self(parts) = self;
        self.check_fresh()?;
        if !columns(cx).restore(&parts.known) {
            return Err(KeepError::UsedContext);
        }
        let plan = parts.plan.attach(cx);
        let query = Query::new(plan, parts.columns.clone(), parts.order.clone());
        Ok(query.with_parameters(parts.parameters.clone()))
    }

    /// The types of `$1`, `$2` and so on.
    pub fn parameters(&self) -> &[DataType] {
        &self.0.parameters
    }

    /// The names and the types of the result's columns.
    pub fn columns(&self) -> impl Iterator<Item = (&str, DataType)> {
        let columns = self.0.columns.iter();
        columns.map(|(id, name)| (&**name, self.0.known.data_type(*id)))
    }

    /// Reads a serialized plan of standard operators, and finds its tables and functions in `catalog`.
    pub fn deserialize<'de>(
        deserializer: impl Deserializer<'de>,
        catalog: &dyn Catalog,
    ) -> Result<Self, KeepError> {
        PlanFormat::default().read(deserializer, catalog)
    }
}

impl Serialize for KeptPlan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = PlanFormat::default().write(self);
        stored
            .map_err(serde::ser::Error::custom)?
            .serialize(serializer)
    }
}
