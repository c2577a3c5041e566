//! The benchmark: TPC-H in Parquet, without and with Ruleplan, as written and with shuffled FROM
//! lists. Times include planning. It prints a Markdown table, and fails if any rows differ.

#[path = "../support/parquet.rs"]
mod parquet;
#[path = "../support/rows.rs"]
mod rows;
#[path = "../support/session.rs"]
mod session;
#[path = "../support/tpch.rs"]
mod tpch;

use std::error::Error;
use std::path::PathBuf;
use std::time::Instant;

use clap::Parser;
use cpu_time::ProcessTime;
use datafusion::prelude::SessionContext;
use ruleplan_datafusion::{Report, Ruleplan, collect_statistics};

/// Times TPC-H without and with Ruleplan.
#[derive(Parser)]
struct Arguments {
    /// Where the data is kept, in a subfolder for each scale. What is missing is generated.
    folder: PathBuf,
    /// The scale factor.
    #[arg(long, default_value_t = 1.0)]
    scale: f64,
    /// How often each query is timed, after a run that warms up. The median counts.
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u16).range(1..))]
    runs: u16,
    /// The seed of the shuffles.
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Collects distinct counts first, where Ruleplan would otherwise estimate them.
    #[arg(long)]
    analyze: bool,
    /// Runs only the queries with these numbers.
    #[arg(long, value_delimiter = ',')]
    only: Vec<u64>,
    /// Prints each physical plan with what it did, in place of the times.
    #[arg(long)]
    explain: bool,
}

/// Milliseconds of wall-clock time and of CPU time.
type Time = [f64; 2];

struct Measured {
    tables: usize,
    /// As written without and with Ruleplan, then shuffled without and with it.
    times: [Time; 4],
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Arguments::parse();
    let folder = arguments.folder.join(format!("scale-{}", arguments.scale));
    tpch::generate(&folder, arguments.scale)?;
    let plain = SessionContext::new();
    parquet::register_folder(&plain, &folder).await?;
    let mut ruleplan = Ruleplan::default().on_report(|report| {
        if matches!(report, Report::FellBack(_)) {
            eprintln!("{report}");
        }
    });
    if arguments.analyze {
        ruleplan = ruleplan.with_statistics(collect_statistics(&plain).await?);
    }
    let ours = session::with_ruleplan(&plain, ruleplan);

    println!("Wall-clock (CPU) milliseconds.\n");
    println!(
        "| Query | Tables | DataFusion | With Ruleplan | Speed-up | Shuffled: DataFusion | Shuffled: with Ruleplan |"
    );
    println!("| --- | ---: | ---: | ---: | ---: | ---: | ---: |");
    let mut all = Vec::new();
    for (number, sql) in (1..).zip(tpch::queries()) {
        if !arguments.only.is_empty() && !arguments.only.contains(&number) {
            continue;
        }
        let shuffled = tpch::shuffled(&sql, arguments.seed.wrapping_mul(100).wrapping_add(number))?;
        let variants = [
            (&plain, &sql),
            (&ours, &sql),
            (&plain, &shuffled),
            (&ours, &shuffled),
        ];
        if arguments.explain {
            for (context, sql) in variants {
                context
                    .sql(&format!("EXPLAIN ANALYZE {sql}"))
                    .await?
                    .show()
                    .await?;
            }
            continue;
        }
        let times = measure(variants, arguments.runs)
            .await
            .map_err(|error| format!("Q{number}: {error}"))?;
        let tables = count_tables(&plain, &sql)?;
        let [a, b, c, d] = times.map(|[wall, cpu]| format!("{wall:.0} ({cpu:.0})"));
        let speed_up = both(|clock| times[0][clock] / times[1][clock]);
        println!("| Q{number} | {tables} | {a} | {b} | {speed_up} | {c} | {d} |");
        all.push(Measured { tables, times });
    }
    summarize(&all);
    Ok(())
}

/// The variants take turns, so that a busy spell of the machine slows them alike.
async fn measure(
    variants: [(&SessionContext, &String); 4],
    runs: u16,
) -> Result<[Time; 4], Box<dyn Error>> {
    let mut expected = None;
    let mut samples: [Vec<Time>; 4] = Default::default();
    for run in 0..=runs {
        for ((context, sql), samples) in variants.iter().zip(&mut samples) {
            let (wall, cpu) = (Instant::now(), ProcessTime::now());
            let batches = context.sql(sql).await?.collect().await?;
            if run > 0 {
                samples.push([wall.elapsed(), cpu.elapsed()].map(|time| time.as_secs_f64() * 1e3));
                continue;
            }
            let rows = rows::to_rows(&batches)?;
            if !rows::same_rows(&rows, expected.get_or_insert_with(|| rows.clone()), false) {
                return Err("the variants give different rows".into());
            }
        }
    }
    Ok(samples.map(|mut samples| {
        [0, 1].map(|clock| {
            samples.sort_by(|a, b| a[clock].total_cmp(&b[clock]));
            samples[samples.len() / 2][clock]
        })
    }))
}

/// The different tables that the query reads, in its subqueries too.
fn count_tables(context: &SessionContext, sql: &str) -> datafusion::error::Result<usize> {
    let state = context.state();
    let statement = state.sql_to_statement(sql, &state.config_options().sql_parser.dialect)?;
    Ok(state.resolve_table_references(&statement)?.len())
}

fn both(ratio: impl Fn(usize) -> f64) -> String {
    format!("{:.2}x ({:.2}x)", ratio(0), ratio(1))
}

fn summarize(all: &[Measured]) {
    let joins = Vec::from_iter(all.iter().filter(|query| query.tables >= 3));
    if joins.is_empty() {
        return;
    }
    let mean = |above: usize, below: usize| {
        both(|clock| {
            let logs = joins
                .iter()
                .map(|query| (query.times[above][clock] / query.times[below][clock]).ln());
            (logs.sum::<f64>() / joins.len() as f64).exp()
        })
    };
    let worst = |above: usize, below: usize| {
        both(|clock| {
            all.iter()
                .map(|query| query.times[above][clock] / query.times[below][clock])
                .fold(0.0, f64::max)
        })
    };
    println!(
        "\n| | Geometric mean, three or more tables | Greatest of all queries |\n| --- | ---: | ---: |"
    );
    let ratios = [
        ("DataFusion / with Ruleplan", 0, 1),
        ("With Ruleplan / DataFusion", 1, 0),
        ("DataFusion: shuffled / as written", 2, 0),
        ("With Ruleplan: shuffled / as written", 3, 1),
    ];
    for (title, above, below) in ratios {
        println!(
            "| {title} | {} | {} |",
            mean(above, below),
            worst(above, below)
        );
    }
}
