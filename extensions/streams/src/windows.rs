//! The arithmetic of windows, and their functions in SQL.

use std::fmt;
use std::sync::LazyLock;
use std::time::Duration;

use rules::scalar::{
    DataType, EvalError, Expr, ExprKind, Function, Interval, NaiveDateTime, Signature, Value,
};

const MICROS_PER_DAY: i64 = 86_400_000_000;
/// About 270 years, so that no sum of a time and a span overflows.
const MAX_DAYS: i64 = 100_000;

/// A length of time that is the same all year.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Span(pub(crate) i64);

impl Span {
    /// The span of an interval. It must not be negative, count months or exceed 100,000 days.
    pub fn from_interval(interval: Interval) -> Option<Self> {
        let micros = i128::from(interval.days) * i128::from(MICROS_PER_DAY);
        let micros = i64::try_from(micros + i128::from(interval.micros)).ok()?;
        let is_in_range = (0..=MAX_DAYS * MICROS_PER_DAY).contains(&micros);
        (interval.months == 0 && is_in_range).then_some(Self(micros))
    }

    /// The length of a window, or of the step or the gap between two.
    pub(crate) fn of_window(length: &Value) -> Result<Self, EvalError> {
        let span = match length {
            Value::Interval(interval) => Self::from_interval(*interval).filter(|span| span.0 > 0),
            _ => None,
        };
        span.ok_or_else(|| {
            EvalError::other(format!(
                "a window needs a positive interval of at most {MAX_DAYS} days, not {length}; \
                 for months, group by date_trunc"
            ))
        })
    }

    /// The last multiple of this span that is not after `time`.
    pub(crate) fn floor(self, time: i64) -> i64 {
        time - time.rem_euclid(self.0)
    }
}

/// It is cut to 100,000 days.
impl From<Duration> for Span {
    fn from(duration: Duration) -> Self {
        Self(
            duration
                .as_micros()
                .min((MAX_DAYS * MICROS_PER_DAY) as u128) as i64,
        )
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", Interval::new(0, 0, self.0))
    }
}

/// The microseconds since 1970, of a timestamp.
pub(crate) fn micros(time: &Value) -> Option<i64> {
    match time {
        Value::Timestamp(time) => Some(time.and_utc().timestamp_micros()),
        _ => None,
    }
}

pub(crate) fn timestamp(micros: i64) -> Result<Value, EvalError> {
    let time = chrono::DateTime::from_timestamp_micros(micros).map(|time| time.naive_utc());
    let time: NaiveDateTime = time.ok_or(EvalError::Overflow(DataType::Timestamp))?;
    Ok(time.into())
}

/// The respelling of a query gives the `_start` and `_end` functions the start of the window.
pub(crate) static FUNCTIONS: LazyLock<Vec<Function>> = LazyLock::new(|| {
    const TIME: DataType = DataType::Timestamp;
    const SPAN: DataType = DataType::Interval;
    type Body = fn(&[Value]) -> Result<Value, EvalError>;
    fn moved(args: &[Value], by: fn(Span, i64) -> i64) -> Result<Value, EvalError> {
        let span = Span::of_window(&args[1])?;
        micros(&args[0]).map_or(Ok(Value::Null), |time| timestamp(by(span, time)))
    }
    let start: Body = |args| Ok(args[0].clone());
    let end: Body = |args| moved(&args[args.len() - 2..], |span, time| time + span.0);
    let misplaced: Body = |_| Err(EvalError::other(MISPLACED));
    let definitions: [(&str, &[DataType], Body); 9] = [
        ("tumble", &[TIME, SPAN], |args| moved(args, Span::floor)),
        ("hop", &[TIME, SPAN, SPAN], misplaced),
        ("session", &[TIME, SPAN], misplaced),
        ("tumble_start", &[TIME], start),
        ("hop_start", &[TIME], start),
        ("session_start", &[TIME], start),
        ("tumble_end", &[TIME, SPAN], end),
        ("hop_end", &[TIME, SPAN], end),
        ("session_end", &[TIME, TIME, SPAN], end),
    ];
    let defined = definitions.map(|(name, parameters, body)| {
        Function::new(name, [Signature::new(parameters, TIME)], body)
    });
    defined.into()
});

pub(crate) const MISPLACED: &str = "HOP and SESSION must each be a whole item of a plain GROUP BY";

/// The name of the window function that `expr` calls.
pub(crate) fn window_function(expr: &Expr) -> Option<&str> {
    match expr.kind() {
        ExprKind::Call(function) if FUNCTIONS.contains(function) => Some(function.name()),
        _ => None,
    }
}
