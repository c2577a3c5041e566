//! The cost-based planner. [`Search`] knows what work there is and how to do it; a driver only
//! chooses the order, and what to skip.

mod hurry;
mod importance;
mod iterative;
mod lineage;
mod matches;
mod top_down;
mod variants;

use lineage::Lineage;
use matches::{MatchId, Matches};

use crate::index::RuleIndex;
use crate::matcher::Bound;
use crate::memo::{MemberId, News, Origin, SubsetId};
use crate::run::Run;
use crate::{Cx, Driver, Error, Event, Memo, Plan, Stop, Traits};

/// Once exploring has ended, the other rules may fire this often, and so much more for each member,
/// before they count as a loop.
const BASE_FIRINGS: u64 = 20_000;
const FIRINGS_PER_MEMBER: u64 = 4;

#[derive(Clone, Copy)]
enum Task {
    Fire(MatchId),
    /// Make the variants and enforcers that a subset needs.
    Open(SubsetId),
}

/// How a driver left the search.
#[derive(PartialEq, Eq)]
enum Ending {
    Finished,
    /// Any valid plan is wanted, and there may be none yet.
    Overdue,
}

trait Drive {
    fn drive(self, search: &mut Search<'_, '_>) -> Result<Ending, Error>;
}

struct Search<'a, 'run> {
    cx: &'a Cx,
    run: &'a mut Run<'run>,
    index: &'a RuleIndex,
    memo: Memo,
    matches: Matches,
    /// The operands of the match that is firing.
    bound: Vec<Bound>,
    lineage: Lineage,
    /// Work that the driver has not yet collected.
    tasks: Vec<Task>,
    winding_down: bool,
}

/// Runs one step. The request of `root` is what the run requires of it.
pub(crate) fn run(
    cx: &Cx,
    run: &mut Run<'_>,
    driver: Driver,
    index: &RuleIndex,
    root: Plan,
) -> Result<Plan, Error> {
    run.begin_step(cx, u64::MAX);
    let mut memo = Memo::new(cx);
    memo.register_root(cx, run, root)?;
    let lineage = Lineage::new(&memo, run.budget);
    let mut search = Search {
        cx,
        run,
        index,
        lineage,
        memo,
        matches: Matches::new(),
        bound: Vec::new(),
        tasks: Vec::new(),
        winding_down: false,
    };
    let standing = cx.equivalences.borrow().clone();
    search.follow_up()?;

    let ending = match driver {
        Driver::TopDown => top_down::TopDown::new(true).drive(&mut search),
        Driver::TopDownUnbounded => top_down::TopDown::new(false).drive(&mut search),
        Driver::Iterative => iterative::Iterative(iterative::Fifo::default()).drive(&mut search),
        Driver::Importance => {
            iterative::Iterative(importance::ByImportance::default()).drive(&mut search)
        }
    };
    match ending {
        Ok(Ending::Finished) => {}
        Ok(Ending::Overdue) | Err(Error::Loop { .. }) => search.hurry()?,
        Err(error) => return Err(error),
    }
    *cx.equivalences.borrow_mut() = standing;
    cx.proposers.take();

    let Search { mut memo, run, .. } = search;
    memo.refresh(cx, run)?;
    run.emit(cx, || Event::SearchEnded { memo: &memo });
    memo.extract(cx, run)
}

impl Search<'_, '_> {
    fn perform(&mut self, task: Task) -> Result<(), Error> {
        self.watch_budget();
        match task {
            Task::Fire(id) => self.fire(id)?,
            Task::Open(subset) => self.open(subset)?,
        }
        self.follow_up()
    }

    fn watch_budget(&mut self) {
        if self.winding_down {
            return;
        }
        self.run.check_budget(self.cx);
        if self.memo.at.members.len() > self.run.budget.memo_size {
            self.run.curtail(self.cx, Stop::MemoSize);
        }
        if self.run.curtailed {
            self.wind_down();
        }
    }

    fn wind_down(&mut self) {
        (self.winding_down, self.run.curtailed) = (true, true);
        self.run
            .allow_firings(BASE_FIRINGS + FIRINGS_PER_MEMBER * self.memo.at.members.len() as u64);
    }

    #[inline]
    fn is_overdue(&self) -> bool {
        self.winding_down && self.cx.alarm.is_overdue()
    }

    fn fire(&mut self, id: MatchId) -> Result<(), Error> {
        let Some(rule) = self.matches.take(&self.memo, id, &mut self.bound) else {
            return Ok(());
        };
        let bound = &self.bound;
        let matched = MemberId(bound[0].id);
        let (mut replaced, known) = (false, self.memo.at.members.len());
        for result in self.run.apply(self.cx, rule, bound, Traits::NONE)? {
            let set = self.memo.at[matched].set;
            self.memo
                .register(self.cx, self.run, result, Some(set), Origin::Original)?;
            replaced |= self
                .memo
                .member_of(result)
                .is_none_or(|member| member != matched && !self.memo.at[member].pruned);
        }
        if self.lineage.is_endless_after(&self.memo, bound, known) {
            self.run.curtail(self.cx, Stop::Loop);
        }
        self.memo.at[matched].pruned |= replaced && rule.rule.prunes();
        Ok(())
    }

    /// Finds the work that the latest changes of the memo give rise to.
    fn follow_up(&mut self) -> Result<(), Error> {
        loop {
            match self.memo.news.pop_front() {
                Some(News::Member(member)) if self.memo.at[member].live => {
                    self.matches.find_with_member(
                        self.cx,
                        &self.memo,
                        self.index,
                        member,
                        &mut self.tasks,
                    );
                    self.vary(member)?;
                }
                Some(News::Delivered(set, traits)) if self.memo.find(set) == set => {
                    self.matches.find_with_subset(
                        self.cx,
                        &self.memo,
                        self.index,
                        (set, traits),
                        &mut self.tasks,
                    );
                    self.derive_parents(set, traits)?;
                }
                Some(News::Subset(subset)) => self.tasks.push(Task::Open(subset)),
                Some(News::Member(_) | News::Delivered(..)) => {}
                None if self.cx.equivalences.borrow().is_empty() => break,
                None => {
                    for (a, b) in self.cx.equivalences.take() {
                        let set =
                            self.memo
                                .register(self.cx, self.run, a, None, Origin::Original)?;
                        self.memo
                            .register(self.cx, self.run, b, Some(set), Origin::Original)?;
                    }
                }
            }
        }
        self.run
            .emit(self.cx, || Event::MemoChanged { memo: &self.memo });
        Ok(())
    }
}
