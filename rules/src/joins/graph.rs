//! A region of the standard algebra as a join graph.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use planner_runtime::{Cost, Cx, Operator, Plan, RowShare};
use rustc_hash::FxHashMap;

use super::enumerator::{Floor, JoinGraph, JoinStep, RelationSet, Subplan, Way};
use super::least::LeastCosts;
use super::orders::{OrderId, Orders};
use super::probes::Probes;
use super::setting::Setting;
use super::shape::{Part, Shape};
use crate::algebra::{Collation, JoinKind, RowGoal};
use crate::cost::{self, Summary};
use crate::estimate::{Magnitude, RegionEstimate, Remembered};
use crate::physical::{Collations, RowSort};

#[derive(Clone, Copy)]
pub(super) struct SetEstimate<const WORDS: usize> {
    pub summary: Summary,
    /// The relations with which one of the set has a key in common.
    pub keyed: RelationSet<WORDS>,
    /// The attached relation whose join the set still waits for.
    pub pending: Option<u32>,
    /// The product from which the standard provider answers.
    pub standard_rows: Magnitude,
    /// The cost of a sort, which every pair would otherwise work out.
    pub sorting: Cost,
}

pub(super) type Input<'a, const WORDS: usize> = Subplan<'a, SetEstimate<WORDS>, WORDS>;

#[inline]
pub(super) fn part<const WORDS: usize>((set, estimate): Input<'_, WORDS>) -> Part<WORDS> {
    Part {
        set,
        pending: estimate.pending,
    }
}

/// What is asked of a set.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Need {
    pub order: OrderId,
    /// Whether only the graph's share of the rows is read.
    pub is_partial: bool,
}

impl Need {
    #[inline]
    pub fn new(order: OrderId, is_partial: bool) -> Option<Self> {
        (order != OrderId::NONE || is_partial).then_some(Self { order, is_partial })
    }
}

/// All that is known of a region, apart from the context.
pub(super) struct Space<const WORDS: usize> {
    pub shape: Shape<WORDS>,
    pub setting: Rc<Setting>,
    pub orders: Orders<WORDS>,
    /// By relation.
    pub probes: Vec<Option<Probes<WORDS>>>,
    /// Whether a merge join could take fewer steps than any join that stores an input. Under a sum
    /// of weights, sorting for it never pays while there is a hash join.
    may_merge: bool,
    /// The row goal of the whole region.
    pub share: RowShare,
    /// The relations whose costs differ from plan to plan, and so are counted.
    costed: RelationSet<WORDS>,
    /// Only where the formulas have lower bounds, and all the rows are read.
    least: OnceCell<Option<LeastCosts>>,
    /// One real node for each set, where a provider wants to be asked.
    nodes: RefCell<FxHashMap<RelationSet<WORDS>, Plan>>,
}

pub(super) struct Graph<'a, const WORDS: usize> {
    pub cx: &'a Cx,
    pub at: Space<WORDS>,
}

impl<'a, const WORDS: usize> Graph<'a, WORDS> {
    pub fn new(
        cx: &'a Cx,
        estimate: &Rc<RegionEstimate>,
        setting: &Rc<Setting>,
        share: RowShare,
    ) -> Self {
        let orders = Orders::new(cx, estimate, setting.limits.pair_budget);
        let relations = 0..estimate.region.relations.len();
        let may_probe = !setting.pricing.probing.is_empty();
        let probes = relations.clone().map(|relation| {
            may_probe.then(|| Probes::of(cx, &estimate.region, relation, &setting.pricing))?
        });
        let probes: Vec<_> = probes.collect();
        let costed = relations.filter(|&relation| {
            share != RowShare::ALL
                || probes[relation].is_some()
                || orders.any_available(RelationSet::single(relation))
        });
        let (pricing, all) = (&setting.pricing, (0..probes.len()).collect());
        let at = Space {
            may_merge: pricing.merge.is_some()
                && (!pricing.has_hash_join || orders.any_available(all)),
            shape: Shape::new(estimate),
            setting: Rc::clone(setting),
            costed: costed.filter(|_| setting.search.is_some()).collect(),
            orders,
            probes,
            share,
            least: OnceCell::new(),
            nodes: RefCell::default(),
        };
        Self { cx, at }
    }

    pub fn relation(&self, relation: usize) -> Plan {
        self.at.shape.region().relations[relation].plan
    }

    /// The logical plan with these joins, or `None` if they do not join everything, as when no
    /// join method is enabled.
    pub fn build(&self, steps: &[JoinStep<SetEstimate<WORDS>, WORDS>]) -> Option<Plan> {
        let shape = &self.at.shape;
        // A subtree is kept under its first relation.
        let relations = 0..self.relations();
        let mut built: Vec<_> = relations
            .map(|relation| (shape.relation(relation), self.relation(relation)))
            .collect();
        for step in steps {
            let [left, right] = step.inputs;
            let [a, b] = [built[left.first()?], built[right.first()?]];
            let plan = shape.join(self.cx, [a.0, b.0], [a.1, b.1])?;
            self.remember(plan, left | right, step.estimate.standard_rows);
            built[(left | right).first()?] = (part((left | right, &step.estimate)), plan);
        }
        (steps.len() + 1 == built.len()).then(|| built[0].1)
    }

