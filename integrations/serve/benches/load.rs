//! Many clients that each repeat one prepared lookup by key, and check every row that they get.
//!
//! Options: `--clients N` (100), `--seconds N` (60), and `--postgres`, which repeats the run on the
//! PostgreSQL that `PGHOST`, `PGPORT`, `PGUSER`, `PGPASSWORD` and `PGDATABASE` name. It needs Linux.

use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, thread};

use postgres::{Config, NoTls};
use ruleplan_engine::{Database, MemorySource};
use ruleplan_serve::Server;
use rules::catalog::Table;
use rules::scalar::DataType;

const ROWS: i32 = 100_000;
const TABLE: &str = "ruleplan_load";
const SAMPLES: u32 = 6;
/// Memory is flat if the last sample is within this factor of the first.
const MAX_GROWTH: f64 = 1.1;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

fn main() -> Outcome {
    let args: Vec<String> = env::args().collect();
    let has = |option| args.iter().any(|arg| arg == option);
    let number = |option, default| {
        let given = args.windows(2).find(|pair| pair[0] == option);
        given.map_or(Ok(default), |pair| pair[1].parse::<usize>())
    };
    if has("--serve") {
        return serve();
    }
    // `cargo test --benches` runs this too, without the option.
    if !has("--bench") {
        return Ok(());
    }
    let (clients, time) = (
        number("--clients", 100)?,
        Duration::from_secs(number("--seconds", 60)? as u64),
    );

    // In a process of its own, so that its memory can be told from the clients'.
    let mut server = Command::new(env::current_exe()?)
        .arg("--serve")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut port = String::new();
    BufReader::new(server.stdout.take().ok_or("no output")?).read_line(&mut port)?;
    let mut config = Config::new();
    config
        .host("127.0.0.1")
        .port(port.trim().parse()?)
        .user("load");
    let mut megabytes = Vec::new();
    let own = load(&config, clients, time, || {
        megabytes.push(resident_megabytes(server.id()))
    })?;
    drop(server.stdin.take());
    server.wait()?;
    let megabytes: Vec<_> = megabytes.into_iter().collect::<Outcome<_>>()?;
    println!("Ruleplan:   {own:.0} queries a second from {clients} clients, no wrong row");
    println!("its memory: {megabytes:.1?} MB, every {:?}", time / SAMPLES);

    if has("--postgres") {
        let peer = load_postgres(clients, time)?;
        println!(
            "PostgreSQL: {peer:.0} queries a second\nratio:      {:.2}",
            own / peer
        );
    }
    match megabytes[..] {
        [first, .., last] if last > first * MAX_GROWTH => Err("the memory has grown".into()),
        _ => Ok(()),
    }
}

fn account(id: i32) -> (String, i64) {
    (format!("account {id}"), i64::from(id) * 7919)
}

/// Serves until standard input is closed.
fn serve() -> Outcome {
    let table = Table::builder(TABLE)
        .column("id", DataType::Integer)
        .column("name", DataType::TEXT)
        .column("balance", DataType::BigInt)
        .primary_key([0]);
    let rows = (0..ROWS)
        .map(|id| (id, account(id)))
        .map(|(id, (name, balance))| vec![id.into(), name.into(), balance.into()]);
    let source = MemorySource::default().with_table(table, rows.collect())?;
    let listening =
        Server::new(Database::new().with_source("load", source)).listen("127.0.0.1:0")?;
    println!("{}", listening.address().port());
    std::io::stdin().read_to_end(&mut Vec::new())?;
    Ok(())
}

fn load_postgres(clients: usize, time: Duration) -> Outcome<f64> {
    let variable = |name| env::var(name).map_err(|_| format!("--postgres needs {name}"));
    let mut config = Config::new();
    config
        .host(&variable("PGHOST")?)
        .port(variable("PGPORT")?.parse()?);
    config
        .user(&variable("PGUSER")?)
        .password(variable("PGPASSWORD")?)
        .dbname(&variable("PGDATABASE")?);
    let run = |sql: &str| config.connect(NoTls)?.batch_execute(sql);
    run(&format!(
        "CREATE TABLE {TABLE} (id integer PRIMARY KEY, name text, balance bigint);
         INSERT INTO {TABLE} SELECT id, 'account ' || id, id * 7919::bigint FROM generate_series(0, {ROWS} - 1) AS id"
    ))?;
    run(&format!("VACUUM ANALYZE {TABLE}"))?;
    let rate = load(&config, clients, time, || {});
    run(&format!("DROP TABLE {TABLE}"))?;
    rate
}

/// The queries a second. `sample` is called at even steps of the time.
fn load(config: &Config, clients: usize, time: Duration, mut sample: impl FnMut()) -> Outcome<f64> {
    let connections: Vec<_> = (0..clients)
        .map(|_| config.connect(NoTls))
        .collect::<Result<_, _>>()?;
    let (start_line, is_over) = (&Barrier::new(clients + 1), &AtomicBool::new(false));
    let repeat = |mut client: postgres::Client, seed| -> Outcome<u64> {
        let lookup = client.prepare(&format!("SELECT name, balance FROM {TABLE} WHERE id = $1"));
        start_line.wait();
        let (lookup, mut random, mut count) = (lookup?, fastrand::Rng::with_seed(seed), 0);
        while !is_over.load(Ordering::Relaxed) {
            let id = random.i32(0..ROWS);
            let row = client.query_one(&lookup, &[&id])?;
            if (row.try_get(0)?, row.try_get(1)?) != account(id) {
                return Err(format!("a wrong row for {id}").into());
            }
            count += 1;
        }
        Ok(count)
    };
    thread::scope(|scope| {
        let threads = connections
            .into_iter()
            .zip(0..)
            .map(|(client, seed)| scope.spawn(move || repeat(client, seed)));
        let threads: Vec<_> = threads.collect();
        start_line.wait();
        let start = Instant::now();
        for _ in 0..SAMPLES {
            thread::sleep(time / SAMPLES);
            sample();
        }
        is_over.store(true, Ordering::Relaxed);
        let elapsed = start.elapsed().as_secs_f64();
        let counts = threads
            .into_iter()
            .map(|thread| thread.join().map_err(|_| "a client has panicked")?);
        Ok(counts.sum::<Outcome<u64>>()? as f64 / elapsed)
    })
}

fn resident_megabytes(process: u32) -> Outcome<f64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status"))?;
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))
        .ok_or("no VmRSS")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
}
