//! `SELECT STREAM` in `query` and `explain`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use planner_runtime::{Cx, Plan, PlannerBuilder};
use ruleplan_engine::{Database, Execution, Stream};
use ruleplan_streams::{CsvRows, Error, EventTime, Span, Streams, late_rows, stream_table};
use rules::Query;
use rules::catalog::{Catalog, Relation, Table};
use rules::scalar::{DataType, Value};

use crate::Failure;
use crate::catalog::CatalogOptions;

#[derive(clap::Args)]
#[group(id = "stream_options")]
pub(crate) struct Options {
    /// Read this table as a stream, from FILE or its own file; - is standard input
    #[arg(long = "stream", value_name = "TABLE[=FILE]")]
    streams: Vec<String>,
    /// The time of a stream's rows [default: its only TIMESTAMP column]
    #[arg(long, value_name = "[TABLE.]COLUMN", requires = "streams")]
    event_time: Vec<String>,
    /// How far a row may be behind the latest one, such as '5 seconds' [default: not at all]
    #[arg(long, value_name = "INTERVAL", value_parser = lateness, requires = "streams")]
    lateness: Option<Span>,
    /// Wait for more rows at the end of a stream's file
    #[arg(long, requires = "streams")]
    follow: bool,
}

fn lateness(text: &str) -> Result<Span, &'static str> {
    let span = match Value::parse(text, DataType::Interval) {
        Ok(Value::Interval(interval)) => Span::of(interval),
        _ => None,
    };
    span.ok_or("expected an interval such as '5 seconds', which is not negative and has no months")
}

impl Options {
    pub(crate) fn extend_planner(&self, planner: PlannerBuilder) -> PlannerBuilder {
        match self.streams.is_empty() {
            true => planner,
            false => ruleplan_streams::extend_planner(planner),
        }
    }

    /// Binds a query of the streams. If there are none, `plain` does.
    pub(crate) fn bind(
        &self,
        cx: &Cx,
        (catalog, database): (&CatalogOptions, &Database),
        (origin, sql): (&str, &str),
        plain: impl FnOnce() -> Result<Query, Failure>,
    ) -> Result<Query, Failure> {
        if self.streams.is_empty() {
            return plain().map_err(|failure| match ruleplan_streams::says_stream(sql) {
                true => {
                    Failure::input("SELECT STREAM needs a stream: name one with --stream TABLE")
                }
                false => failure,
            });
        }
        let readers = self.streams.iter().filter(|own| own.ends_with("=-"));
        if readers.count() + usize::from(origin == "standard input") > 1 {
            return Err(Failure::Usage(
                "standard input can hold only one stream, or else the query".to_owned(),
            ));
        }
        let mut streams = Streams::new(database);
        for stream in &self.streams {
            streams = streams.with_stream(self.stream(stream, catalog, database)?);
        }
        ruleplan_streams::bind(cx, &streams, sql).map_err(|error| match error {
            Error::Sql { error, text, .. } => Failure::input(error.render(origin, &text)),
            other => Failure::input(other),
        })
    }

    fn stream(
        &self,
        option: &str,
        catalog: &CatalogOptions,
        database: &Database,
    ) -> Result<Table, Failure> {
        let (name, file) = option
            .split_once('=')
            .map_or((option, None), |it| (it.0, Some(it.1)));
        let table = definition(&catalog.location, database, name)?;
        let mut rows = match file {
            Some("-") => CsvRows::standard_input(),
            Some(path) => CsvRows::file(path),
            None => CsvRows::file(own_file(&catalog.location, table.name())?),
        };
        if self.follow {
            rows = rows.following();
        }
        let rows = catalog
            .null
            .as_deref()
            .into_iter()
            .fold(rows, CsvRows::null_marker);
        let (time, lateness) = (self.event_time(&table)?, self.lateness.unwrap_or_default());
        stream_table(&table, time, lateness, move |own| rows.open(own)).map_err(Failure::input)
    }

