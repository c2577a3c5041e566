//! Patterns over Rust values: fields, the values of traits, and what `let` and `for` bind.

use super::lowering::Lowering;
use super::suggest;
use crate::ast::{Name, Path, Pattern, PatternKind as Kind};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{ClassId, Constant, EnumId, FieldId, Known, Role, Step, Symbol, Test, VarId};

impl Lowering<'_, '_> {
    /// Returns the constants to which the tests confine fields.
    pub(super) fn field_tests(
        &mut self,
        class: ClassId,
        of: VarId,
        fields: &[(Name, Pattern)],
    ) -> Option<Vec<(FieldId, Known)>> {
        let errors = self.checker.errors;
        let mut known = Vec::new();
        if self.checker.distinct(
            Code::RepeatedField,
            "field",
            fields.iter().map(|(name, _)| name),
        ) {
            for (name, pattern) in fields {
                let Some(field) = self.checker.field(class, name) else {
                    continue;
                };
                self.note_literal(name, pattern);
                known.extend(
                    self.field_test(of, field, pattern)
                        .map(|constants| (field, constants)),
                );
            }
        }
        (errors == self.checker.errors).then_some(known)
    }

    fn field_test(&mut self, of: VarId, field: FieldId, pattern: &Pattern) -> Option<Known> {
        let test = self.test(
            pattern,
            Role::Field(field),
            self.checker.model[field].enumeration,
        )?;
        let known = Known::of_test(&test);
        self.case.outline.conditional |= known.is_none() && test.is_refutable();
        if let (Test::Bind(var, _), Some(known)) = (&test, &known) {
            self.constants.insert(*var, known.clone());
        }
        self.push_with_parts(Step::Field {
            of,
            field,
            test,
            span: pattern.span,
        });
        known
    }

    /// `role` is that of a name bound to the whole value, and `enumeration` its type if declared.
    pub(super) fn test(
        &mut self,
        pattern: &Pattern,
        role: Role,
        enumeration: Option<EnumId>,
    ) -> Option<Test> {
        let part = if role == Role::Local {
            role
        } else {
            Role::Part
        };
        let parts = |this: &mut Self, patterns: &[Pattern]| {
            let tests: Vec<_> = patterns
                .iter()
                .map(|pattern| this.test(pattern, part, None))
                .collect();
            tests.into_iter().collect::<Option<Vec<Test>>>()
        };
        let is_part = role == part && self.open_alternatives == 0;
        Some(match &pattern.kind {
            Kind::Wildcard => Test::Any,
            Kind::At(name, inner)
                if matches!(inner.kind, Kind::List(_)) && enumeration.is_none() =>
            {
                let var = self.bind(name, role);
                self.put_off(var, inner)?
            }
            _ if (enumeration.is_none() || self.checker.is_scalar_pattern(pattern))
                && self.needs_steps(pattern, is_part) =>
            {
                let var = self.temporary(role);
                self.put_off(var, pattern)?
            }
            Kind::Binding(name) => Test::Bind(self.bind(name, role), Box::new(Test::Any)),
            Kind::At(name, inner) => Test::Bind(
                self.bind(name, role),
                Box::new(self.test(inner, role, enumeration)?),
            ),
            Kind::Or(alternatives) => {
                // Later alternatives bind the variables of the first again.
                let outer = self.rebindable.len();
                let mut tests = Vec::new();
                self.open_alternatives += 1;
                for alternative in alternatives {
                    tests.push(self.test(alternative, role, enumeration));
                    self.rebindable.truncate(outer);
                    self.rebindable.extend(
                        alternatives[0]
                            .bindings()
                            .into_iter()
                            .map(|name| name.text.clone()),
                    );
                }
                self.open_alternatives -= 1;
                self.rebindable.truncate(outer);
                Test::Or(tests.into_iter().collect::<Option<_>>()?)
            }
            Kind::Named {
                path,
                inputs: None,
                fields,
            } if fields.is_empty() => Test::Constant(self.constant(path, enumeration)?),
            Kind::Literal(_) | Kind::Empty | Kind::List(_) | Kind::Tuple(_)
                if let Some(enumeration) = enumeration =>
            {
                let why = format!(
                    "the value is a `{}`",
                    self.checker.model[enumeration].name.text
                );
                return self.never_matches(pattern.span, &why);
            }
            Kind::Literal(text) => Test::Constant(Constant::Literal(Name {
                text: text.clone(),
                span: pattern.span,
            })),
            Kind::Empty => Test::Constant(Constant::Empty),
            Kind::Tuple(patterns) => Test::Tuple(None, parts(self, patterns)?),
            Kind::Named {
                path,
                inputs: Some(inputs),
                fields,
            } if fields.is_empty()
                && path.last().is_capitalised()
                && !self.checker.is_scalar_pattern(pattern) =>
            {
                Test::Tuple(Some(path.clone()), parts(self, &inputs.items)?)
            }
            Kind::Named {
                path,
                inputs: None,
                fields,
            } if path.last().is_capitalised() && enumeration.is_none() => {
                self.checker.distinct(
                    Code::RepeatedField,
                    "field",
                    fields.iter().map(|(name, _)| name),
                );
                let lower = |(name, pattern): &(Name, Pattern)| {
                    // A step of its own lets a mutant drop it.
                    let test = match (self.note_literal(name, pattern), &pattern.kind) {
                        (false, _) => self.test(pattern, part, None),
                        (true, Kind::At(whole, inner)) => {
                            let var = self.bind(whole, part);
                            self.put_off(var, inner)
                        }
                        (true, _) => {
                            let var = self.temporary(part);
                            self.put_off(var, pattern)
                        }
                    };
                    Some((name.clone(), test?))
                };
                let tests: Vec<_> = fields.iter().map(lower).collect();
                Test::Struct(path.clone(), tests.into_iter().collect::<Option<_>>()?)
            }
            Kind::Rest(_) => {
                self.checker.error(
                    Code::MisplacedRest,
                    pattern.span,
                    "`..` stands only among an operator's inputs, or in a list",
                );
                return None;
            }
            Kind::Named { .. } | Kind::Has(..) | Kind::List(_) | Kind::Anywhere(_) => {
                let help = "a value is matched by a name, a literal, a list, a variant, a struct, a tuple or alternatives of these";
                self.checker.error_with_help(
                    Code::Misplaced,
                    pattern.span,
                    "this cannot match a value",
                    help,
                );
                return None;
            }
        })
    }

