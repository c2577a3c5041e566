//! The expressions that mean the same in SQLite.
//!
//! Most arithmetic does not: there an overflow turns to a float, a division by zero to NULL, and
//! decimals are floats. Nor does `LIKE`, which ignores case, or `upper`, which knows only ASCII.

use std::collections::BTreeMap;

use rules::ColumnId;
use rules::scalar::{
    AggregateCall, AggregateFunction, ArithmeticOp, DataType, Expr, ExprKind, IsTest,
};

use super::Stored;

/// With room to spare, under SQLite's limits on the depth of an expression and on a pattern.
const MAX_DEPTH: usize = 40;
const MAX_PATTERN_BYTES: usize = 10_000;
/// The most arguments that any build of SQLite takes.
const MAX_ARGUMENTS: usize = 100;

pub(super) struct Writer<'a> {
    /// Without these, it only finds out whether an expression can be written.
    columns: Option<&'a BTreeMap<ColumnId, String>>,
    parameters: &'a mut Vec<Stored>,
}

/// `a AND b AND ...` as a tree of the least depth.
pub(super) fn balanced(operands: &[String], connective: &str) -> String {
    match operands {
        [] => "1".to_owned(),
        [only] => only.clone(),
        _ => {
            let (left, right) = operands.split_at(operands.len() / 2);
            format!(
                "({} {connective} {})",
                balanced(left, connective),
                balanced(right, connective)
            )
        }
    }
}

impl<'a> Writer<'a> {
    pub fn new(columns: &'a BTreeMap<ColumnId, String>, parameters: &'a mut Vec<Stored>) -> Self {
        Self {
            columns: Some(columns),
            parameters,
        }
    }

    pub fn unbound(parameters: &'a mut Vec<Stored>) -> Self {
        Self {
            columns: None,
            parameters,
        }
    }

    pub fn parameter(&mut self, value: Stored) -> String {
        self.parameters.push(value);
        format!("?{}", self.parameters.len())
    }

    /// A value to return. A computed decimal would lose its scale.
    pub fn result(&mut self, expr: &Expr) -> Option<String> {
        let keeps_scale =
            expr.data_type().base() != DataType::DECIMAL || expr.as_column().is_some();
        self.expr(expr).filter(|_| keeps_scale)
    }

    /// A value to compare, whatever collation its column declares.
    pub fn compared(&mut self, expr: &Expr) -> Option<String> {
        let sql = self.expr(expr)?;
        let is_string = matches!(
            expr.data_type(),
            DataType::Text(_) | DataType::Date | DataType::Timestamp
        );
        Some(if is_string {
            format!("{sql} COLLATE BINARY")
        } else {
            sql
        })
    }

    pub fn expr(&mut self, expr: &Expr) -> Option<String> {
        if expr.depth() > MAX_DEPTH {
            return None;
        }
        Some(match (expr.kind(), expr.inputs()) {
            (ExprKind::Column(id), _) => self
                .columns
                .map_or(Some(String::new()), |columns| columns.get(id).cloned())?,
            (ExprKind::Literal(value), _) => self.parameter(Stored::of(value)?),
            (ExprKind::And, inputs) => balanced(&self.all(inputs)?, "AND"),
            (ExprKind::Or, inputs) => balanced(&self.all(inputs)?, "OR"),
            (ExprKind::Not, [arg]) => format!("(NOT {})", self.expr(arg)?),
            (ExprKind::Compare(op), [left, right]) => self.comparison(left, op.symbol(), right)?,
            (ExprKind::IsDistinctFrom, [left, right]) => self.comparison(left, "IS NOT", right)?,
            (ExprKind::IsNotDistinctFrom, [left, right]) => self.comparison(left, "IS", right)?,
            (ExprKind::Is(test), [arg]) => format!("({} {})", self.expr(arg)?, is_test(*test)),
            (ExprKind::InList, [arg, items @ ..]) => format!(
                "({} IN ({}))",
                self.compared(arg)?,
                self.all(items)?.join(", ")
            ),
            (ExprKind::Case, [branches @ .., otherwise]) => {
                let branches = self.all(branches)?;
                let whens: Vec<_> = branches
                    .chunks(2)
                    .map(|branch| format!("WHEN {}", branch.join(" THEN ")))
                    .collect();
                format!(
                    "(CASE {} ELSE {} END)",
                    whens.join(" "),
                    self.expr(otherwise)?
                )
            }
            (ExprKind::Coalesce, [only]) => self.expr(only)?,
            (ExprKind::Coalesce, inputs) if inputs.len() <= MAX_ARGUMENTS => {
                format!("coalesce({})", self.all(inputs)?.join(", "))
            }
            (ExprKind::Like { ignore_case: false }, [arg, pattern]) => {
                let (arg, pattern) = (self.expr(arg)?, glob(pattern.as_literal()?.as_text()?)?);
                format!("({arg} GLOB {})", self.parameter(Stored::Text(pattern)))
            }
            (
                ExprKind::Arithmetic(op @ (ArithmeticOp::Divide | ArithmeticOp::Remainder)),
                [left, right],
            ) if expr.data_type().is_integer() && right.as_literal()?.as_int()? > 0 => {
                format!(
                    "({} {} {})",
                    self.expr(left)?,
                    op.symbol(),
                    self.expr(right)?
                )
            }
            (ExprKind::Cast, [arg]) => self.cast(arg, expr.data_type())?,
            _ => return None,
        })
    }

