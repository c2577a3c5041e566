//! Expressions in guards, clauses and results.

use super::Checker;
use super::lowering::Lowering;
use crate::Span;
use crate::ast::{Expr, ExprKind as Kind, List, Name, Path, Suffix};
use crate::diagnostic::Code;
use crate::model::{self, *};

/// The runtime can call a helper with this many arguments after `cx`.
const MAX_ARGUMENTS: usize = 12;

impl Lowering<'_, '_> {
    pub(super) fn result(&mut self, result: &Expr) -> Option<Value> {
        self.value(result, Wanted::Results(self.case.scalar_root))
    }

    pub(super) fn value(&mut self, expr: &Expr, wanted: Wanted) -> Option<Value> {
        let span = expr.span;
        let kind = match &expr.kind {
            Kind::Named {
                path,
                arguments,
                fields,
            } => match (path.single(), arguments, fields) {
                (Some(name), None, None) if !name.is_capitalised() => self.binding(name, wanted)?,
                (_, None, Some(fields)) if self.is_rust_struct(path, wanted) => {
                    self.rust_struct(path, fields)?
                }
                (Some(name), ..) if self.is_bound(name) => {
                    self.rebuild(name, arguments.as_ref(), fields.as_ref(), wanted)?
                }
                (_, Some(arguments), None) if is_helper(path) => {
                    ValueKind::Call(self.call(path, arguments, wanted, false)?)
                }
                _ if fields.is_some()
                    || wanted.is_plan()
                    || self.names_class(path, arguments.is_some()) =>
                {
                    self.construct(path, arguments.as_ref(), fields.as_ref(), wanted)?
                }
                (_, Some(arguments), _) => ValueKind::Tuple(
                    Some(path.clone()),
                    self.values(&arguments.items, Wanted::Anything)?,
                ),
                (_, None, _) => ValueKind::Constant(self.constant(path, self.enum_wanted(wanted))?),
            },
            Kind::Suffixed(base, suffixes) => return self.suffixed(base, suffixes, wanted, span),
            Kind::If(branches, last) => self.conditional(branches, last, wanted)?,
            Kind::As(plan, requests) => {
                self.check_plan_fits(wanted, span)?;
                self.request(plan, requests)?
            }
            Kind::Wildcard => {
                let help = "bind the input in the pattern, and use its name here";
                self.checker.error_with_help(
                    Code::MisplacedWildcard,
                    span,
                    "`_` stands only in a pattern",
                    help,
                );
                return None;
            }
            Kind::Splice(_) => {
                self.checker.error(
                    Code::MisplacedRest,
                    span,
                    "`..` splices only among an operator's inputs, or in a list",
                );
                return None;
            }
            _ if wanted.is_plan() || matches!(wanted, Wanted::Scalar(_) | Wanted::Results(_)) => {
                return self.misplaced_value(span);
            }
            Kind::Literal(text) => ValueKind::Constant(Constant::Literal(Name {
                text: text.clone(),
                span,
            })),
            Kind::List(items) if items.is_empty() => ValueKind::Constant(Constant::Empty),
            Kind::List(items) => self.list(items)?,
            Kind::Tuple(items) => ValueKind::Tuple(None, self.values(items, Wanted::Anything)?),
            Kind::Not(inner) => ValueKind::Not(Box::new(self.value(inner, Wanted::Bool)?)),
            Kind::Negate(inner) => ValueKind::Negate(Box::new(self.number(inner)?)),
            Kind::Infix(first, others) => self.infix(first, others)?,
        };
        Some(Value { kind, span })
    }

