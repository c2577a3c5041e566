//! What generated code does with a value whose type the rule compiler cannot see. Each use goes
//! through [`Serves`], so that a wrong type gets a message with its place in the rules.

use std::fmt::Debug;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

use crate::helper::{Argument, Never, Own, Same, Through};

pub trait Serves<Purpose, How, Output> {
    fn serve(self, purpose: Purpose) -> Output;
}

/// With a second candidate, a mismatch leaves the output unknown, and no other error follows from it.
impl<Purpose, Output, V: Never<Purpose, Output>> Serves<Purpose, Unserved, Output> for V {
    fn serve(self, purpose: Purpose) -> Output {
        self.never(purpose)
    }
}

pub struct Unserved;

/// The value is anything but [`Missing`](crate::helper::Missing), which is not `Unpin`.
pub struct Exists;

impl<T: Unpin> Serves<Exists, Same, T> for T {
    #[inline]
    fn serve(self, _: Exists) -> T {
        self
    }
}

/// The value is to be matched by a pattern that looks like a `T`.
pub struct Like<T>(pub PhantomData<T>);

impl<T> Like<T> {
    pub fn of(_: T) -> Self {
        Like(PhantomData)
    }
}

/// Stands for a part of a pattern, in code that never runs.
pub fn anything<T>() -> T {
    unreachable!("only its type is used")
}

/// Patterns look through references.
pub trait IsLike<T, How> {}

impl<T> IsLike<T, Same> for T {}
impl<T, How, V: IsLike<T, How>> IsLike<T, Through<How>> for &V {}

impl<T, How, V: IsLike<T, How>> Serves<Like<T>, Through<How>, V> for V {
    #[inline]
    fn serve(self, _: Like<T>) -> V {
        self
    }
}

/// The value is to be seen as a `&T`.
pub struct Borrowed<T: ?Sized>(pub PhantomData<T>);

impl<'a, T: ?Sized, How, V: Argument<'a, T, How>> Serves<Borrowed<T>, Through<How>, &'a T> for V {
    #[inline]
    fn serve(self, _: Borrowed<T>) -> &'a T {
        self.pass()
    }
}

/// The value is a `T`, or a reference to one.
pub struct Owned<T>(pub PhantomData<T>);

impl<T, V: Own<T>> Serves<Owned<T>, Same, T> for V {
    #[inline]
    fn serve(self, _: Owned<T>) -> T {
        Own::into(self)
    }
}

/// The value converts into a `T`.
pub struct TurnedInto<T>(pub PhantomData<T>);

impl<T, V: Into<T>> Serves<TurnedInto<T>, Same, T> for V {
    #[inline]
    fn serve(self, _: TurnedInto<T>) -> T {
        self.into()
    }
}

/// The value is a field of an operator.
pub struct Hashed<'a, H>(pub &'a mut H);

impl<T: Clone + Eq + Hash + Debug, H: Hasher> Serves<Hashed<'_, H>, Same, ()> for &T {
    #[inline]
    fn serve(self, Hashed(state): Hashed<'_, H>) {
        self.hash(state);
    }
}

/// Declares a macro of this name, so that rustc's errors in `body` mention the name. Coming from
/// here, the macro counts as external, and the user's lints leave its code alone.
#[doc(hidden)]
#[macro_export]
macro_rules! __declare_macro {
    ($name:ident $($body:tt)*) => {
        macro_rules! $name { () => { $($body)* }; }
    };
}
