//! Expressions.

use super::{Pair, Parts, R, list, name, path, span};
use crate::ast::*;

/// Infix operators, from the loosest to the tightest.
const PRECEDENCE: [&[&str]; 5] = [
    &["||"],
    &["&&"],
    &["==", "!=", "<", "<=", ">", ">="],
    &["+", "-"],
    &["*", "/", "%"],
];

pub(super) fn expr(pair: Pair) -> Expr {
    let mut parts = Parts::of(pair);
    let branches = parts.all(R::branch, |pair| {
        let mut parts = Parts::of(pair);
        (
            expr(parts.expect(R::plain_expr)),
            expr(parts.expect(R::plain_expr)),
        )
    });
    let last = infix(&parts.pairs);
    if branches.is_empty() {
        return last;
    }
    Expr {
        kind: ExprKind::If(branches, Box::new(last)),
        span: parts.span,
    }
}

/// `parts` are terms, with an operator between each two.
fn infix(parts: &[Pair]) -> Expr {
    let is_in =
        |part: &Pair, level: &[&str]| part.as_rule() == R::infix && level.contains(&part.as_str());
    let is_used = |level: &&[&str]| parts.iter().any(|part| is_in(part, level));
    let Some(level) = PRECEDENCE.into_iter().find(is_used) else {
        return term(parts[0].clone());
    };
    let signs = parts
        .iter()
        .filter(|part| is_in(part, level))
        .cloned()
        .map(name);
    let mut operands = parts.split(|part| is_in(part, level)).map(infix);
    let first = operands.next().expect("a split has a first piece");
    Expr {
        kind: ExprKind::Infix(Box::new(first), signs.zip(operands).collect()),
        span: span(&parts[0]).to(span(&parts[parts.len() - 1])),
    }
}

fn term(pair: Pair) -> Expr {
    let mut parts = Parts::of(pair);
    let prefix = parts.take(R::bang).or_else(|| parts.take(R::minus));
    let mut span = span(&parts.pairs[0]);
    let mut value = simple_expr(parts.pairs.remove(0));
    let suffixes = parts.all(R::suffix, |pair| {
        let mut parts = Parts::of(pair);
        span = span.to(parts.span);
        match (parts.take(R::name).map(name), parts.take(R::arguments)) {
            (None, _) => Suffix::Try,
            (Some(field), None) => Suffix::Field(field),
            (Some(method), Some(arguments)) => {
                Suffix::Method(method, list(arguments, R::argument, argument).items)
            }
        }
    });
    if !suffixes.is_empty() {
        value = Expr {
            kind: ExprKind::Suffixed(Box::new(value), suffixes),
            span,
        };
    }
    let requests = parts.all(R::request, |pair| {
        let mut parts = Parts::of(pair);
        TraitUse {
            name: parts.name(),
            value: parts.take(R::expr).map(expr),
        }
    });
    if !requests.is_empty() {
        value = Expr {
            kind: ExprKind::As(Box::new(value), requests),
            span: parts.span,
        };
    }
    if let Some(prefix) = prefix {
        value = Expr {
            kind: match prefix.as_rule() {
                R::bang => ExprKind::Not(Box::new(value)),
                _ => ExprKind::Negate(Box::new(value)),
            },
            span: parts.span,
        };
    }
    value
}

fn simple_expr(pair: Pair) -> Expr {
    let (rule, text) = (pair.as_rule(), pair.as_str());
    let mut parts = Parts::of(pair);
    let kind = match rule {
        R::wildcard => ExprKind::Wildcard,
        R::literal => ExprKind::Literal(text.to_owned()),
        R::list => ExprKind::List(parts.all(R::argument, argument)),
        R::arguments => match parts.all(R::argument, argument) {
            mut items if items.len() == 1 => return items.remove(0),
            items => ExprKind::Tuple(items),
        },
        _ => ExprKind::Named {
            path: path(parts.expect(R::path)),
            arguments: parts
                .take(R::arguments)
                .map(|pair| list(pair, R::argument, argument)),
            fields: parts.take(R::field_values).map(field_values),
        },
    };
    Expr {
        kind,
        span: parts.span,
    }
}

fn argument(pair: Pair) -> Expr {
    let mut parts = Parts::of(pair);
    match (parts.take(R::expr).map(expr), parts.take(R::dots)) {
        (Some(value), None) => value,
        (value, _) => Expr {
            kind: ExprKind::Splice(value.map(Box::new)),
            span: parts.span,
        },
    }
}

fn field_values(pair: Pair) -> FieldValues {
    let mut fields = FieldValues {
        values: Vec::new(),
        bases: Vec::new(),
    };
    for mut parts in list(pair, R::field_value, Parts::of).items {
        let field = parts.name();
        if parts.take(R::dots).is_some() {
            fields.bases.push(field);
            continue;
        }
        let value = parts.take(R::expr).map(expr).unwrap_or_else(|| {
            let path = Path {
                segments: vec![field.clone()],
                span: field.span,
            };
            Expr {
                kind: ExprKind::Named {
                    path,
                    arguments: None,
                    fields: None,
                },
                span: field.span,
            }
        });
        fields.values.push((field, value));
    }
    fields
}
