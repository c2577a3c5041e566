//! Says what is wrong with an item that did not parse, in the terms of the language reference.

use pest::Parser;
use pest::error::{ErrorVariant, InputLocation};

use super::scan::opaque_length;
use super::{Grammar, Rule};
use crate::Span;
use crate::diagnostic::{Code, Diagnostic, closest, one_of};

const ITEM_KEYWORDS: [&str; 16] = [
    "use",
    "enum",
    "extern",
    "convention",
    "trait",
    "logical",
    "physical",
    "abstract",
    "scalar",
    "transparent",
    "rewrite",
    "explore",
    "implement",
    "enforce",
    "set",
    "program",
];

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The name that a bad item probably declares.
pub(super) fn declared_name(chunk: &str) -> Option<String> {
    let head = chunk
        .lines()
        .map(str::trim)
        .find(|line| !line.starts_with(['/', '#']))?;
    let mut words = head.split(|c| !is_word(c)).filter(|word| !word.is_empty());
    words.next();
    words
        .find(|word| !ITEM_KEYWORDS.contains(word))
        .map(str::to_owned)
}

/// Explains the bad item `chunk`, which starts at byte `base` of its file.
pub(super) fn explain(chunk: &str, base: usize) -> Diagnostic {
    let (at, rules) = match Grammar::parse(Rule::lone_item, chunk) {
        Err(error) => match (error.location, error.variant) {
            (InputLocation::Pos(at), ErrorVariant::ParsingError { positives, .. }) => {
                (at, positives)
            }
            _ => (0, vec![Rule::item]),
        },
        // The item is sound, and what follows it is the start of nothing.
        Ok(_) => (chunk.len(), vec![Rule::item]),
    };
    let rest = &chunk[at..];
    let token = first_token(rest);
    let (start, found) = match token {
        "" => (end_of_code(chunk), "the end of the item".to_owned()),
        _ if token.starts_with("///") => (at, "a doc comment".to_owned()),

        _ => (at, format!("`{token}`")),
    };
    let shown = token.lines().next().unwrap_or_default().len();
    let span = Span {
        start: base + start,
        end: base + start + shown,
    };

    let first = first_token(chunk);
    let keyword = closest(first, ITEM_KEYWORDS).filter(|_| !ITEM_KEYWORDS.contains(&first));
    if let Some(keyword) =
        keyword.filter(|_| chunk[first.len()..at.max(first.len())].trim().is_empty())
    {
        let span = Span {
            start: base,
            end: base + first.len(),
        };
        let message = format!("expected a declaration or a rule, found `{first}`");
        return Diagnostic::new(Code::Syntax, span, message)
            .help(format!("did you mean `{keyword}`?"));
    }
    let message = format!("expected {}, found {found}", one_of(&expectations(&rules)));
    let error = Diagnostic::new(Code::Syntax, span, message);
    match token {
        "&" => error.help("`&&` joins conditions, and arguments need no `&`"),
        "-" | "=" if rules.contains(&Rule::arrow) => error.help("a rule's result follows `=>`"),
        _ if token.starts_with("///") => {
            error.help("`///` documents an item, a field or a variant; use `//` elsewhere")
        }
        _ => error,
    }
}

fn first_token(text: &str) -> &str {
    let length = opaque_length(text).unwrap_or_else(|| match text.find(|c| !is_word(c)) {
        Some(0)
            if ["=>", "::", "..", "==", "!="]
                .iter()
                .any(|pair| text.starts_with(pair)) =>
        {
            2
        }
        Some(0) => text.chars().next().map_or(0, char::len_utf8),
        Some(end) => end,
        None => text.len(),
    });
    &text[..length]
}

/// Where the last token ends, before trailing comments.
fn end_of_code(chunk: &str) -> usize {
    let (mut at, mut end) = (0, 0);
    while at < chunk.len() {
        let token = first_token(&chunk[at..]);
        at += token.len();
        if !token.trim().is_empty() && !token.starts_with("//") && !token.starts_with("/*") {
            end = at;
        }
    }
    end
}

/// What could stand here. Mere continuations of the previous token are only named as a last resort.
fn expectations(rules: &[Rule]) -> Vec<String> {
    let is_continuation = |rule: &Rule| {
        use Rule::*;
        matches!(
            rule,
            at | bar
                | colons
                | arm
                | context
                | field_default
                | infix
                | second_name
                | doc
                | dots
                | field_patterns
                | field_values
                | kw_as
                | kw_has
                | needs
                | open_angle
                | pattern_list
                | plus
                | semicolon
                | suffix
                | arguments
        )
    };
    let essential = rules.iter().any(|rule| !is_continuation(rule));
    let mut words = Vec::new();
    for rule in rules
        .iter()
        .filter(|rule| !(essential && is_continuation(rule)))
    {
        let word = describe(*rule);
        if !words.contains(&word) {
            words.push(word);
        }
    }
    words
}

fn describe(rule: Rule) -> String {
    use Rule::*;
    let words = match rule {
        arrow => "`=>`",
        at => "`@`",
        bar | second_name => "`|`",
        close_angle => "`>`",
        close_brace => "`}`",
        close_bracket => "`]`",
        close_paren => "`)`",
        colon | parent => "`:`",
        colons | root_colons => "`::`",
        comma => "`,`",
        infix => "an operator",
        dot | suffix => "`.`",
        dots => "`..`",
        equals | field_default => "`=`",
        open_angle => "`<`",
        open_brace | members | steps | field_decls | field_patterns | field_values => "`{`",
        open_bracket => "`[`",
        open_paren | input_decls | pattern_list | arguments => "`(`",
        plus => "`+`",
        semicolon => "`;`",
        arm => "`else`",
        guard => "`if`",
        let_clause => "`let`",
        for_clause => "`for`",
        home | context => "`in`",
        class_kind => "`logical`",
        hep_scope => "`shared`, `converters`",
        block | block_kind => "`group`, `repeat`",
        needs | passes | without | hep | volcano | pass | repeat | include | extend => {
            return format!("`{rule:?}`");
        }
        EOI => "the next item",
        name | path | path_root | kw_self | input_decl | variant => "a name",
        number => "a number",
        field_decl | field_pattern | field_value => "a field",
        trait_test | request => "a trait or convention",
        rust_type | ampersand | returns | lifetime | kw_fn | kw_dyn => "a Rust type",
        pattern | alternative | rest | list_pattern | any_word | any_element | named_pattern
        | wildcard | literal => "a pattern",
        expr | branch | plain_expr | term | minus | argument | bang | list | named_expr => {
            "an expression"
        }
        _ => match format!("{rule:?}").strip_prefix("kw_") {
            Some(keyword) => return format!("`{keyword}`"),
            None => "a declaration or a rule",
        },
    };
    words.to_owned()
}
