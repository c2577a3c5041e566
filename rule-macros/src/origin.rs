//! Where rules come from, a file or inline tokens, and how messages point back there.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Component, Path, PathBuf};

use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};
use quote::{format_ident, quote, quote_spanned};
use rule_dsl::__private::Neighbours;
use rule_dsl::{Code, Diagnostic, Source};
use syn::LitStr;

use crate::warning;

pub struct Origin {
    pub source: Source,
    /// Tells this call of the macro from every other.
    pub id: String,
    pub neighbours: Neighbours,
    /// The macro call.
    site: Span,
    form: Form,
}

enum Form {
    File(PathBuf),
    /// Where each token starts in the text, and its span.
    Inline(Vec<(usize, Span)>),
}

impl Origin {
    /// `input` is a path in parentheses, or rules in braces.
    pub fn read(input: &Group) -> syn::Result<Origin> {
        let site = input.span();
        let (source, form) = match input.delimiter() {
            Delimiter::Parenthesis => read_file(&syn::parse2(input.stream())?)?,
            _ => {
                let first_line = site.unwrap().line();
                let mut text = Flattener {
                    line: first_line,
                    ..Flattener::default()
                };
                text.stream(input.stream());
                (
                    Source::new(&site.unwrap().file(), &text.text).starting_at_line(first_line),
                    Form::Inline(text.tokens),
                )
            }
        };
        let mut hasher = DefaultHasher::new();
        let place = (
            site.unwrap().file(),
            site.unwrap().line(),
            site.unwrap().column(),
        );
        (std::env::var("CARGO_CRATE_NAME").ok(), place, source.text()).hash(&mut hasher);
        let neighbours = caller(site).map(|(file, place)| Neighbours::of(&file, place));
        Ok(Origin {
            neighbours: neighbours.unwrap_or_default(),
            source,
            id: format!("{:016x}", hasher.finish()),
            site,
            form,
        })
    }

    /// The token at the start of `span`, or for a file the macro call.
    pub fn span(&self, span: rule_dsl::Span) -> Span {
        match &self.form {
            Form::Inline(tokens) => tokens[..tokens.partition_point(|token| token.0 <= span.start)]
                .last()
                .map_or(self.site, |token| token.1),
            Form::File(_) => self.site,
        }
    }

    pub fn caller(&self) -> Option<(PathBuf, (usize, usize))> {
        caller(self.site)
    }

    /// A name for a macro that says where in a `.rules` file something is. rustc cannot point into
    /// that file, but it does name the macro from which a mistake comes.
    pub fn named_after(&self, what: &str, at: rule_dsl::Span) -> Option<Ident> {
        let file = self
            .file_name()?
            .replace(|letter: char| !letter.is_ascii_alphanumeric(), "_");
        let (line, column) = (self.source.line(at.start), self.source.column(at.start));
        Some(format_ident!(
            "{what}_in_{file}_line_{line}_column_{column}"
        ))
    }

    /// The name of the `.rules` file, unless the rules are inline.
    fn file_name(&self) -> Option<&str> {
        match &self.form {
            Form::File(path) => path.file_name()?.to_str(),
            Form::Inline(_) => None,
        }
    }

