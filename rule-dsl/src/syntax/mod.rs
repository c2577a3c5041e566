//! Text to syntax tree. pest stays behind this module.

#[doc(hidden)]
pub mod ast;
mod build;
mod expected;
#[cfg(feature = "tools")]
pub mod format;
mod scan;

use pest::Parser;

use crate::{Diagnostic, Span};
use grammar::{Grammar, Rule};

mod grammar {
    #[derive(pest_derive::Parser)]
    #[grammar = "syntax/grammar.pest"]
    pub(super) struct Grammar;
}

/// Parses what it can: an item with a syntax error is reported and left out.
pub fn parse(text: &str) -> (ast::File, Vec<Diagnostic>) {
    let mut file = ast::File::default();

    match scan::comments(text) {
        Ok(comments) => file.comments = comments,
        Err(error) => return (file, vec![error]),
    }
    // Every text is a `file`, so only pest's guard of its own stack can refuse one.
    let Ok(pairs) = Grammar::parse(Rule::file, text) else {
        return (file, vec![scan::too_deep(Span::default())]);
    };
    let mut errors = Vec::new();
    for pair in pairs {
        match pair.as_rule() {
            Rule::item => file.items.push(build::item(pair)),
            Rule::bad => {
                file.broken.extend(expected::declared_name(pair.as_str()));
                errors.push(expected::explain(pair.as_str(), pair.as_span().start()));
            }
            _ => {}
        }
    }
    (file, errors)
}
