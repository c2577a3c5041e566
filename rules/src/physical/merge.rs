//! The orders in which a merge join can take its inputs. The memo and join ordering share this, so
//! that they search the same space.

use planner_runtime::{Cost, Cx, Node, Plan};
use smallvec::SmallVec;

use super::order::{distinct_keys, equal_columns, first_equal};
use super::passing::{asking_order, in_left_columns};
use super::{Collations, MergeJoin, hash_join_cost};
use crate::algebra::{Direction, Join, OutputColumns, SortKey, SortOrder};
use crate::cost::{quote_join, quote_sort};
use crate::properties::equated_columns;
use crate::{ColumnId, ColumnSet, columns};

/// Equalities that repeat each other make one key, but hardly more than this many do. Allowing for
/// them is much quicker than finding the keys of a very wide join.
const REPEATED_EQUALITIES: usize = 16;

/// The pairs of a left and a right column that a join equates. Columns that are equal within an
/// input must go by one name, here and in every order that is passed in.
pub(crate) struct MergeKeys(SmallVec<[[ColumnId; 2]; 4]>);

impl MergeKeys {
    /// `equal` gives the columns of an input that equal one of its keys. Keys are ranked by the
    /// names of these, which depend neither on the order of conditions nor on that of tables.
    pub fn new(
        cx: &Cx,
        mut keys: SmallVec<[[ColumnId; 2]; 4]>,
        equal: impl Fn(usize, ColumnId) -> ColumnSet,
    ) -> Self {
        if keys.len() > 1 {
            let columns = columns(cx);
            keys.sort_by_cached_key(|&[left, right]| {
                let members = equal(0, left).union(&equal(1, right));
                members
                    .iter()
                    .map(|id| (columns.qualifier(id), columns.name(id), id))
                    .min()
            });
            let mut seen = [ColumnSet::new(), ColumnSet::new()];
            keys.retain(|&mut [left, right]| seen[0].insert(left) & seen[1].insert(right));
        }
        Self(keys)
    }

    /// Both inputs' orders when they follow `lead` as far as it names keys, and how far that is.
    fn led_by(&self, lead: &[SortKey]) -> ([SortOrder; 2], usize) {
        let mut rest = self.0.clone();
        let mut arranged: SmallVec<[_; 4]> = lead
            .iter()
            .map_while(|key| {
                let position = rest.iter().position(|pair| pair.contains(&key.column))?;
                Some((rest.remove(position), key.direction))
            })
            .collect();
        let followed = arranged.len();
        arranged.extend(rest.into_iter().map(|pair| (pair, Direction::ASCENDING)));
        let order = |side: usize| {
            arranged
                .iter()
                .map(|&(pair, direction)| SortKey::new(pair[side], direction))
                .collect()
        };
        ([order(0), order(1)], followed)
    }

    /// The arrangements that are worth a try: one for each order that an input can have without a
    /// sort and that starts with the keys, and the plain one if `may_sort`. One key may be left
    /// out, as it may be constant. An order that lacks more would spare no sort.
    pub fn arrangements<'a>(
        &self,
        available: impl Iterator<Item = &'a [SortKey]>,
        may_sort: bool,
    ) -> SmallVec<[[SortOrder; 2]; 2]> {
        let plain = (may_sort && !self.0.is_empty()).then(|| self.led_by(&[]).0);
        let mut arrangements: SmallVec<_> = plain.into_iter().collect();
        let is_key = |key: &SortKey| self.0.iter().any(|pair| pair.contains(&key.column));
        let mut tried = SmallVec::<[&[SortKey]; 8]>::new();
        let lead = self.0.len().saturating_sub(1).max(1);
        let leads =
            |order: &&[SortKey]| order.get(..lead).is_some_and(|own| own.iter().all(is_key));
        for order in available.filter(leads) {
            if tried.contains(&order) {
                continue;
            }
            tried.push(order);
            let (orders, _) = self.led_by(order);
            if !arrangements.contains(&orders) {
                arrangements.push(orders);
            }
        }
        arrangements
    }

    /// The orders of the inputs that make the output have `wanted`, an order of left columns. The
    /// left one goes on beyond the keys if `wanted` does.
    pub fn delivering(&self, wanted: &[SortKey]) -> Option<[SortOrder; 2]> {
        let ([left, right], followed) = self.led_by(wanted);
        match followed {
            _ if followed == wanted.len() => Some([left, right]),
            _ if followed == left.len() => Some([wanted.iter().copied().collect(), right]),
            _ => None,
        }
    }
}

