//! Finds matches, and the groups in them, as PostgreSQL does.
//!
//! Perl and its heirs take the first way to match that they find, so `a|ab` matches the `a` of
//! `ab`. PostgreSQL takes the longest match, or the shortest if the pattern's first quantifier is
//! lazy. It then divides that match among the parts from left to right, by the same rule. So an
//! automaton is only asked where a part can end, and never for its own idea of the groups.

use std::cell::{OnceCell, RefCell};
use std::ops::Range;

use regex_automata::nfa::thompson::pikevm::{Cache, PikeVM};
use regex_automata::nfa::thompson::{Compiler, NFA};
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::{Hir, Repetition};

use super::{invalid, unsupported};
use crate::scalar::EvalError;

const MAX_DEPTH: usize = 100;
const MAX_AUTOMATON_BYTES: usize = 10 << 20;

type Found<T = Option<Range<usize>>> = Result<T, EvalError>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Preference {
    Longest,
    Shortest,
}

#[derive(Clone, Copy)]
pub(super) struct Quantifier {
    pub min: u32,
    pub max: Option<u32>,
    /// `{n}` has none of its own.
    pub preference: Option<Preference>,
}

enum Shape {
    Atom(Hir),
    Group(u32, Box<Pattern>),
    Sequence(Vec<Pattern>),
    Pair(Box<[Pattern; 2]>),
    Choice(Vec<Pattern>),
    Repeated(Box<Pattern>, Quantifier),
}

impl Shape {
    fn parts(&self) -> &[Pattern] {
        match self {
            Self::Atom(_) => &[],
            Self::Group(_, inner) | Self::Repeated(inner, _) => std::slice::from_ref(inner),
            Self::Sequence(parts) | Self::Choice(parts) => parts,
            Self::Pair(parts) => &parts[..],
        }
    }
}

/// A regular expression, or a part of one.
pub(super) struct Pattern {
    shape: Shape,
    preference: Option<Preference>,
    /// Whether it has a group, or parts that differ in preference.
    is_divided: bool,
    depth: usize,
    automaton: OnceCell<Box<Found<Automaton>>>,
}

