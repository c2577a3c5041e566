//! Walks over the tokens of a statement.

use sqlparser::ast::Ident;
use sqlparser::tokenizer::Span;

use super::tokens::{Kind, Token};
use crate::error::{Error, Result, excerpt};
use crate::name::Name;

/// The tokens of a statement, or of a part of it, that are still to be read.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'s, 't> {
    pub script: &'t str,
    pub rest: &'s [Token<'t>],
    /// Where to report that more was expected.
    end: Span,
}

/// A name, and the schema that is written before it.
pub(super) struct Path {
    pub schema: Option<Name>,
    pub name: Name,
}

impl<'s, 't> Cursor<'s, 't> {
    pub fn new(script: &'t str, rest: &'s [Token<'t>]) -> Self {
        let end = rest.last().map_or(Span::empty(), |last| last.span);
        Self { script, rest, end }
    }

    pub fn next(&mut self) -> Option<&'s Token<'t>> {
        self.rest.split_off_first()
    }

    /// Whether the next token is one of these words.
    pub fn at_any(&self, words: &str) -> bool {
        self.rest.first().is_some_and(|next| next.is_any(words))
    }

    pub fn eat_any(&mut self, words: &str) -> bool {
        self.at_any(words) && self.next().is_some()
    }

    /// Moves past these words, if they come next and in this order.
    pub fn eat(&mut self, words: &str) -> bool {
        let mut ahead = *self;
        let mut words = words.split(' ');
        let found = words.all(|word| ahead.next().is_some_and(|next| next.is(word)));
        if found {
            *self = ahead;
        }
        found
    }

    pub fn at(mut self, words: &str) -> bool {
        self.eat(words)
    }

    pub fn expect(&mut self, words: &str) -> Result<()> {
        match self.eat(words) {
            true => Ok(()),
            false => Err(self.expected(&words.to_uppercase())),
        }
    }

    pub fn expected(&self, what: &str) -> Error {
        let next = self.rest.first();
        let (found, span) = next.map_or(("nothing", self.end), |next| (next.text, next.span));
        Error::new(format!("syntax error: expected {what}, found {found}")).at(span)
    }

    /// The error for all that is left, after some words that say where it is.
    pub fn unsupported(&self, place: &str) -> Error {
        let error = Error::unsupported(format!("{place} {}", excerpt(&self.text())));
        error.at(self.rest.first().map_or(self.end, |next| next.span))
    }

    /// The text of all that is left.
    pub fn text(&self) -> &'t str {
        let ends = self.rest.first().zip(self.rest.last());
        ends.map_or("", |(first, last)| &self.script[first.offset..last.end()])
    }

    /// What was read between this and a later state of it.
    pub fn up_to(self, later: &Self) -> Self {
        let rest = &self.rest[..self.rest.len() - later.rest.len()];
        Self { rest, ..self }
    }

    /// SQLite also takes a string for a name.
    pub fn name(&mut self) -> Result<Name> {
        let ident = match self.rest.first() {
            Some(next) if next.kind == Kind::Word => Ident::with_span(next.span, next.text),
            Some(next) if next.kind == Kind::Quoted || next.text.starts_with('\'') => {
                Ident::with_quote_and_span('"', next.span, next.unquoted())
            }
            _ => return Err(self.expected("a name")),
        };
        self.next();
        Ok(Name::new(&ident))
    }

    pub fn path(&mut self) -> Result<Path> {
        let (mut schema, mut name) = (None, self.name()?);
        while self.eat(".") {
            schema = Some(std::mem::replace(&mut name, self.name()?));
        }
        Ok(Path { schema, name })
    }

    /// Moves past a pair of parentheses, and gives what is inside.
    pub fn group(&mut self) -> Result<Self> {
        self.expect("(")?;
        let (start, mut depth) = (*self, 0);
        loop {
            let before = *self;
            let next = self.next().ok_or_else(|| before.expected(")"))?;
            match next.text {
                "(" => depth += 1,
                ")" if depth > 0 => depth -= 1,
                ")" => {
                    return Ok(Self {
                        end: next.span,
                        ..start.up_to(&before)
                    });
                }
                _ => {}
            }
        }
    }

    /// Moves past one token, or one pair of parentheses.
    pub fn skip(&mut self) -> Result<()> {
        if self.at("(") {
            self.group()?;
        } else {
            self.next();
        }
        Ok(())
    }

    /// Moves past these words, if they come anywhere outside parentheses.
    pub fn find(&mut self, words: &str) -> Result<bool> {
        let mut ahead = *self;
        while !ahead.rest.is_empty() {
            if ahead.eat(words) {
                *self = ahead;
                return Ok(true);
            }
            ahead.skip()?;
        }
        Ok(false)
    }

    /// Parts what is left at the commas outside parentheses and brackets.
    pub fn items(self) -> impl Iterator<Item = Self> {
        let mut depth = 0_isize;
        let is_separator = move |token: &Token<'_>| {
            match token.text {
                "(" | "[" => depth += 1,
                ")" | "]" => depth -= 1,
                _ => {}
            }
            depth == 0 && token.text == ","
        };
        let items = self.rest.split(is_separator);
        items
            .filter(move |_| !self.rest.is_empty())
            .map(move |rest| Self { rest, ..self })
    }
}
