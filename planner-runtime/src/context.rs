//! The per-query context that rules, providers and passes receive.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::arena::{Arena, Inputs, PayloadId, gather};
use crate::budget::Alarm;
use crate::index::RuleIndex;
use crate::metadata::Caches;
use crate::traits::TraitTable;
use crate::type_map::TypeMap;
use crate::{AnyNode, Cost, Describe, Error, Node, Operator, Plan, Providers, Traits};

/// A recursion looks at its stack at one level in so many, and wants so much of it left for those.
const LEVELS_PER_CHECK: u32 = 4;
const RED_ZONE: usize = LEVELS_PER_CHECK as usize * (192 << 10);
const STACK_SEGMENT: usize = 4 << 20;

/// What a planner lends to the contexts that it runs on.
#[derive(Default)]
pub(crate) struct Shared {
    pub providers: Providers,
    pub contexts: FxHashMap<TypeId, Arc<dyn Any + Send + Sync>>,
    pub enabled: FxHashSet<&'static str>,
}

pub(crate) type Proposer = Rc<dyn Fn(&Cx, Traits) -> Option<Plan>>;

/// What a pass has chosen, until the listener is told.
pub(crate) struct Choice {
    pub chosen: Plan,
    pub cost: Cost,
    pub rejected: Vec<(Plan, Cost)>,
}

/// Holds the plans of one query, their cached metadata and users' own state.
///
/// Everything is reached through `&Cx`, and what it lends stays valid while more is added. Get one
/// from [`Planner::context`](crate::Planner::context).
///
/// ```
/// rule_macros::rules! {
///     logical Number() { value: i64 }
///     logical Add(left, right)
/// }
///
/// fn main() {
///     let cx = planner_runtime::Cx::new();
///     let one = cx.add(Number::new(1), []);
///     assert_eq!(one, cx.add(Number::new(1), []));
///
///     let sum = cx.get::<Add>(cx.add(Add::new(), [one, one])).unwrap();
///     assert_eq!(cx.get::<Number>(sum.input(1)).unwrap().value, 1);
/// }
/// ```
#[derive(Default)]
pub struct Cx {
    pub(crate) arena: Arena,
    pub(crate) traits: TraitTable,
    pub(crate) caches: Caches,
    pub(crate) shared: Arc<Shared>,
    /// For each set, the first plan that was put in it.
    pub(crate) sets: RefCell<Vec<Plan>>,
    pub(crate) equivalences: RefCell<Vec<(Plan, Plan)>>,
    pub(crate) proposers: RefCell<FxHashMap<Plan, Proposer>>,
    pub(crate) required: Traits,
    pub(crate) alarm: Alarm,
    pub(crate) heuristic: Cell<Option<&'static str>>,
    /// The rules of the cost-based step that follows the running pass.
    pub(crate) next_search: Option<Arc<RuleIndex>>,
    /// Only there while a pass runs and somebody listens.
    pub(crate) choices: RefCell<Option<Vec<Choice>>>,
    /// The first malformed node, which the run reports.
    pub(crate) fault: RefCell<Option<Error>>,
    contexts: TypeMap<32>,
    /// How many levels of [`Cx::descend`] are open.
    depth: Cell<u32>,
}

impl Cx {
    /// A context without metadata providers. A planner that runs on it brings its own.
    pub fn new() -> Self {
        Self::default()
    }

    /// A context that answers from `providers`, until a planner that runs on it brings its own.
    pub fn with_providers(providers: Providers) -> Self {
        Self {
            shared: Arc::new(Shared {
                providers,
                ..Shared::default()
            }),
            ..Self::default()
        }
    }

    pub(crate) fn adopt(&mut self, shared: &Arc<Shared>) {
        if !Arc::ptr_eq(&self.shared, shared) {
            self.shared = Arc::clone(shared);
            self.caches = Caches::default();
        }
    }

