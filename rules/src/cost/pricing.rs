//! The costs of joins as formulas, for as long as the providers agree with them.

use planner_runtime::{
    Class, Cost, Cx, Delivers, Derive, DeriveTogether, Metadata, Operator, OwnCost, PassThrough,
    Plan, Preview, Rule, RuleSet, Streaming,
};
use smallvec::SmallVec;

use super::methods::{Formula, JoinMethods};
use super::model::CurrentModel;
use super::operators::{BUILD_STEPS, RANDOM_ACCESS, probe_steps};
use super::{CostModel, JoinMethod, MayFire, OwnWork, Summary, Work};
use crate::algebra::{Filter, Join};
use crate::estimate::Standard;
use crate::lookup::LookupScan;
use crate::ordered::{INDEX_ORDER, PARTITION_TOP_N};
use crate::physical::{
    ENUMERABLE, HASH_JOIN, INDEX_SCAN, MERGE_JOIN, MergeJoin, NESTED_LOOP_JOIN, ROW_FILTER,
    RowFilter, RowSort, SEEK_SCAN, SORT,
};

/// Bounds are raised by this, so that plans which differ by rounding alone are not all priced.
const OVER_ROUNDING: f64 = 1.0 + 1e-12;

type Methods = SmallVec<[JoinMethod; 3]>;

/// The cost model, and the join methods whose rules will run.
pub(crate) struct Pricing {
    pub model: CostModel,
    /// Those that read both inputs, in any order. The hash join is first.
    pub unsorted: Methods,
    pub has_hash_join: bool,
    pub merge: Option<JoinMethod>,
    pub probing: Methods,
    /// What the scan below a probing join costs, which does no work of its own.
    pub probed_scan: Cost,
    /// Whether these formulas give all that the rules and providers would, for joins and sorts.
    pub is_exact: bool,
    /// The same for a filter above a join.
    pub is_exact_for_filters: bool,
    /// The prices of a row, a step, a byte held and one read. They are zero if a user's formula leaves no bound.
    least_prices: [f64; 4],
}

impl Pricing {
    /// The rules by which plans are weighed for an engine that takes the logical plan. It will
    /// probably join by hashing.
    pub fn stand_in_rules() -> RuleSet {
        RuleSet::from(&ENUMERABLE).without(&MERGE_JOIN)
    }

    /// `search` previews the step that will implement the joins, if there is one.
    pub fn of(cx: &Cx, plan: Plan, search: Option<&Preview>) -> Self {
        let mut methods = cx.ask(plan, JoinMethods);
        let implementing = |class| {
            search
                .into_iter()
                .flat_map(move |own| own.implementing(class))
                .filter(move |rule| cx.ask(plan, MayFire::of(rule)))
        };
        let rules: SmallVec<[&Rule; 8]> = implementing(Join::class()).collect();
        let is_made = |method: &JoinMethod| match search {
            Some(_) => rules.iter().any(|rule| rule.name() == method.rule),
            None => cx.is_enabled(method.rule),
        };
        match methods.iter().any(is_made) {
            true => methods.retain(|method| is_made(method)),
            false => methods.retain(|method| method.class != MergeJoin::class()),
        }
        // Only a search can say what the scan costs that a probe spares.
        methods.retain(|method| !method.probes() || (search.is_some() && is_made(method)));
        methods.sort_by_key(|method| method.rule != HASH_JOIN.name());

        let classes = methods.iter().map(|method| method.class);
        let mut classes = classes.chain([RowSort::class(), LookupScan::class()]);
        let has_method = |rule: &&Rule| methods.iter().any(|method| method.rule == rule.name());
        let is_exact = match search {
            Some(search) => {
                rules.iter().all(has_method)
                    && search
                        .enforcing()
                        .all(|rule| *rule == SORT || *rule == INDEX_ORDER)
                    && search.enforcing().any(|rule| *rule == SORT)
                    && classes
                        .all(|class| has_standard_cost(cx, class) && has_standard_traits(cx, class))
            }
            None => classes.all(|class| has_standard_cost(cx, class)),
        };
        let is_standard_filter = |rule: &Rule| {
            let standard = [&ROW_FILTER, &INDEX_SCAN, &SEEK_SCAN, &PARTITION_TOP_N];
            standard.into_iter().any(|own| std::ptr::eq(rule, own))
        };
        let is_exact_for_filters = implementing(Filter::class()).all(is_standard_filter)
            && has_standard_cost(cx, RowFilter::class());

        let model = cx.ask(plan, CurrentModel);
        let is_bounded = |method: &JoinMethod| {
            !matches!(method.formula, Formula::Reading(_) | Formula::Probing(_))
        };
        let least_prices = model
            .weights()
            .filter(|_| methods.iter().all(is_bounded))
            .map_or([0.0; 4], |weights| {
                [weights.rows, weights.cpu, weights.memory, weights.io]
            });
        let merge = methods
            .iter()
            .position(|method| method.class == MergeJoin::class())
            .map(|at| methods.remove(at));
        let (probing, unsorted): (Methods, Methods) =
            methods.into_iter().partition(JoinMethod::probes);
        Self {
            probed_scan: model.cost(LookupScan::class(), &Work::default()),
            model,
            has_hash_join: unsorted
                .first()
                .is_some_and(|first| first.rule == HASH_JOIN.name()),
            unsorted,
            merge,
            probing,
            is_exact,
            is_exact_for_filters,
            least_prices,
        }
    }

    /// Whether the rule of `method` leaves it out where a hash join costs no more.
    pub fn yields_to_hashing(method: &JoinMethod) -> bool {
        method.rule == NESTED_LOOP_JOIN.name()
    }

    /// What a method costs at least that takes so many `steps` and outputs so many rows. The
    /// standard ones take another step for each of those.
    #[inline]
    pub fn least_cost(&self, steps: f64, output: f64) -> Cost {
        let [row, step, ..] = self.least_prices;
        Cost::new((row * output + step * (steps + output)) * OVER_ROUNDING)
    }

    /// What a lookup join pays for each probe of `table` that finds so many rows.
    pub fn least_for_probe(&self, table: Summary, found: f64) -> f64 {
        let [row, step, _, byte] = self.least_prices;
        let read = RANDOM_ACCESS * found * table.width;
        (row * found + step * probe_steps(table.rows, found) + byte * read) * OVER_ROUNDING
    }

    /// What a hash join or a nested loop pays for its right input, beyond a step for each row.
    #[inline]
    pub fn least_for_storing(&self, right: Summary) -> f64 {
        let [_, step, byte, _] = self.least_prices;
        (step * (BUILD_STEPS - 1.0) * right.rows + byte * right.bytes()) * OVER_ROUNDING
    }
}

fn is_standard<K: Metadata>(cx: &Cx, class: &'static Class) -> bool {
    !cx.is_replaced::<K, Standard>(class)
}

pub(super) fn has_standard_cost(cx: &Cx, class: &'static Class) -> bool {
    is_standard::<OwnCost>(cx, class) && is_standard::<OwnWork>(cx, class)
}

fn has_standard_traits(cx: &Cx, class: &'static Class) -> bool {
    is_standard::<Delivers>(cx, class)
        && is_standard::<PassThrough>(cx, class)
        && is_standard::<Derive>(cx, class)
        && is_standard::<DeriveTogether>(cx, class)
        && is_standard::<Streaming>(cx, class)
}
