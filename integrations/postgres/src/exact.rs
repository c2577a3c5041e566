//! What means exactly the same on a server.
//!
//! Letter case and regular expressions follow its locale, and most casts from and to strings its
//! settings, so those stay here. And there an AND or an OR does not hide the errors of its inputs, and a
//! constant fails while the statement is planned, whether or not a row gets to it.

use ruleplan_engine::pushdown::{Input, Remote};
use ruleplan_engine::source_of;
use rules::ColumnSet;
use rules::catalog::Table;
use rules::scalar::types::{Bytea, Uuid};
use rules::scalar::{
    AggregateCall, AggregateFunction, ArithmeticOp, Conjuncts, DataType, Expr, ExprKind, Functions,
    Value, Volatility,
};

use crate::PostgresSource;
use crate::server::Server;
use crate::types::ZONED;

/// With room to spare under the server's stack.
const MAX_DEPTH: usize = 100;
const MAX_SIZE: usize = 24_000;
/// The server's calendar starts in 4713 BC.
const FIRST_DAY: f64 = -4700.0 * 365.0;
/// The units that `date_trunc` takes. `extract` gives a whole number for each.
const UNITS: [&str; 7] = ["year", "quarter", "month", "week", "day", "hour", "minute"];

impl Remote for Server {
    fn of(table: &Table) -> Option<Self> {
        Some(source_of::<PostgresSource>(table)?.server().clone())
    }

    fn can_compare(&self, column: &Expr, _: &Input) -> bool {
        self.compares(column.data_type())
    }

    fn can_test(&self, condition: &Expr, input: &Input) -> bool {
        self.is_exact(condition, &input.outputs) && !can_fail(condition)
    }

    /// One condition that can fail is tested last. Of two, either could hide the other's error.
    fn can_test_all(&self, conditions: &Conjuncts, input: &Input) -> bool {
        conditions
            .iter()
            .all(|own| self.is_exact(own, &input.outputs))
            && conditions.iter().filter(|own| can_fail(own)).count() <= 1
    }

    fn can_select(&self, expr: &Expr, _: DataType, input: &Input) -> bool {
        self.is_exact(expr, &input.outputs)
    }

    fn can_aggregate(&self, call: &AggregateCall, input: &Input) -> bool {
        use AggregateFunction as F;
        let is_known = match (&call.function, &call.args[..]) {
            (F::Count, []) => !call.distinct,
            (F::Count, [arg]) => !call.distinct || self.compares(arg.data_type()),
            (F::Min | F::Max | F::AnyValue, [_]) => {
                let own = call.data_type;
                self.compares(own) && own != DataType::Null && (own == ZONED || !own.is_extension())
            }
            (F::Sum | F::Avg, [arg]) => arg.data_type().is_numeric(),
            (F::BoolAnd | F::BoolOr | F::BitAnd | F::BitOr, [_]) => true,
            _ => false,
        };
        is_known && call.exprs().all(|own| self.is_exact(own, &input.outputs))
    }
}

impl Server {
    /// Whether values of a type are ordered there as here.
    pub(crate) fn compares(&self, own: DataType) -> bool {
        match own {
            DataType::Text(_) => self.strings().have_same_bytes,
            DataType::Custom(_) => {
                [ZONED, DataType::of::<Uuid>(), DataType::of::<Bytea>()].contains(&own)
            }
            _ => !matches!(own, DataType::Array(_) | DataType::Opaque(_)),
        }
    }

    /// Any column but the `local` ones is an outer query's, and becomes a constant.
    pub(crate) fn is_exact(&self, expr: &Expr, local: &ColumnSet) -> bool {
        expr.depth() <= MAX_DEPTH
            && expr.size() <= MAX_SIZE
            && !expr.is_volatile()
            && self.has_part(expr, local, true)
    }

    /// `is_certain` if every row gets to this part.
    fn has_part(&self, expr: &Expr, local: &ColumnSet, is_certain: bool) -> bool {
        let (own, inputs) = (expr.data_type(), expr.inputs());
        if is_known_value(expr) {
            return self.compares(own.element().unwrap_or(own)) && (is_certain || !expr.may_fail());
        }
        let compares_inputs = || inputs.iter().all(|input| self.compares(input.data_type()));
        let is_same = match expr.kind() {
            ExprKind::Column(id) => local.contains(*id) || self.compares(own),
            ExprKind::Literal(value) => self.compares(own) && is_there(value),
            ExprKind::Not
            | ExprKind::Is(_)
            | ExprKind::Case
            | ExprKind::Coalesce
            | ExprKind::Negate => true,
            ExprKind::And | ExprKind::Or => !can_fail(expr),
            ExprKind::InList => compares_inputs() && !inputs[1..].iter().any(can_fail),
            ExprKind::Compare(_) | ExprKind::IsDistinctFrom | ExprKind::IsNotDistinctFrom => {
                compares_inputs()
            }
            ExprKind::Arithmetic(ArithmeticOp::Add | ArithmeticOp::Subtract) => true,
            ExprKind::Arithmetic(ArithmeticOp::Remainder) => {
                own.is_numeric() && own != DataType::Double
            }
            ExprKind::Arithmetic(_) => own.is_numeric(),
            ExprKind::Like { ignore_case: false } => {
                let pattern = inputs[1].as_literal().and_then(Value::as_text);
                let counts_nothing = pattern.is_some_and(|pattern| !pattern.contains('_'));
                compares_inputs() && (self.strings().have_same_characters || counts_nothing)
            }
            ExprKind::Cast => self.casts(inputs[0].data_type(), own),
            ExprKind::Call(_) => self.calls(expr),
            _ => false,
        };
        let is_certain = is_certain
            && !matches!(
                expr.kind(),
                ExprKind::Case | ExprKind::Coalesce | ExprKind::Or
            );
        is_same
            && (expr.columns().intersects(local) || !can_fail(expr))
            && inputs
                .iter()
                .all(|input| self.has_part(input, local, is_certain))
    }