    /// Spares the standard provider of row counts the work of taking `plan` apart again.
    pub fn remember(&self, plan: Plan, set: RelationSet<WORDS>, standard_rows: Magnitude) {
        let known = self.cx.context_or_default::<Remembered>();
        let estimate = &self.at.shape.estimate;
        known.keep_rows(
            plan,
            estimate.rows(standard_rows, |relation| set.contains(relation)),
        );
    }

    /// Asks the providers about a real node for the union of two sets.
    #[inline(never)]
    fn summary_of_node(
        &self,
        parts: [Part<WORDS>; 2],
        standard_rows: Magnitude,
    ) -> Option<Summary> {
        let node = |set: RelationSet<WORDS>| match set.len() {
            1 => Some(self.relation(set.first()?)),
            _ => self.at.nodes.borrow().get(&set).copied(),
        };
        let union = parts[0].set | parts[1].set;
        let plan = node(union).or_else(|| {
            let inputs = [node(parts[0].set)?, node(parts[1].set)?];
            let plan = self.at.shape.join(self.cx, parts, inputs)?;
            self.remember(plan, union, standard_rows);
            self.at.nodes.borrow_mut().insert(union, plan);
            Some(plan)
        })?;
        Some(Summary::of(self.cx, plan))
    }

    #[inline]
    fn sorting(&self, input: Summary) -> Cost {
        let model = &self.at.setting.pricing.model;
        model.cost(RowSort::class(), &cost::sort_work(input))
    }

    #[inline]
    pub fn share(&self, need: Option<Need>) -> RowShare {
        match need {
            Some(need) if need.is_partial => self.at.share,
            _ => RowShare::ALL,
        }
    }
}

