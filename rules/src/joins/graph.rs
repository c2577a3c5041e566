//! A region of the standard algebra as a join graph.

use planner_runtime::{Cost, Cx, Operator};

use super::enumerator::{JoinGraph, RelationSet, Subplan, Way};
use super::orders::{OrderId, Orders};
use super::region::{Attachment, Region};
use crate::algebra::JoinKind;
use crate::cost::{self, JoinInputs, JoinMethod, Pricing, Summary};
use crate::estimate::{Magnitude, RegionEstimate};
use crate::physical::merge::is_worth_sorting;
use crate::physical::{RowFilter, RowSort, equated, keeps_left_order};

#[derive(Clone, Copy)]
pub(super) struct SetEstimate<const WORDS: usize> {
    pub summary: Summary,
    /// The relations with which one of the set has a key in common.
    keyed: RelationSet<WORDS>,
    /// The attached relation whose join the set still waits for.
    pub head: Option<u32>,
    rows: Magnitude,
    /// The cost of a sort, which every pair would otherwise work out.
    sorting: Cost,
}

type Input<'a, const WORDS: usize> = Subplan<'a, SetEstimate<WORDS>, WORDS>;

/// How a join with an attached relation differs from an inner one.
struct OuterJoin<'a> {
    kind: JoinKind,
    has_keys: bool,
    /// Its rows before the conditions that must wait for it, and what those cost.
    rows: f64,
    filter: Cost,
    attachment: Option<&'a Attachment>,
}

pub(super) struct Graph<'a, const WORDS: usize> {
    cx: &'a Cx,
    estimate: &'a RegionEstimate,
    pricing: &'a Pricing,
    pub orders: Orders<'a, WORDS>,
    neighbours: Vec<RelationSet<WORDS>>,
    keyed: Vec<RelationSet<WORDS>>,
    hyperedges: Vec<[RelationSet<WORDS>; 2]>,
    /// The two sides of each key that reads more than two relations.
    wide_keys: Vec<[RelationSet<WORDS>; 2]>,
    /// By relation, what its attachment reads and whether that has a key.
    attached: Vec<(RelationSet<WORDS>, bool)>,
    has_attachments: bool,
    /// By condition, the relations that it needs.
    needs: Vec<RelationSet<WORDS>>,
}

impl<'a, const WORDS: usize> Graph<'a, WORDS> {
    pub fn new(
        cx: &'a Cx,
        estimate: &'a RegionEstimate,
        pricing: &'a Pricing,
        budget: u64,
    ) -> Self {
        let region = &estimate.region;
        let none = vec![RelationSet::EMPTY; region.relations.len()];
        let mut graph = Self {
            cx,
            estimate,
            pricing,
            orders: Orders::new(cx, region, budget),
            neighbours: none.clone(),
            keyed: none,
            hyperedges: Vec::new(),
            wide_keys: Vec::new(),
            attached: Vec::with_capacity(region.relations.len()),
            has_attachments: region
                .relations
                .iter()
                .any(|relation| relation.attachment.is_some()),
            needs: region
                .conditions
                .iter()
                .map(|condition| condition.needs.iter().copied().collect())
                .collect(),
        };
        for class in &region.classes {
            let members: RelationSet<WORDS> = class.iter().map(|member| member.0).collect();
            for relation in members.iter() {
                graph.keyed[relation] =
                    graph.keyed[relation] | (members - RelationSet::single(relation));
            }
        }
        graph.neighbours.clone_from(&graph.keyed);
        for condition in &region.conditions {
            graph.add_condition(&condition.expr);
        }
        for (position, relation) in region.relations.iter().enumerate() {
            let (mut reads, mut has_keys, own) =
                (RelationSet::EMPTY, false, RelationSet::single(position));
            if let Some(attachment) = &relation.attachment {
                reads = attachment.reads.iter().copied().collect();
                has_keys = attachment.on.iter().any(|condition| {
                    graph
                        .key_sides(condition)
                        .is_some_and(|sides| sides.contains(&own))
                });
                graph.add_edge(reads, own);
            }
            graph.attached.push((reads, has_keys));
        }
        graph
    }