    fn casts(&self, from: DataType, to: DataType) -> bool {
        let is_time = |own| [DataType::Date, DataType::Timestamp, ZONED].contains(&own);
        match to {
            _ if to.includes(from) => self.compares(to),
            DataType::Text(_) => {
                self.strings().have_same_characters && (from.is_text() || from.is_integer())
            }
            DataType::Decimal(_) => from.is_numeric() && from != DataType::Double,
            _ => (from.is_numeric() && to.is_numeric()) || (is_time(from) && is_time(to)),
        }
    }

    fn calls(&self, expr: &Expr) -> bool {
        let (ExprKind::Call(function), args) = (expr.kind(), expr.inputs()) else {
            return false;
        };
        let types: Vec<_> = args.iter().map(Expr::data_type).collect();
        // A count is an `INTEGER` there.
        let is_text_or_count = |arg: &Expr| match (arg.kind(), arg.inputs()) {
            (ExprKind::Literal(Value::Int(count)), _) => count.unsigned_abs() < 1 << 30,
            (ExprKind::Cast, [inner]) if DataType::Integer.includes(inner.data_type()) => true,
            _ => arg.data_type().is_text(),
        };
        let is_same = match function.name() {
            "abs" | "mod" | "bitwise_and" | "bitwise_or" | "bitwise_xor" => {
                expr.data_type() != DataType::Double
            }
            "greatest" | "least" | "nullif" => self.compares(expr.data_type()),
            "= ANY" => self.compares(types[0]),
            "+" | "-" => types.contains(&ZONED),
            "||" => self.compares(DataType::TEXT) && types.iter().all(|own| own.is_text()),
            "length" | "substring" | "left" | "right" | "trim" | "ltrim" | "rtrim" | "strpos"
            | "replace" | "starts_with" => {
                self.strings().have_same_characters && args.iter().all(is_text_or_count)
            }
            _ => is_total_call(expr),
        };
        is_same
            && Functions::builtin()
                .scalar_for(function.name(), &types)
                .as_ref()
                == Some(function)
    }
}

/// Whether the executor computes it before the statement is written, as it does a parameter or `now()`.
fn is_known_value(expr: &Expr) -> bool {
    expr.volatility() == Volatility::Stable && expr.columns().is_empty()
}

/// Whether the server can hold the value.
pub(crate) fn is_there(value: &Value) -> bool {
    match value {
        Value::Text(text) => !text.contains('\0'),
        Value::Date(_) | Value::Timestamp(_) => value.to_f64() > Some(FIRST_DAY),
        Value::Array(elements) => elements.iter().all(is_there),
        _ => true,
    }
}

/// Whether it is a call that is the same there, and that fails only on arguments other than its own.
fn is_total_call(expr: &Expr) -> bool {
    let ExprKind::Call(function) = expr.kind() else {
        return false;
    };
    let literal = |at: usize| expr.inputs().get(at).and_then(Expr::as_literal);
    let unit = literal(0)
        .and_then(Value::as_text)
        .unwrap_or_default()
        .to_ascii_lowercase();
    match (function.name(), expr.inputs()) {
        ("floor" | "ceil" | "round" | "trunc", [_]) => true,
        ("round", [arg, _]) => {
            let places = literal(1).and_then(Value::as_int);
            arg.data_type() != DataType::Double
                && places.is_some_and(|places| (0..=10).contains(&places))
        }
        ("extract" | "date_part" | "date_trunc", [_, time]) => match time.data_type() {
            DataType::Date => UNITS[..5].contains(&&*unit),
            own => own != DataType::Interval && UNITS.contains(&&*unit),
        },
        ("substring", [_, _, _]) => literal(2).and_then(Value::as_int) >= Some(0),
        _ => false,
    }
}

/// Like [`Expr::may_fail`], but for what it sees from literal arguments.
pub(crate) fn can_fail(expr: &Expr) -> bool {
    if !expr.may_fail() || is_known_value(expr) {
        return false;
    }
    let is_total = match (expr.kind(), expr.inputs()) {
        (ExprKind::Arithmetic(ArithmeticOp::Divide | ArithmeticOp::Remainder), [_, by]) => {
            by.as_literal().and_then(Value::as_int) > Some(0)
        }
        (ExprKind::Cast, _)
            if [DataType::Date, DataType::Timestamp].contains(&expr.data_type()) =>
        {
            true
        }
        _ if is_total_call(expr) => true,
        _ => {
            let stand_in = |input: &Expr| {
                if input.may_fail() {
                    Expr::null(input.data_type())
                } else {
                    input.clone()
                }
            };
            !expr.map_inputs(stand_in).may_fail()
        }
    };
    !is_total || expr.inputs().iter().any(can_fail)
}
