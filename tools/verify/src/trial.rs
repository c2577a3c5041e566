//! One generated case: running it, and shrinking it if it fails.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, catch_unwind};
use std::sync::Once;

use fastrand::Rng;
use planner_runtime::{Cx, Plan};

use crate::choices::{Choices, Chooser};
use crate::database::{Data, Database};
use crate::judge::{Difference, Evidence, Judge, Pair};

/// How many other contents of the tables a simpler plan is tried on.
const OTHER_DATA: usize = 6;

/// Makes cases from choices. The same choices must give the same case.
pub(crate) trait Experiment {
    fn context(&self) -> Cx;

    /// Generates a plan and applies rules to it.
    fn perform(&self, cx: &mut Cx, chooser: &mut Chooser, findings: &mut Findings);
}

/// What applying rules to one generated plan gave.
#[derive(Default)]
pub(crate) struct Findings {
    pub generated: Option<Plan>,
    pub pairs: Vec<Pair>,
    /// An error, a loop or a panic.
    pub fault: Option<String>,
    /// The rules that fired in a whole program.
    pub fired: Vec<&'static str>,
    /// How near a single rule came to firing.
    pub progress: u32,
}

pub(crate) struct Trial {
    pub cx: Cx,
    pub choices: Choices,
    pub findings: Findings,
}

impl Trial {
    /// Replays `given`. Open choices are drawn from `rng`, or else are the simplest.
    pub fn run(experiment: &dyn Experiment, given: Choices, rng: Option<Rng>) -> Self {
        let (mut cx, mut chooser, mut findings) = (
            experiment.context(),
            Chooser::new(given, rng),
            Findings::default(),
        );
        if let Err(panic) = guarded(|| experiment.perform(&mut cx, &mut chooser, &mut findings)) {
            findings.fault = Some(panic);
        }
        Self {
            cx,
            choices: chooser.into_choices(),
            findings,
        }
    }
}

/// What is wrong with a trial.
pub(crate) enum Flaw {
    Fault(String),
    Difference(Pair, Difference),
}

impl Flaw {
    /// Shrinking must not slip from a wrong row to some unrelated fault.
    fn is_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Difference(_, a), Self::Difference(_, b)) => {
                a.actual.is_ok() == b.actual.is_ok()
            }
            (Self::Fault(_), Self::Fault(_)) => true,
            _ => false,
        }
    }
}

pub(crate) struct Counterexample {
    pub trial: Trial,
    pub data: Data,
    pub flaw: Flaw,
}

/// Runs trials on tables.
pub(crate) struct Bench<'a> {
    pub database: &'a Database,
    pub judge: Judge,
    pub shrinks: bool,
}

impl Bench<'_> {
    fn examine(&self, trial: &Trial, data: &Data) -> Result<Evidence, Box<Flaw>> {
        if let Some(fault) = &trial.findings.fault {
            return Err(Flaw::Fault(fault.clone()).into());
        }
        self.database.load(data);
        let mut compared = Evidence::Nothing;
        for pair in &trial.findings.pairs {
            match guarded(|| self.judge.verdict(&trial.cx, pair)).map_err(Flaw::Fault)? {
                Ok(now) => compared = compared.max(now),
                Err(difference) => return Err(Flaw::Difference(pair.clone(), *difference).into()),
            }
        }
        Ok(compared)
    }

    /// Examines a trial on `count` random contents of the tables, and shrinks the first flaw.
    pub fn check(
        &self,
        experiment: &dyn Experiment,
        trial: Trial,
        count: usize,
        rng: &mut Rng,
    ) -> Result<Evidence, Box<Counterexample>> {
        let mut compared = Evidence::Nothing;
        for _ in 0..count {
            let data = self.database.random_data(rng);
            match self.examine(&trial, &data) {
                Ok(now) => compared = compared.max(now),
                Err(flaw) => {
                    let flaw = *flaw;
                    let found = Counterexample { trial, data, flaw };
                    return Err(Box::new(match self.shrinks {
                        true => self.shrunk(experiment, found, rng),
                        false => found,
                    }));
                }
            }
        }
        Ok(compared)
    }

    fn shrunk(
        &self,
        experiment: &dyn Experiment,
        mut best: Counterexample,
        rng: &mut Rng,
    ) -> Counterexample {
        loop {
            let before = best.trial.choices.complexity();
            let others: Vec<_> = (0..OTHER_DATA)
                .map(|_| self.database.random_data(rng))
                .collect();
            let mut at = 0;
            while at < best.trial.choices.part_count() {
                let mut simpler = best.trial.choices.simplified_at(at).into_iter();
                match simpler
                    .find_map(|choices| self.still_failing(experiment, choices, &best, &others))
                {
                    Some(smaller) => best = smaller,
                    None => at += 1,
                }
            }
            self.drop_rows(&mut best);
            if best.trial.choices.complexity() == before {
                return best;
            }
        }
    }

    fn still_failing(
        &self,
        experiment: &dyn Experiment,
        choices: Choices,
        best: &Counterexample,
        others: &[Data],
    ) -> Option<Counterexample> {
        let trial = Trial::run(experiment, choices, None);
        if trial.choices.complexity() >= best.trial.choices.complexity() {
            return None;
        }
        let mut all = std::iter::once(&best.data).chain(others);
        let (data, flaw) =
            all.find_map(|data| Some((data.clone(), self.flaw_like(&best.flaw, &trial, data)?)))?;
        Some(Counterexample { trial, data, flaw })
    }

    fn drop_rows(&self, best: &mut Counterexample) {
        loop {
            let tables = best.data.iter().enumerate().rev();
            let mut rows =
                tables.flat_map(|(table, rows)| (0..rows.len()).map(move |row| (table, row)));
            let fewer = rows.find_map(|(table, row)| {
                let data = self.database.without_row(&best.data, table, row);
                Some((self.flaw_like(&best.flaw, &best.trial, &data)?, data))
            });
            let Some(fewer) = fewer else { return };
            (best.flaw, best.data) = fewer;
        }
    }

    pub fn flaw_like(&self, known: &Flaw, trial: &Trial, data: &Data) -> Option<Flaw> {
        self.examine(trial, data)
            .err()
            .map(|flaw| *flaw)
            .filter(|flaw| flaw.is_like(known))
    }
}

fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let message = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref().copied());
        format!("a panic: {}", message.unwrap_or("no message"))
    })
}

/// Runs `work` without a message for each panic of this thread. Mutants are expected to panic.
pub(crate) fn quietly<T>(work: impl FnOnce() -> T) -> T {
    thread_local!(static IS_QUIET: Cell<bool> = const { Cell::new(false) });
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let usual = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !IS_QUIET.get() {
                usual(info);
            }
        }));
    });
    IS_QUIET.set(true);
    let result = guarded(work);
    IS_QUIET.set(false);
    result.unwrap_or_else(|message| panic!("{message}"))
}
