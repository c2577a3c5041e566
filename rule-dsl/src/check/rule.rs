//! One rule: its names, and the cases that its orders, arms and alternatives make.

use std::collections::BTreeSet;

use super::Checker;
use super::alternatives::MAX_CASES;
use super::lowering::Lowering;
use super::mutants::checks;
use crate::ast::{self, ClauseKind, ExprKind, Item, ItemKind, Name, Pattern};
use crate::diagnostic::Code;
use crate::model::*;
use crate::{MAX_NESTING, Span};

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
pub(super) fn rule_function(rule: &ast::Rule) -> Option<&ast::Path> {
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