    fn event_time<'a>(&'a self, table: &'a Table) -> Result<&'a str, Failure> {
        let qualified = self.event_time.iter().filter_map(|own| own.split_once('.'));
        let mut named = qualified.filter(|own| own.0.eq_ignore_ascii_case(table.name()));
        let bare = || self.event_time.iter().filter(|own| !own.contains('.'));
        let bare = bare()
            .find(|own| table.position(own).is_some())
            .or(bare().next());
        if let Some(name) = named.next().map(|own| own.1).or(bare.map(String::as_str)) {
            return Ok(name);
        }
        let mut times = table
            .columns()
            .iter()
            .filter(|it| it.data_type == DataType::Timestamp);
        match (times.next(), times.next()) {
            (Some(only), None) => Ok(&only.name),
            (None, _) => Err(Failure::input(format_args!(
                "the stream {table} has no TIMESTAMP column for its event time"
            ))),
            _ => Err(Failure::Usage(format!(
                "the stream {table} has several TIMESTAMP columns; choose one with --event-time"
            ))),
        }
    }
}

/// The folder of a catalog's files.
fn folder(location: &Path) -> &Path {
    let parent = location.parent().filter(|_| !location.is_dir());
    parent.unwrap_or(location)
}

/// A database would read the whole table to measure it, so a `schema.sql` is asked first.
fn definition(location: &Path, database: &Database, name: &str) -> Result<Table, Failure> {
    let script = match location.extension().is_some_and(|own| own == "sql") {
        true => location.to_owned(),
        false => location.join("schema.sql"),
    };
    let text = std::fs::read_to_string(script).unwrap_or_default();
    let declared = ruleplan_sql::read_schema_with(&text, database.functions());
    if let Some(table) = declared.as_ref().ok().and_then(|own| own.table(name)) {
        return Ok(table.clone());
    }
    let path: Vec<_> = name.split('.').collect();
    match database.relation(&path).map_err(Failure::input)? {
        Some(Relation::Table(table)) => Ok(table),
        _ => Err(Failure::input(format_args!(
            "--stream {name}: the catalog has no such table; declare its columns in a schema.sql"
        ))),
    }
}

fn own_file(location: &Path, table: &str) -> Result<PathBuf, Failure> {
    let folders = [folder(location).join("data"), folder(location).join(".")];
    let entries = folders.iter().flat_map(|own| own.read_dir()).flatten();
    let mut files = entries.flatten().map(|entry| entry.path());
    let is_own = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default();
        ["csv", "tsv"]
            .iter()
            .any(|it| name.eq_ignore_ascii_case(format!("{table}.{it}")))
    };
    files.find(is_own).ok_or_else(|| {
        Failure::input(format_args!(
            "the stream {table} has no file {table}.csv; write --stream {table}=FILE, or \
             --stream {table}=- for standard input"
        ))
    })
}

pub(crate) fn reads_stream(cx: &Cx, plan: Plan) -> bool {
    let mut nodes = cx.post_order(plan).into_iter();
    nodes.any(|node| cx.ask(node.plan(), EventTime).is_some())
}

/// The same rows, which tell of late ones as they go, and a writer that holds nothing back.
pub(crate) fn live<'a>(
    execution: &Execution<'a>,
    mut rows: Stream<'a>,
    out: impl Write,
) -> (Stream<'a>, impl Write) {
    let layout = rows.layout().clone();
    let mut late = LateRows {
        execution: execution.clone(),
        told: 0,
    };
    let telling = std::iter::from_fn(move || {
        let row = rows.next()?;
        // A stream may never end, and may have a late row for each good one.
        late.tell_above(late.told.saturating_mul(10), " so far");
        Some(row)
    });
    (Stream::new(layout, telling), Unbuffered(out))
}

struct LateRows<'a> {
    execution: Execution<'a>,
    told: u64,
}

impl LateRows<'_> {
    fn tell_above(&mut self, least: u64, when: &str) {
        let count = late_rows(&self.execution);
        if count > least {
            self.told = count;
            let rows = if count == 1 { "row" } else { "rows" };
            writeln!(io::stderr(), "warning: {count} late {rows} dropped{when}").ok();
        }
    }
}

impl Drop for LateRows<'_> {
    fn drop(&mut self) {
        self.tell_above(0, " in all");
    }
}

struct Unbuffered<W>(W);

impl<W: Write> Write for Unbuffered<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn write_fmt(&mut self, text: std::fmt::Arguments<'_>) -> io::Result<()> {
        self.0.write_fmt(text).and_then(|()| self.0.flush())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
