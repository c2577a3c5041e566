//! Copies of a rule that lack one of its checks, to find out whether tests would miss that check.
//!
//! A mutant runs the rule's own compiled code, which asks at each check whether it is the edited one.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use crate::Rule;

/// A guard or a literal field, as `rule-macros` describes it.
#[doc(hidden)]
#[derive(Debug)]
pub struct Check {
    /// Within [`Rule::source`].
    pub range: Range<usize>,
    pub line: u32,
    pub column: u32,
    /// What stands in its place once it is dropped.
    pub dropped: &'static str,
    pub is_guard: bool,
    pub is_for_profit: bool,
}

/// Which check of a rule is changed, and how.
#[doc(hidden)]
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Edit(u32);

impl Edit {
    pub const NONE: Edit = Edit(u32::MAX);

    #[inline]
    pub fn drops(self, check: u32) -> bool {
        self.0 == 2 * check
    }

    #[inline]
    pub fn negates(self, check: u32) -> bool {
        self.0 == 2 * check + 1
    }
}

/// How a [`Mutant`] differs from its rule.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
#[non_exhaustive]
pub enum Mutation {
    /// A guard always holds. Each side of its `&&` counts as a guard.
    DropGuard,
    /// A guard holds exactly where it did not.
    NegateGuard,
    /// A field that the pattern confines to constants, as `kind: Inner` does, may have any value.
    DropField,
}

/// A rule with one guard or literal field changed. [`Rule::mutants`] lists them.
#[derive(Debug)]
pub struct Mutant {
    rule: Rule,
    mutation: Mutation,
    check: &'static Check,
    text: &'static str,
}

impl Mutant {
    /// The changed rule, which runs wherever a rule does. It has the name of the original, so use it
    /// in its place and not beside it. Its [source](Rule::source) shows the change.
    ///
    /// Its helpers may get arguments that the check kept from them, so it may fail, panic or loop.
    pub fn rule(&'static self) -> &'static Rule {
        &self.rule
    }

    /// What was changed.
    pub fn mutation(&self) -> Mutation {
        self.mutation
    }

    /// The guard's condition, or the field with its pattern, as the original has it.
    pub fn text(&self) -> &'static str {
        self.text
    }

    /// The line of [`Mutant::text`] in the rule's [file](Rule::file), from 1.
    pub fn line(&self) -> u32 {
        self.check.line
    }

    /// The column of [`Mutant::text`], in characters from 1.
    pub fn column(&self) -> u32 {
        self.check.column
    }

    /// Whether the check is marked `#[profit]`: its author says that the rule is sound without it.
    pub fn is_for_profit(&self) -> bool {
        self.check.is_for_profit
    }
}

/// As in "without `kind: Inner`".
impl fmt::Display for Mutant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.text.split_whitespace().collect::<Vec<_>>().join(" ");
        match self.mutation {
            Mutation::NegateGuard => write!(f, "with `{text}` negated"),
            Mutation::DropGuard | Mutation::DropField => write!(f, "without `{text}`"),
        }
    }
}

impl Rule {
    /// The rule with each guard dropped, with each guard negated, and with each literal field of its
    /// pattern dropped, in the order of its text. A `let` is no guard, since the result needs its names.
    ///
    /// ```
    /// use planner_runtime::{Hep, Planner, Traits};
    ///
    /// rule_macros::rules! {
    ///     logical Read()
    ///     logical Limit(input) { offset: u64, fetch: u64 }
    ///
    ///     rewrite drop_limit: Limit(x) { offset: 0, fetch } if fetch > 100 => x
    /// }
    ///
    /// fn main() -> Result<(), planner_runtime::Error> {
    ///     let mutants = DROP_LIMIT.mutants();
    ///     let listed: Vec<String> = mutants.iter().map(ToString::to_string).collect();
    ///     assert_eq!(listed, ["without `offset: 0`", "without `fetch > 100`", "with `fetch > 100` negated"]);
    ///
    ///     let planner = Planner::builder(Hep::new(mutants[0].rule())).build()?;
    ///     let mut cx = planner.context();
    ///     let read = cx.add(Read::new(), []);
    ///     let plan = cx.add(Limit::new(5, 200), [read]);
    ///     assert_eq!(planner.run(&mut cx, plan, Traits::NONE)?.plan(), read);
    ///     Ok(())
    /// }
    /// ```
    pub fn mutants(&'static self) -> &'static [Mutant] {
        // Planners take only static rules, so mutants are leaked: once a rule.
        static MADE: Mutex<BTreeMap<usize, &[Mutant]>> = Mutex::new(BTreeMap::new());
        let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
        made.entry(std::ptr::from_ref(self).addr())
            .or_insert_with(|| self.mutated().leak())
    }

    fn mutated(&self) -> Vec<Mutant> {
        let mut mutants = Vec::new();
        for (number, check) in (0..).zip(self.checks()) {
            let text = &self.source()[check.range.clone()];
            let mut add = |mutation, edit, replacement: &str| {
                let mut source = self.source().to_owned();
                source.replace_range(check.range.clone(), replacement);
                mutants.push(Mutant {
                    rule: self.edited(Edit(edit), source.leak()),
                    mutation,
                    check,
                    text,
                });
            };
            if check.is_guard {
                add(Mutation::DropGuard, 2 * number, check.dropped);
                add(Mutation::NegateGuard, 2 * number + 1, &format!("!({text})"));
            } else {
                add(Mutation::DropField, 2 * number, check.dropped);
            }
        }
        mutants
    }
}
