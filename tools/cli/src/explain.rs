//! `ruleplan explain`.

mod as_sql;
mod debug;
mod misestimate;
mod report;
mod view_question;

use std::io::{self, Write};

use clap::ValueEnum;
use planner_runtime::{Driver, RunOptions};

use crate::planning::{Options, Planned, Session};
use crate::{CommandLine, Failure};
use as_sql::{DialectName, as_sql};
use debug::Watchers;
use misestimate::Misestimate;
use report::Report;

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
    let top_down = match args.debug.why_not {
        // Bounds would leave a losing plan without a cost.
        Some(_) => Driver::TopDownUnbounded,
        None => Driver::TopDown,
    };
    let mut session = args.options.bind(setup, top_down)?;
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
        Format::Sql => writeln!(
            out,
            "{};",
            as_sql(&session.cx, &planned.query, args.dialect)?
        ),
    }?)
}
