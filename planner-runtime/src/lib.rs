//! Ruleplan's planners, for any algebra: a rule-based one (Hep) and a cost-based one (Volcano).
//!
//! Operators and rules are declared with `rule-macros`. Plans live in a [`Cx`]; a [`Planner`] runs a
//! [`Program`] on them and asks [`Providers`] for [`Metadata`], costs included.
//!
//! ```
//! use planner_runtime::{Cost, OwnCost, Planner, Providers, Traits};
//!
//! rule_macros::rules! {
//!     convention Local
//!
//!     logical Read() { rows: u32 }
//!     logical Pair(left, right)
//!     physical LocalRead: Read in Local
//!     physical LocalPair: Pair in Local
//!
//!     explore swap: Pair(l, r) => Pair(r, l)
//!     implement read: Read() { rows } => LocalRead() { rows }
//!     implement pair: Pair(l, r) => LocalPair(l, r)
//!
//!     program search { volcano { self } }
//! }
//!
//! /// A pair holds its right input in memory.
//! fn costs(providers: &mut Providers) {
//!     providers.on::<OwnCost, LocalPair>(|cx, pair, _| {
//!         let right = cx.original(pair.input(1)).get::<Read>();
//!         Cost::new(right.map_or(f64::INFINITY, |read| read.rows.into()))
//!     });
//! }
//!
//! fn main() -> Result<(), planner_runtime::Error> {
//!     let planner = Planner::builder(&SEARCH).provider(costs).build()?;
//!     let mut cx = planner.context();
//!     let inputs = [10, 5000].map(|rows| cx.add(Read::new(rows), []));
//!     let (plan, local) = (cx.add(Pair::new(), inputs), Traits::of::<Local>(&cx, &()));
//!
//!     let best = planner.run(&mut cx, plan, local)?.plan();
//!     let swapped = [5000, 10].map(|rows| cx.add(LocalRead::new(rows), []));
//!     assert_eq!(best, cx.add(LocalPair::new(), swapped));
//!     Ok(())
//! }
//! ```

mod arena;
mod budget;
mod call;
mod class;
mod context;
mod cost;
mod detached;
mod error;
mod events;
mod goal;
#[doc(hidden)]
mod helper;
mod hep;
mod id_table;
mod identity;
mod index;
#[doc(hidden)]
mod infix;
mod list;
mod listeners;
mod matcher;
mod memo;
mod metadata;
mod mutant;
mod outcome;
mod physical;
mod plan;
mod planner;
mod preview;
mod program;
#[doc(hidden)]
mod purpose;
mod rule;
mod rule_set;
mod run;
mod scalar;
mod search;
mod traits;
mod type_map;
mod unbound;
mod variants;
mod visit;

pub use budget::{Budget, Cancellation, Stop};
pub use call::IntoPlans;
pub use class::{Class, Operator};
pub use context::Cx;
pub use cost::Cost;
pub use detached::DetachedPlan;
pub use error::{Error, RuleError};
pub use events::{Event, Listener, StepKind};
pub use goal::{RowShare, Stream, Streaming};
pub use identity::FieldIdentity;
pub use list::AsList;
pub use listeners::{Derivation, Provenance, RuleCounts, RuleStatistics};
pub use memo::{MemberView, Memo, SetView, SubsetView};
pub use metadata::{
    Ask, CumulativeCost, Describe, Legible, Metadata, Mismatch, OwnCost, Provider, Providers, Scope,
};
pub use mutant::{Mutant, Mutation};
pub use outcome::Outcome;
pub use physical::{Delivers, Derive, DeriveMode, DeriveTogether, Derives, PassThrough};
pub use plan::{AnyNode, Node, Plan};
pub use planner::{Planner, PlannerBuilder, RunOptions};
pub use preview::Preview;
pub use program::{Driver, Hep, MatchOrder, Pass, Program, Volcano};
pub use rule::{Rule, RuleKind};
pub use rule_set::RuleSet;
pub use scalar::{Scalar, ScalarField, ScalarOperator, ScalarRewriter};
pub use traits::{Trait, TraitClass, TraitValue, Traits};
pub use unbound::Unbound;

use call::Call;

/// What generated code and Ruleplan's own tools build on. It changes with `rule-macros`, and is not
/// covered by the promise of compatibility.
#[doc(hidden)]
pub mod __private {
    pub use crate::arena::Inputs;
    pub use crate::call::Call;
    pub use crate::class::Payload;
    pub use crate::detached::{IsNotSend, IsSendPayload, IsSendValue, SendProbe};
    pub use crate::helper::*;
    pub use crate::identity::{EqualFields, HasIdentity, HasNoIdentity};
    pub use crate::infix::*;
    pub use crate::list::Others;
    pub use crate::mutant::{Check, Edit};
    pub use crate::plan::Draft;
    pub use crate::purpose::*;
    pub use crate::rule::{Arity, Body, Callee, Clause, Operand, Place, PlanFn, ScalarFn};
    pub use crate::scalar::{FieldProbe, HasNoScalars, HasScalars};
}

#[inline(always)]
fn hash_of(value: &impl std::hash::Hash) -> u64 {
    std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, value)
}

/// The item at `index`, in a table that grows to have it.
#[inline]
fn grown<T: Default>(items: &mut Vec<T>, index: usize) -> &mut T {
    if items.len() <= index {
        items.resize_with(index + 64, T::default);
    }
    &mut items[index]
}
