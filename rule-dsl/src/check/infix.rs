//! Comparisons, arithmetic, `&&`, `||` and `if`.

use super::lowering::Lowering;
use crate::ast::{Expr, Name};
use crate::diagnostic::Code;
use crate::model::{Role, Suffix, Value, ValueKind, Wanted};

impl Lowering<'_, '_> {
    pub(super) fn infix(&mut self, first: &Expr, others: &[(Name, Expr)]) -> Option<ValueKind> {
        let operands = std::iter::once(first).chain(others.iter().map(|(_, operand)| operand));
        match (&*others[0].0.text, others) {
            ("&&", _) => self.values(operands, Wanted::Bool).map(ValueKind::All),
            ("||", _) => self.values(operands, Wanted::Bool).map(ValueKind::Any),
            ("+" | "-" | "*" | "/" | "%", _) => {
                let numbers: Vec<_> = operands.map(|operand| self.number(operand)).collect();
                let mut numbers = numbers.into_iter().collect::<Option<Vec<_>>>()?.into_iter();
                let signs = others.iter().map(|(sign, _)| sign.clone());
                Some(ValueKind::Arithmetic(
                    Box::new(numbers.next()?),
                    signs.zip(numbers).collect(),
                ))
            }
            (_, [(sign, right)]) => self.comparison(first, sign, right),
            _ => {
                let help = "join them with `&&`, as in `a < b && b < c`";
                self.checker.error_with_help(
                    Code::Syntax,
                    others[1].0.span,
                    "comparisons cannot be chained",
                    help,
                );
                None
            }
        }
    }

    pub(super) fn conditional(
        &mut self,
        branches: &[(Expr, Expr)],
        last: &Expr,
        wanted: Wanted,
    ) -> Option<ValueKind> {
        // All branches have one type, so each is exactly one result.
        let wanted = match wanted {
            Wanted::Results(class) => class.map_or(Wanted::Plan, Wanted::Scalar),
            other => other,
        };
        let conditions = self.values(
            branches.iter().map(|(condition, _)| condition),
            Wanted::Bool,
        );
        let values = self.values(branches.iter().map(|(_, value)| value), wanted);
        let last = Box::new(self.value(last, wanted)?);
        Some(ValueKind::If(
            conditions?.into_iter().zip(values?).collect(),
            last,
        ))
    }

    pub(super) fn number(&mut self, operand: &Expr) -> Option<Value> {
        let value = self.value(operand, Wanted::Anything)?;
        match value.kind {
            ValueKind::Var(var) if self.role(var).is_one_input() => {
                let message = format!(
                    "`{}` is an input, and a number belongs here",
                    self.text(operand.span)
                );
                self.checker.error(Code::WrongRole, operand.span, message);
                None
            }
            _ => Some(value),
        }
    }

    fn comparison(&mut self, left: &Expr, sign: &Name, right: &Expr) -> Option<ValueKind> {
        let left = self.value(left, Wanted::Anything);
        let wanted = left
            .as_ref()
            .map_or(Wanted::Anything, |left| self.like(left, right));
        let right = self.value(right, wanted)?;
        Some(ValueKind::Compare(
            Box::new(left?),
            sign.clone(),
            Box::new(right),
        ))
    }

    /// What `right` must be, to be compared with `left`.
    fn like(&self, left: &Value, right: &Expr) -> Wanted {
        let model = &*self.checker.model;
        match &left.kind {
            &ValueKind::Var(var) if let Role::Field(field) = self.role(var) => Wanted::Field(field),
            // Two enums may share the name of a variant, and the field says which is meant.
            ValueKind::Suffixed(base, suffixes)
                if let (&ValueKind::Var(var), [Suffix::Field(name)]) =
                    (&base.kind, &suffixes[..])
                    && let Role::Node(class) | Role::View(class) = self.role(var)
                    && let Some(field) = model.field(class, &name.text)
                    && let Some(enumeration) = model[field].enumeration
                    && model[enumeration]
                        .variants
                        .iter()
                        .any(|variant| variant.name.text == self.text(right.span)) =>
            {
                Wanted::Field(field)
            }
            _ => Wanted::Anything,
        }
    }
}
