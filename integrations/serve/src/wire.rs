//! Messages over one blocking socket, with or without TLS.

use std::io::{self, ErrorKind, Read, Write};
use std::sync::Arc;

use bytes::{Buf, BytesMut};
use pgwire::messages::response::{ErrorResponse, SslResponse};
use pgwire::messages::{DecodeContext, Message, PgWireFrontendMessage, ProtocolVersion};
use rustls::{ServerConfig, ServerConnection};

use crate::fault::{Fault, Result, state};
use crate::limits::MAX_LOGIN_MESSAGE;
use crate::links::Link;

/// How much is read at once, and how much output waits before it is sent.
const CHUNK: usize = 16 << 10;
/// PostgreSQL takes no longer message, so such a length is garbage.
const MAX_PLAUSIBLE: usize = 1 << 30;
/// The first bytes of the messages that a client may send once it is logged in.
const KINDS: &[u8] = b"QPBDECHSXdcf";

/// What a client has sent.
pub(crate) enum Received {
    Message(PgWireFrontendMessage),
    /// A whole message that cannot be taken, after which the session can go on.
    Refused {
        is_simple_query: bool,
        cause: Fault,
    },
}

pub(crate) struct Wire {
    link: Arc<Link>,
    tls: Option<Box<ServerConnection>>,
    decoding: DecodeContext,
    chunk: Box<[u8]>,
    input: BytesMut,
    /// What is left of a message that was too long.
    to_skip: usize,
    output: BytesMut,
    is_broken: bool,
}

impl Wire {
    pub fn new(link: Arc<Link>) -> Self {
        Self {
            link,
            tls: None,
            decoding: DecodeContext::new(ProtocolVersion::PROTOCOL3_0),
            chunk: vec![0; CHUNK].into(),
            input: BytesMut::new(),
            to_skip: 0,
            output: BytesMut::new(),
            is_broken: false,
        }
    }

    pub fn is_encrypted(&self) -> bool {
        self.tls.is_some()
    }

    /// Agrees to a request for TLS.
    pub fn encrypt(&mut self, config: Arc<ServerConfig>) -> Result<()> {
        // Anyone on the way could have added these bytes, and they would pass for encrypted ones.
        if !self.input.is_empty() {
            return Err(Fault::protocol(
                "unencrypted data follows the request for TLS",
            ));
        }
        self.send(SslResponse::Accept)?;
        self.flush()?;
        self.tls = Some(Box::new(
            ServerConnection::new(config).map_err(io::Error::other)?,
        ));
        Ok(())
    }

    /// A request for encryption, a cancel request or the start-up message.
    pub fn receive_opening(&mut self) -> Result<PgWireFrontendMessage> {
        use pgwire::messages::startup::{GssEncRequest, SslRequest};
        self.fill(4)?;
        let length = (&self.input[..]).get_u32() as usize;
        if !(8..=MAX_LOGIN_MESSAGE).contains(&length) {
            return Err(Fault::protocol(
                "the first message is not of PostgreSQL's protocol",
            ));
        }
        self.fill(length)?;
        self.decoding.awaiting_frontend_ssl = SslRequest::is_ssl_request_packet(&self.input)
            || GssEncRequest::is_gss_enc_request_packet(&self.input);
        let message = self.decode(length)?;
        self.decoding.awaiting_frontend_startup =
            !matches!(message, PgWireFrontendMessage::Startup(_));
        Ok(message)
    }

    /// A step of the proof of a password.
    pub fn receive_proof(&mut self) -> Result<pgwire::messages::startup::PasswordMessageFamily> {
        if let (b'p', length @ ..=MAX_LOGIN_MESSAGE) = self.header()?
            && let PgWireFrontendMessage::PasswordMessageFamily(proof) = self.decode(1 + length)?
        {
            return Ok(proof);
        }
        Err(Fault::protocol("expected the proof of a password"))
    }

    /// The next message of a session.
    pub fn receive(&mut self, max_bytes: usize) -> Result<Received> {
        let (kind, length) = self.header()?;
        if !KINDS.contains(&kind) {
            return Err(Fault::protocol(format!("there is no message of the type {kind}")).fatal());
        }
        let refused = |cause| Received::Refused {
            is_simple_query: kind == b'Q',
            cause,
        };
        if length > max_bytes {
            let message = format!("a message of {length} bytes is past the limit of {max_bytes}");
            let cause = Fault::new(state::LIMIT_EXCEEDED, message);
            if length > MAX_PLAUSIBLE || !b"QPB".contains(&kind) {
                return Err(cause.fatal());
            }
            self.to_skip = 1 + length;
            return Ok(refused(cause));
        }
        self.fill(1 + length)?;
        match check_text(kind, &self.input[5..1 + length]) {
            Ok(()) => self.decode(1 + length).map(Received::Message),
            Err(cause) => {
                self.to_skip = 1 + length;
                Ok(refused(cause))
            }
        }
    }

