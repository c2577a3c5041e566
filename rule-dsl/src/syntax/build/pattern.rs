//! Patterns.

use super::{Pair, Parts, R, list, name, path, span};
use crate::ast::*;

pub(super) fn trait_test(pair: Pair) -> TraitUse<Pattern> {
    let mut parts = Parts::of(pair);
    TraitUse {
        name: parts.name(),
        value: parts.take(R::pattern).map(pattern),
    }
}

pub(super) fn pattern(pair: Pair) -> Pattern {
    let List { mut items, span } = list(pair, R::alternative, alternative);
    match items.len() {
        1 => items.remove(0),
        _ => Pattern {
            kind: PatternKind::Or(items),
            span,
        },
    }
}

fn alternative(pair: Pair) -> Pattern {
    let mut parts = Parts::of(pair);
    let binding = parts.take(R::at).map(|_| parts.name());
    let tests = parts.all(R::trait_test, trait_test);
    let mut pattern = simple_pattern(parts.pairs.remove(0));
    if let Some(name) = binding {
        let span = name.span.to(pattern.span);
        pattern = Pattern {
            kind: PatternKind::At(name, Box::new(pattern)),
            span,
        };
    }
    if !tests.is_empty() {
        pattern = Pattern {
            kind: PatternKind::Has(Box::new(pattern), tests),
            span: parts.span,
        };
    }
    pattern
}

fn elements(pair: Pair) -> List<Pattern> {
    let span = span(&pair);
    let items = pair.into_inner().filter_map(|part| match part.as_rule() {
        R::pattern => Some(pattern(part)),
        R::any_element => {
            let mut parts = Parts::of(part);
            let kind = PatternKind::Anywhere(Box::new(pattern(parts.expect(R::pattern))));
            Some(Pattern {
                kind,
                span: parts.span,
            })
        }
        _ => None,
    });
    List {
        items: items.collect(),
        span,
    }
}

fn simple_pattern(pair: Pair) -> Pattern {
    let (rule, text) = (pair.as_rule(), pair.as_str());
    let mut parts = Parts::of(pair.clone());
    let kind = match rule {
        R::wildcard => PatternKind::Wildcard,
        R::literal => PatternKind::Literal(text.to_owned()),
        R::list_pattern => match elements(pair).items {
            items if items.is_empty() => PatternKind::Empty,
            items => PatternKind::List(items),
        },
        R::rest => PatternKind::Rest(parts.take(R::name).map(name)),
        R::pattern_list => match elements(pair).items {
            mut items if items.len() == 1 => return items.remove(0),
            items => PatternKind::Tuple(items),
        },
        _ => {
            let path = path(parts.expect(R::path));
            let inputs = parts.take(R::pattern_list).map(elements);
            let fields = parts
                .take(R::field_patterns)
                .map(|pair| list(pair, R::field_pattern, field_pattern));
            match (path.single(), inputs, fields) {
                (Some(name), None, None) if !name.is_capitalised() => {
                    PatternKind::Binding(name.clone())
                }
                (_, inputs, fields) => {
                    let fields = fields
                        .into_iter()
                        .flat_map(|list| list.items)
                        .flatten()
                        .collect();
                    PatternKind::Named {
                        path,
                        inputs,
                        fields,
                    }
                }
            }
        }
    };
    Pattern {
        kind,
        span: parts.span,
    }
}

/// `None` for `..`, which says nothing: fields may always be left out of a pattern.
fn field_pattern(pair: Pair) -> Option<(Name, Pattern)> {
    let mut parts = Parts::of(pair);
    let field = name(parts.take(R::name)?);
    let shorthand = || Pattern {
        kind: PatternKind::Binding(field.clone()),
        span: field.span,
    };
    let pattern = parts.take(R::pattern).map_or_else(shorthand, pattern);
    Some((field, pattern))
}
