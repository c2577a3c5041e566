//! The guards and literal fields of a rule, which its mutants drop one at a time.

use std::collections::BTreeSet;

use super::lowering::Lowering;
use crate::Span;
use crate::ast::{Name, Pattern, PatternKind as Kind};
use crate::model::{Check, Rule, Step, ValueKind};

/// `for_profit` are the places that are marked `#[profit]`.
pub(super) fn checks(rule: &Rule, for_profit: &[Span]) -> Vec<Check> {
    let steps = rule.cases.iter().flat_map(|case| &case.steps);
    let conditions = steps.flat_map(|step| match step {
        Step::Guard { condition, .. } => condition.conjuncts(),
        _ => &[],
    });
    let guards = conditions
        .filter(|condition| !matches!(condition.kind, ValueKind::Constant(_)))
        .map(|condition| Check {
            span: condition.span,
            is_guard: true,
            dropped: "true".to_owned(),
            is_for_profit: false,
        });
    let fields = rule.cases.iter().flat_map(|case| &case.checks).cloned();
    let marked = |check: Check| Check {
        is_for_profit: for_profit
            .iter()
            .any(|mark| mark.range().contains(&check.span.start)),
        ..check
    };
    guards
        .chain(fields)
        .map(marked)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

impl Lowering<'_, '_> {
    /// Notes `field: pattern` as a check, if it allows only some constants. Returns whether it does.
    pub(super) fn note_literal(&mut self, field: &Name, pattern: &Pattern) -> bool {
        let (name, core) = match &pattern.kind {
            Kind::At(name, inner) => (&*name.text, &**inner),
            _ => ("_", pattern),
        };
        let is_literal = self.open_alternatives == 0
            && !matches!(core.kind, Kind::Wildcard)
            && core.bindings().is_empty()
            && !self.checker.is_deep(core);
        if is_literal {
            let span = self
                .field_spans
                .iter()
                .copied()
                .find(|whole| whole.start == field.span.start)
                .unwrap_or(pattern.span);
            let dropped = format!("{}: {name}", field.text);
            self.case.checks.push(Check {
                span,
                is_guard: false,
                dropped,
                is_for_profit: false,
            });
        }
        is_literal
    }
}
