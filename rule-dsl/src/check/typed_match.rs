//! The struct that a rule's Rust function receives.

use super::Checker;
use super::lowering::Lowering;
use crate::ast::{self, Name};
use crate::diagnostic::Code;
use crate::model::*;

impl Checker<'_> {
    /// Makes the typed match from what all cases offer, and the call that receives it.
    pub(super) fn end_in_function(
        &mut self,
        rule: &mut Rule,
        name: &Name,
        function: &ast::Path,
        offers: &[Vec<(String, VarId)>],
    ) {
        let offered = |case: usize, name: &str| {
            offers[case]
                .iter()
                .find(|(other, _)| other == name)
                .map(|&(_, var)| var)
        };
        let mut fields = Vec::new();
        for (name, _) in &offers[0] {
            let roles = rule
                .cases
                .iter()
                .enumerate()
                .map(|(at, case)| Some(case.vars[offered(at, name)?.0].role));
            let role = roles.reduce(|a, b| self.common_role(a?, b?)).flatten();
            fields.extend(role.map(|role| (name.clone(), role)));
        }
        self.refer(function.span, Symbol::Helper(function.text()));
        for (at, case) in rule.cases.iter_mut().enumerate() {
            let vars = fields
                .iter()
                .filter_map(|(name, _)| offered(at, name))
                .collect();
            let returns = Wanted::Results(case.scalar_root);
            let call = Call {
                signature: self.signature(function, &[match_type(&name.text)], returns, false),
                function: function.clone(),
                arguments: vec![Value {
                    kind: ValueKind::Match(vars),
                    span: function.span,
                }],
                returns,
                fallible: false,
            };
            case.results = vec![Value {
                kind: ValueKind::Call(call),
                span: function.span,
            }];
        }
        rule.typed_match = Some(fields);
    }

    fn common_role(&self, a: Role, b: Role) -> Option<Role> {
        let model = &*self.model;
        match (a, b) {
            (Role::Node(a), Role::Node(b)) => {
                let shared = model
                    .lineage(a)
                    .find(|&class| model.lineage(b).any(|other| other == class));
                Some(shared.map_or(Role::Input, Role::Node))
            }
            (Role::Node(_) | Role::Input, Role::Node(_) | Role::Input) => Some(Role::Input),
            (Role::Field(x), Role::Field(y)) => (model[x].ty.text == model[y].ty.text).then_some(a),
            (Role::Scalar(..), Role::Scalar(..)) | (Role::ScalarRest(_), Role::ScalarRest(_)) => {
                Some(a)
            }
            _ => (a == b).then_some(a),
        }
    }
}

impl Lowering<'_, '_> {
    /// What this case can put in a typed match: its operators, and its bindings of known type.
    pub(super) fn offer(&mut self) -> Vec<(String, VarId)> {
        let mut offer: Vec<(String, VarId)> = Vec::new();
        for (var, class, span) in self.operators.clone() {
            let name = snake_case(&self.checker.model[class].name.text);
            if self.case.vars[var.0].name.is_some() {
                continue;
            } else if self.names.contains_key(&name)
                || offer.iter().any(|(other, _)| *other == name)
            {
                let message =
                    format!("the match for the Rust function would have two fields named `{name}`");
                let help = format!(
                    "name this operator, as in `other @ {}(..)`",
                    self.text(span)
                );
                self.checker
                    .error_with_help(Code::BoundTwice, span, message, help);
            }
            offer.push((name, var));
        }
        let typed = self.names.iter().filter(|(_, (var, _))| {
            !matches!(self.role(*var), Role::Local | Role::Part | Role::Elements)
        });
        offer.extend(typed.map(|(name, (var, _))| (name.clone(), *var)));
        offer.sort_by_key(|(_, var)| var.0);
        offer
    }
}

fn snake_case(name: &str) -> String {
    let mut snake = String::new();
    let letters: Vec<char> = name.chars().collect();
    for (at, letter) in letters.iter().enumerate() {
        let starts_word = || {
            !letters[at - 1].is_uppercase()
                || letters.get(at + 1).is_some_and(|next| next.is_lowercase())
        };
        if at > 0 && letter.is_uppercase() && starts_word() {
            snake.push('_');
        }
        snake.push(letter.to_ascii_lowercase());
    }
    snake
}
