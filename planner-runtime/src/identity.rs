//! Keeps operators apart whose fields are equal, but not the same.

/// A field type in which `==` holds of values that can be told apart, as SQL's does of `1.0` and
/// `1.00`. Operators that differ so in a field of this type are different nodes.
pub trait FieldIdentity {
    /// Whether nothing tells apart these two values, which are equal.
    fn is_identical_to(&self, other: &Self) -> bool;
}

/// Lets generated code compare equal fields if their type is a [`FieldIdentity`]: with both traits
/// below in scope, call `(&EqualFields(&a, &b)).are_identical()`.
#[doc(hidden)]
pub struct EqualFields<'a, T>(pub &'a T, pub &'a T);

#[doc(hidden)]
pub trait HasIdentity {
    fn are_identical(&self) -> bool;
}

impl<T: FieldIdentity> HasIdentity for EqualFields<'_, T> {
    fn are_identical(&self) -> bool {
        self.0.is_identical_to(self.1)
    }
}

#[doc(hidden)]
pub trait HasNoIdentity {
    #[inline]
    fn are_identical(&self) -> bool {
        true
    }
}

impl<T> HasNoIdentity for &EqualFields<'_, T> {}
