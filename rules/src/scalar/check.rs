//! Constructors that check types and add implicit casts, as PostgreSQL does.
//!
//! A string literal has no type of its own until it meets one: beside a date, `'2024-01-31'` is
//! read as a date.
//!
//! ```
//! use rules::scalar::{ArithmeticOp, DataType, Expr, check};
//!
//! let sum = check::arithmetic(ArithmeticOp::Add, Expr::literal(1), Expr::literal(0.5))?;
//! assert_eq!(sum.data_type(), DataType::Double);
//! assert!(check::negate(Expr::boolean(true)).is_err());
//! # Ok::<(), rules::scalar::TypeError>(())
//! ```

mod calls;
mod table_call;

pub use calls::{aggregate, call, frame, window};
pub use table_call::table_call;

use super::cast::is_castable;
use super::{
    ArithmeticOp, CompareOp, DataType, Expr, ExprKind, Functions, IsTest, TypeError, Value,
};

type Checked<T = Expr> = Result<T, TypeError>;

/// Converts implicitly. A length or a precision is dropped without a cast.
pub fn coerce(expr: Expr, target: DataType) -> Checked {
    let found = expr.data_type();
    if found.base() == target {
        Ok(expr)
    } else if converts(&expr, target.base()) {
        cast(expr, target)
    } else {
        Err(TypeError::Expected {
            expected: target,
            found,
        })
    }
}

/// Checks that the expression is a boolean.
pub fn condition(expr: Expr) -> Checked {
    coerce(expr, DataType::Boolean)
}

/// `CAST(expr AS target)`. A literal is converted at once.
pub fn cast(expr: Expr, target: DataType) -> Checked {
    if !is_castable(expr.data_type(), target) {
        return Err(TypeError::Cast(expr.data_type(), target));
    }
    match expr.as_literal().map(|value| value.cast(target)) {
        Some(Ok(value)) => Ok(Expr::typed_literal(value, target)),
        Some(Err(error)) if is_untyped(&expr) => Err(error.into()),
        _ => within_depth(expr.cast(target)),
    }
}

/// The type to which all the expressions convert implicitly.
pub fn common_type(exprs: &[Expr]) -> Checked<DataType> {
    let mut typed = exprs
        .iter()
        .filter(|expr| !is_untyped(expr))
        .map(Expr::data_type);
    let common = typed.try_fold(DataType::Null, |common, next| {
        common.common(next).ok_or(TypeError::Mismatch(common, next))
    })?;
    let has_string = exprs
        .iter()
        .any(|expr| is_untyped(expr) && expr.data_type().is_text());
    Ok(match common {
        DataType::Null if has_string => DataType::TEXT,
        // A string must not be cut or rounded to fit the others.
        _ if has_string => common.base(),
        _ => common,
    })
}

/// `a AND b AND ...`.
pub fn and(inputs: Vec<Expr>) -> Checked {
    within_depth(Expr::and(conditions(inputs)?))
}

/// `a OR b OR ...`.
pub fn or(inputs: Vec<Expr>) -> Checked {
    within_depth(Expr::or(conditions(inputs)?))
}

/// `NOT expr`.
pub fn not(expr: Expr) -> Checked {
    within_depth(condition(expr)?.negated())
}

/// `expr IS ...`.
pub fn is(expr: Expr, test: IsTest) -> Checked {
    let any_type = matches!(test, IsTest::Null | IsTest::NotNull);
    within_depth(if any_type { expr } else { condition(expr)? }.is(test))
}

/// Converts two expressions so that they can be compared.
pub fn comparable(left: Expr, right: Expr) -> Checked<(Expr, Expr)> {
    let both = [left, right];
    let common = common_type(&both)?;
    let [left, right] = both;
    Ok((fit(left, common)?, fit(right, common)?))
}

/// `left op right`.
pub fn compare(op: CompareOp, left: Expr, right: Expr) -> Checked {
    comparison(ExprKind::Compare(op), vec![left, right])
}

/// `left IS DISTINCT FROM right`.
pub fn distinct_from(left: Expr, right: Expr) -> Checked {
    comparison(ExprKind::IsDistinctFrom, vec![left, right])
}

/// `left IS NOT DISTINCT FROM right`.
pub fn not_distinct_from(left: Expr, right: Expr) -> Checked {
    comparison(ExprKind::IsNotDistinctFrom, vec![left, right])
}

/// `expr IN (items)`, which is `FALSE` without items.
pub fn in_list(expr: Expr, mut items: Vec<Expr>) -> Checked {
    if items.is_empty() {
        return Ok(Expr::boolean(false));
    }
    items.insert(0, expr);
    comparison(ExprKind::InList, items)
}

/// `left op right`.
pub fn arithmetic(op: ArithmeticOp, left: Expr, right: Expr) -> Checked {
    let args = [left, right];
    let [left_type, right_type, result] = match common_type(&args) {
        Ok(DataType::Null) => [DataType::Integer; 3],
        Ok(common) if common.is_numeric() => [common.base(); 3],
        _ => time_arithmetic(op, &args).ok_or_else(|| undefined(op.symbol(), &args))?,
    };
    let [left, right] = args;
    let inputs = [fit(left, left_type)?, fit(right, right_type)?];
    within_depth(Expr::new(ExprKind::Arithmetic(op), inputs, result))
}

