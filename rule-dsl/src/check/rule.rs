//! One rule: its bindings, clauses and results.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::alternatives::MAX_CASES;
use super::checks::checks;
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
    /// How many alternatives of values the pattern being lowered is inside.
    pub open_alternatives: usize,
    /// Parts of a value that the test being lowered binds, and that later steps must match.
    pub put_off: Vec<(VarId, Pattern)>,
    pub field_spans: Vec<Span>,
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
        let is_plain =
            source.second_name.is_none() && source.context.is_none() && source.arms.is_empty();
        if let Some(function) = source
            .all_arms()
            .find_map(rule_function)
            .filter(|_| !is_plain)
        {
            let message = "a rule with two names, a context or `else` gets no typed match";
            let help = format!(
                "pass what the function needs, as in `{}(x)`",
                function.text()
            );
            self.error_with_help(Code::Misplaced, function.span, message, help);
        }
        let marks = source
            .marks
            .iter()
            .filter(|(mark, _)| self.is_mark(mark, "profit"));
        let for_profit: Vec<Span> = marks.map(|&(_, span)| span).collect();
        let orders = self.orders(source);
        let names: Vec<&Name> = std::iter::once(name).chain(&source.second_name).collect();
        let mut used = BTreeSet::new();
        let mut is_checked_for_use = true;
        for (name, orders) in names.iter().zip(orders.chunks(orders.len() / names.len())) {
            let mut rule = Rule {
                kind: source.kind,
                required: has("required"),
                prune: has("prune"),
                span: source.span,
                cases: Vec::new(),
                operands: Vec::new(),
                clauses: source
                    .all_arms()
                    .flat_map(|arm| &arm.clauses)
                    .map(|clause| clause.span)
                    .collect(),
                checks: Vec::new(),
                typed_match: None,
            };
            if self.errors == errors {
                self.lower_cases(orders, &mut rule, &mut used);
            }
            if self.errors > errors {
                rule.cases.clear();
            }
            rule.checks = checks(&rule, &for_profit);
            let rule = self.declared(item, name, rule);
            is_checked_for_use &= self.errors == errors && !rule.allows(Code::UnusedBinding);
            if self.define(name, Symbol::Rule(RuleId(self.model.rules.len()))) {
                self.model.rules.push(rule);
            }
        }
        if is_checked_for_use {
            self.warn_of_unused(source, used);
        }
    }

    /// The rule once for each way through its alternatives, and whether that way is mirrored.
    fn ways(&mut self, orders: &[ast::Rule]) -> Vec<(ast::Rule, bool)> {
        let mut ways = Vec::new();
        let arms = orders
            .iter()
            .enumerate()
            .flat_map(|(number, order)| order.all_arms().map(move |arm| (number, arm)));
        for (number, source) in arms {
            let contexts = match &source.context {
                None => vec![None],
                Some(context) => {
                    let cases = self.cases(&context.pattern).into_iter();
                    cases
                        .map(|pattern| {
                            Some(ast::Context {
                                pattern,
                                ..*context
                            })
                        })
                        .collect()
                }
            };
            let patterns = self.cases(&source.pattern);
            if ways.len() + contexts.len() * patterns.len() > MAX_CASES * orders.len() {
                self.too_many_cases(source.pattern.span);
                return Vec::new();
            }
            for context in contexts {
                ways.extend(patterns.iter().map(|pattern| {
                    let (pattern, context) = (pattern.clone(), context.clone());
                    (
                        ast::Rule {
                            pattern,
                            context,
                            kind: orders[0].kind,
                            arms: Vec::new(),
                            ..source.clone()
                        },
                        number > 0,
                    )
                }));
            }
        }
        ways
    }

    fn lower_cases(&mut self, orders: &[ast::Rule], rule: &mut Rule, used: &mut BTreeSet<String>) {
        let (errors, source) = (self.errors, &orders[0]);
        orders
            .iter()
            .flat_map(ast::Rule::all_arms)
            .flat_map(patterns)
            .for_each(|pattern| self.check_alternatives(pattern));
        if let Some(extra) = source
            .all_arms()
            .find_map(|arm| arm.clauses.get(MAX_NESTING))
        {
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
        for (way, is_mirrored) in self.ways(orders) {
            let mut lowering = Lowering::new(self, used);
            lowering.case.is_mirrored = is_mirrored;
            lowering.lower(&way, &rule.clauses);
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
            .filter_map(Step::checked_span);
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

    fn warn_of_unused(&mut self, source: &ast::Rule, mut used: BTreeSet<String>) {
        for name in source
            .all_arms()
            .flat_map(patterns)
            .flat_map(Pattern::bindings)
        {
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

/// The pattern of a rule, and those of its context, `needs`, `let` and `for`.
pub(super) fn patterns(rule: &ast::Rule) -> impl Iterator<Item = &Pattern> {
    let clauses = rule.clauses.iter().filter_map(|clause| match &clause.kind {
        ClauseKind::Let(pattern, _) | ClauseKind::For(pattern, _) => Some(pattern),
        _ => None,
    });
    let needed = rule.needs.iter().flat_map(|needs| &needs.value);
    let context = rule.context.iter().map(|context| &context.pattern);
    std::iter::once(&rule.pattern)
        .chain(context)
        .chain(needed)
        .chain(clauses)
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

impl<'c, 'a> Lowering<'c, 'a> {
    pub(super) fn new(checker: &'c mut Checker<'a>, used: &'c mut BTreeSet<String>) -> Self {
        Lowering {
            checker,
            case: Case::default(),
            operators: Vec::new(),
            shapes: HashMap::new(),
            constants: HashMap::new(),
            rebindable: Vec::new(),
            open_alternatives: 0,
            put_off: Vec::new(),
            field_spans: Vec::new(),
            names: BTreeMap::new(),
            broken: BTreeSet::new(),
            used,
        }
    }

    /// `clauses` are the places of those of all arms.
    fn lower(&mut self, source: &ast::Rule, clauses: &[Span]) {
        let pattern = &source.pattern;
        self.field_spans.clone_from(&source.field_spans);
        let matched = match (&source.needs, source.kind) {
            (None, _) if let Some(context) = &source.context => self.in_context(pattern, context),
            (Some(needs), RuleKind::Enforce) if source.context.is_none() => {
                self.enforced(pattern, needs)
            }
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
            self.put_off.clear();
            self.break_bindings(pattern);
            source
                .context
                .iter()
                .for_each(|context| self.break_bindings(&context.pattern));
            source
                .needs
                .iter()
                .flat_map(|needs| &needs.value)
                .for_each(|value| self.break_bindings(value));
        }
        for clause in &source.clauses {
            let index = clauses.partition_point(|&earlier| earlier < clause.span);
            let lowered = self
                .clause(clause, index)
                .and_then(|step| self.push_with_parts(step));
            if let (None, ClauseKind::Let(pattern, _) | ClauseKind::For(pattern, _)) =
                (lowered, &clause.kind)
            {
                self.put_off.clear();
                self.break_bindings(pattern);
            }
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
            self.guard_lost_fields();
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
            ClauseKind::Let(pattern, value) => (pattern, value, false),
            ClauseKind::For(pattern, items) => (pattern, items, true),
        };
        let value = self.value(
            source,
            if is_loop {
                Wanted::Items
            } else {
                Wanted::Anything
            },
        );
        let test = self.test(pattern, Role::Local, None);
        let (value, test) = (value?, test?);
        let fallible = matches!(
            value.kind,
            ValueKind::Call(_) | ValueKind::Suffixed(..) | ValueKind::Var(_)
        );
        Some(match is_loop {
            true => Step::For {
                test,
                items: value,
                clause: index,
                span: pattern.span,
            },
            false => Step::Let {
                test,
                value,
                fallible,
                clause: index,
                span: pattern.span,
            },
        })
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
