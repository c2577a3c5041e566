//! The questions that planning asks about streams.

use planner_runtime::{Cx, Metadata, Plan};
use ruleplan_engine::source_of;
use rules::ColumnId;
use rules::algebra::{Limit, Scan};
use rules::scalar::{ArithmeticOp, DataType, Expr, ExprKind, Value};

use crate::table::StreamSource;
use crate::windows::{Span, window_function};

/// Which rows of a stream are late: those whose time is more than `lateness` before the latest so far.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Watermark {
    pub(crate) position: usize,
    pub(crate) lateness: Span,
}

impl Watermark {
    /// The event time is the `TIMESTAMP` column at `position` in the table.
    pub fn new(position: usize, lateness: impl Into<Span>) -> Self {
        let lateness = lateness.into();
        Self { position, lateness }
    }
}

impl std::fmt::Debug for Watermark {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "latest - {:?}", self.lateness)
    }
}

/// The watermark of a scan, if its table is a stream. Without a provider, those of
/// [`stream_table`](crate::stream_table) are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct EventTime;

impl Metadata for EventTime {
    type Answer = Option<Watermark>;

    fn fallback(&self, cx: &Cx, plan: Plan) -> Option<Watermark> {
        let scan = cx.original(plan).get::<Scan>()?;
        Some(source_of::<StreamSource>(&scan.table)?.watermark)
    }
}

/// Whether a plan's rows may never end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IsStream;

impl Metadata for IsStream {
    type Answer = bool;

    fn fallback(&self, cx: &Cx, plan: Plan) -> bool {
        let node = cx.original(plan);
        let is_cut = node.get::<Limit>().is_some_and(|own| own.fetch.is_some());
        cx.ask(plan, EventTime).is_some()
            || (!is_cut && node.inputs().iter().any(|input| cx.ask(*input, Self)))
    }
}

/// Whether a column of a stream is never NULL, and has a lower bound that rises with the watermark.
/// Its values need not arrive in order. Without a provider it is not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Monotonic(pub ColumnId);

impl Metadata for Monotonic {
    type Answer = bool;

    fn fallback(&self, _: &Cx, _: Plan) -> bool {
        false
    }
}

/// The column with which `expr` rises without end, and never falls.
pub(crate) fn rises_with(expr: &Expr) -> Option<ColumnId> {
    let is_time = |own: &Expr| matches!(own.data_type(), DataType::Timestamp | DataType::Date);
    // A month later, 23:00 on 30 January comes after 01:00 on the 31st.
    let is_shift = |own: &Expr| match own.is_constant().then(|| own.eval_constant()) {
        Some(Ok(Value::Interval(shift))) => shift.months == 0,
        Some(Ok(Value::Int(_))) => true,
        _ => false,
    };
    let is_known = |own: &Expr| own.as_literal().is_some_and(|value| !value.is_null());
    let input = match (expr.kind(), expr.inputs()) {
        _ if !is_time(expr) => return None,
        (ExprKind::Column(id), _) => return Some(*id),
        (ExprKind::Cast, [time]) => time,
        (ExprKind::Arithmetic(ArithmeticOp::Add), [shift, time]) if is_shift(shift) => time,
        (ExprKind::Arithmetic(ArithmeticOp::Add | ArithmeticOp::Subtract), [time, shift])
            if is_shift(shift) =>
        {
            time
        }
        (ExprKind::Call(function), [unit, time]) if function.name() == "date_trunc" => {
            is_known(unit).then_some(time)?
        }
        (_, [time, spans @ ..]) if spans.iter().all(is_shift) => {
            window_function(expr).filter(|name| !matches!(*name, "hop" | "session"))?;
            time
        }
        _ => return None,
    };
    rises_with(input)
}

/// The [monotonic](Monotonic) column of `input` with which `expr` rises.
pub(crate) fn clock_of(cx: &Cx, expr: &Expr, input: Plan) -> Option<ColumnId> {
    rises_with(expr).filter(|column| cx.ask(input, Monotonic(*column)))
}
