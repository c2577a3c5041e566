//! Calling rules, and checking what they give. Every rule call goes through here.

use std::fmt::Debug;
use std::ops::Range;
use std::rc::Rc;

use smallvec::SmallVec;

use super::Run;
use crate::call::Results;
use crate::index::{RuleIndex, RuleRef};
use crate::matcher::Bound;
use crate::mutant::Edit;
use crate::rule::Body;
use crate::traits::ItemId;
use crate::{
    Call, Cx, Error, Event, Listener, Mismatch, Plan, Rule, RuleError, RuleKind, Scalar, Traits,
    Unbound,
};

impl Run<'_> {
    /// Calls a pattern or `enforce` rule, if the budget allows, and returns its results.
    #[inline]
    pub fn apply(
        &mut self,
        cx: &Cx,
        rule: RuleRef,
        bound: &[Bound],
        needed: Traits,
    ) -> Result<Results, Error> {
        let (Body::Pattern { apply, .. } | Body::Enforce { apply, .. }) = rule.rule.body() else {
            return Ok(Results::new());
        };
        if !self.admits(cx, rule.rule) {
            return Ok(Results::new());
        }
        let mut call = Call::new(cx, bound, needed, self.is_watched(), rule.rule.edit());
        self.start_call(cx, rule.rule, bound);
        let outcome = apply(&mut call);
        if outcome.is_ok() && call.results.is_empty() && cx.fault.borrow().is_none() {
            self.report_refusal(rule.rule, &mut call, bound, None);
            return Ok(Results::new());
        }
        self.finish_call(rule, &mut call, bound, outcome)
    }

    #[inline(never)]
    fn finish_call(
        &mut self,
        RuleRef { rule, number }: RuleRef,
        call: &mut Call<'_>,
        bound: &[Bound],
        outcome: Result<(), RuleError>,
    ) -> Result<Results, Error> {
        let (cx, needed) = (call.cx(), call.needed());
        let failed = |source: RuleError| Error::Rule { rule, source };
        outcome.map_err(failed)?;
        cx.take_fault().map_err(|fault| failed(fault.into()))?;

        let matched = bound[0].plan;
        call.results.retain(|result| result.bare() != matched);
        if call.results.is_empty() {
            self.report_refusal(rule, call, bound, None);
            return Ok(Results::new());
        }
        let is_logical = matches!(rule.kind(), RuleKind::Rewrite | RuleKind::Explore);
        let objection = |&result: &Plan| {
            let mismatch = is_logical.then(|| cx.ask(matched, Mismatch(result)));
            mismatch
                .flatten()
                .or_else(|| cx.ask(result, Unbound { matched, needed }))
        };
        if let Some(why) = call.results.iter().find_map(objection) {
            return Err(failed(why.into()));
        }
        self.fired[number as usize] += 1;
        if self.is_watched() {
            let (bound, results) = (&plans(bound), &call.results);
            self.emit(cx, || Event::RuleFired {
                rule,
                bound,
                results,
            });
        }
        self.count_firing(cx, rule)?;
        Ok(std::mem::take(&mut call.results))
    }

    /// Calls `scalar` rules, as far as the budget allows, until one makes something of `before`.
    #[inline]
    pub fn apply_scalars<E: Scalar>(
        &mut self,
        cx: &Cx,
        rules: &[RuleRef],
        before: &E,
    ) -> Result<Option<E>, Error> {
        let mut call = Call::new(cx, &[], Traits::NONE, self.is_watched(), Edit::NONE);
        for &RuleRef { rule, number } in rules {
            let Body::Scalar { apply, .. } = rule.body() else {
                continue;
            };
            if !self.admits(cx, rule) {
                continue;
            }
            call.edit = rule.edit();
            self.start_call(cx, rule, &[]);
            let result = apply(&mut call, before).map_err(|source| Error::Rule { rule, source })?;
            match result.and_then(|after| after.downcast::<E>().ok()) {
                Some(after) if *after != *before => {
                    let rule = RuleRef { rule, number };
                    return self.accept_scalar(cx, rule, before, *after).map(Some);
                }
                _ => self.report_refusal(rule, &mut call, &[], Some(before)),
            }
        }
        Ok(None)
    }

    #[inline(never)]
    fn accept_scalar<E: Scalar>(
        &mut self,
        cx: &Cx,
        RuleRef { rule, number }: RuleRef,
        before: &E,
        after: E,
    ) -> Result<E, Error> {
        let is_checked = |class| cx.provides::<Unbound>(class);
        if before.class().is_some_and(is_checked)
            && let Some(why) = after.unbound(cx, before)
        {
            let source = why.into();
            return Err(Error::Rule { rule, source });
        }
        self.fired[number as usize] += 1;
        self.emit(cx, || Event::ScalarRewritten {
            rule,
            before,
            after: &after,
        });
        if self.is_watched() {
            let entry = (
                rule,
                Rc::new(before.clone()) as _,
                Rc::new(after.clone()) as _,
            );
            self.scalar_log.push(entry);
        }
        self.count_firing(cx, rule)?;
        Ok(after)
    }

    /// How many rewrites of expressions the listener has heard of.
    #[inline]
    pub fn scalars_reported(&self) -> usize {
        self.scalar_log.len()
    }

    /// Tells the listener that a remembered result stands for these of them.
    #[cold]
    pub fn repeat_scalars(&mut self, cx: &Cx, reported: Range<usize>) {
        for at in reported {
            let (rule, before, after) = self.scalar_log[at].clone();
            self.emit(cx, || Event::ScalarRepeated {
                rule,
                before: &*before,
                after: &*after,
            });
            self.scalar_log.push((rule, before, after));
        }
    }

    /// Plans over `input` that satisfy `required`, from the rules that enforce its trait `item`.
    pub fn enforce(
        &mut self,
        cx: &Cx,
        index: &RuleIndex,
        input: Plan,
        required: Traits,
        item: ItemId,
    ) -> Result<Results, Error> {
        let class = cx.traits.item(item).class();
        let mut plans = Results::new();
        for &(_, rule) in index.enforcers.iter().filter(|(needs, _)| needs.is(class)) {
            for result in self.apply(cx, rule, &[Bound::new(0, input.bare())], required)? {
                if let Some(adapted) = cx.adapted(result, required) {
                    self.rebuilt(cx, result, adapted);
                    plans.push(adapted);
                }
            }
        }
        Ok(plans)
    }

    #[inline(always)]
    fn start_call(&mut self, cx: &Cx, rule: &'static Rule, bound: &[Bound]) {
        self.calls += 1;
        if let Some(listener) = &mut self.listener {
            tell_of_match(*listener, cx, rule, bound);
        }
    }

    #[inline(always)]
    fn report_refusal(
        &mut self,
        rule: &'static Rule,
        call: &mut Call<'_>,
        bound: &[Bound],
        expression: Option<&dyn Debug>,
    ) {
        if let Some(listener) = &mut self.listener {
            tell_of_refusal(*listener, rule, call, bound, expression);
        }
    }
}

fn plans(bound: &[Bound]) -> SmallVec<[Plan; 6]> {
    bound.iter().map(|bound| bound.plan).collect()
}

#[cold]
fn tell_of_match(listener: &mut dyn Listener, cx: &Cx, rule: &'static Rule, bound: &[Bound]) {
    let bound = &plans(bound);
    listener.event(cx, &Event::MatchTried { rule, bound });
}

#[cold]
fn tell_of_refusal(
    listener: &mut dyn Listener,
    rule: &'static Rule,
    call: &mut Call<'_>,
    bound: &[Bound],
    expression: Option<&dyn Debug>,
) {
    let refusal = call.refusal.take();
    let clause = refusal.as_ref().and_then(|(at, _)| rule.clauses().get(*at));
    let event = Event::RuleRefused {
        rule,
        bound: &plans(bound),
        clause: clause.map(|clause| (clause.line, clause.text)),
        arguments: refusal.as_ref().map_or("", |(_, arguments)| arguments),
        expression,
    };
    listener.event(call.cx(), &event);
}
