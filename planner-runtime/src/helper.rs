//! How generated code calls users' functions. A call goes through traits, so that a missing or
//! mistyped function gets a message that names the rule, and so that arguments still coerce.

use std::fmt::Debug;
use std::marker::{PhantomData, PhantomPinned};
use std::ops::Deref;

use crate::{AnyNode, Cx, IntoPlans, Node, Plan, RuleError};

/// Stands in for a function or a constant that does not exist.
#[derive(PartialEq, Eq)]
pub struct Missing(PhantomData<PhantomPinned>);

pub const MISSING: Missing = Missing(PhantomData);

/// Has no implementation.
pub trait Never<Args, Output> {
    fn never(self, arguments: Args) -> Output;
}

/// An argument that can be passed as a `&'a Target`. rustc infers `How`, which keeps impls apart.
pub trait Argument<'a, Target: ?Sized, How> {
    fn pass(self) -> &'a Target;
}

pub struct Same;
pub struct Converted;
pub struct Through<How>(PhantomData<How>);

/// An argument whose type is left to the function.
pub struct Inferred<'a, T>(pub &'a T);

impl<'a, T> Argument<'a, T, Same> for Inferred<'a, T> {
    #[inline]
    fn pass(self) -> &'a T {
        self.0
    }
}

impl<'a, T: ?Sized> Argument<'a, T, Same> for &'a T {
    #[inline]
    fn pass(self) -> &'a T {
        self
    }
}

impl<'a, T: ?Sized + Deref, Target: ?Sized, How> Argument<'a, Target, Through<How>> for &'a T
where
    &'a T::Target: Argument<'a, Target, How>,
{
    #[inline]
    fn pass(self) -> &'a Target {
        T::deref(self).pass()
    }
}

impl<'a, T, const N: usize> Argument<'a, [T], Converted> for &'a [T; N] {
    #[inline]
    fn pass(self) -> &'a [T] {
        self
    }
}

impl<'a, T> Argument<'a, Plan, Converted> for &'a Node<'_, T> {
    #[inline]
    fn pass(self) -> &'a Plan {
        &self.any.plan
    }
}

impl<'a, 'cx, T> Argument<'a, AnyNode<'cx>, Converted> for &'a Node<'cx, T> {
    #[inline]
    fn pass(self) -> &'a AnyNode<'cx> {
        &self.any
    }
}

/// What a place in a rule accepts from a function.
pub trait Accepts<Output, How> {}

pub struct Anything;
pub struct Exactly<T>(PhantomData<T>);
pub struct Items<T>(PhantomData<T>);
pub struct Plans;
pub struct Scalars<E>(PhantomData<E>);
pub struct Fallible<Wanted>(PhantomData<Wanted>);

impl<T> Accepts<T, Same> for Anything {}
impl<T> Accepts<T, Same> for Exactly<T> {}
impl<I: IntoIterator> Accepts<I, Same> for Items<I::Item> {}
impl<T: IntoPlans> Accepts<T, Same> for Plans {}
impl<E, How, T: IntoScalar<E, How>> Accepts<T, How> for Scalars<E> {}
impl<T, E: Into<RuleError>, How, Wanted: Accepts<T, How>> Accepts<Result<T, E>, How>
    for Fallible<Wanted>
{
}

/// What the function of a `scalar` rule may return: an expression, an `Option`, or a `Result` of these.
pub trait IntoScalar<E, How> {
    fn into_scalar(self) -> Result<Option<E>, RuleError>;
}

impl<E> IntoScalar<E, Same> for E {
    fn into_scalar(self) -> Result<Option<E>, RuleError> {
        Ok(Some(self))
    }
}

impl<E> IntoScalar<E, Converted> for Option<E> {
    fn into_scalar(self) -> Result<Option<E>, RuleError> {
        Ok(self)
    }
}

impl<E, How, T: IntoScalar<E, How>, Error: Into<RuleError>> IntoScalar<E, Through<How>>
    for Result<T, Error>
{
    fn into_scalar(self) -> Result<Option<E>, RuleError> {
        self.map_err(Into::into)?.into_scalar()
    }
}

/// A function that takes `Args` and returns what `Wanted` accepts.
pub trait Helper<Args, Wanted, How, Output> {
    fn call(self, arguments: Args) -> Output;
}

/// With a second candidate, rustc reports a mismatch for the call as a whole.
impl<F: Never<Args, Output>, Args, Wanted, Output> Helper<Args, Wanted, (), Output> for F {
    fn call(self, arguments: Args) -> Output {
        self.never(arguments)
    }
}

macro_rules! helpers {
    () => { helper!(); };
    ($first:tt $($rest:tt)*) => { helper!($first $($rest)*); helpers!($($rest)*); };
}

macro_rules! helper {
    ($([$name:ident $life:lifetime $given:ident $target:ident $how:ident])*) => {
        impl<'cx, $($life,)* F, Wanted, How, Output, $($given, $target: ?Sized + $life, $how,)*>
            Helper<(&'cx Cx, $($given,)*), Wanted, (How, $((&$life $target, $how),)*), Output> for F
        where
            F: FnOnce(&'cx Cx, $(&$life $target),*) -> Output,
            $($given: Argument<$life, $target, $how>,)*
            Wanted: Accepts<Output, How>,
        {
            #[inline]
            fn call(self, (cx, $($name,)*): (&'cx Cx, $($given,)*)) -> Output {
                self(cx, $($name.pass()),*)
            }
        }
    };
}

helpers! {
    [a 'a A1 A2 A3] [b 'b B1 B2 B3] [c 'c C1 C2 C3] [d 'd D1 D2 D3] [e 'e E1 E2 E3] [f 'f F1 F2 F3]
    [g 'g G1 G2 G3] [h 'h H1 H2 H3] [i 'i I1 I2 I3] [j 'j J1 J2 J3] [k 'k K1 K2 K3] [l 'l L1 L2 L3]
}

/// The arguments of a pass.
pub struct WholePlan<'cx>(pub &'cx Cx, pub Plan);

impl<'cx, F: FnOnce(&'cx Cx, Plan) -> Output, Output: IntoPlans>
    Helper<WholePlan<'cx>, Plans, Same, Output> for F
{
    fn call(self, arguments: WholePlan<'cx>) -> Output {
        self(arguments.0, arguments.1)
    }
}

/// Takes a value that `let` or `for` bound: by move, or by cloning if it is a reference.
pub trait Own<T> {
    fn into(self) -> T;
}

impl<T> Own<T> for T {
    #[inline]
    fn into(self) -> T {
        self
    }
}

impl<T: Clone> Own<T> for &T {
    #[inline]
    fn into(self) -> T {
        self.clone()
    }
}

/// Shows a value that may not be `Debug`: with both traits below in scope, call `(&Shown(&x)).shown()`.
pub struct Shown<'a, T>(pub &'a T);

pub trait ShownAsDebug {
    fn shown(&self) -> &dyn Debug;
}

impl<T: Debug> ShownAsDebug for Shown<'_, T> {
    fn shown(&self) -> &dyn Debug {
        self.0
    }
}

pub trait ShownAsBlank {
    fn shown(&self) -> &dyn Debug {
        &..
    }
}

impl<T> ShownAsBlank for &Shown<'_, T> {}
