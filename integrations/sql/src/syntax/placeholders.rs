//! Numbers the `?`s that stand for parameters, which PostgreSQL's tokens take for operators.

use sqlparser::keywords::Keyword as K;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::keyword;
use crate::error::{Error, Result};

/// As many as PostgreSQL's protocol can carry.
pub(crate) const MAX_PARAMETERS: usize = 65_535;

/// The 1 of `$1`.
pub(crate) fn parameter_number(name: &str) -> Option<usize> {
    let number = name.strip_prefix('$')?.parse().ok()?;
    (1..=MAX_PARAMETERS).contains(&number).then_some(number)
}

/// The greatest number of a parameter, or zero.
pub(super) fn last_number(tokens: &[TokenWithSpan]) -> usize {
    let numbers = tokens.iter().filter_map(|own| match &own.token {
        Token::Placeholder(name) => parameter_number(name),
        _ => None,
    });
    numbers.max().unwrap_or(0)
}

/// The words after which a value starts.
const BEFORE_VALUES: [K; 31] = [
    K::ALL,
    K::AND,
    K::BETWEEN,
    K::BOTH,
    K::BY,
    K::CASE,
    K::DISTINCT,
    K::ELSE,
    K::ESCAPE,
    K::FIRST,
    K::FOR,
    K::FROM,
    K::HAVING,
    K::ILIKE,
    K::IN,
    K::LEADING,
    K::LIKE,
    K::LIMIT,
    K::NEXT,
    K::NOT,
    K::OFFSET,
    K::ON,
    K::OR,
    K::PLACING,
    K::RETURNING,
    K::SELECT,
    K::THEN,
    K::TO,
    K::TRAILING,
    K::WHEN,
    K::WHERE,
];

/// Replaces each `?` that stands where a value starts by `$1`, `$2` and so on.
pub(super) fn numbered(tokens: Vec<TokenWithSpan>) -> Result<Vec<TokenWithSpan>> {
    if !tokens.iter().any(|own| around_mark(&own.token).is_some()) {
        return Ok(tokens);
    }
    let is_numbered = |own: &&TokenWithSpan| matches!(own.token, Token::Placeholder(_));
    let written = tokens.iter().find(is_numbered).map(|own| own.span);
    let (mut result, mut count) = (Vec::with_capacity(tokens.len()), 0);
    for own in tokens {
        match around_mark(&own.token) {
            Some([before, after]) if before.is_some() || result.last().is_none_or(starts_value) => {
                count += 1;
                let parts = [before, Some(Token::Placeholder(format!("${count}"))), after];
                let parts = parts.into_iter().flatten();
                result.extend(parts.map(|token| TokenWithSpan::new(token, own.span)));
            }
            _ => result.push(own),
        }
    }
    match written.filter(|_| count > 0) {
        Some(span) => Err(Error::new("parameters are written both as ? and with numbers").at(span)),
        None => Ok(result),
    }
}

/// If the token has a `?`, the operators that are written against it, as in `a=?` and `?||'x'`.
fn around_mark(token: &Token) -> Option<[Option<Token>; 2]> {
    let after = match token {
        Token::Question => None,
        Token::QuestionMarkDash => Some(Token::Minus),
        Token::QuestionMarkDoubleVerticalBar => Some(Token::StringConcat),
        Token::CustomBinaryOperator(text) => {
            let before = match text.strip_suffix('?')? {
                "=" => Token::Eq,
                "<" => Token::Lt,
                ">" => Token::Gt,
                "<=" => Token::LtEq,
                ">=" => Token::GtEq,
                "<>" | "!=" => Token::Neq,
                "-" => Token::Minus,
                "%" => Token::Mod,
                "||" => Token::StringConcat,
                _ => return None,
            };
            return Some([Some(before), None]);
        }
        _ => return None,
    };
    Some([None, after])
}

fn starts_value(previous: &TokenWithSpan) -> bool {
    match previous.token {
        Token::Word(_) => BEFORE_VALUES.contains(&keyword(previous)),
        Token::RParen | Token::RBracket | Token::Placeholder(_) | Token::Number(..) => false,
        Token::SingleQuotedString(_) | Token::EscapedStringLiteral(_) => false,
        Token::DollarQuotedString(_) | Token::UnicodeStringLiteral(_) => false,
        _ => true,
    }
}
