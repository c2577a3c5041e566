//! Bounds the height of a syntax tree from its tokens, before the tree exists.
//!
//! sqlparser limits its own recursion, but builds `a OR b OR ...` in a loop, one level an operator.
//! Dropping or comparing such a tree recurses, so the bound decides how much stack to provide.

use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::keyword;
use crate::error::{Error, Result, state};

/// The most parentheses, brackets and `CASE`s that may be open at once.
const MAX_NESTING: usize = 200;
/// How deep sqlparser may recurse. It counts some brackets more than once.
pub(super) const MAX_RECURSION: usize = 3 * MAX_NESTING + 10;
/// The most operators that may be chained.
const MAX_CHAIN: usize = 25_000;

// Generous for an unoptimized build. Stack that is not touched costs nothing.
const STACK_AT_LEAST: usize = 512 << 10;
const STACK_PER_NESTING: usize = 192 << 10;
const STACK_PER_OPERATOR: usize = 4 << 10;

/// What is between a pair of brackets. Commas part it into items, and AND and OR those into terms.
#[derive(Default)]
struct Group {
    is_case: bool,
    in_between: bool,
    set_operators: usize,
    connectives: usize,
    term_operators: usize,
    longest_term: usize,
    tallest_inner: usize,
    tallest_item: usize,
    joins: Joins,
}

/// In `a JOIN b JOIN c ON x ON y`, the second join is inside the first, and nothing limits how deep
/// sqlparser recurses for that.
#[derive(Clone, Copy, Default)]
struct Joins {
    /// How many have come while another lacked its condition, here and in the groups around.
    nested: usize,
    lacks_condition: bool,
    takes_no_condition: bool,
}

impl Joins {
    fn count(&mut self, keyword: Keyword, previous: Keyword) {
        use Keyword as K;
        match keyword {
            K::JOIN => {
                self.nested += usize::from(self.lacks_condition);
                self.lacks_condition = !std::mem::take(&mut self.takes_no_condition);
            }
            // Here any word is a name.
            _ if matches!(previous, K::JOIN | K::AS | K::LATERAL | K::ONLY) => {}
            K::CROSS | K::NATURAL => self.takes_no_condition = true,
            K::ON | K::USING => self.lacks_condition = false,
            _ => {}
        }
    }
}

impl Group {
    fn item_height(&self) -> usize {
        self.connectives + self.longest_term.max(self.term_operators) + self.tallest_inner
    }

    fn height(&self) -> usize {
        self.set_operators + self.tallest_item.max(self.item_height())
    }

    fn end_item(&mut self) {
        *self = Self {
            is_case: self.is_case,
            set_operators: self.set_operators,
            joins: self.joins,
            tallest_item: self.tallest_item.max(self.item_height()),
            ..Self::default()
        };
    }

    fn count(&mut self, token: &Token, keyword: Keyword) {
        match (token, keyword) {
            (Token::Comma, _) => self.end_item(),
            (Token::SemiColon, _) => {
                self.tallest_item = self.height();
                self.set_operators = 0;
                self.end_item();
            }
            (_, Keyword::WHEN) if self.is_case => self.end_item(),
            (_, Keyword::UNION | Keyword::INTERSECT | Keyword::EXCEPT | Keyword::MINUS) => {
                self.set_operators += 1;
            }
            (_, Keyword::SELECT) => self.end_item(),
            (_, Keyword::BETWEEN) => {
                self.in_between = true;
                self.term_operators += 1;
            }
            (_, Keyword::AND) if self.in_between => self.in_between = false,
            (_, Keyword::AND | Keyword::OR) => {
                self.connectives += 1;
                self.longest_term = self.longest_term.max(self.term_operators);
                self.term_operators = 0;
            }
            (
                Token::Word(_) | Token::Number(..) | Token::SingleQuotedString(_),
                Keyword::NoKeyword,
            ) => {}
            _ => self.term_operators += 1,
        }
    }
}

pub(super) fn too_deep() -> Error {
    Error::new(format!("the SQL is nested more than {MAX_NESTING} deep"))
        .with_state(state::TOO_COMPLEX)
}

/// The bytes of stack that the tokens' tree needs, unless it is past a limit.
pub(super) fn stack_for(tokens: &[TokenWithSpan]) -> Result<usize> {
    let mut outer: Vec<Group> = Vec::new();
    let mut group = Group::default();
    let (mut nesting, mut height, mut negations) = (0, 0, 0);
    let (mut after_period, mut previous) = (false, Keyword::NoKeyword);
    for token in tokens {
        let keyword = if after_period {
            Keyword::NoKeyword
        } else {
            keyword(token)
        };
        after_period = token.token == Token::Period;
        let is_case = keyword == Keyword::CASE;
        let closes = match group.is_case {
            true => keyword == Keyword::END,
            false => matches!(token.token, Token::RParen | Token::RBracket),
        };
        if is_case || matches!(token.token, Token::LParen | Token::LBracket) {
            group.term_operators += 1;
            let joins = Joins {
                nested: group.joins.nested,
                ..Joins::default()
            };
            outer.push(std::mem::replace(
                &mut group,
                Group {
                    is_case,
                    joins,
                    ..Group::default()
                },
            ));
        } else if closes && let Some(parent) = outer.pop() {
            let inner = std::mem::replace(&mut group, parent);
            group.tallest_inner = group.tallest_inner.max(inner.height());
        } else {
            group.count(&token.token, keyword);
            group.joins.count(keyword, previous);
        }
        previous = keyword;
        negations = if keyword == Keyword::NOT {
            negations + 1
        } else {
            0
        };
        nesting = nesting.max(outer.len() + negations + group.joins.nested);
        height = height.max(group.height());
        if nesting > MAX_NESTING {
            return Err(too_deep().at(token.span));
        }
        if height > MAX_CHAIN {
            let message = format!("the SQL chains more than {MAX_CHAIN} operators");
            return Err(Error::new(message)
                .with_state(state::TOO_COMPLEX)
                .at(token.span));
        }
    }
    let levels = nesting + nested_statements(tokens).min(MAX_RECURSION);
    Ok(STACK_AT_LEAST + levels * STACK_PER_NESTING + height * STACK_PER_OPERATOR)
}

/// How many statements may be inside others without brackets, as in `EXPLAIN EXPLAIN ...`.
fn nested_statements(tokens: &[TokenWithSpan]) -> usize {
    use Keyword as K;
    let is_query_or_write = |first: &TokenWithSpan| {
        let starts = [
            K::SELECT,
            K::WITH,
            K::VALUES,
            K::INSERT,
            K::UPDATE,
            K::DELETE,
            K::MERGE,
        ];
        first.token == Token::LParen || starts.contains(&keyword(first))
    };
    let statements = tokens.split(|own| own.token == Token::SemiColon);
    match statements.filter_map(<[_]>::first).all(is_query_or_write) {
        true => tokens
            .iter()
            .filter(|own| keyword(own) == K::INSERT)
            .count(),
        false => tokens.len(),
    }
}
