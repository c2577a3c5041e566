//! The top-down driver: branch and bound over subsets, on an explicit stack.
//!
//! Logical nodes have no cost, so exploring is never cut and runs first. A set is implemented, and
//! a subset opened, only when a plan through it could still beat the best one known. The memo keeps
//! the winners; this driver only decides where to look.

use std::collections::VecDeque;

use smallvec::SmallVec;

use super::{Drive, Ending, MatchId, Search, Task};
use crate::memo::{MemberId, SetId, SubsetId};
use crate::{Cost, Error, Memo, RuleKind, grown};

/// Bounding each input of a wider node by all the others would take quadratic time.
const MAX_BOUNDED_INPUTS: usize = 8;

/// A subset that failed under this many bounds is searched without one, once and for all.
const MAX_BOUNDED_VISITS: u8 = 2;

/// A plan is of use only if its cost plus `spent` stays below `limit`. The two are kept apart
/// because subtracting would lose exact optima to rounding.
#[derive(Clone, Copy)]
struct Bound {
    spent: Cost,
    limit: Cost,
}

impl Bound {
    fn allows(self, cost: Cost) -> bool {
        self.spent + cost < self.limit
    }

    fn covers(self, other: Bound) -> bool {
        self.limit + other.spent >= other.limit + self.spent
    }
}

#[derive(Clone, Copy, Default)]
struct Visit {
    /// No plan for the subset costs less.
    floor: Cost,
    count: u8,
    /// The bound of the latest visit, if it had one.
    bound: Option<Bound>,
}

struct Frame {
    subset: SubsetId,
    bound: Option<Bound>,
    member: usize,
    input: usize,
}

#[derive(Default)]
pub(super) struct TopDown {
    bounded: bool,
    rewrites: VecDeque<MatchId>,
    others: VecDeque<MatchId>,
    /// By member, the implementation matches that wait for its set's turn.
    waiting: Vec<SmallVec<[MatchId; 4]>>,
    implemented: Vec<bool>,
    visits: Vec<Visit>,
    stack: Vec<Frame>,
}

impl Drive for TopDown {
    fn drive(mut self, search: &mut Search<'_, '_>) -> Result<Ending, Error> {
        // Floors assume that a subset is complete once open. If one grew, the search starts again.
        loop {
            self.visits.clear();
            self.implemented.clear();
            self.explore(search)?;
            search.memo.refresh(search.cx, search.run)?;
            search.memo.reshaped = false;
            self.enter(search, search.memo.root_subset(), None)?;
            while !self.stack.is_empty() && !search.is_overdue() {
                self.advance(search)?;
            }
            if search.is_overdue() {
                return Ok(Ending::Overdue);
            }
            if !search.memo.reshaped {
                return Ok(Ending::Finished);
            }
        }
    }
}

impl TopDown {
    pub fn new(bounded: bool) -> Self {
        Self {
            bounded,
            ..Self::default()
        }
    }

    /// Fires all matches but those that implement a set whose turn has not come.
    fn explore(&mut self, search: &mut Search<'_, '_>) -> Result<(), Error> {
        loop {
            for task in search.tasks.drain(..) {
                let Task::Fire(id) = task else { continue };
                let root = search.matches.root(id);
                let set = search.memo.find(search.memo.at[root].set);
                match search.matches.rule(id).kind() {
                    RuleKind::Rewrite => self.rewrites.push_back(id),
                    RuleKind::Implement if !*grown(&mut self.implemented, set.index()) => {
                        grown(&mut self.waiting, root.index()).push(id);
                    }
                    _ => self.others.push_back(id),
                }
            }
            match self
                .rewrites
                .pop_front()
                .or_else(|| self.others.pop_front())
            {
                Some(id) if !search.is_overdue() => search.perform(Task::Fire(id))?,
                _ => return Ok(()),
            }
        }
    }

