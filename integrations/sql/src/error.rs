//! What is wrong with a SQL text, and where.

use std::fmt::Display;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use rules::catalog::CatalogError;
use rules::scalar::{EvalError, TypeError};
use sqlparser::tokenizer::Span;

use crate::syntax::offset_of;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// SQL that is wrong, unsupported or past a limit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.one_line())]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    message: String,
    help: Option<String>,
    span: Option<Span>,
}

impl Details {
    fn one_line(&self) -> String {
        let place = self
            .span
            .map(|Span { start, .. }| format!("line {}, column {}: ", start.line, start.column));
        let help = self.help.as_ref().map(|help| format!(" ({help})"));
        format!(
            "{}{}{}",
            place.unwrap_or_default(),
            self.message,
            help.unwrap_or_default()
        )
    }
}

impl Error {
    /// The cause, without the place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What might put it right.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The line and the column, in characters, both counted from 1.
    pub fn place(&self) -> Option<(u64, u64)> {
        self.0.span.map(|span| (span.start.line, span.start.column))
    }

    /// The message over an excerpt of `sql`, the text that caused it. `origin` names that text.
    pub fn render(&self, origin: &str, sql: &str) -> String {
        let sql = sql.trim_start_matches('\u{feff}');
        let excerpt = self.0.span.map(|span| {
            let start = offset_of(sql, span.start);
            let range = start..offset_of(sql, span.end).max(start);
            Snippet::source(sql)
                .path(origin)
                .annotation(AnnotationKind::Primary.span(range))
        });
        let report = Group::with_title(Level::ERROR.primary_title(self.message()))
            .elements(excerpt)
            .elements(self.help().map(|help| Level::HELP.message(help)));
        Renderer::plain().render(&[report])
    }

    pub(crate) fn new(message: impl Display) -> Self {
        Self(Box::new(Details {
            message: message.to_string(),
            help: None,
            span: None,
        }))
    }

    pub(crate) fn unsupported(what: impl Display) -> Self {
        Self::new(format!("{what} is not supported"))
    }

    /// Sets the place, unless a more exact one is known.
    pub(crate) fn at(mut self, span: Span) -> Self {
        if span != Span::empty() {
            self.0.span.get_or_insert(span);
        }
        self
    }

    pub(crate) fn with_help(mut self, help: impl Display) -> Self {
        self.0.help = Some(help.to_string());
        self
    }

    /// Suggests the candidate that is nearest to `name`, if any is near.
    pub(crate) fn suggesting<S: AsRef<str>>(
        self,
        name: &str,
        candidates: impl IntoIterator<Item = S>,
    ) -> Self {
        let name = name.to_lowercase();
        let reach = name.chars().count().div_ceil(3).min(4);
        let near = candidates.into_iter().filter_map(|candidate| {
            let folded = candidate.as_ref().to_lowercase();
            let comparable = folded.len().abs_diff(name.len()) <= 4 * reach && name.len() <= 256;
            let distance = comparable.then(|| strsim::osa_distance(&name, &folded))?;
            (distance <= reach).then_some((distance, candidate))
        });
        match near.min_by_key(|(distance, _)| *distance) {
            Some((_, nearest)) => self.with_help(format!("did you mean {}?", nearest.as_ref())),
            None => self,
        }
    }

    /// Moves an error in a view's text to where the view is used. Of views in views, it names the
    /// innermost.
    pub(crate) fn in_view(mut self, name: &str, used_at: Span) -> Self {
        const PREFIX: &str = "in the view ";
        if !self.0.message.starts_with(PREFIX) {
            self.0.message = format!("{PREFIX}{name}: {}", self.0.message);
        }
        self.0.span = Some(used_at);
        self
    }
}

impl From<TypeError> for Error {
    fn from(error: TypeError) -> Self {
        Self::new(error)
    }
}

impl From<EvalError> for Error {
    fn from(error: EvalError) -> Self {
        Self::new(error)
    }
}

impl From<CatalogError> for Error {
    fn from(error: CatalogError) -> Self {
        Self::new(error)
    }
}

/// Fails on the first construct that is present.
pub(crate) fn refuse<const N: usize>(constructs: [(bool, &str); N]) -> Result<()> {
    match constructs.iter().find(|(present, _)| *present) {
        Some((_, what)) => Err(Error::unsupported(what)),
        None => Ok(()),
    }
}

/// The start of a piece of SQL, to name it in a message.
pub(crate) fn excerpt(sql: &impl Display) -> String {
    let text = sql.to_string();
    match text.char_indices().nth(40) {
        Some((cut, _)) => format!("`{}...`", &text[..cut]),
        None => format!("`{text}`"),
    }
}
