//! The iterative driver: does all work there is, in the order of a queue.

use std::collections::VecDeque;

use super::{Drive, Ending, MatchId, Search, Task};
use crate::{Cost, Error, RuleKind, Stop};

/// The order of the matches that are not rewrites.
pub(super) trait Queue {
    fn push(&mut self, search: &Search<'_, '_>, id: MatchId);
    fn pop(&mut self, search: &mut Search<'_, '_>) -> Result<Option<MatchId>, Error>;
}

#[derive(Default)]
pub(super) struct Fifo(VecDeque<MatchId>);

impl Queue for Fifo {
    fn push(&mut self, _: &Search<'_, '_>, id: MatchId) {
        self.0.push_back(id);
    }

    fn pop(&mut self, _: &mut Search<'_, '_>) -> Result<Option<MatchId>, Error> {
        Ok(self.0.pop_front())
    }
}

pub(super) struct Iterative<Q>(pub Q);

impl<Q: Queue> Drive for Iterative<Q> {
    fn drive(mut self, search: &mut Search<'_, '_>) -> Result<Ending, Error> {
        let mut urgent = VecDeque::new();
        let mut progress = Progress::default();
        loop {
            for &task in &search.tasks {
                match task {
                    Task::Fire(id) if search.matches.rule(id).kind() != RuleKind::Rewrite => {
                        self.0.push(search, id)
                    }
                    _ => urgent.push_back(task),
                }
            }
            search.tasks.clear();
            let next = match urgent.pop_front() {
                None => self.0.pop(search)?.map(Task::Fire),
                task => task,
            };
            let Some(task) = next else {
                return Ok(Ending::Finished);
            };
            if search.is_overdue() {
                return Ok(Ending::Overdue);
            }
            if let Some(stop) = progress.early_stop(search)? {
                search.run.note_stop(search.cx, stop);
                return Ok(Ending::Finished);
            }
            search.perform(task)?;
        }
    }
}

/// Watches the root's cost, for the options that end a search early.
#[derive(Default)]
struct Progress {
    best: Option<Cost>,
    improved_at: u64,
    refresh_at: u64,
}

impl Progress {
    fn early_stop(&mut self, search: &mut Search<'_, '_>) -> Result<Option<Stop>, Error> {
        let (budget, calls) = (search.run.budget, search.run.calls);
        if !budget.first_plan && budget.patience.is_none() {
            return Ok(None);
        }
        // Recomputing costs takes time in the size of the memo, so it is spread out accordingly.
        if search.memo.stale && calls >= self.refresh_at {
            search.memo.refresh(search.cx, search.run)?;
            self.refresh_at = calls + search.memo.at.members.len() as u64 / 16;
        }
        let Some(cost) = search.memo.root_cost() else {
            return Ok(None);
        };
        if self.best.is_none_or(|best| cost < best) {
            (self.best, self.improved_at) = (Some(cost), calls);
        }
        let stalled = budget
            .patience
            .is_some_and(|patience| calls - self.improved_at >= patience);
        Ok(budget
            .first_plan
            .then_some(Stop::FirstPlan)
            .or(stalled.then_some(Stop::NoImprovement)))
    }
}