    pub fn region(&self) -> &'a Region {
        &self.estimate.region
    }

    fn read_by(&self, expr: &crate::scalar::Expr) -> RelationSet<WORDS> {
        expr.columns()
            .iter()
            .filter_map(|column| self.region().relation_of(column))
            .collect()
    }

    fn key_sides(&self, condition: &crate::scalar::Expr) -> Option<[RelationSet<WORDS>; 2]> {
        let (a, b, _) = equated(condition)?;
        Some([self.read_by(a), self.read_by(b)])
            .filter(|[a, b]| !a.is_empty() && !b.is_empty() && !a.intersects(*b))
    }

    fn add_condition(&mut self, condition: &crate::scalar::Expr) {
        let reads = self.read_by(condition);
        match self.key_sides(condition) {
            Some([a, b]) if reads.len() == 2 => link(&mut self.keyed, a, b),
            Some([a, b]) => {
                self.wide_keys.push([a, b]);
                self.add_edge(a, b);
            }
            None => {}
        }
        if reads.len() > 1 {
            for last in reads.iter().map(RelationSet::single) {
                self.add_edge(reads - last, last);
            }
        }
    }

    fn add_edge(&mut self, a: RelationSet<WORDS>, b: RelationSet<WORDS>) {
        if (a | b).len() == 2 {
            link(&mut self.neighbours, a, b);
        } else if !self.hyperedges.contains(&[a, b]) && !self.hyperedges.contains(&[b, a]) {
            self.hyperedges.push([a, b]);
        }
    }

    /// The join that attaches `right` to `left`, if that is how they are joined.
    #[inline]
    pub fn attachment(
        &self,
        left: (RelationSet<WORDS>, Option<u32>),
        right_head: Option<u32>,
    ) -> Option<&'a Attachment> {
        let head = right_head? as usize;
        let attachment = self.region().relations[head].attachment.as_ref()?;
        (self.attached[head].0.is_subset(left.0) && (left.1.is_none() || attachment.nests))
            .then_some(attachment)
    }

    #[inline]
    fn attaches(&self, left: Input<'_, WORDS>, right: Input<'_, WORDS>) -> Option<&'a Attachment> {
        self.attachment((left.0, left.1.head), right.1.head)
    }

    /// The conditions that can first be tested when two sets are joined.
    pub fn conditions_between(
        &self,
        a: RelationSet<WORDS>,
        b: RelationSet<WORDS>,
    ) -> impl Iterator<Item = usize> {
        let is_due = move |needs: RelationSet<WORDS>| {
            needs.is_subset(a | b) && needs.intersects(a) && needs.intersects(b)
        };
        (0..self.needs.len()).filter(move |&condition| is_due(self.needs[condition]))
    }

    #[inline]
    fn have_keys(&self, left: Input<'_, WORDS>, right: Input<'_, WORDS>) -> bool {
        let spans = |a: RelationSet<WORDS>, b: RelationSet<WORDS>| {
            a.is_subset(left.0) && b.is_subset(right.0)
        };
        left.1.keyed.intersects(right.0)
            || self
                .wide_keys
                .iter()
                .any(|&[a, b]| spans(a, b) || spans(b, a))
    }

    /// Describes the join of a left and a right input, and prices the filter that follows it, if
    /// one does.
    #[inline(always)]
    fn join_of(
        &self,
        inputs: [Input<'_, WORDS>; 2],
        output: &SetEstimate<WORDS>,
    ) -> Option<(JoinInputs, Cost, Option<&'a Attachment>)> {
        let [left, right] = inputs;
        let mut join = JoinInputs {
            kind: JoinKind::Inner,
            has_keys: self.have_keys(left, right),
            left: left.1.summary,
            right: right.1.summary,
            output: output.summary,
        };
        let (mut filter, mut attachment) = (Cost::ZERO, None);
        if left.1.head.or(right.1.head).is_some() {
            // Field by field, so that an inner join stays in registers: a copy of the whole
            // through the stack stalls the hottest loop of the search.
            let outer = self.outer_join(inputs, output)?;
            (join.kind, join.has_keys, join.output.rows) = (outer.kind, outer.has_keys, outer.rows);
            (filter, attachment) = (outer.filter, outer.attachment);
        }
        Some((join, filter, attachment))
    }

    #[inline(never)]
    fn outer_join(
        &self,
        [left, right]: [Input<'_, WORDS>; 2],
        output: &SetEstimate<WORDS>,
    ) -> Option<OuterJoin<'a>> {
        let attachment = self.attaches(left, right);
        let (kind, head) = match attachment {
            Some(attachment) => (attachment.kind, right.1.head?),
            None if self.attaches(right, left)?.kind == JoinKind::Left => {
                (JoinKind::Right, left.1.head?)
            }
            None => return None,
        };
        let (mut unfiltered, mut count) = (output.summary, 0);
        for condition in self.conditions_between(left.0, right.0) {
            unfiltered.rows = self.estimate.before_condition(unfiltered.rows, condition);
            count += 1;
        }
        let filter = (count > 0).then(|| {
            self.pricing.model.cost(
                RowFilter::class(),
                &cost::filter_work(unfiltered, output.summary, count),
            )
        });
        Some(OuterJoin {
            kind,
            has_keys: self.attached[head as usize].1,
            rows: unfiltered.rows,
            filter: filter.unwrap_or_default(),
            attachment,
        })
    }

    #[inline]
    fn sorting(&self, input: Summary) -> Cost {
        self.pricing
            .model
            .cost(RowSort::class(), &cost::sort_work(input))
    }

    #[inline(always)]
    fn price(&self, method: &JoinMethod, join: &JoinInputs) -> Option<Cost> {
        method.priced(
            join,
            #[inline(always)]
            |work| self.pricing.model.cost(method.class, &work),
        )
    }
}

