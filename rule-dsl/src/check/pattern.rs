//! Patterns over operators, to operands and match steps.

use std::rc::Rc;

use super::inputs::{Origin, arity};
use super::lowering::Lowering;
use crate::Span;
use crate::ast::{List, Name, Path, Pattern, PatternKind as Kind, TraitUse};
use crate::diagnostic::Code;
use crate::model::{ClassId, Operation, Role, Shape, Step, VarId};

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

/// What matching an input's pattern left behind.
pub(super) struct Matched {
    pub shape: Shape,
    /// The variable that holds where it matched, if that is not fixed.
    pub position: Option<VarId>,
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
            _ => self.misplaced_value(pattern.span),
        }
    }

    fn operator(
        &mut self,
        peeled: &Peeled,
        path: &Path,
        inputs: Option<&List<Pattern>>,
        fields: &[(Name, Pattern)],
        origin: Origin,
    ) -> Option<Matched> {
        let Some(class) = self.checker.class(&path.to_name()) else {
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
                self.checker.class(&path.to_name());
                self.find_unknown_classes(inputs.as_ref());
            }
        }
    }

    fn name_and_test(&mut self, peeled: &Peeled, var: VarId) -> Option<()> {
        peeled
            .names
            .iter()
            .for_each(|name| self.give_name(name, var));
        self.has(var, &peeled.tests)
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
}
