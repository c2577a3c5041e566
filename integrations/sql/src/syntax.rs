//! From text to sqlparser's trees, within limits that keep those trees safe to walk and drop.

mod limits;
mod place;
mod placeholders;
mod respell;

use rustc_hash::FxHashSet;
use sqlparser::ast::Statement;
use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::keywords::Keyword;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Span, Token, TokenWithSpan, Tokenizer};

use crate::error::{Error, Result};
use limits::{MAX_RECURSION, too_deep};
pub(crate) use place::{location_of, offset_of, place_of, place_of_query};
pub(crate) use placeholders::{MAX_PARAMETERS, parameter_number};
pub(crate) use respell::{DISTINCT_SETS, EXCLUSIONS, WHOLE_ROW};

/// A parser, and what a look at its tokens has shown.
pub(crate) struct Source {
    parser: Parser<'static>,
    end: Span,
    words: FxHashSet<String>,
    has_qualified_wildcard: bool,
    last_parameter: usize,
    stack: Stack,
}

/// How much stack it takes to recurse over a source's trees.
#[derive(Clone, Copy)]
pub(crate) struct Stack(usize);

impl Stack {
    pub fn provide<R>(self, work: impl FnOnce() -> R) -> R {
        stacker::maybe_grow(self.0, self.0, work)
    }
}

impl Source {
    /// Runs `work` on the text's tokens, with enough stack. No tree may outlive it.
    pub fn read<R>(text: &str, work: impl FnOnce(&mut Source) -> Result<R>) -> Result<R> {
        let text = text.trim_start_matches('\u{feff}');
        let mut tokens = Tokenizer::new(&PostgreSqlDialect {}, text)
            .tokenize_with_location()
            .map_err(|error| Error::syntax(&error.message).at(one_character(error.location)))?;
        tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
        let tokens = respell::respell(placeholders::numbered(tokens)?);
        refuse_unreadable(&tokens)?;
        let stack = Stack(limits::stack_for(&tokens)?);
        let words = tokens.iter().filter_map(|token| match &token.token {
            Token::Word(word) => Some(word.value.to_lowercase()),
            _ => None,
        });
        let mut source = Source {
            words: words.collect(),
            has_qualified_wildcard: tokens
                .windows(2)
                .any(|pair| pair[0].token == Token::Period && pair[1].token == Token::Mul),
            last_parameter: placeholders::last_number(&tokens),
            end: tokens.last().map_or(Span::empty(), |last| last.span),
            stack,
            parser: Parser::new(&PostgreSqlDialect {})
                .with_recursion_limit(MAX_RECURSION)
                .with_tokens_with_locations(tokens),
        };
        stack.provide(|| work(&mut source))
    }

    /// Whether the text has this word anywhere, in any letter case.
    pub fn mentions(&self, word: &str) -> bool {
        self.words.contains(word) || self.words.contains(&word.to_lowercase())
    }

    /// Whether the text has a `table.*` anywhere.
    pub fn has_qualified_wildcard(&self) -> bool {
        self.has_qualified_wildcard
    }

    /// The greatest number of a parameter in the text, or zero.
    pub fn last_parameter(&self) -> usize {
        self.last_parameter
    }

    /// Whether the text uses a `table.*` as one value.
    pub fn has_whole_row(&self) -> bool {
        self.words.contains(WHOLE_ROW)
    }

    pub fn stack(&self) -> Stack {
        self.stack
    }

    /// The next statement and its first token's place, unless the text is at its end.
    pub fn statement(&mut self) -> Result<Option<(Statement, Span)>> {
        while self.parser.consume_token(&Token::SemiColon) {}
        let first = self.parser.peek_token_ref();
        if first.token == Token::EOF {
            return Ok(None);
        }
        let start = first.span;
        Ok(Some((self.parse(Parser::parse_statement)?, start)))
    }

    /// Parses something that must reach to a semicolon or to the end.
    pub fn parse<T>(
        &mut self,
        part: impl FnOnce(&mut Parser<'static>) -> Result<T, ParserError>,
    ) -> Result<T> {
        let parsed = part(&mut self.parser).map_err(|error| self.syntax_error(error))?;
        let next = self.parser.peek_token_ref();
        match next.token {
            Token::EOF | Token::SemiColon => Ok(parsed),
            _ => Err(Error::syntax(format!("unexpected {}", next.token)).at(next.span)),
        }
    }

    fn syntax_error(&self, error: ParserError) -> Error {
        let (ParserError::ParserError(message) | ParserError::TokenizerError(message)) = error
        else {
            return too_deep().at(self.parser.get_current_token().span);
        };
        // sqlparser gives the place only as part of its message.
        let placed = message
            .rsplit_once(" at Line: ")
            .and_then(|(cause, place)| {
                let (line, column) = place.split_once(", Column: ")?;
                Some((
                    cause,
                    one_character(Location::new(line.parse().ok()?, column.parse().ok()?)),
                ))
            });
        let (cause, span) = placed.unwrap_or((&message, self.end));
        let found = cause.rsplit_once("in the query body, found: ");
        if let Some(word) = found.map(|(_, word)| word.to_uppercase())
            && ["SEARCH", "CYCLE"].contains(&&*word)
        {
            return Error::unsupported(format!("{word} after a WITH query")).at(span);
        }
        let cause = cause
            .replacen("Expected: ", "expected ", 1)
            .replacen("found: EOF", "found the end of the text", 1)
            .replacen("found: ", "found ", 1);
        Error::syntax(cause).at(span)
    }
}

/// Names the valid SQL that sqlparser would call a syntax error.
fn refuse_unreadable(tokens: &[TokenWithSpan]) -> Result<()> {
    use Keyword as K;
    for pair in tokens.windows(2) {
        let what = match (keyword(&pair[0]), keyword(&pair[1])) {
            (K::BETWEEN, K::SYMMETRIC) => "BETWEEN SYMMETRIC",
            _ => continue,
        };
        return Err(Error::unsupported(what).at(pair[1].span));
    }
    Ok(())
}

fn one_character(start: Location) -> Span {
    Span::new(start, Location::new(start.line, start.column + 1))
}

pub(crate) fn keyword(token: &TokenWithSpan) -> Keyword {
    match &token.token {
        Token::Word(word) => word.keyword,
        _ => Keyword::NoKeyword,
    }
}
