//! The tokens of one statement. They are the binder's, so both agree where a string or a comment ends.

use sqlparser::dialect::PostgreSqlDialect;
use sqlparser::tokenizer::{Location, Token, Tokenizer};

use crate::fault::{Fault, Result, state};

/// A place in the client's text.
#[derive(Clone, Copy)]
struct Place {
    location: Location,
    byte: usize,
    character: usize,
}

impl Place {
    /// Walks on to `target`, so that all places together take one pass over the text.
    fn advance(&mut self, text: &str, target: Location) -> Self {
        for next in text[self.byte..].chars() {
            if self.location >= target {
                break;
            }
            let Location { line, column } = self.location;
            self.location = match next {
                '\n' => Location::new(line + 1, 1),
                _ => Location::new(line, column + 1),
            };
            self.byte += next.len_utf8();
            self.character += 1;
        }
        *self
    }

    fn syntax_error(self, cause: impl std::fmt::Display) -> Fault {
        Fault {
            position: Some(self.character + 1),
            ..Fault::new(state::SYNTAX, format!("syntax error: {cause}"))
        }
    }
}

pub(super) struct Words<'t> {
    text: &'t str,
    /// Those that are left, the last first.
    tokens: Vec<(Token, Place)>,
    end: Place,
}

/// The statements of `text` that are not empty.
pub(super) fn split(text: &str) -> Result<Vec<Words<'_>>> {
    let unmarked = text.trim_start_matches('\u{feff}');
    let byte = text.len() - unmarked.len();
    let mut place = Place {
        location: Location::new(1, 1),
        byte,
        character: text[..byte].chars().count(),
    };
    let tokens = Tokenizer::new(&PostgreSqlDialect {}, unmarked)
        .tokenize_with_location()
        .map_err(|error| {
            place
                .advance(text, error.location)
                .syntax_error(error.message)
        })?;
    let (mut statements, mut current, mut end) = (Vec::new(), Vec::new(), place);
    let tokens = tokens.into_iter().map(|own| (own.token, own.span));
    for (token, span) in tokens.chain([(Token::SemiColon, sqlparser::tokenizer::Span::empty())]) {
        match token {
            Token::Whitespace(_) => {}
            Token::SemiColon if current.is_empty() => {}
            Token::SemiColon => {
                current.reverse();
                statements.push(Words {
                    text,
                    tokens: std::mem::take(&mut current),
                    end,
                });
            }
            token => {
                current.push((token, place.advance(text, span.start)));
                end = place.advance(text, span.end);
            }
        }
    }
    Ok(statements)
}

fn spells(token: &Token, word: &str) -> bool {
    match token {
        Token::Word(own) => own.quote_style.is_none() && own.value.eq_ignore_ascii_case(word),
        Token::Comma | Token::Period | Token::Eq | Token::Minus | Token::LParen | Token::RParen => {
            token.to_string() == word
        }
        _ => false,
    }
}

impl<'t> Words<'t> {
    fn is_at(&self, phrase: &str) -> bool {
        let mut ahead = self.tokens.iter().rev();
        let is_next = |word| ahead.next().is_some_and(|(token, _)| spells(token, word));
        phrase.split(' ').all(is_next)
    }

    /// Passes the keywords or signs of `phrase`, if they are next.
    pub fn take(&mut self, phrase: &str) -> bool {
        let is_next = self.is_at(phrase);
        if is_next {
            self.tokens
                .truncate(self.tokens.len() - phrase.split(' ').count());
        }
        is_next
    }

    pub fn take_any<'p>(&mut self, phrases: impl IntoIterator<Item = &'p str>) -> Option<&'p str> {
        phrases.into_iter().find(|phrase| self.take(phrase))
    }

    pub fn expect(&mut self, phrase: &str) -> Result<()> {
        match self.take(phrase) {
            true => Ok(()),
            false => Err(self.unexpected()),
        }
    }

    /// Passes a parenthesis, unless it opens a query.
    pub fn starts_options(&mut self) -> bool {
        let queries = ["( select", "( with", "( values", "( table", "( ("];
        !queries.iter().any(|start| self.is_at(start)) && self.take("(")
    }

    pub fn unless_all<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<Option<T>> {
        (!self.take("all")).then(|| read(self)).transpose()
    }

    /// An identifier, in lower case unless it is quoted.
    pub fn name(&mut self) -> Result<String> {
        let name = self.take_if(|token| match token {
            Token::Word(word) if word.quote_style.is_some() => Some(word.value.clone()),
            Token::Word(word) => Some(word.value.to_ascii_lowercase()),
            _ => None,
        });
        name.ok_or_else(|| self.unexpected())
    }

    pub fn count(&mut self) -> Option<u64> {
        self.take_if(|token| match token {
            Token::Number(digits, _) => digits.parse().ok(),
            _ => None,
        })
    }

    /// A name, a string or a number.
    pub fn value(&mut self) -> Option<String> {
        let sign = if self.take("-") { "-" } else { "" };
        let literal = self.take_if(|token| match token {
            Token::Number(text, _)
            | Token::SingleQuotedString(text)
            | Token::EscapedStringLiteral(text) => Some(text.clone()),
            _ => None,
        });
        Some(format!("{sign}{}", literal.or_else(|| self.name().ok())?))
    }

    fn take_if<T>(&mut self, read: impl FnOnce(&Token) -> Option<T>) -> Option<T> {
        let taken = read(&self.tokens.last()?.0)?;
        self.tokens.pop();
        Some(taken)
    }

    /// The text that is left, and how many characters are before it.
    pub fn rest(&self) -> Result<(&'t str, usize)> {
        let (_, start) = self.tokens.last().ok_or_else(|| self.unexpected())?;
        Ok((&self.text[start.byte..self.end.byte], start.character))
    }

    pub fn end(&self) -> Result<()> {
        match self.tokens.is_empty() {
            true => Ok(()),
            false => Err(self.unexpected()),
        }
    }

    pub fn unexpected(&self) -> Fault {
        match self.tokens.last() {
            Some((token, place)) => place.syntax_error(format!("unexpected {token}")),
            None => self.end.syntax_error("unexpected end of the statement"),
        }
    }
}
