//! Which sets can probe a relation.

use planner_runtime::Cx;
use smallvec::SmallVec;

use super::enumerator::RelationSet;
use crate::ColumnId;
use crate::cost::{Pricing, Summary};
use crate::estimate::RowCount;
use crate::lookup::{Fetched, LookupScan};
use crate::properties::equated_columns;
use crate::region::Region;

pub(super) struct Key<const WORDS: usize> {
    pub scan: LookupScan,
    /// The rows that one probe finds.
    pub rows: f64,
    /// For each column that is not constant, the relations of which any one can supply its value.
    suppliers: SmallVec<[RelationSet<WORDS>; 1]>,
}

impl<const WORDS: usize> Key<WORDS> {
    #[inline]
    pub fn is_supplied_by(&self, left: RelationSet<WORDS>) -> bool {
        self.suppliers.iter().all(|any| any.intersects(left))
    }
}

/// The keys of one relation that others in its region can supply.
pub(super) struct Probes<const WORDS: usize> {
    pub keys: SmallVec<[Key<WORDS>; 1]>,
    /// Every set that supplies a key has one of these.
    pub suppliers: RelationSet<WORDS>,
    pub table: Summary,
    /// The least that a standard probe costs.
    pub least_cost: f64,
}

impl<const WORDS: usize> Probes<WORDS> {
    pub fn of(cx: &Cx, region: &Region, relation: usize, pricing: &Pricing) -> Option<Self> {
        let fetchable = cx.ask(region.relations[relation].plan, Fetched)?;
        let keys = fetchable.scans(cx).filter_map(|scan| {
            let columns = fetchable.open_columns(scan.fields());
            let suppliers = columns.map(|column| suppliers(region, relation, column));
            let suppliers: Option<SmallVec<_>> = suppliers.collect();
            Some(Key {
                suppliers: suppliers.filter(|open| !open.is_empty())?,
                rows: cx.ask(scan.plan(), RowCount),
                scan: scan.fields().clone(),
            })
        });
        let keys: SmallVec<[Key<WORDS>; 1]> = keys.collect();
        let table = Summary::of(cx, keys.first()?.scan.whole_table(cx));
        let firsts = keys.iter().filter_map(|key| key.suppliers.first());
        let fewest = keys
            .iter()
            .map(|key| key.rows)
            .fold(f64::INFINITY, f64::min);
        Some(Self {
            suppliers: firsts.fold(RelationSet::EMPTY, |all, &any| all | any),
            keys,
            table,
            least_cost: pricing.least_for_probe(table, fewest),
        })
    }
}

/// The other relations with a column that a join with `relation` equates with its `column`.
fn suppliers<const WORDS: usize>(
    region: &Region,
    relation: usize,
    column: ColumnId,
) -> Option<RelationSet<WORDS>> {
    let partner = |condition| match equated_columns(condition)? {
        (own, other) | (other, own) if own == column => region.relation_of(other),
        _ => None,
    };
    let all: RelationSet<WORDS> = match &region.relations[relation].attachment {
        Some(attachment) => attachment.on.iter().filter_map(partner).collect(),
        None => {
            let class = region.class_of(column).map(|class| &region.classes[class]);
            let class = class.filter(|class| class.contains(&(relation, column)));
            let members = class.into_iter().flatten().map(|member| member.0);
            let conditions = region.conditions.iter().map(|condition| &condition.expr);
            members.chain(conditions.filter_map(partner)).collect()
        }
    };
    Some(all - RelationSet::single(relation)).filter(|others| !others.is_empty())
}
