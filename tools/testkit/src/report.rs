//! The result of running `.test` files.

use std::fmt;
use std::path::Path;

/// How many cases ran, and a message for each failure. It displays as those messages and a summary.
#[derive(Clone, Default, Debug)]
#[must_use = "call `assert_passed`"]
pub struct Report {
    pub(crate) cases: usize,
    pub(crate) updated: usize,
    failures: Vec<String>,
}

impl Report {
    /// How many cases ran.
    pub fn cases(&self) -> usize {
        self.cases
    }

    /// The failures, each starting with its file and line.
    pub fn failures(&self) -> &[String] {
        &self.failures
    }

    /// Ends a test.
    ///
    /// # Panics
    /// With every failure, if there is one.
    #[track_caller]
    pub fn assert_passed(&self) {
        assert!(self.failures.is_empty(), "\n\n{self}");
    }

    pub(crate) fn fail(&mut self, path: &Path, line: Option<usize>, message: impl fmt::Display) {
        let line = line.map(|line| format!(":{line}")).unwrap_or_default();
        let text = format!("{}{line}: {message}", path.display());
        self.failures.push(text.trim_end().to_owned());
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for failure in &self.failures {
            writeln!(f, "{failure}\n")?;
        }
        let (cases, failures, updated) = (self.cases, self.failures.len(), self.updated);
        writeln!(
            f,
            "cases: {cases}, failures: {failures}, plans rewritten: {updated}"
        )
    }
}