impl<const WORDS: usize> JoinGraph<WORDS> for Graph<'_, WORDS> {
    type Estimate = SetEstimate<WORDS>;
    type Trait = Need;

    #[inline]
    fn relations(&self) -> usize {
        self.at.shape.neighbours.len()
    }

    #[inline]
    fn neighbours(&self, relation: usize) -> RelationSet<WORDS> {
        self.at.shape.neighbours[relation]
    }

    #[inline]
    fn hyperedges(&self) -> &[[RelationSet<WORDS>; 2]] {
        &self.at.shape.hyperedges
    }

    #[inline]
    fn can_join(&self, a: Input<'_, WORDS>, b: Input<'_, WORDS>) -> bool {
        let shape = &self.at.shape;
        !shape.has_attachments
            || a.1.pending.or(b.1.pending).is_none()
            || shape.attachment(part(a), part(b)).is_some()
            || shape.attachment(part(b), part(a)).is_some()
    }

    fn estimate_relation(&self, relation: usize) -> Self::Estimate {
        let (shape, summary) = (
            &self.at.shape,
            Summary::of(self.cx, self.relation(relation)),
        );
        SetEstimate {
            summary,
            sorting: self.sorting(summary),
            keyed: shape.keyed[relation],
            pending: shape.relation(relation).pending,
            standard_rows: shape.estimate.grow(Magnitude::ONE, |_| false, relation),
        }
    }

    fn estimate_union(&self, a: Input<'_, WORDS>, b: Input<'_, WORDS>) -> Self::Estimate {
        let shape = &self.at.shape;
        let (large, small) = if a.0.len() < b.0.len() {
            (b, a)
        } else {
            (a, b)
        };
        let (mut rows, mut joined) = (large.1.standard_rows, large.0);
        for relation in small.0.iter() {
            rows = shape
                .estimate
                .grow(rows, |other| joined.contains(other), relation);
            joined = joined | RelationSet::single(relation);
        }
        let (left, right) = match shape.attachment(part(b), part(a)) {
            Some(_) => (b, a),
            None => (a, b),
        };
        let right_width = match shape.attachment(part(left), part(right)) {
            Some(join) if matches!(join.kind, JoinKind::Semi | JoinKind::Anti) => 0.0,
            _ => right.1.summary.width,
        };
        let estimated = shape
            .estimate
            .rows(rows, |relation| joined.contains(relation));
        let mut summary = Summary::new(estimated, left.1.summary.width + right_width);
        if self.at.setting.asks_for_sizes {
            let asked = self.summary_of_node([part(left), part(right)], rows);
            summary = asked.unwrap_or(summary);
        }
        SetEstimate {
            summary,
            sorting: self.sorting(summary),
            keyed: a.1.keyed | b.1.keyed,
            pending: left.1.pending,
            standard_rows: rows,
        }
    }

    fn rows(&self, estimate: &Self::Estimate) -> f64 {
        estimate.summary.rows
    }

    #[inline(always)]
    fn ways(
        &self,
        inputs: [Input<'_, WORDS>; 2],
        output: &Self::Estimate,
        wanted: Option<Need>,
        offer: impl FnMut(Way<Need>),
    ) {
        self.offer_ways(inputs, output, wanted, offer);
    }

    fn fill_in(
        &self,
        inputs: [Input<'_, WORDS>; 2],
        output: &Self::Estimate,
        wanted: Option<Need>,
        offer: impl FnMut(Way<Need>),
    ) {
        self.offer_merges(inputs, output, wanted, offer);
    }

    fn relation_cost(&self, relation: usize, wanted: Option<Need>) -> Option<Cost> {
        let (cx, setting) = (self.cx, &self.at.setting);
        let search = setting.search.as_ref();
        let search = search.filter(|_| self.at.costed.contains(relation))?;
        let mut traits = setting.convention;
        if let Some(need) = wanted {
            traits = traits.with::<RowGoal>(cx, &self.share(wanted));
            if need.order != OrderId::NONE {
                let order = self.at.orders.spelled_for(need.order, relation)?;
                traits = traits.with::<Collation>(cx, &order);
            }
        }
        search.cost(cx, self.relation(relation).requiring(traits))
    }

    #[inline]
    fn least_cost_of_rows(&self, inputs: [f64; 2], output: f64) -> Cost {
        self.least_cost_of_steps(inputs[0] + inputs[1], output)
    }

    #[inline]
    fn least_extra_on_right(&self, estimate: &Self::Estimate) -> f64 {
        match self.at.may_merge {
            true => 0.0,
            false => self.at.setting.pricing.least_for_storing(estimate.summary),
        }
    }

    #[inline]
    fn floor_of_rows(&self, inputs: [f64; 2], output: f64, [a, b]: [Floor; 2]) -> Floor {
        let storing = self.least_cost_of_steps(cost::least_storing_steps(inputs), output);
        let merging = self.least_cost_of_steps(inputs[0] + inputs[1], output);
        let merged = merging + (a.with_trait + b.with_trait);
        let one_in_order = (a.with_trait + b.any).min(a.any + b.with_trait);
        Floor {
            any: merged.min(storing + (a.any + b.any)),
            with_trait: merged.min(storing + one_in_order),
        }
    }

    #[inline]
    fn least_probing_cost(
        &self,
        (left, rows): (RelationSet<WORDS>, f64),
        relation: usize,
        output: f64,
    ) -> Option<Cost> {
        let probes = self.at.probes[relation].as_ref()?;
        let is_supplied = probes.suppliers.intersects(left);
        is_supplied.then(|| {
            self.least_cost_of_steps(0.0, output) + Cost::new(rows.max(1.0) * probes.least_cost)
        })
    }

    #[inline]
    fn least_outside(&self, (set, estimate): Input<'_, WORDS>) -> Option<f64> {
        let least = self.at.least.get_or_init(|| LeastCosts::of(self));
        Some(least.as_ref()?.outside(set, estimate.summary.rows))
    }

    fn most_for_a_trait(&self, (_, estimate): Input<'_, WORDS>) -> Cost {
        estimate.sorting
    }

    fn floor_of_join(
        &self,
        inputs: [Input<'_, WORDS>; 2],
        output: &Self::Estimate,
        below: [Floor; 2],
    ) -> Floor {
        self.floor_of_ways(inputs, output, below)
    }

    fn floor_of_enforced(&self, (set, estimate): Input<'_, WORDS>, any: Cost) -> Cost {
        let (cx, setting, sorted) = (self.cx, &self.at.setting, any + estimate.sorting);
        let is_ordered = set.len() == 1 && self.at.orders.any_available(set);
        let Some((relation, search)) = set
            .first()
            .filter(|_| is_ordered)
            .zip(setting.search.as_ref())
        else {
            return sorted;
        };
        let plan = self.relation(relation);
        let orders = cx.ask(plan, Collations);
        let costs = orders.iter().filter_map(|available| {
            let first = available.order.iter().take(1).copied().collect();
            search.cost(
                cx,
                plan.requiring(setting.convention.with::<Collation>(cx, &first)),
            )
        });
        costs.fold(sorted, Cost::min)
    }

    #[inline]
    fn least_for(&self, floor: Floor, wanted: Need) -> Cost {
        let whole = match wanted.order {
            OrderId::NONE => floor.any,
            _ => floor.with_trait,
        };
        whole.scaled(self.share(Some(wanted)).get())
    }

    fn enforcing(&self, set: Input<'_, WORDS>, wanted: Need) -> Cost {
        match wanted.order {
            OrderId::NONE => Cost::ZERO,
            _ => set.1.sorting,
        }
    }

    fn should_hurry(&self) -> bool {
        self.cx.should_hurry()
    }
}
