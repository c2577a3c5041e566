//! Fields with defaults: their values, and what rules that do not name them may match.

use std::collections::BTreeSet;

use super::Checker;
use super::lowering::Lowering;
use crate::ast;
use crate::diagnostic::Code;
use crate::model::*;

impl Checker<'_> {
    pub(super) fn declare_defaults(&mut self, owner: ClassId, operator: &ast::Operator) {
        for (index, field) in operator.fields.iter().enumerate() {
            let Some(written) = &field.default else {
                continue;
            };
            let wanted = Wanted::Field(FieldId { owner, index });
            let value = Lowering::new(self, &mut BTreeSet::new()).value(written, wanted);
            let value = value.filter(|value| {
                let is_constant = is_constant(value);
                if !is_constant {
                    let help = "write a literal, a variant, a constant, a list, or a constructor such as `Some(1)`";
                    self.error_with_help(Code::BadDeclaration, written.span, "a default must be a constant", help);
                }
                is_constant
            });
            // A stand-in keeps the mistake from being reported again as a missing field.
            let stand_in = Value {
                kind: ValueKind::Constant(Constant::Empty),
                span: written.span,
            };
            self.model[owner].item.fields[index].default = Some(value.unwrap_or(stand_in));
        }
    }
}

fn is_constant(value: &Value) -> bool {
    match &value.kind {
        ValueKind::Constant(_) => true,
        ValueKind::Tuple(_, values) => values.iter().all(is_constant),
        ValueKind::List(items) => items
            .iter()
            .all(|item| matches!(item, Argument::One(value) if is_constant(value))),
        _ => false,
    }
}

impl Lowering<'_, '_> {
    /// A rule may be older than a field with a default. Unless it names the field or carries it into
    /// every result, it matches only where the field has that default.
    pub(super) fn guard_lost_fields(&mut self) {
        let model = &*self.checker.model;
        for &(var, class, span) in &self.operators {
            let of = match self.role(var) {
                Role::Scalar(_, Some(view)) => view,
                _ => var,
            };
            let steps = &self.case.steps;
            let Some(bound_at) = steps.iter().position(
                |step| matches!(*step, Step::Operand { var, .. } | Step::View { var, .. } if var == of),
            ) else {
                continue;
            };
            let is_lost = |&field: &FieldId| {
                let accounts_for = |step: &Step| match *step {
                    Step::Field {
                        of: other,
                        field: named,
                        ..
                    } => (other, named) == (of, field),
                    Step::Within { .. } => of == var,
                    _ => false,
                };
                let is_carried = |result| carries(result, var, of, &model[field]);
                model[field].default.is_some()
                    && !steps.iter().any(accounts_for)
                    && (self.case.results.is_empty() || !self.case.results.iter().all(is_carried))
            };
            let lost = model.fields(class).into_iter().filter(is_lost);
            let checks: Vec<_> = lost
                .map(|field| Step::IsDefault { of, field, span })
                .collect();
            self.case.steps.splice(bound_at + 1..bound_at + 1, checks);
        }
    }
}

/// Whether `result` keeps or rebuilds the operator `var`, or reads `field` from its `payload`.
fn carries(result: &Value, var: VarId, payload: VarId, field: &Field) -> bool {
    let is_expression = |value: &Value| {
        var != payload && matches!(value.kind, ValueKind::Var(other) if other == var)
    };
    let is_carrier = |part: &Value| match &part.kind {
        ValueKind::PlanOf(node) | ValueKind::Rebuild { node, .. } if *node == var => true,
        ValueKind::Suffixed(base, suffixes) => {
            matches!(base.kind, ValueKind::Var(base) if base == payload)
                && matches!(&suffixes[..], [Suffix::Field(name), ..] if name.text == field.name.text)
        }
        _ => part
            .inputs()
            .iter()
            .any(|input| matches!(input, Argument::One(value) if is_expression(value))),
    };
    is_expression(result) || result.surely_has(&is_carrier)
}
