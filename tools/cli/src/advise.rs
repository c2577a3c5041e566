//! `ruleplan advise`.

mod store;

use std::io::Write;
use std::path::{Path, PathBuf};

use bytesize::ByteSize;
use clap::ValueEnum;
use ruleplan_engine::Database;
use ruleplan_sql::generate::{Postgres, SqlWriter};
use rules::views::{Advice, Advisor, Proposal};
use serde_json::json;

use crate::catalog::{CatalogOptions, print_warnings};
use crate::failure::warn;
use crate::{CommandLine, Failure};

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    /// A CREATE MATERIALIZED VIEW statement for each
    Text,
    /// The views, and the cost of each query without and with them
    Json,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    catalog: CatalogOptions,
    /// A folder with one query in each .sql file
    queries: PathBuf,
    /// The most that the views may take up together, such as 500kB or 2GB
    #[arg(long, value_name = "SIZE")]
    budget: ByteSize,
    /// Compute the views into this new folder, with a model.json that adds them to the catalog
    #[arg(long, value_name = "FOLDER")]
    write: Option<PathBuf>,
    /// How to print the advice
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

/// A proposal, with a name and in SQL.
struct View<'a> {
    name: String,
    sql: String,
    proposal: &'a Proposal,
}

pub(crate) fn run(args: &Args, setup: &CommandLine, out: &mut impl Write) -> Result<(), Failure> {
    if let Some(folder) = args.write.as_ref().filter(|folder| !store::is_free(folder)) {
        let shown = folder.display();
        return Err(Failure::Usage(format!(
            "--write needs a new or empty folder, which {shown} is not"
        )));
    }
    let database = setup.extend_database(args.catalog.open()?);
    let mut advisor =
        Advisor::new(setup.extend_planner(database.planner()?)).map_err(Failure::input)?;
    let names = add_queries(&mut advisor, &database, &args.queries);
    print_warnings(&database);
    let names = names?;
    let advice = advisor
        .advise(args.budget.as_u64() as f64)
        .map_err(Failure::input)?;
    let views = named(&advice, &database)?;
    if let Some(folder) = &args.write {
        store::write(folder, &args.catalog, setup, &database, &views)?;
    }
    let readers = |view: &View| Vec::from_iter(view.proposal.queries.iter().map(|&at| &*names[at]));
    if let Format::Json = args.format {
        let views = views.iter().map(|view| {
            let Proposal { rows, bytes, .. } = view.proposal;
            json!({"name": view.name, "sql": view.sql, "rows": rows, "bytes": bytes.round(), "queries": readers(view)})
        });
        let costs = names.iter().zip(&advice.costs);
        let costs = costs.map(|(name, (without, with))| json!({"name": name, "cost": without, "cost_with_views": with}));
        let report =
            json!({"views": views.collect::<Vec<_>>(), "queries": costs.collect::<Vec<_>>()});
        return Ok(writeln!(out, "{report:#}")?);
    }
    for view in &views {
        // A file's name may have a line break, which would end the comment.
        let (rows, readers) = (
            view.proposal.rows,
            readers(view).join(", ").escape_debug().to_string(),
        );
        writeln!(
            out,
            "-- About {rows} rows and {}, for {readers}",
            size(view.proposal.bytes)
        )?;
        writeln!(
            out,
            "CREATE MATERIALIZED VIEW {} AS\n{};\n",
            view.name, view.sql
        )?;
    }
    Ok(writeln!(out, "-- {}", conclusion(&advice))?)
}

fn size(bytes: f64) -> String {
    ByteSize(bytes as u64).display().si().to_string()
}

fn conclusion(advice: &Advice) -> String {
    if advice.proposals.is_empty() {
        return "No summary within the budget makes these queries cheaper.".to_owned();
    }
    let (without, with) = advice
        .costs
        .iter()
        .fold((0.0, 0.0), |sum, own| (sum.0 + own.0, sum.1 + own.1));
    format!(
        "In all {}. {} of {} queries get cheaper, and their estimated total cost falls by {:.0}%.",
        size(advice.proposals.iter().map(|view| view.bytes).sum()),
        advice
            .costs
            .iter()
            .filter(|(without, with)| with < without)
            .count(),
        advice.costs.len(),
        100.0 * (1.0 - with / without),
    )
}

/// Returns their names. One that cannot be planned is left out, with a warning.
fn add_queries(
    advisor: &mut Advisor,
    database: &Database,
    folder: &Path,
) -> Result<Vec<String>, Failure> {
    let failed = |cause| Failure::at(folder.display(), cause);
    let entries = folder
        .read_dir()
        .map_err(failed)?
        .map(|entry| Ok(entry?.path()));
    let mut files = entries
        .collect::<std::io::Result<Vec<_>>>()
        .map_err(failed)?;
    files.retain(|file| {
        file.extension()
            .is_some_and(|own| own.eq_ignore_ascii_case("sql"))
    });
    files.sort();
    let mut names = Vec::new();
    for file in &files {
        let (origin, cx) = (file.display().to_string(), rules::new_cx());
        let mut add = || {
            let sql =
                std::fs::read_to_string(file).map_err(|cause| format!("{origin}: {cause}"))?;
            let sql = sql.trim_start_matches('\u{feff}');
            let query = ruleplan_sql::bind(&cx, database, sql)
                .map_err(|error| error.render(&origin, sql))?;
            advisor
                .add(&cx, &query)
                .map_err(|cause| format!("{origin}: {cause}"))
        };
        match add() {
            Ok(()) => names.extend(file.file_stem().map(|stem| stem.display().to_string())),
            Err(cause) => {
                let cause = cause.strip_prefix("error: ").unwrap_or(&cause);
                warn(format_args!("a query is left out: {}", cause.trim_end()));
            }
        }
    }
    match names.is_empty() {
        true => Err(Failure::input(format_args!(
            "{}: no .sql file here has a query that can be planned",
            folder.display()
        ))),
        false => Ok(names),
    }
}

fn named<'a>(advice: &'a Advice, database: &Database) -> Result<Vec<View<'a>>, Failure> {
    let taken = rules::catalog::Catalog::relation_names(database);
    let mut numbers = 1..;
    let view = |proposal: &'a Proposal| {
        let stem: String = proposal
            .fact_table
            .to_lowercase()
            .matches(|letter: char| letter.is_ascii_alphanumeric() || letter == '_')
            .collect();
        let mut names = numbers
            .by_ref()
            .map(|number| format!("summary_{number}_{stem}"));
        let name = names.find(|name| !taken.iter().any(|other| other.eq_ignore_ascii_case(name)));
        let cx = rules::new_cx();
        let query = proposal.definition.open(&cx).map_err(Failure::input)?;
        let statement = SqlWriter::new(&cx, &Postgres)
            .indented()
            .query(&query)
            .map_err(Failure::input)?;
        Ok(View {
            name: name.unwrap_or_default(),
            sql: statement.sql,
            proposal,
        })
    };
    advice.proposals.iter().map(view).collect()
}
