//! What one client may take of the server.

use std::time::Duration;

/// The time from connecting to being logged in.
pub(crate) const LOGIN_TIME: Duration = Duration::from_secs(10);
/// How long a client may stop reading, if a statement's time is shorter than this.
pub(crate) const MIN_WRITE_TIME: Duration = Duration::from_secs(10);
/// Connections that have not logged in yet. One more closes the oldest.
pub(crate) const MAX_LOGINS: usize = 256;
/// The size of a message before the login.
pub(crate) const MAX_LOGIN_MESSAGE: usize = 10_000;
/// The prepared statements of one session.
pub(crate) const MAX_STATEMENTS: usize = 10_000;
/// The texts of one session's prepared statements, in messages of the greatest size.
pub(crate) const MAX_STATEMENT_MESSAGES: usize = 4;
/// The portals and cursors of one session.
pub(crate) const MAX_PORTALS: usize = 100;
/// The savepoints of one transaction.
pub(crate) const MAX_SAVEPOINTS: usize = 1000;
/// The name of a savepoint.
pub(crate) const MAX_NAME_BYTES: usize = 1000;

/// The limits of a [`Server`](crate::Server). A time of zero is no limit.
#[derive(Clone, Debug)]
#[must_use]
pub struct Limits {
    pub(crate) connections: usize,
    pub(crate) message_bytes: usize,
    pub(crate) memory_bytes: usize,
    pub(crate) statement_time: Duration,
    pub(crate) idle_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            connections: 200,
            message_bytes: 4 << 20,
            memory_bytes: 512 << 20,
            statement_time: Duration::from_secs(300),
            idle_time: Duration::from_secs(3600),
        }
    }
}

impl Limits {
    /// Sets how many clients may be logged in at once. The default is 200.
    pub fn connections(self, connections: usize) -> Self {
        Self {
            connections,
            ..self
        }
    }

    /// Sets the size of a client's message, such as a statement or its values. The default is 4 MiB.
    pub fn message_bytes(self, message_bytes: usize) -> Self {
        Self {
            message_bytes,
            ..self
        }
    }

    /// Sets the memory for the rows that a query holds, as to sort them. The default is 512 MiB.
    pub fn memory_bytes(self, memory_bytes: usize) -> Self {
        Self {
            memory_bytes,
            ..self
        }
    }

    /// Sets the time to plan a statement, run it and send its rows. The default is five minutes. A
    /// client can set itself a shorter one.
    pub fn statement_time(self, statement_time: Duration) -> Self {
        Self {
            statement_time,
            ..self
        }
    }

    /// Sets how long a session may wait for a client's next message. The default is an hour.
    pub fn idle_time(self, idle_time: Duration) -> Self {
        Self { idle_time, ..self }
    }
}

/// The shorter of two limits, of which zero is none.
pub(crate) fn shorter(a: Duration, b: Duration) -> Duration {
    match a.is_zero() || b.is_zero() {
        true => a.max(b),
        false => a.min(b),
    }
}
