//! Opens a SQLite file that may be on read-only storage, or have collations of its own program.

use std::cell::Cell;
use std::cmp::Ordering;
use std::path::Path;

use rusqlite::{Connection, ErrorCode, OpenFlags, ffi};

thread_local! {
    /// The unknown collation by which this thread's connection has compared strings.
    static USED_COLLATION: Cell<Option<String>> = const { Cell::new(None) };
}

/// Runs `work` on a new connection.
pub(super) fn with<T>(
    path: &Path,
    work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
) -> rusqlite::Result<T> {
    let connection = open(path)?;
    connection.collation_needed(add_stand_in)?;
    let result = work(&connection);
    check_collations().and(result)
}

fn open(path: &Path) -> rusqlite::Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(path, flags)?;
    let probe = connection.pragma_query_value(None, "schema_version", |_| Ok(()));
    let code = probe
        .as_ref()
        .err()
        .and_then(rusqlite::Error::sqlite_error_code);
    if !matches!(code, Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)) {
        return probe.map(|()| connection);
    }
    // A reader in WAL mode has to create files beside the database. Without a log, the database
    // itself is complete, and can be read as one that never changes.
    for suffix in ["-wal", "-journal"] {
        let mut log = path.as_os_str().to_owned();
        log.push(suffix);
        if Path::new(&log).metadata().is_ok_and(|log| log.len() > 0) {
            return Err(failure(format!(
                "changes wait in {}, and SQLite has to write in order to read them; copy both files \
                 to a folder where it can, and open the copy once in sqlite3",
                log.display()
            )));
        }
    }
    let bytes = path.as_os_str().as_encoded_bytes().iter();
    let escaped: String = bytes.map(|byte| format!("%{byte:02x}")).collect();
    let uri = format!("file:{escaped}?immutable=1");
    Connection::open_with_flags(uri, flags | OpenFlags::SQLITE_OPEN_URI)
}

/// SQLite wants a collation for every statement that comes near it, but few of ours compare by one.
fn add_stand_in(connection: &Connection, name: &str) -> rusqlite::Result<()> {
    let own_name = name.to_owned();
    connection.create_collation(name, move |_, _| {
        USED_COLLATION.set(Some(own_name.clone()));
        Ordering::Less
    })
}

/// Fails if a stand-in has been used, as the rows since then may be wrong.
pub(super) fn check_collations() -> rusqlite::Result<()> {
    USED_COLLATION.take().map_or(Ok(()), |name| {
        Err(failure(format!(
            "this needs the collation {name}, which only the program that made the file has"
        )))
    })
}

fn failure(message: String) -> rusqlite::Error {
    rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_ERROR), Some(message))
}