    /// Whether no Rust pattern can say this. `is_part` if it would stand inside one.
    fn needs_steps(&self, pattern: &Pattern, is_part: bool) -> bool {
        match &pattern.kind {
            Kind::List(_) => true,
            Kind::Empty => is_part,
            Kind::Literal(text) => is_part && text.starts_with('"'),
            Kind::Or(_) => false,
            _ => self.checker.is_scalar_pattern(pattern),
        }
    }

    /// Binds the value to `var` now, and matches it in later steps.
    fn put_off(&mut self, var: VarId, pattern: &Pattern) -> Option<Test> {
        if self.open_alternatives > 0 {
            let message =
                "only a rule's own pattern can have lists or expressions among alternatives";
            self.checker.error(Code::Misplaced, pattern.span, message);
            return None;
        }
        self.put_off.push((var, pattern.clone()));
        Some(Test::Bind(var, Box::new(Test::Any)))
    }

    /// A variant of a declared enum, or else a path for Rust to resolve.
    pub(super) fn constant(&mut self, path: &Path, expected: Option<EnumId>) -> Option<Constant> {
        let name = path.last();
        let model = &*self.checker.model;
        let position = |id: EnumId| {
            model[id]
                .variants
                .iter()
                .position(|variant| variant.name.text == name.text)
        };
        let enumeration = match &path.segments[..] {
            // Constants are named in capitals, and variants are not.
            [_] if name.text.len() > 1 && name.text == name.text.to_uppercase() => {
                expected.filter(|&id| position(id).is_some())
            }
            [_] if expected.is_none() && name.text != "None" => {
                let mut owners = (0..model.enums.len()).map(EnumId).filter(|&id| {
                    position(id).is_some() && self.checker.enum_named(&model[id].name) == Some(id)
                });
                owners.next().filter(|_| owners.next().is_none())
            }
            [_] => expected,
            [owner, _] => self.checker.enum_named(owner),
            _ => None,
        };
        let Some(enumeration) = enumeration else {
            return Some(Constant::Path(path.clone()));
        };
        let owner = &model[enumeration];
        let error = match (position(enumeration), expected) {
            (Some(_), Some(expected)) if expected != enumeration => {
                let message = format!(
                    "expected a variant of `{}`, found one of `{}`",
                    model[expected].name.text, owner.name.text
                );
                Diagnostic::new(Code::UnknownVariant, path.span, message)
            }
            (Some(index), _) => {
                self.checker
                    .refer(name.span, Symbol::Variant(enumeration, index));
                return Some(Constant::Variant(enumeration, name.clone()));
            }
            (None, _) => {
                let message = format!("`{}` has no variant `{}`", owner.name.text, name.text);
                let variants = owner
                    .variants
                    .iter()
                    .map(|variant| &*variant.name.text)
                    .collect();
                suggest(
                    Diagnostic::new(Code::UnknownVariant, name.span, message),
                    &name.text,
                    variants,
                )
            }
        };
        self.checker.report(error);
        None
    }
}
