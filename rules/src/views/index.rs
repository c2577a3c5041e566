//! Finds the few views that may match, by the tables and columns that a query reads.

use planner_runtime::{AnyNode, Cx, Plan};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::MaterializedView;
use super::block::{Block, Grouping};
use super::definition::Form;
use crate::algebra::{Filter, Scan};
use crate::catalog::Table;
use crate::estimate::Selectivity;
use crate::properties::{column_condition, equated_columns};
use crate::rewrite::vocabulary::range_hull;
use crate::scalar::{Expr, Value};
use crate::{ColumnId, ColumnSet, columns};

/// A view that keeps less than this share of a table, or one value of a column, is not worth a union
/// with all the rest.
const NARROW: f64 = 0.25;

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
    /// The columns that conditions may restrict, and to what.
    restricted: Mask,
    hulls: SmallVec<[(usize, Hull); 2]>,
}

pub(super) struct Index {
    pub views: Vec<MaterializedView>,
    /// Each view under its first demand. The masks are repeated here, to stay in the cache.
    by_table: FxHashMap<Table, Vec<([Mask; 3], usize)>>,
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
    let on = block.joins.iter().flat_map(|join| &join.on);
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
            let hull =
                (!tests.is_empty()).then(|| range_hull(&tests, &columns(cx).expr(column.id)))?;
            let is_narrow = (hull[0].is_some() && hull[0] == hull[1])
                || cx.ask(leaf.plan, Selectivity(tests.into_iter().collect())) < NARROW;
            is_narrow.then_some((column.position, hull))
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
        .filter(|_| has_no_scan && block.joins.is_empty());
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

impl Demand {
    /// What a scan may read, what it may use ungrouped, and what it must restrict.
    fn masks(&self) -> [Mask; 3] {
        let narrow = self
            .narrow
            .as_ref()
            .map_or(0, |(position, _)| 1 << (position % 64));
        [self.read, self.ungrouped, narrow]
    }
}

impl<'a> Usage<'a> {
    fn new(cx: &Cx, scan: &'a Scan, conditions: &[Expr], ungrouped: &ColumnSet) -> Self {
        let restricted = read_by(
            conditions
                .iter()
                .filter(|test| equated_columns(test).is_none()),
        );
        let own = scan
            .columns
            .iter()
            .filter(|column| restricted.contains(column.id));
        let hulls = own.map(|column| {
            (
                column.position,
                range_hull(conditions, &columns(cx).expr(column.id)),
            )
        });
        Self {
            table: &scan.table,
            read: mask(scan, |_| true),
            ungrouped: mask(scan, |id| ungrouped.contains(id)),
            restricted: mask(scan, |id| restricted.contains(id)),
            hulls: hulls.collect(),
        }
    }

    /// The scans of a whole plan, each with the filter over it.
    pub fn of_plan(cx: &'a Cx, plan: Plan) -> Vec<Self> {
        let usage = |node: AnyNode<'a>| {
            let filter = node.get::<Filter>();
            let scan = filter
                .map_or(node, |filter| cx.original(filter.input(0)))
                .get::<Scan>()?;
            let conditions = filter.map_or(&[][..], |filter| &filter.fields().predicate);
            Some(Self::new(cx, scan.fields(), conditions, &ColumnSet::new()))
        };
        cx.post_order(plan).into_iter().filter_map(usage).collect()
    }

    /// The scans of a block, which may be the input of `grouping`.
    pub fn of_block(cx: &Cx, block: &'a Block, grouping: Option<&Grouping>) -> Vec<Self> {
        let ungrouped = grouping.map(ungrouped).unwrap_or_default();
        let scans = block.scans().into_iter();
        scans
            .map(|scan| Self::new(cx, scan, &block.conditions, &ungrouped))
            .collect()
    }

    fn meets(&self, demand: &Demand) -> bool {
        let overlaps = |(position, [low, high]): &(usize, Hull), own: &[(usize, Hull)]| {
            let in_order =
                |a: &Option<Value>, b: &Option<Value>| a.is_none() || b.is_none() || a <= b;
            let is_one_value = low.is_some() && low == high;
            own.iter().any(|(at, [least, most])| {
                let is_open = least.is_none() || most.is_none();
                at == position
                    && !(is_one_value && is_open)
                    && in_order(low, most)
                    && in_order(least, high)
            })
        };
        *self.table == demand.table
            && self.fits(demand.masks())
            && demand
                .narrow
                .as_ref()
                .is_none_or(|narrow| overlaps(narrow, &self.hulls))
    }

    fn fits(&self, [read, ungrouped, narrow]: [Mask; 3]) -> bool {
        (self.read & !read) | (self.ungrouped & !ungrouped) | (narrow & !self.restricted) == 0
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
                    listed.push((first.masks(), at));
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
            views.filter_map(|&(masks, at)| scan.fits(masks).then_some(at))
        });
        let is_met = |demand| scans.iter().any(|scan| scan.meets(demand));
        let met = listed.filter(move |&at| self.views[at].definition().demands.iter().all(is_met));
        met.chain(self.undemanding.iter().copied())
    }
}
