//! Finds the few views that may match, by the tables and columns that a query reads.

use planner_runtime::Cx;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::MaterializedView;
use super::block::{Block, Grouping};
use super::definition::Form;
use crate::algebra::Scan;
use crate::catalog::Table;
use crate::estimate::Selectivity;
use crate::properties::{column_condition, equated_columns};
use crate::rewrite::vocabulary::range_hull;
use crate::scalar::{Expr, Value};
use crate::{ColumnId, ColumnSet, columns};

/// A view that keeps less than this share of a table is not worth a union with the rest.
const NARROW: f64 = 0.05;

/// Positions in a table, modulo 64.
type Mask = u64;

/// The least and the greatest value, where there is one.
type Hull = [Option<Value>; 2];

/// What a view asks of a query's scan of one of its tables.
#[derive(Clone)]
pub(super) struct Demand {
    table: Table,
    /// The scan may read only these columns.
    read: Mask,
    /// It may use only these outside aggregate calls.
    ungrouped: Mask,
    /// It must restrict this column, to values that overlap these.
    narrow: Option<(usize, Hull)>,
}

/// What a query does with one scan.
pub(super) struct Usage<'a> {
    table: &'a Table,
    read: Mask,
    ungrouped: Mask,
    /// The columns that conditions may restrict, if that is known.
    restricted: Option<SmallVec<[(usize, Hull); 2]>>,
}

pub(super) struct Index {
    pub views: Vec<MaterializedView>,
    /// Each view under its first demand. The masks are repeated here, to stay in the cache.
    by_table: FxHashMap<Table, Vec<(Mask, Mask, usize)>>,
    /// The views that can do without any one of their tables.
    undemanding: Vec<usize>,
    /// The greatest depth of a view.
    pub depth: usize,
}

fn mask(scan: &Scan, is_wanted: impl Fn(ColumnId) -> bool) -> Mask {
    let wanted = scan.columns.iter().filter(|column| is_wanted(column.id));
    wanted.fold(0, |mask, column| mask | 1 << (column.position % 64))
}

fn read_by<'a>(exprs: impl IntoIterator<Item = &'a Expr>) -> ColumnSet {
    ColumnSet::union_of(exprs.into_iter().map(Expr::columns))
}

/// The columns that a grouping needs other than in its calls.
fn ungrouped(grouping: &Grouping) -> ColumnSet {
    let block = &grouping.input;
    let on = block
        .attachments
        .iter()
        .flat_map(|attachment| &attachment.on);
    let keys = grouping.keys.iter().map(|(_, value)| value);
    read_by(block.conditions.iter().chain(on).chain(keys))
}

/// The demands on the tables that a query cannot lack, the largest first.
pub(super) fn demands(cx: &Cx, form: &Form<'_>) -> Vec<Demand> {
    let block = form.block;
    let exposed = form.grouping.map(|(grouping, _)| ungrouped(grouping));
    let mut demands = Vec::new();
    for (at, leaf) in block.leaves.iter().enumerate() {
        let Some(scan) = leaf.scan().filter(|_| !form.slack.may_lack(at)) else {
            continue;
        };
        let narrow = scan.columns.iter().find_map(|column| {
            let own = |test: &&Expr| column_condition(test) == Some(column.id);
            let tests: Vec<_> = block.conditions.iter().filter(own).cloned().collect();
            let share = || cx.ask(leaf.plan, Selectivity(tests.iter().cloned().collect()));
            (!tests.is_empty() && share() < NARROW).then(|| {
                (
                    column.position,
                    range_hull(&tests, &columns(cx).expr(column.id)),
                )
            })
        });
        demands.push(Demand {
            table: scan.table.clone(),
            read: mask(scan, |_| true),
            ungrouped: mask(scan, |id| {
                exposed.as_ref().is_none_or(|set| set.contains(id))
            }),
            narrow,
        });
    }
    let has_no_scan = block.leaves.iter().all(|leaf| leaf.scan().is_none());
    let first_nested = block
        .scans()
        .first()
        .copied()
        .filter(|_| has_no_scan && block.attachments.is_empty());
    demands.extend(first_nested.map(|scan| Demand {
        table: scan.table.clone(),
        read: mask(scan, |_| true),
        ungrouped: Mask::MAX,
        narrow: None,
    }));
    let rows = |demand: &Demand| demand.table.statistics().rows.unwrap_or_default();
    demands.sort_by(|a, b| rows(b).total_cmp(&rows(a)));
    demands
}

