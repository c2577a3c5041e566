//! Patterns over operators, to operands and match steps.

use std::rc::Rc;

use super::list::arity;
use super::lowering::Lowering;
use super::outline::{Operation, Shape};
use crate::Span;
use crate::ast::{List, Name, Path, Pattern, PatternKind as Kind, TraitUse};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{
    Algebra, Arity, ClassId, Offset, Operand, Position, Role, Step, Symbol, Test, TraitId, VarId,
};

/// The matcher numbers operands with a byte, and generated code nests once for each.
const MAX_OPERATORS: usize = 64;

/// A pattern with its `name @` and `has` peeled off.
struct Peeled<'p> {
    names: Vec<&'p Name>,
    core: &'p Pattern,
    tests: Vec<&'p TraitUse<Pattern>>,
    span: Span,
}

fn peel(pattern: &Pattern) -> Peeled<'_> {
    let mut peeled = Peeled {
        names: Vec::new(),
        core: pattern,
        tests: Vec::new(),
        span: pattern.span,
    };
    loop {
        match &peeled.core.kind {
            Kind::At(name, inner) => (peeled.names.push(name), peeled.core = inner),
            Kind::Has(inner, tests) => (peeled.tests.extend(tests), peeled.core = inner),
            Kind::Binding(name) => break peeled.names.push(name),
            _ => break,
        };
    }
    peeled
}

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
    fn parent(self) -> Option<VarId> {
        match self {
            Origin::Input { of, .. } | Origin::Known { of, .. } => Some(of),
            Origin::Root | Origin::Field(_) => None,
        }
    }
}

/// What matching an input's pattern left behind.
pub(super) struct Matched {
    shape: Shape,
    /// The variable that holds where it matched, if that is not fixed.
    position: Option<VarId>,
}

impl Lowering<'_, '_> {
    pub(super) fn root(&mut self, pattern: &Pattern) -> Option<Shape> {
        let peeled = peel(pattern);
        if !matches!(peeled.core.kind, Kind::Named { .. }) {
            let message = "the root of a pattern must be an operator";
            let help = "name its class, as in `Filter(x)`; only an `enforce` rule starts with a bare input";
            self.checker
                .error_with_help(Code::MisplacedWildcard, pattern.span, message, help);
            return None;
        }
        Some(self.input(pattern, Origin::Root)?.shape)
    }

    /// `x needs Collation(order)`.
    pub(super) fn enforced(&mut self, pattern: &Pattern, needs: &TraitUse<Pattern>) -> Option<()> {
        let Kind::Binding(name) = &pattern.kind else {
            self.checker.error(
                Code::WrongKind,
                pattern.span,
                "an `enforce` rule matches any input, so only a name stands before `needs`",
            );
            return None;
        };
        let var = self.bind(name, Role::Input);
        let (property, test) = self.trait_test(needs)?;
        self.case.needs = Some(property);
        self.case.steps.push(Step::Subject(var));
        self.push_with_parts(Step::Needs { property, test })
    }

    /// Matches a scalar pattern against the field that `var` refers to.
    pub(super) fn scalar_field(&mut self, pattern: &Pattern, var: VarId) -> Option<()> {
        self.case.outline.conditional = true;
        self.input(pattern, Origin::Field(var)).map(drop)
    }

    pub(super) fn input(&mut self, pattern: &Pattern, origin: Origin) -> Option<Matched> {
        if origin
            .parent()
            .is_some_and(|of| self.role(of) == Role::Elements)
        {
            let var = self.temporary(Role::Part);
            let position = self.read(var, origin);
            return self.element(var, pattern).map(|()| Matched {
                shape: Shape::Any,
                position,
            });
        }
        let peeled = peel(pattern);
        let scalar = origin.parent().and_then(|of| self.scalar_class(of));
        match &peeled.core.kind {
            Kind::Named {
                path,
                inputs,
                fields,
            } => self.operator(&peeled, path, inputs.as_ref(), fields, origin),
            Kind::Wildcard | Kind::Binding(_) => {
                let role = scalar.map_or(Role::Input, |class| Role::Scalar(class, None));
                let var = self.temporary(role);
                let position = match peeled.tests.is_empty() || scalar.is_some() {
                    true => self.read(var, origin),
                    false => {
                        self.operand(var, origin, None, self.text(peeled.span).to_owned())
                            .1
                    }
                };
                self.name_and_test(&peeled, var)?;
                Some(Matched {
                    shape: Shape::Any,
                    position,
                })
            }
            Kind::Rest(_) => {
                self.checker.error(
                    Code::MisplacedRest,
                    pattern.span,
                    "`..` stands by itself among an operator's inputs",
                );
                None
            }
            _ => {
                let help = "parentheses hold inputs, and braces hold fields";
                self.checker.error_with_help(
                    Code::WrongRole,
                    pattern.span,
                    "a value stands where an input belongs",
                    help,
                );
                None
            }
        }
    }

