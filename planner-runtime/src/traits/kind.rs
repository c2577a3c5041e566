//! What a declaration of a trait or a convention gives rise to.

use std::any::Any;
use std::fmt::Debug;
use std::hash::Hash;

use crate::{Cx, Plan};

/// The identity of a trait or convention. Like classes, these are statics, equal by address.
#[derive(Debug)]
pub struct TraitClass {
    pub(super) name: &'static str,
    pub(super) is_convention: bool,
}

impl TraitClass {
    #[doc(hidden)]
    pub const fn new(name: &'static str, is_convention: bool) -> Self {
        Self {
            name,
            is_convention,
        }
    }

    /// The name in the declaration.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether this was declared with `convention`. A trait set holds at most one convention.
    pub fn is_convention(&self) -> bool {
        self.is_convention
    }

    pub(crate) fn is(&self, other: &TraitClass) -> bool {
        std::ptr::eq(self, other)
    }

    /// Whether a set can hold only one of the two.
    pub(super) fn excludes(&self, other: &TraitClass) -> bool {
        self.is(other) || (self.is_convention && other.is_convention)
    }
}

/// The type after the colon in `trait Collation: SortOrder`. Every method has a default.
pub trait TraitValue: Any + Clone + Eq + Hash + Debug {
    /// Whether rows of `plan` that have this value also have `required`. Equal values always do.
    fn satisfies(&self, _required: &Self, _cx: &Cx, _plan: Plan) -> bool {
        false
    }

    /// Whether `input` can be asked for this value, so that `passes` may hand the request down.
    fn applies_to(&self, _cx: &Cx, _input: Plan) -> bool {
        true
    }

    /// Whether every plan has this value, as with the empty order. Trait sets leave it out.
    fn is_trivial(&self) -> bool {
        false
    }

    /// The value as plans and messages show it.
    fn describe(&self, _cx: &Cx) -> String {
        format!("{self:?}")
    }
}

/// A declared `trait` or `convention`. Only `rule-macros` may implement this, on a unit struct; for
/// a `trait` it forwards the hidden methods to [`TraitValue`].
pub trait Trait: 'static {
    /// What the trait carries; `()` for a plain convention.
    type Value: Any + Clone + Eq + Hash + Debug;

    /// The trait's identity.
    fn class() -> &'static TraitClass;

    #[doc(hidden)]
    fn satisfies(_value: &Self::Value, _required: &Self::Value, _cx: &Cx, _plan: Plan) -> bool {
        false
    }

    #[doc(hidden)]
    fn applies_to(_value: &Self::Value, _cx: &Cx, _input: Plan) -> bool {
        true
    }

    #[doc(hidden)]
    fn is_trivial(_value: &Self::Value) -> bool {
        false
    }

    #[doc(hidden)]
    fn describe(value: &Self::Value, _cx: &Cx) -> String {
        format!("{value:?}")
    }

    #[doc(hidden)]
    fn shared(_value: &Self::Value) -> Option<Box<dyn Any + Send + Sync>> {
        None
    }
}
