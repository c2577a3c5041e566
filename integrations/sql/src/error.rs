//! What is wrong with a SQL text, and where.

use std::fmt::Display;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use rules::catalog::CatalogError;
use rules::scalar::{DataType, EvalError, TypeError};
use sqlparser::tokenizer::Span;

use crate::syntax::{location_of, offset_of};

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
    state: &'static str,
}

/// The SQLSTATEs of PostgreSQL.
pub(crate) mod state {
    pub const UNSUPPORTED: &str = "0A000";
    pub const INVALID_STATEMENT: &str = "42000";
    pub const SYNTAX: &str = "42601";
    pub const AMBIGUOUS_COLUMN: &str = "42702";
    pub const UNDEFINED_COLUMN: &str = "42703";
    pub const GROUPING: &str = "42803";
    pub const TYPE_MISMATCH: &str = "42804";
    pub const CANNOT_CAST: &str = "42846";
    pub const UNDEFINED_FUNCTION: &str = "42883";
    pub const UNDEFINED_TABLE: &str = "42P01";
    pub const UNDEFINED_PARAMETER: &str = "42P02";
    pub const WINDOWING: &str = "42P20";
    pub const TOO_COMPLEX: &str = "54001";
    pub const SOURCE: &str = "58000";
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

    /// The five characters by which PostgreSQL names this kind of error, such as `42703` for a
    /// column that does not exist.
    pub fn sql_state(&self) -> &'static str {
        self.0.state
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

    /// For SQL that a program has rewritten before binding it: moves the error from the `rewritten` text
    /// to the `original`. `origin` gives the offset there of the byte at an offset in `rewritten`.
    #[must_use]
    pub fn traced_back(
        mut self,
        rewritten: &str,
        original: &str,
        origin: impl Fn(usize) -> usize,
    ) -> Self {
        if let Some(span) = &mut self.0.span {
            let [start, end] = [span.start, span.end].map(|at| offset_of(rewritten, at));
            let range = [origin(start), origin(end.saturating_sub(1).max(start)) + 1];
            [span.start, span.end] = range.map(|offset| location_of(original, offset));
        }
        self
    }

    pub(crate) fn new(message: impl Display) -> Self {
        Self(Box::new(Details {
            message: message.to_string(),
            help: None,
            span: None,
            state: state::INVALID_STATEMENT,
        }))
    }

    pub(crate) fn unsupported(what: impl Display) -> Self {
        Self::new(format!("{what} is not supported")).with_state(state::UNSUPPORTED)
    }

    pub(crate) fn syntax(cause: impl Display) -> Self {
        Self::new(format!("syntax error: {cause}")).with_state(state::SYNTAX)
    }

    pub(crate) fn with_state(mut self, state: &'static str) -> Self {
        self.0.state = state;
        self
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
        let state = match &error {
            TypeError::Arguments { name, arguments } if arguments.contains(&DataType::Null) => {
                let names: Vec<_> = arguments.iter().copied().map(type_name).collect();
                let message = format!("{name} is not defined for ({})", names.join(", "));
                return Self::new(message).with_state(state::UNDEFINED_FUNCTION);
            }
            TypeError::Arguments { .. } => state::UNDEFINED_FUNCTION,
            TypeError::Cast(..) => state::CANNOT_CAST,
            TypeError::Literal(cause) => cause.sql_state(),
            TypeError::Frame(_) => state::WINDOWING,
            TypeError::TooDeep => state::TOO_COMPLEX,
            _ => state::TYPE_MISMATCH,
        };
        Self::new(error).with_state(state)
    }
}

impl From<EvalError> for Error {
    fn from(error: EvalError) -> Self {
        Self::new(&error).with_state(error.sql_state())
    }
}

impl From<CatalogError> for Error {
    fn from(error: CatalogError) -> Self {
        Self::new(error)
    }
}

/// A parameter without a type is bound as a NULL is, and PostgreSQL calls the type of both unknown.
pub(crate) fn type_name(data_type: DataType) -> String {
    match data_type {
        DataType::Null => "unknown".to_owned(),
        known => known.to_string(),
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