    /// Binds `var` without the matcher's help.
    fn read(&mut self, var: VarId, origin: Origin) -> Option<VarId> {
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
    fn operand(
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

    fn operator(
        &mut self,
        peeled: &Peeled,
        path: &Path,
        inputs: Option<&List<Pattern>>,
        fields: &[(Name, Pattern)],
        origin: Origin,
    ) -> Option<Matched> {
        let Some(class) = self.checker.class(&Name {
            text: path.text(),
            span: path.span,
        }) else {
            self.find_unknown_classes(inputs);
            return None;
        };
        if self.operators.len() == MAX_OPERATORS {
            self.checker.error(
                Code::TooLarge,
                path.span,
                format!("a pattern has more than {MAX_OPERATORS} operators"),
            );
            return None;
        }
        self.check_algebra(class, origin, path.span)?;
        let anything = [Pattern {
            kind: Kind::Rest(None),
            span: path.span,
        }];
        let patterns = inputs.map_or(&anything[..], |inputs| &inputs.items);
        let arity = arity(patterns);
        let fits = self.check_arity(class, arity, inputs.map_or(path.span, |inputs| inputs.span));

        let (var, holder, operand, position);
        if self.checker.model[class].is_scalar() {
            holder = self.temporary(Role::View(class));
            var = match origin {
                Origin::Field(var) => var,
                _ => self.temporary(Role::Part),
            };
            self.case.vars[var.0].role = Role::Scalar(class, Some(holder));
            self.case.scalar_root = self
                .case
                .scalar_root
                .or(matches!(origin, Origin::Root).then_some(class));
            (operand, position) = (None, self.read(var, origin));
            self.case.steps.push(Step::View {
                var: holder,
                of: var,
                arity,
                span: peeled.core.span,
            });
        } else {
            var = self.temporary(Role::Node(class));
            let tail = Span {
                start: inputs.map_or(path.span, |inputs| inputs.span).end,
                end: peeled.core.span.end,
            };
            let tests = peeled.tests.first().map(|test| {
                format!(
                    " has {}",
                    self.text(Span {
                        start: test.name.span.start,
                        end: peeled.span.end
                    })
                )
            });
            let text = format!(
                "{}{}{}",
                path.text(),
                self.text(tail),
                tests.unwrap_or_default()
            );
            let (number, found) = self.operand(var, origin, Some((class, arity)), text);
            (holder, operand, position) = (var, Some(number), found);
        }
        self.operators.push((var, class, path.span));
        let named = self.name_and_test(peeled, var);
        let inputs = self.inputs(patterns, var, operand);
        let fields = self.field_tests(class, holder, fields);
        let shape = Shape::Operation(Rc::new(Operation {
            class,
            inputs: inputs?,
            fields: fields?,
        }));
        self.shapes.insert(var, shape.clone());
        fits.and(named).map(|()| Matched { shape, position })
    }

    /// Below an unknown operator, only other unknown operators are sure to be mistakes.
    fn find_unknown_classes(&mut self, inputs: Option<&List<Pattern>>) {
        for input in inputs.iter().flat_map(|inputs| &inputs.items) {
            if let Kind::Named { path, inputs, .. } = &peel(input).core.kind {
                self.checker.class(&Name {
                    text: path.text(),
                    span: path.span,
                });
                self.find_unknown_classes(inputs.as_ref());
            }
        }
    }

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

    fn name_and_test(&mut self, peeled: &Peeled, var: VarId) -> Option<()> {
        peeled
            .names
            .iter()
            .for_each(|name| self.give_name(name, var));
        for test in &peeled.tests {
            let (property, value) = self.trait_test(test)?;
            self.check_can_have(var, property, test.name.span)?;
            self.case.outline.conditional = true;
            self.push_with_parts(Step::Has {
                of: var,
                property,
                test: value,
            })?;
        }
        self.check_distinct_traits(
            peeled.tests.iter().map(|test| &test.name),
            Code::NeverMatches,
        )
    }

    fn trait_test(&mut self, test: &TraitUse<Pattern>) -> Option<(TraitId, Test)> {
        let property = self.checker.physical_trait(&test.name)?;
        let Some(value) = &test.value else {
            return Some((property, Test::Any));
        };
        let enumeration = self.trait_enum(property, &test.name)?;
        Some((
            property,
            self.test(value, Role::Trait(property), enumeration)?,
        ))
    }

    fn check_can_have(&mut self, var: VarId, property: TraitId, span: Span) -> Option<()> {
        let model = &*self.checker.model;
        let why = match self.role(var) {
            Role::Scalar(..) => "an expression has no traits".to_owned(),
            Role::Node(class) => match model[class].algebra {
                Algebra::Physical(own, _) if own == property || !model[property].is_convention => {
                    return Some(());
                }
                Algebra::Physical(own, _) => format!(
                    "`{}` is in `{}`",
                    model[class].name.text, model[own].name.text
                ),
                _ => format!(
                    "`{}` is logical, so it has no traits",
                    model[class].name.text
                ),
            },
            _ => return Some(()),
        };
        self.never_matches(span, &why)
    }

    fn check_algebra(&mut self, class: ClassId, origin: Origin, span: Span) -> Option<()> {
        let wants_scalar = match origin {
            Origin::Root => return Some(()),
            Origin::Input { of, .. } | Origin::Known { of, .. } => self.scalar_class(of).is_some(),
            Origin::Field(_) => true,
        };
        let class = &self.checker.model[class];
        let why = match (class.is_scalar(), wants_scalar) {
            (true, false) => format!(
                "`{}` is a scalar operator, and this input is a plan",
                class.name.text
            ),
            (false, true) => format!(
                "`{}` is not a scalar operator, and this is not a plan",
                class.name.text
            ),
            _ => return Some(()),
        };
        self.never_matches(span, &why)
    }

    pub(super) fn never_matches<T>(&mut self, span: Span, why: &str) -> Option<T> {
        self.checker.error(
            Code::NeverMatches,
            span,
            format!("this pattern can never match: {why}"),
        );
        None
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
