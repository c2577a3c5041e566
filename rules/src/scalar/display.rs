//! Expressions as text for people, in SQL's syntax.

use std::fmt::{self, Debug, Display, Formatter};

use super::{
    AggregateCall, ArithmeticOp, Conjuncts, Expr, ExprKind, Frame, FrameBound, FrameUnits, Value,
    WindowCall,
};
use crate::{ColumnId, Columns};

/// Says what to call each column when an expression is printed.
pub trait ColumnNames {
    /// Writes the column's name.
    fn write_name(&self, f: &mut Formatter<'_>, id: ColumnId) -> fmt::Result;
}

/// `qualifier.name`, or the name alone.
impl ColumnNames for Columns {
    fn write_name(&self, f: &mut Formatter<'_>, id: ColumnId) -> fmt::Result {
        if let Some(qualifier) = self.qualifier(id) {
            write!(f, "{qualifier}.")?;
        }
        f.write_str(&self.name(id))
    }
}

struct Ids;

impl ColumnNames for Ids {
    fn write_name(&self, f: &mut Formatter<'_>, id: ColumnId) -> fmt::Result {
        id.fmt(f)
    }
}

/// How tightly a form binds its inputs.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Loosest,
    Or,
    And,
    Not,
    Comparison,
    Sum,
    Product,
    Atom,
}

fn binding(expr: &Expr) -> Binding {
    match expr.kind() {
        ExprKind::Or => Binding::Or,
        ExprKind::And => Binding::And,
        ExprKind::Not => Binding::Not,
        ExprKind::Compare(_)
        | ExprKind::Is(_)
        | ExprKind::IsDistinctFrom
        | ExprKind::IsNotDistinctFrom
        | ExprKind::Like { .. }
        | ExprKind::InList => Binding::Comparison,
        ExprKind::Arithmetic(ArithmeticOp::Add | ArithmeticOp::Subtract) => Binding::Sum,
        ExprKind::Arithmetic(_) | ExprKind::Negate => Binding::Product,
        _ => Binding::Atom,
    }
}

struct Writer<'a, 'f> {
    f: &'a mut Formatter<'f>,
    names: &'a dyn ColumnNames,
}

impl Writer<'_, '_> {
    /// Writes `before` and the expression, in parentheses unless it binds tighter than `parent`.
    fn operand(&mut self, before: &str, expr: &Expr, parent: Binding) -> fmt::Result {
        self.f.write_str(before)?;
        if binding(expr) > parent {
            return self.expr(expr);
        }
        self.f.write_str("(")?;
        self.expr(expr)?;
        self.f.write_str(")")
    }

    fn separated(&mut self, exprs: &[Expr], separator: &str, parent: Binding) -> fmt::Result {
        let mut exprs = exprs.iter().enumerate();
        exprs.try_for_each(|(i, expr)| {
            self.operand(if i == 0 { "" } else { separator }, expr, parent)
        })
    }

    fn call(&mut self, name: &str, args: &[Expr]) -> fmt::Result {
        write!(self.f, "{name}(")?;
        self.separated(args, ", ", Binding::Loosest)?;
        self.f.write_str(")")
    }

    fn infix(&mut self, expr: &Expr, symbol: &str) -> fmt::Result {
        let own = binding(expr);
        match (expr.kind(), expr.inputs()) {
            (ExprKind::Arithmetic(_), [left, right]) if binding(left) == own => {
                self.expr(left)?;
                self.operand(&format!(" {symbol} "), right, own)
            }
            (_, inputs) => self.separated(inputs, &format!(" {symbol} "), own),
        }
    }

    fn expr(&mut self, expr: &Expr) -> fmt::Result {
        let (own, inputs) = (binding(expr), expr.inputs());
        match expr.kind() {
            ExprKind::Column(id) => self.names.write_name(self.f, *id),
            ExprKind::Literal(value) => Display::fmt(&value.as_sql(), self.f),
            ExprKind::And => self.infix(expr, "AND"),
            ExprKind::Or => self.infix(expr, "OR"),
            ExprKind::Not => self.operand("NOT ", &inputs[0], Binding::Product),
            ExprKind::Negate => self.operand("-", &inputs[0], own),
            ExprKind::Compare(op) => self.infix(expr, op.symbol()),
            ExprKind::Arithmetic(op) => self.infix(expr, op.symbol()),
            ExprKind::IsDistinctFrom => self.infix(expr, "IS DISTINCT FROM"),
            ExprKind::IsNotDistinctFrom => self.infix(expr, "IS NOT DISTINCT FROM"),
            ExprKind::Like { ignore_case: false } => self.infix(expr, "LIKE"),
            ExprKind::Like { ignore_case: true } => self.infix(expr, "ILIKE"),
            ExprKind::Is(test) => {
                self.operand("", &inputs[0], own)?;
                write!(self.f, " {}", test.symbol())
            }
            ExprKind::InList => {
                self.operand("", &inputs[0], own)?;
                self.call(" IN ", &inputs[1..])
            }
            ExprKind::Cast => {
                self.operand("CAST(", &inputs[0], Binding::Loosest)?;
                write!(self.f, " AS {})", expr.data_type())
            }
            ExprKind::Case => self.case(inputs),
            ExprKind::Coalesce => self.call("coalesce", inputs),
            ExprKind::Call(function) if expr.as_parameter().is_some() => {
                self.f.write_str(function.name())
            }
            ExprKind::Call(function) => self.function(function.name(), inputs),
        }
    }

