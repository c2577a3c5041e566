//! One view, and whether its table is up to date.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};

use planner_runtime::{Cx, Planner, Traits};
use rustc_hash::{FxHashMap, FxHashSet};

use super::definition::Definition;
use crate::algebra::{self, Scan};
use crate::catalog::Table;
use crate::{Query, estimate, rewrite};

/// No count of changes equals this.
const MARKED_STALE: u64 = u64::MAX;

type Check = dyn Fn() -> Option<String> + Send + Sync;

/// A table that holds the rows of a query. Clones are cheap, and are fresh or stale together.
///
/// It becomes stale when its table, or one that its query reads, [is changed](Table::note_change).
#[derive(Clone)]
pub struct MaterializedView {
    parts: Arc<Parts>,
    check: Option<Arc<Check>>,
}

struct Parts {
    table: Table,
    reads: Vec<Table>,
    definition: Definition,
    /// The changes to all those tables that the rows take into account.
    changes: AtomicU64,
}

/// A view cannot be used.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("materialized view {table}: {cause}")]
pub struct ViewError {
    table: String,
    cause: String,
}

impl ViewError {
    pub(super) fn new(table: impl ToString, cause: impl ToString) -> Self {
        Self {
            table: table.to_string(),
            cause: cause.to_string(),
        }
    }

    /// What is wrong, without the name of the view.
    pub fn reason(&self) -> &str {
        &self.cause
    }
}

/// A query has been rewritten when it is matched, so a definition must be too.
pub(super) fn rewriter() -> &'static Planner {
    static REWRITER: LazyLock<Planner> = LazyLock::new(|| {
        let builder = Planner::builder(&rewrite::LOGICAL).provider(algebra::providers);
        let built = builder.provider(estimate::providers).build();
        built.expect("the standard rewrites make a valid program")
    });
    &REWRITER
}

impl MaterializedView {
    /// Declares that `table` now holds the rows of `query`, column for column. The context is not
    /// needed afterwards.
    ///
    /// # Errors
    /// If the columns do not fit, or the query does more than filter, project, join and aggregate.
    pub fn new(table: Table, cx: &mut Cx, query: &Query) -> Result<Self, ViewError> {
        let mut seen = FxHashSet::default();
        let nodes = cx.post_order(query.plan);
        let scans = nodes.iter().filter_map(|node| node.get::<Scan>());
        let reads = scans.map(|scan| scan.table.clone());
        let reads = reads.filter(|table| seen.insert(table.clone())).collect();
        let rewritten = rewriter().run(cx, query.plan, Traits::NONE);
        let plan = rewritten.map_err(|cause| ViewError::new(&table, cause))?;
        let definition = Definition::new(cx, &query.with_plan(plan.plan()), &table)?;
        let view = Self {
            parts: Arc::new(Parts {
                table,
                reads,
                definition,
                changes: AtomicU64::default(),
            }),
            check: None,
        };
        view.mark_fresh();
        Ok(view)
    }

    /// Also takes the view for stale whenever `check` gives a reason. It is asked before each use.
    #[must_use]
    pub fn stale_when(self, check: impl Fn() -> Option<String> + Send + Sync + 'static) -> Self {
        Self {
            check: Some(Arc::new(check)),
            ..self
        }
    }

    /// The table that holds the rows.
    pub fn table(&self) -> &Table {
        &self.parts.table
    }

    /// The tables that its query reads.
    pub fn reads(&self) -> &[Table] {
        &self.parts.reads
    }

    /// Declares that the table has been brought up to date.
    pub fn mark_fresh(&self) {
        self.parts.changes.store(self.changes(), Ordering::SeqCst);
    }

    /// Keeps the view out of all plans until it is [marked fresh](Self::mark_fresh).
    pub fn mark_stale(&self) {
        self.parts.changes.store(MARKED_STALE, Ordering::SeqCst);
    }

    /// Why the table may not hold the query's rows, if it may not.
    pub fn staleness(&self) -> Option<String> {
        match self.parts.changes.load(Ordering::SeqCst) {
            MARKED_STALE => Some("it was marked stale".into()),
            known if known != self.changes() => {
                Some("it, or a table that it reads, has been written to".into())
            }
            _ => self.check.as_ref()?(),
        }
    }

    pub(super) fn definition(&self) -> &Definition {
        &self.parts.definition
    }

    fn changes(&self) -> u64 {
        let tables = self.reads().iter().chain([self.table()]);
        tables.map(Table::changes).sum()
    }
}

impl fmt::Debug for MaterializedView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MaterializedView({})", self.table())
    }
}

/// The table of a view that reads it, perhaps through others. The search would offer such views in
/// place of each other for ever.
pub(super) fn in_a_cycle(views: &[MaterializedView]) -> Option<&Table> {
    let mut reads: FxHashMap<&Table, Vec<&Table>> = FxHashMap::default();
    for view in views {
        reads.entry(view.table()).or_default().extend(view.reads());
    }
    views.iter().map(MaterializedView::table).find(|&start| {
        let (mut pending, mut seen) = (vec![start], FxHashSet::default());
        while let Some(reader) = pending.pop() {
            let read = reads.get(reader).into_iter().flatten();
            pending.extend(read.filter(|table| seen.insert(**table)));
        }
        seen.contains(start)
    })
}
