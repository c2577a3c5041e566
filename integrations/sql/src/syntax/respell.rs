//! Respells what PostgreSQL accepts, and sqlparser refuses or misreads.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::keyword;

pub(super) fn respell(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    first_branch_as_select(computed_fetch_as_limit(isnull_as_two_words(tokens)))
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

/// In an expression, sqlparser does not see that `((a) UNION (b))` is a query. It does see that of
/// `(SELECT * FROM (a) UNION (b))`.
fn first_branch_as_select(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut is_first_branch = vec![false; tokens.len()];
    let mut open = Vec::new();
    for (position, pair) in tokens.windows(2).enumerate() {
        match pair[0].token {
            Token::LParen => open.push(position),
            Token::RParen if let Some(start) = open.pop() => {
                is_first_branch[start] = open.last().is_some_and(|outer| outer + 1 == start)
                    && matches!(
                        keyword(&pair[1]),
                        Keyword::UNION | Keyword::INTERSECT | Keyword::EXCEPT
                    );
            }
            _ => {}
        }
    }
    let mut kept = Vec::with_capacity(tokens.len());
    for (token, is_first_branch) in tokens.into_iter().zip(is_first_branch) {
        if is_first_branch {
            let words = [
                Token::make_keyword("SELECT"),
                Token::Mul,
                Token::make_keyword("FROM"),
            ];
            kept.extend(words.map(|word| TokenWithSpan::new(word, token.span)));
        }
        kept.push(token);
    }
    kept
}
