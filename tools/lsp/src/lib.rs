//! A language server for `.rules` files: diagnostics, go to definition, hover, completion and
//! formatting. `ruleplan lsp` runs it on standard input and output.

mod complete;
mod document;
mod position;
mod server;
mod wire;

use std::io::{self, BufRead, Write};
use std::sync::mpsc;

use lsp_server::Message;

/// Why the server stopped before the client shut it down.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A message could not be read or written.
    #[error("the connection to the editor failed: {0}")]
    Connection(#[from] io::Error),
    /// The client left, or sent `exit`, without a `shutdown` request.
    #[error("the editor left without a `shutdown` request")]
    NoShutdown,
}

/// Speaks the Language Server Protocol until the client sends `exit` or closes `input`. A
/// malformed message gets an error response.
pub fn serve(
    mut input: impl BufRead + Send + 'static,
    mut output: impl Write,
) -> Result<(), Error> {
    // Reading ahead shows whether more edits are waiting, so that only the last one is checked.
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        std::iter::from_fn(|| wire::read(&mut input).transpose())
            .try_for_each(|message| sender.send(message).ok())
    });
    let mut server = server::Server::default();
    loop {
        let mut next = receiver.try_recv().ok();
        if next.is_none() {
            server
                .diagnostics()
                .into_iter()
                .try_for_each(|message| message.write(&mut output))?;
            next = receiver.recv().ok();
        }
        match next.transpose()? {
            Some(Ok(Message::Request(request))) => {
                Message::from(server.answer(request)).write(&mut output)?
            }
            Some(Ok(Message::Notification(notification))) if notification.method != "exit" => {
                server.take_note(notification)
            }
            Some(Err(malformed)) => malformed.write(&mut output)?,
            _ => return server.is_shut_down().then_some(()).ok_or(Error::NoShutdown),
        }
    }
}
