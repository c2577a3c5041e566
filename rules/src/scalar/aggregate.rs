//! Aggregate functions and their calls.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{DataType, EvalError, Expr, Signature, Value, Volatility};
use crate::List;

/// A function of a group of rows. The built-in ones skip NULLs, and give NULL if nothing is left,
/// but for `Count`, which gives zero.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AggregateFunction {
    /// The number of rows in which no argument is NULL. Without arguments it is `count(*)`.
    Count,
    /// `sum`: a `BIGINT` for narrower integers, and a `DECIMAL` for `BIGINT`.
    Sum,
    /// `avg`: a `DECIMAL` for integers.
    Avg,
    /// `min`
    Min,
    /// `max`
    Max,
    /// `any_value`: some value that is not NULL.
    AnyValue,
    /// `bool_and`
    BoolAnd,
    /// `bool_or`
    BoolOr,
    /// `bit_and`
    BitAnd,
    /// `bit_or`
    BitOr,
    /// `bit_xor`
    BitXor,
    /// `var_pop`
    VarPop,
    /// `var_samp`
    VarSamp,
    /// `stddev_pop`
    StddevPop,
    /// `stddev_samp`
    StddevSamp,
    /// A user's or a host engine's function. Rules assume nothing of it.
    Custom(CustomAggregate),
}

impl AggregateFunction {
    /// The name in SQL.
    pub fn name(&self) -> &str {
        match self {
            Self::Count => "count",
            Self::Sum => "sum",
            Self::Avg => "avg",
            Self::Min => "min",
            Self::Max => "max",
            Self::AnyValue => "any_value",
            Self::BoolAnd => "bool_and",
            Self::BoolOr => "bool_or",
            Self::BitAnd => "bit_and",
            Self::BitOr => "bit_or",
            Self::BitXor => "bit_xor",
            Self::VarPop => "var_pop",
            Self::VarSamp => "var_samp",
            Self::StddevPop => "stddev_pop",
            Self::StddevSamp => "stddev_samp",
            Self::Custom(custom) => &custom.name,
        }
    }

    /// Whether repeating a row never changes the result.
    pub fn ignores_duplicates(&self) -> bool {
        use AggregateFunction::{AnyValue, BitAnd, BitOr, BoolAnd, BoolOr, Max, Min};
        matches!(
            self,
            Min | Max | AnyValue | BoolAnd | BoolOr | BitAnd | BitOr
        )
    }

    /// Whether a row in which an argument is NULL never changes the result.
    pub fn skips_nulls(&self) -> bool {
        !matches!(self, Self::Custom(_))
    }

    /// The result for no rows, if it is known.
    pub fn empty_value(&self) -> Option<Value> {
        match self {
            Self::Count => Some(Value::Int(0)),
            Self::Custom(custom) if custom.volatility != Volatility::Immutable => None,
            Self::Custom(custom) => custom.start.as_ref()?().finish().ok(),
            _ => Some(Value::Null),
        }
    }
}

/// The state of one aggregate call over one group.
pub trait Accumulator {
    /// Takes in the arguments of one row, which may be NULL.
    fn add(&mut self, args: &[Value]) -> Result<(), EvalError>;

    /// The result for the rows so far. More may be added afterwards.
    fn finish(&self) -> Result<Value, EvalError>;

    /// The rows so far, summed up for [`merge`](Self::merge). Without a state, a window frame that
    /// slides is computed anew for each row.
    fn state(&self) -> Option<Vec<Value>> {
        None
    }

    /// Takes in later rows, as the [`state`](Self::state) of another accumulator of the same call.
    fn merge(&mut self, _state: &[Value]) -> Result<(), EvalError> {
        Err(cannot_merge())
    }

    /// About how many bytes it keeps of the rows so far, for limits on memory. It is asked after
    /// each row, so it should be a running total.
    fn heap_bytes(&self) -> usize {
        0
    }
}

pub(super) fn cannot_merge() -> EvalError {
    EvalError::other("the aggregate cannot merge this state")
}

type Start = Arc<dyn Fn() -> Box<dyn Accumulator> + Send + Sync>;

