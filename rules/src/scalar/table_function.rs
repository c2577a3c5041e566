//! Functions that give rows.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use planner_runtime::{ScalarField, ScalarRewriter};

use super::{DataType, EvalError, Expr, Value, Volatility};
use crate::{ColumnSet, List};

/// One way to call a [`TableFunction`]. Arguments are converted implicitly to the parameters' types.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TableSignature {
    parameters: Vec<DataType>,
    columns: Vec<(Arc<str>, DataType)>,
}

impl TableSignature {
    /// A signature from the types of the parameters, and the names and types of the columns. An only
    /// column that is named like its function takes the name of the call's alias.
    pub fn new<'a>(
        parameters: impl Into<Vec<DataType>>,
        columns: impl IntoIterator<Item = (&'a str, DataType)>,
    ) -> Self {
        let columns = columns.into_iter().map(|(name, own)| (name.into(), own));
        Self {
            parameters: parameters.into(),
            columns: columns.collect(),
        }
    }

    /// The types of the parameters.
    pub fn parameters(&self) -> &[DataType] {
        &self.parameters
    }

    /// The names and types of the columns.
    pub fn columns(&self) -> &[(Arc<str>, DataType)] {
        &self.columns
    }
}

type Rows = Box<dyn Iterator<Item = Result<Vec<Value>, EvalError>>>;
type Typing = dyn Fn(&[DataType]) -> Option<TableSignature> + Send + Sync;
type Body = dyn Fn(&[Value]) -> Result<Rows, EvalError> + Send + Sync;
type Estimate = dyn Fn(&[Option<Value>]) -> Option<f64> + Send + Sync;

#[derive(Clone)]
struct Definition {
    name: Box<str>,
    typing: Arc<Typing>,
    body: Arc<Body>,
    estimate: Option<Arc<Estimate>>,
    volatility: Volatility,
}

/// A function that gives rows, as `generate_series` does. A call with a NULL argument gives none.
/// Unless told otherwise it is immutable.
///
/// ```
/// use rules::scalar::{DataType, Expr, TableFunction, TableSignature, check};
///
/// let repeat = TableFunction::new(
///     "three_times",
///     |types| match *types {
///         [any] => Some(TableSignature::new([any], [("copy", any)])),
///         _ => None,
///     },
///     |args| Ok(std::iter::repeat_n(Ok(args.to_vec()), 3)),
/// )
/// .with_estimate(|_| Some(3.0));
/// let call = check::table_call(&repeat, vec![Expr::boolean(true)])?;
/// assert_eq!(call.signature().columns()[0].1, DataType::Boolean);
/// assert_eq!(call.invoke(&[true.into()])?.count(), 3);
/// # Ok::<(), rules::scalar::TypeError>(())
/// ```
#[derive(Clone)]
pub struct TableFunction(Arc<Definition>);

impl TableFunction {
    /// A function whose `signature` follows from the types of the arguments, if it takes those, and
    /// whose `rows` follow from their values. Rows are taken only as they are needed.
    ///
    /// An argument without a type of its own, such as a string literal, is offered as
    /// [`DataType::Null`] first.
    pub fn new<R>(
        name: &str,
        signature: impl Fn(&[DataType]) -> Option<TableSignature> + Send + Sync + 'static,
        rows: impl Fn(&[Value]) -> Result<R, EvalError> + Send + Sync + 'static,
    ) -> Self
    where
        R: Iterator<Item = Result<Vec<Value>, EvalError>> + 'static,
    {
        Self(Arc::new(Definition {
            name: name.into(),
            typing: Arc::new(signature),
            body: Arc::new(move |args| Ok(Box::new(rows(args)?) as Rows)),
            estimate: None,
            volatility: Volatility::Immutable,
        }))
    }

    /// Sets how many rows a call is expected to give, from those arguments that are known while
    /// planning. Without an answer it is 100.
    #[must_use]
    pub fn with_estimate(
        mut self,
        rows: impl Fn(&[Option<Value>]) -> Option<f64> + Send + Sync + 'static,
    ) -> Self {
        Arc::make_mut(&mut self.0).estimate = Some(Arc::new(rows));
        self
    }

    /// Sets the volatility.
    #[must_use]
    pub fn with_volatility(mut self, volatility: Volatility) -> Self {
        Arc::make_mut(&mut self.0).volatility = volatility;
        self
    }

