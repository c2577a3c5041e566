//! Errors as a client gets them.

use std::fmt::Display;
use std::io;

use pgwire::error::PgWireError;
use ruleplan_engine::Error as EngineError;
use ruleplan_sql::PrepareError;
use rules::kept::KeepError;
use rules::scalar::EvalError;

pub(crate) type Result<T, E = Fault> = std::result::Result<T, E>;

/// The SQLSTATEs of PostgreSQL.
pub(crate) mod state {
    pub const WARNING: &str = "01000";
    pub const CONNECTION_FAILURE: &str = "08006";
    pub const PROTOCOL_VIOLATION: &str = "08P01";
    pub const UNSUPPORTED: &str = "0A000";
    pub const CARDINALITY: &str = "21000";
    pub const INVALID_ENCODING: &str = "22021";
    pub const INVALID_VALUE: &str = "22023";
    pub const INVALID_BINARY: &str = "22P03";
    pub const CONSTRAINT: &str = "23000";
    pub const ACTIVE_TRANSACTION: &str = "25001";
    pub const READ_ONLY: &str = "25006";
    pub const NO_TRANSACTION: &str = "25P01";
    pub const FAILED_TRANSACTION: &str = "25P02";
    pub const UNDEFINED_STATEMENT: &str = "26000";
    pub const NOT_AUTHORIZED: &str = "28000";
    pub const WRONG_PASSWORD: &str = "28P01";
    pub const UNDEFINED_CURSOR: &str = "34000";
    pub const UNDEFINED_SAVEPOINT: &str = "3B001";
    pub const SERIALIZATION: &str = "40001";
    pub const SYNTAX: &str = "42601";
    pub const UNDEFINED_OBJECT: &str = "42704";
    pub const UNDEFINED_PARAMETER: &str = "42P02";
    pub const DUPLICATE_CURSOR: &str = "42P03";
    pub const DUPLICATE_STATEMENT: &str = "42P05";
    pub const OUT_OF_MEMORY: &str = "53200";
    pub const TOO_MANY_CONNECTIONS: &str = "53300";
    pub const LIMIT_EXCEEDED: &str = "54000";
    pub const WRONG_STATE: &str = "55000";
    pub const FIXED_SETTING: &str = "55P02";
    pub const CANCELLED: &str = "57014";
    pub const SHUTDOWN: &str = "57P01";
    pub const IDLE_TIMEOUT: &str = "57P05";
    pub const SOURCE: &str = "58000";
    pub const INTERNAL: &str = "XX000";
}

/// An error or a warning.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fault {
    pub state: &'static str,
    pub message: String,
    pub hint: Option<String>,
    /// In characters of the client's text, from 1.
    pub position: Option<usize>,
    /// Whether it ends the connection.
    pub is_fatal: bool,
}

impl Fault {
    pub fn new(state: &'static str, message: impl Display) -> Self {
        Self {
            state,
            message: message.to_string(),
            hint: None,
            position: None,
            is_fatal: false,
        }
    }

    pub fn unsupported(what: impl Display) -> Self {
        Self::new(state::UNSUPPORTED, format!("{what} is not supported"))
    }

    pub fn protocol(message: impl Display) -> Self {
        Self::new(state::PROTOCOL_VIOLATION, message)
    }

    pub fn fatal(self) -> Self {
        Self {
            is_fatal: true,
            ..self
        }
    }

    pub fn with_hint(self, hint: impl Display) -> Self {
        let hint = Some(hint.to_string());
        Self { hint, ..self }
    }

    /// The failure to plan `sql`, which has `offset` characters of the client's text before it.
    pub fn of_planning(error: PrepareError, sql: &str, offset: usize) -> Self {
        match error {
            PrepareError::Sql(error) => Self {
                hint: error.help().map(str::to_owned),
                position: error.place().map(|(line, column)| {
                    let before = sql
                        .split_inclusive('\n')
                        .take(line.saturating_sub(1) as usize);
                    offset + before.flat_map(str::chars).count() + column as usize
                }),
                ..Self::new(error.sql_state(), error.message())
            },
            PrepareError::Values(error) => error.into(),
            PrepareError::Cancelled => EngineError::Cancelled.into(),
            other => Self::new(state::INTERNAL, other),
        }
    }

    /// The fields of an `ErrorResponse` or a `NoticeResponse`.
    pub fn fields(&self, severity: &str) -> Vec<(u8, String)> {
        let position = self.position.map(|position| position.to_string());
        let fields = [
            (b'S', Some(severity)),
            (b'V', Some(severity)),
            (b'C', Some(self.state)),
            (b'M', Some(&*self.message)),
            (b'H', self.hint.as_deref()),
            (b'P', position.as_deref()),
        ];
        let present = fields.into_iter();
        present
            .filter_map(|(code, text)| Some((code, excerpt(text?))))
            .collect()
    }
}

/// A message may quote a value of any size, and a zero byte would end its field.
fn excerpt(text: &str) -> String {
    const MAX_BYTES: usize = 4000;
    let (start, rest) = text.split_at(text.floor_char_boundary(MAX_BYTES));
    start.replace('\0', "\\0") + if rest.is_empty() { "" } else { "..." }
}

impl From<EvalError> for Fault {
    fn from(error: EvalError) -> Self {
        Self::new(error.sql_state(), error)
    }
}

impl From<EngineError> for Fault {
    fn from(error: EngineError) -> Self {
        let state = match &error {
            EngineError::Eval(cause) => cause.sql_state(),
            EngineError::SecondRow | EngineError::SecondChange => state::CARDINALITY,
            EngineError::ReadOnly(_) => state::READ_ONLY,
            EngineError::Constraint(_) => state::CONSTRAINT,
            EngineError::Conflict(_) => state::SERIALIZATION,
            EngineError::Source(_) => state::SOURCE,
            EngineError::Unsupported(_) => state::UNSUPPORTED,
            EngineError::Cancelled => state::CANCELLED,
            EngineError::MemoryLimit(_) => state::OUT_OF_MEMORY,
            _ => state::INTERNAL,
        };
        Self::new(state, error)
    }
}

impl From<KeepError> for Fault {
    fn from(error: KeepError) -> Self {
        Self::new(state::INTERNAL, error)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::new(state::CONNECTION_FAILURE, error).fatal()
    }
}

impl From<PgWireError> for Fault {
    fn from(error: PgWireError) -> Self {
        Self::protocol(error).fatal()
    }
}
