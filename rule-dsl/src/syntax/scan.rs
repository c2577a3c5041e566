//! One pass over the text before parsing: it finds the comments and limits nesting.

use crate::{Code, Diagnostic, MAX_NESTING, Span};

pub(super) fn too_deep(span: Span) -> Diagnostic {
    Diagnostic::new(
        Code::TooLarge,
        span,
        format!("brackets are nested more than {MAX_NESTING} deep"),
    )
}

/// The spans of the comments, or what makes the whole text unfit to parse.
pub(super) fn comments(text: &str) -> Result<Vec<Span>, Diagnostic> {
    let mut comments = Vec::new();
    let mut open = Vec::new();
    let mut at = 0;
    while let Some(&byte) = text.as_bytes().get(at) {
        let mut end = at + 1;
        match byte {
            b'/' | b'"' => {
                let rest = &text[at..];
                end = at + opaque_length(rest).unwrap_or(1);
                if rest
                    .strip_prefix("/*")
                    .is_some_and(|body| !body.contains("*/"))
                {
                    let span = Span {
                        start: at,
                        end: at + 2,
                    };
                    return Err(Diagnostic::new(
                        Code::Syntax,
                        span,
                        "this comment is never closed",
                    ));
                }
                let is_doc = rest.starts_with("///") && !rest.starts_with("////");
                if byte == b'/' && end > at + 1 && !is_doc {
                    comments.push(Span { start: at, end });
                }
            }
            b'(' | b'[' | b'{' | b'<' if open.len() == MAX_NESTING => {
                return Err(too_deep(Span { start: at, end }));
            }
            b'(' | b'[' | b'{' | b'<' => open.push(byte),
            // A `<` that is still open at a closing bracket or at `=>` was a comparison.
            b')' | b']' | b'}' => while open.pop() == Some(b'<') {},
            b'>' if text[..at].ends_with('=') => {
                while open.pop_if(|last| *last == b'<').is_some() {}
            }
            b'>' if !text[..at].ends_with('-') => drop(open.pop_if(|last| *last == b'<')),
            _ => {}
        }
        at = end;
    }
    Ok(comments)
}

/// The length of the comment or string that `text` starts with.
pub(crate) fn opaque_length(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.lines().next()?.trim_end().len());
    }
    if let Some(body) = text.strip_prefix("/*") {
        return Some(body.find("*/").map_or(text.len(), |end| end + 4));
    }
    let mut body = text.strip_prefix('"')?.char_indices();
    while let Some((at, c)) = body.next() {
        match c {
            '"' => return Some(at + 2),
            '\n' => return Some(at + 1),
            '\\' => drop(body.next()),
            _ => {}
        }
    }
    Some(text.len())
}
