//! Splits a pattern with alternatives of operators into cases that have none, and merges the
//! cases' operand trees into the one that the matcher follows.

use super::Checker;
use crate::Span;
use crate::ast::{Name, Pattern, PatternKind as Kind};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Arity, Case, Operand, Position};

/// Each case is compiled by itself, and nested alternatives multiply.
pub(super) const MAX_CASES: usize = 64;

impl Pattern {
    pub(super) fn children(&self) -> Vec<&Pattern> {
        match &self.kind {
            Kind::At(_, inner) | Kind::Anywhere(inner) => vec![inner],
            Kind::Or(all) | Kind::Tuple(all) | Kind::List(all) => all.iter().collect(),
            Kind::Has(inner, tests) => std::iter::once(&**inner)
                .chain(tests.iter().flat_map(|test| &test.value))
                .collect(),
            Kind::Named { inputs, fields, .. } => {
                let inputs = inputs.iter().flat_map(|inputs| &inputs.items);
                inputs
                    .chain(fields.iter().map(|(_, pattern)| pattern))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    pub(super) fn children_mut(&mut self) -> Vec<&mut Pattern> {
        match &mut self.kind {
            Kind::At(_, inner) | Kind::Anywhere(inner) => vec![inner],
            Kind::Or(all) | Kind::Tuple(all) | Kind::List(all) => all.iter_mut().collect(),
            Kind::Has(inner, tests) => std::iter::once(&mut **inner)
                .chain(tests.iter_mut().flat_map(|test| &mut test.value))
                .collect(),
            Kind::Named { inputs, fields, .. } => {
                let inputs = inputs.iter_mut().flat_map(|inputs| &mut inputs.items);
                inputs
                    .chain(fields.iter_mut().map(|(_, pattern)| pattern))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// Every name that it binds, in any alternative.
    pub(super) fn bindings(&self) -> Vec<&Name> {
        let own = match &self.kind {
            Kind::Binding(name) | Kind::At(name, _) | Kind::Rest(Some(name)) => Some(name),
            _ => None,
        };
        own.into_iter()
            .chain(self.children().into_iter().flat_map(Pattern::bindings))
            .collect()
    }
}

impl Checker<'_> {
    /// Reports names that only some alternatives bind.
    pub(super) fn check_alternatives(&mut self, pattern: &Pattern) {
        if let Kind::Or(alternatives) = &pattern.kind {
            let bound: Vec<Vec<&Name>> = alternatives.iter().map(Pattern::bindings).collect();
            // All are equal if each equals the first.
            let pairs = (1..bound.len()).flat_map(|other| [(0, other), (other, 0)]);
            let mut reported = Vec::new();
            for (has, lacks) in pairs {
                for name in bound[has]
                    .iter()
                    .filter(|name| bound[lacks].iter().all(|other| other.text != name.text))
                {
                    if reported.contains(&&name.text) {
                        continue;
                    }
                    reported.push(&name.text);
                    let message = format!("`{}` is not bound in every alternative", name.text);
                    let mut error = Diagnostic::new(Code::UnevenAlternatives, name.span, message);
                    if matches!(&alternatives[has].kind, Kind::At(whole, _) if whole.span == name.span)
                    {
                        error = error.help(format!(
                            "to bind whichever matches, write `{} @ (A | B)`",
                            name.text
                        ));
                    }
                    self.report(self.also_at(
                        error,
                        alternatives[lacks].span,
                        "this one does not bind it",
                    ));
                }
            }
        }
        pattern
            .children()
            .into_iter()
            .for_each(|child| self.check_alternatives(child));
    }

    pub(super) fn cases(&mut self, pattern: &Pattern) -> Vec<Pattern> {
        self.expand(pattern, false).unwrap_or_else(|| {
            self.too_many_cases(pattern.span);
            Vec::new()
        })
    }

    pub(super) fn too_many_cases(&mut self, span: Span) {
        let message = format!("the alternatives of this pattern make more than {MAX_CASES} cases");
        let help = "split the rule, or match a common parent class";
        self.error_with_help(Code::TooLarge, span, message, help);
    }

    /// Whether a pattern in a field takes an expression apart.
    pub(super) fn is_scalar_pattern(&self, pattern: &Pattern) -> bool {
        match &pattern.kind {
            Kind::At(_, inner) => self.is_scalar_pattern(inner),
            Kind::Or(all) => all.iter().any(|one| self.is_scalar_pattern(one)),
            Kind::Named {
                path,
                inputs,
                fields,
            } if inputs.is_some() || !fields.is_empty() => path
                .single()
                .and_then(|name| self.find_class(name))
                .is_some(),
            _ => false,
        }
    }

    /// Whether a pattern of a value has a list or an expression in it.
    pub(super) fn is_deep(&self, pattern: &Pattern) -> bool {
        matches!(pattern.kind, Kind::List(_))
            || self.is_scalar_pattern(pattern)
            || pattern
                .children()
                .into_iter()
                .any(|child| self.is_deep(child))
    }

    /// Alternatives of plain values stay, since one Rust pattern can say them.
    fn expand(&self, pattern: &Pattern, is_value: bool) -> Option<Vec<Pattern>> {
        if is_value && !self.is_deep(pattern) {
            return Some(vec![pattern.clone()]);
        }
        // The children before `count` are values if `leading` says so, and all later ones are.
        let (count, leading) = match &pattern.kind {
            Kind::Or(all) => {
                return all.iter().try_fold(Vec::new(), |mut cases, one| {
                    cases.extend(self.expand(one, is_value)?);
                    (cases.len() <= MAX_CASES).then_some(cases)
                });
            }
            Kind::Named {
                inputs: Some(inputs),
                ..
            } => (
                inputs.items.len(),
                is_value && !self.is_scalar_pattern(pattern),
            ),
            Kind::At(..) | Kind::Has(..) | Kind::Anywhere(_) => (1, is_value),
            _ => (0, true),
        };
        let children = pattern.children().into_iter().enumerate();
        let choices: Vec<_> = children
            .map(|(at, child)| self.expand(child, leading || at >= count))
            .collect::<Option<_>>()?;
        let total = choices.iter().try_fold(1, |total, choice| {
            Some(total * choice.len()).filter(|&n| n <= MAX_CASES)
        })?;
        let case = |number: usize| {
            let (mut case, mut stride) = (pattern.clone(), total);
            for (child, choice) in case.children_mut().into_iter().zip(&choices) {
                stride /= choice.len();
                *child = choice[number / stride % choice.len()].clone();
            }
            case
        };
        Some((0..total).map(case).collect())
    }

    /// An operand tree that accepts whatever any case does.
    pub(super) fn merge_operands(&mut self, cases: &[Case], span: Span) -> Vec<Operand> {
        let Some((first, others)) = cases.split_first() else {
            return Vec::new();
        };
        let skeleton = |case: &Case| -> Vec<_> {
            let joint = |operand: &Operand| {
                (
                    operand.parent.map(|(parent, _)| parent),
                    operand.classes.is_empty(),
                )
            };
            case.operands.iter().map(joint).collect()
        };
        let mut merged = first.operands.clone();
        for case in others {
            if skeleton(case) != skeleton(first) {
                let message = "these alternatives do not nest their operators in the same way";
                self.error_with_help(
                    Code::UnevenAlternatives,
                    span,
                    message,
                    "write one rule for each",
                );
                break;
            }
            for (into, from) in merged.iter_mut().zip(&case.operands) {
                if !format!(" | {} | ", into.text).contains(&format!(" | {} | ", from.text)) {
                    into.text = format!("{} | {}", into.text, from.text);
                }
                into.classes.extend(
                    from.classes
                        .iter()
                        .filter(|class| !into.classes.contains(class))
                        .collect::<Vec<_>>(),
                );
                into.preserved &= from.preserved;
                if into.arity != from.arity {
                    into.arity = Arity {
                        least: into.arity.least.min(from.arity.least),
                        open: true,
                    };
                }
                if into.parent != from.parent {
                    into.parent = into.parent.map(|(parent, _)| {
                        (
                            parent,
                            Position::Between {
                                before: 0,
                                after: 0,
                            },
                        )
                    });
                }
            }
        }
        merged
    }
}
