//! The first mode: one rule, on plans generated from its pattern.

use std::cell::Cell;
use std::hash::BuildHasher;

use fastrand::Rng;
use planner_runtime::__private::Body;
use planner_runtime::{
    Budget, Cx, Error, Hep, MatchOrder, Mutant, Plan, Planner, Program, Rule, RuleKind, RunOptions,
    Stop, Traits,
};
use rules::algebra::{FreeColumns, Project, SortOrder};
use rules::properties::Effects;
use rules::{PlanText, columns};
use rustc_hash::{FxBuildHasher, FxHashSet};

use crate::Verifier;
use crate::choices::{Choices, Chooser, Part};
use crate::database::Database;
use crate::generate::{Generator, Hazard};
use crate::judge::{Evidence, Pair, closed};
use crate::strict;
use crate::trial::{Bench, Counterexample, Experiment, Findings, Trial};
use crate::watcher::Watcher;

/// How many contents of the tables each firing is run on.
const DATA_PER_FIRING: usize = 12;
/// How many plans may be generated for each firing that is wanted, and at the least.
const PLANS_PER_FIRING: usize = 150;
const MIN_PLANS: usize = 20_000;
/// Variations keep much of their ancestor. So after this many firings, up to so many new plans are
/// tried for another one.
const FIRINGS_PER_ANCESTOR: usize = 20;
const PLANS_FOR_ANCESTOR: usize = 1000;
/// What those ancestors are about, in turn. Left to chance, a rule's guards would favour the plain.
const HAZARDS: [Hazard; 5] = [
    Hazard::Spellings,
    Hazard::Volatility,
    Hazard::Errors,
    Hazard::Spellings,
    Hazard::None,
];
/// The progress of a plan on which a mutant fires, even if only as its rule does.
const FIRED: u32 = u32::MAX - 2;
const OUTER_ROWS: usize = 3;
/// The rule calls of a run with the rule alone, where only a loop gets so far, and among others,
/// where the first firings are all that is needed.
const CALLS_ALONE: u64 = 300;
const CALLS_AMONG_OTHERS: u64 = 5_000;
/// Those of a scalar rule that may loop. Its result is run, and may have doubled with each call.
const CALLS_OF_A_LOOP: u64 = 9;

pub(crate) struct SingleRule<'a> {
    verifier: &'a Verifier,
    database: &'a Database,
    rule: &'static Rule,
    /// Whether the rule lacks a guard for profit, which may be all that ends it.
    may_loop: bool,
    alone: Planner,
    /// The whole program, whose other rules prepare plans that no generator would think of.
    among_others: Planner,
    /// Whose firings do not count where it has the same result: the rule of which this is a mutant.
    rival: Option<(&'static Rule, Planner)>,
    /// What new plans are to be about, if it is not left to chance.
    hazard: Cell<Option<Hazard>>,
}

impl<'a> SingleRule<'a> {
    /// An experiment on `original`, or on a mutant in its place.
    pub fn new(
        verifier: &'a Verifier,
        database: &'a Database,
        original: &'static Rule,
        mutant: Option<&'static Mutant>,
    ) -> Result<Self, Error> {
        let rule = mutant.map_or(original, Mutant::rule);
        let may_loop = rule.is_scalar() && mutant.is_some_and(Mutant::is_for_profit);
        let alone = once(verifier, rule)?;
        let including = |program: Program| match rule.kind() {
            _ if program.rules().iter().any(|known| known == rule) => program,
            _ if program.rules().iter().any(|known| known == original) => {
                program.beside(original, rule).without(original)
            }
            RuleKind::Rewrite => Program::from(Hep::new(rule)).then(program),
            _ => program.searching(rule),
        };
        let among_others = verifier.planner().program(including).build()?;
        Ok(Self {
            verifier,
            database,
            rule,
            may_loop,
            alone,
            among_others,
            rival: None,
            hazard: Cell::new(None),
        })
    }

    /// Counts only the firings whose result `original` does not give too.
    pub fn apart_from(self, original: &'static Rule) -> Result<Self, Error> {
        let rival = Some((original, once(self.verifier, original)?));
        Ok(Self { rival, ..self })
    }

