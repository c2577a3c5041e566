//! What a physical node delivers, passes through and derives.
//!
//! A *variant* of a node does the same work but asks its inputs for other traits, and so delivers
//! others. `passes` in a declaration gives all three answers for the first input; providers of the
//! kinds here cover the rest.

use crate::{AnyNode, Cx, Metadata, Plan, Scope, Traits};

/// The traits that a physical operator has beyond its convention and what it `passes`, given that
/// each input delivers its [`Plan::request`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Delivers;

impl Metadata for Delivers {
    type Answer = Traits;
    const SCOPE: Scope = Scope::Node;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, _: Plan) -> Traits {
        Traits::NONE
    }
}

/// A variant of the node that satisfies these traits, which the node itself does not. A variant
/// that falls short of them is ignored.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct PassThrough(pub Traits);

impl Metadata for PassThrough {
    type Answer = Option<Plan>;
    const SCOPE: Scope = Scope::Node;
    const CACHED: bool = false;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Option<Plan> {
        let node = cx
            .node(plan)
            .filter(|node| !node.class().passes().is_empty())?;
        let input = *node.inputs().first()?;
        let delivered = cx.delivered(plan);
        let mut request = input.request();
        for &id in self
            .0
            .items(cx)
            .iter()
            .filter(|&&id| !delivered.meets(cx, id, plan))
        {
            let item = cx.traits.item(id);
            let passed = node
                .class()
                .passes()
                .iter()
                .any(|class| class.is(item.class()));
            // The operator may rely on what it already asks for.
            let taken = input
                .request()
                .find(cx, item.class())
                .is_some_and(|own| !self.0.meets(cx, own, input));
            if !passed || taken || !item.applies_to(cx, input) {
                return None;
            }
            request = request.with_item(cx, id);
        }
        Some(asking_first_input(node, request))
    }
}

/// Which inputs a node looks at for traits that it could exploit.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
#[non_exhaustive]
pub enum DeriveMode {
    /// [`Derive`] is asked for the first input.
    #[default]
    First,
    /// [`Derive`] is asked for the last input.
    Last,
    /// [`Derive`] is asked for each input in turn.
    Each,
    /// [`DeriveTogether`] is asked for all inputs at once.
    Together,
    /// Nothing is derived.
    Never,
}

/// The node's [`DeriveMode`].
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Derives;

impl Metadata for Derives {
    type Answer = DeriveMode;
    const SCOPE: Scope = Scope::Node;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, _: Plan) -> DeriveMode {
        DeriveMode::default()
    }
}

/// A variant of the node that exploits traits which some plan for one input delivers unasked.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Derive {
    /// The input's position.
    pub input: usize,
    /// What the input can deliver, its convention included.
    pub traits: Traits,
}

impl Metadata for Derive {
    type Answer = Option<Plan>;
    const SCOPE: Scope = Scope::Node;
    const CACHED: bool = false;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Option<Plan> {
        let node = cx.node(plan).filter(|_| self.input == 0)?;
        let input = *node.inputs().first()?;
        let offered = node
            .class()
            .passes()
            .iter()
            .filter_map(|class| self.traits.find(cx, class));
        let request = offered.fold(input.request(), |request, item| request.with_item(cx, item));
        (request != input.request() && self.traits.satisfies(cx, input.request(), input))
            .then(|| asking_first_input(node, request))
    }
}

/// Variants of the node, given for each input all the traits that its plans deliver unasked. It is
/// asked again whenever a list grows, so longer lists must not give fewer variants.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct DeriveTogether {
    /// For each input, what it can deliver.
    pub inputs: Vec<Vec<Traits>>,
}

impl Metadata for DeriveTogether {
    type Answer = Vec<Plan>;
    const SCOPE: Scope = Scope::Node;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, _: Plan) -> Vec<Plan> {
        Vec::new()
    }
}

fn asking_first_input(node: AnyNode<'_>, request: Traits) -> Plan {
    let inputs = node.inputs().iter().enumerate();
    node.with_inputs(inputs.map(|(at, &input)| {
        if at == 0 {
            input.requiring(request)
        } else {
            input
        }
    }))
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Delivered;

impl Metadata for Delivered {
    type Answer = Traits;
    const SCOPE: Scope = Scope::Node;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Traits {
        let node = cx.original(plan);
        let mut traits = cx.arena.payload_data(node.data.payload).convention;
        if let Some(&input) = node.inputs().first() {
            for class in node.class().passes() {
                let asked = input.request().find(cx, class);
                if let Some(item) = asked.or_else(|| cx.delivered(input).find(cx, class)) {
                    traits = traits.with_item(cx, item);
                }
            }
        }
        traits.overlay(cx, cx.ask(plan, Delivers))
    }
}

impl Cx {
    /// The traits that `plan` has: none for a logical node, and for a set those asked of it.
    #[inline]
    pub fn delivered(&self, plan: Plan) -> Traits {
        match self.node(plan) {
            Some(node) if node.class().is_physical() => self.ask(plan, Delivered),
            Some(_) => Traits::NONE,
            None => plan.request().forced(),
        }
    }

    /// `plan` if it satisfies `required`, or else its variant that does.
    pub(crate) fn adapted(&self, plan: Plan, required: Traits) -> Option<Plan> {
        let satisfies =
            |&plan: &Plan| !plan.is_set() && self.delivered(plan).satisfies(self, required, plan);
        Some(plan)
            .filter(satisfies)
            .or_else(|| self.ask(plan, PassThrough(required)).filter(satisfies))
    }
}
