//! The formatter. It works on tokens, so it can change only spacing and optional separators.
//!
//! A comment stays where a line may break: before an item, an element of a list, a clause or a
//! closing bracket. Any other comment moves on to the next such place.

use pest::Parser;
use pretty::{Arena, DocAllocator, DocBuilder};

use super::{Grammar, Rule as R};
use crate::{Diagnostic, Source, Span};

const WIDTH: usize = 100;
const INDENT: isize = 4;

type Pair<'a> = pest::iterators::Pair<'a, R>;
type Doc<'a> = DocBuilder<'a, Arena<'a>>;

/// The text in the one standard style, or its syntax errors.
///
/// ```
/// let source = rule_dsl::Source::new("my.rules", "logical Join( l,r ){kind:Kind,} // inner");
/// assert_eq!(rule_dsl::format(&source).unwrap(), "logical Join(l, r) { kind: Kind } // inner\n");
/// ```
pub fn format(source: &Source) -> Result<String, Vec<Diagnostic>> {
    let text = source.text();
    let (file, errors) = super::parse(text);
    let pairs = Grammar::parse(R::file, text)
        .ok()
        .filter(|_| errors.is_empty())
        .ok_or(errors)?;
    let arena = Arena::new();
    let mut formatter = Formatter {
        arena: &arena,
        text,
        comments: &file.comments,
    };
    let mut doc = arena.nil();
    for (number, item) in pairs.enumerate() {
        doc = doc
            + formatter.gap(&item, arena.hardline(), Blank::keep_if(number > 0))
            + formatter.node(item);
    }
    let rendered = doc.pretty(WIDTH).to_string();
    let line_end = if text
        .lines()
        .next()
        .is_some_and(|first| text[first.len()..].starts_with('\r'))
    {
        "\r\n"
    } else {
        "\n"
    };
    Ok(rendered
        .trim()
        .lines()
        .flat_map(|line| [line.trim_end(), line_end])
        .collect())
}

/// What becomes of an empty line at the start of a gap.
#[derive(Clone, Copy, PartialEq)]
enum Blank {
    Keep,
    Drop,
}

impl Blank {
    fn keep_if(keep: bool) -> Blank {
        if keep { Blank::Keep } else { Blank::Drop }
    }
}

struct Formatter<'a> {
    arena: &'a Arena<'a>,
    text: &'a str,
    /// Those not yet printed.
    comments: &'a [Span],
}

fn is_closing(rule: R) -> bool {
    matches!(
        rule,
        R::close_paren | R::close_brace | R::close_bracket | R::close_angle
    )
}

impl<'a> Formatter<'a> {
    /// The line breaks between `offset` and the text before it.
    fn breaks_before(&self, offset: usize) -> Option<usize> {
        let end = self.text[..offset].trim_end().len();
        (end > 0).then(|| self.text[end..offset].matches('\n').count())
    }