    fn is_result_of_rival(&self, cx: &mut Cx, pair: &Pair) -> bool {
        let Some((rule, planner)) = &self.rival else {
            return false;
        };
        let mut watcher = Watcher::new(rule, self.verifier.is_for_cluster);
        let options = RunOptions::new().budget(Budget::default().rule_calls(CALLS_ALONE));
        let outcome = planner.run_with(
            cx,
            pair.before,
            Traits::NONE,
            options.listener(&mut watcher),
        );
        match rule.is_scalar() {
            true => outcome.is_ok_and(|outcome| outcome.plan() == pair.after),
            false => watcher.pairs.iter().any(|own| own.after == pair.after),
        }
    }

    /// Checks up to `wanted` different firings, and counts them in `firings`.
    ///
    /// Half the plans are new. The others vary one of those that got furthest: through the rule's
    /// clauses, to a firing, or to one that gave rows.
    pub fn verify(
        &self,
        bench: &Bench<'_>,
        wanted: usize,
        rng: &mut Rng,
        firings: &mut usize,
    ) -> Result<(), Box<Counterexample>> {
        let (mut promising, mut progress) = (Vec::<Choices>::new(), 0);
        let (mut seen, mut new_plans_due) = (FxHashSet::default(), 0usize);
        for _ in 0..wanted.saturating_mul(PLANS_PER_FIRING).max(MIN_PLANS) {
            if *firings >= wanted {
                break;
            }
            let parent = rng
                .choice(&promising)
                .filter(|_| new_plans_due == 0 && rng.bool());
            new_plans_due = new_plans_due.saturating_sub(1);
            let given = parent.map(|parent| parent.mutated(rng)).unwrap_or_default();
            let trial = Trial::run(self, given, Some(rng.fork()));
            let Findings { pairs, fault, .. } = &trial.findings;
            let text = |pair: &Pair| {
                FxBuildHasher.hash_one(PlanText::new(&trial.cx, pair.before).to_string())
            };
            let (choices, mut reached) = (trial.choices.clone(), trial.findings.progress);
            if fault.is_some() || pairs.first().is_some_and(|pair| seen.insert(text(pair))) {
                reached = match bench.check(self, trial, DATA_PER_FIRING, rng)? {
                    Evidence::Nothing => continue,
                    Evidence::NoRows => u32::MAX - 1,
                    Evidence::Rows => u32::MAX,
                };
                *firings += 1;
                if new_plans_due > 0 {
                    (progress, new_plans_due) = (0, 0);
                }
                if firings.is_multiple_of(FIRINGS_PER_ANCESTOR) {
                    new_plans_due = PLANS_FOR_ANCESTOR;
                    let turn = *firings / FIRINGS_PER_ANCESTOR - 1;
                    self.hazard.set(Some(HAZARDS[turn % HAZARDS.len()]));
                }
            }
            if reached > progress {
                (promising, progress) = (Vec::new(), reached);
            }
            if reached == progress && reached > 0 {
                promising.push(choices);
            }
        }
        Ok(())
    }

    fn generate(&self, generator: &mut Generator<'_>, is_alone: bool) -> Option<Plan> {
        let size = generator.part(Part::Surroundings, |generator| {
            if is_alone && generator.one_in(8) {
                generator.add_outer_row();
            }
            if generator.one_in(4) {
                generator.favour_an_operator();
            }
            generator.choose_a_hazard(self.hazard.get());
            generator.weighted(&[3, 4, 2, 1])
        });
        match self.rule.body() {
            Body::Scalar { roots, .. } => {
                let input = generator.matching(&[], 0)?;
                let (class, scope) = (generator.choose(roots)?, generator.outputs(input));
                // An operator that is not standard may hold expressions that are not.
                let Some(expr) = generator.expression_of(class, &scope) else {
                    return generator.matching(&[], 1 + size);
                };
                let id = columns(generator.cx()).fresh("result", expr.data_type());
                let kept = scope.iter().map(|&id| columns(generator.cx()).kept(id));
                Some(
                    generator
                        .cx()
                        .add(Project::new(kept.chain([(id, expr)]).collect()), [input]),
                )
            }
            _ if !is_alone && generator.one_in(2) => generator.matching(&[], 3 + size),
            _ => {
                generator.sought = self.rule.roots_in_context();
                generator.matching(self.rule.operands(), size)
            }
        }
    }
}

