//! Types, values and scalar expressions, with PostgreSQL's semantics.

mod accumulators;
mod aggregate;
mod arithmetic;
mod builtins;
mod cast;
pub mod check;
pub mod classes;
mod conjuncts;
mod data_type;
mod display;
mod error;
mod eval;
mod expr;
mod function;
mod interval;
mod kind;
mod letter_case;
mod like;
mod parse;
mod registry;
mod value;
mod window;

pub use aggregate::{Accumulator, AggregateCall, AggregateFunction, CustomAggregate};
pub use chrono::{NaiveDate, NaiveDateTime};
pub use conjuncts::Conjuncts;
pub use data_type::{DataType, DecimalSize};
pub use display::ColumnNames;
pub use error::{EvalError, TypeError};
pub use expr::Expr;
pub use function::{Function, Signature, Volatility};
pub use interval::Interval;
pub use kind::{ArithmeticOp, CompareOp, ExprKind, IsTest};
pub use registry::Functions;
pub use rust_decimal::Decimal;
pub use value::Value;
pub use window::{Frame, FrameBound, FrameUnits, WindowCall, WindowFunction};
