//! Byte offsets to and from the protocol's positions, whose columns count UTF-16 units.

use lsp_types::{Position, Range};
use rule_dsl::{Source, Span};

pub fn position(source: &Source, offset: usize) -> Position {
    let line = source.text()[..offset]
        .rsplit('\n')
        .next()
        .unwrap_or_default();
    Position::new(
        source.line(offset) as u32 - 1,
        line.encode_utf16().count() as u32,
    )
}

pub fn range(source: &Source, span: Span) -> Range {
    Range::new(position(source, span.start), position(source, span.end))
}

/// A position past the end of its line, or of the text, means that end.
pub fn offset(text: &str, position: Position) -> usize {
    let start: usize = text
        .split_inclusive('\n')
        .take(position.line as usize)
        .map(str::len)
        .sum();
    let line = text[start..].lines().next().unwrap_or_default();
    let mut units = 0;
    let beyond = line.char_indices().find(|(_, c)| {
        units += c.len_utf16();
        units > position.character as usize
    });
    start + beyond.map_or(line.len(), |(at, _)| at)
}