    /// Adds a message to those that go out at the next wait for the client, or when they are many.
    pub fn send(&mut self, message: impl Message) -> Result<()> {
        let start = self.output.len();
        message
            .encode(&mut self.output)
            .inspect_err(|_| self.output.truncate(start))?;
        match self.output.len() >= CHUNK {
            true => self.flush(),
            false => Ok(()),
        }
    }

    pub fn flush(&mut self) -> Result<()> {
        if self.output.is_empty() {
            return Ok(());
        }
        let mut socket = &self.link.socket;
        let written = match &mut self.tls {
            Some(tls) => {
                let mut stream = rustls::Stream::new(&mut **tls, &mut socket);
                stream.write_all(&self.output).and_then(|()| stream.flush())
            }
            None => socket.write_all(&self.output),
        };
        self.is_broken |= written.is_err();
        empty(&mut self.output);
        Ok(written?)
    }

    /// Says why the connection ends, if anyone still listens.
    pub fn close(mut self, cause: Option<Fault>) {
        // After a part of a message, nothing more can be understood.
        if self.is_broken {
            return;
        }
        if let Some(cause) = cause {
            self.send(ErrorResponse::new(cause.fields("FATAL"))).ok();
        }
        if let (Ok(()), Some(tls)) = (self.flush(), &mut self.tls) {
            tls.send_close_notify();
            tls.write_tls(&mut &self.link.socket).ok();
        }
    }

    /// The type of the next message, and its length without the type.
    fn header(&mut self) -> Result<(u8, usize)> {
        while self.to_skip > 0 {
            self.fill(1)?;
            let skipped = self.to_skip.min(self.input.len());
            self.input.advance(skipped);
            self.to_skip -= skipped;
        }
        self.fill(5)?;
        match (&self.input[1..]).get_u32() as usize {
            length @ 4.. => Ok((self.input[0], length)),
            length => Err(Fault::protocol(format!("no message has the length {length}")).fatal()),
        }
    }

    fn decode(&mut self, bytes: usize) -> Result<PgWireFrontendMessage> {
        self.fill(bytes)?;
        let mut frame = self.input.split_to(bytes);
        if bytes > CHUNK {
            // The rest would keep the long message's memory.
            self.input = BytesMut::from(&self.input[..]);
        }
        let message = PgWireFrontendMessage::decode(&mut frame, &self.decoding)?;
        message.ok_or_else(|| Fault::protocol("a message is incomplete").fatal())
    }

    /// Memory is taken as the bytes come, and not on the word of a length.
    fn fill(&mut self, bytes: usize) -> Result<()> {
        while self.input.len() < bytes {
            self.flush()?;
            let mut socket = &self.link.socket;
            let read = match &mut self.tls {
                Some(tls) => rustls::Stream::new(&mut **tls, &mut socket).read(&mut self.chunk),
                None => socket.read(&mut self.chunk),
            };
            let cause = match read {
                Ok(0) => ErrorKind::UnexpectedEof.into(),
                Ok(count) => {
                    self.input.extend_from_slice(&self.chunk[..count]);
                    continue;
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) => error,
            };
            return Err(self
                .link
                .interruption()
                .unwrap_or_else(|| cause.into())
                .fatal());
        }
        Ok(())
    }
}

fn empty(buffer: &mut BytesMut) {
    buffer.clear();
    if buffer.capacity() > 4 * CHUNK {
        *buffer = BytesMut::new();
    }
}

/// pgwire would replace what is no UTF-8, and drop what follows a zero byte. Either changes a statement.
fn check_text(kind: u8, body: &[u8]) -> Result<()> {
    let mut strings = body.splitn(if kind == b'P' { 3 } else { 2 }, |byte| *byte == 0);
    let sql = match kind {
        b'Q' => strings.next().filter(|_| strings.next() == Some(&[][..])),
        b'P' => strings.nth(1).filter(|_| strings.next().is_some()),
        _ => return Ok(()),
    };
    let sql = sql.ok_or_else(|| Fault::protocol("a statement must end at its only zero byte"))?;
    crate::types::utf8(sql).map(drop)
}
