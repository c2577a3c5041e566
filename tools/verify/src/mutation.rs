//! The third mode: whether the verifier would see the loss of each guard of a rule.

use std::fmt::{self, Display};

use planner_runtime::{Mutant, Rule};

use crate::report::{Failure, Report};

/// What became of a mutant.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum Fate {
    /// It gave a wrong result, failed, panicked or looped, so the check is tested.
    Killed,
    /// It passed as a rule would, but was killed in a longer search of the plans on which it
    /// differs from the rule. The check is needed, and it takes more cases to see its loss.
    KilledBySearch,
    /// Nothing went wrong, as the mark `#[profit]` on the check says.
    ForProfit,
    /// Nothing went wrong, though the check has no such mark.
    Survived,
    /// The check is marked `#[profit]`, but the rule is not sound without it.
    WronglyMarked,
}

/// The outcome of checking one mutant.
#[derive(Clone, Debug)]
pub(crate) struct Verdict {
    pub mutant: &'static Mutant,
    /// Whether only the firings were checked in which it differs from its rule.
    pub is_searched: bool,
    pub firings: usize,
    pub failure: Option<Failure>,
}

impl Verdict {
    fn fate(&self) -> Fate {
        match (self.mutant.is_for_profit(), self.failure.is_some()) {
            (false, true) if self.is_searched => Fate::KilledBySearch,
            (false, true) => Fate::Killed,
            (false, false) => Fate::Survived,
            (true, true) => Fate::WronglyMarked,
            (true, false) => Fate::ForProfit,
        }
    }
}

/// The outcome of checking a rule and its mutants. It displays as a line of counts, and then each
/// mutant that needs attention.
#[derive(Clone, Debug)]
#[must_use = "a report may hold a failure"]
pub struct MutationReport {
    pub(crate) rule: &'static Rule,
    pub(crate) original: Report,
    pub(crate) verdicts: Vec<Verdict>,
}

impl MutationReport {
    /// The report on the rule as it is written. If that has not passed, no mutant was tried.
    pub fn original(&self) -> &Report {
        &self.original
    }

    /// Each mutant, with what became of it.
    pub fn mutants(&self) -> impl Iterator<Item = (&'static Mutant, Fate)> + '_ {
        let verdicts = self.verdicts.iter();
        verdicts.map(|verdict| (verdict.mutant, verdict.fate()))
    }

    /// How many mutants had this fate.
    pub fn count(&self, fate: Fate) -> usize {
        self.mutants().filter(|(_, own)| *own == fate).count()
    }

    /// Whether the rule passed, and each mutant was killed or is rightly marked as for profit.
    pub fn passed(&self) -> bool {
        self.original.passed() && self.count(Fate::Survived) + self.count(Fate::WronglyMarked) == 0
    }

    /// For tests.
    ///
    /// # Panics
    /// With the report as the message, unless it [passed](Self::passed).
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.passed(), "{self}");
    }
}

impl Display for MutationReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.original.passed() {
            return self.original.fmt(f);
        }
        let status = if self.passed() { "ok" } else { "FAILED" };
        write!(f, "{status:8}{}: ", self.rule.name())?;
        match self.verdicts.len() {
            0 => f.write_str("no guards")?,
            all => write!(f, "{} of {all} mutants killed", self.count(Fate::Killed))?,
        }
        if let rare @ 1.. = self.count(Fate::KilledBySearch) {
            write!(f, ", {rare} more by search")?;
        }
        if let marked @ 1.. = self.count(Fate::ForProfit) {
            write!(f, ", {marked} for profit")?;
        }
        for verdict in &self.verdicts {
            let (mutant, firings) = (verdict.mutant, verdict.firings);
            let place = format!("{}:{}:{}", self.rule.file(), mutant.line(), mutant.column());
            match (verdict.fate(), &verdict.failure) {
                (Fate::Survived, _) if firings == 0 => {
                    write!(f, "\n  {place}: {mutant}, it never differed from the rule")?
                }
                (Fate::Survived, _) => {
                    write!(f, "\n  {place}: {mutant}, it survived {firings} firings")?
                }
                (Fate::WronglyMarked, Some(failure)) => write!(
                    f,
                    "\n  {place}: marked for profit, but {mutant}, {}",
                    failure.to_string().trim_end()
                )?,
                _ => {}
            }
        }
        Ok(())
    }
}
