//! Reads PostgreSQL's "advanced" regular expressions.

use regex_syntax::hir::{Class, ClassUnicode, Hir, Look};

use super::pattern::{Pattern, Preference, Quantifier, too_complex};
use super::{classes, invalid, unsupported};
use crate::scalar::EvalError;

const MAX_BYTES: usize = 10_000;
const MAX_NESTING: usize = 50;
const MAX_COUNT: u32 = 255;

type Parsed<T = Pattern> = Result<T, EvalError>;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Options {
    ignores_case: bool,
    is_literal: bool,
    /// Whether `.` and `[^a]` do not match a line break.
    stops_at_lines: bool,
    /// Whether `^` and `$` match at a line break.
    anchors_at_lines: bool,
}

impl Options {
    pub fn with(mut self, flags: &str) -> Parsed<Self> {
        for flag in flags.chars() {
            match flag {
                'i' | 'c' => self.ignores_case = flag == 'i',
                'q' => self.is_literal = true,
                'm' | 'n' | 'p' | 's' | 'w' => {
                    self.stops_at_lines = "mnp".contains(flag);
                    self.anchors_at_lines = "mnw".contains(flag);
                }
                't' => {}
                _ => return Err(unsupported(&format!("the flag {flag}"))),
            }
        }
        Ok(self)
    }
}

pub(super) fn parse(text: &str, options: Options) -> Parsed {
    if text.len() > MAX_BYTES {
        return Err(invalid(&format!("it is longer than {MAX_BYTES} bytes")));
    }
    let mut parser = Parser {
        rest: text,
        options,
        groups: 0,
    };
    if !options.is_literal
        && let Some((flags, rest)) = text
            .strip_prefix("(?")
            .and_then(|rest| rest.split_once(')'))
        && flags.starts_with(char::is_alphabetic)
    {
        (parser.options, parser.rest) = (options.with(flags)?, rest);
    }
    if parser.options.is_literal {
        let characters = parser
            .rest
            .chars()
            .map(|next| set(parser.range(next, next)));
        return Pattern::sequence(characters.collect::<Parsed<_>>()?);
    }
    if text.starts_with("***") {
        return Err(unsupported("the prefix ***"));
    }
    let pattern = parser.choice(0)?;
    match parser.rest {
        "" => Ok(pattern),
        _ => Err(invalid("a parenthesis is not opened")),
    }
}

fn set(members: ClassUnicode) -> Parsed {
    Pattern::atom(Hir::class(Class::Unicode(members)))
}

/// What an escape, or a member of a bracket expression, stands for.
enum Member {
    Character(char),
    Class(ClassUnicode),
}

struct Parser<'t> {
    rest: &'t str,
    options: Options,
    groups: u32,
}

impl<'t> Parser<'t> {
    fn eat(&mut self, prefix: &str) -> bool {
        let rest = self.rest.strip_prefix(prefix);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    /// Takes at most `most` digits.
    fn digits(&mut self, radix: u32, most: usize) -> &'t str {
        let digits = self
            .rest
            .chars()
            .take(most)
            .take_while(|next| next.is_digit(radix));
        let (digits, rest) = self.rest.split_at(digits.count());
        self.rest = rest;
        digits
    }

    fn choice(&mut self, nesting: usize) -> Parsed {
        if nesting > MAX_NESTING {
            return Err(too_complex());
        }
        let mut branches = Vec::new();
        loop {
            let mut items = Vec::new();
            while !self.rest.is_empty() && !self.rest.starts_with(['|', ')']) {
                items.push(self.item(nesting)?);
            }
            branches.push(Pattern::sequence(items)?);
            if !self.eat("|") {
                return Pattern::choice(branches);
            }
        }
    }

    fn item(&mut self, nesting: usize) -> Parsed {
        if self.quantifier()?.is_some() {
            return Err(invalid("a quantifier has nothing to repeat"));
        }
        if let Some(anchor) = self.anchor() {
            return Pattern::atom(Hir::look(anchor));
        }
        let atom = match self.next().unwrap_or_default() {
            '(' => self.parenthesized(nesting)?,
            '[' => set(self.bracketed()?)?,
            '.' => set(self.all_but(ClassUnicode::empty()))?,
            '\\' => match self.escape()? {
                Member::Character(only) => set(self.range(only, only))?,
                Member::Class(members) => set(members)?,
            },
            only => set(self.range(only, only))?,
        };
        match self.quantifier()? {
            Some(quantifier) => atom.repeated(quantifier),
            None => Ok(atom),
        }
    }

    fn anchor(&mut self) -> Option<Look> {
        let (start, end) = match self.options.anchors_at_lines {
            true => (Look::StartLF, Look::EndLF),
            false => (Look::Start, Look::End),
        };
        let anchors = [
            ("^", start),
            ("$", end),
            ("\\A", Look::Start),
            ("\\Z", Look::End),
            ("\\m", Look::WordStartUnicode),
            ("\\M", Look::WordEndUnicode),
            ("\\y", Look::WordUnicode),
            ("\\Y", Look::WordUnicodeNegate),
            ("[[:<:]]", Look::WordStartUnicode),
            ("[[:>:]]", Look::WordEndUnicode),
        ];
        anchors
            .into_iter()
            .find_map(|(text, anchor)| self.eat(text).then_some(anchor))
    }