    pub fn aggregate(&mut self, call: &AggregateCall) -> Option<String> {
        use AggregateFunction as F;
        let (name, arg) = match (&call.function, &call.args[..]) {
            (F::Count, []) if !call.distinct => ("count", "*".to_owned()),
            (F::Count, [arg]) => ("count", self.compared(arg)?),
            (F::Min | F::BoolAnd, [arg]) if super::can_select(arg) => ("min", self.compared(arg)?),
            (F::Max | F::BoolOr, [arg]) if super::can_select(arg) => ("max", self.compared(arg)?),
            // Sums of floats are rounded another way.
            (F::Sum, [arg]) if arg.data_type().is_integer() => ("sum", self.expr(arg)?),
            _ => return None,
        };
        let mut sql = format!(
            "{name}({}{arg})",
            if call.distinct { "DISTINCT " } else { "" }
        );
        if let Some(filter) = &call.filter {
            sql += &format!(" FILTER (WHERE {})", self.expr(filter)?);
        }
        Some(sql)
    }

    fn all(&mut self, exprs: &[Expr]) -> Option<Vec<String>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn comparison(&mut self, left: &Expr, operator: &str, right: &Expr) -> Option<String> {
        Some(format!(
            "({} {operator} {})",
            self.compared(left)?,
            self.expr(right)?
        ))
    }

    fn cast(&mut self, arg: &Expr, target: DataType) -> Option<String> {
        let (from, sql) = (arg.data_type(), self.expr(arg)?);
        match target {
            _ if target.includes(from) => Some(sql),
            DataType::DECIMAL if from.is_integer() => Some(sql),
            DataType::Double if from.is_numeric() => Some(format!("CAST({sql} AS REAL)")),
            DataType::Timestamp if from == DataType::Date => {
                Some(format!("({sql} || ' 00:00:00')"))
            }
            _ => None,
        }
    }
}

/// `TRUE` and `FALSE` could be the names of columns there.
fn is_test(test: IsTest) -> &'static str {
    match test {
        IsTest::Null | IsTest::NotNull => test.symbol(),
        IsTest::True => "IS 1",
        IsTest::NotTrue => "IS NOT 1",
        IsTest::False => "IS 0",
        IsTest::NotFalse => "IS NOT 0",
    }
}

/// The `GLOB` pattern that matches what a `LIKE` pattern does.
fn glob(like: &str) -> Option<String> {
    let mut glob = String::new();
    let mut characters = like.chars();
    while let Some(next) = characters.next() {
        match next {
            '%' => glob.push('*'),
            '_' => glob.push('?'),
            _ => match if next == '\\' {
                characters.next()?
            } else {
                next
            } {
                special @ ('*' | '?' | '[') => glob.extend(['[', special, ']']),
                // SQLite reads the last three as one character.
                '\0' | '\u{fffd}' | '\u{fffe}' | '\u{ffff}' => return None,
                plain => glob.push(plain),
            },
        }
    }
    (glob.len() <= MAX_PATTERN_BYTES).then_some(glob)
}
