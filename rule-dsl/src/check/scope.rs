//! The names that a module can see: its own, and those of everything that it imports, transitively.

use std::collections::{BTreeMap, BTreeSet};

use super::{Checker, suggest};
use crate::ast::Name;
use crate::diagnostic::{Code, Diagnostic};
use crate::model::{ClassId, FieldId, SetId, Symbol, TraitId};

/// Looking for a near name reads the whole scope, so a flood of errors goes without.
const MAX_SUGGESTIONS: usize = 100;

/// Names that the macro gives to what it generates for every module.
const RESERVED: [&str; 2] = ["OperatorView", "rules"];

#[derive(Default)]
pub(super) struct Scope {
    pub names: BTreeMap<String, Symbol>,
    /// For each name, how many imports lie between this module and its declaration.
    distances: BTreeMap<String, usize>,
    /// The sets that directly imported modules stand for, and `self`. Declared names come first.
    pub files: BTreeMap<String, SetId>,
    /// The rules of this macro call and of the earlier ones in its Rust module.
    pub whole: Option<SetId>,
    /// Names whose declarations have errors.
    pub broken: BTreeSet<String>,
    /// An import is missing, so any unknown name may be declared there.
    incomplete: bool,
}

/// From this distance, a name gives way to a nearer one. So a library can import more, and declare
/// more in the files behind the one that is used, without breaking its users.
const INDIRECT: usize = 2;

impl Scope {
    /// The symbol that keeps `name` from being given to one at `distance`.
    fn rival(&self, name: &str, distance: usize) -> Option<&Symbol> {
        let held = *self.distances.get(name)?;
        self.names
            .get(name)
            .filter(|_| held < INDIRECT || held <= distance)
    }

    fn insert(&mut self, name: &str, symbol: &Symbol, distance: usize) {
        self.names.insert(name.to_owned(), symbol.clone());
        self.distances.insert(name.to_owned(), distance);
    }
}

