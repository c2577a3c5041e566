//! Reads messages. `lsp-server`'s reader cannot go on after a bad one, and trusts any length.

use std::io::{self, BufRead, Read, Write};

use lsp_server::{ErrorCode, Message};
use serde_json::{Value, json};

const LENGTH_HEADER: &str = "content-length:";
const MAX_BYTES: u64 = 64 << 20;

/// Why something that was received is no message.
pub struct Malformed {
    /// That of the request, or null if it is unknown.
    id: Value,
    code: ErrorCode,
    reason: String,
}

impl Malformed {
    fn unreadable(reason: String) -> Self {
        Self {
            id: Value::Null,
            code: ErrorCode::ParseError,
            reason,
        }
    }

    /// Sends the error response of JSON-RPC.
    pub fn write(&self, output: &mut impl Write) -> io::Result<()> {
        let error = json!({ "code": self.code as i32, "message": self.reason });
        let body = json!({ "jsonrpc": "2.0", "id": self.id, "error": error }).to_string();
        write!(output, "Content-Length: {}\r\n\r\n{body}", body.len())?;
        output.flush()
    }
}

/// The next message, or `None` at the end of the input.
pub fn read(input: &mut impl BufRead) -> io::Result<Option<Result<Message, Malformed>>> {
    loop {
        let Some(length) = read_length(input)? else {
            return Ok(None);
        };
        let Some(bytes) = length.parse().ok().filter(|&bytes| bytes <= MAX_BYTES) else {
            let reason = format!("Content-Length must be a number up to {MAX_BYTES}");
            return Ok(Some(Err(Malformed::unreadable(reason))));
        };
        let mut body = Vec::new();
        if (input.take(bytes).read_to_end(&mut body)? as u64) < bytes {
            return Ok(None);
        }
        if let Some(message) = parse(&body).transpose() {
            return Ok(Some(message));
        }
    }
}

/// Reads to the end of the next header that has a length. That is looked for anywhere in a line,
/// since the rest of a broken message may stand before it.
fn read_length(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if input.take(MAX_BYTES).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        let line = String::from_utf8_lossy(&line).to_ascii_lowercase();
        if let Some((_, value)) = line.rsplit_once(LENGTH_HEADER) {
            length = Some(value.trim().to_owned());
        } else if line.trim().is_empty() && length.is_some() {
            return Ok(length);
        }
    }
}

/// `None` for a response: the server asks nothing, and must not answer even a malformed one.
fn parse(body: &[u8]) -> Result<Option<Message>, Malformed> {
    let value: Value = serde_json::from_slice(body)
        .map_err(|error| Malformed::unreadable(format!("the message is not JSON: {error}")))?;
    if value.get("result").or(value.get("error")).is_some() {
        return Ok(None);
    }
    let id = value.get("id").cloned().unwrap_or_default();
    let message = match id {
        _ if !value.is_object() => None,
        Value::Null => serde_json::from_value(value)
            .ok()
            .map(Message::Notification),
        _ => serde_json::from_value(value).ok().map(Message::Request),
    };
    message.map(Some).ok_or(Malformed {
        id,
        code: ErrorCode::InvalidRequest,
        reason:
            "expected an object with a `method`, and with a string or a 32-bit integer as any `id`"
                .to_owned(),
    })
}
