//! The check that a rule's result reads nothing that is not there.

use crate::{Cx, Metadata, Plan, Traits};

/// What the plan asked about reads although nothing supplies it, unless `matched` did too. It is
/// asked of each result of a rule of any kind, and any answer ends the run with an error.
///
/// Unlike [`Mismatch`](crate::Mismatch) it must look at every new node, so an algebra may provide it
/// in debug builds alone. Where it is provided, [`Scalar::unbound`](crate::Scalar::unbound) is
/// asked too.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub struct Unbound {
    /// The plan that the result stands for.
    pub matched: Plan,
    /// What an `enforce` rule was asked to supply.
    pub needed: Traits,
}

impl Metadata for Unbound {
    type Answer = Option<String>;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, _: Plan) -> Option<String> {
        None
    }
}
