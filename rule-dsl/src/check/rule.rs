//! One rule: its bindings, clauses and results.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::outline::{Known, Shape};
use super::{Checker, suggest};
use crate::ast::{self, ClauseKind, ExprKind, Item, ItemKind, Name, Pattern, RuleKind};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::*;
use crate::{MAX_NESTING, Span};

/// Lowers one case of a rule. Its methods return `None` after reporting an error.
pub(super) struct Lowering<'c, 'a> {
    pub checker: &'c mut Checker<'a>,
    pub case: Case,
    /// The operators of the pattern: their variables, classes and names.
    pub operators: Vec<(VarId, ClassId, Span)>,
    pub shapes: HashMap<VarId, Shape>,
    pub constants: HashMap<VarId, Known>,
    /// Names that the alternative being lowered shares with the first.
    pub rebindable: Vec<String>,
    pub names: BTreeMap<String, (VarId, Span)>,
    /// Names bound by a pattern that has errors.
    broken: BTreeSet<String>,
    used: &'c mut BTreeSet<String>,
}

impl Checker<'_> {
    pub(super) fn declare_rules(&mut self) {
        for item in self.items() {
            match &item.kind {
                ItemKind::Rule(rule) => self.declare_rule(item, rule),
                ItemKind::Import(import) => drop(self.declared(item, import.path.last(), ())),
                _ => {}
            }
        }
    }

    fn declare_rule(&mut self, item: &Item, source: &ast::Rule) {
        let errors = self.errors;
        let function = rule_function(source);
        let Some(name) = source.name.as_ref().or(function.map(ast::Path::last)) else {
            let message = "a rule that does not end in a Rust function needs a kind and a name";
            return self.error_with_help(
                Code::Syntax,
                source.pattern.span,
                message,
                "start it with `rewrite some_name:`",
            );
        };
        let has = |attribute| {
            item.attributes
                .iter()
                .any(|given| given.name.text == attribute)
        };
        let mut rule = Rule {
            kind: source.kind,
            required: has("required"),
            prune: has("prune"),
            span: source.span,
            cases: Vec::new(),
            operands: Vec::new(),
            clauses: source.clauses.iter().map(|clause| clause.span).collect(),
            typed_match: None,
        };
        let mut used = BTreeSet::new();
        self.lower_cases(source, &mut rule, &mut used);
        if self.errors > errors {
            rule.cases.clear();
        }
        let rule = self.declared(item, name, rule);
        if self.errors == errors && !rule.allows(Code::UnusedBinding) {
            self.warn_of_unused(source, used);
        }
        if self.define(name, Symbol::Rule(RuleId(self.model.rules.len()))) {
            self.model.rules.push(rule);
        }
    }

    fn lower_cases(&mut self, source: &ast::Rule, rule: &mut Rule, used: &mut BTreeSet<String>) {
        let errors = self.errors;
        patterns(source).for_each(|pattern| self.check_alternatives(pattern));
        if let Some(extra) = source.clauses.get(MAX_NESTING) {
            self.error(
                Code::TooLarge,
                extra.span,
                format!("a rule has more than {MAX_NESTING} clauses"),
            );
        }
        if self.errors > errors {
            return;
        }
        let mut offers = Vec::new();
        for pattern in self.cases(&source.pattern) {
            let mut lowering = Lowering {
                checker: self,
                case: Case::default(),
                operators: Vec::new(),
                shapes: HashMap::new(),
                constants: HashMap::new(),
                rebindable: Vec::new(),
                names: BTreeMap::new(),
                broken: BTreeSet::new(),
                used,
            };
            lowering.lower(source, &pattern);
            offers.extend(rule_function(source).map(|_| lowering.offer()));
            rule.cases.push(lowering.case);
        }
        if self.errors > errors {
            return;
        }
        let views = rule
            .cases
            .iter()
            .flat_map(|case| &case.steps)
            .filter_map(|step| match step {
                Step::View { span, .. } => Some(*span),
                _ => None,
            });
        rule.clauses.extend(views.collect::<BTreeSet<_>>());
        rule.operands = self.merge_operands(&rule.cases, source.pattern.span);
        if let Some(function) = rule_function(source) {
            let name = source.name.as_ref().unwrap_or(function.last());
            self.end_in_function(rule, name, function, &offers);
            used.extend(
                rule.typed_match
                    .iter()
                    .flatten()
                    .map(|(name, _)| name.clone()),
            );
        }
    }

    /// Makes the typed match from what all cases offer, and the call that receives it.
    fn end_in_function(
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

    fn warn_of_unused(&mut self, source: &ast::Rule, mut used: BTreeSet<String>) {
        for name in patterns(source).flat_map(Pattern::bindings) {
            if !name.text.starts_with('_') && used.insert(name.text.clone()) {
                let message = format!("`{}` is bound but never used", name.text);
                self.error_with_help(
                    Code::UnusedBinding,
                    name.span,
                    message,
                    "leave it out, or start its name with `_`",
                );
            }
        }
    }
}

