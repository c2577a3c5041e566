//! Ordered sets of rules.

use std::sync::LazyLock;

use rustc_hash::FxHashSet;

use crate::Rule;

/// Rules in order, each once. In Hep the earlier rule wins.
#[derive(Clone, Default, Debug)]
pub struct RuleSet {
    rules: Vec<&'static Rule>,
}

impl RuleSet {
    /// No rules.
    pub fn new() -> Self {
        Self::default()
    }

    /// These rules, then a rule or set.
    #[must_use]
    pub fn with(self, more: impl Into<RuleSet>) -> Self {
        self.rules.into_iter().chain(more.into().rules).collect()
    }

    /// These rules without those of another set, or without one rule.
    #[must_use]
    pub fn without(mut self, unwanted: impl Into<RuleSet>) -> Self {
        let unwanted = unwanted.into();
        self.rules.retain(|rule| !unwanted.rules.contains(rule));
        self
    }

    /// The rules in order.
    pub fn iter(&self) -> impl Iterator<Item = &'static Rule> + '_ {
        self.rules.iter().copied()
    }

    /// The rule of this name.
    pub fn get(&self, name: &str) -> Option<&'static Rule> {
        self.iter().find(|rule| rule.name() == name)
    }
}

impl FromIterator<&'static Rule> for RuleSet {
    fn from_iter<I: IntoIterator<Item = &'static Rule>>(rules: I) -> Self {
        let mut seen = FxHashSet::default();
        Self {
            rules: rules
                .into_iter()
                .filter(|&rule| seen.insert(std::ptr::from_ref(rule)))
                .collect(),
        }
    }
}

impl From<&'static Rule> for RuleSet {
    fn from(rule: &'static Rule) -> Self {
        Self { rules: vec![rule] }
    }
}

/// A `set` of a `.rules` file.
impl From<&LazyLock<RuleSet>> for RuleSet {
    fn from(set: &LazyLock<RuleSet>) -> Self {
        RuleSet::clone(set)
    }
}

impl<const N: usize> From<[&'static Rule; N]> for RuleSet {
    fn from(rules: [&'static Rule; N]) -> Self {
        rules.into_iter().collect()
    }
}
