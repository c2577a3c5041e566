//! `ruleplan explain`.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};

use clap::ValueEnum;
use planner_runtime::{CumulativeCost, Cx, Driver, Plan, RunOptions};
use ruleplan_engine::ActualRows;
use ruleplan_sql::generate::{Dialect, DuckDb, Postgres, SqlWriter, Sqlite};
use rules::PlanText;
use rules::catalog::{Catalog, Relation, Table};
use rules::estimate::{RowCount, RowCountSource};
use rules::sharing::Spool;
use serde_json::json;

use crate::debug::{self, Watchers};
use crate::misestimate::Misestimate;
use crate::planning::{Options, Planned, Session};
use crate::{CommandLine, Failure};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// A tree, one operator a line
    Text,
    /// The plan, its cost and the rules that fired
    Json,
    /// The memo of the search, for Graphviz
    Dot,
    /// The plan as a query for another engine
    Sql,
}

#[derive(Clone, Copy, ValueEnum)]
enum DialectName {
    #[value(alias = "postgresql")]
    Postgres,
    Sqlite,
    Duckdb,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    options: Options,
    /// Run the query, and show each operator's actual rows
    #[arg(long)]
    analyze: bool,
    /// Say what each estimate of rows rests on
    #[arg(long)]
    sources: bool,
    /// How to print the plan
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The engine that --format sql is for [default: postgres]
    #[arg(long, value_enum, ignore_case = true)]
    dialect: Option<DialectName>,
    #[command(flatten)]
    debug: debug::Args,
}

pub(crate) fn run(args: &Args, setup: &CommandLine, out: &mut impl Write) -> Result<(), Failure> {
    let misfit = match args.format {
        Format::Sql if args.analyze || args.sources => {
            Some("SQL has no place for --analyze or --sources")
        }
        Format::Sql => None,
        _ => args.dialect.map(|_| "--dialect needs --format sql"),
    };
    if let Some(misfit) = misfit {
        return Err(Failure::Usage(misfit.to_owned()));
    }
    args.debug.check_output(&args.options)?;
    let mut session = match args.debug.why_not {
        // Bounds would leave a losing plan without a cost.
        Some(_) => args.options.bind_for(setup, Driver::TopDownUnbounded)?,
        None => args.options.bind(setup)?,
    };
    let mut watchers = Watchers::new(&args.debug, &session, args.format == Format::Dot)?;
    let planned = session.plan(match watchers.are_needed() {
        true => RunOptions::new().listener(&mut watchers),
        false => RunOptions::new(),
    });
    // A run that fails needs explaining most.
    let written =
        planned.and_then(|planned| write_plan(args, &session, &planned, &mut watchers, out));
    for report in watchers.finish(&session)? {
        match args.format {
            Format::Text => write!(out, "\n{report}")?,
            Format::Json | Format::Dot | Format::Sql => writeln!(io::stderr(), "{report}")?,
        }
    }
    written
}

fn write_plan(
    args: &Args,
    session: &Session,
    planned: &Planned,
    watchers: &mut Watchers<'_>,
    out: &mut impl Write,
) -> Result<(), Failure> {
    let analyze = || session.execution().analyze(&planned.query);
    let actual = args.analyze.then(analyze).transpose()?;
    if let Some(actual) = &actual {
        watchers.estimates = Misestimate::all(&session.cx, planned.query.plan, actual);
    }
    let report = Report {
        cx: &session.cx,
        planned,
        worst: Misestimate::worst(&watchers.estimates),
        actual,
        shows_sources: args.sources,
    };
    Ok(match args.format {
        Format::Text => report.write_text(out),
        Format::Json => report.write_json(out),
        Format::Dot => out.write_all(watchers.graph.as_deref().unwrap_or_default().as_bytes()),
        Format::Sql => writeln!(out, "{};", as_sql(args, session, planned)?),
    }?)
}

fn as_sql(args: &Args, session: &Session, planned: &Planned) -> Result<String, Failure> {
    let of_server = server_dialect(&session.cx, planned.query.plan);
    let dialect: &dyn Dialect = match args.dialect {
        None | Some(DialectName::Postgres) => of_server.as_deref().unwrap_or(&Postgres),
        Some(DialectName::Sqlite) => &Sqlite,
        Some(DialectName::Duckdb) => &DuckDb,
    };
    // A plan has a table's schema only where two tables would have one name without it.
    let names = session.database.relation_names();
    let name = |table: &Table| {
        let is_table = |name: &&String| {
            let path: Vec<_> = table.schema().into_iter().chain([name.as_str()]).collect();
            matches!(session.database.relation(&path), Ok(Some(Relation::Table(own))) if own == *table)
        };
        let ending = format!(".{}", table.name());
        let mut qualified = names.iter().filter(|name| name.ends_with(&ending));
        let full = qualified
            .find(is_table)
            .map_or(table.name(), String::as_str);
        let parts = table.schema().into_iter().chain(full.split('.'));
        Ok(parts
            .map(|part| dialect.identifier(part))
            .collect::<Vec<_>>()
            .join("."))
    };
    let writer = SqlWriter::new(&session.cx, dialect).with_table_names(&name);
    let statement = writer.indented().query(&planned.query);
    Ok(statement.map_err(Failure::input)?.sql)
}

