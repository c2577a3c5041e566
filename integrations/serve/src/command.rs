//! Splits a client's text into statements, and reads those that are the session's own. Queries and
//! writes stay text, for the planner.

mod words;

use crate::fault::{Fault, Result};
use words::Words;

/// One statement of a client's text.
pub(crate) struct Statement {
    pub command: Command,
    /// The query or the write, if the command has one.
    pub sql: String,
    /// How many characters of the client's text are before `sql`.
    pub offset: usize,
}

/// A setting and its new value, which is `None` for the default.
pub(crate) type Assignment = (String, Option<String>);

/// A name that is `None` stands for `ALL`.
pub(crate) enum Command {
    Empty,
    /// A query or a write.
    Run,
    Explain {
        analyzes: bool,
        shows_costs: bool,
    },
    Set {
        assignments: Vec<Assignment>,
        is_local: bool,
    },
    Reset(Option<String>),
    Show(Option<String>),
    Begin(Vec<Assignment>),
    Commit,
    Rollback,
    Savepoint(String),
    Release(String),
    RollbackTo(String),
    Declare {
        name: String,
        is_held: bool,
    },
    Fetch {
        name: String,
        count: Option<u64>,
        is_move: bool,
    },
    Close(Option<String>),
    Deallocate(Option<String>),
    DiscardAll,
}

/// PostgreSQL's other statements, by their first word.
const UNSUPPORTED: &str = "alter analyze call checkpoint cluster comment copy create do drop execute \
    grant import listen load lock notify prepare reassign refresh reindex revoke security truncate \
    unlisten vacuum";

/// The statements of `text`, of which there is always one.
pub(crate) fn split(text: &str) -> Result<Vec<Statement>> {
    let mut statements = Vec::new();
    for mut words in words::split(text)? {
        let command = command(&mut words)?;
        let (sql, offset) = match command {
            Command::Run | Command::Explain { .. } | Command::Declare { .. } => words.rest()?,
            _ => words.end().map(|()| ("", 0))?,
        };
        statements.push(Statement {
            command,
            sql: sql.to_owned(),
            offset,
        });
    }
    if statements.is_empty() {
        statements.push(Statement {
            command: Command::Empty,
            sql: String::new(),
            offset: 0,
        });
    }
    Ok(statements)
}

fn command(words: &mut Words<'_>) -> Result<Command> {
    if let Some(word) = words.take_any(UNSUPPORTED.split(' ')) {
        return Err(Fault::unsupported(word.to_uppercase()));
    }
    let own = "explain set reset show begin start commit end rollback abort savepoint release declare \
        fetch move close deallocate discard";
    let Some(first) = words.take_any(own.split(' ')) else {
        return Ok(Command::Run);
    };
    Ok(match first {
        "explain" => explain(words)?,
        "set" => set(words)?,
        "reset" => Command::Reset(words.unless_all(setting_name)?),
        "show" => Command::Show(words.unless_all(setting_name)?),
        "begin" | "start" => {
            words.take_any(["work", "transaction"]);
            Command::Begin(transaction_modes(words, "transaction")?)
        }
        "commit" | "end" | "rollback" | "abort" => {
            words.take_any(["work", "transaction"]);
            words.take("and no chain");
            if let Some(what) = words.take_any(["and chain", "prepared"]) {
                return Err(Fault::unsupported(format!("{first} {what}").to_uppercase()));
            }
            match first {
                "commit" | "end" => Command::Commit,
                _ if words.take_any(["to savepoint", "to"]).is_some() => {
                    Command::RollbackTo(words.name()?)
                }
                _ => Command::Rollback,
            }
        }
        "savepoint" => Command::Savepoint(words.name()?),
        "release" => {
            words.take("savepoint");
            Command::Release(words.name()?)
        }
        "declare" => declare(words)?,
        "fetch" | "move" => fetch(words, first == "move")?,
        "close" => Command::Close(words.unless_all(Words::name)?),
        "deallocate" => {
            words.take("prepare");
            Command::Deallocate(words.unless_all(Words::name)?)
        }
        _ if words.take("all") => Command::DiscardAll,
        _ => return Err(Fault::unsupported("DISCARD without ALL")),
    })
}

