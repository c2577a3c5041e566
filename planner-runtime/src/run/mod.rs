//! The state of one run that all steps share: its budget, its counts and its listener.

mod calls;

use std::fmt::Debug;
use std::rc::Rc;

use crate::{Budget, Cx, Error, Event, Listener, Plan, Rule, RuleKind, Stop};

/// How many of the latest firings are searched for the rules of a loop.
const RECENT: usize = 64;

/// The rule, and the expression before and after.
type ScalarRewrite = (&'static Rule, Rc<dyn Debug>, Rc<dyn Debug>);

pub(crate) struct Run<'a> {
    pub budget: &'a Budget,
    listener: Option<&'a mut dyn Listener>,
    pub stop: Stop,
    /// The rules that were firing when the run was stopped.
    pub culprits: Vec<&'static str>,
    pub calls: u64,
    pub fired: Vec<u32>,
    firings: u64,
    recent: [Option<&'static Rule>; RECENT],
    /// Whether only essential rules run.
    pub curtailed: bool,
    /// The number of firings at which the current step counts as looping.
    firing_limit: u64,
    firing_allowance: u64,
    /// While somebody listens, each rewrite of an expression so far.
    scalar_log: Vec<ScalarRewrite>,
}

impl<'a> Run<'a> {
    pub fn new(budget: &'a Budget, rules: usize, listener: Option<&'a mut dyn Listener>) -> Self {
        Self {
            budget,
            listener,
            stop: Stop::Complete,
            culprits: Vec::new(),
            calls: 0,
            fired: vec![0; rules],
            firings: 0,
            recent: [None; RECENT],
            curtailed: false,
            firing_limit: u64::MAX,
            firing_allowance: u64::MAX,
            scalar_log: Vec::new(),
        }
    }

    #[inline]
    pub fn is_watched(&self) -> bool {
        self.listener.is_some()
    }

    #[inline]
    pub fn emit<'e>(&mut self, cx: &Cx, event: impl FnOnce() -> Event<'e>) {
        if let Some(listener) = &mut self.listener {
            listener.event(cx, &event());
        }
    }

    /// Has `cx` keep the choices that are reported from now on, if a listener wants them.
    pub fn await_choices(&self, cx: &Cx) {
        cx.choices.replace(self.is_watched().then(Vec::new));
    }

    pub fn emit_choices(&mut self, cx: &Cx) {
        for choice in cx.choices.take().unwrap_or_default() {
            self.emit(cx, || Event::Weighed {
                traits: choice.chosen.request(),
                chosen: choice.chosen.bare(),
                cost: choice.cost,
                rejected: &choice.rejected,
            });
        }
    }

    #[inline]
    pub fn rebuilt(&mut self, cx: &Cx, before: Plan, after: Plan) {
        if self.is_watched() && before.bare() != after.bare() {
            self.emit(cx, || Event::Rebuilt {
                before: before.bare(),
                after: after.bare(),
            });
        }
    }

    /// Starts a step in which more than `firings` firings are a loop.
    pub fn begin_step(&mut self, cx: &Cx, firings: u64) {
        self.curtailed = cx.alarm.spent.get();
        self.allow_firings(firings);
    }

    pub fn allow_firings(&mut self, firings: u64) {
        self.firing_allowance = firings;
        self.firing_limit = self.firings.saturating_add(firings);
    }

    /// Lets only essential rules run, for the rest of the step or, if the reason lasts, of the run.
    #[cold]
    pub fn curtail(&mut self, cx: &Cx, stop: Stop) {
        self.curtailed = true;
        if matches!(stop, Stop::Time | Stop::RuleCalls | Stop::Cancelled) {
            cx.alarm.spent.set(true);
        }
        self.note_stop(cx, stop);
    }

    pub fn note_stop(&mut self, cx: &Cx, stop: Stop) {
        if self.stop == Stop::Complete {
            self.stop = stop;
            self.culprits = self.recent_rules();
            self.emit(cx, || Event::Stopped { stop });
        }
    }

    fn recent_rules(&self) -> Vec<&'static str> {
        // In a search, these keep up with whatever rule is adding nodes.
        let follows = |rule: &Rule| matches!(rule.kind(), RuleKind::Implement | RuleKind::Enforce);
        let recent = || self.recent.iter().flatten();
        let has_others = recent().any(|rule| !follows(rule));
        let busy = recent().filter(|rule| !has_others || !follows(rule));
        let mut names: Vec<_> = busy.map(|rule| rule.name()).collect();
        names.sort_unstable();
        names.dedup();
        names
    }

    /// Curtails the run if a limit on the whole of it has been reached.
    #[inline]
    pub fn check_budget(&mut self, cx: &Cx) {
        if !cx.alarm.spent.get() {
            let calls = (self.calls >= self.budget.rule_calls).then_some(Stop::RuleCalls);
            if let Some(stop) = calls.or_else(|| cx.alarm.ringing()) {
                self.curtail(cx, stop);
            }
        }
    }

    #[inline]
    pub fn admits(&mut self, cx: &Cx, rule: &Rule) -> bool {
        self.check_budget(cx);
        !self.curtailed || rule.is_essential()
    }

    /// Counts towards a loop one firing, or one reuse of a remembered firing.
    #[inline]
    pub fn count_firing(&mut self, cx: &Cx, rule: &'static Rule) -> Result<(), Error> {
        self.recent[self.firings as usize % RECENT] = Some(rule);
        self.firings += 1;
        if self.firings < self.firing_limit {
            return Ok(());
        }
        if self.curtailed {
            return Err(Error::Loop {
                rules: self.recent_rules(),
            });
        }
        self.curtail(cx, Stop::Loop);
        self.allow_firings(self.firing_allowance);
        Ok(())
    }
}