    /// Implements a set, and those below it whose physical members could give it more.
    fn implement(&mut self, search: &mut Search<'_, '_>, set: SetId) -> Result<(), Error> {
        let mut pending = SmallVec::<[SetId; 8]>::from_slice(&[set]);
        while let Some(set) = pending.pop().filter(|_| !search.is_overdue()) {
            let set = search.memo.find(set);
            if std::mem::replace(grown(&mut self.implemented, set.index()), true) {
                continue;
            }
            for member in search.memo.at[set]
                .logical
                .iter()
                .chain(&search.memo.at[set].physical)
            {
                self.others
                    .extend(grown(&mut self.waiting, member.index()).drain(..));
            }
            self.explore(search)?;
            let set = &search.memo.at[search.memo.find(set)];
            for &member in set.logical.iter().chain(&set.physical) {
                if search.index.sees_physical_inputs || search.may_derive(member) {
                    pending.extend(search.memo.input_sets(search.cx, member));
                }
            }
        }
        Ok(())
    }

    /// Starts on a subset, unless an earlier or current visit has looked at least as far.
    fn enter(
        &mut self,
        search: &mut Search<'_, '_>,
        subset: SubsetId,
        bound: Option<Bound>,
    ) -> Result<(), Error> {
        let visit = grown(&mut self.visits, subset.index());
        let solved = search.memo.at[subset]
            .best
            .is_some_and(|(cost, _)| cost <= visit.floor);
        let covered = visit
            .bound
            .is_none_or(|earlier| bound.is_some_and(|bound| earlier.covers(bound)));
        if visit.count > 0 && (solved || covered) {
            return Ok(());
        }
        let bound = bound.filter(|_| visit.count < MAX_BOUNDED_VISITS);
        (visit.count, visit.bound) = (visit.count + 1, bound);
        self.implement(search, search.memo.at[subset].set)?;
        search.perform(Task::Open(subset))?;
        self.explore(search)?;
        self.stack.push(Frame {
            subset,
            bound,
            member: 0,
            input: 0,
        });
        Ok(())
    }

    /// Goes on to the next input of the top frame's member, to its next member, or back.
    fn advance(&mut self, search: &mut Search<'_, '_>) -> Result<(), Error> {
        let memo = &search.memo;
        let top = self.stack.len() - 1;
        let Frame {
            subset,
            bound,
            member,
            input,
        } = self.stack[top];
        let Some(&member) = memo.at[subset].members.get(member) else {
            let floors = memo.at[subset]
                .members
                .iter()
                .map(|&member| self.floor(memo, member, None));
            self.visits[subset.index()].floor = floors.min().unwrap_or(Cost::INFINITE);
            self.stack.pop();
            return Ok(());
        };
        let inputs = &memo.at[member].inputs;
        let bound = tightened(bound, memo, subset)
            .filter(|_| self.bounded && !memo.stale && inputs.len() <= MAX_BOUNDED_INPUTS);
        if input >= inputs.len()
            || bound.is_some_and(|bound| !bound.allows(self.floor(memo, member, None)))
        {
            self.stack[top].member += 1;
            self.stack[top].input = 0;
            return Ok(());
        }
        self.stack[top].input += 1;
        let below = bound.map(|bound| Bound {
            spent: bound.spent + self.floor(memo, member, Some(input)),
            ..bound
        });
        self.enter(search, inputs[input], below)
    }

    /// A lower bound on the cost of a member, leaving out the input at `except`.
    fn floor(&self, memo: &Memo, member: MemberId, except: Option<usize>) -> Cost {
        let member = &memo.at[member];
        let inputs = member
            .inputs
            .iter()
            .enumerate()
            .filter(|&(at, _)| Some(at) != except);
        let floors = inputs.filter_map(|(_, input)| self.visits.get(input.index()));
        floors.fold(member.own_cost.unwrap_or_default(), |sum, visit| {
            sum + visit.floor
        })
    }
}

/// The tighter of `bound` and the subset's own best cost.
fn tightened(bound: Option<Bound>, memo: &Memo, subset: SubsetId) -> Option<Bound> {
    match memo.at[subset].best {
        Some((best, _)) if bound.is_none_or(|bound| bound.allows(best)) => Some(Bound {
            spent: Cost::ZERO,
            limit: best,
        }),
        _ => bound,
    }
}
