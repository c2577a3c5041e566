//! The queries of a folder, from the bound plan to the physical one.

use std::path::{Path, PathBuf};

use planner_runtime::Planner;
use ruleplan_engine::Database;

use crate::measure::{Measured, Options, report};
use crate::{Result, extra_rules, extra_views};

#[derive(clap::Args)]
pub struct Args {
    /// Holds schema.sql, stats.json and queries/*.sql.
    folder: PathBuf,
    /// A glob on the names of the queries.
    #[arg(long, default_value = "*")]
    only: glob::Pattern,
    /// Uses the top-down driver, which is the default.
    #[arg(long)]
    top_down: bool,
    /// Times each query again with this many more rules, for an operator that it does not have.
    #[arg(long, value_name = "COUNT")]
    extra_rules: Option<u16>,
    /// Times each query again with this many materialized views over its tables, which do not apply.
    #[arg(long, value_name = "COUNT", conflicts_with = "extra_rules")]
    extra_views: Option<usize>,
    #[command(flatten)]
    options: Options,
}

pub fn run(args: &Args) -> Result<()> {
    let database = Database::open(&args.folder)?;
    let planner = args.options.build(database.planner()?)?;
    let enlarged = args.extra_rules.map(|count| {
        let enlarge = |program| extra_rules::add(program, count.into());
        args.options.build(database.planner()?.program(enlarge))
    });
    let with_views = args.extra_views.map(|count| {
        let views = extra_views::make(&database, count)?;
        args.options.build(views.add_to(database.planner()?))
    });
    let enlarged = enlarged.map(|planner| ("ms_with_extra_rules", planner));
    let enlarged = enlarged.or(with_views.map(|planner| ("ms_with_extra_views", planner)));
    let enlarged = enlarged
        .map(|(key, planner)| planner.map(|planner| (key, planner)))
        .transpose()?;
    let folder = args.folder.join("queries");
    let entries = folder
        .read_dir()
        .map_err(|error| format!("{}: {error}", folder.display()))?;
    let mut files = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    files.retain(|file| {
        file.extension().is_some_and(|extension| extension == "sql")
            && args.only.matches(&stem(file))
    });
    files.sort();
    if files.is_empty() {
        return Err(format!("no query matches {}/{}.sql", folder.display(), args.only).into());
    }
    let workload = stem(&args.folder.canonicalize()?);
    files.iter().try_for_each(|file| {
        let measured = measure(args, &database, &planner, file).and_then(|mut measured| {
            if let Some((key, enlarged)) = &enlarged {
                measured.extra[key] = measure(args, &database, enlarged, file)?.ms.into();
            }
            Ok(measured)
        });
        report(&workload, &stem(file), measured)
    })
}

fn stem(path: &Path) -> String {
    path.file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

fn measure(args: &Args, database: &Database, planner: &Planner, file: &Path) -> Result<Measured> {
    let sql = std::fs::read_to_string(file)?;
    let mut measured = args.options.measure(planner, |cx| {
        let query = ruleplan_sql::bind(cx, database, &sql)?;
        Ok((query.plan, query.required_traits(cx)))
    })?;
    measured.extra["cost"] = measured.outcome.cost(&measured.cx).value().into();
    measured.extra["pairs"] = rules::joins::reached_pairs(&measured.cx).into();
    Ok(measured)
}