    /// Lowers all, so that each one's mistakes are reported.
    pub(super) fn values<'e>(
        &mut self,
        exprs: impl IntoIterator<Item = &'e Expr>,
        wanted: Wanted,
    ) -> Option<Vec<Value>> {
        let values: Vec<_> = exprs
            .into_iter()
            .map(|expr| self.value(expr, wanted))
            .collect();
        values.into_iter().collect()
    }

    fn names_class(&self, path: &Path, has_arguments: bool) -> bool {
        let is_class = |name| {
            self.checker.find_class(name).is_some()
                || self.checker.scope.broken.contains(&name.text)
        };
        has_arguments && path.single().is_some_and(is_class)
    }

    fn enum_wanted(&self, wanted: Wanted) -> Option<EnumId> {
        match wanted {
            Wanted::Field(field) => self.checker.model[field].enumeration,
            Wanted::Trait(property) => self
                .checker
                .enum_named(self.checker.model[property].value.as_ref()?),
            _ => None,
        }
    }

    fn binding(&mut self, name: &Name, wanted: Wanted) -> Option<ValueKind> {
        let var = self.var(name)?;
        let model = &*self.checker.model;
        let is_plan = |field: FieldId| model[field].ty.text == "Plan";
        let wants_plan =
            wanted.is_plan() || matches!(wanted, Wanted::Field(field) if is_plan(field));
        let wants_input = wants_plan || matches!(wanted, Wanted::Scalar(_) | Wanted::Results(_));
        let text = &name.text;
        let (code, message) = match (self.role(var), wanted) {
            (Role::Node(_), _) if wants_plan => return Some(ValueKind::PlanOf(var)),
            (Role::Rest | Role::ScalarRest(_) | Role::Elements, _) if wants_input => (
                Code::MisplacedRest,
                format!("`{text}` is any number of inputs; splice it with `{text}..`"),
            ),
            (Role::Field(field), _) if wanted.is_plan() && !is_plan(field) => (
                Code::WrongRole,
                format!("`{text}` is a field, and an input belongs here"),
            ),
            (Role::Trait(_) | Role::Scalar(..), _) if wanted.is_plan() => (
                Code::WrongRole,
                format!("`{text}` is not a plan, and an input belongs here"),
            ),
            (
                Role::Input | Role::Node(_) | Role::Rest,
                Wanted::Field(_) | Wanted::Trait(_) | Wanted::Bool | Wanted::Scalar(_),
            ) if !wants_plan => (
                Code::WrongRole,
                format!("`{text}` is an input, and a value belongs here"),
            ),
            (Role::Field(from), Wanted::Field(to))
                if model[from]
                    .enumeration
                    .zip(model[to].enumeration)
                    .is_some_and(|(from, to)| from != to) =>
            {
                let (from, to) = (&model[from].ty.text, &model[to].ty.text);
                (
                    Code::WrongRole,
                    format!("`{text}` is a `{from}`, and a `{to}` belongs here"),
                )
            }
            _ => return Some(ValueKind::Var(var)),
        };
        self.checker.error(code, name.span, message);
        None
    }

    fn suffixed(
        &mut self,
        base: &Expr,
        suffixes: &[Suffix],
        wanted: Wanted,
        span: Span,
    ) -> Option<Value> {
        let (base, suffixes) = match (&base.kind, suffixes) {
            (
                Kind::Named {
                    path,
                    arguments: Some(arguments),
                    fields: None,
                },
                [Suffix::Try, rest @ ..],
            ) if is_helper(path) && !path.single().is_some_and(|name| self.is_bound(name)) => {
                let call = self.call(
                    path,
                    arguments,
                    if rest.is_empty() {
                        wanted
                    } else {
                        Wanted::Anything
                    },
                    true,
                )?;
                (
                    Value {
                        kind: ValueKind::Call(call),
                        span: base.span,
                    },
                    rest,
                )
            }
            _ => (self.value(base, Wanted::Anything)?, suffixes),
        };
        let (base, suffixes) = match (&base.kind, suffixes) {
            (&ValueKind::Var(var), [Suffix::Field(name), ..]) => match self.role(var) {
                Role::Node(class) => self.checker.field(class, name).map(|_| (base, suffixes))?,
                Role::Scalar(class, Some(view)) => {
                    self.checker.field(class, name)?;
                    (
                        Value {
                            kind: ValueKind::Var(view),
                            span: base.span,
                        },
                        suffixes,
                    )
                }
                _ => (base, suffixes),
            },
            (_, []) => return Some(base),
            _ => (base, suffixes),
        };
        let lower = |suffix: &Suffix| {
            Some(match suffix {
                Suffix::Try => model::Suffix::Try,
                Suffix::Field(name) => model::Suffix::Field(name.clone()),
                Suffix::Method(name, arguments) => {
                    model::Suffix::Method(name.clone(), self.values(arguments, Wanted::Anything)?)
                }
            })
        };
        let suffixes = suffixes.iter().map(lower).collect::<Option<_>>()?;
        Some(Value {
            kind: ValueKind::Suffixed(Box::new(base), suffixes),
            span,
        })
    }

    fn call(
        &mut self,
        function: &Path,
        arguments: &List<Expr>,
        returns: Wanted,
        fallible: bool,
    ) -> Option<Call> {
        if let Some(extra) = arguments.items.get(MAX_ARGUMENTS) {
            self.checker.error(
                Code::TooLarge,
                extra.span,
                format!("a call has more than {MAX_ARGUMENTS} arguments"),
            );
            return None;
        }
        self.checker
            .refer(function.span, Symbol::Helper(function.text()));
        let arguments = self.values(&arguments.items, Wanted::Anything)?;
        let types: Vec<String> = arguments
            .iter()
            .map(|argument| self.type_of(argument))
            .collect();
        let signature = self.checker.signature(function, &types, returns, fallible);
        Some(Call {
            function: function.clone(),
            arguments,
            returns,
            fallible,
            signature,
        })
    }

    /// The Rust type of a value as far as the declarations tell, for messages.
    fn type_of(&self, value: &Value) -> String {
        let model = &*self.checker.model;
        let wanted = match &value.kind {
            ValueKind::Var(var) => match self.role(*var) {
                Role::Node(class) => return format!("Node<{}>", model[class].name.text),
                Role::Rest => return "[Plan]".to_owned(),
                Role::ScalarRest(class) => {
                    return format!("[{}]", self.checker.type_name(Wanted::Scalar(class)));
                }
                Role::Input => Wanted::Plan,
                Role::Scalar(class, _) => Wanted::Scalar(class),
                Role::Field(field) => Wanted::Field(field),
                Role::Trait(property) => Wanted::Trait(property),
                _ => Wanted::Anything,
            },
            ValueKind::Constant(Constant::Variant(id, _)) => return model[*id].name.text.clone(),
            ValueKind::Construct { class, .. } if model[*class].is_scalar() => {
                Wanted::Scalar(*class)
            }
            ValueKind::Rebuild { node, .. } => self
                .scalar_class(*node)
                .map_or(Wanted::Plan, Wanted::Scalar),
            ValueKind::Construct { .. } | ValueKind::Request(..) => Wanted::Plan,
            ValueKind::Not(_) | ValueKind::Compare(..) | ValueKind::All(_) | ValueKind::Any(_) => {
                Wanted::Bool
            }
            _ => Wanted::Anything,
        };
        self.checker.type_name(wanted)
    }
}

