//! How the time and memory of `ruleplan query` grow with its input: `cargo bench -p ruleplan`.
//!
//! Each case runs at a size and at ten times that size, in a process of its own. The exit status
//! is 1 if ten times the input costs more than 15 times as much. Memory is measured on Linux alone.

use std::fmt::Write;
use std::process::{Command, ExitCode};
use std::time::Instant;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const MOST_GROWTH: f64 = 15.0;
const RUNS: usize = 3;
const AS_CHILD: &str = "--measure";

struct Case {
    name: &'static str,
    /// The larger size.
    rows: usize,
    format: &'static str,
    /// The query for so many rows. Lists and frames grow with the table.
    sql: fn(usize) -> String,
}

const CASES: [Case; 4] = [
    Case {
        name: "IN list of rows / 50 items",
        rows: 100_000,
        format: "csv",
        sql: |rows| {
            let items = (0..rows / 50).map(|item| (item * 7919 % rows).to_string());
            format!(
                "select count(*) from t where n in ({})",
                Vec::from_iter(items).join(", ")
            )
        },
    },
    Case {
        name: "sum and min over a frame of rows / 10",
        rows: 100_000,
        format: "csv",
        sql: |rows| {
            let frame = format!("order by id rows {} preceding", rows / 10);
            format!("select sum(n) over w, min(n) over w from t window w as ({frame})")
        },
    },
    Case {
        name: "stddev over all later rows",
        rows: 100_000,
        format: "csv",
        sql: |_| {
            let frame = "order by id range between current row and unbounded following";
            format!("select stddev(x) over ({frame}) from t")
        },
    },
    Case {
        name: "--format table",
        rows: 700_000,
        format: "table",
        sql: |_| "select * from t".to_owned(),
    },
];

fn main() -> ExitCode {
    let args: Vec<_> = std::env::args().skip(1).collect();
    if args.first().is_some_and(|first| first == AS_CHILD) {
        return run_and_report(&args[1..]);
    }
    let mut status = ExitCode::SUCCESS;
    for case in CASES {
        let [small, large] = [case.rows / 10, case.rows].map(|rows| measure(&case, rows));
        let (time, memory) = (
            large.seconds / small.seconds,
            large.megabytes / small.megabytes,
        );
        println!(
            "{}, {} rows: {:.3} s and {:.0} MB, {time:.1} and {memory:.1} times those of a tenth",
            case.name, case.rows, large.seconds, large.megabytes
        );
        if time > MOST_GROWTH || memory > MOST_GROWTH {
            status = ExitCode::FAILURE;
        }
    }
    status
}

struct Usage {
    seconds: f64,
    megabytes: f64,
}

/// The quickest of some runs.
fn measure(case: &Case, rows: usize) -> Usage {
    let folder = tempfile::tempdir().unwrap();
    let mut table = "id,n,x,label,day\n".to_owned();
    for id in 0..rows {
        let (n, day) = (id * 7919 % rows, id % 28 + 1);
        writeln!(table, "{id},{n},{n}.5,item {},2024-01-{day:02}", n % 10).unwrap();
    }
    std::fs::write(folder.path().join("t.csv"), table).unwrap();
    let run = |_| {
        let output = Command::new(std::env::current_exe().unwrap())
            .args([
                AS_CHILD,
                "query",
                "--format",
                case.format,
                &(case.sql)(rows),
                "--catalog",
            ])
            .arg(folder.path())
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        let (seconds, megabytes) =
            serde_json::from_slice::<(f64, Option<f64>)>(&output.stdout).unwrap();
        Usage {
            seconds,
            megabytes: megabytes.unwrap_or(f64::NAN),
        }
    };
    (0..RUNS)
        .map(run)
        .min_by(|a, b| a.seconds.total_cmp(&b.seconds))
        .unwrap()
}

fn run_and_report(args: &[String]) -> ExitCode {
    let start = Instant::now();
    let status = ruleplan::CommandLine::new().run_with(args, &mut std::io::sink());
    println!(
        "{}",
        serde_json::json!([start.elapsed().as_secs_f64(), peak_megabytes()])
    );
    status
}

fn peak_megabytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kilobytes.parse::<f64>().ok()? / 1024.0)
}
