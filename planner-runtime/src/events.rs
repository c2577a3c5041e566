//! What a run tells a listener. Without one, no event is built.

use std::fmt::Debug;

use crate::{Cost, Cx, Memo, Plan, Rule, Stop, Traits};

/// The kinds of step in a program.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum StepKind {
    /// A [`Hep`](crate::Hep) step.
    Hep,
    /// A [`Volcano`](crate::Volcano) step.
    Volcano,
    /// The [`Pass`](crate::Pass) of this name.
    Pass(&'static str),
}

/// Something that happened in a run. `bound` has one plan for each operand of the rule's pattern,
/// in pre-order; it is empty for a `scalar` rule.
#[derive(Clone, Copy)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the variants describe their fields")]
pub enum Event<'a> {
    /// A step starts on `plan`, with these rules enabled.
    #[non_exhaustive]
    StepStarted {
        kind: StepKind,
        rules: &'a [&'static Rule],
        plan: Plan,
    },
    /// The step that started last has produced `plan`.
    #[non_exhaustive]
    StepEnded { plan: Plan },
    /// A pattern matched, and the rule is about to be called. One of the next three events follows.
    #[non_exhaustive]
    MatchTried {
        rule: &'static Rule,
        bound: &'a [Plan],
    },
    /// The rule gave nothing. `clause` has the line and text of the guard, `let` or `for` that
    /// refused, if one did, and `arguments` what it was given. `expression` is what a `scalar` rule
    /// was tried on.
    #[non_exhaustive]
    RuleRefused {
        rule: &'static Rule,
        bound: &'a [Plan],
        clause: Option<(u32, &'static str)>,
        arguments: &'a str,
        expression: Option<&'a dyn Debug>,
    },
    /// The rule gave results.
    #[non_exhaustive]
    RuleFired {
        rule: &'static Rule,
        bound: &'a [Plan],
        results: &'a [Plan],
    },
    /// A `scalar` rule rewrote an expression.
    #[non_exhaustive]
    ScalarRewritten {
        rule: &'static Rule,
        before: &'a dyn Debug,
        after: &'a dyn Debug,
    },
    /// An expression came up again, and got what a `scalar` rule made of it before, without a call.
    #[non_exhaustive]
    ScalarRepeated {
        rule: &'static Rule,
        before: &'a dyn Debug,
        after: &'a dyn Debug,
    },
    /// Hep replaced a subplan, by a rule or, if there is none, by the `scalar` rules just reported.
    /// `path` leads from the root to it: each ancestor as it now stands, with the input to follow.
    #[non_exhaustive]
    Replaced {
        rule: Option<&'static Rule>,
        before: Plan,
        after: Plan,
        path: &'a [(Plan, usize)],
    },
    /// `after` is the same operator as `before`, over inputs that were rewritten, registered,
    /// merged, extracted or asked for other traits.
    #[non_exhaustive]
    Rebuilt { before: Plan, after: Plan },
    /// A node joined a set of the memo.
    #[non_exhaustive]
    NodeAdded { node: Plan, set: Plan },
    /// Two sets were found to be equivalent.
    #[non_exhaustive]
    SetsMerged { survivor: Plan, merged: Plan },
    /// A set has a new cheapest node for these traits.
    #[non_exhaustive]
    BestChanged {
        set: Plan,
        traits: Traits,
        node: Plan,
        cost: Cost,
    },
    /// A search has finished one piece of work.
    #[non_exhaustive]
    MemoChanged { memo: &'a Memo },
    /// A search is over, whether or not it found a plan.
    #[non_exhaustive]
    SearchEnded { memo: &'a Memo },
    /// A pass chose one of several equivalent plans, such as a join order. `rejected` has the best
    /// of the others, the cheapest first. The choice is made again for any other `traits` that the
    /// search asks of the plan, such as an order or a row goal.
    #[non_exhaustive]
    Weighed {
        traits: Traits,
        chosen: Plan,
        cost: Cost,
        rejected: &'a [(Plan, Cost)],
    },
    /// A limit was reached.
    #[non_exhaustive]
    Stopped { stop: Stop },
}

/// Watches a run. Traces, statistics and provenance are listeners; so is a closure, and a pair of
/// listeners.
///
/// While one is attached no garbage is collected, so every [`Plan`] that it sees stays valid.
///
/// ```
/// use planner_runtime::{Cx, Event, Hep, Planner, RunOptions, Traits};
///
/// rule_macros::rules! {
///     logical Leaf()
///     logical Not(input)
///     rewrite cancel: Not(Not(x)) => x
/// }
///
/// fn main() -> Result<(), planner_runtime::Error> {
///     let planner = Planner::builder(Hep::new(&CANCEL)).build()?;
///     let mut cx = planner.context();
///     let plan = (0..2).fold(cx.add(Leaf::new(), []), |plan, _| cx.add(Not::new(), [plan]));
///
///     let mut fired = Vec::new();
///     let mut listener = |_: &Cx, event: &Event<'_>| {
///         if let Event::RuleFired { rule, .. } = event {
///             fired.push(rule.name());
///         }
///     };
///     planner.run_with(&mut cx, plan, Traits::NONE, RunOptions::new().listener(&mut listener))?;
///     assert_eq!(fired, ["cancel"]);
///     Ok(())
/// }
/// ```
pub trait Listener {
    /// Called for each event, in order.
    fn event(&mut self, cx: &Cx, event: &Event<'_>);
}

impl<F: FnMut(&Cx, &Event<'_>)> Listener for F {
    fn event(&mut self, cx: &Cx, event: &Event<'_>) {
        self(cx, event);
    }
}

impl<A: Listener, B: Listener> Listener for (A, B) {
    fn event(&mut self, cx: &Cx, event: &Event<'_>) {
        self.0.event(cx, event);
        self.1.event(cx, event);
    }
}
