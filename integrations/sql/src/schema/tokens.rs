//! Parts a script into statements of tokens.
//!
//! sqlparser cannot do this job. It reads one dialect at a time, fails on many statements of a dump
//! that only have to be passed over, and keeps a copy of every token of the script.

use sqlparser::tokenizer::{Location, Span};

use crate::error::{Error, Result};

/// psql's commands that leave the schema as it is.
const HARMLESS_COMMANDS: &str = r"\restrict \unrestrict \connect \c \encoding \set \echo";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Word,
    /// A name in `""`, in backticks or in `[]`.
    Quoted,
    /// A string or a number.
    Literal,
    Symbol,
}

#[derive(Clone, Copy)]
pub(super) struct Token<'t> {
    pub kind: Kind,
    /// As it is written, with any quotes.
    pub text: &'t str,
    pub offset: usize,
    pub span: Span,
}

impl Token<'_> {
    /// Whether it is this word or symbol.
    pub fn is(&self, text: &str) -> bool {
        self.text.eq_ignore_ascii_case(text)
    }

    /// Whether it is one of these words, which have spaces between them.
    pub fn is_any(&self, words: &str) -> bool {
        words.split_ascii_whitespace().any(|word| self.is(word))
    }

    pub fn end(&self) -> usize {
        self.offset + self.text.len()
    }

    /// Whether it is a name in quotes that SQLite has, and PostgreSQL has not.
    pub fn has_sqlite_quotes(&self) -> bool {
        self.kind == Kind::Quoted && !self.text.starts_with('"')
    }

    /// What is between its quotes.
    pub fn unquoted(&self) -> String {
        let (quote, inside) = (&self.text[..1], &self.text[1..self.text.len() - 1]);
        match quote {
            "[" => inside.to_owned(),
            _ => inside.replace(&quote.repeat(2), quote),
        }
    }

    pub fn unexpected(&self) -> Error {
        Error::new(format!("syntax error: unexpected {}", self.text)).at(self.span)
    }
}

pub(super) struct Lexer<'t> {
    text: &'t str,
    offset: usize,
    location: Location,
}

impl<'t> Lexer<'t> {
    pub fn new(text: &'t str) -> Self {
        Self {
            text,
            offset: 0,
            location: Location::new(1, 1),
        }
    }

    /// Puts the next statement into `tokens`, and tells whether there is one.
    pub fn statement(&mut self, tokens: &mut Vec<Token<'t>>) -> Result<bool> {
        tokens.clear();
        let (mut body, mut is_trigger) = (None, false);
        while let Some(token) = self.token(tokens.last())? {
            match (&tokens[..], token.text) {
                ([], ";") => continue,
                ([], command) if command.starts_with('\\') => {
                    if !token.is_any(HARMLESS_COMMANDS) {
                        return Err(Error::unsupported(command).at(token.span));
                    }
                    self.take(line_length(self.rest()));
                    continue;
                }
                (_, ";") if body.is_none() && !is_open_rule(tokens) => return Ok(true),
                ([.., before, end], ";") if end.is("end") && before.is_any("; atomic") => {
                    return Ok(true);
                }
                _ => {}
            }
            // The body of a SQLite trigger or of a SQL function has statements of its own.
            if tokens.len() <= 2 && token.is("trigger") {
                is_trigger = true;
            } else if is_trigger && token.is("execute") {
                body = None;
            } else if (is_trigger && token.is("begin"))
                || (token.is("atomic") && tokens.last().is_some_and(|last| last.is("begin")))
            {
                body = Some(token.span);
            }
            tokens.push(token);
        }
        match body.filter(|_| !tokens.last().is_some_and(|last| last.is("end"))) {
            Some(start) => Err(Error::new("syntax error: BEGIN has no END").at(start)),
            None => Ok(!tokens.is_empty()),
        }
    }

