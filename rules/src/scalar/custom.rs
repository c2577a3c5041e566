//! Types that an engine defines.

use std::any::{Any, TypeId};
use std::cmp::Ordering;
use std::fmt::{self, Debug, Display};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{DataType, EvalError, Value};

/// The Rust type of the values of a SQL type. [`DataType::of`] is that type, and `into` makes a
/// [`Value`].
///
/// `Ord` gives the comparisons and the order of indexes, and `Hash` must agree with it. `Display`
/// gives the cast to a string, which [`parse`](Self::parse) must read back.
///
/// ```
/// use rules::scalar::{CustomValue, DataType, EvalError, Value};
///
/// #[derive(PartialEq, Eq, PartialOrd, Ord, Hash)]
/// struct Colour(u32);
///
/// impl std::fmt::Display for Colour {
///     fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
///         write!(f, "{:06x}", self.0)
///     }
/// }
///
/// impl CustomValue for Colour {
///     const NAME: &str = "COLOUR";
///
///     fn parse(text: &str) -> Result<Self, EvalError> {
///         let invalid = |_| EvalError::syntax(text, DataType::of::<Self>());
///         u32::from_str_radix(text, 16).map(Self).map_err(invalid)
///     }
/// }
///
/// assert_eq!(Value::parse("FF", DataType::of::<Colour>()), Ok(Colour(255).into()));
/// ```
pub trait CustomValue: Any + Display + Ord + Hash + Send + Sync + Sized {
    /// The name in SQL, which is matched in any letter case.
    const NAME: &'static str;

    /// Whether equal values print alike, which lets rules [put one for another](super::Equality).
    const IS_IDENTITY: bool = false;

    /// The casts from and to other types, besides those from and to strings.
    const CONVERSIONS: &'static [Conversion] = &[];

    /// Reads a literal, a cell of a file or a stored statistic.
    fn parse(text: &str) -> Result<Self, EvalError>;

    /// The value's place on a number line, in the values' order, for estimates of ranges.
    fn to_f64(&self) -> Option<f64> {
        None
    }

    /// About how many bytes the value owns on the heap, for limits on memory.
    fn heap_bytes(&self) -> usize {
        0
    }
}

/// A cast between a [custom](CustomValue) type and another. It is never given NULL.
#[derive(Clone, Copy, Debug)]
pub struct Conversion {
    from: DataType,
    to: DataType,
    is_implicit: bool,
    convert: fn(&Value) -> Result<Value, EvalError>,
}

impl Conversion {
    /// A cast that a query must write. One from or to an integer serves integers of every width.
    pub const fn explicit(
        from: DataType,
        to: DataType,
        convert: fn(&Value) -> Result<Value, EvalError>,
    ) -> Self {
        Self {
            from,
            to,
            is_implicit: false,
            convert,
        }
    }

    /// A cast that is added wherever the types meet. It must never fail.
    pub const fn implicit(
        from: DataType,
        to: DataType,
        convert: fn(&Value) -> Result<Value, EvalError>,
    ) -> Self {
        Self {
            is_implicit: true,
            ..Self::explicit(from, to, convert)
        }
    }

    fn declared(from: DataType, to: DataType) -> impl Iterator<Item = &'static Self> {
        [from, to].into_iter().flat_map(|end| match end {
            DataType::Custom(custom) => (custom.0.conversions)(),
            _ => &[],
        })
    }

    pub(super) fn find(from: DataType, to: DataType) -> Option<&'static Self> {
        let alike =
            |a: DataType, b: DataType| a.base() == b.base() || (a.is_integer() && b.is_integer());
        Self::declared(from, to).find(|known| alike(known.from, from) && alike(known.to, to))
    }

    pub(super) fn is_implicit(from: DataType, to: DataType) -> bool {
        Self::declared(from, to)
            .any(|known| known.is_implicit && known.from.includes(from) && known.to == to)
    }

    /// Rules take it that a cast keeps a value from being NULL.
    pub(super) fn apply(&self, value: &Value, target: DataType) -> Result<Value, EvalError> {
        let converted = (self.convert)(value)?;
        let found = converted.data_type();
        if found.base() == target.base() || (found.is_integer() && target.is_integer()) {
            return converted.cast(target);
        }
        Err(EvalError::other(format!(
            "the cast from {} to {target} gave a value of the type {found}",
            self.from
        )))
    }
}

