//! One connection, which a thread of its own drives.
//!
//! The client blocks on a runtime of its own. Apart from it, a caller may be inside any other runtime, and
//! can stop waiting when its query is cancelled or a login takes too long.

use std::error::Error as _;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use planner_runtime::Cancellation;
use postgres::config::{ChannelBinding, SslMode, TargetSessionAttrs};
use postgres::error::Severity;
use postgres::{CancelToken, Client, Config, SimpleQueryMessage, SimpleQueryRow};

use crate::address::Address;
use crate::passfile;
use crate::tls::Tls;

/// How often a wait looks at its cancellation.
pub(crate) const POLL: Duration = Duration::from_millis(20);
/// After so long without an answer to its probes, a peer is taken to be gone.
const SILENCE: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub(crate) enum Fault {
    Cancelled,
    /// The connection could not be made, or is of no more use.
    Connection(String),
    /// The server refused a statement, with this SQLSTATE and message.
    Statement(String, String),
}

type Reply = Result<Vec<SimpleQueryRow>, Fault>;

pub(crate) struct Connection {
    /// Statements, each with where its reply goes.
    requests: Sender<(String, Sender<Reply>)>,
    token: CancelToken,
    tls: Tls,
}

impl Connection {
    /// Tries each host in turn.
    pub fn open(
        address: &Address,
        tls: &Tls,
        cancellation: Option<&Cancellation>,
    ) -> Result<Self, Fault> {
        let mut causes = Vec::new();
        for (host, port) in &address.hosts {
            let password = passfile::password(address, host, *port);
            let mut config = config(address, host, *port).map_err(Fault::Connection)?;
            if let Ok(Some(password)) = &password {
                config.password(password);
            }
            // A socket needs no TLS, whatever the mode.
            let modes = if host.starts_with('/') {
                &[SslMode::Disable]
            } else {
                tls.modes
            };
            match Self::start(config, modes, tls, address.timeout, cancellation) {
                Err(Fault::Connection(cause)) => causes.push(cause),
                other => return other,
            }
            causes.extend(password.err());
        }
        Err(Fault::Connection(format!(
            "cannot connect: {}",
            causes.join("; ")
        )))
    }

    fn start(
        config: Config,
        modes: &'static [SslMode],
        tls: &Tls,
        timeout: Duration,
        cancellation: Option<&Cancellation>,
    ) -> Result<Self, Fault> {
        let ((requests, inbox), (started, outcome)) = (channel(), channel());
        let own_tls = tls.clone();
        let drive = move || match connect(config, modes, &own_tls) {
            Ok(client) => {
                started.send(Ok(client.cancel_token())).ok();
                serve(client, &inbox);
            }
            Err(cause) => drop(started.send(Err(Fault::Connection(cause)))),
        };
        let thread = std::thread::Builder::new()
            .name("postgres".into())
            .spawn(drive);
        thread.map_err(|cause| Fault::Connection(cause.to_string()))?;
        Ok(Self {
            requests,
            token: wait(&outcome, Some(timeout), cancellation)?,
            tls: tls.clone(),
        })
    }

    /// The rows of some statements, as text. Unless the fault is a statement's, drop the connection.
    pub fn run(
        &self,
        sql: String,
        timeout: Option<Duration>,
        cancellation: Option<&Cancellation>,
    ) -> Reply {
        let reply = wait(&self.send(sql), timeout, cancellation);
        if let Err(Fault::Cancelled) = reply {
            let (token, tls) = (self.token.clone(), self.tls.connector.clone());
            // If that fails, the server stops once it has its next rows.
            std::thread::Builder::new()
                .spawn(move || token.cancel_query(tls))
                .ok();
        }
        reply
    }

    /// Queues some statements, and does not wait for them.
    pub fn send(&self, sql: String) -> Receiver<Reply> {
        let (sender, reply) = channel();
        // If the thread is gone, the receiver tells.
        self.requests.send((sql, sender)).ok();
        reply
    }
}

