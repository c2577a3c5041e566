//! Limits on a run, and the reasons for which it stops.

use std::cell::Cell;
use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// Limits on one run. When one is reached, optional rules stop and the rest go on, so the plan is
/// still valid.
#[derive(Clone, Debug)]
pub struct Budget {
    pub(crate) time: Option<Duration>,
    pub(crate) rule_calls: u64,
    pub(crate) memo_size: usize,
    /// Whether a search ends when it looks endless, as it does unless its size is limited by hand.
    pub(crate) detects_loops: bool,
    pub(crate) first_plan: bool,
    pub(crate) patience: Option<u64>,
    pub(crate) cancellation: Option<Cancellation>,
}

impl Default for Budget {
    /// No time limit, so that results do not depend on the machine; 20 million rule calls; a
    /// million nodes in the memo.
    fn default() -> Self {
        Self {
            time: None,
            rule_calls: 20_000_000,
            memo_size: 1_000_000,
            detects_loops: true,
            first_plan: false,
            patience: None,
            cancellation: None,
        }
    }
}

impl Budget {
    /// Limits the time. Exploring gets three quarters of it, and costing what was found the rest.
    #[must_use]
    pub fn time(self, time: Duration) -> Self {
        Self {
            time: Some(time),
            ..self
        }
    }

    /// Limits how often rules are called, whether or not they give a result.
    #[must_use]
    pub fn rule_calls(self, rule_calls: u64) -> Self {
        Self { rule_calls, ..self }
    }

    /// Limits the nodes in a memo at which exploring goes on. This replaces the default check for
    /// a search that [looks endless](Stop::Loop).
    #[must_use]
    pub fn memo_size(self, memo_size: usize) -> Self {
        Self {
            memo_size,
            detects_loops: false,
            ..self
        }
    }

    /// Ends an iterative search as soon as it has a plan.
    #[must_use]
    pub fn first_plan(self) -> Self {
        Self {
            first_plan: true,
            ..self
        }
    }

    /// Ends an iterative search when this many rule calls in a row have found no cheaper plan.
    #[must_use]
    pub fn patience(self, rule_calls: u64) -> Self {
        Self {
            patience: Some(rule_calls),
            ..self
        }
    }

    /// Lets another thread end the run.
    #[must_use]
    pub fn cancellation(self, cancellation: Cancellation) -> Self {
        Self {
            cancellation: Some(cancellation),
            ..self
        }
    }
}

/// A flag that asks runs to finish with the first valid plan. Clones share it.
#[derive(Clone, Default, Debug)]
pub struct Cancellation(Arc<AtomicBool>);

impl Cancellation {
    /// A flag that is not raised.
    pub fn new() -> Self {
        Self::default()
    }

    /// Raises the flag.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether the flag is raised.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Why a run ended. It displays as a short key, such as `complete` or `rule_calls`.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Stop {
    /// Nothing cut the run short.
    Complete,
    /// [`Budget::time`] was reached.
    Time,
    /// [`Budget::rule_calls`] was reached.
    RuleCalls,
    /// [`Budget::memo_size`] was reached.
    MemoSize,
    /// [`Budget::first_plan`] ended the search.
    FirstPlan,
    /// [`Budget::patience`] ended the search.
    NoImprovement,
    /// The run was cancelled.
    Cancelled,
    /// A Hep step made far more rewrites than its plan has nodes, or a search kept applying rules to
    /// their own results, and was ended.
    Loop,
    /// A rule reached a limit of its own; see [`Cx::report_limit`](crate::Cx::report_limit).
    Limit(&'static str),
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Stop::Complete => "complete",
            Stop::Time => "time",
            Stop::RuleCalls => "rule_calls",
            Stop::MemoSize => "memo_size",
            Stop::FirstPlan => "first_plan",
            Stop::NoImprovement => "no_improvement",
            Stop::Cancelled => "cancelled",
            Stop::Loop => "loop",
            Stop::Limit(limit) => limit,
        })
    }
}

/// The limits that can end a run from outside.
#[derive(Default)]
pub(crate) struct Alarm {
    /// When exploring ends, and when everything should.
    deadlines: Option<(Instant, Instant)>,
    cancellation: Option<Cancellation>,
    /// Set once a limit of the whole run has ended exploring.
    pub spent: Cell<bool>,
}

impl Alarm {
    pub fn start(budget: &Budget) -> Self {
        let deadlines = budget.time.and_then(|time| {
            let now = Instant::now();
            Some((now.checked_add(time / 4 * 3)?, now.checked_add(time)?))
        });
        Self {
            deadlines,
            cancellation: budget.cancellation.clone(),
            spent: Cell::new(false),
        }
    }

    #[inline]
    fn is_cancelled(&self) -> bool {
        self.cancellation
            .as_ref()
            .is_some_and(Cancellation::is_cancelled)
    }

    /// The reason to stop exploring, if there is one.
    #[inline]
    pub fn ringing(&self) -> Option<Stop> {
        if self.is_cancelled() {
            return Some(Stop::Cancelled);
        }
        self.deadlines
            .filter(|(exploring, _)| Instant::now() >= *exploring)
            .map(|_| Stop::Time)
    }

    /// Whether any valid plan will do now.
    #[inline]
    pub fn is_overdue(&self) -> bool {
        self.is_cancelled() || self.deadlines.is_some_and(|(_, end)| Instant::now() >= end)
    }

    pub fn should_hurry(&self) -> bool {
        self.spent.get() || self.ringing().is_some()
    }
}
