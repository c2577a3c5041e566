//! Respellings that add tokens far from where their need shows.

use rules::scalar::FrameExclusion;
use sqlparser::keywords::Keyword as K;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use crate::syntax::keyword;

/// Each exclusion, and the call that stands for it as the first key of `PARTITION BY`.
pub(crate) const EXCLUSIONS: [(FrameExclusion, &str); 4] = [
    (FrameExclusion::NoOthers, "exclude no others"),
    (FrameExclusion::CurrentRow, "exclude current row"),
    (FrameExclusion::Group, "exclude group"),
    (FrameExclusion::Ties, "exclude ties"),
];
/// The call that stands for the `DISTINCT` of `GROUP BY`, as its first key.
pub(crate) const DISTINCT_SETS: &str = "distinct sets";
/// The call that is put around a `t.*` which is alone in parentheses.
pub(crate) const WHOLE_ROW: &str = "whole row";

/// Puts `new` in the place of `removed` tokens.
struct Edit {
    at: usize,
    removed: usize,
    new: Vec<Token>,
}

fn insert(at: usize, new: impl IntoIterator<Item = Token>) -> Edit {
    replace(at, 0, new)
}

fn replace(at: usize, removed: usize, new: impl IntoIterator<Item = Token>) -> Edit {
    let new = new.into_iter().collect();
    Edit { at, removed, new }
}

fn call(name: &str) -> [Token; 3] {
    [
        Token::make_word(name, Some('"')),
        Token::LParen,
        Token::RParen,
    ]
}

pub(super) fn insertions(tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let (mut edits, mut open) = (Vec::new(), Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        match token.token {
            Token::LParen => open.push(at),
            Token::RParen if let Some(start) = open.pop() => {
                edits.extend(exclusion(&tokens, start, at).into_iter().flatten());
                edits.extend(values(&tokens, start, at).into_iter().flatten());
                edits.extend(whole_row(&tokens, start, at).into_iter().flatten());
            }
            Token::SingleQuotedString(_) => edits.extend(frame_offset(&tokens, at)),
            _ if keyword(token) == K::GROUP => edits.extend(set_quantifier(&tokens, at)),
            _ => {}
        }
    }
    if edits.is_empty() {
        return tokens;
    }
    edits.sort_by_key(|edit| (edit.at, edit.removed));
    let mut edits = edits.into_iter().peekable();
    let (mut kept, mut removed_until) = (Vec::with_capacity(tokens.len()), 0);
    for (at, token) in tokens.into_iter().enumerate() {
        while let Some(edit) = edits.next_if(|edit| edit.at == at) {
            kept.extend(
                edit.new
                    .into_iter()
                    .map(|new| TokenWithSpan::new(new, token.span)),
            );
            removed_until = removed_until.max(at + edit.removed);
        }
        if at >= removed_until {
            kept.push(token);
        }
    }
    kept
}

/// sqlparser has no place for the `EXCLUDE` that ends a window's parentheses.
fn exclusion(tokens: &[TokenWithSpan], open: usize, close: usize) -> Option<[Edit; 2]> {
    let at = (close.saturating_sub(3).max(open + 2)..close).find(|at| {
        keyword(&tokens[*at]) == K::EXCLUDE
            && matches!(
                keyword(&tokens[at - 1]),
                K::ROW | K::PRECEDING | K::FOLLOWING
            )
    })?;
    let words: Vec<_> = tokens[at..close]
        .iter()
        .map(|word| word.to_string())
        .collect();
    let written = words.join(" ").to_lowercase();
    let (_, name) = EXCLUSIONS.iter().find(|(_, name)| *name == written)?;
    let starts_clause = matches!(
        keyword(&tokens[open + 1]),
        K::PARTITION | K::ORDER | K::ROWS | K::RANGE | K::GROUPS
    );
    let first = open + if starts_clause { 1 } else { 2 };
    let key = if keyword(&tokens[first]) == K::PARTITION {
        insert(first + 2, call(name).into_iter().chain([Token::Comma]))
    } else {
        let clause = ["PARTITION", "BY"].map(Token::make_keyword);
        insert(first, clause.into_iter().chain(call(name)))
    };
    Some([key, replace(at, close - at, [])])
}

