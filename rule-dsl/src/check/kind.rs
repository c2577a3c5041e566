//! Checks of a rule as a whole: its results against its kind, and its guards against each other.

use super::lowering::Lowering;
use crate::ast::{self, ClauseKind, ExprKind, RuleKind};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Algebra, ClassId, Role, Value, ValueKind};

impl Lowering<'_, '_> {
    pub(super) fn check_kind(&mut self, rule: &ast::Rule) {
        let keyword = rule.kind.keyword();
        if self.case.scalar_root.is_some() && rule.kind != RuleKind::Rewrite {
            let message = format!("a rule on scalar operators is a `rewrite`, not `{keyword}`");
            return self
                .checker
                .error(Code::WrongKind, rule.pattern.span, message);
        }
        let errors: Vec<_> = self
            .case
            .results
            .iter()
            .filter_map(|result| self.contradiction(rule.kind, result))
            .collect();
        errors
            .into_iter()
            .for_each(|error| self.checker.report(error));
    }

    /// The class at the top of a value, if that is known.
    fn class_of(&self, value: &Value) -> Option<ClassId> {
        match value.kind {
            ValueKind::Construct { class, .. } => Some(class),
            ValueKind::PlanOf(node) | ValueKind::Rebuild { node, .. }
                if let Role::Node(class) = self.role(node) =>
            {
                Some(class)
            }
            _ => None,
        }
    }

    fn contradiction(&self, kind: RuleKind, result: &Value) -> Option<Diagnostic> {
        let model = &*self.checker.model;
        let (keyword, name) = (kind.keyword(), |class: ClassId| &model[class].name.text);
        if matches!(kind, RuleKind::Implement | RuleKind::Enforce) {
            let class = self.class_of(result)?;
            let message = match (&model[class].algebra, self.case.needs) {
                (&Algebra::Physical(own, _), Some(needed))
                    if model[needed].is_convention && own != needed =>
                {
                    let (own, needed) = (&model[own].name.text, &model[needed].name.text);
                    format!(
                        "this rule must supply `{needed}`, but `{}` is in `{own}`",
                        name(class)
                    )
                }
                (Algebra::Physical(..), _) => return None,
                _ => format!(
                    "an `{keyword}` rule makes a physical operator, but `{}` is logical",
                    name(class)
                ),
            };
            return Some(Diagnostic::new(Code::WrongKind, result.span, message));
        }
        if self
            .operators
            .iter()
            .any(|&(_, class, _)| model[class].is_physical())
        {
            return None;
        }
        let mut error = None;
        result.walk(&mut |part| {
            let what = match self.class_of(part) {
                Some(class) if model[class].is_physical() => {
                    format!("make the physical operator `{}`", name(class))
                }
                _ if matches!(part.kind, ValueKind::Request(..)) => {
                    "ask for physical traits".to_owned()
                }
                _ => return,
            };
            let message = format!("`{keyword}` rules on logical operators cannot {what}");
            error.get_or_insert(
                Diagnostic::new(Code::WrongKind, part.span, message)
                    .help("make it an `implement` rule"),
            );
        });
        error
    }

    /// Finds `if false`, and a guard that is also required not to hold.
    pub(super) fn check_guards(&mut self, clauses: &[ast::Clause]) {
        let mut seen = vec![("true".to_owned(), true), ("false".to_owned(), false)];
        for clause in clauses {
            let ClauseKind::If(condition) = &clause.kind else {
                continue;
            };
            let (condition, holds) = match &condition.kind {
                ExprKind::Not(inner) => (&**inner, false),
                _ => (condition, true),
            };
            let text: String = self.text(condition.span).to_owned();
            if seen.contains(&(text.clone(), !holds)) {
                self.never_matches::<()>(clause.span, "this guard always fails");
            }
            seen.push((text, holds));
        }
    }
}