fn wait<T>(
    reply: &Receiver<Result<T, Fault>>,
    timeout: Option<Duration>,
    cancellation: Option<&Cancellation>,
) -> Result<T, Fault> {
    let start = Instant::now();
    loop {
        match reply.recv_timeout(POLL) {
            Ok(reply) => return reply,
            Err(RecvTimeoutError::Disconnected) => return Err(lost("it was closed")),
            Err(_) if cancellation.is_some_and(Cancellation::is_cancelled) => {
                return Err(Fault::Cancelled);
            }
            Err(_) => {}
        }
        if let Some(timeout) = timeout.filter(|timeout| start.elapsed() >= *timeout) {
            let seconds = timeout.as_secs();
            return Err(Fault::Connection(format!(
                "no answer within the connect_timeout of {seconds} s"
            )));
        }
    }
}

fn config(address: &Address, host: &str, port: u16) -> Result<Config, String> {
    let mut config = Config::new();
    config
        .host(host)
        .port(port)
        .user(&address.user)
        .dbname(&address.database);
    config.application_name(address.get("application_name").unwrap_or("ruleplan"));
    config
        .connect_timeout(address.timeout)
        .tcp_user_timeout(SILENCE);
    config
        .keepalives_idle(SILENCE / 3)
        .keepalives_interval(SILENCE / 6)
        .keepalives_retries(4);
    if let Some(options) = address.get("options") {
        config.options(options);
    }
    config.channel_binding(match address.get("channel_binding") {
        None | Some("prefer") => ChannelBinding::Prefer,
        Some("require") => ChannelBinding::Require,
        Some("disable") => ChannelBinding::Disable,
        Some(_) => return Err("channel_binding must be disable, prefer or require".into()),
    });
    config.target_session_attrs(match address.get("target_session_attrs") {
        None | Some("any") => TargetSessionAttrs::Any,
        Some("read-write") => TargetSessionAttrs::ReadWrite,
        Some("read-only") => TargetSessionAttrs::ReadOnly,
        Some(_) => return Err("target_session_attrs must be any, read-write or read-only".into()),
    });
    Ok(config)
}

fn connect(mut config: Config, modes: &[SslMode], tls: &Tls) -> Result<Client, String> {
    let mut causes = Vec::new();
    for mode in modes {
        let error = match config.ssl_mode(*mode).connect(tls.connector.clone()) {
            Ok(client) => return Ok(client),
            Err(error) => error,
        };
        let cause = describe(&error);
        // Only the handshake, or the server's rules for who may connect how, depend on the mode.
        let may_differ =
            cause.contains("TLS") || error.code().is_some_and(|code| code.code() == "28000");
        causes.push(match cause.contains("password missing") {
            true => {
                "the server wants a password; set PGPASSWORD, or add a line to ~/.pgpass".to_owned()
            }
            false => cause,
        });
        if !may_differ {
            break;
        }
    }
    causes.dedup();
    Err(causes.join("; "))
}

fn serve(mut client: Client, inbox: &Receiver<(String, Sender<Reply>)>) {
    let row = |message| match message {
        SimpleQueryMessage::Row(row) => Some(row),
        _ => None,
    };
    for (sql, sender) in inbox {
        let reply = match client.simple_query(&sql) {
            Ok(messages) => Ok(messages.into_iter().filter_map(row).collect()),
            Err(error) => Err(match error.as_db_error() {
                Some(own) if own.parsed_severity() == Some(Severity::Error) => {
                    Fault::Statement(own.code().code().to_owned(), own.message().to_owned())
                }
                _ => lost(&describe(&error)),
            }),
        };
        let is_lost = matches!(reply, Err(Fault::Connection(_)));
        sender.send(reply).ok();
        if is_lost {
            return;
        }
    }
}

fn lost(cause: &str) -> Fault {
    Fault::Connection(format!("the connection was lost: {cause}"))
}

fn describe(error: &postgres::Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(own), _) => own.message().to_owned(),
        (_, Some(cause)) => format!("{error}: {cause}"),
        _ => error.to_string(),
    }
}
