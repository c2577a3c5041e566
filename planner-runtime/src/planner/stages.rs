//! Running the steps of a program, one after another.

use std::sync::Arc;

use crate::index::RuleIndex;
use crate::run::Run;
use crate::{Cx, Driver, Error, Event, Hep, Pass, Plan, StepKind, Stop, Traits, hep, search};

/// A subprogram that still changes the plan after this many runs is a loop.
const MAX_REPEATS: usize = 1000;

pub(super) enum Stage {
    Hep(Hep, Box<RuleIndex>),
    Volcano(Driver, Arc<RuleIndex>),
    Pass(Pass),
    Repeat(Vec<Stage>),
}

fn first_search(stages: &[Stage]) -> Option<&Arc<RuleIndex>> {
    stages.iter().find_map(|stage| match stage {
        Stage::Volcano(_, index) => Some(index),
        Stage::Repeat(body) => first_search(body),
        Stage::Hep(..) | Stage::Pass(_) => None,
    })
}

fn run_pass(cx: &mut Cx, run: &mut Run<'_>, pass: &Pass, plan: Plan) -> Result<Plan, Error> {
    let failed = |source| Error::Pass {
        pass: pass.name,
        source,
    };
    run.await_choices(cx);
    let result = (pass.apply)(cx, plan);
    cx.next_search = None;
    run.emit_choices(cx);
    let result = result.map_err(failed)?;
    cx.take_fault().map_err(|fault| failed(fault.into()))?;
    Ok(result.bare())
}

/// `later_search` follows these stages. `checked` receives each plan that is known to have all
/// requested traits.
pub(super) fn run_stages(
    (stages, later_search): (&[Stage], Option<&Arc<RuleIndex>>),
    cx: &mut Cx,
    run: &mut Run<'_>,
    (mut plan, required): (Plan, Traits),
    checked: &mut Option<Plan>,
) -> Result<Plan, Error> {
    for (at, stage) in stages.iter().enumerate() {
        let next_search = || first_search(&stages[at + 1..]).or(later_search);
        let mut start =
            |cx: &Cx, kind, rules| run.emit(cx, || Event::StepStarted { kind, rules, plan });
        match stage {
            Stage::Hep(step, index) => {
                start(cx, StepKind::Hep, &index.rules);
                plan = hep::run(cx, run, step, index, plan.requiring(required))?;
            }
            Stage::Volcano(driver, index) => {
                start(cx, StepKind::Volcano, &index.rules);
                plan = search::run(cx, run, *driver, index, plan.requiring(required))?;
                *checked = Some(plan);
            }
            Stage::Pass(pass) => {
                start(cx, StepKind::Pass(pass.name), &[]);
                cx.next_search = next_search().cloned();
                plan = run_pass(cx, run, pass, plan)?;
            }
            Stage::Repeat(body) => {
                for repeat in 1..=MAX_REPEATS {
                    let before = plan;
                    plan = run_stages((body, next_search()), cx, run, (plan, required), checked)?;
                    if plan == before || run.stop == Stop::Loop {
                        break;
                    }
                    if repeat == MAX_REPEATS {
                        run.note_stop(cx, Stop::Loop);
                    }
                }
                continue;
            }
        }
        run.emit(cx, || Event::StepEnded { plan });
    }
    Ok(plan)
}
