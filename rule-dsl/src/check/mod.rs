//! Syntax trees to a [`Model`]: resolves names, checks, and lowers. One file a stage, in order:
//! `scope`, `classes`, `rule`, `sets`, `programs` and `lints`.
//!
//! `mirror` and `alternatives` split a rule into cases, and `lowering` takes each through these:
//!
//! - its pattern: `pattern`, `inputs`, `context`, `value_pattern`, `list` and `traits`;
//! - its clauses and results: `value`, `infix`, `construct` and `splice`;
//! - the whole: `kind`, `outline`, `defaults`, `typed_match` and `mutants`.

mod alternatives;
mod classes;
mod construct;
mod context;
mod defaults;
mod infix;
mod inputs;
mod kind;
mod lints;
mod list;
mod lowering;
mod mirror;
mod mutants;
mod outline;
mod pattern;
mod programs;
mod rule;
mod scope;
mod sets;
mod splice;
mod traits;
mod typed_match;
mod value;
mod value_pattern;

use crate::ast::{Attribute, Item, ItemKind, Name};
use crate::diagnostic::{Code, Diagnostic, closest, quoted};
use crate::model::{Declared, Model, Symbol};
use crate::{Module, Span};
use scope::Scope;

/// Checks the last of `modules`. Each must come after those that it links to.
pub fn compile(modules: Vec<Module>) -> Model {
    let mut model = Model::default();
    let mut scopes = Vec::new();
    for (index, module) in modules.iter().enumerate() {
        model.diagnostics.clone_from(&module.errors);
        model.references.clear();
        let scope = Scope::default();
        let mut checker = Checker {
            model: &mut model,
            modules: &modules,
            module: index,
            scope,
            errors: 0,
        };
        checker.import(&scopes);
        checker.declare_types();
        checker.declare_rules();
        checker.declare_sets();
        checker.declare_programs();
        if index + 1 == modules.len() {
            checker.explain_hidden_errors();
            checker.lint();
            checker.model.names.clone_from(&checker.scope.names);
        }
        scopes.push(checker.scope);
    }
    model.modules = modules;
    model.tidy_diagnostics();
    model
}

impl Model {
    /// Sorts them and drops repeats: each alternative of a pattern finds the same mistakes again.
    pub(crate) fn tidy_diagnostics(&mut self) {
        self.diagnostics
            .sort_by_cached_key(|found| (found.span, found.code, found.summary()));
        self.diagnostics
            .dedup_by_key(|found| (found.span, found.summary()));
    }
}

/// Adds one module to the model.
struct Checker<'a> {
    model: &'a mut Model,
    modules: &'a [Module],
    module: usize,
    scope: Scope,
    /// Also counts the errors that only follow from others, and so are not reported.
    errors: usize,
}

impl<'a> Checker<'a> {
    fn items(&self) -> &'a [Item] {
        &self.modules[self.module].file.items
    }

    fn report(&mut self, diagnostic: Diagnostic) {
        self.errors += usize::from(diagnostic.is_error());
        self.model.diagnostics.push(diagnostic);
    }

    fn error(&mut self, code: Code, span: Span, message: impl Into<String>) {
        self.report(Diagnostic::new(code, span, message));
    }

    fn error_with_help(
        &mut self,
        code: Code,
        span: Span,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.report(Diagnostic::new(code, span, message).help(help));
    }

    /// Makes a diagnostic point at another place in this module too.
    fn also_at(&self, diagnostic: Diagnostic, span: Span, label: &str) -> Diagnostic {
        diagnostic.related(&self.modules[self.module].source, span, label)
    }

    /// Makes a diagnostic point at a declaration too.
    fn with_declaration(&self, diagnostic: Diagnostic, symbol: &Symbol) -> Diagnostic {
        let Some((module, name, _)) = self.model.declaration(symbol) else {
            return diagnostic;
        };
        let label = format!("`{}` is declared here", name.text);
        diagnostic.related(&self.modules[module].source, name.span, label)
    }

    fn refer(&mut self, span: Span, symbol: Symbol) {
        self.model.references.push((span, symbol));
    }

    /// Checks an item's attributes, and wraps its checked form.
    fn declared<T>(&mut self, source: &Item, name: &Name, item: T) -> Declared<T> {
        let lints: Vec<&str> = Code::ALL.iter().filter_map(|code| code.lint()).collect();
        let mut allowed = Vec::new();
        for attribute in &source.attributes {
            let name = &attribute.name;
            if !self.is_option(name, "attribute", &["allow", "prune", "required"]) {
                continue;
            }
            if name.text == "allow" {
                let known = attribute
                    .arguments
                    .iter()
                    .filter(|lint| self.is_option(lint, "warning", &lints));
                allowed.extend(known.map(|lint| lint.text.clone()));
            } else if !matches!(source.kind, ItemKind::Rule(_)) || !attribute.arguments.is_empty() {
                let message = format!(
                    "`#[{}]` belongs on a rule, and takes no arguments",
                    name.text
                );
                self.error(Code::BadOption, attribute.span, message);
            }
        }
        Declared {
            name: name.clone(),
            doc: source.doc.clone(),
            module: self.module,
            allowed,
            item,
        }
    }

    /// Checks the attribute of a field or a guard, which can only be `#[word]`.
    fn is_mark(&mut self, attribute: &Attribute, word: &str) -> bool {
        if !attribute.arguments.is_empty() {
            self.error(
                Code::BadOption,
                attribute.span,
                "this attribute takes no arguments",
            );
        }
        self.is_option(&attribute.name, "attribute", &[word])
    }

    /// Reports a word that is not one of a fixed few.
    fn is_option(&mut self, word: &Name, what: &str, options: &[&str]) -> bool {
        let known = options.contains(&&*word.text);
        if !known {
            let error = Diagnostic::new(
                Code::BadOption,
                word.span,
                format!("unknown {what} `{}`", word.text),
            );
            self.report(suggest(error, &word.text, options.to_vec()));
        }
        known
    }
}

/// Adds "did you mean", or else lists the candidates if they are few.
fn suggest(error: Diagnostic, name: &str, mut candidates: Vec<&str>) -> Diagnostic {
    match closest(name, candidates.iter().copied()) {
        Some(best) => error.help(format!("did you mean `{best}`?")),
        None if (1..=8).contains(&candidates.len()) => {
            candidates.sort_unstable();
            error.help(format!("the choices are {}", quoted(candidates)))
        }
        None => error,
    }
}