/// sqlparser takes a string that starts a frame's offset for an interval, and reads no cast after it.
fn frame_offset(tokens: &[TokenWithSpan], at: usize) -> Option<Edit> {
    let [.., second_last, last] = &tokens[..at] else {
        return None;
    };
    let starts_offset = matches!(
        (keyword(second_last), keyword(last)),
        (_, K::ROWS | K::RANGE | K::GROUPS)
            | (K::ROWS | K::RANGE | K::GROUPS, K::BETWEEN)
            | (K::ROW | K::PRECEDING | K::FOLLOWING, K::AND)
    );
    let next = tokens.get(at + 1).filter(|_| starts_offset)?;
    (next.token == Token::DoubleColon || matches!(keyword(next), K::PRECEDING | K::FOLLOWING)).then(
        || {
            replace(
                at,
                1,
                [Token::LParen, tokens[at].token.clone(), Token::RParen],
            )
        },
    )
}

/// sqlparser cannot read `GROUP BY DISTINCT`, and reads no keys after `GROUP BY ALL`.
fn set_quantifier(tokens: &[TokenWithSpan], at: usize) -> Option<Edit> {
    let [_, by, quantifier, next, ..] = &tokens[at..] else {
        return None;
    };
    let has_keys = !matches!(next.token, Token::RParen | Token::SemiColon)
        && !matches!(
            keyword(next),
            K::HAVING
                | K::WINDOW
                | K::ORDER
                | K::LIMIT
                | K::OFFSET
                | K::FETCH
                | K::UNION
                | K::INTERSECT
                | K::EXCEPT
        );
    match (keyword(by), keyword(quantifier)) {
        (K::BY, K::ALL) if has_keys => Some(replace(at + 2, 1, [])),
        (K::BY, K::DISTINCT) => Some(replace(
            at + 2,
            1,
            call(DISTINCT_SETS).into_iter().chain([Token::Comma]),
        )),
        _ => None,
    }
}

/// In an expression, sqlparser takes `(VALUES (1))` for a call. It does see that
/// `(SELECT * FROM (VALUES (1)))` is a query.
fn values(tokens: &[TokenWithSpan], open: usize, close: usize) -> Option<[Edit; 2]> {
    let [first, second, ..] = &tokens[open + 1..close] else {
        return None;
    };
    if keyword(first) != K::VALUES || second.token != Token::LParen {
        return None;
    }
    let before = tokens[..open].last()?;
    let is_expression = match before.token {
        Token::Word(_) => matches!(
            keyword(before),
            K::SELECT
                | K::WHERE
                | K::HAVING
                | K::ON
                | K::BY
                | K::AND
                | K::OR
                | K::NOT
                | K::CASE
                | K::WHEN
                | K::THEN
                | K::ELSE
                | K::BETWEEN
                | K::LIKE
                | K::ILIKE
                | K::IN
                | K::ANY
                | K::SOME
                | K::ALL
                | K::DISTINCT
        ),
        Token::RParen | Token::SemiColon => false,
        _ => true,
    };
    let is_branch = open.checked_sub(2).is_some_and(|at| {
        matches!(keyword(&tokens[at]), K::UNION | K::INTERSECT | K::EXCEPT)
            && before.token != Token::LParen
    });
    let select = [
        Token::make_keyword("SELECT"),
        Token::Mul,
        Token::make_keyword("FROM"),
        Token::LParen,
    ];
    (is_expression && !is_branch)
        .then(|| [insert(open + 1, select), insert(close, [Token::RParen])])
}

/// Names the `t.*` of `count(t.*)`, so that the binder knows of it before it reads `FROM`.
fn whole_row(tokens: &[TokenWithSpan], open: usize, close: usize) -> Option<[Edit; 2]> {
    let start = open + 1 + usize::from(matches!(keyword(&tokens[open + 1]), K::DISTINCT | K::ALL));
    let (star, path) = tokens.get(start..close)?.split_last()?;
    let is_part = |part: &[TokenWithSpan]| matches!(part, [word, dot] if matches!(word.token, Token::Word(_)) && dot.token == Token::Period);
    let [name, opening, closing] = call(WHOLE_ROW);
    (star.token == Token::Mul && !path.is_empty() && path.chunks(2).all(is_part)).then(|| {
        [
            insert(start, [name, opening]),
            replace(close - 2, 2, [closing]),
        ]
    })
}
