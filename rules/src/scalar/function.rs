//! Scalar functions: built in, a user's, or known only to a host engine.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use super::footprint::check_growth;
use super::{DataType, EvalError, Expr, Value};

/// When two calls with the same arguments give the same result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Volatility {
    /// Always, so that a call on constants may be evaluated while planning.
    Immutable,
    /// Within one execution of a query.
    Stable,
    /// Not even then. A call is never duplicated, shared or moved to where it sees other rows.
    Volatile,
}

/// One way to call a function. Arguments are converted implicitly to the parameters' types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub(super) parameters: Vec<DataType>,
    pub(super) result: DataType,
    pub(super) computed: Option<Computed>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Computed(pub fn(&[DataType]) -> Option<Signature>);

impl PartialEq for Computed {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::fn_addr_eq(self.0, other.0)
    }
}

impl Eq for Computed {}

impl Signature {
    /// A signature from the types of the parameters and of the result.
    pub fn new(parameters: impl Into<Vec<DataType>>, result: DataType) -> Self {
        Self {
            parameters: parameters.into(),
            result,
            computed: None,
        }
    }

    /// A signature that is made for the types of the arguments, as that of `array_agg` is. A string
    /// literal has no type yet, and is given as [`DataType::Null`].
    pub fn computed(signature: fn(&[DataType]) -> Option<Self>) -> Self {
        Self {
            computed: Some(Computed(signature)),
            ..Self::new([], DataType::Null)
        }
    }
}

pub(super) type Body = Arc<dyn Fn(&[Value], DataType) -> Result<Value, EvalError> + Send + Sync>;

/// How the types of a call are found.
#[derive(Clone)]
pub(super) enum Typing {
    /// The first signature that the arguments fit.
    Overloads(Vec<Signature>),
    /// A signature made for the types of the arguments.
    Generic(fn(&[Expr]) -> Option<Signature>),
}

#[derive(Clone)]
struct Definition {
    name: Box<str>,
    typing: Typing,
    volatility: Volatility,
    strict: bool,
    may_fail: bool,
    respects_equality: bool,
    is_growing: bool,
    selectivity: Option<f64>,
    body: Option<Body>,
    handle: Option<u64>,
}

/// A scalar function. Unless told otherwise it is immutable, is strict, and may fail.
///
/// ```
/// use rules::scalar::{DataType, Function, Signature, Value};
///
/// let is_even = Function::new(
///     "is_even",
///     [Signature::new([DataType::BigInt], DataType::Boolean)],
///     |args| Ok(args[0].as_int().map(|n| n % 2 == 0).into()),
/// )
/// .never_failing();
/// assert_eq!(is_even.invoke(&[4.into()], DataType::Boolean), Ok(Value::Boolean(true)));
/// ```
#[derive(Clone)]
pub struct Function {
    definition: Arc<Definition>,
    /// Tells apart the calls of a volatile function. It is not hashed, so runs stay repeatable.
    call_site: u64,
}

impl Function {
    /// A function that `body` computes, for arguments that fit one of the signatures.
    pub fn new(
        name: &str,
        signatures: impl Into<Vec<Signature>>,
        body: impl Fn(&[Value]) -> Result<Value, EvalError> + Send + Sync + 'static,
    ) -> Self {
        let typing = Typing::Overloads(signatures.into());
        Self::define(name, typing, Some(Arc::new(move |args, _| body(args))))
    }

    /// A function that only a host engine can evaluate, and finds again by `handle`. It is not
    /// strict. Those with the same name and handle are equal, unless they are volatile.
    pub fn opaque(name: &str, handle: u64, volatility: Volatility) -> Self {
        Self::define(name, Typing::Overloads(Vec::new()), None)
            .edit(|definition| definition.handle = Some(handle))
            .with_volatility(volatility)
            .with_strictness(false)
            .at_new_call_site()
    }

