//! Constructing operators, and rebuilding bound ones.

use super::lowering::Lowering;
use crate::Span;
use crate::ast::{Expr, ExprKind as Kind, FieldValues, List, Name, Path};
use crate::diagnostic::{Code, Diagnostic, quoted};
use crate::model::*;

impl Lowering<'_, '_> {
    pub(super) fn construct(
        &mut self,
        path: &Path,
        arguments: Option<&List<Expr>>,
        given: Option<&FieldValues>,
        wanted: Wanted,
    ) -> Option<ValueKind> {
        let name = path.to_name();
        if !path.last().is_capitalised() && path.single().is_some() {
            self.var(&name)?;
        }
        let class = self.checker.class(&name)?;
        if self.checker.model[class].is_abstract {
            let message = format!("`{}` is abstract, so it cannot be constructed", name.text);
            let help = format!(
                "construct a subclass, or bind it with `op @ {}(..)` and rebuild that with `op(..)`",
                name.text
            );
            let error = Diagnostic::new(Code::AbstractConstructed, path.span, message).help(help);
            self.checker
                .report(self.checker.with_declaration(error, &Symbol::Class(class)));
            return None;
        }
        self.check_fits(class, wanted, path.span)?;
        let none = List {
            items: Vec::new(),
            span: path.span,
        };
        let inputs = self.arguments(class, arguments.unwrap_or(&none));
        let mut fields = self.field_values(class, given)?;

        let all = self.checker.model.fields(class);
        let model = &*self.checker.model;
        let missing = all
            .iter()
            .filter(|&&field| model[field].default.is_none())
            .filter(|&field| fields.iter().all(|(other, _)| other != field));
        let missing: Vec<&str> = missing.map(|&field| &*model[field].name.text).collect();
        if !missing.is_empty() {
            let plural = if missing.len() == 1 { "" } else { "s" };
            let message = format!(
                "`{}` lacks the field{plural} {}",
                name.text,
                quoted(missing)
            );
            let help = "give every field, or take the others from a bound operator with `..name`";
            self.checker
                .error_with_help(Code::MissingField, path.span, message, help);
            return None;
        }
        // In the order in which they are evaluated: those of `new`, then those with defaults.
        fields.sort_by_key(|(field, _)| {
            (
                model[*field].default.is_some(),
                all.iter().position(|other| other == field),
            )
        });
        Some(ValueKind::Construct {
            class,
            inputs: inputs?,
            fields,
        })
    }

    pub(super) fn rebuild(
        &mut self,
        name: &Name,
        arguments: Option<&List<Expr>>,
        given: Option<&FieldValues>,
        wanted: Wanted,
    ) -> Option<ValueKind> {
        let node = self.var(name)?;
        let (class, _) = self.bound_operator(node, name)?;
        self.check_fits(class, wanted, name.span)?;
        let changed = arguments.filter(|list| {
            !matches!(
                list.items[..],
                [Expr {
                    kind: Kind::Splice(None),
                    ..
                }]
            )
        });
        let inputs = changed.map(|arguments| self.arguments(class, arguments));
        let fields = self.field_values(class, given)?;
        let inputs = match inputs {
            Some(inputs) => Some(inputs?),
            None => None,
        };
        Some(ValueKind::Rebuild {
            node,
            inputs,
            fields,
        })
    }

    /// Whether `path { ... }` makes or copies a Rust struct, and not an operator.
    pub(super) fn is_rust_struct(&self, path: &Path, wanted: Wanted) -> bool {
        let is_value = match path.single() {
            Some(name) if !name.is_capitalised() => {
                self.names.get(&name.text).is_some_and(|&(var, _)| {
                    matches!(self.role(var), Role::Field(_) | Role::Part | Role::Local)
                })
            }
            Some(name) => {
                self.checker.find_class(name).is_none() && !self.checker.may_be_declared(name)
            }
            None => true,
        };
        is_value
            && matches!(
                wanted,
                Wanted::Anything | Wanted::Field(_) | Wanted::Trait(_)
            )
    }

    pub(super) fn rust_struct(&mut self, path: &Path, given: &FieldValues) -> Option<ValueKind> {
        let names = given.values.iter().map(|(name, _)| name);
        self.checker
            .distinct(Code::RepeatedField, "field", names.clone());
        let values = self.values(
            given.values.iter().map(|(_, value)| value),
            Wanted::Anything,
        )?;
        let fields = names.cloned().zip(values).collect();
        let copied = path.single().filter(|name| !name.is_capitalised());
        let mut bases = copied.into_iter().chain(&given.bases);
        let Some(base) = bases.next() else {
            return Some(ValueKind::Struct(path.clone(), fields));
        };
        if let Some(extra) = bases.next() {
            self.checker.error(
                Code::MisplacedRest,
                extra.span,
                "a struct takes its other fields from one value",
            );
        }
        let base = Value {
            kind: ValueKind::Var(self.var(base)?),
            span: base.span,
        };
        Some(ValueKind::Update(Box::new(base), fields))
    }