    /// The plan that applies `operator` to `inputs`. A physical operator asks for its own
    /// convention wherever an input has no other request.
    pub fn add<T: Operator>(&self, operator: T, inputs: impl IntoIterator<Item = Plan>) -> Plan {
        self.add_interned(self.arena.intern(self, operator), gather(inputs))
    }

    pub(crate) fn add_interned(&self, payload: PayloadId, mut inputs: Inputs) -> Plan {
        let data = self.arena.payload_data(payload);
        if !data.class.takes(inputs.len()) || data.class.is_abstract() {
            let fault = Error::Malformed {
                operator: data.class.name(),
                inputs: inputs.len(),
            };
            self.fault.borrow_mut().get_or_insert(fault);
        }
        for input in &mut inputs {
            *input = if data.class.is_physical() {
                input.requiring(input.request().or_convention(self, data.convention))
            } else {
                input.bare()
            };
        }
        self.arena.intern_node(payload, inputs)
    }

    /// The top node of `plan`. A set has none, because no member speaks for the others.
    #[inline]
    pub fn node(&self, plan: Plan) -> Option<AnyNode<'_>> {
        (!plan.is_set()).then(|| self.view(plan.index()))
    }

    /// The top node of `plan`, if it is a `T` or belongs to a subclass.
    #[inline]
    pub fn get<T: Operator>(&self, plan: Plan) -> Option<Node<'_, T>> {
        self.node(plan)?.get()
    }

    /// The top node of `plan` or, for a set, of the first plan that was put in it. Use this only
    /// for facts that hold of every member.
    #[inline]
    pub fn original(&self, plan: Plan) -> AnyNode<'_> {
        let plan = if plan.is_set() {
            self.first_of(plan)
        } else {
            plan
        };
        self.view(plan.index())
    }

    #[inline(never)]
    fn first_of(&self, set: Plan) -> Plan {
        self.sets.borrow()[set.index()]
    }

    #[inline]
    pub(crate) fn view(&self, index: usize) -> AnyNode<'_> {
        AnyNode {
            cx: self,
            plan: Plan::of_node(index),
            data: self.arena.node(index),
        }
    }

    /// The distinct nodes of `plan`, each after its inputs.
    pub fn post_order(&self, plan: Plan) -> Vec<AnyNode<'_>> {
        // Inputs are older than their node.
        let mut seen = vec![false; if plan.is_set() { 0 } else { plan.index() }];
        let mut is_new =
            |node: &AnyNode<'_>| !std::mem::replace(&mut seen[node.plan().index()], true);
        let mut order = Vec::with_capacity(32);
        let mut stack: Vec<_> = self.node(plan).map(|node| (node, 0)).into_iter().collect();
        while let Some((node, next)) = stack.last_mut() {
            match node.inputs().get(*next) {
                Some(&input) => {
                    *next += 1;
                    stack.extend(self.node(input).filter(&mut is_new).map(|node| (node, 0)));
                }
                None => order.extend(stack.pop().map(|(node, _)| node)),
            }
        }
        order
    }

    /// Runs one level of a recursion over a plan, on a new stack segment if this one is nearly
    /// full. Passes that recurse through it cannot overflow, however deep the plan.
    #[inline]
    pub fn descend<R>(&self, level: impl FnOnce() -> R) -> R {
        let depth = self.depth.get();
        self.depth.set(depth.wrapping_add(1));
        let result = match depth.is_multiple_of(LEVELS_PER_CHECK) && is_stack_low() {
            true => on_new_stack(level),
            false => level(),
        };
        self.depth.set(depth);
        result
    }

    /// Like [`Cx::descend`], for a whole run.
    pub(crate) fn enter<R>(&mut self, run: impl FnOnce(&mut Self) -> R) -> R {
        let depth = self.depth.replace(1);
        let result = stacker::maybe_grow(RED_ZONE, STACK_SEGMENT, || run(self));
        self.depth.set(depth);
        result
    }

    /// One line that describes the top node of `plan`, from the [`Describe`] metadata.
    pub fn describe(&self, plan: Plan) -> String {
        self.ask(plan, Describe)
    }

    /// Declares that two plans give the same rows. A cost-based search puts them in one set, so
    /// that a stored result can replace a subplan. A rule may call this for parts of its result.
    pub fn equate(&self, a: Plan, b: Plan) {
        self.equivalences.borrow_mut().push((a.bare(), b.bare()));
    }

    /// Offers plans that give the same rows as `plan` to the next cost-based search. It calls
    /// `for_traits` when it first needs some traits of `plan`, so a pass need not guess them.
    pub fn propose(&self, plan: Plan, for_traits: impl Fn(&Cx, Traits) -> Option<Plan> + 'static) {
        let mut proposers = self.proposers.borrow_mut();
        proposers.insert(plan.bare(), Rc::new(for_traits));
    }

    /// Stores `value` for rules and providers to fetch by type, in place of any earlier one.
    pub fn set_context<T: Any>(&mut self, value: T) {
        self.contexts.replace(value);
    }

    /// The `T` of this query or, failing that, of the planner.
    #[inline(never)]
    pub fn context<T: Any>(&self) -> Option<&T> {
        let of_planner = || self.shared.contexts.get(&TypeId::of::<T>())?.downcast_ref();
        self.contexts.get().or_else(of_planner)
    }

    /// Like [`Cx::context`], but stores a default `T` if there is none.
    #[inline]
    pub fn context_or_default<T: Any + Default>(&self) -> &T {
        self.context().unwrap_or_else(|| self.add_context())
    }

    #[inline(never)]
    fn add_context<T: Any + Default>(&self) -> &T {
        self.contexts.insert(T::default())
    }

    /// Whether the planner's program has a rule or pass of this name that is not disabled.
    pub fn is_enabled(&self, rule: &str) -> bool {
        self.shared.enabled.contains(rule)
    }

    /// What the current run requires of its root.
    pub fn required(&self) -> Traits {
        self.required
    }

    /// Whether the run is out of budget or cancelled. A rule that takes long should ask now and
    /// then, and finish the quickest way.
    pub fn should_hurry(&self) -> bool {
        self.alarm.should_hurry()
    }

    /// Records that a rule hit a limit of its own, such as `"join_pairs"`, so that the run does
    /// not report a complete search.
    pub fn report_limit(&self, limit: &'static str) {
        self.heuristic.set(self.heuristic.get().or(Some(limit)));
    }

    /// Whether a listener would hear of the running pass's or [proposer](Cx::propose)'s
    /// [choices](Cx::report_choice).
    pub fn is_watched(&self) -> bool {
        self.choices.borrow().is_some()
    }

    /// Tells the listener, as [`Event::Weighed`](crate::Event::Weighed), what the running pass or
    /// proposer has chosen and what it has rejected. The request of `chosen` says for which traits.
    pub fn report_choice(&self, chosen: Plan, cost: Cost, rejected: Vec<(Plan, Cost)>) {
        if let Some(choices) = self.choices.borrow_mut().as_mut() {
            choices.push(Choice {
                chosen,
                cost,
                rejected,
            });
        }
    }

    /// Whether `plan` can be a handle into this context. One from another may still pass for it.
    pub(crate) fn contains(&self, plan: Plan) -> bool {
        let count = match plan.is_set() {
            true => self.sets.borrow().len(),
            false => self.arena.watermark().nodes,
        };
        plan.index() < count
    }

    #[inline]
    pub(crate) fn take_fault(&self) -> Result<(), Error> {
        if self.fault.borrow().is_none() {
            return Ok(());
        }
        self.fault.take().map_or(Ok(()), Err)
    }
}

#[inline(never)]
fn is_stack_low() -> bool {
    stacker::remaining_stack().is_none_or(|left| left < RED_ZONE)
}

#[cold]
#[inline(never)]
fn on_new_stack<R>(level: impl FnOnce() -> R) -> R {
    stacker::grow(STACK_SEGMENT, level)
}