    /// Text that does not count towards the line, so that a long comment breaks no code.
    fn widthless(&self, text: &'a str) -> Doc<'a> {
        let text = self.arena.alloc(pretty::Doc::BorrowedText(text));
        DocBuilder(self.arena, pretty::Doc::RenderLen(0, text).into())
    }

    /// The comments before `next` and a line break, or else `separator`.
    fn gap(&mut self, next: &Pair, separator: Doc<'a>, mut blank: Blank) -> Doc<'a> {
        let (arena, start) = (self.arena, next.as_span().start());
        let (comments, later) = self.comments.split_at(
            self.comments
                .partition_point(|comment| comment.start < start),
        );
        self.comments = later;
        let empty_line =
            |breaks: Option<usize>, blank| match breaks > Some(1) && blank == Blank::Keep {
                true => arena.hardline(),
                false => arena.nil(),
            };
        let mut doc = arena.nil();
        for (number, comment) in comments.iter().enumerate() {
            let breaks = self.breaks_before(comment.start);
            let text = self.widthless(&self.text[comment.range()]);
            if number == 0 && breaks == Some(0) {
                doc = doc + self.widthless(" ") + text;
            } else {
                doc = doc + arena.hardline() + empty_line(breaks, blank) + text;
                blank = Blank::Keep;
            }
        }
        let is_own_line = !comments.is_empty() || matches!(*separator, pretty::Doc::Hardline);
        match is_own_line {
            _ if is_closing(next.as_rule()) => doc,
            true => doc + arena.hardline() + empty_line(self.breaks_before(start), blank),
            false => separator,
        }
    }

    fn node(&mut self, pair: Pair<'a>) -> Doc<'a> {
        let (rule, text) = (pair.as_rule(), pair.as_str());
        let parts: Vec<Pair> = pair.into_inner().collect();
        match rule {
            _ if parts.is_empty() => self.arena.text(text.trim_end()),
            R::rule_decl | R::arm => self.rule(parts),
            R::pattern => self.alternatives(parts),
            R::expr | R::plain_expr => self.infix(parts),
            _ => self.sequence(rule, parts),
        }
    }

    fn sequence(&mut self, owner: R, parts: Vec<Pair<'a>>) -> Doc<'a> {
        let (mut doc, mut previous) = (self.arena.nil(), None);
        let mut parts = parts
            .into_iter()
            .filter(|part| part.as_rule() != R::semicolon || owner == R::rust_type);
        while let Some(part) = parts.next() {
            let rule = part.as_rule();
            doc += match previous {
                Some(previous @ (R::doc | R::attribute))
                    if previous == R::doc || owner == R::item =>
                {
                    self.gap(&part, self.arena.hardline(), Blank::Drop)
                }
                Some(previous) if is_spaced(previous, rule) => self.arena.space(),
                _ => self.arena.nil(),
            };
            // A tuple type's trailing comma means something, and short arguments need no breaks.
            let is_list = !matches!(
                owner,
                R::rust_type | R::attribute | R::convention | R::home | R::trait_test | R::request
            );
            doc += match rule {
                R::open_brace | R::open_paren | R::open_bracket if is_list => {
                    self.list(owner, part, parts.by_ref().collect())
                }
                _ => self.node(part),
            };
            previous = Some(rule);
        }
        doc
    }

    /// `parts` are the elements, their separators and the closing bracket.
    fn list(&mut self, owner: R, open: Pair<'a>, mut parts: Vec<Pair<'a>>) -> Doc<'a> {
        let arena = self.arena;
        parts.retain(|part| !matches!(part.as_rule(), R::comma | R::semicolon));
        let Some(close) = parts.pop() else {
            return arena.nil();
        };
        let (is_steps, count) = (owner == R::steps, parts.len());
        let edge = || match open.as_rule() {
            _ if count == 0 => arena.nil(),
            _ if is_steps => arena.hardline(),
            R::open_brace => arena.line(),
            _ => arena.line_(),
        };
        let mut body = arena.nil();
        for (number, element) in parts.into_iter().enumerate() {
            let separator = if number == 0 || is_steps {
                edge()
            } else {
                arena.line()
            };
            let comma = match number + 1 == count {
                _ if is_steps => arena.nil(),
                // `(a,)` would read as a tuple.
                true if count == 1 && open.as_rule() == R::open_paren => arena.nil(),
                true => arena.text(",").flat_alt(arena.nil()),
                false => arena.text(","),
            };
            body = body
                + self.gap(&element, separator, Blank::keep_if(number > 0))
                + self.node(element)
                + comma;
        }
        let waiting = self.comments.len();
        body += self.gap(&close, arena.nil(), Blank::keep_if(count > 0));
        let end = if self.comments.len() < waiting {
            arena.hardline()
        } else {
            edge()
        };
        (arena.text(open.as_str()) + body.nest(INDENT) + end + close.as_str()).group()
    }

    fn alternatives(&mut self, mut parts: Vec<Pair<'a>>) -> Doc<'a> {
        let mut doc = self.node(parts.remove(0));
        if parts.is_empty() {
            return doc;
        }
        for part in parts {
            doc += match part.as_rule() {
                R::bar => self.gap(&part, self.arena.line(), Blank::Drop) + "| ",
                _ => self.node(part),
            };
        }
        doc.group()
    }

    /// A long expression breaks before `&&` and `||`, and after `else`.
    fn infix(&mut self, mut parts: Vec<Pair<'a>>) -> Doc<'a> {
        let mut previous = parts[0].as_rule();
        let first = self.node(parts.remove(0));
        if parts.is_empty() {
            return first;
        }
        let mut rest = self.arena.nil();
        for part in parts {
            rest += match part.as_str() {
                "&&" | "||" => self.gap(&part, self.arena.line(), Blank::Drop),
                _ if previous == R::branch => self.gap(&part, self.arena.line(), Blank::Drop),
                _ => self.arena.space(),
            };
            previous = part.as_rule();
            rest += self.node(part);
        }
        (first + rest.nest(INDENT)).group()
    }

    /// On one line if it fits and has no clauses, and otherwise one line for each part.
    fn rule(&mut self, mut parts: Vec<Pair<'a>>) -> Doc<'a> {
        let arena = self.arena;
        let is_clause = |part: &Pair| {
            matches!(
                part.as_rule(),
                R::guard | R::let_clause | R::for_clause | R::arm
            )
        };
        let line = if parts.iter().any(is_clause) {
            arena.hardline()
        } else {
            arena.line()
        };
        let header = parts
            .drain(
                ..parts
                    .iter()
                    .take_while(|part| part.as_rule() != R::pattern)
                    .count(),
            )
            .collect::<Vec<_>>();
        let arms: Vec<_> = parts
            .extract_if(.., |part| part.as_rule() == R::arm)
            .collect();
        let is_named = !header.is_empty();
        let (header, mut body) = (self.sequence(R::rule_decl, header), arena.nil());
        for part in parts {
            body += match part.as_rule() {
                R::pattern if !is_named => arena.nil(),
                R::needs | R::expr => arena.space(),
                _ => self.gap(&part, line.clone(), Blank::Drop),
            };
            body += self.node(part);
        }
        let mut doc = (header + body.nest(INDENT)).group();
        for arm in arms {
            doc = doc + self.gap(&arm, arena.hardline(), Blank::Drop) + self.node(arm);
        }
        doc
    }
}

/// Whether a space stands between two neighbouring parts.
fn is_spaced(previous: R, next: R) -> bool {
    use R::*;
    let opens = matches!(
        previous,
        open_paren
            | open_bracket
            | open_angle
            | hash
            | bang
            | minus
            | dot
            | dots
            | ampersand
            | colons
            | root_colons
    );
    let attaches = matches!(
        next,
        comma | semicolon | colon | colons | dots | suffix | parent | input_decls | open_angle
    );
    let is_call = matches!(next, open_paren | pattern_list | arguments)
        && matches!(previous, name | path | kw_fn);
    !(opens || attaches || is_call || is_closing(next))
}