impl<'a> Usage<'a> {
    /// What is known of a scan without a look at its surroundings.
    pub fn of_scan(scan: &'a Scan) -> Self {
        Self {
            table: &scan.table,
            read: mask(scan, |_| true),
            ungrouped: 0,
            restricted: None,
        }
    }

    /// The scans of a block, which may be the input of `grouping`.
    pub fn of_block(cx: &Cx, block: &'a Block, grouping: Option<&Grouping>) -> Vec<Self> {
        let ungrouped = grouping.map(ungrouped);
        let tests = block.conditions.iter();
        let restricted = read_by(tests.filter(|test| equated_columns(test).is_none()));
        let usage = |scan: &'a Scan| {
            let own = scan
                .columns
                .iter()
                .filter(|column| restricted.contains(column.id));
            let hulls = own.map(|column| {
                let operand = columns(cx).expr(column.id);
                (column.position, range_hull(&block.conditions, &operand))
            });
            Self {
                ungrouped: mask(scan, |id| {
                    ungrouped.as_ref().is_some_and(|set| set.contains(id))
                }),
                restricted: Some(hulls.collect()),
                ..Self::of_scan(scan)
            }
        };
        block.scans().into_iter().map(usage).collect()
    }

    fn meets(&self, demand: &Demand) -> bool {
        let overlaps = |(position, [low, high]): &(usize, Hull), own: &[(usize, Hull)]| {
            let in_order =
                |a: &Option<Value>, b: &Option<Value>| a.is_none() || b.is_none() || a <= b;
            own.iter().any(|(at, own)| {
                at == position && in_order(low, &own[1]) && in_order(&own[0], high)
            })
        };
        *self.table == demand.table
            && self.fits(demand.read, demand.ungrouped)
            && demand
                .narrow
                .as_ref()
                .zip(self.restricted.as_ref())
                .is_none_or(|(narrow, own)| overlaps(narrow, own))
    }

    fn fits(&self, read: Mask, ungrouped: Mask) -> bool {
        self.read & !read | self.ungrouped & !ungrouped == 0
    }
}

impl Index {
    pub fn new(views: Vec<MaterializedView>) -> Self {
        let mut index = Self {
            views: Vec::new(),
            by_table: FxHashMap::default(),
            undemanding: Vec::new(),
            depth: 0,
        };
        for (at, view) in views.iter().enumerate() {
            index.depth = index.depth.max(view.definition().depth);
            match view.definition().demands.first() {
                Some(first) => {
                    let listed = index.by_table.entry(first.table.clone()).or_default();
                    listed.push((first.read, first.ungrouped, at));
                }
                None => index.undemanding.push(at),
            }
        }
        Self { views, ..index }
    }

    /// The positions of the views whose demands some of the scans meet. One may come twice.
    pub fn candidates(&self, scans: &[Usage<'_>]) -> impl Iterator<Item = usize> {
        let listed = scans.iter().flat_map(|scan| {
            let views = self.by_table.get(scan.table).into_iter().flatten();
            views.filter_map(|&(read, ungrouped, at)| scan.fits(read, ungrouped).then_some(at))
        });
        let is_met = |demand| scans.iter().any(|scan| scan.meets(demand));
        let met = listed.filter(move |&at| self.views[at].definition().demands.iter().all(is_met));
        met.chain(self.undemanding.iter().copied())
    }
}