/// The pattern of a rule, and those of its `needs`, `let` and `for`.
fn patterns(rule: &ast::Rule) -> impl Iterator<Item = &Pattern> {
    let clauses = rule.clauses.iter().filter_map(|clause| match &clause.kind {
        ClauseKind::Let(pattern, _) | ClauseKind::For(pattern, _) => Some(pattern),
        _ => None,
    });
    let needed = rule.needs.iter().flat_map(|needs| &needs.value);
    std::iter::once(&rule.pattern).chain(needed).chain(clauses)
}

/// The function that a rule ends in: its only result, a path in lower case that is no binding.
fn rule_function(rule: &ast::Rule) -> Option<&ast::Path> {
    let [
        ast::Expr {
            kind:
                ExprKind::Named {
                    path,
                    arguments: None,
                    fields: None,
                },
            ..
        },
    ] = &rule.results[..]
    else {
        return None;
    };
    let is_bound = |name: &Name| {
        patterns(rule)
            .flat_map(Pattern::bindings)
            .any(|bound| bound.text == name.text)
    };
    (!path.last().is_capitalised() && !path.single().is_some_and(is_bound)).then_some(path)
}

impl<'a> Lowering<'_, 'a> {
    fn lower(&mut self, source: &ast::Rule, pattern: &Pattern) {
        let matched = match (&source.needs, source.kind) {
            (Some(needs), RuleKind::Enforce) => self.enforced(pattern, needs),
            (None, RuleKind::Enforce) => {
                let help = "write `x needs Trait(value) => ...`";
                self.checker.error_with_help(
                    Code::WrongKind,
                    pattern.span,
                    "an `enforce` rule says what its input `needs`",
                    help,
                );
                None
            }
            (Some(needs), _) => {
                self.checker.error(
                    Code::WrongKind,
                    needs.name.span,
                    "only an `enforce` rule has `needs`",
                );
                None
            }
            (None, _) => self
                .root(pattern)
                .map(|shape| self.case.outline.pattern = shape),
        };
        if matched.is_none() {
            self.break_bindings(pattern);
            source
                .needs
                .iter()
                .flat_map(|needs| &needs.value)
                .for_each(|value| self.break_bindings(value));
        }
        for (index, clause) in source.clauses.iter().enumerate() {
            let step = self.clause(clause, index);
            self.case.steps.extend(step);
        }
        self.check_guards(&source.clauses);
        if rule_function(source).is_none() && (matched.is_some() || !self.operators.is_empty()) {
            let results: Vec<_> = source
                .results
                .iter()
                .filter_map(|result| self.result(result))
                .collect();
            self.case.results = results;
        }
        if matched.is_some() {
            self.check_kind(source);
            self.finish_outline(source);
        }
    }

    fn clause(&mut self, clause: &ast::Clause, index: usize) -> Option<Step> {
        let (pattern, source, is_loop) = match &clause.kind {
            ClauseKind::If(condition) => {
                return Some(Step::Guard {
                    condition: self.value(condition, Wanted::Bool)?,
                    clause: index,
                });
            }
            ClauseKind::Compare { left, right, equal } => {
                return Some(Step::Guard {
                    condition: self.comparison(left, right, *equal)?,
                    clause: index,
                });
            }
            ClauseKind::Let(pattern, value) => (pattern, value, false),
            ClauseKind::For(pattern, items) => (pattern, items, true),
        };
        let value = self.value(
            source,
            if is_loop {
                Wanted::Items
            } else {
                Wanted::Option
            },
        );
        let test = self.test(pattern, Role::Local, None);
        let (Some(value), Some(test)) = (value, test) else {
            self.break_bindings(pattern);
            return None;
        };
        let fallible = matches!(
            value.kind,
            ValueKind::Call(_) | ValueKind::Suffixed(..) | ValueKind::Var(_)
        );
        Some(match is_loop {
            true => Step::For {
                test,
                items: value,
                clause: index,
            },
            false => Step::Let {
                test,
                value,
                fallible,
                clause: index,
            },
        })
    }

    /// What this case can put in a typed match: its operators, and its bindings of known type.
    fn offer(&mut self) -> Vec<(String, VarId)> {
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
        let typed = self
            .names
            .iter()
            .filter(|(_, (var, _))| !matches!(self.role(*var), Role::Local | Role::Part));
        offer.extend(typed.map(|(name, (var, _))| (name.clone(), *var)));
        offer.sort_by_key(|(_, var)| var.0);
        offer
    }

    pub(super) fn text(&self, span: Span) -> &'a str {
        &self.checker.modules[self.checker.module].source.text()[span.range()]
    }

    pub(super) fn role(&self, var: VarId) -> Role {
        self.case.vars[var.0].role
    }

    /// A class of the variable's algebra, if it holds an expression.
    pub(super) fn scalar_class(&self, var: VarId) -> Option<ClassId> {
        match self.role(var) {
            Role::Scalar(class, _) => Some(class),
            _ => None,
        }
    }

    pub(super) fn temporary(&mut self, role: Role) -> VarId {
        self.case.vars.push(Var { name: None, role });
        VarId(self.case.vars.len() - 1)
    }

    pub(super) fn bind(&mut self, name: &Name, role: Role) -> VarId {
        let shared = self.rebindable.iter().position(|other| *other == name.text);
        if let (Some(at), Some(&(var, _))) = (shared, self.names.get(&name.text)) {
            self.rebindable[at].clear();
            return var;
        }
        let var = self.temporary(role);
        self.give_name(name, var);
        var
    }

    pub(super) fn give_name(&mut self, name: &Name, var: VarId) {
        if name.is_capitalised() {
            self.checker.error(
                Code::Misplaced,
                name.span,
                format!("`{}` is capitalised, so it cannot be a binding", name.text),
            );
        }
        self.case.vars[var.0].name = Some(name.clone());
        if let Some((_, first)) = self.names.insert(name.text.clone(), (var, name.span)) {
            let error = Diagnostic::new(
                Code::BoundTwice,
                name.span.max(first),
                format!("`{}` is bound twice", name.text),
            )
            .help("use two names; to require equal values, compare them with `if a == b`");
            self.checker.report(self.checker.also_at(
                error,
                name.span.min(first),
                "first bound here",
            ));
            self.broken.insert(name.text.clone());
        }
    }

    fn break_bindings(&mut self, pattern: &Pattern) {
        self.broken
            .extend(pattern.bindings().into_iter().map(|name| name.text.clone()));
    }

    pub(super) fn is_bound(&self, name: &Name) -> bool {
        self.names.contains_key(&name.text) || self.broken.contains(&name.text)
    }

    pub(super) fn var(&mut self, name: &Name) -> Option<VarId> {
        if self.broken.contains(&name.text) {
            return None;
        }
        if let Some(&(var, _)) = self.names.get(&name.text) {
            self.used.insert(name.text.clone());
            return Some(var);
        }
        let error = Diagnostic::new(
            Code::UnboundName,
            name.span,
            format!("nothing binds `{}`", name.text),
        );
        self.checker.report(suggest(
            error,
            &name.text,
            self.names.keys().map(String::as_str).collect(),
        ));
        None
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
