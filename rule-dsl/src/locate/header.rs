//! What the text of a function's header shows of its types.
//!
//! Any name may be an alias or a type parameter, so only the names that everybody leaves alone
//! count as known.

use super::rust::{closing, outside_brackets, tokens};

const KNOWN_TYPES: [&str; 24] = [
    "bool", "char", "f32", "f64", "i8", "i16", "i32", "i64", "i128", "isize", "u8", "u16", "u32",
    "u64", "u128", "usize", "String", "Vec", "Option", "Result", "Cx", "Plan", "Node", "AnyNode",
];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Type {
    Reference,
    Unit,
    Known(&'static str),
    Unknown,
}

impl Type {
    fn of(words: &[&str]) -> Type {
        match words {
            ["&", ..] => Type::Reference,
            [_, ":", ..] | [] => Type::Unknown,
            [name, ..] => KNOWN_TYPES
                .into_iter()
                .find(|known| known == name)
                .map_or(Type::Unknown, Type::Known),
        }
    }
}

/// The outermost part of each type in a header.
struct Header {
    parameters: Vec<Type>,
    output: Type,
}

impl Header {
    fn read(text: &str) -> Option<Header> {
        let words: Vec<&str> = tokens(text).iter().map(|token| token.text).collect();
        let words = &words[..];
        let open = outermost(words).find(|&at| words[at] == "(")?;
        let close = closing(words, open);
        let list = words.get(open + 1..close)?;
        let commas = outermost(list).filter(|&at| list[at] == ",");
        let mut parameters = Vec::new();
        let mut start = 0;
        for end in commas.chain([list.len()]) {
            match &list[start..end] {
                [] => {}
                // An attribute may remove the parameter.
                ["#", ..] => return None,
                [_, ":", ty @ ..] | ["mut", _, ":", ty @ ..] => parameters.push(Type::of(ty)),
                // A message writes types alone.
                ty if !ty.contains(&":") => parameters.push(Type::of(ty)),
                _ => parameters.push(Type::Unknown),
            }
            start = end + 1;
        }
        let output = match &words[close + 1..] {
            ["-", ">", ty @ ..] => Type::of(ty),
            _ => Type::Unit,
        };
        Some(Header { parameters, output })
    }
}

/// Why the function with this header surely does not fit `signature`, which is written as messages show it.
pub(crate) fn misfit(header: &str, signature: &str) -> Option<String> {
    let (header, wanted) = (Header::read(header)?, Header::read(signature)?);
    let (found, needed) = (header.parameters.len(), wanted.parameters.len());
    if found != needed {
        let plural = if found == 1 { "" } else { "s" };
        return Some(format!("it takes {found} parameter{plural}, not {needed}"));
    }
    for (number, pair) in (1..).zip(header.parameters.iter().zip(&wanted.parameters)) {
        if let (Type::Known(name), Type::Reference) = pair {
            return Some(format!("its parameter {number} takes `{name}` by value"));
        }
    }
    match (header.output, wanted.output) {
        (Type::Unit, _) => Some("it returns nothing".to_owned()),
        // A scalar rule's function has more choices than its message names, and any collection
        // serves for a list of inputs.
        (_, Type::Known("Option" | "Vec")) => None,
        (Type::Known(found), Type::Known(needed)) if found != needed => {
            Some(format!("it returns `{found}`, not `{needed}`"))
        }
        _ => None,
    }
}

/// The positions of the words that neither brackets nor angle brackets enclose.
fn outermost(words: &[&str]) -> impl Iterator<Item = usize> {
    let mut depth = 0;
    outside_brackets(words).filter(move |&at| {
        let is_outside = depth == 0;
        match words[at] {
            "<" => depth += 1,
            ">" if !words[..at].ends_with(&["-"]) => depth -= 1,
            _ => {}
        }
        is_outside
    })
}