/// A planner that applies `rule` once.
fn once(verifier: &Verifier, rule: &'static Rule) -> Result<Planner, Error> {
    let once = Hep::new(rule).order(MatchOrder::TopDown).limit(1);
    verifier.planner().program(|_| once.into()).build()
}

impl Experiment for SingleRule<'_> {
    fn context(&self) -> Cx {
        self.alone.context()
    }

    fn perform(&self, cx: &mut Cx, chooser: &mut Chooser, findings: &mut Findings) {
        let mut generator = self.verifier.generator_on(cx, chooser, self.database);
        let is_alone = generator.part(Part::Surroundings, |generator| match self.rule.body() {
            Body::Scalar { .. } => true,
            Body::Enforce { .. } => false,
            Body::Pattern { .. } => !generator.one_in(12),
        });
        let Some(plan) = self.generate(&mut generator, is_alone) else {
            return;
        };
        if generator.lacks_its_hazard() {
            return;
        }
        findings.generated = Some(plan);
        let (planner, required) = if is_alone {
            (&self.alone, Traits::NONE)
        } else {
            let order = generator.order(plan);
            (&self.among_others, self.verifier.required(cx, &order))
        };
        let mut watcher = Watcher::new(self.rule, self.verifier.is_for_cluster);
        let budget = Budget::default().rule_calls(match (is_alone, self.may_loop) {
            (true, true) => CALLS_OF_A_LOOP,
            (true, false) => CALLS_ALONE,
            (false, _) => CALLS_AMONG_OTHERS,
        });
        let options = RunOptions::new().budget(budget.cancellation(watcher.enough.clone()));
        match planner.run_with(cx, plan, required, options.listener(&mut watcher)) {
            Err(error @ Error::Rule { rule, .. }) if rule == self.rule => {
                findings.fault = Some(error.to_string())
            }
            Ok(outcome)
                if self.rule.is_scalar() && !self.may_loop && outcome.stop() != Stop::Complete =>
            {
                findings.fault = Some(format!("a loop of {}", self.rule.name()));
            }
            Ok(outcome) if self.rule.is_scalar() && outcome.plan() != plan => {
                let flaw = strict::malformed(cx, outcome.plan());
                findings.fault = flaw.map(|flaw| format!("its result has {flaw}"));
                watcher.pairs.push(Pair {
                    before: plan,
                    after: outcome.plan(),
                    order: SortOrder::empty(),
                });
            }
            _ => {}
        }
        findings.progress = match self.rival.is_some() && !watcher.pairs.is_empty() {
            true => FIRED,
            false => watcher.progress,
        };
        watcher
            .pairs
            .retain(|pair| !self.is_result_of_rival(cx, pair));
        if let [pair] = &watcher.pairs[..]
            && self.rule.is_scalar()
            && let [Some(before), Some(after)] =
                [pair.before, pair.after].map(|plan| strict::eagerly(cx, plan))
            && after != pair.after
            && !cx.ask(before, Effects).volatile
        {
            let order = SortOrder::empty();
            watcher.pairs.push(Pair {
                before,
                after,
                order,
            });
        }
        let mut generator = self.verifier.generator_on(cx, chooser, self.database);
        for pair in watcher.pairs {
            // An order holds for each outer row by itself.
            let order = if cx.ask(pair.before, FreeColumns).is_empty() {
                pair.order
            } else {
                SortOrder::empty()
            };
            // A subplan that has lost its outer reference runs once for all outer rows.
            let is_volatile = cx.ask(pair.before, Effects).volatile;
            let outer_rows = if is_volatile { 1 } else { OUTER_ROWS };
            let [before, after] = generator.part(Part::Surroundings, |generator| {
                closed(cx, [pair.before, pair.after], outer_rows, |data_type| {
                    generator.constant(data_type)
                })
            });
            findings.pairs.push(Pair {
                before,
                after,
                order,
            });
        }
    }
}
