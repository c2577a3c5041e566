//! Generated queries that repeat one construct, to show how planning grows with their size.

use clap::ValueEnum;

use crate::Result;
use crate::measure::{Measured, Options, case_name, report};
use crate::sizes::Sizes;

const SCHEMA: &str = "
    CREATE TABLE t (id INTEGER PRIMARY KEY, a INTEGER, b INTEGER);
    CREATE INDEX t_by_a ON t (a);";

#[derive(Clone, Copy, ValueEnum)]
enum Shape {
    /// Correlated EXISTS on one indexed table.
    Exists,
    /// IN subqueries inside each other.
    NestedIn,
    /// WITH queries that each join the one before.
    JoinedCtes,
    /// UNION ALL and UNION in turn.
    Unions,
    /// WITH queries that are each the DISTINCT of a UNION ALL with the one before.
    DistinctUnions,
}

#[derive(clap::Args)]
pub struct Args {
    /// The construct to repeat.
    #[arg(long)]
    shape: Shape,
    /// How often, as in 200, 20-30 or 20,200.
    #[arg(long)]
    n: Sizes<100_000>,
    #[command(flatten)]
    options: Options,
}

fn query(shape: Shape, size: usize) -> String {
    let each = |part: &dyn Fn(usize) -> String| (1..=size).map(part).collect::<String>();
    let chain = |step: &dyn Fn(usize) -> String| {
        let steps = each(&|n| format!(", c{n} AS ({})", step(n - 1)));
        format!("WITH c0 AS (SELECT id, a FROM t){steps} SELECT * FROM c{size}")
    };
    match shape {
        Shape::Exists => {
            let test =
                |n| format!(" AND EXISTS (SELECT 1 FROM t s WHERE s.a = t.id AND s.b = {n})");
            format!("SELECT id FROM t WHERE TRUE{}", each(&test))
        }
        Shape::NestedIn => {
            let outer = "SELECT id FROM t WHERE a IN (".repeat(size);
            format!("{outer}SELECT id FROM t{}", ")".repeat(size))
        }
        Shape::JoinedCtes => {
            chain(&|n| format!("SELECT t.id, t.a FROM c{n} p JOIN t ON t.id = p.a"))
        }
        Shape::Unions => {
            let branch = |n| {
                format!(
                    " UNION {} SELECT a FROM t WHERE b = {n}",
                    ["", "ALL"][n % 2]
                )
            };
            format!("SELECT a FROM t{}", each(&branch))
        }
        Shape::DistinctUnions => chain(&|n| {
            format!(
                "SELECT DISTINCT * FROM (SELECT * FROM c{n} UNION ALL SELECT id, a FROM t WHERE b = {n}) u"
            )
        }),
    }
}

pub fn run(args: &Args) -> Result<()> {
    let schema = ruleplan_sql::read_schema(SCHEMA)?;
    let planner = args.options.build(rules::planner())?;
    args.n.iter().try_for_each(|size| {
        let sql = query(args.shape, size);
        let measured = args.options.measure(&planner, |cx| {
            let query = ruleplan_sql::bind(cx, &schema, &sql)?;
            Ok((query.plan, query.required_traits(cx)))
        });
        report(
            "growth",
            &case_name(args.shape, size),
            measured.map(with_peak_memory),
        )
    })
}

/// Adds the most memory that the process has held, so far, where the system says.
fn with_peak_memory(mut measured: Measured) -> Measured {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kilobytes = peak.and_then(|peak| peak.trim_end_matches("kB").trim().parse::<u64>().ok());
    measured.extra["peak_mb"] = kilobytes.map(|size| size / 1024).into();
    measured
}
