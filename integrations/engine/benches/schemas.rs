//! Measures how the loading of a `schema.sql` grows with its tables and views.
//!
//! `cargo bench -p ruleplan-engine --bench schemas` opens each schema in a process of its own, and
//! binds a query to its last relation. Peak memory is known only on Linux.

use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use ruleplan_engine::Database;

const COLUMNS: &str = "id INTEGER NOT NULL, parent INTEGER, name VARCHAR(40) DEFAULT 'none', \
    price NUMERIC(10, 2), made DATE, seen TIMESTAMP WITHOUT TIME ZONE, uid UUID, note TEXT";
const CHILD_FLAG: &str = "--load";

/// The statements that define the relation `r{n}`.
type Shape = fn(usize) -> String;

fn table(n: usize) -> String {
    let parent = n / 2;
    format!(
        "CREATE TABLE r{n} ({COLUMNS}, PRIMARY KEY (id), FOREIGN KEY (parent) REFERENCES r{parent});\n"
    )
}

fn dumped_table(n: usize) -> String {
    let (name, parent) = (format!("public.r{n}"), n / 2);
    format!(
        "--\n-- Name: r{n}; Type: TABLE\n--\n\nCREATE TABLE {name} ({COLUMNS});\n\
         ALTER TABLE {name} OWNER TO shop;\n\
         ALTER TABLE ONLY {name} ADD CONSTRAINT r{n}_pkey PRIMARY KEY (id);\n\
         CREATE INDEX r{n}_made ON {name} USING btree (made);\n\
         ALTER TABLE ONLY {name} ADD CONSTRAINT r{n}_fkey FOREIGN KEY (parent) REFERENCES public.r{parent}(id);\n"
    )
}

fn view(n: usize) -> String {
    match n {
        0 => table(0),
        _ => format!(
            "CREATE VIEW r{n} AS\n  SELECT id, name FROM r{} WHERE id > {n};\n",
            n / 2
        ),
    }
}

/// Prints the seconds, and the peak of memory in megabytes.
fn load(folder: &str, sql: &str) {
    let start = Instant::now();
    let database = Database::open(folder).unwrap();
    ruleplan_sql::bind(&rules::new_cx(), &database, sql).unwrap();
    let seconds = start.elapsed().as_secs_f64();
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kilobytes = peak.and_then(|peak| peak.trim_end_matches("kB").trim().parse().ok());
    println!("{seconds} {}", kilobytes.unwrap_or(f64::NAN) / 1000.0);
}

/// The seconds and megabytes of the fastest of five runs.
fn measure(shape: Shape, count: usize) -> (f64, f64) {
    let folder = tempfile::tempdir().unwrap();
    let script: String = (0..count).map(shape).collect();
    fs::write(folder.path().join("schema.sql"), script).unwrap();
    let run = |_| {
        let mut child = Command::new(env::current_exe().unwrap());
        child.arg(CHILD_FLAG).arg(folder.path());
        let output = child
            .arg(format!("SELECT id FROM r{}", count - 1))
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        let figures = String::from_utf8(output.stdout).unwrap();
        let (seconds, megabytes) = figures.trim().split_once(' ').unwrap();
        (seconds.parse::<f64>().unwrap(), megabytes.parse().unwrap())
    };
    (0..5).map(run).min_by(|a, b| a.0.total_cmp(&b.0)).unwrap()
}

fn main() {
    if let [_, flag, folder, sql] = &env::args().collect::<Vec<_>>()[..]
        && flag == CHILD_FLAG
    {
        return load(folder, sql);
    }
    let shapes: [(&str, Shape, usize); 3] = [
        ("tables", table, 20_000),
        ("tables as pg_dump writes them", dumped_table, 20_000),
        ("views", view, 10_000),
    ];
    for (name, shape, count) in shapes {
        let [(small_time, small_memory), (time, memory)] =
            [count / 10, count].map(|count| measure(shape, count));
        println!(
            "{count} {name}: {:.0} ms, {memory:.0} MB; {:.1} and {:.1} times those of a tenth",
            time * 1000.0,
            time / small_time,
            memory / small_memory
        );
    }
}
