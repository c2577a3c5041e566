//! Why a plan reads a view, or does not.

use std::fmt;

use planner_runtime::{Cx, Plan};

use super::block::{Block, Leaf};
use super::search::{Walk, offers, views_read};
use super::{MaterializedView, MaterializedViews};
use crate::catalog::Table;
use crate::scalar::{AggregateCall, Expr};
use crate::{ColumnId, columns};

/// What keeps a view from giving a part of a query.
#[derive(Clone)]
pub(super) enum Mismatch {
    Untried,
    Table(Table),
    Operator,
    NullableKey(Expr),
    Condition(Expr),
    Ungrouped,
    GrandTotal,
    Column(ColumnId),
    Spelling(Expr),
    Call(Box<AggregateCall>),
    Stale(String),
}

impl From<ColumnId> for Mismatch {
    fn from(lacking: ColumnId) -> Self {
        Self::Column(lacking)
    }
}

impl Mismatch {
    /// For a leaf of a view that has no partner in `query`.
    pub fn lacking(leaf: &Leaf, query: &Block) -> Self {
        let is_absent = |table: &&Table| query.scans().iter().all(|scan| scan.table != **table);
        let table = leaf.scan().map(|scan| &scan.table).filter(is_absent);
        table.cloned().map_or(Self::Operator, Self::Table)
    }

    /// The one that came closer to a match, or else the later.
    pub fn or_further(self, other: Self) -> Self {
        if other.stage() >= self.stage() {
            other
        } else {
            self
        }
    }

    fn stage(&self) -> u8 {
        match self {
            Self::Untried => 0,
            Self::Table(_) => 1,
            Self::Operator => 2,
            Self::NullableKey(_) => 3,
            Self::Condition(_) => 4,
            Self::Ungrouped => 5,
            Self::GrandTotal | Self::Column(_) | Self::Spelling(_) => 6,
            Self::Call(_) => 7,
            Self::Stale(_) => 8,
        }
    }

    fn describe(&self, cx: &Cx) -> String {
        let names = columns(cx);
        match self {
            Self::Untried => "the query reads no table".into(),
            Self::Table(table) => format!(
                "it reads {table}, which the query does not, and no foreign key shows that this keeps every row"
            ),
            Self::Operator => "the query does not join its tables in the same way".into(),
            Self::NullableKey(column) => format!(
                "it joins a further table on {}, and so lacks the rows where that is NULL",
                column.display(names)
            ),
            Self::Condition(test) => format!(
                "it has only the rows where {}, and the query wants others",
                test.display(names)
            ),
            Self::Ungrouped => "it holds groups, and the query wants the rows".into(),
            Self::GrandTotal => {
                "it holds one total, which cannot be filtered, joined or split into groups".into()
            }
            Self::Column(id) => format!(
                "the query needs {}, which it does not store",
                names.expr(*id).display(names)
            ),
            Self::Spelling(expr) => format!(
                "{} can tell apart equal values that it has merged",
                expr.display(names)
            ),
            Self::Call(call) => format!(
                "{} cannot be computed from what it stores",
                call.display(names)
            ),
            Self::Stale(reason) => format!("it is stale: {reason}"),
        }
    }
}

/// What became of one view while a query was planned. It prints as a sentence.
#[derive(Clone, Debug)]
pub struct Verdict {
    view: MaterializedView,
    obstacle: Option<String>,
    is_near: bool,
}

impl Verdict {
    /// The view.
    pub fn view(&self) -> &MaterializedView {
        &self.view
    }

    /// Whether the plan reads it.
    pub fn is_used(&self) -> bool {
        self.obstacle.is_none()
    }

    /// Whether the query has the tables that the view needs.
    pub fn is_near(&self) -> bool {
        self.is_near
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.obstacle {
            Some(obstacle) => write!(f, "{} is not used: {obstacle}.", self.view.table()),
            None => write!(f, "{} is used.", self.view.table()),
        }
    }
}

/// A verdict on each view of the latest run in `cx`, which gave `best`. There are none if that run did
/// not look for views.
pub fn verdicts(cx: &Cx, best: Plan) -> Vec<Verdict> {
    let (Some(MaterializedViews(index)), Some(root)) = (cx.context(), offers(cx).borrow().root)
    else {
        return Vec::new();
    };
    let walk = Walk::new(cx, index, Some(vec![Mismatch::Untried; index.views.len()])).run(root);
    let (read, offers) = (views_read(cx, best), offers(cx).borrow());
    let views = index
        .views
        .iter()
        .zip(walk.mismatches.into_iter().flatten());
    let verdict = |(at, (view, mismatch)): (usize, (&MaterializedView, Mismatch))| {
        let found: Vec<_> = walk.settled.iter().filter(|found| found.1 == at).collect();
        let is_offered = offers.views.contains_key(&at);
        let obstacle = if read.iter().any(|other| other.table() == view.table()) {
            None
        } else if found.is_empty() && !is_offered {
            Some(mismatch.describe(cx))
        } else if !found.is_empty() && found.iter().all(|found| found.2.is_partial) {
            Some("it has only some of the rows, and a union with the others is no cheaper".into())
        } else if is_offered {
            Some("it matches, but another plan costs less".into())
        } else {
            Some("it matches, but was not offered to the search, as when many views match".into())
        };
        Verdict {
            view: view.clone(),
            obstacle,
            is_near: is_offered || !found.is_empty() || mismatch.stage() > 2,
        }
    };
    views.enumerate().map(verdict).collect()
}
