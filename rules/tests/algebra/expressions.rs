use rules::ColumnId;
use rules::scalar::ArithmeticOp::{Add, Divide};
use rules::scalar::{
    CompareOp, Conjuncts, DataType, Decimal, Expr, Functions, TypeError, Value, check,
};

use crate::Outcome;

fn column(data_type: DataType) -> Expr {
    Expr::column(ColumnId(0), data_type)
}

#[test]
fn a_comparison_casts_a_column_only_when_its_values_change() -> Outcome {
    let spelt = |left, right| {
        check::compare(CompareOp::Eq, column(left), right).map(|expr| format!("{expr:?}"))
    };
    assert_eq!(
        spelt(DataType::SmallInt, column(DataType::BigInt))?,
        "#0 = #0"
    );
    assert_eq!(
        spelt(DataType::decimal(5, 2), Expr::literal("1.005"))?,
        "#0 = 1.005"
    );
    assert_eq!(
        spelt(DataType::Text(Some(1)), Expr::literal("long"))?,
        "#0 = 'long'"
    );
    assert_eq!(
        spelt(DataType::Date, Expr::literal("2024-01-31"))?,
        "#0 = DATE '2024-01-31'"
    );
    assert_eq!(
        spelt(DataType::Integer, Expr::literal(0.5))?,
        "CAST(#0 AS DOUBLE PRECISION) = 0.5"
    );
    assert_eq!(
        spelt(DataType::Integer, column(DataType::TEXT)),
        Err(TypeError::Mismatch(DataType::Integer, DataType::TEXT))
    );
    Ok(())
}

#[test]
fn literals_that_print_differently_are_different_expressions() {
    let [short, long] = [Decimal::new(10, 1), Decimal::new(100, 2)];
    assert_eq!(Value::from(short), Value::from(long));
    assert_ne!(Expr::literal(short), Expr::literal(long));
}

#[test]
fn each_volatile_call_is_distinct() -> Outcome {
    let random = || check::call(Functions::builtin().scalar("random").unwrap(), Vec::new());
    let (first, second) = (random()?, random()?);
    assert_ne!(first, second);
    assert_eq!(first, first.with_inputs([]));
    Ok(())
}

#[test]
fn a_false_conjunct_hides_an_error_on_either_side() -> Outcome {
    let n = column(DataType::Integer);
    let fails = Expr::equal(
        check::arithmetic(Divide, Expr::literal(1), n.clone())?,
        Expr::literal(1),
    );
    let guard = Expr::compare(CompareOp::NotEq, n, Expr::literal(0));
    assert!(fails.may_fail() && !guard.may_fail());
    let holds = |items: &[&Expr]| {
        items
            .iter()
            .copied()
            .cloned()
            .collect::<Conjuncts>()
            .holds(&|_| Value::Int(0))
    };
    assert_eq!(
        (holds(&[&fails, &guard]), holds(&[&guard, &fails])),
        (Ok(false), Ok(false))
    );
    assert!(holds(&[&fails]).is_err());
    Ok(())
}

#[test]
fn the_deepest_expression_can_be_used_and_a_deeper_one_is_refused() -> Outcome {
    let deeper = |sum, _| check::arithmetic(Add, sum, Expr::literal(1));
    let deepest = (1..Expr::MAX_DEPTH).try_fold(column(DataType::Integer), deeper)?;
    assert_eq!(
        deepest
            .substitute(&mut |_| Some(Expr::literal(1)))
            .eval_constant()?,
        Value::Int(500)
    );
    assert!(format!("{deepest:?}").starts_with("#0 + 1 + 1"));
    assert_eq!(deeper(deepest, 0), Err(TypeError::TooDeep));
    Ok(())
}

#[test]
fn a_long_interval_keeps_every_digit() -> Outcome {
    for (text, expected) in [
        ("109697534 days", "109697534 days"),
        ("44691939 mons", "3724328 years 3 mons"),
        ("3000000 hours 1 microsecond", "3000000:00:00.000001"),
        ("2562047788:00:54.775807", "2562047788:00:54.775807"),
        ("1.5 hours 0.25 s ago", "-01:30:00.25"),
    ] {
        let span = Value::parse(text, DataType::Interval)?;
        assert_eq!(span.to_string(), expected);
    }
    assert!(Value::parse("2562047789 hours", DataType::Interval).is_err());
    Ok(())
}