/// The dialect of the one PostgreSQL server that has all the plan's tables, if one does.
#[cfg(feature = "postgres")]
fn server_dialect(cx: &Cx, plan: Plan) -> Option<Box<dyn Dialect + '_>> {
    let nodes = cx.post_order(plan).into_iter();
    let scans = nodes.filter_map(|node| node.get::<rules::algebra::Scan>());
    let mut sources = scans.map(|scan| {
        ruleplan_engine::source_of::<ruleplan_postgres::PostgresSource>(&scan.fields().table)
    });
    let first = sources.next()??;
    let is_alone = sources.all(|other| other.is_some_and(|other| std::ptr::eq(first, other)));
    is_alone.then(|| Box::new(first.dialect()) as _)
}

#[cfg(not(feature = "postgres"))]
fn server_dialect(_: &Cx, _: Plan) -> Option<Box<dyn Dialect>> {
    None
}

struct Report<'a> {
    cx: &'a Cx,
    planned: &'a Planned,
    actual: Option<ActualRows>,
    worst: Option<Misestimate>,
    shows_sources: bool,
}

impl Report<'_> {
    fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let mut text = PlanText::new(self.cx, self.planned.query.plan).with_estimates();
        if self.shows_sources {
            text = text.annotated(|plan| format!("from {}", self.cx.ask(plan, RowCountSource)));
        }
        if let Some(actual) = &self.actual {
            let count = actual.by_line(self.cx, self.planned.query.plan);
            text = text.annotated(move |plan| match count(plan) {
                Some(rows) => match self.worst.filter(|worst| worst.is_at(plan, rows)) {
                    Some(worst) => format!("actual rows={rows}, worst estimate: {worst}"),
                    None => format!("actual rows={rows}"),
                },
                None => "not run here".to_owned(),
            });
        }
        write!(out, "{text}")?;
        match self.planned.outcome.stop() {
            planner_runtime::Stop::Complete => Ok(()),
            stop => writeln!(out, "The search was cut short: {stop}."),
        }
    }

    fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        let Planned {
            query,
            outcome,
            time,
        } = self.planned;
        write!(out, r#"{{"plan":"#)?;
        self.write_node(out, query.plan, self.actual.clone(), &mut HashSet::new())?;
        let fired: BTreeMap<_, _> = outcome
            .rules_fired()
            .map(|(rule, count)| (rule.name(), count))
            .collect();
        let (cost, stop) = (
            number(outcome.cost(self.cx).value()),
            json!(outcome.stop().to_string()),
        );
        let milliseconds = time.as_secs_f64() * 1e3;
        writeln!(
            out,
            r#","cost":{cost},"stop":{stop},"planning_ms":{milliseconds:.3},"rules_fired":{}}}"#,
            json!(fired)
        )
    }

    /// Written piece by piece, because serde_json recurses on the depth of a value.
    fn write_node(
        &self,
        out: &mut impl Write,
        plan: Plan,
        actual: Option<ActualRows>,
        stored: &mut HashSet<Plan>,
    ) -> io::Result<()> {
        let (cx, node) = (self.cx, self.cx.original(plan));
        let (op, detail) = (json!(node.class().name()), json!(cx.describe(plan)));
        let (rows, cost) = (
            number(cx.ask(plan, RowCount)),
            number(cx.ask(plan, CumulativeCost).value()),
        );
        write!(
            out,
            r#"{{"op":{op},"detail":{detail},"rows":{rows},"cost":{cost},"#
        )?;
        if self.shows_sources {
            write!(
                out,
                r#""rows_from":{},"#,
                json!(cx.ask(plan, RowCountSource).to_string())
            )?;
        }
        if let Some(actual) = &actual {
            let rows = actual.rows().unwrap_or(0);
            write!(out, r#""actual_rows":{rows},"#)?;
            if self.worst.is_some_and(|worst| worst.is_at(plan, rows)) {
                write!(out, r#""worst_estimate":true,"#)?;
            }
        }
        // A stored input is shown at its first reader, and at the one that ran it.
        let has_run = |actual: &ActualRows| actual.input(0).rows().is_some();
        if node.get::<Spool>().is_some()
            && !stored.insert(node.inputs()[0].bare())
            && !actual.as_ref().is_some_and(has_run)
        {
            return write!(out, r#""repeats_input":true,"inputs":[]}}"#);
        }
        write!(out, r#""inputs":["#)?;
        for (at, &input) in node.inputs().iter().enumerate() {
            write!(out, "{}", if at == 0 { "" } else { "," })?;
            let actual = actual.as_ref().map(|actual| actual.input(at));
            cx.descend(|| self.write_node(out, input, actual, stored))?;
        }
        write!(out, "]}}")
    }
}

/// JSON has no infinity.
fn number(value: f64) -> serde_json::Value {
    json!(value.min(f64::MAX))
}