    /// A function that is named by symbols is written as SQL's syntax has it.
    fn function(&mut self, name: &str, args: &[Expr]) -> fmt::Result {
        let is_operator = name.starts_with(|c: char| c.is_ascii_punctuation() && c != '_');
        let end = match (name, args) {
            ("ARRAY[]", _) => {
                self.f.write_str("ARRAY[")?;
                self.separated(args, ", ", Binding::Loosest)?;
                "]"
            }
            ("[]" | "[:]", [container, subscripts @ ..]) => {
                self.operand("", container, Binding::Product)?;
                self.f.write_str("[")?;
                self.separated(subscripts, ":", Binding::Loosest)?;
                "]"
            }
            (_, [left, right]) if name.ends_with(" ANY") => {
                self.operand("(", left, Binding::Comparison)?;
                self.operand(&format!(" {name} ("), right, Binding::Loosest)?;
                "))"
            }
            (_, [_, _]) if is_operator => {
                self.f.write_str("(")?;
                self.separated(args, &format!(" {name} "), Binding::Product)?;
                ")"
            }
            _ => return self.call(name, args),
        };
        self.f.write_str(end)
    }

    fn case(&mut self, inputs: &[Expr]) -> fmt::Result {
        self.f.write_str("CASE")?;
        for branch in inputs.chunks(2) {
            self.f.write_str(if branch.len() == 2 {
                " WHEN "
            } else {
                " ELSE "
            })?;
            self.separated(branch, " THEN ", Binding::Loosest)?;
        }
        self.f.write_str(" END")
    }

    fn aggregate(&mut self, call: &AggregateCall) -> fmt::Result {
        let distinct = if call.distinct { "DISTINCT " } else { "" };
        write!(self.f, "{}({distinct}", call.function.name())?;
        self.separated(&call.args, ", ", Binding::Loosest)?;
        self.f
            .write_str(if call.args.is_empty() { "*)" } else { ")" })?;
        let Some(filter) = &call.filter else {
            return Ok(());
        };
        self.operand(" FILTER (WHERE ", filter, Binding::Loosest)?;
        self.f.write_str(")")
    }

    fn window(&mut self, call: &WindowCall) -> fmt::Result {
        match call.as_aggregate() {
            Some(aggregate) => self.aggregate(&aggregate)?,
            None => self.call(call.function.name(), &call.args)?,
        }
        if call.frame == Frame::default() {
            Ok(())
        } else {
            write!(self.f, " {}", call.frame)
        }
    }

    fn conjuncts(&mut self, predicate: &Conjuncts) -> fmt::Result {
        self.expr(&predicate.to_expr())
    }
}

macro_rules! printable {
    ($($printed:ty => $method:ident),*) => {$(
        impl $printed {
            /// Prints it for people, with the given names for its columns.
            pub fn display<'a>(&'a self, names: &'a dyn ColumnNames) -> impl Display + 'a {
                fmt::from_fn(move |f| Writer { f, names }.$method(self))
            }
        }

        impl Debug for $printed {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                self.display(&Ids).fmt(f)
            }
        }
    )*};
}

printable!(Expr => expr, Conjuncts => conjuncts, AggregateCall => aggregate, WindowCall => window);

impl Value {
    /// Its text inside that of a row or an array, or in `concat`. Unlike a cast, it abbreviates a boolean.
    pub(super) fn output_text(&self) -> String {
        match self {
            Self::Boolean(value) => if *value { "t" } else { "f" }.to_owned(),
            other => other.to_string(),
        }
    }

    /// Prints the value as a SQL literal.
    pub fn as_sql(&self) -> impl Display {
        let escaped = || self.to_string().replace('\'', "''");
        fmt::from_fn(move |f| match self {
            Self::Boolean(value) => f.write_str(if *value { "TRUE" } else { "FALSE" }),
            Self::Text(_) | Self::Array(_) => write!(f, "'{}'", escaped()),
            Self::Date(_) | Self::Timestamp(_) | Self::Interval(_) | Self::Custom(_) => {
                write!(f, "{} '{}'", self.data_type(), escaped())
            }
            _ => Display::fmt(self, f),
        })
    }
}

impl Display for Frame {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let units = match self.units {
            FrameUnits::Rows => "ROWS",
            FrameUnits::Range => "RANGE",
            FrameUnits::Groups => "GROUPS",
        };
        let bounds = [
            (&self.start, &self.computed[0]),
            (&self.end, &self.computed[1]),
        ];
        let [start, end] = bounds.map(|bound| match bound {
            (FrameBound::Preceding(_), Some(offset)) => format!("{offset:?} PRECEDING"),
            (FrameBound::Following(_), Some(offset)) => format!("{offset:?} FOLLOWING"),
            (bound, _) => bound.to_string(),
        });
        write!(f, "{units} BETWEEN {start} AND {end}")?;
        match self.exclusion {
            super::FrameExclusion::NoOthers => Ok(()),
            exclusion => write!(f, " EXCLUDE {exclusion}"),
        }
    }
}

impl Display for FrameBound {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnboundedPreceding => f.write_str("UNBOUNDED PRECEDING"),
            Self::Preceding(offset) => write!(f, "{} PRECEDING", offset.as_sql()),
            Self::CurrentRow => f.write_str("CURRENT ROW"),
            Self::Following(offset) => write!(f, "{} FOLLOWING", offset.as_sql()),
            Self::UnboundedFollowing => f.write_str("UNBOUNDED FOLLOWING"),
        }
    }
}