    /// The class of a bound operator, and the variable that holds its fields.
    fn bound_operator(&mut self, var: VarId, name: &Name) -> Option<(ClassId, VarId)> {
        match self.role(var) {
            Role::Node(class) => Some((class, var)),
            Role::Scalar(class, Some(view)) => Some((class, view)),
            _ => {
                let help = format!(
                    "a binding shadows a function; `{} @ Class(..)` binds an operator",
                    name.text
                );
                self.checker.error_with_help(
                    Code::WrongRole,
                    name.span,
                    format!("`{}` is not bound to an operator", name.text),
                    help,
                );
                None
            }
        }
    }

    fn check_fits(&mut self, class: ClassId, wanted: Wanted, span: Span) -> Option<()> {
        let class = &self.checker.model[class];
        if !class.is_scalar() {
            return self.check_plan_fits(wanted, span);
        }
        if wanted.is_plan() {
            let message = format!(
                "`{}` is a scalar operator, and a plan belongs here",
                class.name.text
            );
            self.checker.error(Code::WrongRole, span, message);
            return None;
        }
        Some(())
    }

    pub(super) fn check_plan_fits(&mut self, wanted: Wanted, span: Span) -> Option<()> {
        let what = match wanted {
            Wanted::Scalar(_) | Wanted::Results(Some(_)) => "an expression",
            Wanted::Field(field) if self.checker.model[field].ty.text != "Plan" => {
                "a field's value"
            }
            Wanted::Bool | Wanted::Items | Wanted::Trait(_) => "a value",
            _ => return Some(()),
        };
        self.checker.error(
            Code::WrongRole,
            span,
            format!("this is a plan, and {what} belongs here"),
        );
        None
    }

    fn arguments(&mut self, class: ClassId, arguments: &List<Expr>) -> Option<Vec<Argument>> {
        let scalar = self.checker.model[class].is_scalar().then_some(class);
        let lower = |argument: &Expr| match &argument.kind {
            Kind::Splice(inner) => self.splice(
                inner.as_deref(),
                scalar,
                Wanted::Inputs(scalar),
                argument.span,
            ),
            _ => self
                .value(argument, scalar.map_or(Wanted::Plan, Wanted::Scalar))
                .map(Argument::One),
        };
        let lowered: Vec<_> = arguments.items.iter().map(lower).collect();
        let least = arguments
            .items
            .iter()
            .filter(|argument| !matches!(argument.kind, Kind::Splice(_)))
            .count();
        self.check_arity(
            class,
            Arity {
                least,
                open: least < lowered.len(),
            },
            arguments.span,
        )?;
        lowered.into_iter().collect()
    }

    fn field_values(
        &mut self,
        class: ClassId,
        given: Option<&FieldValues>,
    ) -> Option<Vec<(FieldId, Value)>> {
        let Some(given) = given else {
            return Some(Vec::new());
        };
        let distinct = self.checker.distinct(
            Code::RepeatedField,
            "field",
            given.values.iter().map(|(name, _)| name),
        );
        let lower = |(name, expr): &(Name, Expr)| {
            let field = self.checker.field(class, name)?;
            Some((field, self.value(expr, Wanted::Field(field))?))
        };
        let lowered: Vec<_> = given.values.iter().map(lower).collect();
        let mut fields: Vec<_> = lowered
            .into_iter()
            .collect::<Option<_>>()
            .filter(|_| distinct)?;
        for base in &given.bases {
            let var = self.var(base)?;
            let (source, holder) = self.bound_operator(var, base)?;
            for field in self.checker.model.fields(class) {
                let name = Name {
                    text: self.checker.model[field].name.text.clone(),
                    span: base.span,
                };
                if self.checker.model.field(source, &name.text).is_some()
                    && fields.iter().all(|(other, _)| *other != field)
                {
                    let holder = Box::new(Value {
                        kind: ValueKind::Var(holder),
                        span: base.span,
                    });
                    fields.push((
                        field,
                        Value {
                            kind: ValueKind::Suffixed(holder, vec![Suffix::Field(name)]),
                            span: base.span,
                        },
                    ));
                }
            }
        }
        Some(fields)
    }
}
