//! Expressions, among the columns that they can read.

use std::fmt::Display;

use planner_runtime::Cx;
use rules::ColumnId;
use rules::scalar::{CompareOp, DataType, Expr, ExprKind, Value, Volatility};

use super::select::{Columns, State, chain};
use super::{Dialect, Unsupported, Written, postgres};

/// An expression shares its parts, so its text may be far larger than it is.
const MAX_EXPRESSION_SIZE: usize = 1_000_000;

/// One place in a statement. A [`Dialect`] writes the inputs of an expression through it.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub(super) state: &'a State<'a>,
    columns: &'a Columns,
    outer: Option<&'a Scope<'a>>,
}

impl<'a> Scope<'a> {
    pub(super) fn top(state: &'a State<'a>, columns: &'a Columns) -> Self {
        Self {
            state,
            columns,
            outer: None,
        }
    }

    /// A place inside this one, which also sees `columns`.
    pub(super) fn with<'b>(&'b self, columns: &'b Columns) -> Scope<'b> {
        Scope {
            state: self.state,
            columns,
            outer: Some(self),
        }
    }

    pub(super) fn cx(&self) -> &'a Cx {
        self.state.writer.cx
    }

    pub(super) fn dialect(&self) -> &'a dyn Dialect {
        self.state.writer.dialect
    }

    /// The error that `what` cannot be written.
    pub fn refuse<T>(&self, what: impl Display) -> Written<T> {
        Err(Unsupported::new(what, self.dialect().name()))
    }

    /// An expression in the statement's dialect, safe as an operand.
    pub fn sql(&self, expr: &Expr) -> Written {
        let (writer, data_type) = (&self.state.writer, expr.data_type());
        if expr.size() > MAX_EXPRESSION_SIZE {
            return self.refuse("an expression of over a million parts");
        }
        if expr.volatility() == Volatility::Stable
            && expr.columns().is_empty()
            && let Some(known) = writer.known.and_then(|known| known(expr))
        {
            return known;
        }
        match (expr.kind(), expr.as_parameter()) {
            (_, Some(_)) if writer.binds_values => self.refuse("a parameter among bound values"),
            (_, Some(position)) => writer.dialect.parameter(position + 1, data_type),
            // As a column of a subquery, it would have become a string.
            (ExprKind::Column(_), _) if data_type == DataType::Null => Ok("NULL".to_owned()),
            (ExprKind::Column(id), _) => self.column(*id),
            (ExprKind::Literal(value), _) => self.literal(value, data_type),
            _ => self.cx().descend(|| writer.dialect.expr(expr, self)),
        }
    }

    /// Several expressions, with commas between them.
    pub fn list(&self, exprs: &[Expr]) -> Written {
        Ok(self.each(exprs)?.join(", "))
    }

    /// An expression as PostgreSQL spells it, with its inputs in the statement's dialect.
    pub fn standard(&self, expr: &Expr) -> Written {
        Ok(match (expr.kind(), expr.inputs()) {
            (ExprKind::Column(_) | ExprKind::Literal(_), _) => self.sql(expr)?,
            (ExprKind::And, inputs) => self.connected(inputs, "AND")?,
            (ExprKind::Or, inputs) => self.connected(inputs, "OR")?,
            (ExprKind::Not, [arg]) => format!("(NOT {})", self.sql(arg)?),
            (ExprKind::Compare(op @ (CompareOp::Eq | CompareOp::NotEq)), [left, right]) => {
                self.equality(left, op.symbol(), right)?
            }
            (ExprKind::Compare(op), [left, right]) => {
                let (left, right) = match right.as_literal() {
                    Some(_) => (self.ordered(left)?, self.compared(right)?),
                    None => (self.ordered(left)?, self.ordered(right)?),
                };
                format!("({left} {} {right})", op.symbol())
            }
            (ExprKind::IsDistinctFrom, [a, b]) => self.equality(a, "IS DISTINCT FROM", b)?,
            (ExprKind::IsNotDistinctFrom, [a, b]) => self.equality(a, "IS NOT DISTINCT FROM", b)?,
            (ExprKind::Is(test), [arg]) => format!("({} {})", self.sql(arg)?, test.symbol()),
            (ExprKind::InList, [_]) => self.dialect().literal(&false.into(), DataType::Boolean)?,
            (ExprKind::InList, [arg, items @ ..]) => {
                let items = items.iter().map(|item| self.compared(item));
                let items = items.collect::<Written<Vec<_>>>()?.join(", ");
                format!("({} IN ({items}))", self.equated(arg)?)
            }
            (ExprKind::Arithmetic(op), [left, right]) => {
                postgres::arithmetic(*op, left, right, self)?
            }
            (ExprKind::Negate, [arg]) => format!("(- {})", self.sql(arg)?),
            (ExprKind::Case | ExprKind::Coalesce, [only]) => self.sql(only)?,
            (ExprKind::Case, [branches @ .., otherwise]) => {
                let branches = self.each(branches)?;
                let whens = branches.chunks(2).map(|branch| branch.join(" THEN "));
                let whens = whens.collect::<Vec<_>>().join(" WHEN ");
                format!("(CASE WHEN {whens} ELSE {} END)", self.sql(otherwise)?)
            }
            (ExprKind::Coalesce, inputs) => format!("coalesce({})", self.list(inputs)?),
            (ExprKind::Cast, [arg]) => postgres::cast(arg, expr.data_type(), self)?,
            (ExprKind::Like { ignore_case }, [arg, pattern]) => {
                let word = if *ignore_case { "ILIKE" } else { "LIKE" };
                format!("({} {word} {})", self.sql(arg)?, self.sql(pattern)?)
            }
            (ExprKind::Call(_), _) => postgres::call(expr, self)?,
            (other, _) => return self.refuse(format_args!("the expression {other:?}")),
        })
    }

    pub(super) fn each(&self, exprs: &[Expr]) -> Written<Vec<String>> {
        exprs.iter().map(|expr| self.sql(expr)).collect()
    }

    /// Engines go from left to right, so what can fail comes after what may decide without it.
    fn connected(&self, inputs: &[Expr], connective: &str) -> Written {
        let mut inputs = inputs.to_vec();
        inputs.sort_by_key(Expr::may_fail);
        Ok(format!("({})", chain(&self.each(&inputs)?, connective)))
    }

    pub(super) fn equality(&self, left: &Expr, operator: &str, right: &Expr) -> Written {
        Ok(format!(
            "({} {operator} {})",
            self.equated(left)?,
            self.compared(right)?
        ))
    }

    /// In a comparison, the width of an integer does not matter.
    fn compared(&self, expr: &Expr) -> Written {
        match expr.as_literal() {
            Some(value @ Value::Int(_)) => self.literal(value, value.data_type()),
            _ => self.sql(expr),
        }
    }

    pub(super) fn ordered(&self, expr: &Expr) -> Written {
        Ok(self.dialect().ordered(self.sql(expr)?, expr.data_type()))
    }

    pub(super) fn equated(&self, expr: &Expr) -> Written {
        Ok(self.dialect().equated(self.sql(expr)?, expr.data_type()))
    }

    pub(super) fn literal(&self, value: &Value, data_type: DataType) -> Written {
        if self.state.writer.binds_values {
            let mut values = self.state.values.borrow_mut();
            values.push(value.clone());
            return self.dialect().parameter(values.len(), data_type);
        }
        if value.to_string().contains('\0') {
            return self.refuse("a string with a NUL character");
        }
        self.dialect().literal(value, data_type)
    }

    pub(super) fn identifier(&self, name: &str) -> Written {
        if name.contains('\0') {
            return self.refuse("a name with a NUL character");
        }
        Ok(self.dialect().identifier(name))
    }

    pub(super) fn column(&self, id: ColumnId) -> Written {
        let mut scopes = std::iter::successors(Some(self), |scope| scope.outer);
        if let Some(column) = scopes.find_map(|scope| scope.columns.get(&id)) {
            return Ok(column.sql.clone());
        }
        let columns = rules::columns(self.cx());
        let known = self.state.writer.known;
        known
            .and_then(|known| known(&columns.expr(id)))
            .unwrap_or_else(|| {
                self.refuse(format_args!("the outer reference {}", columns.name(id)))
            })
    }

    /// Whether it is a column of an outer query.
    pub(super) fn is_outer(&self, expr: &Expr) -> bool {
        expr.as_column()
            .is_some_and(|id| !self.columns.contains_key(&id))
    }

    pub(super) fn type_of(&self, id: ColumnId) -> DataType {
        rules::columns(self.cx()).data_type(id)
    }
}