/// A type that a [`CustomValue`] defines.
#[derive(Clone, Copy)]
pub struct CustomType(&'static Definition);

struct Definition {
    id: TypeId,
    name: &'static str,
    is_identity: bool,
    /// A function, as the conversions mention the type itself.
    conversions: fn() -> &'static [Conversion],
    parse: fn(&str) -> Result<Value, EvalError>,
}

impl DataType {
    /// The type whose values are `T`s.
    pub const fn of<T: CustomValue>() -> Self {
        Self::Custom(CustomType::of::<T>())
    }
}

impl CustomType {
    const fn of<T: CustomValue>() -> Self {
        Self(
            &const {
                Definition {
                    id: TypeId::of::<T>(),
                    name: T::NAME,
                    is_identity: T::IS_IDENTITY,
                    conversions: || T::CONVERSIONS,
                    parse: |text| T::parse(text).map(Value::from),
                }
            },
        )
    }

    pub(super) fn name(self) -> &'static str {
        self.0.name
    }

    pub(super) fn is_identity(self) -> bool {
        self.0.is_identity
    }

    pub(super) fn parse(self, text: &str) -> Result<Value, EvalError> {
        (self.0.parse)(text)
    }
}

impl PartialEq for CustomType {
    fn eq(&self, other: &Self) -> bool {
        self.0.id == other.0.id
    }
}

impl Eq for CustomType {}

/// By name, which is the same in every build.
impl Hash for CustomType {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}

impl Debug for CustomType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A [`CustomValue`] of any type. [`Value::downcast`] gives it back.
#[derive(Clone)]
pub struct AnyValue(Arc<dyn Erased>);

trait Erased: Any + Display + Send + Sync {
    fn custom_type(&self) -> CustomType;
    fn compare(&self, other: &dyn Erased) -> Ordering;
    fn feed(&self, state: &mut dyn Hasher);
    fn position(&self) -> Option<f64>;
    fn footprint(&self) -> usize;
}

impl<T: CustomValue> Erased for T {
    fn custom_type(&self) -> CustomType {
        CustomType::of::<T>()
    }

    fn compare(&self, other: &dyn Erased) -> Ordering {
        match (other as &dyn Any).downcast_ref() {
            Some(other) => self.cmp(other),
            None => {
                let other = other.custom_type().0;
                (T::NAME, TypeId::of::<T>()).cmp(&(other.name, other.id))
            }
        }
    }

    fn feed(&self, mut state: &mut dyn Hasher) {
        self.hash(&mut state);
    }

    fn position(&self) -> Option<f64> {
        self.to_f64()
    }

    fn footprint(&self) -> usize {
        size_of::<T>() + self.heap_bytes()
    }
}

impl AnyValue {
    pub(super) fn custom_type(&self) -> CustomType {
        self.0.custom_type()
    }

    pub(super) fn compare(&self, other: &Self) -> Ordering {
        self.0.compare(&*other.0)
    }

    pub(super) fn to_f64(&self) -> Option<f64> {
        self.0.position()
    }

    pub(super) fn footprint(&self) -> usize {
        self.0.footprint()
    }

    pub(crate) fn is_identity(&self) -> bool {
        self.custom_type().is_identity()
    }

    pub(crate) fn feed(&self, state: &mut dyn Hasher) {
        self.0.feed(state);
    }
}

impl Display for AnyValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Debug for AnyValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}({self})", self.custom_type())
    }
}

impl<T: CustomValue> From<T> for Value {
    fn from(value: T) -> Self {
        Self::Custom(AnyValue(Arc::new(value)))
    }
}

impl Value {
    /// The `T` that this is. Any other value is an error, which a function's body can pass on.
    pub fn downcast<T: CustomValue>(&self) -> Result<&T, EvalError> {
        let found = match self {
            Self::Custom(AnyValue(value)) => (&**value as &dyn Any).downcast_ref(),
            _ => None,
        };
        found.ok_or_else(|| {
            EvalError::other(format!("expected {}, found {}", T::NAME, self.data_type()))
        })
    }
}
