//! Identifiers, and what they match.

use std::fmt;
use std::sync::Arc;

use sqlparser::ast::{Ident, ObjectName};
use sqlparser::tokenizer::Span;

use crate::error::{Error, Result, excerpt};

/// An identifier, in lower case unless it was quoted.
#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub text: Arc<str>,
    pub span: Span,
    quoted: bool,
}

impl Name {
    pub fn new(ident: &Ident) -> Self {
        let quoted = ident.quote_style.is_some();
        let text = match quoted {
            true => ident.value.as_str().into(),
            false => ident.value.to_ascii_lowercase().into(),
        };
        Self {
            text,
            span: ident.span,
            quoted,
        }
    }

    /// A name that no one wrote, and that matches as an unquoted one does.
    pub fn implied(text: Arc<str>) -> Self {
        Self {
            text,
            span: Span::empty(),
            quoted: false,
        }
    }

    /// The qualifiers of a dotted name, and its last part.
    pub fn path(name: &ObjectName) -> Result<(Vec<Self>, Self)> {
        let parts = name.0.iter().map(|part| part.as_ident().map(Self::new));
        let split = parts.collect::<Option<Vec<_>>>().and_then(|mut parts| {
            let last = parts.pop()?;
            Some((parts, last))
        });
        split.ok_or_else(|| Error::unsupported(format!("the name {}", excerpt(name))))
    }

    /// Whether this can stand for `other`. Files name their columns in any letter case, so an
    /// unquoted name matches them all.
    pub fn matches(&self, other: &str) -> bool {
        if self.quoted {
            *self.text == *other
        } else if self.text.is_ascii() {
            self.text.eq_ignore_ascii_case(other)
        } else {
            self.text.to_lowercase() == other.to_lowercase()
        }
    }

    /// The positions of the names that are exactly this one, or else of those that it matches.
    pub fn positions<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Vec<usize> {
        let matching = names
            .into_iter()
            .enumerate()
            .filter(|(_, name)| self.matches(name));
        let (exact, loose): (Vec<_>, Vec<_>) = matching.partition(|(_, name)| **name == *self.text);
        let best = if exact.is_empty() { loose } else { exact };
        best.into_iter().map(|(position, _)| position).collect()
    }

    /// An error at this name.
    pub fn error(&self, message: impl fmt::Display) -> Error {
        Error::new(message).at(self.span)
    }

    /// The error for a name that stands for no `kind` of thing.
    pub fn unknown<S: AsRef<str>>(&self, kind: &str, known: impl IntoIterator<Item = S>) -> Error {
        self.error(format!("there is no {kind} {self}"))
            .suggesting(&self.text, known)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let quote = if self.quoted { "\"" } else { "" };
        write!(f, "{quote}{}{quote}", self.text)
    }
}
