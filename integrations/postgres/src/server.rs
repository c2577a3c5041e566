//! One database of a server: its pool of connections, and what is known of it.

use std::collections::HashMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use planner_runtime::Cancellation;
use ruleplan_engine::Error;
use rules::catalog::Table;
use rules::scalar::EvalError;

use crate::address::Address;
use crate::connection::{Connection, Fault, POLL};
use crate::definition::Definition;
use crate::tls::Tls;
use crate::{Result, lock};

/// How long a query waits for others to give up a connection.
const MAX_WAIT: Duration = Duration::from_secs(30);

/// The settings end with the transaction, so a pooler may hand the session on.
const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET LOCAL TimeZone = 'UTC'; \
    SET LOCAL DateStyle = 'ISO, YMD'; SET LOCAL IntervalStyle = 'postgres'; \
    SET LOCAL extra_float_digits = 3; SET LOCAL bytea_output = 'hex'; SET LOCAL array_nulls = on; \
    SET LOCAL transform_null_equals = off; SET LOCAL cursor_tuple_fraction = 1";

/// Which database an operator runs in. Only clones are equal.
#[derive(Clone)]
pub struct Server(Arc<Shared>);

struct Shared {
    address: Address,
    tls: Tls,
    pool: Mutex<Pool>,
    freed: Condvar,
    strings: OnceLock<Strings>,
    definitions: Mutex<HashMap<String, Arc<Definition>>>,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Connection>,
    /// For each lease, the thread that took it.
    leased: Vec<ThreadId>,
}

/// How far the database treats strings as Ruleplan does.
#[derive(Clone, Copy, Default)]
pub(crate) struct Strings {
    /// Whether it stores the bytes of their UTF-8.
    pub have_same_bytes: bool,
    /// Whether it also knows where their characters start.
    pub have_same_characters: bool,
    /// Whether its default collation is by bytes.
    pub sort_by_bytes: bool,
}

/// The right to a connection. One that is still there at the end goes back to the pool.
pub(crate) struct Lease {
    server: Server,
    thread: ThreadId,
    pub connection: Option<Connection>,
}

impl Server {
    pub(crate) fn new(url: &str) -> Result<Self> {
        let wrong =
            |cause| Error::source_fault(format_args!("the PostgreSQL address is wrong: {cause}"));
        let address = Address::parse(url, &|name| std::env::var(name).ok()).map_err(wrong)?;
        Ok(Self(Arc::new(Shared {
            tls: Tls::new(&address).map_err(wrong)?,
            address,
            pool: Mutex::default(),
            freed: Condvar::new(),
            strings: OnceLock::new(),
            definitions: Mutex::default(),
        })))
    }

    pub(crate) fn strings(&self) -> Strings {
        self.0.strings.get().copied().unwrap_or_default()
    }

    pub(crate) fn set_strings(&self, strings: Strings) {
        self.0.strings.get_or_init(|| strings);
    }

    pub(crate) fn definition(&self, table: &Table) -> Option<Arc<Definition>> {
        lock(&self.0.definitions).get(table.name()).cloned()
    }

    pub(crate) fn remember(&self, table: &Table, definition: Definition) {
        lock(&self.0.definitions).insert(table.name().to_owned(), Arc::new(definition));
    }

    /// A connection in a new transaction. One that `is_brief` does not wait for others to end.
    pub(crate) fn begin(
        &self,
        cancellation: Option<&Cancellation>,
        is_brief: bool,
    ) -> Result<Lease, Fault> {
        let (mut lease, Shared { address, tls, .. }) =
            (self.lease(cancellation, is_brief)?, &*self.0);
        let begin = |connection: Connection| {
            let begun = connection.run(BEGIN.to_owned(), Some(address.timeout), cancellation);
            begun.map(|_| connection)
        };
        // One that was idle may have been closed since, as by a restart.
        let idle = lock(&self.0.pool).idle.pop();
        lease.connection = Some(match idle.map(begin) {
            Some(Ok(connection)) => connection,
            Some(Err(Fault::Cancelled)) => return Err(Fault::Cancelled),
            _ => begin(Connection::open(address, tls, cancellation)?)?,
        });
        Ok(lease)
    }

    fn lease(&self, cancellation: Option<&Cancellation>, is_brief: bool) -> Result<Lease, Fault> {
        let (start, most, mut pool) = (
            Instant::now(),
            self.0.address.max_connections,
            lock(&self.0.pool),
        );
        // A thread with many open results, as a served client is, must leave the others some.
        let (thread, share) = (thread::current().id(), (most / 4).max(2));
        if !is_brief && pool.leased.iter().filter(|&&own| own == thread).count() >= share {
            let cause = format!(
                "{share} unfinished queries of this session hold its share of the connections"
            );
            return Err(Fault::Connection(cause));
        }
        while !is_brief && pool.leased.len() >= most {
            if cancellation.is_some_and(Cancellation::is_cancelled) {
                return Err(Fault::Cancelled);
            } else if start.elapsed() > MAX_WAIT {
                let cause = format!(
                    "other queries hold all {most} connections; raise max_connections in the address"
                );
                return Err(Fault::Connection(cause));
            }
            pool = self
                .0
                .freed
                .wait_timeout(pool, POLL)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
        }
        pool.leased.push(thread);
        Ok(Lease {
            thread,
            server: self.clone(),
            connection: None,
        })
    }

    pub(crate) fn fault(&self, cause: impl fmt::Display) -> Error {
        Error::source_fault(format_args!("PostgreSQL at {self}: {cause}"))
    }

    /// What an expression would fail with here is the same kind of error when it fails there.
    pub(crate) fn error(&self, fault: Fault) -> Error {
        match fault {
            Fault::Cancelled => Error::Cancelled,
            Fault::Connection(cause) => self.fault(cause),
            Fault::Statement(code, message) => match &*code {
                "22012" => EvalError::DivisionByZero.into(),
                "21000" => Error::SecondRow,
                "22003" if let Some(own) = crate::types::overflowed(&message) => {
                    EvalError::Overflow(own).into()
                }
                _ if code.starts_with("22") => EvalError::other(message).into(),
                _ => self.fault(format_args!("{message} (SQLSTATE {code})")),
            },
        }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut pool = lock(&self.server.0.pool);
        if let Some(at) = pool.leased.iter().position(|&own| own == self.thread) {
            pool.leased.swap_remove(at);
        }
        let has_room = pool.idle.len() + pool.leased.len() < self.server.0.address.max_connections;
        if let Some(connection) = self.connection.take().filter(|_| has_room) {
            connection.send("ROLLBACK".to_owned());
            pool.idle.push(connection);
        }
        self.server.0.freed.notify_one();
    }
}

impl PartialEq for Server {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Server {}

impl Hash for Server {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.address.database.hash(state);
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.address.fmt(f)
    }
}

/// Plans show this for each operator, so it is short.
impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.address.database)
    }
}