    fn rest(&self) -> &'t str {
        &self.text[self.offset..]
    }

    fn take(&mut self, length: usize) -> &'t str {
        let taken = &self.rest()[..length];
        self.offset += length;
        for character in taken.chars() {
            let Location { line, column } = self.location;
            self.location = match character {
                '\n' => Location::new(line + 1, 1),
                _ => Location::new(line, column + 1),
            };
        }
        taken
    }

    fn unclosed(&self, what: &str) -> Error {
        let error = Error::new(format!("syntax error: {what} is never closed"));
        let next = Location::new(self.location.line, self.location.column + 1);
        error.at(Span::new(self.location, next))
    }

    fn skip_space(&mut self) -> Result<()> {
        loop {
            let rest = self.rest();
            let length = match rest.as_bytes() {
                [b'-', b'-', ..] => line_length(rest),
                [b'/', b'*', ..] => {
                    comment_length(rest).ok_or_else(|| self.unclosed("a comment"))?
                }
                _ => rest.len() - rest.trim_start().len(),
            };
            if self.take(length).is_empty() {
                return Ok(());
            }
        }
    }

    fn token(&mut self, previous: Option<&Token<'t>>) -> Result<Option<Token<'t>>> {
        self.skip_space()?;
        let (rest, offset, start) = (self.rest(), self.offset, self.location);
        let is_subscript = |last: &Token<'_>| {
            let can_have_one = last.kind != Kind::Symbol || last.is_any(") ] [");
            last.is("array") || (last.end() == offset && can_have_one)
        };
        let (kind, length) = match rest.as_bytes() {
            [] => return Ok(None),
            [b'"' | b'`', ..] => (Kind::Quoted, quoted_length(rest, false)),
            [b'[', next, ..] if !b"]'".contains(next) && !previous.is_some_and(is_subscript) => {
                (Kind::Quoted, rest.find(']').map(|end| end + 1))
            }
            [b'\'', ..] => (Kind::Literal, quoted_length(rest, false)),
            [b'e' | b'E', b'\'', ..] => {
                let length = quoted_length(&rest[1..], true);
                (Kind::Literal, length.map(|length| length + 1))
            }
            [b'$', ..] if let Some(tag) = dollar_tag(rest) => {
                let length = rest[tag.len()..].find(tag);
                (Kind::Literal, length.map(|length| length + 2 * tag.len()))
            }
            [b'0'..=b'9', ..] => (Kind::Literal, Some(word_length(rest))),
            [b'\\', ..] => (Kind::Symbol, Some(1 + word_length(&rest[1..]))),
            _ => match word_length(rest) {
                0 => (Kind::Symbol, Some(1)),
                length => (Kind::Word, Some(length)),
            },
        };
        let text = self.take(length.ok_or_else(|| self.unclosed("a quote"))?);
        let span = Span::new(start, self.location);
        Ok(Some(Token {
            kind,
            text,
            offset,
            span,
        }))
    }
}

/// A rule's several actions are inside parentheses.
fn is_open_rule(tokens: &[Token<'_>]) -> bool {
    let count = |symbol| tokens.iter().filter(|token| token.is(symbol)).count();
    matches!(tokens, [_, second, ..] if second.is("rule")) && count("(") > count(")")
}

fn line_length(text: &str) -> usize {
    text.find(['\n', '\r']).unwrap_or(text.len())
}

fn word_length(text: &str) -> usize {
    let is_part = |c: char| {
        c.is_ascii_alphanumeric() || matches!(c, '_' | '$') || !(c.is_ascii() || c.is_whitespace())
    };
    text.find(|c| !is_part(c)).unwrap_or(text.len())
}

/// The `$body$` or `$$` that the text starts with.
fn dollar_tag(text: &str) -> Option<&str> {
    let end = text[1..word_length(text)].find('$')?;
    Some(&text[..end + 2])
}

fn quoted_length(text: &str, has_escapes: bool) -> Option<usize> {
    let (bytes, mut at) = (text.as_bytes(), 1);
    loop {
        at += match *bytes.get(at)? {
            b'\\' if has_escapes => 2,
            byte if byte != bytes[0] => 1,
            _ if bytes.get(at + 1) == Some(&bytes[0]) => 2,
            _ => return Some(at + 1),
        }
    }
}

fn comment_length(text: &str) -> Option<usize> {
    let (mut depth, mut at) = (1, 2);
    while depth > 0 {
        (depth, at) = match text.as_bytes().get(at..at + 2)? {
            b"/*" => (depth + 1, at + 2),
            b"*/" => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
    }
    Some(at)
}
