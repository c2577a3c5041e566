//! Typed questions about plans.

mod cache;
mod kinds;
mod providers;

use std::hash::Hash;

pub(crate) use cache::Caches;
pub use kinds::{CumulativeCost, Describe, Legible, Mismatch, OwnCost};
pub use providers::{Ask, Provider, Providers};

use crate::{Cx, Plan};

/// What an answer belongs to.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Scope {
    /// A fact about the rows, the same for all equivalent plans. It is computed once a set.
    Set,
    /// A fact about one operator. Asked of a set, it gives [`Metadata::fallback`].
    Node,
}

/// A kind of question. The value is the question's argument: `cx.ask(plan, RowCount)`, or
/// `cx.ask(plan, DistinctCount(columns))`.
pub trait Metadata: Clone + Eq + Hash + 'static {
    /// The answer. It is cloned out of the cache, so share large ones behind an `Rc`.
    type Answer: Clone + 'static;

    /// Whether equivalent plans share the answer.
    const SCOPE: Scope = Scope::Set;

    /// Whether answers are kept. Turn this off where a question is rarely asked twice; such a
    /// question must not depend on itself.
    const CACHED: bool = true;

    /// The safe answer, for when no provider applies or a question depends on itself.
    fn fallback(&self, cx: &Cx, plan: Plan) -> Self::Answer;
}