    /// Sets the volatility.
    pub fn with_volatility(self, volatility: Volatility) -> Self {
        self.edit(|definition| definition.volatility = volatility)
    }

    /// Sets whether the function [is strict](Self::is_strict).
    pub fn with_strictness(self, strict: bool) -> Self {
        self.edit(|definition| definition.strict = strict)
    }

    /// Promises that no arguments make the function fail.
    pub fn never_failing(self) -> Self {
        self.edit(|definition| definition.may_fail = false)
    }

    /// Promises that equal arguments give equal results, even where they are
    /// [not identical](super::Equality). `abs` keeps this promise, and a cast to text does not.
    pub fn respecting_equality(self) -> Self {
        self.edit(|definition| definition.respects_equality = true)
    }

    /// Sets the share of rows for which a boolean function is taken to be true, where no sample
    /// shows it. Without one, that is half.
    pub fn with_selectivity(self, share: f64) -> Self {
        self.edit(|definition| definition.selectivity = Some(share).filter(|own| *own >= 0.0))
    }

    pub(crate) fn selectivity(&self) -> Option<f64> {
        self.definition.selectivity
    }

    /// The name in SQL.
    pub fn name(&self) -> &str {
        &self.definition.name
    }

    /// When two calls with the same arguments give the same result.
    pub fn volatility(&self) -> Volatility {
        self.definition.volatility
    }

    /// Whether the result is NULL, without running the body, whenever an argument is.
    pub fn is_strict(&self) -> bool {
        self.definition.strict
    }

    /// Whether some arguments make it fail.
    pub fn may_fail(&self) -> bool {
        self.definition.may_fail
    }

    /// Whether equal arguments are sure to give equal results.
    pub fn respects_equality(&self) -> bool {
        self.definition.respects_equality
    }

    /// The host engine's handle, if the function is [opaque](Self::opaque).
    pub fn handle(&self) -> Option<u64> {
        self.definition.handle
    }

    /// Computes the result of a call that has the type `result`.
    pub fn invoke(&self, args: &[Value], result: DataType) -> Result<Value, EvalError> {
        if self.is_strict() && args.iter().any(Value::is_null) {
            return Ok(Value::Null);
        }
        if self.definition.is_growing {
            check_growth(1, Value::footprint_of(args))?;
        }
        match &self.definition.body {
            Some(body) => body(args, result),
            None => Err(EvalError::other(format!(
                "only the host engine can evaluate {self:?}"
            ))),
        }
    }

    pub(super) fn define(name: &str, typing: Typing, body: Option<Body>) -> Self {
        let definition = Definition {
            name: name.into(),
            typing,
            volatility: Volatility::Immutable,
            strict: true,
            may_fail: true,
            respects_equality: false,
            is_growing: false,
            selectivity: None,
            body,
            handle: None,
        };
        Self {
            definition: Arc::new(definition),
            call_site: 0,
        }
    }

    /// Marks a function whose result can be as large as all its arguments together. Running out of
    /// room is no failure in the sense of [`may_fail`](Self::may_fail).
    pub(super) fn growing(self) -> Self {
        self.edit(|definition| definition.is_growing = true)
    }

    pub(super) fn typing(&self) -> &Typing {
        &self.definition.typing
    }

    /// For a volatile function, a copy that equals no other.
    pub(super) fn at_new_call_site(mut self) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        if self.volatility() == Volatility::Volatile {
            self.call_site = NEXT.fetch_add(1, Ordering::Relaxed);
        }
        self
    }

    fn edit(mut self, change: impl FnOnce(&mut Definition)) -> Self {
        change(Arc::make_mut(&mut self.definition));
        self
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        let same_opaque = || {
            self.handle().is_some()
                && (self.handle(), self.name()) == (other.handle(), other.name())
        };
        self.call_site == other.call_site
            && (Arc::ptr_eq(&self.definition, &other.definition) || same_opaque())
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.name(), self.handle()).hash(state);
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
