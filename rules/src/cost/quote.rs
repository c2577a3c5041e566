//! What an operator would cost, for rules that weigh several before they make one.

use std::rc::Rc;

use planner_runtime::{Class, Cost, Cx, Metadata, Node, Operator, OwnCost, Plan, Scope};
use smallvec::SmallVec;

use super::methods::JoinMethods;
use super::model::CurrentModel;
use super::pricing::has_standard_cost;
use super::{CostModel, JoinInputs, JoinMethod, Summary, sort_work};
use crate::algebra::{Join, SortOrder};
use crate::physical::RowSort;

/// The formulas that no provider has replaced. They spare a node for each quote.
struct Formulas {
    model: CostModel,
    methods: SmallVec<[JoinMethod; 6]>,
    has_sort: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct StandingFormulas;

impl Metadata for StandingFormulas {
    type Answer = Rc<Formulas>;
    const SCOPE: Scope = Scope::Planner;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Rc<Formulas> {
        let mut methods = cx.ask(plan, JoinMethods);
        methods.retain(|method| has_standard_cost(cx, method.class));
        Rc::new(Formulas {
            model: cx.ask(plan, CurrentModel),
            methods,
            has_sort: has_standard_cost(cx, RowSort::class()),
        })
    }
}

/// Several rules ask about each logical join.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct InputsOfJoin;

impl Metadata for InputsOfJoin {
    type Answer = Option<JoinInputs>;
    const SCOPE: Scope = Scope::Node;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Option<JoinInputs> {
        Some(JoinInputs::of(cx, cx.get(plan)?))
    }
}

/// Whether the condition of a logical join has a key.
pub(crate) fn is_keyed(cx: &Cx, join: &Node<'_, Join>) -> bool {
    let inputs = cx.ask(join.plan(), InputsOfJoin);
    inputs.is_some_and(|inputs| inputs.has_keys)
}

/// The own cost of the operator that `make` gives, as an implementation of `logical`.
pub(crate) fn quote_join<T: Operator>(
    cx: &Cx,
    logical: &Node<'_, Join>,
    make: impl FnOnce() -> T,
) -> Cost {
    by_formula(cx, logical.plan(), T::class()).unwrap_or_else(|| {
        let join = cx.add(make(), logical.inputs().iter().copied());
        // It would otherwise get a row count of its own, which is neither right nor quick to find.
        cx.share_facts(join, logical.plan());
        cx.ask(join, OwnCost)
    })
}

fn by_formula(cx: &Cx, join: Plan, class: &'static Class) -> Option<Cost> {
    let formulas = cx.ask(join, StandingFormulas);
    let method = formulas.methods.iter().find(|own| own.class == class)?;
    method.priced(&cx.ask(join, InputsOfJoin)?, |work| {
        formulas.model.cost(class, &work)
    })
}

/// The own cost of sorting `input`.
pub(crate) fn quote_sort(cx: &Cx, input: Plan, order: &SortOrder) -> Cost {
    let formulas = cx.ask(input, StandingFormulas);
    match formulas.has_sort {
        true => (formulas.model).cost(RowSort::class(), &sort_work(Summary::of(cx, input))),
        false => cx.ask(cx.add(RowSort::new(order.clone()), [input]), OwnCost),
    }
}
