//! Where equal values can stand for each other.

use planner_runtime::{Cx, FieldIdentity};

use super::{ArithmeticOp, DataType, Expr, ExprKind, Value};
use crate::{ColumnSet, List};

/// Says where equal values can be told apart. `1 month` equals `30 days`, `0.0` equals `-0.0` and
/// `1.0` equals `1.00`, but a cast to text shows each pair's two *spellings*. A rule asks this
/// before it merges equal values, or puts one for another.
///
/// Register it with [`PlannerBuilder::context`](planner_runtime::PlannerBuilder::context) or
/// [`Cx::set_context`] to answer for your own types. A function answers with
/// [`respecting_equality`](super::Function::respecting_equality).
///
/// ```
/// use rules::scalar::{DataType, Equality, Expr};
///
/// const UUID: DataType = DataType::Opaque(1);
/// let planner = rules::planner().context(Equality::default().with_identity(UUID)).build()?;
/// let cx = planner.context();
/// let equality = Equality::of(&cx);
/// assert!(equality.is_identity(UUID) && !equality.is_identity(DataType::Opaque(2)));
///
/// let rate = rules::columns(&cx).fresh("rate", DataType::DECIMAL);
/// let (merged, rate) = (rules::ColumnSet::single(rate), rules::columns(&cx).expr(rate));
/// assert!(equality.is_respected_by([&rate.clone().cast(DataType::Double)], &merged));
/// assert!(!equality.is_respected_by([&rate.cast(DataType::TEXT)], &merged));
/// # Ok::<(), planner_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Equality {
    identities: Vec<DataType>,
}

/// How alike two values are sure to be.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    Identical,
    Equal,
    Unrelated,
}

impl Equality {
    /// The one that is registered with `cx` or its planner, or else the default.
    pub fn of(cx: &Cx) -> &Self {
        static STANDARD: Equality = Equality {
            identities: Vec::new(),
        };
        cx.context().unwrap_or(&STANDARD)
    }

    /// Promises that the values of the type can be compared, and that equal ones are identical.
    #[must_use]
    pub fn with_identity(mut self, data_type: DataType) -> Self {
        self.identities.push(data_type);
        self
    }

    /// Whether equal values of the type are identical. By default they are, except for doubles,
    /// intervals, decimals without a scale, opaque types, custom types that
    /// [do not say so](super::CustomValue::IS_IDENTITY), and arrays of those.
    pub fn is_identity(&self, data_type: DataType) -> bool {
        let by_default = match data_type {
            DataType::Double
            | DataType::Decimal(None)
            | DataType::Interval
            | DataType::Opaque(_) => false,
            DataType::Array(array) => self.is_identity(array.element()),
            DataType::Custom(custom) => custom.is_identity(),
            _ => true,
        };
        by_default || self.identities.contains(&data_type)
    }

    /// Whether each expression gives equal results on two rows that are equal in the columns
    /// `merged`, and identical in the others. Volatility is not considered.
    pub fn is_respected_by<'a>(
        &self,
        exprs: impl IntoIterator<Item = &'a Expr>,
        merged: &ColumnSet,
    ) -> bool {
        let mut exprs = exprs.into_iter();
        exprs.all(|expr| self.likeness(expr, merged) <= Likeness::Equal)
    }

    /// Like [`is_respected_by`](Self::is_respected_by), for results that are identical. `rate + 1`
    /// respects equality, but its scale shows that of `rate`.
    pub fn hides_spelling<'a>(
        &self,
        exprs: impl IntoIterator<Item = &'a Expr>,
        merged: &ColumnSet,
    ) -> bool {
        let mut exprs = exprs.into_iter();
        exprs.all(|expr| self.likeness(expr, merged) == Likeness::Identical)
    }

    fn likeness(&self, expr: &Expr, merged: &ColumnSet) -> Likeness {
        if expr.columns().is_disjoint(merged) {
            return Likeness::Identical;
        }
        let inputs = expr.inputs().iter();
        match inputs.map(|input| self.likeness(input, merged)).max() {
            Some(Likeness::Equal) if !keeps_equal(expr, merged) => Likeness::Unrelated,
            None | Some(Likeness::Equal) if self.is_identity(expr.data_type()) => {
                Likeness::Identical
            }
            of_inputs => of_inputs.unwrap_or(Likeness::Equal),
        }
    }
}

/// Whether the top operation gives equal results for equal inputs.
fn keeps_equal(expr: &Expr, merged: &ColumnSet) -> bool {
    let (result, inputs) = (expr.data_type(), expr.inputs());
    match expr.kind() {
        ExprKind::Call(function) => function.respects_equality(),
        ExprKind::Cast => result.is_numeric() && inputs[0].data_type().is_numeric(),
        ExprKind::Arithmetic(op) => match (op, result) {
            // A quotient has at least the scale of its operands, and is rounded there.
            (ArithmeticOp::Divide, DataType::Decimal(_)) => false,
            // A host engine may divide by zero, which gives an infinity of that sign.
            (ArithmeticOp::Divide, DataType::Double) => inputs[1].columns().is_disjoint(merged),
            (ArithmeticOp::Add | ArithmeticOp::Subtract, DataType::Interval) => true,
            _ => result.is_numeric(),
        },
        ExprKind::Like { .. } => false,
        ExprKind::Negate => !matches!(result, DataType::Opaque(_)),
        ExprKind::Column(_)
        | ExprKind::Literal(_)
        | ExprKind::And
        | ExprKind::Or
        | ExprKind::Not
        | ExprKind::Compare(_)
        | ExprKind::Is(_)
        | ExprKind::IsDistinctFrom
        | ExprKind::IsNotDistinctFrom
        | ExprKind::Case
        | ExprKind::Coalesce
        | ExprKind::InList => true,
    }
}

impl FieldIdentity for Value {
    fn is_identical_to(&self, other: &Self) -> bool {
        self.is_identical(other)
    }
}

impl<T: FieldIdentity> FieldIdentity for List<T> {
    fn is_identical_to(&self, other: &Self) -> bool {
        std::ptr::eq::<[T]>(&**self, &**other)
            || self.iter().zip(other).all(|(a, b)| a.is_identical_to(b))
    }
}
