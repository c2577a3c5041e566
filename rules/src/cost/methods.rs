//! The ways to carry out a join.

use std::ops::Deref;

use planner_runtime::{
    Class, Cx, Metadata, Node, Operator, Plan, Provider, Providers, Rule, Stream, Streaming,
};
use smallvec::SmallVec;

use super::operators::{
    BUILD_STEPS, RANDOM_ACCESS, pair_steps, probe_steps, search_steps, sort_work, storing,
};
use super::{OwnWork, Summary, Work};
use crate::algebra::keys::has_bounds;
use crate::algebra::{Join, JoinKind};
use crate::estimate::{RowCount, Standard};
use crate::lookup::{LOOKUP_JOIN, LookupJoin, LookupScan};
use crate::ordered::{RANGE_JOIN, RangeJoin};
use crate::physical::{
    self, HASH_JOIN, HashJoin, MERGE_JOIN, MergeJoin, NESTED_LOOP_JOIN, NestedLoopJoin,
};

/// All that the work of a join may depend on.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct JoinInputs {
    /// Which rows it keeps.
    pub kind: JoinKind,
    /// Whether its condition has a [`JoinKey`](crate::physical::JoinKey).
    pub has_keys: bool,
    /// Whether it has no key, but a [`JoinBound`](crate::ordered::JoinBound).
    pub has_only_bounds: bool,
    /// Its left input.
    pub left: Summary,
    /// Its right input. For a join that probes a table, that is the whole table.
    pub right: Summary,
    /// Its output.
    pub output: Summary,
}

impl JoinInputs {
    pub(super) fn of(cx: &Cx, join: Node<'_, Join>) -> Self {
        let (left, right) = (join.input(0), join.input(1));
        let has_keys = physical::has_keys(cx, &join.on, &left, &right);
        Self {
            kind: join.kind,
            has_keys,
            has_only_bounds: !has_keys && has_bounds(cx, &join.on, &left, &right),
            left: Summary::of(cx, left),
            right: Summary::of(cx, right),
            output: Summary::of(cx, join.plan()),
        }
    }
}

/// How a join finds the partners of one left row in a table.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Probe<'a> {
    /// The table, the columns to read, and the key.
    pub scan: &'a LookupScan,
    /// The rows that have one value of the key.
    pub rows: f64,
}

/// The standard formulas are variants so that join ordering can inline them.
#[derive(Clone, Copy, Debug)]
pub(super) enum Formula {
    Hash,
    NestedLoop,
    Range,
    Merge,
    Lookup,
    Reading(fn(&JoinInputs) -> Option<Work>),
    Probing(fn(&JoinInputs, &Probe<'_>) -> Option<Work>),
}

/// A physical join whose work follows from the sizes of its inputs. It is a provider, and replaces
/// an earlier method for the same class.
///
/// Any `implement` rule with a provider of [`OwnWork`] is a way to join. While each has a method,
/// join ordering need not build a node for each pair, and is many times faster.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct JoinMethod {
    pub(super) rule: &'static str,
    /// Whether nothing has checked the rule's name.
    is_named: bool,
    pub(crate) class: &'static Class,
    pub(super) formula: Formula,
    pub(crate) keeps_order: bool,
    streams: bool,
    register: fn(Self, &mut Providers),
}

impl JoinMethod {
    /// Like [`JoinMethod::reading`], for the rule of this name. A planner that has `implement`
    /// rules, but not that one, fails to build.
    pub fn new<T: Operator + Deref<Target = Join>>(
        rule: &'static str,
        work: fn(&JoinInputs) -> Option<Work>,
    ) -> Self {
        let standard = [&HASH_JOIN, &MERGE_JOIN, &NESTED_LOOP_JOIN].map(Rule::name);
        Self {
            is_named: !standard.contains(&rule),
            ..Self::with_formula::<T>(rule, Formula::Reading(work))
        }
    }

    /// The subclass `T` of [`Join`], which `rule` makes over both inputs. `work` gives `None` for
    /// the joins that the rule does not take.
    pub fn reading<T: Operator + Deref<Target = Join>>(
        rule: &'static Rule,
        work: fn(&JoinInputs) -> Option<Work>,
    ) -> Self {
        Self::with_formula::<T>(rule.name(), Formula::Reading(work))
    }