/// A function in a module, rather than a constructor or a function of a type.
fn is_helper(path: &Path) -> bool {
    path.segments
        .iter()
        .rev()
        .take(2)
        .all(|segment| !segment.is_capitalised())
}

impl Wanted {
    pub(super) fn is_plan(self) -> bool {
        matches!(self, Wanted::Plan | Wanted::Results(None))
    }
}

impl Checker<'_> {
    pub(super) fn signature(
        &self,
        function: &Path,
        arguments: &[String],
        returns: Wanted,
        fallible: bool,
    ) -> String {
        let arguments: String = arguments.iter().map(|ty| format!(", &{ty}")).collect();
        let returns = self.type_name(returns);
        let returns = if fallible {
            format!("Result<{returns}, _>")
        } else {
            returns
        };
        format!("fn {}(&Cx{arguments}) -> {returns}", function.text())
    }

    fn type_name(&self, wanted: Wanted) -> String {
        let input =
            |class: Option<ClassId>| self.type_name(class.map_or(Wanted::Plan, Wanted::Scalar));
        match wanted {
            Wanted::Bool => "bool".to_owned(),
            Wanted::Items => "impl IntoIterator".to_owned(),
            Wanted::Plan => "Plan".to_owned(),
            Wanted::Inputs(class) => format!("Vec<{}>", input(class)),
            Wanted::Results(None) => "impl IntoPlans".to_owned(),
            Wanted::Results(class) => format!("Option<{}>", input(class)),
            Wanted::Scalar(class) if let Algebra::Scalar(_, ty) = &self.model[class].algebra => {
                ty.clone()
            }
            Wanted::Field(field) => self.model[field].ty.text.clone(),
            Wanted::Trait(id) if let Some(ty) = &self.model[id].value => ty.text.clone(),
            _ => "_".to_owned(),
        }
    }
}
