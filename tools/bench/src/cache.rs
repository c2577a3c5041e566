//! A point lookup, from its text to a plan that can run: with a cache and without, on several threads.

use std::hint::black_box;
use std::time::{Duration, Instant};

use planner_runtime::Cx;
use ruleplan_sql::PlanCache;
use rules::catalog::{Schema, Table};
use rules::scalar::DataType;
use serde_json::json;

use crate::Result;
use crate::measure::print_line;

const LOOKUP: &str = "SELECT name, balance FROM account WHERE id = $1";
const DURATION: Duration = Duration::from_secs(1);
const RUNS_PER_LOOK_AT_CLOCK: u32 = 100;

#[derive(clap::Args)]
pub struct Args {
    /// The most threads that share the planner. Each count from one up is timed.
    #[arg(long, default_value_t = 2)]
    threads: usize,
}

type Step<'a> = &'a (dyn Fn() -> Result<()> + Sync);

pub fn run(args: &Args) -> Result<()> {
    let account = Table::builder("account")
        .column("id", DataType::BigInt)
        .column("name", DataType::TEXT)
        .column("balance", DataType::BigInt)
        .primary_key([0])
        .rows(1e6);
    let catalog = Schema::default().with_table(account.build()?);
    let cache = PlanCache::new(rules::planner().build()?, 100);
    let cached = || {
        let chosen = cache.choose(&catalog, LOOKUP, &[7.into()])?;
        black_box(chosen.plan.open(&Cx::new())?);
        Ok(())
    };
    let uncached = || {
        let mut cx = cache.planner().context();
        let query = ruleplan_sql::bind(&cx, &catalog, LOOKUP)?;
        black_box(rules::optimize(cache.planner(), &mut cx, &query)?);
        Ok(())
    };
    for (name, step) in [("cached", &cached as Step<'_>), ("uncached", &uncached)] {
        step()?;
        for threads in 1..=args.threads {
            let per_second = runs_per_second(threads, step);
            let (case, ms) = (
                format!("{name}-{threads}"),
                1e3 * threads as f64 / per_second,
            );
            print_line(
                "cache",
                &case,
                Some(ms),
                &json!({ "per_second": per_second }),
            )?;
        }
    }
    Ok(())
}

/// Of all threads together.
fn runs_per_second(threads: usize, step: Step<'_>) -> f64 {
    let work = || {
        let (start, mut runs) = (Instant::now(), 0_u64);
        while start.elapsed() < DURATION {
            runs += (0..RUNS_PER_LOOK_AT_CLOCK)
                .filter(|_| step().is_ok())
                .count() as u64;
        }
        runs as f64 / start.elapsed().as_secs_f64()
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..threads).map(|_| scope.spawn(work)).collect();
        threads.into_iter().filter_map(|own| own.join().ok()).sum()
    })
}
