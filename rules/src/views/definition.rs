//! What a view's query computes, apart from its context.

use planner_runtime::{Cx, Plan};

use super::ViewError;
use super::block::{Block, Grouping, Leaf, LeafKind};
use super::facts::Facts;
use super::index::{Demand, demands};
use crate::algebra::{JoinKind, Scan};
use crate::catalog::{ForeignKey, Table};
use crate::rewrite::vocabulary::matches_at_most_once;
use crate::scalar::{AggregateCall, Equality, Expr, Volatility};
use crate::{ColumnSet, Query, columns};

/// The most tables in a view: the ways to pair a self-join's tables grow as their factorial.
const MAX_TABLES: usize = 16;
/// The most levels of aggregates and full joins in a view.
const MAX_DEPTH: usize = 8;

/// Its expressions have the column ids of the context in which the view was declared.
pub(super) struct Definition {
    whole: Block,
    /// What each column of the table holds, over the leaves of `whole`.
    outputs: Vec<Expr>,
    /// The view as rows, which some of a query's rows may be.
    as_rows: Slack,
    /// The view as groups, which can be combined into a query's.
    as_summary: Option<Summary>,
    /// How many levels of a query's aggregates and full joins it can stand for.
    pub depth: usize,
    pub demands: Vec<Demand>,
}

struct Summary {
    slack: Slack,
    /// By position in the table, over the leaves of the grouped block.
    keys: Vec<(usize, Expr)>,
    calls: Vec<(usize, AggregateCall)>,
}

/// The joins of a block that neither drop nor repeat rows, so that a query need not have them.
#[derive(Default)]
pub(super) struct Slack {
    /// Those that cannot be NULL come first.
    pub links: Vec<Link>,
    /// By non-inner join.
    pub is_optional: Vec<bool>,
}

/// A join of two leaves on a foreign key.
pub(super) struct Link {
    pub child: usize,
    pub parent: usize,
    pub equalities: Vec<Expr>,
    /// The referring columns that may be NULL.
    pub nullable: Vec<Expr>,
}

/// One way to look at a view.
pub(super) struct Form<'a> {
    pub block: &'a Block,
    pub slack: &'a Slack,
    /// The columns of the table, by position, that hold an expression over the block.
    pub values: Vec<(usize, &'a Expr)>,
    /// If its rows are groups of the block's: how it groups, and the columns that hold a call.
    pub grouping: Option<(&'a Grouping, &'a [(usize, AggregateCall)])>,
}

impl Definition {
    /// `query` has been rewritten.
    pub fn new(cx: &Cx, query: &Query, table: &Table) -> Result<Self, ViewError> {
        let fault = |cause: String| ViewError::new(table, cause);
        let (selected, held) = (query.columns.len(), table.columns().len());
        if selected != held {
            return Err(fault(format!(
                "its query has {selected} columns, but the table has {held}"
            )));
        }
        let whole = Block::of(cx, query.plan, MAX_DEPTH);
        let Some(depth) = depth_if_supported(cx, query.plan, &whole) else {
            return Err(fault(format!(
                "its query may only filter, project, join and aggregate up to {MAX_TABLES} tables, with immutable functions"
            )));
        };
        let mut outputs = Vec::new();
        for ((id, _), column) in query.columns.iter().zip(table.columns()) {
            let selected = columns(cx).data_type(*id);
            if selected.common(column.data_type).is_none() {
                return Err(fault(format!(
                    "column {} is {}, but its query gives {selected}",
                    column.name, column.data_type
                )));
            }
            outputs.push(whole.expand(&columns(cx).expr(*id)));
        }
        let as_summary = only_grouping(&whole).map(|grouping| Summary::new(cx, grouping, &outputs));
        let mut definition = Self {
            as_rows: Slack::of(cx, &whole),
            whole,
            outputs,
            as_summary,
            depth,
            demands: Vec::new(),
        };
        definition.depth -= usize::from(definition.as_rows().is_none());
        if let Some(form) = definition.as_rows().or_else(|| definition.as_summary()) {
            definition.demands = demands(cx, &form);
        }
        Ok(definition)
    }

    /// `None` if the view is of no more use this way than as a summary.
    pub fn as_rows(&self) -> Option<Form<'_>> {
        let is_plain =
            |summary: &Summary| summary.keys.len() + summary.calls.len() == self.outputs.len();
        (!self.as_summary.as_ref().is_some_and(is_plain)).then(|| Form {
            block: &self.whole,
            slack: &self.as_rows,
            values: self.outputs.iter().enumerate().collect(),
            grouping: None,
        })
    }

    pub fn as_summary(&self) -> Option<Form<'_>> {
        let (summary, grouping) = (self.as_summary.as_ref()?, only_grouping(&self.whole)?);
        Some(Form {
            block: &grouping.input,
            slack: &summary.slack,
            values: summary
                .keys
                .iter()
                .map(|(at, value)| (*at, value))
                .collect(),
            grouping: Some((grouping, &summary.calls)),
        })
    }
}

