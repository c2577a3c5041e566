//! Scalar rules with a context. Such a rule matches the operator, and rewrites inside its fields.

use super::lowering::Lowering;
use crate::ast::{Context, Pattern};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Step, Symbol};

impl Lowering<'_, '_> {
    /// `pattern in context`.
    pub(super) fn in_context(&mut self, pattern: &Pattern, context: &Context) -> Option<()> {
        self.case.outline.conditional = true;
        self.case.outline.pattern = self.root(&context.pattern)?;
        let &(node, class, span) = self.operators.first()?;
        let model = &*self.checker.model;
        if model[class].is_scalar() {
            let message = "after `in` stands the plan operator that holds the expression";
            self.checker.error(Code::WrongRole, span, message);
            return None;
        }
        let mut fields = model.fields(class);
        fields.retain(|&field| model[field].is_condition || !context.is_condition);
        if fields.is_empty() {
            let what = if context.is_condition {
                "field that is marked `#[condition]`"
            } else {
                "fields"
            };
            let message = format!(
                "this pattern can never match: `{}` has no {what}",
                model[class].name.text
            );
            let error = Diagnostic::new(Code::NeverMatches, span, message);
            self.checker
                .report(self.checker.with_declaration(error, &Symbol::Class(class)));
            return None;
        }
        self.case.steps.push(Step::Within {
            node,
            fields,
            is_condition: context.is_condition,
        });
        self.root(pattern)?;
        if self.case.scalar_root.is_none() {
            let help = "to match an operator below another, nest them, as in `Filter(Join(l, r))`";
            self.checker.error_with_help(
                Code::WrongRole,
                pattern.span,
                "only a pattern of scalar operators has a context",
                help,
            );
            return None;
        }
        Some(())
    }
}
