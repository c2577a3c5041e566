//! Enums, traits, conventions and operator classes.

use std::collections::BTreeMap;

use super::Checker;
use crate::MAX_NESTING;
use crate::ast::{self, ClassKind, Item, ItemKind, Name, RustType};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{Algebra, Class, ClassId, EnumId, Field, FieldId, Symbol, TraitId};
use crate::order::dependency_order;

impl Checker<'_> {
    pub(super) fn declare_types(&mut self) {
        let mut operators = Vec::new();
        for item in self.items() {
            match &item.kind {
                ItemKind::Enum(declaration) => self.declare_enum(item, declaration),
                ItemKind::Trait(declaration) => self.declare_trait(item, declaration),
                ItemKind::Operator(operator) => operators.push((item, operator)),
                _ => {}
            }
        }
        let names: Vec<&Name> = operators
            .iter()
            .map(|(_, operator)| &operator.name)
            .collect();
        let parents: Vec<Vec<&Name>> = operators
            .iter()
            .map(|(_, operator)| operator.parent.iter().collect())
            .collect();
        for index in self.in_dependency_order("class", &names, &parents) {
            let (item, operator) = operators[index];
            self.declare_class(item, operator);
        }
    }

    /// Orders items after those that they name, and reports cycles, whose members are left out.
    pub(super) fn in_dependency_order(
        &mut self,
        what: &str,
        names: &[&Name],
        uses: &[Vec<&Name>],
    ) -> Vec<usize> {
        let index: BTreeMap<&str, usize> = names
            .iter()
            .enumerate()
            .rev()
            .map(|(at, name)| (&*name.text, at))
            .collect();
        let resolve = |used: &Vec<&Name>| {
            used.iter()
                .filter_map(|name| index.get(&*name.text).copied())
                .collect()
        };
        let (mut order, cycles) = dependency_order(&uses.iter().map(resolve).collect::<Vec<_>>());
        let mut cyclic = vec![false; names.len()];
        for cycle in cycles {
            let path: Vec<&str> = cycle
                .iter()
                .chain(&cycle[..1])
                .map(|&at| &*names[at].text)
                .collect();
            let message = format!(
                "{what} `{}` depends on itself: {}",
                path[0],
                path.join(" -> ")
            );
            self.error(Code::Cycle, names[cycle[0]].span, message);
            self.scope
                .broken
                .extend(path.into_iter().map(str::to_owned));
            cycle.into_iter().for_each(|at| cyclic[at] = true);
        }
        order.retain(|&at| !cyclic[at]);
        order
    }

    fn declare_enum(&mut self, item: &Item, declaration: &ast::Enum) {
        let variants = || declaration.variants.iter().map(|variant| &variant.name);
        for variant in variants().filter(|variant| !variant.is_capitalised()) {
            let message = format!("`{}` must start with a capital letter", variant.text);
            self.error(Code::BadDeclaration, variant.span, message);
        }
        if !self.distinct(Code::DuplicateName, "variant", variants()) {
            self.scope.broken.insert(declaration.name.text.clone());
        } else if self.define(
            &declaration.name,
            Symbol::Enum(EnumId(self.model.enums.len())),
        ) {
            let declared = self.declared(item, &declaration.name, declaration.clone());
            self.model.enums.push(declared);
        }
    }

    fn declare_trait(&mut self, item: &Item, declaration: &ast::Trait) {
        if self.define(
            &declaration.name,
            Symbol::Trait(TraitId(self.model.traits.len())),
        ) {
            let declared = self.declared(item, &declaration.name, declaration.clone());
            self.model.traits.push(declared);
        }
    }

    /// The declared enum that a Rust type names.
    pub(super) fn enum_named(&self, ty: &RustType) -> Option<EnumId> {
        match self.scope.names.get(&ty.text) {
            Some(Symbol::Enum(id)) => Some(*id),
            _ => None,
        }
    }

    fn declare_class(&mut self, item: &Item, operator: &ast::Operator) {
        let id = ClassId(self.model.classes.len());
        match self.lower_class(id, operator) {
            Some(class) if self.define(&operator.name, Symbol::Class(id)) => {
                let declared = self.declared(item, &operator.name, class);
                self.model.classes.push(declared);
                self.declare_defaults(id, operator);
            }
            _ => drop(self.scope.broken.insert(operator.name.text.clone())),
        }
    }

    fn lower_class(&mut self, id: ClassId, operator: &ast::Operator) -> Option<Class> {
        let parent = match &operator.parent {
            Some(name) => Some(self.class(name)?),
            None => None,
        };
        if parent.is_some_and(|parent| self.model.lineage(parent).count() >= MAX_NESTING) {
            self.error(
                Code::TooLarge,
                operator.name.span,
                format!("classes are nested more than {MAX_NESTING} deep"),
            );
            return None;
        }
        let class = Class {
            algebra: self.algebra(id, operator, parent)?,
            is_abstract: operator.kind == ClassKind::Abstract,
            is_transparent: operator.transparent.is_some(),
            parent,
            inputs: self.class_inputs(operator, parent)?,
            passes: operator
                .passes
                .iter()
                .filter_map(|name| self.physical_trait(name))
                .collect(),
            fields: self.class_fields(operator, parent)?,
        };
        if let Some(span) = operator
            .transparent
            .filter(|_| class.algebra != Algebra::Logical || parent.is_none())
        {
            self.error(
                Code::BadDeclaration,
                span,
                "only a logical subclass can be `transparent`",
            );
        }
        if let Some(name) = operator
            .passes
            .first()
            .filter(|_| !class.is_physical() || class.inputs.is_empty())
        {
            self.error(
                Code::BadDeclaration,
                name.span,
                "only a physical operator with an input passes a trait",
            );
        }
        Some(class)
    }

    fn algebra(
        &mut self,
        id: ClassId,
        operator: &ast::Operator,
        parent: Option<ClassId>,
    ) -> Option<Algebra> {
        let inherited = parent.map(|parent| self.model[parent].algebra.clone());
        let (span, message) = match (operator.kind, &operator.home, inherited) {
            (ClassKind::Scalar, home, None) => {
                return Some(Algebra::Scalar(
                    id,
                    home.as_ref()
                        .map_or("Expr".to_owned(), |home| home.path.text()),
                ));
            }
            (ClassKind::Scalar, ..) | (_, _, Some(Algebra::Scalar(..))) => {
                (operator.name.span, "scalar operators have no subclasses")
            }
            (ClassKind::Logical, Some(home), _) => {
                (home.path.span, "a logical operator has no convention")
            }
            (ClassKind::Logical, _, Some(Algebra::Physical(..))) => (
                operator.name.span,
                "a logical operator cannot extend a physical one",
            ),
            (ClassKind::Physical, None, None | Some(Algebra::Logical)) => (
                operator.name.span,
                "a physical operator names its convention with `in`",
            ),
            (_, None, inherited) => return Some(inherited.unwrap_or(Algebra::Logical)),
            (_, Some(home), _) => return self.convention(id, operator, parent, home),
        };
        self.error(Code::BadDeclaration, span, message);
        None
    }

    fn convention(
        &mut self,
        id: ClassId,
        operator: &ast::Operator,
        parent: Option<ClassId>,
        home: &ast::Home,
    ) -> Option<Algebra> {
        let name = home.path.to_name();
        let convention = self.physical_trait(&name)?;
        let (declared, text) = (&self.model[convention], &name.text);
        let error = match (&declared.value, &home.field) {
            _ if !declared.is_convention => Diagnostic::new(
                Code::BadDeclaration,
                name.span,
                format!("`{text}` is a trait, not a convention"),
            ),
            (None, None) => return Some(Algebra::Physical(convention, None)),
            (None, Some(field)) => Diagnostic::new(
                Code::TraitValue,
                field.span,
                format!("`{text}` carries no value"),
            ),
            (Some(ty), None) => Diagnostic::new(
                Code::TraitValue,
                name.span,
                format!("`{text}` carries a `{}`", ty.text),
            )
            .help(format!("name the field that holds it: `in {text}(field)`")),
            (Some(_), Some(field)) => {
                let own = operator
                    .fields
                    .iter()
                    .position(|own| own.name.text == field.text);
                let own = own.map(|index| FieldId { owner: id, index });
                if let Some(found) = own.or_else(|| self.model.field(parent?, &field.text)) {
                    return Some(Algebra::Physical(convention, Some(found)));
                }
                let message = format!("`{}` has no field `{}`", operator.name.text, field.text);
                Diagnostic::new(Code::UnknownField, field.span, message)
            }
        };
        self.report(error);
        None
    }

    fn class_inputs(
        &mut self,
        operator: &ast::Operator,
        parent: Option<ClassId>,
    ) -> Option<Vec<ast::Input>> {
        let (span, message) = match (&operator.inputs, parent) {
            (None, Some(parent)) => return Some(self.model[parent].inputs.clone()),
            (Some(inputs), Some(_)) => (
                inputs.span,
                "a subclass has the inputs of its parent".to_owned(),
            ),
            (None, None) => {
                let name = &operator.name.text;
                (
                    operator.name.span,
                    format!("`{name}` must list its inputs, as in `{name}(input)` or `{name}()`"),
                )
            }
            (Some(inputs), None) => match inputs
                .items
                .iter()
                .rev()
                .skip(1)
                .find(|input| input.is_rest)
            {
                Some(rest) => (
                    rest.name.span,
                    "only the last input can be variable".to_owned(),
                ),
                None => return Some(inputs.items.clone()),
            },
        };
        self.error(Code::BadDeclaration, span, message);
        None
    }

    fn class_fields(
        &mut self,
        operator: &ast::Operator,
        parent: Option<ClassId>,
    ) -> Option<Vec<Field>> {
        let errors = self.errors;
        let inputs = operator
            .inputs
            .iter()
            .flat_map(|inputs| &inputs.items)
            .map(|input| &input.name);
        let names: Vec<&Name> = inputs
            .chain(operator.fields.iter().map(|field| &field.name))
            .collect();
        self.distinct(Code::RepeatedField, "input or field", names.iter().copied());
        for name in names {
            let inherits_input = |parent: ClassId| {
                self.model[parent]
                    .inputs
                    .iter()
                    .any(|input| input.name.text == name.text)
            };
            if name.is_capitalised() {
                self.error(
                    Code::BadDeclaration,
                    name.span,
                    format!("`{}` must start in lower case", name.text),
                );
            } else if let Some(parent) = parent.filter(|&parent| {
                inherits_input(parent) || self.model.field(parent, &name.text).is_some()
            }) {
                let message = format!(
                    "`{}` is already inherited from `{}`",
                    name.text, self.model[parent].name.text
                );
                self.report(self.with_declaration(
                    Diagnostic::new(Code::RepeatedField, name.span, message),
                    &Symbol::Class(parent),
                ));
            }
        }
        let fields = operator.fields.iter().map(|field| {
            let enumeration = self.enum_named(&field.ty);
            self.model
                .references
                .extend(enumeration.map(|id| (field.ty.span, Symbol::Enum(id))));
            Field {
                name: field.name.clone(),
                doc: field.doc.clone(),
                ty: field.ty.clone(),
                enumeration,
                is_condition: field
                    .attribute
                    .as_ref()
                    .is_some_and(|mark| self.is_mark(mark, "condition")),
                default: None,
            }
        });
        Some(fields.collect()).filter(|_| errors == self.errors)
    }
}
