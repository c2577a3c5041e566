//! The kinds of expressions.

use std::cmp::Ordering;

use super::{Function, Value};
use crate::ColumnId;

/// What an [`Expr`](super::Expr) computes from its inputs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ExprKind {
    /// A column of an input, or of an outer row.
    Column(ColumnId),
    /// A constant.
    Literal(Value),
    /// Two or more inputs, none of which is an AND.
    And,
    /// Two or more inputs, none of which is an OR.
    Or,
    /// `NOT a`.
    Not,
    /// `a < b` and the like; NULL if an input is. Integers may differ in width, and decimals and
    /// strings in size. Otherwise the inputs have the same type.
    Compare(CompareOp),
    /// `a IS NULL` and the like; never NULL.
    Is(IsTest),
    /// `a IS DISTINCT FROM b`; never NULL.
    IsDistinctFrom,
    /// `a IS NOT DISTINCT FROM b`; never NULL.
    IsNotDistinctFrom,
    /// `a + b` and the like; NULL if an input is.
    Arithmetic(ArithmeticOp),
    /// `-a`.
    Negate,
    /// Pairs of a condition and its result, and last the `ELSE` result, which is always there.
    Case,
    /// The first input that is not NULL. Later ones are not evaluated.
    Coalesce,
    /// Its input, converted to the expression's type.
    Cast,
    /// `a LIKE pattern`. The pattern's escape character is the backslash.
    Like {
        /// Whether this is `ILIKE`.
        ignore_case: bool,
    },
    /// Whether the first input equals any of the others: the OR of the comparisons.
    InList,
    /// A call of a built-in, a user's or an opaque function.
    Call(Function),
}

/// A comparison.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CompareOp {
    /// `=`
    Eq,
    /// `<>`
    NotEq,
    /// `<`
    Lt,
    /// `<=`
    LtEq,
    /// `>`
    Gt,
    /// `>=`
    GtEq,
}

impl CompareOp {
    /// The comparison that means the same with its inputs swapped.
    pub fn flipped(self) -> Self {
        match self {
            Self::Eq | Self::NotEq => self,
            Self::Lt => Self::Gt,
            Self::LtEq => Self::GtEq,
            Self::Gt => Self::Lt,
            Self::GtEq => Self::LtEq,
        }
    }

    /// The comparison that is true where this one is false.
    pub fn negated(self) -> Self {
        match self {
            Self::Eq => Self::NotEq,
            Self::NotEq => Self::Eq,
            Self::Lt => Self::GtEq,
            Self::LtEq => Self::Gt,
            Self::Gt => Self::LtEq,
            Self::GtEq => Self::Lt,
        }
    }

    /// Whether the comparison is true of inputs that are so ordered.
    #[inline]
    pub fn holds(self, ordering: Ordering) -> bool {
        match self {
            Self::Eq => ordering.is_eq(),
            Self::NotEq => ordering.is_ne(),
            Self::Lt => ordering.is_lt(),
            Self::LtEq => ordering.is_le(),
            Self::Gt => ordering.is_gt(),
            Self::GtEq => ordering.is_ge(),
        }
    }

    /// The operator in SQL.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Eq => "=",
            Self::NotEq => "<>",
            Self::Lt => "<",
            Self::LtEq => "<=",
            Self::Gt => ">",
            Self::GtEq => ">=",
        }
    }
}

/// What follows `IS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IsTest {
    /// `IS NULL`
    Null,
    /// `IS NOT NULL`
    NotNull,
    /// `IS TRUE`
    True,
    /// `IS NOT TRUE`
    NotTrue,
    /// `IS FALSE`
    False,
    /// `IS NOT FALSE`
    NotFalse,
}

impl IsTest {
    /// The test that is true where this one is false.
    pub fn negated(self) -> Self {
        match self {
            Self::Null => Self::NotNull,
            Self::NotNull => Self::Null,
            Self::True => Self::NotTrue,
            Self::NotTrue => Self::True,
            Self::False => Self::NotFalse,
            Self::NotFalse => Self::False,
        }
    }

    /// Whether the value passes the test.
    pub fn holds(self, value: &Value) -> bool {
        match self {
            Self::Null => value.is_null(),
            Self::True => value.as_bool() == Some(true),
            Self::False => value.as_bool() == Some(false),
            Self::NotNull | Self::NotTrue | Self::NotFalse => !self.negated().holds(value),
        }
    }

    /// The test in SQL.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Null => "IS NULL",
            Self::NotNull => "IS NOT NULL",
            Self::True => "IS TRUE",
            Self::NotTrue => "IS NOT TRUE",
            Self::False => "IS FALSE",
            Self::NotFalse => "IS NOT FALSE",
        }
    }
}

/// An operation on two numbers, or on times and intervals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ArithmeticOp {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`, which truncates integers.
    Divide,
    /// `%`, with the sign of the dividend.
    Remainder,
}

impl ArithmeticOp {
    /// The operator in SQL.
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        }
    }
}
