//! List patterns, and other parts of a value that a Rust pattern cannot match.

use super::inputs::{Origin, arity};
use super::lowering::Lowering;
use crate::ast::{Name, Pattern, PatternKind as Kind};
use crate::diagnostic::Code;
use crate::model::{Constant, Offset, Role, Step, Test, VarId};

/// Each `any` is a loop inside the last, so more would take too long on long lists.
const MAX_ANY: usize = 3;

impl Lowering<'_, '_> {
    /// Adds a step, and after it the steps for the parts that its test has put off.
    pub(super) fn push_with_parts(&mut self, step: Step) -> Option<()> {
        self.case.steps.push(step);
        let mut is_sound = true;
        for (of, pattern) in std::mem::take(&mut self.put_off) {
            self.case.outline.conditional = true;
            is_sound &= self.part(of, &pattern).is_some();
        }
        is_sound.then_some(())
    }

    fn part(&mut self, of: VarId, pattern: &Pattern) -> Option<()> {
        let span = pattern.span;
        let constant = match &pattern.kind {
            Kind::List(patterns) => {
                let (var, arity) = (self.temporary(Role::Elements), arity(patterns));
                self.case.steps.push(Step::Elements {
                    var,
                    of,
                    arity,
                    span,
                });
                return self.inputs(patterns, var, None).map(drop);
            }
            Kind::Empty => Constant::Empty,
            Kind::Literal(text) => Constant::Literal(Name {
                text: text.clone(),
                span,
            }),
            _ if self.checker.is_scalar_pattern(pattern) => {
                let var = self.temporary(Role::Part);
                self.case.steps.push(Step::Borrow { var, of, span });
                return self.scalar_field(pattern, var);
            }
            _ => return self.element(of, pattern),
        };
        let test = Test::Constant(constant);
        self.case.steps.push(Step::Part { of, test, span });
        Some(())
    }

    /// Matches the element that `of` refers to.
    pub(super) fn element(&mut self, of: VarId, pattern: &Pattern) -> Option<()> {
        let test = self.test(pattern, Role::Part, None)?;
        self.push_with_parts(Step::Part {
            of,
            test,
            span: pattern.span,
        })
    }

    /// `any a, any b, others..`, among the elements of a list or the inputs of an expression.
    pub(super) fn in_any_order(&mut self, patterns: &[Pattern], of: VarId) -> Option<()> {
        self.case.outline.conditional = true;
        let mut taken = Vec::new();
        for (at, pattern) in patterns.iter().enumerate() {
            let (code, message, help) = match &pattern.kind {
                _ if matches!(self.role(of), Role::Node(_)) => (
                    Code::Misplaced,
                    "`any` stands only in a list, or among the inputs of an expression".to_owned(),
                    "to match an input at any position, write `before.., input, after..`",
                ),
                Kind::Anywhere(_) if at == MAX_ANY => (
                    Code::TooLarge,
                    format!("a list has more than {MAX_ANY} patterns with `any`"),
                    "match the others by position, or in a helper",
                ),
                Kind::Anywhere(inner) => {
                    let position = self.temporary(Role::Position);
                    self.case.steps.push(Step::EachOther {
                        var: position,
                        of,
                        taken: taken.clone(),
                    });
                    taken.push(position);
                    self.input(
                        inner,
                        Origin::Known {
                            of,
                            at: Offset::After(position, 0),
                        },
                    )?;
                    continue;
                }
                Kind::Rest(name) if at + 1 == patterns.len() => {
                    if let Some(name) = name {
                        let var = self.bind(name, Role::Elements);
                        self.case.steps.push(Step::Others { var, of, taken });
                    }
                    break;
                }
                _ => (
                    Code::Misplaced,
                    "beside `any`, nothing has a fixed position".to_owned(),
                    "write `any` before each pattern, and the rest last: `[any a, any b, others..]`",
                ),
            };
            self.checker
                .error_with_help(code, pattern.span, message, help);
            return None;
        }
        Some(())
    }
}