/// The types of the inputs and of the result of an operation on dates, times and intervals.
fn time_arithmetic(op: ArithmeticOp, [left, right]: &[Expr; 2]) -> Option<[DataType; 3]> {
    use DataType::{BigInt, Date, Double, Integer, Interval, Timestamp};
    let forms: &[[DataType; 3]] = match op {
        ArithmeticOp::Add => &[
            [Interval, Interval, Interval],
            [Timestamp, Interval, Timestamp],
            [Interval, Timestamp, Timestamp],
            [Date, BigInt, Date],
            [BigInt, Date, Date],
        ],
        ArithmeticOp::Subtract => &[
            [Date, Date, Integer],
            [Date, BigInt, Date],
            [Timestamp, Timestamp, Interval],
            [Timestamp, Interval, Timestamp],
            [Interval, Interval, Interval],
        ],
        ArithmeticOp::Multiply => &[[Interval, Double, Interval], [Double, Interval, Interval]],
        ArithmeticOp::Divide => &[[Interval, Double, Interval]],
        ArithmeticOp::Remainder => &[],
    };
    let fits = |arg: &Expr, target| converts(arg, target) && coerce(arg.clone(), target).is_ok();
    forms
        .iter()
        .copied()
        .find(|form| fits(left, form[0]) && fits(right, form[1]))
}

/// `-expr`.
pub fn negate(expr: Expr) -> Checked {
    let data_type = expr.data_type();
    if !(data_type.is_numeric() || matches!(data_type, DataType::Interval | DataType::Null)) {
        return Err(undefined("-", &[expr]));
    }
    within_depth(Expr::new(ExprKind::Negate, [expr], data_type))
}

/// `CASE WHEN condition THEN result ... ELSE otherwise END`.
pub fn case(branches: Vec<(Expr, Expr)>, otherwise: Option<Expr>) -> Checked {
    let (tests, mut results): (Vec<_>, Vec<_>) = branches.into_iter().unzip();
    results.push(otherwise.unwrap_or_else(|| Expr::null(DataType::Null)));
    let (results, data_type) = unify(results)?;
    let mut tests = conditions(tests)?.into_iter();
    let inputs = results
        .into_iter()
        .flat_map(|result| tests.next().into_iter().chain([result]));
    within_depth(Expr::new(ExprKind::Case, inputs, data_type))
}

/// `coalesce(inputs)`.
pub fn coalesce(inputs: Vec<Expr>) -> Checked {
    if inputs.is_empty() {
        return Err(undefined("coalesce", &[]));
    }
    let (inputs, data_type) = unify(inputs)?;
    within_depth(Expr::new(ExprKind::Coalesce, inputs, data_type))
}

/// `nullif(left, right)`.
pub fn nullif(left: Expr, right: Expr) -> Checked {
    let function = Functions::builtin()
        .scalar("nullif")
        .expect("nullif is built in");
    call(function, vec![left, right])
}

/// `expr LIKE pattern`, or `ILIKE`. Without an `escape` character, it is the backslash.
pub fn like(expr: Expr, pattern: Expr, ignore_case: bool, escape: Option<char>) -> Checked {
    let args = [expr, pattern];
    if !args.iter().all(|arg| converts(arg, DataType::TEXT)) {
        return Err(undefined("LIKE", &args));
    }
    let [expr, mut pattern] = args;
    if let Some(escape) = escape.filter(|escape| *escape != '\\') {
        let function = Functions::builtin()
            .scalar("like_escape")
            .expect("like_escape is built in");
        pattern = call(function, vec![pattern, Expr::literal(escape.to_string())])?;
        if pattern.is_constant() {
            pattern = Expr::typed_literal(pattern.eval_constant()?, DataType::TEXT);
        }
    }
    let inputs = [fit(expr, DataType::TEXT)?, fit(pattern, DataType::TEXT)?];
    within_depth(Expr::new(
        ExprKind::Like { ignore_case },
        inputs,
        DataType::Boolean,
    ))
}

pub(super) fn is_untyped(expr: &Expr) -> bool {
    expr.data_type() == DataType::Null
        || (expr.data_type() == DataType::TEXT && matches!(expr.as_literal(), Some(Value::Text(_))))
}

/// Its type, which a string literal does not have yet.
fn known_type(expr: &Expr) -> DataType {
    match is_untyped(expr) {
        true => DataType::Null,
        false => expr.data_type(),
    }
}

fn converts(expr: &Expr, target: DataType) -> bool {
    is_untyped(expr) || expr.data_type().common(target) == Some(target)
}

/// Like [`coerce`], but leaves a narrower integer bare, where a cast would only hide a column.
fn fit(expr: Expr, target: DataType) -> Checked {
    let is_bare = target.includes(expr.data_type()) && expr.data_type() != DataType::Null;
    if is_bare {
        Ok(expr)
    } else {
        coerce(expr, target)
    }
}

fn unify(exprs: Vec<Expr>) -> Checked<(Vec<Expr>, DataType)> {
    let common = common_type(&exprs)?;
    let exprs = exprs.into_iter().map(|expr| fit(expr, common));
    Ok((exprs.collect::<Checked<_>>()?, common))
}

fn comparison(kind: ExprKind, inputs: Vec<Expr>) -> Checked {
    within_depth(Expr::new(kind, unify(inputs)?.0, DataType::Boolean))
}

fn conditions(inputs: Vec<Expr>) -> Checked<Vec<Expr>> {
    inputs.into_iter().map(condition).collect()
}

pub(super) fn undefined(name: &str, args: &[Expr]) -> TypeError {
    let arguments = args.iter().map(Expr::data_type).collect();
    TypeError::Arguments {
        name: name.to_owned(),
        arguments,
    }
}

fn within_depth(expr: Expr) -> Checked {
    if expr.depth() > Expr::MAX_DEPTH {
        Err(TypeError::TooDeep)
    } else {
        Ok(expr)
    }
}
