//! Runs toy plans, checking the memo's invariants after every step.

use planner_runtime::{
    Cost, Cx, Driver, Error, Event, Hep, Listener, Outcome, Plan, Planner, PlannerBuilder, Program,
    RuleSet, RunOptions, Traits, Volcano,
};

use crate::toy::{self, Keys, Order, Row, Script};

pub const DRIVERS: [Driver; 4] = [
    Driver::TopDown,
    Driver::TopDownUnbounded,
    Driver::Iterative,
    Driver::Importance,
];

/// The rules that implement every toy operator.
pub const ROWS: &str = "row_leaf row_op row_pair row_many sort";

/// The toy rules of these names, in this order.
pub fn rules(names: &str) -> RuleSet {
    let all = &toy::RULES;
    names
        .split_whitespace()
        .map(|name| all.get(name).expect(name))
        .collect()
}

pub fn planner(program: impl Into<Program>) -> PlannerBuilder {
    Planner::builder(program).provider(toy::providers)
}

pub fn volcano(driver: Driver, names: &str) -> PlannerBuilder {
    planner(Volcano::new(rules(names)).driver(driver))
}

pub fn hep(names: &str) -> Hep {
    Hep::new(rules(names))
}

pub fn cost(value: u32) -> Cost {
    Cost::new(value.into())
}

/// What a listener saw of a run.
#[derive(Default)]
pub struct Log {
    /// Each rule call, as `rule node node...`.
    pub calls: Vec<String>,
    pub best_changes: usize,
    pub merges: Vec<String>,
    /// The final memo: for each set, the labels of its members.
    pub sets: Vec<Vec<String>>,
    pub memo: String,
    pub dot: String,
}

impl Listener for Log {
    fn event(&mut self, cx: &Cx, event: &Event<'_>) {
        match *event {
            Event::MatchTried { rule, bound, .. } => {
                let nodes = bound
                    .iter()
                    .filter(|plan| !plan.is_set())
                    .map(|&plan| format!(" {}", cx.describe(plan)));
                self.calls
                    .push(rule.name().to_owned() + &nodes.collect::<String>());
            }
            Event::BestChanged { .. } => self.best_changes += 1,
            Event::SetsMerged {
                survivor, merged, ..
            } => self.merges.push(format!("{merged:?} into {survivor:?}")),
            Event::MemoChanged { memo, .. } => {
                assert_eq!(memo.check(cx), Ok(()), "{}", memo.to_text(cx))
            }
            Event::SearchEnded { memo, .. } => {
                assert_eq!(memo.check(cx), Ok(()));
                let label = |member: planner_runtime::MemberView<'_>| {
                    cx.describe(member.plan()) + if member.is_pruned() { " pruned" } else { "" }
                };
                self.sets = memo
                    .sets()
                    .map(|set| set.members().map(label).collect())
                    .collect();
                (self.memo, self.dot) = (memo.to_text(cx), memo.to_dot(cx));
            }
            _ => {}
        }
    }
}

pub struct Report {
    pub cx: Cx,
    pub result: Result<Outcome, Error>,
    pub log: Log,
}

impl Report {
    pub fn outcome(&self) -> &Outcome {
        self.result.as_ref().unwrap()
    }

    pub fn plan(&self) -> String {
        toy::show(&self.cx, self.outcome().plan())
    }

    pub fn cost(&self) -> f64 {
        self.outcome().cost(&self.cx).value()
    }

    pub fn error(&self) -> String {
        self.result.as_ref().unwrap_err().to_string()
    }

    /// What the `see_*` rules matched, sorted.
    pub fn seen(&self) -> Vec<String> {
        let mut seen = toy::script(&self.cx).seen.borrow().clone();
        seen.sort();
        seen
    }

    pub fn calls(&self, call: &str) -> usize {
        self.log.calls.iter().filter(|made| *made == call).count()
    }

    /// How many members of the final memo have a label that starts so.
    pub fn members(&self, prefix: &str) -> usize {
        self.log
            .sets
            .iter()
            .flatten()
            .filter(|label| label.starts_with(prefix))
            .count()
    }
}

pub fn sorted_rows(cx: &Cx, keys: &'static str) -> Traits {
    Traits::of::<Row>(cx, &()).with::<Order>(cx, &Keys(keys))
}

/// Runs on the plan that `prepare` returns, asked for the traits that it returns.
pub fn run_prepared(
    builder: PlannerBuilder,
    script: Script,
    prepare: impl FnOnce(&Cx) -> (Plan, Traits),
) -> Report {
    let planner = builder.build().unwrap();
    let mut cx = planner.context();
    cx.set_context(script);
    let (plan, required) = prepare(&cx);
    let mut log = Log::default();
    let result = planner.run_with(
        &mut cx,
        plan,
        required,
        RunOptions::new().listener(&mut log),
    );
    Report { cx, result, log }
}

/// Asks for rows in the order `keys`.
pub fn run_sorted(
    builder: PlannerBuilder,
    script: Script,
    plan: &str,
    keys: &'static str,
) -> Report {
    run_prepared(builder, script, |cx| {
        (toy::parse(cx, plan, &[]), sorted_rows(cx, keys))
    })
}

/// Asks for no traits.
pub fn run(builder: PlannerBuilder, script: Script, plan: &str) -> Report {
    run_prepared(builder, script, |cx| {
        (toy::parse(cx, plan, &[]), Traits::NONE)
    })
}

pub fn equal(pairs: &[(&'static str, &'static str)]) -> Script {
    Script {
        equal: pairs.to_vec(),
        ..Script::default()
    }
}

/// Runs `check` on a search with [`ROWS`] and `more` under each driver, with either rules first.
pub fn each_search(more: &str, check: impl Fn(PlannerBuilder)) {
    for driver in DRIVERS {
        check(volcano(driver, &format!("{ROWS} {more}")));
        check(volcano(driver, &format!("{more} {ROWS}")));
    }
}
