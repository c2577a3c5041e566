//! Respells what PostgreSQL accepts, and sqlparser refuses or misreads.

mod insertions;

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Span, Token, TokenWithSpan};

use super::keyword;
pub(crate) use insertions::{DISTINCT_SETS, EXCLUSIONS, WHOLE_ROW};

pub(super) fn respell(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let passes = [
        split_signs,
        unqualified_types,
        session_words_as_calls,
        insertions::insertions,
        isnull_as_two_words,
        grouping_sets_as_calls,
        computed_fetch_as_limit,
        table_as_select,
        first_branch_as_select,
    ];
    passes.iter().fold(tokens, |tokens, pass| pass(tokens))
}

/// sqlparser takes the `>=-` of `a>=-1` for one operator.
fn split_signs(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut kept = Vec::with_capacity(tokens.len());
    for token in tokens {
        if let Token::CustomBinaryOperator(text) = &token.token
            && let (operator, signs) = text.split_at(text.trim_end_matches(['+', '-']).len())
            && let Some(operator) = plain_operator(operator)
        {
            let signs = signs.chars().map(|sign| {
                if sign == '+' {
                    Token::Plus
                } else {
                    Token::Minus
                }
            });
            kept.extend(
                [operator]
                    .into_iter()
                    .chain(signs)
                    .map(|part| TokenWithSpan::new(part, token.span)),
            );
        } else {
            kept.push(token);
        }
    }
    kept
}

fn plain_operator(text: &str) -> Option<Token> {
    Some(match text {
        "=" => Token::Eq,
        "<>" | "!=" => Token::Neq,
        "<" => Token::Lt,
        "<=" => Token::LtEq,
        ">" => Token::Gt,
        ">=" => Token::GtEq,
        "%" => Token::Mod,
        "||" => Token::StringConcat,
        _ => return None,
    })
}

fn is_word(token: &TokenWithSpan, text: &str) -> bool {
    matches!(&token.token, Token::Word(word) if word.quote_style.is_none() && word.value.eq_ignore_ascii_case(text))
}

/// sqlparser does not know the `int4` of `a::pg_catalog.int4`.
fn unqualified_types(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut kept: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    for token in tokens {
        if token.token == Token::Period
            && let [.., before, schema] = &kept[..]
            && (before.token == Token::DoubleColon || keyword(before) == Keyword::AS)
            && is_word(schema, "pg_catalog")
        {
            kept.pop();
        } else {
            kept.push(token);
        }
    }
    kept
}

/// sqlparser takes `current_schema` and `current_role` for columns.
fn session_words_as_calls(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut kept: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let is_call = (is_word(&token, "current_schema") || is_word(&token, "current_role"))
            && kept
                .last()
                .is_some_and(|last| last.token != Token::Period && keyword(last) != Keyword::AS)
            && tokens.peek().is_none_or(|next| next.token != Token::LParen);
        let span = token.span;
        kept.push(token);
        if is_call {
            kept.extend([Token::LParen, Token::RParen].map(|own| TokenWithSpan::new(own, span)));
        }
    }
    kept
}

/// sqlparser cannot nest `GROUPING SETS`, nor read `ROLLUP ((a + 1) * 2)`. As calls, it can. The
/// empty set becomes `row()`.
fn grouping_sets_as_calls(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let name = |text| Token::make_word(text, Some('"'));
    let mut kept: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    for token in tokens {
        match (&mut kept[..], &token.token) {
            ([.., first, second], Token::LParen)
                if keyword(first) == Keyword::GROUPING && keyword(second) == Keyword::SETS =>
            {
                first.token = name("grouping sets");
                kept.pop();
            }
            ([.., word], Token::LParen) if keyword(word) == Keyword::ROLLUP => {
                word.token = name("rollup")
            }
            ([.., word], Token::LParen) if keyword(word) == Keyword::CUBE => {
                word.token = name("cube")
            }
            ([.., before, open], Token::RParen)
                if open.token == Token::LParen
                    && matches!(before.token, Token::LParen | Token::Comma) =>
            {
                let row = TokenWithSpan::new(name("row"), open.span);
                kept.insert(kept.len() - 1, row);
            }
            _ => {}
        }
        kept.push(token);
    }
    kept
}

/// sqlparser takes the `ISNULL` of `a ISNULL` for an alias.
fn isnull_as_two_words(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let mut kept: Vec<TokenWithSpan> = Vec::with_capacity(tokens.len());
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let is_test = is_word(&token, "isnull")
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
            kept.extend(select_all_from(token.span));
        }
        kept.push(token);
    }
    kept
}

/// sqlparser reads the query `TABLE t` only in some places, and then skips tokens after it.
fn table_as_select(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    use Keyword::{ALL, DISTINCT, EXCEPT, INTERSECT, UNION};
    let precedes_query = |last: &TokenWithSpan| {
        matches!(last.token, Token::LParen | Token::RParen)
            || matches!(keyword(last), UNION | INTERSECT | EXCEPT | ALL | DISTINCT)
    };
    let mut kept = Vec::with_capacity(tokens.len());
    for token in tokens {
        if keyword(&token) == Keyword::TABLE && kept.last().is_none_or(precedes_query) {
            kept.extend(select_all_from(token.span));
        } else {
            kept.push(token);
        }
    }
    kept
}

fn select_all_from(span: Span) -> [TokenWithSpan; 3] {
    [
        Token::make_keyword("SELECT"),
        Token::Mul,
        Token::make_keyword("FROM"),
    ]
    .map(|word| TokenWithSpan::new(word, span))
}
