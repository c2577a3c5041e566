//! Where things are in the text.

use sqlparser::ast::{Expr, Query, SetExpr, Spanned};
use sqlparser::tokenizer::{Location, Span};

/// The byte offset of a location, or the text's length if it is beyond the end.
pub(crate) fn offset_of(text: &str, location: Location) -> usize {
    let lines_before = text
        .split_inclusive('\n')
        .take(location.line.saturating_sub(1) as usize);
    let line_start: usize = lines_before.map(str::len).sum();
    let mut characters = text[line_start..].char_indices();
    let within = characters.nth(location.column.saturating_sub(1) as usize);
    within.map_or(text.len(), |(offset, _)| line_start + offset)
}

/// The reverse of [`offset_of`].
pub(crate) fn location_of(text: &str, offset: usize) -> Location {
    let before = &text[..text.ceil_char_boundary(offset)];
    let line_start = before.rfind('\n').map_or(0, |at| at + 1);
    let (lines, columns) = (
        before.matches('\n').count(),
        before[line_start..].chars().count(),
    );
    Location::new(lines as u64 + 1, columns as u64 + 1)
}

/// Where an expression is. Unlike [`Spanned`], this does not recurse.
pub(crate) fn place_of(expr: &Expr) -> Span {
    Span::union_iter([edge(expr, false), edge(expr, true)])
}

/// The first `SELECT`, or the first row of `VALUES`.
pub(crate) fn place_of_query(query: &Query) -> Span {
    let mut body = &*query.body;
    loop {
        body = match body {
            SetExpr::Select(select) => return select.select_token.0.span,
            SetExpr::Values(values) => {
                return values
                    .rows
                    .first()
                    .map_or(Span::empty(), |row| row.opening_token.0.span);
            }
            SetExpr::Query(query) => &query.body,
            SetExpr::SetOperation { left, .. } => left,
            _ => return Span::empty(),
        }
    }
}

/// The first or the last token of an expression that sqlparser keeps the place of.
fn edge(mut outer: &Expr, last: bool) -> Span {
    loop {
        outer = match outer {
            Expr::Identifier(ident) => return ident.span,
            Expr::CompoundIdentifier(parts) => {
                return Span::union_iter(parts.iter().map(|part| part.span));
            }
            Expr::Value(value) => return value.span,
            Expr::TypedString(typed) => return typed.value.span,
            Expr::Function(function) => return function.name.span(),
            Expr::Case { case_token, .. } => return case_token.0.span,
            Expr::Subquery(subquery) | Expr::Exists { subquery, .. } => {
                return place_of_query(subquery);
            }
            Expr::Interval(interval) => &interval.value,
            Expr::Tuple(items) | Expr::Array(sqlparser::ast::Array { elem: items, .. }) => {
                match if last { items.last() } else { items.first() } {
                    Some(item) => item,
                    None => return Span::empty(),
                }
            }
            Expr::BinaryOp { left, right, .. }
            | Expr::AnyOp { left, right, .. }
            | Expr::AllOp { left, right, .. }
            | Expr::IsDistinctFrom(left, right)
            | Expr::IsNotDistinctFrom(left, right)
            | Expr::Between {
                expr: left,
                high: right,
                ..
            }
            | Expr::Like {
                expr: left,
                pattern: right,
                ..
            }
            | Expr::ILike {
                expr: left,
                pattern: right,
                ..
            }
            | Expr::SimilarTo {
                expr: left,
                pattern: right,
                ..
            }
            | Expr::AtTimeZone {
                timestamp: left,
                time_zone: right,
            }
            | Expr::Position {
                expr: left,
                r#in: right,
            } => {
                if last {
                    right
                } else {
                    left
                }
            }
            Expr::Nested(expr)
            | Expr::IsNull(expr)
            | Expr::IsNotNull(expr)
            | Expr::IsTrue(expr)
            | Expr::IsNotTrue(expr)
            | Expr::IsFalse(expr)
            | Expr::IsNotFalse(expr)
            | Expr::IsUnknown(expr)
            | Expr::IsNotUnknown(expr)
            | Expr::CompoundFieldAccess { root: expr, .. }
            | Expr::In { expr, .. }
            | Expr::UnaryOp { expr, .. }
            | Expr::Cast { expr, .. }
            | Expr::Collate { expr, .. }
            | Expr::Extract { expr, .. }
            | Expr::Ceil { expr, .. }
            | Expr::Floor { expr, .. }
            | Expr::Substring { expr, .. }
            | Expr::Overlay { expr, .. }
            | Expr::Trim { expr, .. } => expr,
            _ => return Span::empty(),
        }
    }
}