    /// The name in SQL.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// When two calls with the same arguments give the same rows.
    pub fn volatility(&self) -> Volatility {
        self.0.volatility
    }

    /// How it is called with arguments of these types, if it can be.
    pub fn signature(&self, types: &[DataType]) -> Option<TableSignature> {
        (self.0.typing)(types).filter(|signature| signature.parameters.len() == types.len())
    }
}

impl fmt::Debug for TableFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A [`TableFunction`] with its arguments. Each call of a volatile function differs from every other.
#[derive(Clone)]
pub struct TableCall {
    function: TableFunction,
    /// Its address tells apart the calls of a volatile function.
    signature: Arc<TableSignature>,
    args: List<Expr>,
}

impl TableCall {
    /// A call whose arguments have the types of the parameters already.
    /// [`check::table_call`](super::check::table_call) sees to that.
    pub fn new(function: TableFunction, signature: TableSignature, args: Vec<Expr>) -> Self {
        Self {
            function,
            signature: Arc::new(signature),
            args: args.into(),
        }
    }

    /// The function.
    pub fn function(&self) -> &TableFunction {
        &self.function
    }

    /// The types of its parameters and columns.
    pub fn signature(&self) -> &TableSignature {
        &self.signature
    }

    /// The arguments.
    pub fn args(&self) -> &[Expr] {
        &self.args
    }

    /// The columns that the arguments read.
    pub fn columns(&self) -> ColumnSet {
        ColumnSet::union_of(self.args.iter().map(Expr::columns))
    }

    /// Whether the function or an argument is volatile.
    pub fn is_volatile(&self) -> bool {
        self.function.volatility() == Volatility::Volatile
            || self.args.iter().any(Expr::is_volatile)
    }

    /// The same call with each argument replaced by one of its type.
    #[must_use]
    pub fn map_exprs(&self, replacement: impl FnMut(&Expr) -> Expr) -> Self {
        Self {
            args: self.args.iter().map(replacement).collect(),
            ..self.clone()
        }
    }

    /// How many rows the function expects to give, if it says.
    pub fn estimate(&self) -> Option<f64> {
        let known = |arg: &Expr| arg.is_constant().then(|| arg.eval_constant().ok())?;
        let args: Vec<_> = self.args.iter().map(known).collect();
        if args.iter().flatten().any(Value::is_null) {
            return Some(0.0);
        }
        self.function.0.estimate.as_ref()?(&args).filter(|rows| *rows >= 0.0)
    }

    /// The rows for these values of the arguments, each with one value per column.
    pub fn invoke(
        &self,
        args: &[Value],
    ) -> Result<impl Iterator<Item = Result<Vec<Value>, EvalError>> + use<>, EvalError> {
        let rows = (!args.iter().any(Value::is_null)).then(|| (self.function.0.body)(args));
        let (function, width) = (self.function.clone(), self.signature.columns.len());
        let checked = move |row: Result<Vec<Value>, EvalError>| match row? {
            row if row.len() == width => Ok(row),
            row => Err(EvalError::other(format!(
                "{function:?} gave a row of {} values for {width} columns",
                row.len()
            ))),
        };
        Ok(rows.transpose()?.into_iter().flatten().map(checked))
    }
}

impl PartialEq for TableCall {
    fn eq(&self, other: &Self) -> bool {
        let has_same_signature = match self.function.volatility() {
            Volatility::Volatile => Arc::ptr_eq(&self.signature, &other.signature),
            _ => self.signature == other.signature,
        };
        Arc::ptr_eq(&self.function.0, &other.function.0)
            && has_same_signature
            && self.args == other.args
    }
}

impl Eq for TableCall {}

impl Hash for TableCall {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.function.name(), &self.args).hash(state);
    }
}

impl fmt::Debug for TableCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut call = f.debug_tuple(self.function.name());
        self.args
            .iter()
            .fold(&mut call, |call, arg| call.field(arg));
        call.finish()
    }
}

impl ScalarField for TableCall {
    fn rewrite_scalars(&self, rewriter: &mut ScalarRewriter<'_, '_>) -> Option<Self> {
        let new = self.map_exprs(|arg| rewriter.rewrite(arg).unwrap_or_else(|| arg.clone()));
        (new != *self).then_some(new)
    }
}