    /// The subclass `T` of [`Join`], which `rule` makes for each of the
    /// [`lookups`](crate::lookup::lookups) of a join. The table is not scanned, and `work` includes
    /// all that is done in it. It gives `None` for the lookups that the rule does not take.
    pub fn probing<T: Operator + Deref<Target = Join>>(
        rule: &'static Rule,
        work: fn(&JoinInputs, &Probe<'_>) -> Option<Work>,
    ) -> Self {
        Self::with_formula::<T>(rule.name(), Formula::Probing(work))
    }

    fn with_formula<T: Operator>(rule: &'static str, formula: Formula) -> Self {
        Self {
            rule,
            is_named: false,
            class: T::class(),
            formula,
            keeps_order: false,
            streams: false,
            register: Self::register_for::<T>,
        }
    }

    /// Declares that it outputs rows in the order of its left input, except as a right or full join.
    pub fn keeping_order(self) -> Self {
        Self {
            keeps_order: true,
            ..self
        }
    }

    /// Declares that after its [`Work::startup`] it outputs rows as it reads its left input, so
    /// that it costs less under a limit.
    pub fn streaming(self) -> Self {
        Self {
            streams: true,
            ..self
        }
    }

    /// What `price` makes of the work for `join`. Each arm prices its own, which then never leaves
    /// the registers.
    #[inline(always)]
    pub(crate) fn priced<R>(&self, join: &JoinInputs, price: impl Fn(Work) -> R) -> Option<R> {
        match self.formula {
            Formula::Hash => hash_join(join).map(price),
            Formula::NestedLoop => nested_loop_join(join).map(price),
            Formula::Range => range_join(join).map(price),
            Formula::Merge => merge_join(join).map(price),
            Formula::Reading(work) => work(&{ *join }).map(price),
            Formula::Lookup | Formula::Probing(_) => None,
        }
    }

    #[inline]
    pub(crate) fn probing_work(&self, join: &JoinInputs, probe: &Probe<'_>) -> Option<Work> {
        match self.formula {
            Formula::Lookup => Some(lookup_join(join, probe)),
            Formula::Probing(work) => work(join, probe),
            _ => None,
        }
    }

    pub(super) fn probes(&self) -> bool {
        matches!(self.formula, Formula::Lookup | Formula::Probing(_))
    }

    #[inline]
    pub(crate) fn stream(&self, work: &Work) -> Stream {
        match self.formula {
            Formula::Merge => Stream::ROW_BY_ROW,
            _ if self.streams => physical::stream_of(work),
            _ => Stream::BLOCKING,
        }
    }

    fn work(&self, cx: &Cx, join: Node<'_, Join>) -> Option<Work> {
        let mut inputs = JoinInputs::of(cx, join);
        if !self.probes() {
            return self.priced(&inputs, |work| work);
        }
        let scan = cx.original(join.input(1)).get::<LookupScan>()?;
        inputs.right = Summary::of(cx, scan.whole_table(cx));
        let probe = Probe {
            scan: scan.fields(),
            rows: cx.ask(scan.plan(), RowCount),
        };
        self.probing_work(&inputs, &probe)
    }

    fn register_for<T: Operator>(self, providers: &mut Providers) {
        providers
            .on::<OwnWork, T>(move |cx, node, ask| {
                let work = node.erased().get().and_then(|join| self.work(cx, join));
                work.unwrap_or_else(|| ask.delegate())
            })
            .on::<Streaming, T>(move |cx, node, _| self.stream(&cx.ask(node.plan(), OwnWork)));
        if self.keeps_order {
            physical::keep_left_order::<T>(providers);
        }
    }
}

impl Provider for JoinMethod {
    fn register(self, providers: &mut Providers) {
        if self.is_named {
            providers.expect_rule(self.rule);
        }
        providers.register_as::<Standard>(|own: &mut Providers| (self.register)(self, own));
        providers.on_any::<JoinMethods>(move |_, _, ask| {
            let (mut methods, mut own) = (ask.delegate(), self);
            // What was registered for the class or an ancestor still passes the order through.
            own.keeps_order |= methods
                .iter()
                .any(|known| known.keeps_order && self.class.is_a(known.class));
            methods.retain(|known| known.class != self.class);
            methods.push(own);
            methods
        });
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct JoinMethods;

impl Metadata for JoinMethods {
    type Answer = SmallVec<[JoinMethod; 6]>;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, _: Plan) -> Self::Answer {
        SmallVec::new()
    }
}

pub(super) fn register(providers: &mut Providers) {
    let streaming_left = [
        JoinMethod::with_formula::<HashJoin>(HASH_JOIN.name(), Formula::Hash),
        JoinMethod::with_formula::<NestedLoopJoin>(NESTED_LOOP_JOIN.name(), Formula::NestedLoop),
        JoinMethod::with_formula::<RangeJoin>(RANGE_JOIN.name(), Formula::Range),
        JoinMethod::with_formula::<LookupJoin>(LOOKUP_JOIN.name(), Formula::Lookup),
    ];
    for method in streaming_left {
        providers.register(method.keeping_order().streaming());
    }
    providers.register(JoinMethod::with_formula::<MergeJoin>(
        MERGE_JOIN.name(),
        Formula::Merge,
    ));
}

#[inline]
fn hash_join(join: &JoinInputs) -> Option<Work> {
    let steps = join.left.rows + BUILD_STEPS * join.right.rows + join.output.rows;
    join.has_keys
        .then(|| storing(Work::new(join.output.rows, steps), join.right))
}

#[inline]
fn nested_loop_join(join: &JoinInputs) -> Option<Work> {
    let steps = pair_steps(join.left, join.right) + join.output.rows;
    Some(storing(Work::new(join.output.rows, steps), join.right))
}

/// Its inputs count as at least a row, as in a nested loop.
#[inline]
fn range_join(join: &JoinInputs) -> Option<Work> {
    join.has_only_bounds.then(|| {
        let [left, right] = [join.left.rows.max(1.0), join.right.rows.max(1.0)];
        let sorting = sort_work(Summary::new(right, join.right.width)).cpu;
        let steps = sorting + left * search_steps(right) + join.output.rows;
        storing(Work::new(join.output.rows, steps), join.right).with_startup(sorting)
    })
}

#[inline]
fn merge_join(join: &JoinInputs) -> Option<Work> {
    let steps = join.left.rows + join.right.rows + join.output.rows;
    (join.has_keys && physical::keeps_left_order(join.kind))
        .then(|| Work::new(join.output.rows, steps))
}

/// The left input counts as at least a row, as in a nested loop.
#[inline]
fn lookup_join(join: &JoinInputs, probe: &Probe<'_>) -> Work {
    let probes = join.left.rows.max(1.0);
    let found = Summary::new(probes * probe.rows, join.right.width);
    let steps = probes * probe_steps(join.right.rows, probe.rows);
    Work::new(found.rows + join.output.rows, steps + join.output.rows)
        .with_io(RANDOM_ACCESS * found.bytes())
}