impl Checker<'_> {
    pub(super) fn import(&mut self, scopes: &[Scope]) {
        let module = &self.modules[self.module];
        self.scope.broken.extend(module.file.broken.iter().cloned());
        match module.previous() {
            Some(Some(previous)) => {
                let Scope {
                    names,
                    whole,
                    broken,
                    incomplete,
                    ..
                } = &scopes[previous];
                (self.scope.names, self.scope.whole) = (names.clone(), *whole);
                self.scope.distances.clone_from(&scopes[previous].distances);
                self.scope.broken.extend(broken.iter().cloned());
                self.scope.incomplete = *incomplete;
            }
            Some(None) => self.scope.incomplete = true,
            None => {}
        }
        let mut offered = Vec::new();
        for (import, link) in module.imports().zip(&module.links) {
            let Some(imported) = link.map(|link| &scopes[link]) else {
                self.scope.incomplete = true;
                continue;
            };
            self.scope.incomplete |= imported.incomplete;
            self.scope.broken.extend(imported.broken.iter().cloned());
            let (alias, file) = (
                import.alias.as_ref().unwrap_or(import.path.last()),
                imported.whole.unwrap_or(imported.files["self"]),
            );
            self.refer(import.path.span, Symbol::Set(file));
            if self
                .scope
                .files
                .insert(alias.text.clone(), file)
                .is_some_and(|other| other != file)
            {
                let message = format!("two imports are named `{}`", alias.text);
                self.error_with_help(
                    Code::DuplicateName,
                    alias.span,
                    message,
                    "rename one with `as`",
                );
            }
            let names = imported.names.iter();
            offered.extend(
                names.map(|(name, symbol)| (imported.distances[name] + 1, name, symbol, import)),
            );
        }
        offered.sort_by_key(|&(distance, ..)| distance);
        for (distance, name, symbol, import) in offered {
            let Some(earlier) = self.scope.rival(name, distance) else {
                self.scope.insert(name, symbol, distance);
                continue;
            };
            if earlier != symbol && (distance < INDIRECT || self.scope.distances[name] == distance)
            {
                let message = format!("this import brings in a second `{name}`");
                let error = Diagnostic::new(Code::DuplicateName, import.path.span, message);
                self.report(self.with_declaration(self.with_declaration(error, earlier), symbol));
            }
        }
    }

    /// Claims a name for `symbol`, or reports why it cannot have it.
    pub(super) fn define(&mut self, name: &Name, symbol: Symbol) -> bool {
        let is_type = matches!(
            symbol,
            Symbol::Class(_) | Symbol::Enum(_) | Symbol::Trait(_)
        );
        let text = &name.text;
        let error = if let Some(earlier) = self.scope.rival(text, 0) {
            let error = Diagnostic::new(
                Code::DuplicateName,
                name.span,
                format!("`{text}` is declared twice"),
            );
            self.with_declaration(error, earlier)
        } else if RESERVED.contains(&&**text) {
            let message =
                format!("`{text}` is the name of an item that is generated for every file");
            Diagnostic::new(Code::DuplicateName, name.span, message)
        } else if is_type && !name.is_capitalised() {
            Diagnostic::new(
                Code::BadDeclaration,
                name.span,
                format!("`{text}` must start with a capital letter"),
            )
            .help("a name in lower case is a binding or a function")
        } else if !is_type && (*text != text.to_lowercase() || text.starts_with('_')) {
            Diagnostic::new(
                Code::BadDeclaration,
                name.span,
                format!("`{text}` must be in lower case, and start with a letter"),
            )
            .help("rules, sets and programs are named like `push_filter`")
        } else {
            self.scope.insert(text, &symbol, 0);
            self.refer(name.span, symbol);
            return true;
        };
        self.scope.broken.insert(text.clone());
        self.report(error);
        false
    }

    /// Finds a name among the symbols that `select` accepts, or reports it as an unknown `what`.
    pub(super) fn lookup<T>(
        &mut self,
        name: &Name,
        code: Code,
        what: &str,
        select: impl Fn(&Symbol) -> Option<T>,
    ) -> Option<T> {
        let declared = self.scope.names.get(&name.text).cloned();
        let file = self
            .scope
            .files
            .get(&name.text)
            .map(|&set| Symbol::Set(set));
        if let Some((found, symbol)) = declared
            .iter()
            .chain(&file)
            .find_map(|symbol| Some((select(symbol)?, symbol)))
        {
            self.refer(name.span, symbol.clone());
            return Some(found);
        }
        let mut error = Diagnostic::new(code, name.span, format!("unknown {what} `{}`", name.text));
        if let Some(other) = declared {
            error = self
                .with_declaration(error, &other)
                .help(format!("that is no {what}"));
        } else if self.may_be_declared(name) {
            self.errors += 1;
            return None;
        } else if self.errors < MAX_SUGGESTIONS {
            let declared = self
                .scope
                .names
                .iter()
                .filter(|(_, symbol)| select(symbol).is_some());
            let files = self
                .scope
                .files
                .iter()
                .filter(|&(name, &set)| name != "self" && select(&Symbol::Set(set)).is_some());
            let names = declared
                .map(|(name, _)| &**name)
                .chain(files.map(|(name, _)| &**name));
            error = suggest(
                error.help("declare it, or import its module with `use`"),
                &name.text,
                names.collect(),
            );
        }
        self.report(error);
        None
    }

    /// A file must not pass as sound when an import's errors hid names that it uses.
    pub(super) fn explain_hidden_errors(&mut self) {
        let is_unexplained =
            self.errors > 0 && !self.model.diagnostics.iter().any(Diagnostic::is_error);
        if let Some(import) = self.modules[self.module]
            .imports()
            .next()
            .filter(|_| is_unexplained)
        {
            let message = "an imported file has errors that hide names which this file uses";
            self.error_with_help(
                Code::MissingFile,
                import.path.span,
                message,
                "check the imported files first",
            );
        }
    }

    /// Whether an error that is already reported may hide this name's declaration.
    pub(super) fn may_be_declared(&self, name: &Name) -> bool {
        self.scope.incomplete || self.scope.broken.contains(&name.text)
    }

    pub(super) fn class(&mut self, name: &Name) -> Option<ClassId> {
        self.lookup(name, Code::UnknownOperator, "operator", as_class)
    }

    /// The class of this name if there is one, with no error if there is not.
    pub(super) fn find_class(&self, name: &Name) -> Option<ClassId> {
        as_class(self.scope.names.get(&name.text)?)
    }

    pub(super) fn physical_trait(&mut self, name: &Name) -> Option<TraitId> {
        self.lookup(
            name,
            Code::UnknownTrait,
            "trait or convention",
            |symbol| match symbol {
                Symbol::Trait(id) => Some(*id),
                _ => None,
            },
        )
    }

    pub(super) fn field(&mut self, class: ClassId, name: &Name) -> Option<FieldId> {
        if let Some(field) = self.model.field(class, &name.text) {
            self.refer(name.span, Symbol::Field(field));
            return Some(field);
        }
        let (owner, text) = (&self.model[class], &name.text);
        let error = if owner.inputs.iter().any(|input| input.name.text == *text) {
            let message = format!("`{text}` is an input of `{}`, not a field", owner.name.text);
            Diagnostic::new(Code::WrongRole, name.span, message)
                .help("parentheses hold inputs, and braces hold fields")
        } else {
            let error = Diagnostic::new(
                Code::UnknownField,
                name.span,
                format!("`{}` has no field `{text}`", owner.name.text),
            );
            let fields = self.model.fields(class);
            suggest(
                error,
                text,
                fields
                    .iter()
                    .map(|&field| &*self.model[field].name.text)
                    .collect(),
            )
        };
        self.report(error);
        None
    }

    /// Reports each name that repeats an earlier one. True if there is none.
    pub(super) fn distinct<'n>(
        &mut self,
        code: Code,
        what: &str,
        names: impl IntoIterator<Item = &'n Name>,
    ) -> bool {
        let (mut seen, errors) = (BTreeMap::new(), self.errors);
        for name in names {
            if let Some(first) = seen.insert(&name.text, name.span) {
                let error = Diagnostic::new(
                    code,
                    name.span,
                    format!("{what} `{}` is named twice", name.text),
                );
                self.report(self.also_at(error, first, "first named here"));
            }
        }
        errors == self.errors
    }
}

fn as_class(symbol: &Symbol) -> Option<ClassId> {
    match symbol {
        Symbol::Class(id) => Some(*id),
        _ => None,
    }
}