    /// Makes cargo rebuild the crate when the file changes.
    pub fn dependency(&self) -> Option<TokenStream> {
        let Form::File(path) = &self.form else {
            return None;
        };
        let path = path.to_string_lossy();
        Some(quote! { const _: &[u8] = ::core::include_bytes!(#path); })
    }

    pub fn report(&self, diagnostic: &Diagnostic) -> TokenStream {
        if !diagnostic.is_error() && !warning::is_denied() {
            warning::print(diagnostic, &self.source);
            return TokenStream::new();
        }
        let message = match self.form {
            Form::File(_) => diagnostic.render(&self.source),
            Form::Inline(_) => diagnostic.summary(),
        };
        let span = diagnostic.span();
        let last_byte = span.end.saturating_sub(1);
        let (first, last) = (
            self.span(span),
            self.span(rule_dsl::Span {
                start: last_byte,
                ..span
            }),
        );
        // rustc underlines from the first token of the call to its last.
        let body = quote_spanned! {last=> { #message } };
        quote_spanned! {first=> ::core::compile_error! #body }
    }
}

/// The Rust file that calls the macro, and the line and column of the call.
fn caller(site: Span) -> Option<(PathBuf, (usize, usize))> {
    let site = site.unwrap();
    Some((site.local_file()?, (site.line(), site.column())))
}

fn read_file(literal: &LitStr) -> syn::Result<(Source, Form)> {
    let span = literal.span().unwrap();
    // An editor may not say which file calls the macro.
    let fallback = || {
        Path::new(&std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join("src/lib.rs")
    };
    let beside = |caller: &Path| {
        caller
            .parent()
            .unwrap_or(Path::new(""))
            .join(literal.value())
    };
    let (path, shown) = (
        beside(&span.local_file().unwrap_or_else(fallback)),
        beside(Path::new(&span.file())),
    );
    let shown = without_detours(&shown);
    let read =
        std::fs::read_to_string(&path).and_then(|text| Ok((text, std::path::absolute(&path)?)));
    let (text, path) = read.map_err(|error| {
        let (code, shown) = (Code::MissingFile.as_str(), shown.display());
        let help = "help: the path is relative to the file that calls the macro";
        syn::Error::new(
            literal.span(),
            format!("[{code}] cannot read `{shown}`: {error}\n{help}"),
        )
    })?;
    Ok((
        Source::new(&shown.to_string_lossy(), &text),
        Form::File(path),
    ))
}

/// `a/b/../c` as `a/c`.
fn without_detours(path: &Path) -> PathBuf {
    let mut direct = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir if direct.file_name().is_some() => drop(direct.pop()),
            part => direct.push(part),
        }
    }
    direct
}

/// Turns tokens back into text, each on the line where it was written.
#[derive(Default)]
struct Flattener {
    text: String,
    tokens: Vec<(usize, Span)>,
    line: usize,
    /// The line and column at which the previous token ended.
    end: (usize, usize),
    joint: bool,
}

impl Flattener {
    fn stream(&mut self, stream: TokenStream) {
        // An explicit stack, because nesting is limited only once there is text.
        let mut open = vec![(stream.into_iter().peekable(), None)];
        while let Some((tokens, _)) = open.last_mut() {
            match tokens.next() {
                Some(TokenTree::Group(group)) => {
                    let (opening, closing) = match group.delimiter() {
                        Delimiter::Parenthesis => ("(", ")"),
                        Delimiter::Brace => ("{", "}"),
                        Delimiter::Bracket => ("[", "]"),
                        Delimiter::None => ("", ""),
                    };
                    self.token(opening, group.span_open());
                    open.push((
                        group.stream().into_iter().peekable(),
                        Some((closing, group.span_close())),
                    ));
                }
                Some(TokenTree::Punct(hash)) if hash.as_char() == '#' => {
                    let inner = tokens
                        .next_if(|next| next.to_string() == "!")
                        .map_or("///", |_| "//!");
                    let Some(doc) = tokens.peek().and_then(doc_text) else {
                        self.token("#", hash.span());
                        continue;
                    };
                    tokens.next();
                    for line in doc.split('\n') {
                        self.token(&format!("{inner}{line}\n"), hash.span());
                        self.line += 1;
                    }
                }
                Some(token) => {
                    self.token(&token.to_string(), token.span());
                    self.joint = matches!(token, TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint);
                }
                None => open
                    .pop()
                    .and_then(|(_, closing)| closing)
                    .into_iter()
                    .for_each(|(text, span)| self.token(text, span)),
            }
        }
    }

    fn token(&mut self, text: &str, span: Span) {
        let (start, end) = (span.unwrap().start(), span.unwrap().end());
        if !std::mem::take(&mut self.joint) && (start.line(), start.column()) != self.end {
            self.text += &"\n".repeat(start.line().saturating_sub(self.line));
            self.line = self.line.max(start.line());
            self.text += &" ".repeat(if self.text.ends_with('\n') {
                start.column().saturating_sub(1)
            } else {
                1
            });
        }
        self.end = (end.line(), end.column());
        self.tokens.push((self.text.len(), span));
        self.text += text;
    }
}

/// The text of `[doc = "..."]`.
fn doc_text(token: &TokenTree) -> Option<String> {
    let TokenTree::Group(group) = token else {
        return None;
    };
    match &group.stream().into_iter().collect::<Vec<_>>()[..] {
        [TokenTree::Ident(name), _, text] if name == "doc" => {
            Some(syn::parse2::<LitStr>(text.clone().into()).ok()?.value())
        }
        _ => None,
    }
}