fn depth_if_supported(cx: &Cx, plan: Plan, whole: &Block) -> Option<usize> {
    let (mut is_supported, mut deepest) = (whole.scans().len() <= MAX_TABLES, 0);
    whole.for_each(0, &mut |block, depth| {
        let is_other = |leaf: &Leaf| matches!(leaf.kind, LeafKind::Other);
        is_supported &= !block.leaves.iter().any(is_other);
        deepest = deepest.max(depth);
    });
    for node in cx.post_order(plan) {
        node.visit_scalars(|expr: &Expr| {
            is_supported &= expr.volatility() == Volatility::Immutable
        });
    }
    is_supported.then_some(deepest)
}

fn only_grouping(block: &Block) -> Option<&Grouping> {
    let is_bare = block.conditions.is_empty() && block.joins.is_empty();
    match &block.leaves[..] {
        [
            Leaf {
                kind: LeafKind::Grouped(grouping),
                ..
            },
        ] if is_bare => Some(grouping),
        _ => None,
    }
}

impl Summary {
    fn new(cx: &Cx, grouping: &Grouping, outputs: &[Expr]) -> Self {
        let key_ids: ColumnSet = grouping.keys.iter().map(|(id, _)| *id).collect();
        let value_of = |key| Some(grouping.keys.iter().find(|(id, _)| *id == key)?.1.clone());
        let (mut keys, mut calls) = (Vec::new(), Vec::new());
        for (position, output) in outputs.iter().enumerate() {
            // What tells equal keys apart says nothing of the other rows of the group.
            if output.columns().is_subset(&key_ids)
                && Equality::of(cx).is_respected_by([output], &key_ids)
            {
                keys.push((position, output.substitute(&mut |key| value_of(key))));
            }
            let held = grouping
                .calls
                .iter()
                .find(|(id, _)| output.as_column() == Some(*id));
            calls.extend(held.map(|(_, call)| (position, call.clone())));
        }
        Self {
            slack: Slack::of(cx, &grouping.input),
            keys,
            calls,
        }
    }
}

impl Slack {
    fn of(cx: &Cx, block: &Block) -> Self {
        let facts = Facts::new(cx, &block.conditions, &ColumnSet::new());
        let leaves = block.leaves.iter().enumerate();
        let scans: Vec<_> = leaves
            .filter_map(|(at, leaf)| Some((at, leaf.scan()?)))
            .collect();
        let mut links = Vec::new();
        for &child in &scans {
            for &parent in scans.iter().filter(|parent| parent.0 != child.0) {
                let keys = child.1.table.foreign_keys().iter();
                let found = keys.filter_map(|key| Link::new(cx, key, child, parent));
                links.extend(found.filter(|link| facts.open(&link.equalities).is_empty()));
            }
        }
        links.sort_by_key(|link| link.nullable.len());
        let is_optional = block.joins.iter().map(|join| {
            let on = join.on.iter().cloned().collect();
            let is_single = |right| matches_at_most_once(cx, &right, &on);
            join.kind == JoinKind::Left && join.right.rows(cx).is_some_and(is_single)
        });
        Self {
            links,
            is_optional: is_optional.collect(),
        }
    }

    pub fn may_lack(&self, leaf: usize) -> bool {
        self.links.iter().any(|link| link.parent == leaf)
    }
}

impl Link {
    fn new(
        cx: &Cx,
        key: &ForeignKey,
        child: (usize, &Scan),
        parent: (usize, &Scan),
    ) -> Option<Self> {
        key.refers_to(&child.1.table, &parent.1.table)
            .then_some(())?;
        let column = |scan: &Scan, at| Some(columns(cx).expr(scan.columns.id_at(at)?));
        let (mut equalities, mut nullable) = (Vec::new(), Vec::new());
        for (&own, &referenced) in key.columns.iter().zip(&key.referenced) {
            let referring = column(child.1, own)?;
            equalities.push(Expr::equal(
                referring.clone(),
                column(parent.1, referenced)?,
            ));
            nullable.extend(child.1.table.columns()[own].nullable.then_some(referring));
        }
        Some(Self {
            child: child.0,
            parent: parent.0,
            equalities,
            nullable,
        })
    }
}