fn explain(words: &mut Words<'_>) -> Result<Command> {
    let (mut analyzes, mut shows_costs) = (false, true);
    if words.starts_options() {
        loop {
            let option = words.name()?;
            let value = words.value().map(|value| value.to_lowercase());
            let is_on = !matches!(value.as_deref(), Some("off" | "false" | "0"));
            match (&*option, value.as_deref()) {
                ("analyze" | "analyse", _) => analyzes = is_on,
                ("costs", _) => shows_costs = is_on,
                // These have nothing to add.
                ("format", Some("text"))
                | ("verbose" | "buffers" | "timing" | "settings" | "summary" | "wal", _) => {}
                (_, value) => {
                    let written = format!("{option} {}", value.unwrap_or_default()).to_uppercase();
                    return Err(Fault::unsupported(format!(
                        "EXPLAIN ({})",
                        written.trim_end()
                    )));
                }
            }
            if !words.take(",") {
                break;
            }
        }
        words.expect(")")?;
    } else {
        analyzes = words.take_any(["analyze", "analyse"]).is_some();
        words.take("verbose");
    }
    Ok(Command::Explain {
        analyzes,
        shows_costs,
    })
}

fn set(words: &mut Words<'_>) -> Result<Command> {
    if words.take("session characteristics as transaction") {
        let assignments = transaction_modes(words, "default_transaction")?;
        return Ok(Command::Set {
            assignments,
            is_local: false,
        });
    }
    if let Some(what) = words.take_any(["role", "session authorization", "constraints"]) {
        return Err(Fault::unsupported(format!("SET {}", what.to_uppercase())));
    }
    let is_local = words.take_any(["session", "local"]) == Some("local");
    if words.take("transaction") {
        let assignments = transaction_modes(words, "transaction")?;
        return Ok(Command::Set {
            assignments,
            is_local: true,
        });
    }
    let name = match words.take_any(["time zone", "names", "schema"]) {
        Some("names") => "client_encoding".to_owned(),
        Some("schema") => "search_path".to_owned(),
        Some(_) => "timezone".to_owned(),
        None => {
            let name = setting_name(words)?;
            words
                .take_any(["to", "="])
                .ok_or_else(|| words.unexpected())?;
            name
        }
    };
    let mut values = Vec::new();
    let is_default = words.take("default") || (name == "timezone" && words.take("local"));
    while !is_default && (values.is_empty() || words.take(",")) {
        let value = words.value().ok_or_else(|| words.unexpected())?;
        values.push(match &*name {
            "search_path" => crate::system::quoted(&value),
            _ => value,
        });
    }
    let assignments = vec![(name, (!is_default).then(|| values.join(", ")))];
    Ok(Command::Set {
        assignments,
        is_local,
    })
}

fn setting_name(words: &mut Words<'_>) -> Result<String> {
    let phrases = [
        ("time zone", "timezone"),
        ("transaction isolation level", "transaction_isolation"),
        ("session authorization", "session_authorization"),
    ];
    if let Some((_, name)) = phrases.iter().find(|(phrase, _)| words.take(phrase)) {
        return Ok((*name).to_owned());
    }
    let mut name = words.name()?;
    while words.take(".") {
        name.push('.');
        name += &words.name()?;
    }
    Ok(name)
}

/// `ISOLATION LEVEL ...` and `READ ONLY`, as the settings whose names start with `prefix`.
fn transaction_modes(words: &mut Words<'_>, prefix: &str) -> Result<Vec<Assignment>> {
    let mut modes = Vec::new();
    loop {
        let (name, value) = match words.take_any(["isolation level", "read only", "read write"]) {
            Some("read only") => ("read_only", "on"),
            Some("read write") => ("read_only", "off"),
            Some(_) => {
                let levels = [
                    "read committed",
                    "read uncommitted",
                    "repeatable read",
                    "serializable",
                ];
                (
                    "isolation",
                    words.take_any(levels).ok_or_else(|| words.unexpected())?,
                )
            }
            // It matters only to a serializable transaction.
            None if words
                .take_any(["deferrable", "not deferrable", ","])
                .is_some() =>
            {
                continue;
            }
            None => return Ok(modes),
        };
        modes.push((format!("{prefix}_{name}"), Some(value.to_owned())));
    }
}

fn declare(words: &mut Words<'_>) -> Result<Command> {
    let name = words.name()?;
    if let Some(kind) = words.take_any(["binary", "scroll"]) {
        return Err(Fault::unsupported(format!(
            "a {} cursor",
            kind.to_uppercase()
        )));
    }
    words.take("no scroll");
    words.expect("cursor")?;
    let is_held = words.take_any(["with hold", "without hold"]) == Some("with hold");
    words.expect("for")?;
    Ok(Command::Declare { name, is_held })
}

fn fetch(words: &mut Words<'_>, is_move: bool) -> Result<Command> {
    let backward = [
        "prior", "first", "last", "absolute", "relative", "backward", "-",
    ];
    words.take_any(["forward", "next"]);
    if words.take_any(backward).is_some() {
        return Err(Fault::unsupported("moving a cursor other than forward"));
    }
    let count = words.unless_all(|words| Ok(words.count().unwrap_or(1)))?;
    words.take_any(["from", "in"]);
    Ok(Command::Fetch {
        name: words.name()?,
        count,
        is_move,
    })
}
