//! Subplans that are computed once and read several times.
//!
//! [`share_repeats`] puts a [`Share`] in the place of each copy of a subplan. Once filters have moved
//! down to the shares, [`settle_shares`] turns back into copies those that cost less that way.

mod renaming;
mod repeats;
mod settle;
mod standard;

use std::cell::RefCell;

use planner_runtime::{Cx, PassThrough, Plan, Providers, Stream, Streaming};
use rustc_hash::FxHashMap;

pub use renaming::{Renaming, allow_copies};
pub use repeats::share_repeats;
pub use settle::settle_shares;

use crate::algebra::{Enumerable, Narrowed};
use crate::physical::Collations;

rule_macros::include_rules!("sharing.rules");

/// Whether the copies of a subplan are to be computed once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sharing {
    /// Where the estimates favour it.
    ByCost,
    /// Even if there is one copy, as `MATERIALIZED` asks.
    Always,
    /// Neither it nor its parts, as `NOT MATERIALIZED` asks, unless a part has a hint of its own.
    Never,
}

#[derive(Default)]
struct Hints(RefCell<FxHashMap<Plan, Sharing>>);

/// Tells [`share_repeats`] what to do with one copy of a subplan. It shares none that is volatile or
/// reads an outer row.
pub fn hint(cx: &Cx, copy: Plan, sharing: Sharing) {
    let Hints(hints) = cx.context_or_default();
    hints.borrow_mut().insert(copy, sharing);
}

/// Whether the current run can implement a [`Share`].
pub fn can_share(cx: &Cx) -> bool {
    cx.is_enabled(SPOOL.name()) && cx.required().get::<Enumerable>(cx).is_some()
}

pub(crate) fn register_algebra(providers: &mut Providers) {
    standard::register(providers);
    providers.on::<Narrowed, Share>(|cx, share, ask| {
        let read = share.items.iter().filter(|(id, _)| ask.0.contains(*id));
        let items = read.cloned().collect();
        cx.add(Share::new(items, share.is_forced), [share.input(0)])
    });
}

/// An input that was asked for an order, or for some rows only, would be another plan for each reader.
pub(crate) fn register(providers: &mut Providers) {
    providers
        .on::<Collations, Share>(|_, _, _| [].into())
        .on::<PassThrough, Spool>(|_, _, _| None)
        .on::<Streaming, Spool>(|_, _, _| Stream::BLOCKING);
}
