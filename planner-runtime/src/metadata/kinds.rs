//! The questions that the planners themselves ask of any algebra.

use crate::{Cost, Cx, Metadata, Plan, Scope};

/// The cost of one operator without its inputs. A cost model is a provider of this kind; without
/// one, every operator costs 1.
///
/// The answer may depend on the operator, the traits that it requests and per-set metadata.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct OwnCost;

impl Metadata for OwnCost {
    type Answer = Cost;
    const SCOPE: Scope = Scope::Node;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, _: Plan) -> Cost {
        Cost::new(1.0)
    }
}

/// The cost of an operator and all below it. A shared input counts once for each use.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct CumulativeCost;

impl Metadata for CumulativeCost {
    type Answer = Cost;
    const SCOPE: Scope = Scope::Node;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Cost {
        let Some(node) = cx.node(plan) else {
            return Cost::ZERO;
        };
        let add_input = |sum, &input| sum + cx.cost(input);
        node.inputs().iter().fold(cx.ask(plan, OwnCost), add_input)
    }
}

/// One line about an operator, for messages and pictures of the memo. By default it is the class
/// with the `Debug` form of each field.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Describe;

impl Metadata for Describe {
    type Answer = String;
    const SCOPE: Scope = Scope::Node;
    const CACHED: bool = false;

    fn fallback(&self, cx: &Cx, plan: Plan) -> String {
        cx.node(plan)
            .map_or_else(|| format!("{plan:?}"), |node| node.describe_fields())
    }
}

/// The `Debug` form of some fields or expressions as people should read it, such as with names in
/// place of column ids. Tools ask it of the plan that they explain. By default it is unchanged.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Legible(pub String);

impl Metadata for Legible {
    type Answer = String;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, _: Plan) -> String {
        self.0.clone()
    }
}

/// Why the argument cannot replace the plan asked about, such as a column of another type. It is
/// asked of each result of a logical rule, and any answer ends the run with an error.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Mismatch(pub Plan);

impl Metadata for Mismatch {
    type Answer = Option<String>;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, _: Plan) -> Option<String> {
        None
    }
}
