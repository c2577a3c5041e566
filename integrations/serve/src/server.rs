//! The server: a thread that accepts, one that keeps deadlines, and one for each connection.
//!
//! A plan runs on the thread that reads and writes its socket. So a slow client holds back its own
//! query alone, and a suspended portal is just an iterator that nobody calls.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use planner_runtime::Planner;
use ruleplan_engine::{Database, Executor};
use ruleplan_sql::PlanCache;

use crate::Limits;
use crate::fault::{Fault, Result, state};
use crate::limits::MIN_WRITE_TIME;
use crate::links::{Link, Links};
use crate::login::Gate;
use crate::session::Session;
use crate::system::Served;
use crate::wire::Wire;

const CACHED_STATEMENTS: usize = 1000;
/// How late a deadline may be noticed.
const TICK: Duration = Duration::from_millis(20);
/// Expressions of the greatest depth fit, and deep plans grow the stack for themselves. Stack that is
/// not touched costs nothing.
const STACK_BYTES: usize = 32 << 20;

/// Why a server cannot start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Other machines could connect, and there is no password.
    #[error("{0} is not a loopback address, so it needs a password")]
    NeedsPassword(SocketAddr),
    /// The password has no characters.
    #[error("the password is empty")]
    EmptyPassword,
    /// The certificate or its key is missing or cannot be used.
    #[error("cannot set up TLS: {0}")]
    Tls(String),
    /// The database has no planner, as when a materialized view is wrong.
    #[error(transparent)]
    Database(#[from] ruleplan_engine::Error),
    /// The planner's rules do not fit together.
    #[error(transparent)]
    Planner(#[from] planner_runtime::Error),
    /// The address cannot be listened on, or no thread can be started.
    #[error(transparent)]
    Io(#[from] io::Error),
}

type Log = Box<dyn Fn(&str) + Send + Sync>;

/// A database that is to be served.
#[must_use]
pub struct Server {
    database: Database,
    planner: Option<Planner>,
    executor: Option<Executor>,
    limits: Limits,
    gate: Gate,
    log: Log,
}

/// What all connections use.
pub(crate) struct Shared {
    pub served: Arc<Served>,
    pub plans: PlanCache,
    pub executor: Executor,
    pub limits: Limits,
    pub log: Log,
    gate: Gate,
    links: Links,
    is_stopping: AtomicBool,
}

impl Server {
    /// A server with the database's own planner and executor, the default limits, and no password.
    pub fn new(database: Database) -> Self {
        Self {
            database,
            planner: None,
            executor: None,
            limits: Limits::default(),
            gate: Gate::default(),
            log: Box::new(|_| {}),
        }
    }

    /// Sets the planner, which should start from [`Database::planner`].
    pub fn with_planner(self, planner: Planner) -> Self {
        let planner = Some(planner);
        Self { planner, ..self }
    }

    /// Sets the executor, which should start from [`Database::executor`].
    pub fn with_executor(self, executor: Executor) -> Self {
        let executor = Some(executor);
        Self { executor, ..self }
    }

    /// Sets the limits.
    pub fn with_limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Hands over the database's [warnings](Database::take_warnings) and the failures to accept a
    /// connection, which are otherwise dropped.
    pub fn with_log(self, log: impl Fn(&str) + Send + Sync + 'static) -> Self {
        let log = Box::new(log);
        Self { log, ..self }
    }

    /// Has every client, under any user name, prove by SCRAM that it knows this password.
    pub fn with_password(mut self, password: &str) -> Result<Self, Error> {
        self.gate.set_password(password).map(|()| self)
    }

    /// Offers TLS, with a chain of certificates and the first one's key, both in PEM format.
    pub fn with_tls(mut self, certificates: &[u8], key: &[u8]) -> Result<Self, Error> {
        self.gate.set_tls(certificates, key).map(|()| self)
    }

    /// Refuses clients that do not take up [TLS](Self::with_tls).
    pub fn requiring_tls(mut self) -> Self {
        self.gate.requires_tls = true;
        self
    }

    /// Starts to serve, on threads of its own. Port 0 picks a free one.
    pub fn listen(self, address: impl ToSocketAddrs) -> Result<Listening, Error> {
        let addresses: Vec<_> = address.to_socket_addrs()?.collect();
        let is_open = |address: &&SocketAddr| !address.ip().to_canonical().is_loopback();
        if let Some(open) = addresses.iter().find(is_open)
            && !self.gate.has_password()
        {
            return Err(Error::NeedsPassword(*open));
        }
        if self.gate.requires_tls && !self.gate.has_tls() {
            return Err(Error::Tls(
                "it is required, but there is no certificate".into(),
            ));
        }
        let planner = match self.planner {
            Some(planner) => planner,
            None => self.database.planner()?.build()?,
        };
        let listener = TcpListener::bind(&addresses[..])?;
        let shared = Arc::new(Shared {
            executor: self.executor.unwrap_or_else(|| self.database.executor()),
            served: Arc::new(Served::new(self.database)),
            plans: PlanCache::new(planner, CACHED_STATEMENTS),
            limits: self.limits,
            log: self.log,
            gate: self.gate,
            links: Links::default(),
            is_stopping: AtomicBool::new(false),
        });
        let mut listening = Listening {
            address: listener.local_addr()?,
            shared: shared.clone(),
            acceptor: None,
        };
        let watched = shared.clone();
        thread::Builder::new()
            .name("deadlines".into())
            .spawn(move || watched.watch())?;
        let acceptor = thread::Builder::new().name("acceptor".into());
        listening.acceptor = Some(acceptor.spawn(move || shared.accept(&listener))?);
        Ok(listening)
    }
}

impl Shared {
    fn watch(&self) {
        while !self.is_stopping.load(Ordering::SeqCst) {
            self.links.watch();
            thread::sleep(TICK);
        }
    }

    fn accept(self: &Arc<Self>, listener: &TcpListener) {
        for socket in listener.incoming() {
            if self.is_stopping.load(Ordering::SeqCst) {
                return;
            }
            if let Err(cause) = socket.and_then(|socket| self.start_connection(socket)) {
                (self.log)(&format!("cannot accept a connection: {cause}"));
                // It may be out of files or threads, until a client leaves.
                thread::sleep(10 * TICK);
            }
        }
    }

    fn start_connection(self: &Arc<Self>, socket: TcpStream) -> io::Result<()> {
        socket.set_nodelay(true)?;
        // The flag that stops a statement does not reach a thread that waits to write.
        let time = Some(self.limits.statement_time).filter(|time| !time.is_zero());
        socket.set_write_timeout(time.map(|time| time.max(MIN_WRITE_TIME)))?;
        let link = self.links.add(socket)?;
        let (shared, own) = (self.clone(), link.clone());
        let thread = thread::Builder::new()
            .name("session".into())
            .stack_size(STACK_BYTES);
        let started = thread.spawn(move || {
            let mut wire = Wire::new(own.clone());
            let ended = catch_unwind(AssertUnwindSafe(|| shared.converse(&mut wire, &own)));
            let panicked = |_| {
                Err(Fault::new(
                    state::INTERNAL,
                    "the session has ended in a panic",
                ))
            };
            let cause = ended.unwrap_or_else(panicked).err();
            shared.links.remove(&own);
            wire.close(cause);
        });
        started.map(drop).inspect_err(|_| self.links.remove(&link))
    }

    fn converse(self: &Arc<Self>, wire: &mut Wire, link: &Arc<Link>) -> Result<()> {
        let Some(login) = self.gate.log_in(wire, &self.links)? else {
            return Ok(());
        };
        self.links.admit(link, self.limits.connections)?;
        Session::start(self.clone(), link.clone(), wire, login)?.serve()
    }
}

/// A server that is running. Dropping it ends all its sessions.
#[must_use = "the server stops when this is dropped"]
pub struct Listening {
    address: SocketAddr,
    shared: Arc<Shared>,
    acceptor: Option<JoinHandle<()>>,
}

impl Listening {
    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves for as long as the process runs.
    pub fn wait(mut self) {
        if let Some(Err(panic)) = self.acceptor.take().map(JoinHandle::join) {
            std::panic::resume_unwind(panic);
        }
    }
}

impl Drop for Listening {
    fn drop(&mut self) {
        self.shared.is_stopping.store(true, Ordering::SeqCst);
        let mut own = self.address;
        if own.ip().is_unspecified() {
            own.set_ip(match own {
                SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
                SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
            });
        }
        // Only a connection wakes a thread that waits for one.
        if let Some(acceptor) = self.acceptor.take()
            && TcpStream::connect_timeout(&own, Duration::from_secs(1)).is_ok()
        {
            acceptor.join().ok();
        }
        self.shared.links.close_all();
    }
}
