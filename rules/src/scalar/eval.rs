//! Evaluates expressions.

use smallvec::SmallVec;

use super::letter_case::lowered;
use super::{CompareOp, Conjuncts, EvalError, Expr, ExprKind, Value, like};
use crate::ColumnId;

impl Expr {
    /// The value for one row, whose columns `row` gives.
    ///
    /// An input that decides an AND or an OR hides the errors of the others, so that the order of
    /// their inputs never matters. An IN list is searched by halves as far as it starts with
    /// literals in ascending order.
    pub fn eval(&self, row: &impl Fn(ColumnId) -> Value) -> Result<Value, EvalError> {
        match (self.kind(), self.inputs()) {
            (ExprKind::Column(id), _) => Ok(row(*id)),
            (ExprKind::Literal(value), _) => Ok(value.clone()),
            (ExprKind::And, inputs) => decide(false, inputs, |input| input.eval(row)),
            (ExprKind::Or, inputs) => decide(true, inputs, |input| input.eval(row)),
            (ExprKind::Case, inputs) => case(inputs, row),
            (ExprKind::Coalesce, inputs) => coalesce(inputs, row),
            (ExprKind::InList, [value, items @ ..]) => {
                in_list(value, items.split_at(self.sorted_items()), row)
            }
            (ExprKind::Call(_), inputs) => self.call(inputs, row),
            (_, [input]) => self.unary(&input.eval(row)?),
            (_, [left, right]) => self.binary(&left.eval(row)?, &right.eval(row)?),
            _ => Err(self.malformed()),
        }
    }

    /// The value of an expression that reads no column.
    pub fn eval_constant(&self) -> Result<Value, EvalError> {
        if !self.columns().is_empty() {
            return Err(EvalError::other(format!("{self:?} is not a constant")));
        }
        self.eval(&|_| Value::Null)
    }

    fn call(&self, args: &[Self], row: &impl Fn(ColumnId) -> Value) -> Result<Value, EvalError> {
        let ExprKind::Call(function) = self.kind() else {
            return Err(self.malformed());
        };
        let mut values = SmallVec::<[Value; 3]>::new();
        for arg in args {
            values.push(arg.eval(row)?);
        }
        function.invoke(&values, self.data_type())
    }

    fn unary(&self, input: &Value) -> Result<Value, EvalError> {
        match self.kind() {
            ExprKind::Not => Ok(input.as_bool().map(|value| !value).into()),
            ExprKind::Is(test) => Ok(test.holds(input).into()),
            ExprKind::Negate => input.negate(self.data_type()),
            ExprKind::Cast => input.cast(self.data_type()),
            _ => Err(self.malformed()),
        }
    }

    fn binary(&self, left: &Value, right: &Value) -> Result<Value, EvalError> {
        match self.kind() {
            ExprKind::Compare(op) => Ok(op.apply(left, right)),
            ExprKind::IsDistinctFrom => Ok((left != right).into()),
            ExprKind::IsNotDistinctFrom => Ok((left == right).into()),
            ExprKind::Arithmetic(op) => op.apply(left, right, self.data_type()),
            ExprKind::Like { ignore_case } => match left.as_text().zip(right.as_text()) {
                Some((text, pattern)) if *ignore_case => {
                    like::matches(&lowered(text), &lowered(pattern)).map(Value::Boolean)
                }
                Some((text, pattern)) => like::matches(text, pattern).map(Value::Boolean),
                None => Ok(Value::Null),
            },
            _ => Err(self.malformed()),
        }
    }

    fn malformed(&self) -> EvalError {
        EvalError::other(format!(
            "{:?} cannot have {} inputs",
            self.kind(),
            self.inputs().len()
        ))
    }
}

impl CompareOp {
    /// Computes `left op right`.
    #[inline]
    pub fn apply(self, left: &Value, right: &Value) -> Value {
        if left.is_null() || right.is_null() {
            Value::Null
        } else {
            self.holds(left.cmp(right)).into()
        }
    }
}

impl Conjuncts {
    /// Whether every condition is true of the row. One that is not hides the others' errors.
    pub fn holds(&self, row: &impl Fn(ColumnId) -> Value) -> Result<bool, EvalError> {
        let is_true = |item: &Expr| Ok((item.eval(row)?.as_bool() == Some(true)).into());
        Ok(decide(false, self, is_true)?.as_bool() == Some(true))
    }
}

/// Three-valued OR if `decisive` is true, and AND if it is false.
fn decide<'e>(
    decisive: bool,
    inputs: impl IntoIterator<Item = &'e Expr>,
    eval: impl Fn(&Expr) -> Result<Value, EvalError>,
) -> Result<Value, EvalError> {
    let mut outcome = Ok(Value::Boolean(!decisive));
    for input in inputs {
        match eval(input) {
            Ok(Value::Boolean(value)) if value == decisive => return Ok(decisive.into()),
            Ok(Value::Boolean(_)) => {}
            undecided if outcome.is_ok() => outcome = undecided,
            _ => {}
        }
    }
    outcome
}

/// See [`Expr::sorted_items`].
pub(super) fn count_sorted_items(inputs: &[Expr]) -> u32 {
    let mut previous = None;
    let literals = inputs.iter().skip(1).map_while(Expr::as_literal);
    let sorted = literals.take_while(|&item| previous.replace(item) <= Some(item));
    sorted.count().try_into().unwrap_or(0)
}

fn in_list(
    value: &Expr,
    (sorted, others): (&[Expr], &[Expr]),
    row: &impl Fn(ColumnId) -> Value,
) -> Result<Value, EvalError> {
    let value = value.eval(row)?;
    // Two of the sorted items decide for all: the first that is not less, and the last, as NULL is.
    let nearest = sorted.partition_point(|item| item.as_literal() < Some(&value));
    let items = sorted
        .get(nearest)
        .into_iter()
        .chain(sorted.last())
        .chain(others);
    decide(true, items, |item| {
        Ok(CompareOp::Eq.apply(&value, &item.eval(row)?))
    })
}

fn case(inputs: &[Expr], row: &impl Fn(ColumnId) -> Value) -> Result<Value, EvalError> {
    for branch in inputs.chunks(2) {
        match branch {
            [condition, _] if condition.eval(row)?.as_bool() != Some(true) => {}
            [.., result] => return result.eval(row),
            [] => {}
        }
    }
    Ok(Value::Null)
}

fn coalesce(inputs: &[Expr], row: &impl Fn(ColumnId) -> Value) -> Result<Value, EvalError> {
    for input in inputs {
        let value = input.eval(row)?;
        if !value.is_null() {
            return Ok(value);
        }
    }
    Ok(Value::Null)
}
