//! Timing one case, and printing its line.

use std::io::Write;
use std::time::{Duration, Instant};

use planner_runtime::{
    Budget, Cx, Outcome, OwnCost, Plan, Planner, PlannerBuilder, Provider, Providers, Traits,
};
use rules::PlanText;
use rules::algebra::Join;
use rules::estimate::RowCount;
use rules::joins::JoinOrdering;
use serde_json::{Value, json};

use crate::Result;

const LEAST_RUNS: usize = 5;
/// A case whose first run takes this long is not run again.
const SLOW_MS: f64 = 2000.0;

#[derive(clap::Args)]
pub struct Options {
    /// Seconds of measured runs for each case.
    #[arg(long, default_value = "0.2", value_parser = seconds)]
    budget: Duration,
    /// Seconds allowed for one run of the planner.
    #[arg(long, value_parser = seconds)]
    timeout: Option<Duration>,
    /// Registers a provider that is asked about every join and repeats the standard answer.
    #[arg(long, value_name = "KIND")]
    provider: Option<Asked>,
    /// Orders joins of any size by the heuristic for large ones.
    #[arg(long)]
    pub greedy: bool,
    /// Prints each plan to standard error.
    #[arg(long)]
    explain: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Asked {
    RowCount,
    OwnCost,
}

impl Provider for Asked {
    fn register(self, providers: &mut Providers) {
        match self {
            Self::RowCount => providers.on::<RowCount, Join>(|_, _, ask| ask.delegate()),
            Self::OwnCost => providers.on::<OwnCost, Join>(|_, _, ask| ask.delegate()),
        };
    }
}

fn seconds(text: &str) -> std::result::Result<Duration, String> {
    let seconds = text
        .parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or_else(|| "expected a number of seconds".to_owned())
}

/// The first run of a case, and the median time of the later ones.
pub struct Measured {
    pub cx: Cx,
    pub outcome: Outcome,
    pub ms: f64,
    /// What the line says beyond the time. It is an object.
    pub extra: Value,
}

impl Options {
    pub fn build(&self, planner: PlannerBuilder) -> Result<Planner> {
        let budget = self
            .timeout
            .map_or_else(Budget::default, |time| Budget::default().time(time));
        let planner = self
            .provider
            .into_iter()
            .fold(planner, PlannerBuilder::provider);
        let planner = match self.greedy {
            true => planner.context(JoinOrdering::default().pair_budget(0)),
            false => planner,
        };
        Ok(planner.budget(budget).build()?)
    }

    /// Times `planner` on what `input` builds, in a new context each time.
    pub fn measure(
        &self,
        planner: &Planner,
        input: impl Fn(&Cx) -> Result<(Plan, Traits)>,
    ) -> Result<Measured> {
        let run = || -> Result<(Cx, Outcome, f64)> {
            let mut cx = rules::new_cx();
            let (plan, required) = input(&cx)?;
            let start = Instant::now();
            let outcome = planner.run(&mut cx, plan, required)?;
            let ms = start.elapsed().as_secs_f64() * 1e3;
            Ok((cx, outcome, ms))
        };
        let (cx, outcome, first_ms) = run()?;
        let (start, mut times) = (Instant::now(), Vec::new());
        while first_ms < SLOW_MS && (times.len() < LEAST_RUNS || start.elapsed() < self.budget) {
            times.push(run()?.2);
        }
        times.sort_by(f64::total_cmp);
        if self.explain {
            eprintln!("{}", PlanText::new(&cx, outcome.plan()).with_estimates());
        }
        let extra = json!({
            "stop": outcome.stop().to_string(),
            "first_ms": first_ms,
            "runs": times.len(),
            "rule_calls": outcome.rule_calls(),
        });
        let ms = times.get(times.len() / 2).copied().unwrap_or(first_ms);
        Ok(Measured {
            cx,
            outcome,
            ms,
            extra,
        })
    }
}

/// Prints the line of one case. One that failed has no time, and says why.
pub fn report(workload: &str, case: &str, measured: Result<Measured>) -> Result<()> {
    let (ms, extra) = match measured {
        Ok(measured) => (Some(measured.ms), measured.extra),
        Err(error) => (None, json!({ "error": error.to_string() })),
    };
    print_line(workload, case, ms, &extra)
}

pub fn print_line(workload: &str, case: &str, ms: Option<f64>, extra: &Value) -> Result<()> {
    let line = json!({
        "peer": "ruleplan",
        "version": env!("CARGO_PKG_VERSION"),
        "workload": workload,
        "case": case,
        "ms": ms,
        "extra": extra,
    });
    Ok(writeln!(std::io::stdout(), "{line}")?)
}

/// The case of a generated workload: `chain-5`.
pub fn case_name(shape: impl clap::ValueEnum, size: usize) -> String {
    let name = shape
        .to_possible_value()
        .map(|value| value.get_name().to_owned());
    format!("{}-{size}", name.unwrap_or_default())
}
