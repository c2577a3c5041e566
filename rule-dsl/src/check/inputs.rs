//! The inputs of a pattern: how many there are, where each is, and whether the matcher binds it.

use super::lowering::Lowering;
use crate::Span;
use crate::ast::{Pattern, PatternKind as Kind};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Arity, ClassId, Offset, Operand, Position, Role, Shape, Step, Symbol, VarId};

/// Where the thing that a pattern is matched against comes from.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Root,
    /// An input of a variable. `operand` is that of the variable, unless it is an expression.
    Input {
        of: VarId,
        operand: Option<usize>,
        position: Position,
    },
    /// An input of an expression, or an element of a list, whose position an earlier step has found.
    Known {
        of: VarId,
        at: Offset,
    },
    Field(VarId),
}

impl Origin {
    pub(super) fn parent(self) -> Option<VarId> {
        match self {
            Origin::Input { of, .. } | Origin::Known { of, .. } => Some(of),
            Origin::Root | Origin::Field(_) => None,
        }
    }
}

/// How many things these patterns match together.
pub(super) fn arity(patterns: &[Pattern]) -> Arity {
    let least = patterns
        .iter()
        .filter(|pattern| !matches!(pattern.kind, Kind::Rest(_)))
        .count();
    Arity {
        least,
        open: least < patterns.len(),
    }
}

impl Lowering<'_, '_> {
    pub(super) fn inputs(
        &mut self,
        patterns: &[Pattern],
        of: VarId,
        operand: Option<usize>,
    ) -> Option<Vec<Shape>> {
        if patterns
            .iter()
            .any(|pattern| matches!(pattern.kind, Kind::Anywhere(_)))
        {
            return self.in_any_order(patterns, of).map(|()| vec![Shape::Rest]);
        }
        let rests: Vec<usize> = (0..patterns.len())
            .filter(|&at| matches!(patterns[at].kind, Kind::Rest(_)))
            .collect();
        if rests.len() > 2 || matches!(rests[..], [first, second] if second != first + 2) {
            let help = "write one `..`, or two with exactly one pattern between them";
            self.checker.error_with_help(
                Code::MisplacedRest,
                patterns[rests[rests.len() - 1]].span,
                "this `..` makes the match ambiguous",
                help,
            );
            return None;
        }
        let before = rests.first().copied().unwrap_or(patterns.len());
        let after = rests.last().map_or(0, |last| patterns.len() - last - 1);
        let (mut shapes, mut middle) = (vec![Some(Shape::Rest); patterns.len()], None);
        // In the order of the text, so that both orders of an `either` number their operands alike.
        let mut written: Vec<_> = patterns
            .iter()
            .enumerate()
            .filter(|(at, _)| !rests.contains(at))
            .collect();
        written.sort_by_key(|(_, pattern)| pattern.span.start);
        for (at, pattern) in written {
            let position = match patterns.len() - at - 1 {
                _ if at < before => Position::At(at),
                back if back < after => Position::FromEnd(back),
                _ => Position::Between { before, after },
            };
            let matched = self.input(
                pattern,
                Origin::Input {
                    of,
                    operand,
                    position,
                },
            );
            middle = middle.or(matched.as_ref().and_then(|matched| matched.position));
            shapes[at] = matched.map(|matched| matched.shape);
        }
        for &at in &rests {
            let Kind::Rest(Some(name)) = &patterns[at].kind else {
                continue;
            };
            let (from, to) = match middle {
                None => (Offset::Start(before), Offset::End(after)),
                Some(middle) if at == before => (Offset::Start(before), Offset::After(middle, 0)),
                Some(middle) => (Offset::After(middle, 1), Offset::End(after)),
            };
            let role = match self.role(of) {
                Role::Scalar(class, _) => Role::ScalarRest(class),
                Role::Elements => Role::Elements,
                _ => Role::Rest,
            };
            let var = self.bind(name, role);
            self.case.steps.push(Step::Slice { var, of, from, to });
        }
        shapes.into_iter().collect()
    }

    /// Binds `var` without the matcher's help.
    pub(super) fn read(&mut self, var: VarId, origin: Origin) -> Option<VarId> {
        if let Origin::Known { of, at } = origin {
            self.case.steps.push(Step::Input { var, of, at });
        }
        let Origin::Input { of, position, .. } = origin else {
            self.case
                .steps
                .extend(matches!(origin, Origin::Root).then_some(Step::Subject(var)));
            return None;
        };
        let (at, found) = match position {
            Position::At(at) => (Offset::Start(at), None),
            Position::FromEnd(back) => (Offset::End(back + 1), None),
            Position::Between { before, after } => {
                let each = self.temporary(Role::Position);
                self.case.steps.push(Step::EachPosition {
                    var: each,
                    of,
                    before,
                    after,
                });
                (Offset::After(each, 0), Some(each))
            }
        };
        self.case.steps.push(Step::Input { var, of, at });
        found
    }

    /// Has the matcher bind `var`. Returns the operand's number, and where it matched.
    pub(super) fn operand(
        &mut self,
        var: VarId,
        origin: Origin,
        class: Option<(ClassId, Arity)>,
        text: String,
    ) -> (usize, Option<VarId>) {
        let operand = self.case.operands.len();
        let parent = match origin {
            Origin::Input {
                operand, position, ..
            } => operand.map(|parent| (parent, position)),
            _ => None,
        };
        self.case.operands.push(Operand {
            classes: class.map(|(class, _)| class).into_iter().collect(),
            arity: class.map_or(
                Arity {
                    least: 0,
                    open: true,
                },
                |(_, arity)| arity,
            ),
            parent,
            text: text.lines().map(str::trim).collect::<Vec<_>>().join(" "),
            preserved: false,
        });
        self.case.steps.push(Step::Operand { var, operand });
        let found = matches!(parent, Some((_, Position::Between { .. })))
            .then(|| self.temporary(Role::Position));
        self.case
            .steps
            .extend(found.map(|var| Step::Found { var, operand }));
        (operand, found)
    }

    pub(super) fn check_arity(&mut self, class: ClassId, given: Arity, span: Span) -> Option<()> {
        let declared = self.checker.model[class].arity();
        if declared.overlaps(given) {
            return Some(());
        }
        let count = |arity: Arity| {
            format!(
                "{}{}",
                if arity.open { "at least " } else { "" },
                arity.least
            )
        };
        let (name, plural) = (
            &self.checker.model[class].name.text,
            if declared.least == 1 { "" } else { "s" },
        );
        let message = format!(
            "`{name}` has {} input{plural}, not {}",
            count(declared),
            count(given)
        );
        let error = self.checker.with_declaration(
            Diagnostic::new(Code::WrongArity, span, message),
            &Symbol::Class(class),
        );
        self.checker.report(error);
        None
    }
}