fn link<const WORDS: usize>(
    adjacent: &mut [RelationSet<WORDS>],
    a: RelationSet<WORDS>,
    b: RelationSet<WORDS>,
) {
    for (from, to) in [(a, b), (b, a)] {
        from.iter()
            .for_each(|relation| adjacent[relation] = adjacent[relation] | to);
    }
}

impl<const WORDS: usize> JoinGraph<WORDS> for Graph<'_, WORDS> {
    type Estimate = SetEstimate<WORDS>;
    type Trait = OrderId;

    fn relations(&self) -> usize {
        self.neighbours.len()
    }

    #[inline]
    fn neighbours(&self, relation: usize) -> RelationSet<WORDS> {
        self.neighbours[relation]
    }

    #[inline]
    fn hyperedges(&self) -> &[[RelationSet<WORDS>; 2]] {
        &self.hyperedges
    }

    #[inline]
    fn can_join(&self, a: Input<'_, WORDS>, b: Input<'_, WORDS>) -> bool {
        !self.has_attachments
            || a.1.head.or(b.1.head).is_none()
            || self
                .attaches(a, b)
                .or_else(|| self.attaches(b, a))
                .is_some()
    }

    fn estimate_relation(&self, relation: usize) -> Self::Estimate {
        let own = &self.region().relations[relation];
        let summary = Summary::of(self.cx, own.plan);
        SetEstimate {
            summary,
            sorting: self.sorting(summary),
            keyed: self.keyed[relation],
            head: own.attachment.as_ref().map(|_| relation as u32),
            rows: self.estimate.grow(Magnitude::ONE, |_| false, relation),
        }
    }

    fn estimate_union(&self, a: Input<'_, WORDS>, b: Input<'_, WORDS>) -> Self::Estimate {
        let (large, small) = if a.0.len() < b.0.len() {
            (b, a)
        } else {
            (a, b)
        };
        let (mut rows, mut joined) = (large.1.rows, large.0);
        for relation in small.0.iter() {
            rows = self
                .estimate
                .grow(rows, |other| joined.contains(other), relation);
            joined = joined | RelationSet::single(relation);
        }
        let (left, right) = if self.attaches(b, a).is_some() {
            (b, a)
        } else {
            (a, b)
        };
        let is_tested = self
            .attaches(left, right)
            .is_some_and(|join| matches!(join.kind, JoinKind::Semi | JoinKind::Anti));
        let width = left.1.summary.width
            + if is_tested {
                0.0
            } else {
                right.1.summary.width
            };
        let summary = Summary::new(rows.rows(), width);
        SetEstimate {
            summary,
            sorting: self.sorting(summary),
            keyed: a.1.keyed | b.1.keyed,
            head: left.1.head,
            rows,
        }
    }

    fn rows(&self, estimate: &Self::Estimate) -> f64 {
        estimate.summary.rows
    }

    #[inline]
    fn ways(
        &self,
        inputs: [Input<'_, WORDS>; 2],
        output: &Self::Estimate,
        wanted: Option<OrderId>,
        mut offer: impl FnMut(Way<OrderId>),
    ) {
        let [left, right] = inputs;
        let Some((join, filter, attachment)) = self.join_of(inputs, output) else {
            return;
        };
        if wanted.is_some_and(|order| {
            !keeps_left_order(join.kind)
                || !self.orders.is_exhaustive()
                || !self.orders.applies_to(order, left.0)
        }) {
            return;
        }
        let mut hashing = None;
        for method in &self.pricing.unsorted {
            let Some(cost) = self.price(method, &join) else {
                continue;
            };
            if method.is_hash_join {
                hashing = Some(cost);
            }
            if wanted.is_none() || method.keeps_order {
                offer(Way::new(cost + filter, [wanted, None]));
            }
        }
        if let Some(merging) = self
            .pricing
            .merge
            .as_ref()
            .and_then(|method| self.price(method, &join))
        {
            let may_sort =
                hashing.is_none_or(|hashing| is_worth_sorting(merging + right.1.sorting, hashing));
            if !may_sort && !self.orders.any_available(left.0 | right.0) {
                return;
            }
            if self.orders.may_weigh() {
                let keys = self.orders.merge_keys(
                    [left.0, right.0],
                    attachment,
                    self.conditions_between(left.0, right.0),
                );
                for needs in self
                    .orders
                    .merges(&keys, [left.0, right.0], may_sort, wanted)
                {
                    offer(Way::new(merging + filter, needs.map(Some)));
                }
            } else if wanted.is_none() {
                // Past the budget, no input is taken to be in order.
                let sorting = left.1.sorting + right.1.sorting;
                offer(Way::new(merging + filter + sorting, [None, None]));
            }
        }
    }

    fn least_cost(&self, [a, b]: [Input<'_, WORDS>; 2], output: &Self::Estimate) -> Cost {
        let mut least = Cost::INFINITE;
        for inputs in [[a, b], [b, a]] {
            if let Some((join, filter, _)) = self.join_of(inputs, output) {
                let methods = self.pricing.unsorted.iter().chain(&self.pricing.merge);
                let costs = methods.filter_map(|method| self.price(method, &join));
                least = costs.fold(least, |least, cost| least.min(cost + filter));
            }
        }
        least
    }

    #[inline]
    fn least_cost_of_rows(&self, inputs: [f64; 2], output: f64) -> Cost {
        // An outer join does not itself output the rows of its set: a filter may follow it.
        let output = if self.has_attachments { 0.0 } else { output };
        self.pricing.least_cost(inputs, output)
    }

    fn enforcing(&self, set: Input<'_, WORDS>, wanted: OrderId) -> Cost {
        let unsorted = self.orders.work_without_sorting(set.0, wanted);
        let costs = unsorted.map(|work| {
            self.pricing
                .model
                .cost(crate::physical::IndexScan::class(), &work)
        });
        costs.fold(set.1.sorting, Cost::min)
    }

    fn should_hurry(&self) -> bool {
        self.cx.should_hurry()
    }
}
