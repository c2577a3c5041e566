//! What the editor can ask of one checked document.

use std::path::{Path, PathBuf};

use lsp_types::*;
use rule_dsl::__private::ast::ItemKind;
use rule_dsl::__private::model::{Model, Symbol};
use rule_dsl::{Code, Report, Source, Span, Workspace};

use crate::complete;
use crate::position::{offset, range};

pub struct Document {
    report: Report,
    /// The file of each module of the model. The last is the document's own.
    files: Vec<PathBuf>,
}

/// Where a symbol is declared.
struct Place {
    file: PathBuf,
    source: Source,
    span: Span,
}

impl Document {
    pub fn check(workspace: &mut Workspace, file: &Path) -> Option<Document> {
        let (report, files) = workspace.check_with_files(file).ok()?;
        Some(Document { report, files })
    }

    pub fn lacks_import(&self) -> bool {
        self.report
            .diagnostics()
            .iter()
            .any(|found| found.code() == Code::MissingFile)
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        let convert = |found: &rule_dsl::Diagnostic| Diagnostic {
            range: range(self.report.source(), found.span()),
            severity: Some(if found.is_error() {
                DiagnosticSeverity::ERROR
            } else {
                DiagnosticSeverity::WARNING
            }),
            code: Some(NumberOrString::String(found.code().as_str().to_owned())),
            source: Some("ruleplan".to_owned()),
            message: found.summary(),
            ..Diagnostic::default()
        };
        self.report.diagnostics().iter().map(convert).collect()
    }

    fn symbol_at(&self, position: Position) -> Option<&(Span, Symbol)> {
        let at = offset(self.report.source().text(), position);
        // A rule that is named after its function refers to both, and the function came first.
        self.report
            .model()
            .references
            .iter()
            .find(|(span, _)| (span.start..=span.end).contains(&at))
    }

    fn place(&self, workspace: &mut Workspace, symbol: &Symbol) -> Option<Place> {
        let model = self.report.model();
        if let Symbol::Helper(path) = symbol {
            let (file, start) = workspace.find_function(self.files.last()?, path)?;
            let source = Source::new("", &std::fs::read_to_string(&file).ok()?);
            // The file may have changed since it was scanned.
            let length = source
                .text()
                .get(start..)?
                .find(|c: char| !c.is_alphanumeric() && !"_#".contains(c))?;
            return Some(Place {
                file,
                source,
                span: Span {
                    start,
                    end: start + length,
                },
            });
        }
        let (module, name, _) = model.declaration(symbol)?;
        Some(Place {
            file: self.files[module].clone(),
            source: model.modules[module].source.clone(),
            span: name.span,
        })
    }

    pub fn definition(&self, workspace: &mut Workspace, position: Position) -> Option<Location> {
        let place = self.place(workspace, &self.symbol_at(position)?.1)?;
        Some(Location::new(
            Url::from_file_path(place.file).ok()?,
            range(&place.source, place.span),
        ))
    }

    pub fn hover(&self, workspace: &mut Workspace, position: Position) -> Option<Hover> {
        let ((span, symbol), model) = (self.symbol_at(position)?, self.report.model());
        let (code, doc) = match model.declaration(symbol) {
            Some((_, _, doc)) => (("rules", declaration_text(model, symbol)), doc.to_owned()),
            None => function_text(&self.place(workspace, symbol)?),
        };
        let code = if code.1.is_empty() {
            String::new()
        } else {
            format!("```{}\n{}\n```\n\n", code.0, code.1)
        };
        let contents = MarkupContent {
            kind: MarkupKind::Markdown,
            value: (code + &doc).trim_end().to_owned(),
        };
        Some(Hover {
            contents: HoverContents::Markup(contents),
            range: Some(range(self.report.source(), *span)),
        })
    }

    pub fn completions(&self, position: Position) -> Vec<CompletionItem> {
        let model = self.report.model();
        let item = |symbol: Symbol| {
            let (_, name, doc) = model.declaration(&symbol)?;
            let kind = match symbol {
                Symbol::Class(_) => CompletionItemKind::CLASS,
                Symbol::Field(_) => CompletionItemKind::FIELD,
                Symbol::Variant(..) => CompletionItemKind::ENUM_MEMBER,
                Symbol::Trait(_) => CompletionItemKind::INTERFACE,
                _ => CompletionItemKind::FUNCTION,
            };
            Some(CompletionItem {
                label: name.text.clone(),
                kind: Some(kind),
                detail: declaration_text(model, &symbol)
                    .lines()
                    .next()
                    .map(str::to_owned),
                documentation: (!doc.is_empty()).then(|| Documentation::String(doc.to_owned())),
                ..CompletionItem::default()
            })
        };
        complete::candidates(model, offset(self.report.source().text(), position))
            .into_iter()
            .filter_map(item)
            .collect()
    }

    /// `None` if the text does not parse.
    pub fn formatted(&self) -> Option<Vec<TextEdit>> {
        let source = self.report.source();
        let text = rule_dsl::format(source).ok()?;
        let whole = range(
            source,
            Span {
                start: 0,
                end: source.text().len(),
            },
        );
        Some(
            (text != source.text())
                .then(|| TextEdit::new(whole, text))
                .into_iter()
                .collect(),
        )
    }
}

/// A declaration as it is written, without its doc comments. Empty for the set of a whole file.
fn declaration_text(model: &Model, symbol: &Symbol) -> String {
    let Some((module, name, _)) = model.declaration(symbol) else {
        return String::new();
    };
    match *symbol {
        Symbol::Field(field) => {
            let (field, text) = (&model[field], model.modules[module].source.text());
            let mark = if field.is_condition {
                "#[condition] "
            } else {
                ""
            };
            let default = field
                .default
                .as_ref()
                .map(|value| format!(" = {}", &text[value.span.range()]));
            return format!(
                "{mark}{}: {}{}",
                name.text,
                field.ty.text,
                default.unwrap_or_default()
            );
        }
        Symbol::Variant(owner, _) => return format!("{}::{}", model[owner].name.text, name.text),
        _ => {}
    }
    let module = &model.modules[module];
    let holds_name = |span: Span| span.start < name.span.end && name.span.end <= span.end;
    let item = module
        .file
        .items
        .iter()
        .find(|item| !matches!(item.kind, ItemKind::Import(_)) && holds_name(item.span));
    let lines = item
        .map_or("", |item| &module.source.text()[item.span.range()])
        .lines();
    lines
        .filter(|line| !line.trim_start().starts_with("///"))
        .collect::<Vec<_>>()
        .join("\n")
        .trim()
        .to_owned()
}

/// The signature and the doc comment of a Rust function.
fn function_text(place: &Place) -> ((&'static str, String), String) {
    let text = place.source.text();
    let (before, from_line) =
        text.split_at(text[..place.span.start].rfind('\n').map_or(0, |at| at + 1));
    let signature = from_line.split('{').next().unwrap_or_default().trim();
    let above = before
        .lines()
        .rev()
        .map(str::trim)
        .filter(|line| !line.starts_with("#["));
    let mut doc: Vec<&str> = above
        .map_while(|line| line.strip_prefix("///"))
        .map(str::trim)
        .collect();
    doc.reverse();
    (("rust", signature.to_owned()), doc.join("\n"))
}
