//! `SELECT STREAM` in `query` and `explain`.

use std::path::PathBuf;

use planner_runtime::{Cx, PlannerBuilder};
use ruleplan_engine::{Database, attached_source};
use ruleplan_streams::{CsvRows, Error, Span, Streams, says_stream, stream_table};
use rules::Query;
use rules::catalog::{Relation, Table};
use rules::scalar::{DataType, Value};

use crate::Failure;
use crate::catalog::CatalogOptions;
use crate::planning::{STANDARD_INPUT, Sql};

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
        Ok(Value::Interval(interval)) => Span::from_interval(interval),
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

    /// Binds a query of the streams, or a plain statement if there are none.
    pub(crate) fn bind(
        &self,
        cx: &Cx,
        catalog: &CatalogOptions,
        database: &Database,
        sql: &Sql,
    ) -> Result<Query, Failure> {
        if self.streams.is_empty() {
            return sql
                .bind(cx, database)
                .map_err(|failure| match says_stream(&sql.text) {
                    true => {
                        Failure::input("SELECT STREAM needs a stream: name one with --stream TABLE")
                    }
                    false => failure,
                });
        }
        let readers = self.streams.iter().filter(|own| own.ends_with("=-"));
        if readers.count() + usize::from(sql.origin == STANDARD_INPUT) > 1 {
            return Err(Failure::Usage(
                "standard input can hold only one stream, or else the query".to_owned(),
            ));
        }
        let mut streams = Streams::new(database);
        for stream in &self.streams {
            streams = streams.with_stream(self.stream(stream, catalog, database)?);
        }
        ruleplan_streams::bind(cx, &streams, &sql.text).map_err(|error| match error {
            Error::Sql(error) => sql.failure(&error),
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
        let path: Vec<_> = name.split('.').collect();
        let Some(Relation::Table(table)) = database.definition(&path)? else {
            return Err(Failure::input(format_args!(
                "--stream {name}: the catalog has no such table; declare its columns in a schema.sql"
            )));
        };
        let mut rows = match file {
            Some("-") => CsvRows::standard_input(),
            Some(path) => CsvRows::file(path),
            None => CsvRows::file(own_file(&table)?),
        };
        if self.follow {
            rows = rows.following();
        }
        let rows = catalog
            .null
            .as_deref()
            .into_iter()
            .fold(rows, CsvRows::with_null_marker);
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

fn own_file(table: &Table) -> Result<PathBuf, Failure> {
    let holds_rows = |path: &PathBuf| {
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        extension == "csv" || extension == "tsv"
    };
    let (file, table) = (attached_source(table)?.file_of(table), table.name());
    file.filter(holds_rows).ok_or_else(|| {
        Failure::input(format_args!(
            "the stream {table} has no file {table}.csv; write --stream {table}=FILE, or \
             --stream {table}=- for standard input"
        ))
    })
}
