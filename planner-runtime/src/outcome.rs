//! The result of a run.

use crate::{Cost, Cx, Plan, Rule, Stop, Traits};

/// A plan, and how the run that found it went.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub(crate) plan: Plan,
    pub(crate) required: Traits,
    pub(crate) stop: Stop,
    pub(crate) culprits: Vec<&'static str>,
    pub(crate) rule_calls: u64,
    pub(crate) fired: Vec<(&'static Rule, u32)>,
}

impl Outcome {
    /// The final plan.
    pub fn plan(&self) -> Plan {
        self.plan
    }

    /// The cost of the whole plan.
    pub fn cost(&self, cx: &Cx) -> Cost {
        cx.cost(self.plan.requiring(self.required))
    }

    /// The first limit that the run reached, or [`Stop::Complete`].
    pub fn stop(&self) -> Stop {
        self.stop
    }

    /// The rules that were firing when a limit was reached, by name. After a loop, these are its rules.
    pub fn firing_at_stop(&self) -> &[&'static str] {
        &self.culprits
    }

    /// How often a rule was called, with or without a result.
    pub fn rule_calls(&self) -> u64 {
        self.rule_calls
    }

    /// Each rule that gave a result, and how often, in the program's order.
    pub fn rules_fired(&self) -> impl Iterator<Item = (&'static Rule, u64)> + '_ {
        self.fired.iter().map(|&(rule, count)| (rule, count.into()))
    }

    /// How often the rule of this name gave a result.
    pub fn times_fired(&self, name: &str) -> u64 {
        self.rules_fired()
            .filter(|(rule, _)| rule.name() == name)
            .map(|(_, count)| count)
            .sum()
    }
}
