//! The open documents, and the answer to each message.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use lsp_types::notification::{self as note, Notification as _};
use lsp_types::request::{self as ask, Request as _};
use lsp_types::*;
use rule_dsl::Workspace;

use crate::document::Document;

#[derive(Default)]
pub struct Server {
    workspace: Workspace,
    /// `None` until a document has been checked since the last edit of any.
    open: BTreeMap<Url, Option<Document>>,
    /// Documents whose diagnostics the client has yet to hear.
    stale: BTreeSet<Url>,
    is_shut_down: bool,
}

/// An unsaved document has no file, and is checked as if it were in no package.
fn file(uri: &Url) -> PathBuf {
    uri.to_file_path()
        .unwrap_or_else(|()| PathBuf::from("/").join(uri.as_str().replace('/', "-")))
}

impl Server {
    pub fn is_shut_down(&self) -> bool {
        self.is_shut_down
    }

    /// A notification has no reply, so one that is unknown or malformed is dropped.
    pub fn take_note(&mut self, Notification { method, params }: Notification) {
        let edit = match &*method {
            note::DidOpenTextDocument::METHOD => serde_json::from_value(params).ok().map(
                |DidOpenTextDocumentParams { text_document }| {
                    (text_document.uri, Some(text_document.text))
                },
            ),
            note::DidChangeTextDocument::METHOD => serde_json::from_value(params).ok().and_then(
                |mut change: DidChangeTextDocumentParams| {
                    Some((
                        change.text_document.uri,
                        Some(change.content_changes.pop()?.text),
                    ))
                },
            ),
            note::DidCloseTextDocument::METHOD => serde_json::from_value(params)
                .ok()
                .map(|DidCloseTextDocumentParams { text_document }| (text_document.uri, None)),
            note::DidSaveTextDocument::METHOD => None,
            _ => return,
        };
        // Asking Cargo again is slow, so that waits until a file with a missing import is saved.
        let lacks_import = self.open.values().flatten().any(Document::lacks_import);
        self.workspace
            .refresh(lacks_import && method == note::DidSaveTextDocument::METHOD);
        if let Some((uri, text)) = edit {
            match text {
                Some(_) => self.open.insert(uri.clone(), None),
                None => self.open.remove(&uri),
            };
            // A blank in place of a byte-order mark keeps the client's columns.
            let text = text.map(|text| {
                text.strip_prefix('\u{feff}')
                    .map_or(text.clone(), |rest| format!(" {rest}"))
            });
            self.workspace.set_text(&file(&uri), text);
            self.stale.insert(uri);
        }
        // Any open document may import the one that changed.
        self.open.values_mut().for_each(|document| *document = None);
        self.stale.extend(self.open.keys().cloned());
    }

    fn document(&mut self, uri: &Url) -> Option<(&Document, &mut Workspace)> {
        let document = self.open.get_mut(uri)?;
        if document.is_none() {
            *document = Document::check(&mut self.workspace, &file(uri));
        }
        Some((document.as_ref()?, &mut self.workspace))
    }

    pub fn diagnostics(&mut self) -> Vec<Message> {
        let stale = std::mem::take(&mut self.stale);
        let publish = |uri: Url| {
            let diagnostics = self
                .document(&uri)
                .map_or(Vec::new(), |(document, _)| document.diagnostics());
            Notification::new(
                note::PublishDiagnostics::METHOD.to_owned(),
                PublishDiagnosticsParams::new(uri, diagnostics, None),
            )
            .into()
        };
        stale.into_iter().map(publish).collect()
    }

    pub fn answer(&mut self, request: Request) -> Response {
        match &*request.method {
            _ if self.is_shut_down => Response::new_err(
                request.id,
                ErrorCode::InvalidRequest as i32,
                "the server has shut down".to_owned(),
            ),
            ask::Initialize::METHOD => Response::new_ok(request.id, capabilities()),
            ask::Shutdown::METHOD => {
                self.is_shut_down = true;
                Response::new_ok(request.id, ())
            }
            ask::GotoDefinition::METHOD => reply::<ask::GotoDefinition>(request, |params| {
                let at = params.text_document_position_params;
                let (document, workspace) = self.document(&at.text_document.uri)?;
                document
                    .definition(workspace, at.position)
                    .map(GotoDefinitionResponse::Scalar)
            }),
            ask::HoverRequest::METHOD => reply::<ask::HoverRequest>(request, |params| {
                let at = params.text_document_position_params;
                let (document, workspace) = self.document(&at.text_document.uri)?;
                document.hover(workspace, at.position)
            }),
            ask::Completion::METHOD => reply::<ask::Completion>(request, |params| {
                let at = params.text_document_position;
                Some(
                    self.document(&at.text_document.uri)?
                        .0
                        .completions(at.position)
                        .into(),
                )
            }),
            ask::Formatting::METHOD => reply::<ask::Formatting>(request, |params| {
                self.document(&params.text_document.uri)?.0.formatted()
            }),
            method => Response::new_err(
                request.id,
                ErrorCode::MethodNotFound as i32,
                format!("`{method}` is not supported"),
            ),
        }
    }
}

fn reply<R: ask::Request>(
    request: Request,
    answer: impl FnOnce(R::Params) -> R::Result,
) -> Response {
    match serde_json::from_value(request.params) {
        Ok(params) => Response::new_ok(request.id, answer(params)),
        Err(error) => Response::new_err(
            request.id,
            ErrorCode::InvalidParams as i32,
            error.to_string(),
        ),
    }
}

fn capabilities() -> InitializeResult {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::FULL),
        save: Some(TextDocumentSyncSaveOptions::Supported(true)),
        ..Default::default()
    };
    let capabilities = ServerCapabilities {
        text_document_sync: Some(sync.into()),
        definition_provider: Some(OneOf::Left(true)),
        hover_provider: Some(true.into()),
        completion_provider: Some(CompletionOptions::default()),
        document_formatting_provider: Some(OneOf::Left(true)),
        ..Default::default()
    };
    let server_info = ServerInfo {
        name: "ruleplan".to_owned(),
        version: Some(env!("CARGO_PKG_VERSION").to_owned()),
    };
    InitializeResult {
        capabilities,
        server_info: Some(server_info),
    }
}