/// An aggregate function that is not built in.
#[derive(Clone)]
pub struct CustomAggregate {
    name: Arc<str>,
    volatility: Volatility,
    handle: Option<u64>,
    ignores_order: bool,
    pub(super) signatures: Arc<[Signature]>,
    pub(super) start: Option<Start>,
}

impl CustomAggregate {
    /// An immutable function. `start` makes the accumulator for each group.
    pub fn new<A: Accumulator + 'static>(
        name: &str,
        signatures: impl Into<Vec<Signature>>,
        start: impl Fn() -> A + Send + Sync + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            volatility: Volatility::Immutable,
            handle: None,
            ignores_order: false,
            signatures: signatures.into().into(),
            start: Some(Arc::new(move || Box::new(start()))),
        }
    }

    /// A function that only a host engine can evaluate, and finds again by `handle`.
    pub fn opaque(name: &str, handle: u64, volatility: Volatility) -> Self {
        let signatures = Arc::default();
        Self {
            name: name.into(),
            volatility,
            handle: Some(handle),
            ignores_order: false,
            signatures,
            start: None,
        }
    }

    /// Sets the volatility.
    pub fn with_volatility(self, volatility: Volatility) -> Self {
        Self { volatility, ..self }
    }

    /// Promises that the order of the rows does not matter, so that they need not be sorted.
    pub fn ignoring_order(self) -> Self {
        Self {
            ignores_order: true,
            ..self
        }
    }

    /// Whether the order of the rows is sure not to matter.
    pub fn ignores_order(&self) -> bool {
        self.ignores_order
    }

    /// When two calls over the same rows give the same result.
    pub fn volatility(&self) -> Volatility {
        self.volatility
    }

    /// The host engine's handle, if the function is [opaque](Self::opaque).
    pub fn handle(&self) -> Option<u64> {
        self.handle
    }
}

impl PartialEq for CustomAggregate {
    fn eq(&self, other: &Self) -> bool {
        match (&self.start, &other.start) {
            (Some(a), Some(b)) => Arc::ptr_eq(a, b) && self.name == other.name,
            _ => (&self.name, self.handle) == (&other.name, other.handle),
        }
    }
}

impl Eq for CustomAggregate {}

impl Hash for CustomAggregate {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (&self.name, self.handle).hash(state);
    }
}

impl fmt::Debug for CustomAggregate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

/// `function([DISTINCT] args) [FILTER (WHERE filter)]`.
#[derive(Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct AggregateCall {
    /// The function.
    pub function: AggregateFunction,
    /// Its arguments, evaluated on each row that passes the filter.
    pub args: List<Expr>,
    /// Whether equal arguments count once.
    pub distinct: bool,
    /// Which rows count; all, if `None`.
    pub filter: Option<Expr>,
    /// The type of the result.
    pub data_type: DataType,
}

impl AggregateCall {
    /// A call from its parts, unchecked.
    pub fn new(
        function: AggregateFunction,
        args: impl IntoIterator<Item = Expr>,
        data_type: DataType,
    ) -> Self {
        Self {
            function,
            args: args.into_iter().collect(),
            distinct: false,
            filter: None,
            data_type,
        }
    }

    /// `count(*)`.
    pub fn count_rows() -> Self {
        Self::new(AggregateFunction::Count, [], DataType::BigInt)
    }

    /// Sets whether equal arguments count once.
    pub fn with_distinct(self, distinct: bool) -> Self {
        Self { distinct, ..self }
    }

    /// Sets which rows count.
    pub fn with_filter(self, filter: Option<Expr>) -> Self {
        Self { filter, ..self }
    }

    /// The arguments, then the filter.
    pub fn exprs(&self) -> impl Iterator<Item = &Expr> {
        self.args.iter().chain(&self.filter)
    }

    /// Replaces the arguments and the filter.
    pub fn map_exprs(&self, mut map: impl FnMut(&Expr) -> Expr) -> Self {
        let args = self.args.iter().map(&mut map).collect();
        Self {
            function: self.function.clone(),
            args,
            filter: self.filter.as_ref().map(map),
            ..*self
        }
    }

    /// Whether two evaluations over the same rows can differ.
    pub fn is_volatile(&self) -> bool {
        self.exprs().any(Expr::is_volatile)
            || matches!(&self.function, AggregateFunction::Custom(custom)
                if custom.volatility == Volatility::Volatile)
    }
}
