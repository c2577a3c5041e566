//! What the expressions of a rule need of Rust's types, which the rule compiler cannot see.

use std::marker::PhantomData;

use crate::helper::Argument;

/// Arithmetic that gives `None` where it overflows or divides by zero.
pub trait Number: Sized {
    fn apply(self, sign: char, other: Self) -> Option<Self>;
    fn negated(self) -> Option<Self>;
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Number for $integer {
            #[inline]
            fn apply(self, sign: char, other: Self) -> Option<Self> {
                match sign {
                    '+' => self.checked_add(other),
                    '-' => self.checked_sub(other),
                    '*' => self.checked_mul(other),
                    '/' => self.checked_div(other),
                    _ => self.checked_rem(other),
                }
            }

            #[inline]
            fn negated(self) -> Option<Self> {
                self.checked_neg()
            }
        }
    )*};
}

macro_rules! floats {
    ($($float:ty)*) => {$(
        impl Number for $float {
            #[inline]
            fn apply(self, sign: char, other: Self) -> Option<Self> {
                let result = match sign {
                    '+' => self + other,
                    '-' => self - other,
                    '*' => self * other,
                    '/' => self / other,
                    _ => self % other,
                };
                result.is_finite().then_some(result)
            }

            #[inline]
            fn negated(self) -> Option<Self> {
                Some(-self)
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
floats!(f32 f64);

/// The argument of a method, by reference or by value, as its parameter asks.
pub trait Given<Parameter, How> {
    fn given(self) -> Parameter;
}

pub struct ByReference<How>(PhantomData<How>);
pub struct ByValue<How>(PhantomData<How>);

impl<'a, V: ?Sized, T: ?Sized, How> Given<&'a T, ByReference<How>> for &'a V
where
    &'a V: Argument<'a, T, How>,
{
    #[inline]
    fn given(self) -> &'a T {
        self.pass()
    }
}

impl<'a, V: ?Sized, T: Clone + 'a, How> Given<T, ByValue<How>> for &'a V
where
    &'a V: Argument<'a, T, How>,
{
    #[inline]
    fn given(self) -> T {
        self.pass().clone()
    }
}

/// Picks a method by the type of a value: with the traits below in scope, `(&Probe(&value)).peeled()`
/// looks through one reference, and `(&Probe(&value)).binder()` says how `let` binds the value.
pub struct Probe<'a, T: ?Sized>(pub &'a T);

pub trait PeelsReference<'a, T: ?Sized> {
    fn peeled(&self) -> &'a T;
}

impl<'a, T: ?Sized> PeelsReference<'a, T> for Probe<'a, &T> {
    #[inline]
    fn peeled(&self) -> &'a T {
        self.0
    }
}

pub trait PeelsNothing<'a, T: ?Sized> {
    fn peeled(&self) -> &'a T;
}

impl<'a, T: ?Sized> PeelsNothing<'a, T> for &Probe<'a, T> {
    #[inline]
    fn peeled(&self) -> &'a T {
        self.0
    }
}

pub struct IfSome;
pub struct Always;

pub trait BindsIfSome {
    #[inline]
    fn binder(&self) -> IfSome {
        IfSome
    }
}

impl<T> BindsIfSome for Probe<'_, Option<T>> {}

pub trait BindsAlways {
    #[inline]
    fn binder(&self) -> Always {
        Always
    }
}

impl<T> BindsAlways for &Probe<'_, T> {}

impl IfSome {
    #[inline]
    pub fn bind<T>(self, value: Option<T>) -> Option<T> {
        value
    }
}

impl Always {
    #[inline]
    pub fn bind<T>(self, value: T) -> Option<T> {
        Some(value)
    }
}
