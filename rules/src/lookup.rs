//! Lookup joins, and the keys by which a plan's rows can be fetched.

use std::rc::Rc;

use planner_runtime::{Cx, Delivers, Metadata, Node, Plan, Providers, Stream, Streaming, Traits};
use smallvec::SmallVec;

use crate::algebra::shapes::plain;
use crate::algebra::{ColumnList, Filter, Join, OutputColumns, Scan};
use crate::catalog::Index;
use crate::cost::{OwnWork, Work};
use crate::estimate::{DistinctCount, RowCount};
use crate::physical::fixes;
use crate::properties::equated_columns;
use crate::scalar::Conjuncts;
use crate::{ColumnId, print};

rule_macros::include_rules!("lookup.rules");

/// The index that a [`LookupScan`] searches, unless it uses one of the table's keys.
pub type UsedIndex = Option<Index>;

impl LookupScan {
    pub(crate) fn whole_table(&self, cx: &Cx) -> Plan {
        cx.add(Scan::clone(self), [])
    }

    fn is_unique(&self) -> bool {
        let is_in_key = |&position: &usize| {
            let column = self.columns.id_at(position);
            column.is_some_and(|column| self.key.contains(&column))
        };
        let mut keys = self.table.keys().iter();
        keys.any(|key| key.iter().all(is_in_key))
    }
}

/// For each key by which the partners of a left row can be fetched from the join's right input: a
/// [`LookupScan`] to put in its place, and all the conditions that a pair must then pass.
pub fn lookups(cx: &Cx, join: &Node<'_, Join>) -> Vec<(Plan, Conjuncts)> {
    let Some(right) = cx.ask(join.input(1), Fetched) else {
        return Vec::new();
    };
    let left = cx.ask(join.input(0), OutputColumns);
    let is_given = |column: ColumnId| {
        let mut equalities = join.on.iter().filter_map(equated_columns);
        equalities
            .any(|(a, b)| (a == column && left.contains(b)) || (b == column && left.contains(a)))
    };
    let scans = right.scans(cx);
    scans
        .filter(|scan| {
            let mut open = right.open_columns(scan).peekable();
            open.peek().is_some() && open.all(is_given)
        })
        .map(|scan| (scan.plan(), join.on.and(&right.filter)))
        .collect()
}

/// The rows of a table that pass `filter`, with a [`LookupScan`] for each key.
#[derive(Clone)]
pub(crate) struct Fetchable {
    scans: Rc<[Plan]>,
    filter: Conjuncts,
}

impl Fetchable {
    pub fn scans<'a>(&self, cx: &'a Cx) -> impl Iterator<Item = Node<'a, LookupScan>> {
        self.scans.iter().filter_map(|&scan| cx.get(scan))
    }

    /// The columns of a scan's key that the filter does not equate with a literal.
    pub fn open_columns(&self, scan: &LookupScan) -> impl Iterator<Item = ColumnId> {
        let key = scan.key.iter().copied();
        key.filter(|&column| !fixes(&self.filter, column))
    }
}

/// How the plan's rows can be fetched by key, if they can.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Fetched;

impl Metadata for Fetched {
    type Answer = Option<Fetchable>;

    fn fallback(&self, _: &Cx, _: Plan) -> Option<Fetchable> {
        None
    }
}

pub(crate) fn register(providers: &mut Providers) {
    providers
        .on::<Fetched, Scan>(|cx, scan, _| by_key(cx, &*plain(cx, scan.plan())?))
        .on::<Fetched, Filter>(|cx, filter, _| {
            // A row may be fetched many times, and must fare the same each time.
            let filter =
                plain::<Filter>(cx, filter.plan()).filter(|own| !own.predicate.is_volatile())?;
            let mut below = cx.ask(filter.input(0), Fetched)?;
            below.filter = below.filter.and(&filter.predicate);
            Some(below)
        })
        .on::<RowCount, LookupScan>(|cx, scan, _| {
            let whole = scan.whole_table(cx);
            let rows = cx.ask(whole, RowCount);
            match scan.is_unique() {
                true => rows.min(1.0),
                false => rows / cx.ask(whole, DistinctCount(scan.key.to_set())).max(1.0),
            }
        })
        .on::<Delivers, LookupScan>(|_, _, _| Traits::NONE)
        .on::<Streaming, LookupScan>(|_, _, _| Stream::BLOCKING)
        // The join knows how often it probes, so the work is counted there.
        .on::<OwnWork, LookupScan>(|_, _, _| Work::default());
}

/// The first columns of each of the table's keys and indexes can be searched.
fn by_key(cx: &Cx, scan: &Scan) -> Option<Fetchable> {
    let mut found = SmallVec::<[(ColumnList, Option<&Index>); 2]>::new();
    let mut add = |positions: &mut dyn Iterator<Item = usize>, index| {
        let read: SmallVec<[_; 4]> = positions.map_while(|at| scan.columns.id_at(at)).collect();
        for length in 1..=read.len() {
            if found.iter().all(|(known, _)| known[..] != read[..length]) {
                found.push((read[..length].iter().copied().collect(), index));
            }
        }
    };
    for key in scan.table.keys() {
        add(&mut key.iter().copied(), None);
    }
    for index in scan.table.indexes() {
        add(&mut index.columns.iter().map(|key| key.0), Some(index));
    }
    let scans = found.into_iter().map(|(key, index)| {
        let (table, columns) = (scan.table.clone(), scan.columns.clone());
        cx.add(LookupScan::new(table, columns, key, index.cloned()), [])
    });
    (scans.len() > 0).then(|| Fetchable {
        scans: scans.collect(),
        filter: Conjuncts::empty(),
    })
}

pub(crate) fn describe_scans(providers: &mut Providers) {
    print::describe::<LookupScan>(providers, |cx, read| {
        let mut parts = print::scan(cx, read);
        parts.extend(
            read.index
                .iter()
                .map(|index| format!("using {}", index.name)),
        );
        parts.push(format!("by {}", print::names(cx, read.key.iter().copied())));
        parts
    });
}