fn keys_of(cx: &Cx, join: &Node<'_, Join>) -> MergeKeys {
    let inputs = join.inputs();
    let [left, right] = [0, 1].map(|side| cx.ask(inputs[side], OutputColumns));
    let keys = join
        .on
        .iter()
        .filter_map(equated_columns)
        .filter_map(|(a, b)| {
            let [a, b] = [[a, b], [b, a]]
                .into_iter()
                .find(|&[a, b]| left.contains(a) && right.contains(b))?;
            Some([first_equal(cx, inputs[0], a), first_equal(cx, inputs[1], b)])
        });
    MergeKeys::new(cx, keys.collect(), |side, column| {
        equal_columns(cx, inputs[side], column)
    })
}

fn canonical(cx: &Cx, input: Plan, order: &SortOrder) -> SortOrder {
    distinct_keys(
        order
            .iter()
            .map(|key| SortKey::new(first_equal(cx, input, key.column), key.direction)),
    )
}

/// A hash join can take the same left input and keep its order. So a merge join can only win if an
/// input needs no sort, or if it is cheaper even after sorting its right input.
///
/// When that input is next to empty, the two sums differ by less than their rounding. A win by
/// rounding would gain nothing, and make join ordering plan every set in every order.
#[inline]
pub(crate) fn is_worth_sorting(merging_and_sorting: Cost, hashing: Cost) -> bool {
    const ROUNDING: f64 = 8.0 * f64::EPSILON;
    let gain = hashing.value() - merging_and_sorting.value();
    merging_and_sorting < hashing && (gain == 0.0 || gain > ROUNDING * merging_and_sorting.value())
}

/// The orders of the inputs of each merge join that could win.
pub(super) fn promising_keys(
    cx: &Cx,
    join: &Node<'_, Join>,
) -> impl Iterator<Item = (SortOrder, SortOrder)> + use<> {
    let may_sort = hash_join_cost(cx, join).is_none_or(|hashing| {
        // No cost depends on the keys, and finding them takes longer.
        let none = SortOrder::empty;
        let merging = || MergeJoin::new(join.kind, join.on.clone(), none(), none());
        let sorting = quote_sort(cx, join.input(1), &none());
        is_worth_sorting(quote_join(cx, join, merging) + sorting, hashing)
    });
    let equalities = join.on.iter().filter_map(equated_columns).count();
    let mut available = Vec::new();
    for &input in join.inputs() {
        available.extend(
            cx.ask(input, Collations)
                .iter()
                .filter(|own| own.order.len() + REPEATED_EQUALITIES >= equalities)
                .map(|own| canonical(cx, input, &own.order)),
        );
    }
    let arrangements = match may_sort || !available.is_empty() {
        true => keys_of(cx, join).arrangements(available.iter().map(|order| &order[..]), may_sort),
        false => SmallVec::new(),
    };
    arrangements.into_iter().map(|[left, right]| (left, right))
}

/// The variant of a merge join whose output has `order`.
pub(super) fn delivering(cx: &Cx, merge: Node<'_, MergeJoin>, order: &SortOrder) -> Option<Plan> {
    let wanted = canonical(
        cx,
        merge.input(0),
        &in_left_columns(cx, merge.erased(), order)?,
    );
    let [left, right] = keys_of(cx, &merge.erased().get()?).delivering(&wanted)?;
    let inputs = [
        asking_order(cx, merge.input(0), &left),
        asking_order(cx, merge.input(1), &right),
    ];
    Some(merge.rebuild(inputs, |variant| {
        variant.left_keys = left[..right.len()].iter().copied().collect();
        variant.right_keys = right;
    }))
}
