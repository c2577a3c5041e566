//! Typed questions about plans.

mod cache;
mod kinds;
mod ledger;
mod providers;
mod table;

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
    /// A fact about the planner's rules and providers, the same for every plan. It is computed once.
    Planner,
}

/// A kind of question. The value is the question's argument: `cx.ask(plan, RowCount)`, or
/// `cx.ask(plan, DistinctCount(columns))`.
///
/// ```
/// use planner_runtime::{Cx, Metadata, Plan, Providers};
///
/// rule_macros::rules! {
///     logical Read() { rows: u64 }
///     logical Pair(left, right)
/// }
///
/// #[derive(Clone, PartialEq, Eq, Hash)]
/// struct MostRows;
///
/// impl Metadata for MostRows {
///     type Answer = Option<u64>;
///
///     fn fallback(&self, _: &Cx, _: Plan) -> Option<u64> {
///         None
///     }
/// }
///
/// fn main() {
///     let mut providers = Providers::new();
///     providers
///         .on::<MostRows, Read>(|_, read, _| Some(read.rows))
///         .on::<MostRows, Pair>(|cx, pair, _| {
///             cx.ask(pair.input(0), MostRows)?.checked_mul(cx.ask(pair.input(1), MostRows)?)
///         });
///     let cx = Cx::with_providers(providers);
///     let pair = cx.add(Pair::new(), [3, 4].map(|rows| cx.add(Read::new(rows), [])));
///     assert_eq!(cx.ask(pair, MostRows), Some(12));
/// }
/// ```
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
