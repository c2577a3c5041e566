//! Respells what PostgreSQL accepts, and sqlparser refuses or misreads.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::keyword;

pub(super) fn respell(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    computed_fetch_as_limit(isnull_as_two_words(tokens))
}

/// sqlparser takes the `ISNULL` of `a ISNULL` for an alias.
fn isnull_as_two_words(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut kept: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let is_test = matches!(&token.token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case("isnull"))
            && kept
                .last()
                .is_some_and(|last| last.token != Token::Period && keyword(last) != Keyword::AS)
            && tokens.peek().is_none_or(|next| next.token != Token::LParen);
        if is_test {
            kept.extend(
                ["IS", "NULL"]
                    .map(|word| TokenWithSpan::new(Token::make_keyword(word), token.span)),
            );
        } else {
            kept.push(token);
        }
    }
    kept
}

/// sqlparser takes only a literal in `FETCH FIRST (n) ROWS ONLY`, but anything in `LIMIT (n)`.
fn computed_fetch_as_limit(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut kept: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    let mut open = Vec::new();
    let mut last_opened = 0;
    for token in tokens {
        match token.token {
            Token::LParen => open.push(kept.len()),
            Token::RParen => last_opened = open.pop().unwrap_or(0),
            _ => {}
        }
        if keyword(&token) == Keyword::ONLY
            && let [.., close, rows] = &kept[..]
            && close.token == Token::RParen
            && matches!(keyword(rows), Keyword::ROW | Keyword::ROWS)
            && let Some([.., fetch, first]) = kept.get(..last_opened)
            && keyword(fetch) == Keyword::FETCH
            && matches!(keyword(first), Keyword::FIRST | Keyword::NEXT)
        {
            kept.pop();
            kept.remove(last_opened - 1);
            kept[last_opened - 2].token = Token::make_keyword("LIMIT");
        } else {
            kept.push(token);
        }
    }
    kept
}
