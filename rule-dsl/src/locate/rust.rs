//! Reads from a Rust file just enough to follow paths: modules, `use`s, functions and rule macros.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use rustc_lexer::TokenKind;

use super::Crates;
use crate::Source;

#[derive(Default)]
pub(super) struct RustModule {
    pub file: PathBuf,
    /// Where the files of its child modules are.
    pub folder: PathBuf,
    pub parent: Option<usize>,
    pub children: BTreeMap<String, Child>,
    /// The path that each imported name stands for. A leading `::` is an empty segment.
    pub uses: BTreeMap<String, Vec<String>>,
    pub globs: Vec<Vec<String>>,
    /// The offset of the name of each function, constant and static, and a function's text from
    /// there to its body. Under `cfg`, one name may have several.
    pub values: BTreeMap<String, Vec<(usize, String)>>,
    /// Its calls of the rule macros.
    pub calls: Vec<RulesCall>,
    /// It calls other macros, which may declare anything.
    pub is_open: bool,
}

#[derive(Clone)]
pub(super) enum Child {
    Read(usize),
    /// A file, and the folder of its own children.
    Unread(PathBuf, PathBuf),
}

pub(super) struct RulesCall {
    pub rules: Rules,
    /// The line and column of the first and of the last word of the macro's path.
    pub place: RangeInclusive<(usize, usize)>,
    /// It stands under `#[cfg]`, so no other call can count on it.
    pub is_conditional: bool,
}

pub(super) enum Rules {
    File(PathBuf),
    Inline(Source),
}

impl RustModule {
    /// The call that the one at `position` continues.
    pub fn call_before(&self, position: usize) -> Option<usize> {
        self.calls[..position]
            .iter()
            .rposition(|call| !call.is_conditional)
    }

    /// The call that stands for the whole module.
    pub fn last_call(&self) -> Option<usize> {
        self.call_before(self.calls.len())
            .or(self.calls.len().checked_sub(1))
    }
}

pub(super) struct Token<'a> {
    pub text: &'a str,
    offset: usize,
}

pub(super) fn tokens(text: &str) -> Vec<Token<'_>> {
    let mut end = 0;
    let tokens = rustc_lexer::tokenize(text).filter_map(|token| {
        let offset = end;
        end += token.len;
        let is_blank = matches!(
            token.kind,
            TokenKind::Whitespace | TokenKind::LineComment | TokenKind::BlockComment { .. }
        );
        let text = &text[offset..end];
        (!is_blank).then(|| Token {
            text: if token.kind == TokenKind::RawIdent {
                &text[2..]
            } else {
                text
            },
            offset,
        })
    });
    tokens.collect()
}

/// The position of the bracket that closes the one at `open`.
pub(super) fn closing(words: &[&str], open: usize) -> usize {
    let mut depth = 0;
    let length = words[open..].iter().position(|word| {
        depth += isize::from(matches!(*word, "(" | "[" | "{"))
            - isize::from(matches!(*word, ")" | "]" | "}"));
        depth == 0
    });
    length.map_or(words.len() - 1, |length| open + length)
}

/// The positions of the words that no brackets enclose, and of the opening brackets.
pub(super) fn outside_brackets(words: &[&str]) -> impl Iterator<Item = usize> {
    let first = (!words.is_empty()).then_some(0);
    std::iter::successors(first, |&at| {
        let last = match words[at] {
            "(" | "[" | "{" => closing(words, at),
            _ => at,
        };
        Some(last + 1).filter(|&next| next < words.len())
    })
}

fn unquoted(literal: &str) -> &str {
    literal
        .trim_start_matches('r')
        .trim_matches('#')
        .trim_matches('"')
}