    fn parenthesized(&mut self, nesting: usize) -> Parsed {
        if ["?=", "?!", "?<=", "?<!"]
            .iter()
            .any(|start| self.rest.starts_with(start))
        {
            return Err(unsupported("looking ahead or behind"));
        }
        let number = (!self.eat("?:")).then(|| {
            self.groups += 1;
            self.groups
        });
        let inner = self.choice(nesting + 1)?;
        match number {
            _ if !self.eat(")") => Err(invalid("a parenthesis is not closed")),
            Some(number) => inner.captured(number),
            None => Ok(inner),
        }
    }

    fn quantifier(&mut self) -> Parsed<Option<Quantifier>> {
        let (min, max, is_range) = match self.rest.as_bytes() {
            _ if self.eat("*") => (0, None, true),
            _ if self.eat("+") => (1, None, true),
            _ if self.eat("?") => (0, Some(1), true),
            [b'{', b'0'..=b'9', ..] => {
                self.next();
                let min = self.count()?.unwrap_or(0);
                let is_range = self.eat(",");
                let max = if is_range { self.count()? } else { Some(min) };
                if !self.eat("}") || max.is_some_and(|max| max < min) {
                    return Err(invalid("a count must be {n}, {n,} or {least,most}"));
                }
                (min, max, is_range)
            }
            _ => return Ok(None),
        };
        let preference = if self.eat("?") {
            Preference::Shortest
        } else {
            Preference::Longest
        };
        Ok(Some(Quantifier {
            min,
            max,
            preference: is_range.then_some(preference),
        }))
    }

    fn count(&mut self) -> Parsed<Option<u32>> {
        match self.digits(10, usize::MAX) {
            "" => Ok(None),
            digits => match digits.parse() {
                Ok(count @ ..=MAX_COUNT) => Ok(Some(count)),
                _ => Err(invalid(&format!("a count is above {MAX_COUNT}"))),
            },
        }
    }

    fn escape(&mut self) -> Parsed<Member> {
        let next = self
            .next()
            .ok_or_else(|| invalid("it ends with a backslash"))?;
        let class = match next.to_ascii_lowercase() {
            'd' => classes::named("digit"),
            's' => classes::named("space"),
            'w' => classes::named("word"),
            _ => None,
        };
        if let Some(mut class) = class {
            if next.is_ascii_uppercase() {
                class.negate();
            }
            return Ok(Member::Class(class));
        }
        let mut coded = |least, most| {
            let digits = Some(self.digits(16, most)).filter(|digits| digits.len() >= least);
            let code = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
            code.and_then(char::from_u32)
                .ok_or_else(|| invalid("a character's code is wrong"))
        };
        Ok(Member::Character(match next {
            'a' => '\x07',
            'b' => '\x08',
            'B' => '\\',
            'e' => '\x1b',
            'f' => '\x0c',
            'n' => '\n',
            'r' => '\r',
            't' => '\t',
            'v' => '\x0b',
            'u' => coded(4, 4)?,
            'U' => coded(8, 8)?,
            'x' => coded(1, usize::MAX)?,
            '1'..='9' => return Err(unsupported("a back reference")),
            _ if next.is_ascii_alphanumeric() => {
                return Err(unsupported(&format!("the escape \\{next}")));
            }
            _ => next,
        }))
    }

    fn bracketed(&mut self) -> Parsed<ClassUnicode> {
        let is_negated = self.eat("^");
        let mut members = ClassUnicode::empty();
        loop {
            let first = self.member()?;
            let has_dash = |rest: &str| rest.starts_with('-') && !rest.starts_with("-]");
            let last = (has_dash(self.rest) && self.eat("-")).then(|| self.member());
            members.union(&match (first, last.transpose()?) {
                (Member::Class(class), None) => class,
                (Member::Character(only), None) => self.range(only, only),
                (Member::Character(first), Some(Member::Character(last)))
                    if first <= last && !has_dash(self.rest) =>
                {
                    self.range(first, last)
                }
                _ => return Err(invalid("a range of characters is wrong")),
            });
            if self.eat("]") {
                return Ok(if is_negated {
                    self.all_but(members)
                } else {
                    members
                });
            }
        }
    }

    fn member(&mut self) -> Parsed<Member> {
        let unclosed = || invalid("a bracket is not closed");
        if self.eat("[.") || self.eat("[=") {
            return Err(unsupported("a collating element"));
        }
        if self.eat("[:") {
            let (name, rest) = self.rest.split_once(":]").ok_or_else(unclosed)?;
            self.rest = rest;
            let is_any_letter = self.options.ignores_case && matches!(name, "lower" | "upper");
            let class = classes::named(if is_any_letter { "alpha" } else { name });
            return class
                .map(Member::Class)
                .ok_or_else(|| invalid(&format!("there is no class {name}")));
        }
        match self.next().ok_or_else(unclosed)? {
            '\\' => self.escape(),
            next => Ok(Member::Character(next)),
        }
    }

    fn range(&self, first: char, last: char) -> ClassUnicode {
        match self.options.ignores_case {
            true => classes::range_in_any_case(first, last),
            false => classes::range(first, last),
        }
    }

    fn all_but(&self, mut members: ClassUnicode) -> ClassUnicode {
        if self.options.stops_at_lines {
            members.union(&classes::range('\n', '\n'));
        }
        members.negate();
        members
    }
}
