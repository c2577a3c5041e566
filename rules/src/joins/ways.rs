//! The ways to join two sets, priced by the formulas of the join methods.

use planner_runtime::{Cost, Operator, RowShare, Stream};

use super::enumerator::{Floor, RelationSet, Way};
use super::graph::{Graph, Input, Need, SetEstimate, part};
use super::orders::OrderId;
use crate::algebra::JoinKind;
use crate::cost::{self, JoinInputs, JoinMethod, Pricing, Probe, Work};
use crate::physical::merge::is_worth_sorting;
use crate::physical::{RowFilter, keeps_left_order};

/// How a join with an attached relation differs from an inner one.
struct OuterJoin {
    kind: JoinKind,
    has_keys: bool,
    has_bounds: bool,
    /// Its rows before the conditions that must wait for it, and what those cost.
    rows: f64,
    filter: Cost,
}

impl<const WORDS: usize> Graph<'_, WORDS> {
    #[inline]
    fn pricing(&self) -> &Pricing {
        &self.at.setting.pricing
    }

    #[inline]
    pub fn least_cost_of_steps(&self, steps: f64, output: f64) -> Cost {
        // An outer join does not itself output the rows of its set: a filter may follow it.
        let output = if self.at.shape.has_attachments {
            0.0
        } else {
            output
        };
        self.pricing().least_cost(steps, output)
    }

    #[inline]
    fn have_keys(&self, left: Input<'_, WORDS>, right: Input<'_, WORDS>) -> bool {
        left.1.keyed.intersects(right.0) || any_spans(&self.at.shape.wide_keys, left.0, right.0)
    }

    /// Describes the join of a left and a right input, and prices the filter that follows it, if
    /// one does.
    #[inline(always)]
    fn join_of(
        &self,
        inputs: [Input<'_, WORDS>; 2],
        output: &SetEstimate<WORDS>,
    ) -> Option<(JoinInputs, Cost)> {
        let [left, right] = inputs;
        let has_keys = self.have_keys(left, right);
        let mut join = JoinInputs {
            kind: JoinKind::Inner,
            has_keys,
            has_only_bounds: !has_keys && any_spans(&self.at.shape.bounds, left.0, right.0),
            left: left.1.summary,
            right: right.1.summary,
            output: output.summary,
        };
        let mut filter = Cost::ZERO;
        if left.1.pending.or(right.1.pending).is_some() {
            // Field by field, so that an inner join stays in registers: a copy of the whole
            // through the stack stalls the hottest loop of the search.
            let outer = self.outer_join(inputs, output)?;
            (join.kind, join.has_keys, join.output.rows) = (outer.kind, outer.has_keys, outer.rows);
            join.has_only_bounds = outer.has_bounds && !outer.has_keys;
            filter = outer.filter;
        }
        Some((join, filter))
    }

    #[inline(never)]
    fn outer_join(
        &self,
        [left, right]: [Input<'_, WORDS>; 2],
        output: &SetEstimate<WORDS>,
    ) -> Option<OuterJoin> {
        let shape = &self.at.shape;
        let (kind, attached) = shape.outer_join(part(left), part(right))?;
        let (mut unfiltered, mut count) = (output.summary, 0);
        for condition in shape.conditions_between(left.0, right.0) {
            unfiltered.rows = shape.estimate.before_condition(unfiltered.rows, condition);
            count += 1;
        }
        let filter = (count > 0).then(|| {
            let work = cost::filter_work(unfiltered, output.summary, count);
            self.pricing().model.cost(RowFilter::class(), &work)
        });
        Some(OuterJoin {
            kind,
            has_keys: shape.attached[attached].has_keys,
            has_bounds: shape.attached[attached].has_bounds,
            rows: unfiltered.rows,
            filter: filter.unwrap_or_default(),
        })
    }

    #[inline(always)]
    fn price(&self, method: &JoinMethod, join: &JoinInputs) -> Option<Cost> {
        method.priced(
            join,
            #[inline(always)]
            |work| self.pricing().model.cost(method.class, &work),
        )
    }

    /// Visits each method that can probe the right input, with its work.
    #[inline]
    fn for_each_probe(
        &self,
        [left, right]: [Input<'_, WORDS>; 2],
        join: &JoinInputs,
        mut visit: impl FnMut(&JoinMethod, Work),
    ) {
        let is_probed = right.0.len() == 1 && keeps_left_order(join.kind);
        let relation = right.0.first().filter(|_| is_probed);
        let Some(probes) = relation.and_then(|relation| self.at.probes[relation].as_ref()) else {
            return;
        };
        for key in probes.keys.iter().filter(|key| key.is_supplied_by(left.0)) {
            let join = JoinInputs {
                right: probes.table,
                ..*join
            };
            let probe = Probe {
                scan: &key.scan,
                rows: key.rows,
            };
            for method in &self.pricing().probing {
                if let Some(work) = method.probing_work(&join, &probe) {
                    visit(method, work);
                }
            }
        }
    }

    /// What is paid for a join and its filter when `wanted` is asked, and whether each input is
    /// then read only in part.
    #[inline(always)]
    fn paid(
        &self,
        (own, filter): (Cost, Cost),
        wanted: Option<Need>,
        stream: impl FnOnce() -> Stream,
    ) -> (Cost, [bool; 2]) {
        match self.share(wanted) {
            RowShare::ALL => (own + filter, [false; 2]),
            share => {
                let stream = stream();
                let cost = stream.cost(own, share) + filter.scaled(share.get());
                (cost, [0, 1].map(|input| stream.streams(input)))
            }
        }
    }

    fn stream(method: &JoinMethod, join: &JoinInputs) -> Stream {
        let stream = method.priced(join, |work| method.stream(&work));
        stream.unwrap_or(Stream::BLOCKING)
    }

    #[inline(always)]
    pub fn offer_ways(
        &self,
        inputs: [Input<'_, WORDS>; 2],
        output: &SetEstimate<WORDS>,
        wanted: Option<Need>,
        mut offer: impl FnMut(Way<Need>),
    ) {
        let (pricing, orders, [left, right]) = (self.pricing(), &self.at.orders, inputs);
        let Some((join, filter)) = self.join_of(inputs, output) else {
            return;
        };
        let order = wanted.map_or(OrderId::NONE, |wanted| wanted.order);
        if order != OrderId::NONE
            && !(keeps_left_order(join.kind)
                && orders.is_exhaustive()
                && orders.applies_to(order, left.0))
        {
            return;
        }
        let serves = |method: &JoinMethod| order == OrderId::NONE || method.keeps_order;
        let mut hashing = None;
        for (at, method) in pricing.unsorted.iter().enumerate() {
            let Some(own) = self.price(method, &join) else {
                continue;
            };
            if at == 0 && pricing.has_hash_join {
                hashing = Some(own);
            } else if wanted.is_some()
                && hashing.is_some_and(|hashing| hashing <= own)
                && Pricing::yields_to_hashing(method)
            {
                continue;
            }
            if serves(method) {
                let (cost, partial) =
                    self.paid((own, filter), wanted, || Self::stream(method, &join));
                offer(Way::new(cost, [Need::new(order, partial[0]), None]));
            }
        }
        self.for_each_probe(inputs, &join, |method, work| {
            if serves(method) {
                let own = pricing.model.cost(method.class, &work);
                let (cost, partial) = self.paid((own, filter), wanted, || method.stream(&work));
                let left_needs = Need::new(order, partial[0]);
                offer(Way::probing(cost + pricing.probed_scan, left_needs));
            }
        });
        if let Some(method) = &pricing.merge
            && let Some(own) = self.price(method, &join)
            && (may_sort(own, right, hashing) || orders.any_available(left.0 | right.0))
        {
            let (cost, partial) = self.paid((own, filter), wanted, || Self::stream(method, &join));
            let needs = partial.map(|is_partial| Need::new(OrderId::SOME, is_partial));
            offer(Way::outline(cost, needs));
        }
    }

    pub fn offer_merges(
        &self,
        inputs: [Input<'_, WORDS>; 2],
        output: &SetEstimate<WORDS>,
        wanted: Option<Need>,
        mut offer: impl FnMut(Way<Need>),
    ) -> Option<()> {
        let (pricing, shape, [left, right]) = (self.pricing(), &self.at.shape, inputs);
        let (orders, sets) = (&self.at.orders, [left.0, right.0]);
        let ((join, filter), method) = (self.join_of(inputs, output)?, pricing.merge.as_ref()?);
        let own = self.price(method, &join)?;
        let (cost, partial) = self.paid((own, filter), wanted, || Self::stream(method, &join));
        if !orders.may_weigh() {
            // Past the budget, no input is taken to be in order.
            let sorted = Way::new(cost + left.1.sorting + right.1.sorting, [None, None]);
            return wanted.is_none().then(|| offer(sorted));
        }
        let hash_join = pricing.unsorted.first().filter(|_| pricing.has_hash_join);
        let hashing = hash_join.and_then(|method| self.price(method, &join));
        let attachment = shape.attachment(part(left), part(right));
        let conditions = shape.conditions_between(left.0, right.0);
        let keys = orders.merge_keys(self.cx, sets, attachment, conditions);
        let order = wanted.map(|wanted| wanted.order);
        let order = order.filter(|&order| order != OrderId::NONE);
        for needs in orders.merges(&keys, sets, may_sort(own, right, hashing), order) {
            let needs = [0, 1].map(|side| Need::new(needs[side], partial[side]));
            offer(Way::new(cost, needs));
        }
        Some(())
    }

    pub fn floor_of_ways(
        &self,
        [a, b]: [Input<'_, WORDS>; 2],
        output: &SetEstimate<WORDS>,
        [of_a, of_b]: [Floor; 2],
    ) -> Floor {
        let (pricing, mut least) = (self.pricing(), Floor::at(Cost::INFINITE));
        for (inputs, left, right) in [([a, b], of_a, of_b), ([b, a], of_b, of_a)] {
            let Some((join, filter)) = self.join_of(inputs, output) else {
                continue;
            };
            let mut lower = |keeps_order: bool, rest: Cost, left: Floor| {
                least.any = least.any.min(rest + filter + left.any);
                if keeps_order {
                    least.with_trait = least.with_trait.min(rest + filter + left.with_trait);
                }
            };
            for method in &pricing.unsorted {
                if let Some(own) = self.price(method, &join) {
                    lower(method.keeps_order, own + right.any, left);
                }
            }
            self.for_each_probe(inputs, &join, |method, work| {
                lower(
                    method.keeps_order,
                    pricing.model.cost(method.class, &work),
                    left,
                );
            });
            if let Some(own) = pricing.merge.and_then(|method| self.price(&method, &join)) {
                lower(true, own + right.with_trait, Floor::at(left.with_trait));
            }
        }
        least
    }
}

#[inline]
fn may_sort<const WORDS: usize>(
    merging: Cost,
    right: Input<'_, WORDS>,
    hashing: Option<Cost>,
) -> bool {
    hashing.is_none_or(|hashing| is_worth_sorting(merging + right.1.sorting, hashing))
}

/// Whether one of the conditions with these sides has one in each set.
#[inline]
fn any_spans<const WORDS: usize>(
    sides: &[[RelationSet<WORDS>; 2]],
    left: RelationSet<WORDS>,
    right: RelationSet<WORDS>,
) -> bool {
    sides.iter().any(|&[a, b]| {
        (a.is_subset(left) && b.is_subset(right)) || (b.is_subset(left) && a.is_subset(right))
    })
}