impl Crates {
    /// Adds the module of a file and those inside it. A file that cannot be read is an empty module.
    pub(super) fn read_rust(
        &mut self,
        file: &Path,
        folder: PathBuf,
        parent: Option<usize>,
    ) -> usize {
        let source = Source::new(
            &super::shown(file),
            &std::fs::read_to_string(file).unwrap_or_default(),
        );
        let tokens = tokens(source.text());
        let words: Vec<&str> = tokens.iter().map(|token| token.text).collect();
        let (outermost, beside) = (self.modules.len(), file.parent().unwrap_or(file));
        self.modules.push(RustModule {
            file: file.to_owned(),
            folder,
            parent,
            ..RustModule::default()
        });
        let (mut current, mut at, mut path_attribute) = (outermost, 0, None);
        // Where the item after the last `#[cfg]` starts, or its next attribute.
        let mut conditional = None;
        while at < words.len() {
            let next = self.modules.len();
            let call = |rules| {
                let is_in_path = |&before: &usize| words[before] == ":" || words[before + 1] == ":";
                let first = (0..at)
                    .rev()
                    .take_while(is_in_path)
                    .filter(|&before| !matches!(words[before], "]" | "}" | ";" | "{"))
                    .last()
                    .unwrap_or(at);
                let place = |word: usize| {
                    (
                        source.line(tokens[word].offset),
                        source.column(tokens[word].offset),
                    )
                };
                RulesCall {
                    rules,
                    place: place(first)..=place(at),
                    is_conditional: conditional == Some(first),
                }
            };
            let module = &mut self.modules[current];
            match words[at..] {
                ["#", "[", word, ..]
                    if word != "path" && (word == "cfg" || conditional == Some(at)) =>
                {
                    at = closing(&words, at + 1);
                    conditional = Some(at + 1);
                }
                ["#", "[", "path", "=", path, ..] => path_attribute = Some(unquoted(path)),
                ["mod", name, "{", ..] => {
                    module.children.insert(name.to_owned(), Child::Read(next));
                    let folder = module.folder.join(path_attribute.take().unwrap_or(name));
                    self.modules.push(RustModule {
                        file: file.to_owned(),
                        folder,
                        parent: Some(current),
                        ..RustModule::default()
                    });
                    (current, at) = (next, at + 2);
                }
                ["mod", name, ";", ..] => {
                    let (folder, flat) = (
                        module.folder.join(name),
                        module.folder.join(format!("{name}.rs")),
                    );
                    let child = match path_attribute.take().map(|path| {
                        if current == outermost {
                            beside
                        } else {
                            &module.folder
                        }
                        .join(path)
                    }) {
                        Some(file) => Child::Unread(file.clone(), file.with_file_name("")),
                        None => Child::Unread(
                            if flat.exists() {
                                flat
                            } else {
                                folder.join("mod.rs")
                            },
                            folder,
                        ),
                    };
                    module.children.insert(name.to_owned(), child);
                }
                ["}", ..] if current != outermost => current = module.parent.unwrap_or(outermost),
                ["use", ..] => at += 1 + read_use(module, &words[at + 1..]),
                ["extern", "crate", name, "as", alias, ..] => {
                    module
                        .uses
                        .insert(alias.to_owned(), vec![String::new(), name.to_owned()]);
                }
                [keyword @ ("fn" | "const" | "static"), name, ..] => {
                    let start = tokens[at + 1].offset;
                    let body = outside_brackets(&words[at..])
                        .find(|&ahead| matches!(words[at + ahead], "{" | ";"))
                        .filter(|&ahead| keyword == "fn" && ahead > 0);
                    let end = body.map_or(start, |ahead| tokens[at + ahead].offset);
                    let definitions = module.values.entry(name.to_owned()).or_default();
                    definitions.push((start, source.text()[start..end].to_owned()));
                }
                ["include_rules", "!", _, path, ..] => {
                    module
                        .calls
                        .push(call(Rules::File(beside.join(unquoted(path)))));
                }
                ["rules", "!", "(" | "[" | "{", _, ..] => {
                    let (start, end) = (
                        tokens[at + 2].offset + 1,
                        tokens[closing(&words, at + 2)].offset,
                    );
                    // Padded, so that columns on the first line are right.
                    let text = " ".repeat(source.column(start) - 1) + &source.text()[start..end];
                    let inline =
                        Source::new(source.path(), &text).starting_at_line(source.line(start));
                    module.calls.push(call(Rules::Inline(inline)));
                }
                [name, "!", "(" | "[" | "{", ..] if name != "#" => module.is_open = true,
                ["(" | "[" | "{", ..] => at = closing(&words, at),
                _ => {}
            }
            at += 1;
        }
        outermost
    }
}

/// Records a `use` tree, and returns the position of its semicolon.
fn read_use(module: &mut RustModule, words: &[&str]) -> usize {
    let (mut path, mut prefixes, mut alias) = (Vec::<String>::new(), vec![0], None);
    for (at, &word) in words.iter().enumerate() {
        match word {
            ":" if at == 0 => path.push(String::new()),
            ":" | "as" => {}
            "{" => prefixes.push(path.len()),
            "," | "}" | ";" => {
                let prefix = prefixes.last().copied().unwrap_or(0);
                if path.len() > prefix && words[at - 1] != "}" {
                    let last = path.pop_if(|last| last == "*" || last == "self");
                    match (
                        last.as_deref(),
                        alias.take().or(path.last().map(|last| last.to_string())),
                    ) {
                        (Some("*"), _) => module.globs.push(path.clone()),
                        (_, name) => module.uses.extend(name.map(|name| (name, path.clone()))),
                    }
                }
                match word {
                    "," => path.truncate(prefix),
                    "}" => drop(prefixes.pop()),
                    _ => return at,
                }
            }
            name if at > 0 && words[at - 1] == "as" => alias = Some(name.to_owned()),
            name => path.push(name.to_owned()),
        }
    }
    words.len()
}
