//! One case of a rule: its bindings, clauses and results.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::rule::rule_function;
use super::{Checker, suggest};
use crate::Span;
use crate::ast::{self, ClauseKind, Name, Pattern, RuleKind};
use crate::diagnostic::{Code, Diagnostic};
use crate::model::*;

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
    pub(super) fn lower(&mut self, source: &ast::Rule, clauses: &[Span]) {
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

    pub(super) fn misplaced_value<T>(&mut self, span: Span) -> Option<T> {
        let message = "a value stands where an input belongs";
        let help = "parentheses hold inputs, and braces hold fields";
        self.checker
            .error_with_help(Code::WrongRole, span, message, help);
        None
    }

    pub(super) fn never_matches<T>(&mut self, span: Span, why: &str) -> Option<T> {
        self.checker.error(
            Code::NeverMatches,
            span,
            format!("this pattern can never match: {why}"),
        );
        None
    }
}