impl Pattern {
    fn new(shape: Shape, own: Option<Preference>) -> Found<Self> {
        let parts = shape.parts();
        let mut preferences = own
            .into_iter()
            .chain(parts.iter().filter_map(|part| part.preference));
        let preference = preferences.next();
        let is_divided = matches!(shape, Shape::Group(..))
            || preferences.any(|other| Some(other) != preference)
            || parts.iter().any(|part| part.is_divided);
        let depth = parts.iter().map(|part| part.depth + 1).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return Err(too_complex());
        }
        Ok(Self {
            shape,
            preference,
            is_divided,
            depth,
            automaton: OnceCell::new(),
        })
    }

    pub fn atom(hir: Hir) -> Found<Self> {
        Self::new(Shape::Atom(hir), None)
    }

    pub fn captured(self, number: u32) -> Found<Self> {
        Self::new(Shape::Group(number, Box::new(self)), None)
    }

    pub fn repeated(self, quantifier: Quantifier) -> Found<Self> {
        if quantifier.max == Some(0) {
            let never = Self::new(Shape::Repeated(Box::new(self), quantifier), None)?;
            return Ok(Self {
                preference: None,
                ..never
            });
        }
        Self::new(
            Shape::Repeated(Box::new(self), quantifier),
            quantifier.preference,
        )
    }

    pub fn choice(mut branches: Vec<Self>) -> Found<Self> {
        match branches.len() {
            1 => Ok(branches.remove(0)),
            _ => Self::new(Shape::Choice(branches), Some(Preference::Longest)),
        }
    }

    /// Neighbours that have no group and agree in preference take their share together.
    pub fn sequence(items: Vec<Self>) -> Found<Self> {
        let (mut shares, mut run, mut preference) = (Vec::new(), Vec::new(), None);
        for item in items {
            let clashes = preference.zip(item.preference).is_some_and(|(a, b)| a != b);
            if !item.is_divided && !clashes {
                preference = preference.or(item.preference);
                run.push(item);
                continue;
            }
            if !run.is_empty() {
                shares.push(Self::new(Shape::Sequence(std::mem::take(&mut run)), None)?);
            }
            shares.push(item);
            preference = None;
        }
        let last = match shares.pop_if(|_| run.is_empty()) {
            Some(last) => last,
            None => Self::new(Shape::Sequence(run), None)?,
        };
        let pair = |right, left| Self::new(Shape::Pair(Box::new([left, right])), None);
        shares.into_iter().try_rfold(last, pair)
    }

    pub fn has_group(&self, number: u32) -> bool {
        matches!(self.shape, Shape::Group(own, _) if own == number)
            || (self.is_divided && self.shape.parts().iter().any(|part| part.has_group(number)))
    }

    pub fn is_in(&self, text: &str) -> Found<bool> {
        Ok(self
            .automaton()?
            .first
            .find(Input::new(text).earliest(true))
            .is_some())
    }

    /// The first match that starts at `from` or later.
    pub fn find(&self, text: &str, from: usize) -> Found {
        let Some(found) = self.automaton()?.first.find(Input::new(text).range(from..)) else {
            return Ok(None);
        };
        let end = self.preferred_end(text, found.start..text.len())?;
        Ok(end.map(|end| found.start..end))
    }

    /// What a group matches when the pattern matches `span`.
    pub fn group(&self, number: u32, text: &str, span: Range<usize>) -> Found {
        match &self.shape {
            Shape::Group(own, _) if *own == number => Ok(Some(span)),
            _ if !self.has_group(number) => Ok(None),
            Shape::Group(_, inner) => inner.group(number, text, span),
            Shape::Pair(parts) => {
                let [left, right] = &**parts;
                match left.end_before(right, text, span.clone())? {
                    Some(end) if left.has_group(number) => {
                        left.group(number, text, span.start..end)
                    }
                    Some(end) => right.group(number, text, end..span.end),
                    None => Ok(None),
                }
            }
            Shape::Choice(branches) => {
                for branch in branches {
                    if branch.covers(text, span.clone())? {
                        return branch.group(number, text, span);
                    }
                }
                Ok(None)
            }
            Shape::Repeated(
                inner,
                Quantifier {
                    min,
                    max: Some(max @ ..=1),
                    ..
                },
            ) => {
                let is_lazy = inner.preference == Some(Preference::Shortest);
                let is_skipped = *max == 0 || (*min == 0 && is_lazy && span.is_empty());
                match !is_skipped && inner.covers(text, span.clone())? {
                    true => inner.group(number, text, span),
                    false => Ok(None),
                }
            }
            _ => Err(unsupported("reading a group that repeats")),
        }
    }

    /// Where it ends, if it starts the span and `next` must match the rest.
    fn end_before(&self, next: &Self, text: &str, span: Range<usize>) -> Found<Option<usize>> {
        let mut candidate = self.preferred_end(text, span.clone())?;
        while let Some(end) = candidate {
            if next.covers(text, end..span.end)? && self.covers(text, span.start..end)? {
                break;
            }
            candidate = if self.preference == Some(Preference::Shortest) {
                (end + 1..=span.end).find(|at| text.is_char_boundary(*at))
            } else {
                (span.start..end).rfind(|at| text.is_char_boundary(*at))
            };
        }
        Ok(candidate)
    }

    fn preferred_end(&self, text: &str, within: Range<usize>) -> Found<Option<usize>> {
        self.end(text, within, self.preference.unwrap_or(Preference::Longest))
    }

    fn covers(&self, text: &str, span: Range<usize>) -> Found<bool> {
        Ok(self.end(text, span.clone(), Preference::Longest)? == Some(span.end))
    }

    /// The end of a match that starts where `within` does. Anchors still see the whole text.
    fn end(
        &self,
        text: &str,
        within: Range<usize>,
        preference: Preference,
    ) -> Found<Option<usize>> {
        let input = Input::new(text).span(within).anchored(Anchored::Yes);
        let input = input.earliest(preference == Preference::Shortest);
        Ok(self.automaton()?.every.find(input).map(|found| found.end))
    }

    fn automaton(&self) -> Found<&Automaton> {
        let built = self
            .automaton
            .get_or_init(|| Box::new(Automaton::new(&self.hir())));
        (**built).as_ref().map_err(Clone::clone)
    }

    fn hir(&self) -> Hir {
        let parts = self.shape.parts().iter().map(Self::hir).collect();
        match &self.shape {
            Shape::Atom(hir) => hir.clone(),
            Shape::Group(..) | Shape::Sequence(_) | Shape::Pair(_) => Hir::concat(parts),
            Shape::Choice(_) => Hir::alternation(parts),
            Shape::Repeated(_, Quantifier { min, max, .. }) => Hir::repetition(Repetition {
                min: *min,
                max: *max,
                // Only the start of the first match is used, which is found sooner so.
                greedy: false,
                sub: Box::new(Hir::concat(parts)),
            }),
        }
    }
}

pub(super) fn too_complex() -> EvalError {
    invalid("it is too complex")
}

struct Automaton {
    /// Finds the leftmost match.
    first: Searcher,
    /// Goes on after a match, to the longest.
    every: Searcher,
}

impl Automaton {
    fn new(hir: &Hir) -> Found<Self> {
        let limited = NFA::config().nfa_size_limit(Some(MAX_AUTOMATON_BYTES));
        let nfa = Compiler::new().configure(limited).build_from_hir(hir);
        let nfa = nfa.map_err(|_| too_complex())?;
        Ok(Self {
            first: Searcher::new(nfa.clone(), MatchKind::LeftmostFirst)?,
            every: Searcher::new(nfa, MatchKind::All)?,
        })
    }
}

struct Searcher {
    machine: PikeVM,
    cache: RefCell<Cache>,
}

impl Searcher {
    fn new(nfa: NFA, kind: MatchKind) -> Found<Self> {
        let config = PikeVM::config().match_kind(kind);
        let machine = PikeVM::builder().configure(config).build_from_nfa(nfa);
        let machine = machine.map_err(|_| too_complex())?;
        let cache = RefCell::new(machine.create_cache());
        Ok(Self { machine, cache })
    }

    fn find(&self, input: Input<'_>) -> Option<Range<usize>> {
        let found = self.machine.find(&mut self.cache.borrow_mut(), input);
        found.map(|found| found.range())
    }
}
