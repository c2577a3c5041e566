//! What the verifier found, for people.

use std::fmt::{self, Display, Write};

use ruleplan_engine::Row;
use rules::algebra::Scan;
use rules::{PlanText, columns};

use crate::database::Database;
use crate::trial::{Counterexample, Flaw};

/// A shrunk case in which a plan was changed for the worse. It displays as the tables, both plans,
/// both results and the seed.
#[derive(Clone)]
pub struct Failure {
    text: String,
    largest_table: usize,
}

impl Failure {
    /// The most rows that a table of the case has.
    pub fn largest_table(&self) -> usize {
        self.largest_table
    }

    pub(crate) fn of_setup(error: &planner_runtime::Error) -> Self {
        Self {
            text: format!("the planner cannot be built: {error}\n"),
            largest_table: 0,
        }
    }

    /// `origin` says how to get the case again.
    pub(crate) fn new(found: &Counterexample, database: &Database, origin: &str) -> Self {
        let mut text = String::new();
        describe(&mut text, found, database, origin).expect("a string takes any text");
        Self {
            text,
            largest_table: found.data.iter().map(Vec::len).max().unwrap_or(0),
        }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, f)
    }
}

fn describe(
    out: &mut String,
    found: &Counterexample,
    database: &Database,
    origin: &str,
) -> fmt::Result {
    let (cx, findings) = (&found.trial.cx, &found.trial.findings);
    let (cause, plans) = match &found.flaw {
        Flaw::Fault(fault) => (
            fault.as_str(),
            [
                findings.generated,
                findings.pairs.first().map(|pair| pair.after),
            ],
        ),
        Flaw::Difference(pair, difference) => {
            (difference.cause, [Some(pair.before), Some(pair.after)])
        }
    };
    writeln!(out, "{cause} ({origin})")?;
    if !findings.fired.is_empty() {
        writeln!(out, "fired: {}", findings.fired.join(", "))?;
    }
    let nodes = plans[0].map(|plan| cx.post_order(plan)).unwrap_or_default();
    for (table, rows) in database.tables.iter().zip(&found.data) {
        if nodes
            .iter()
            .filter_map(|node| node.get::<Scan>())
            .any(|scan| scan.table.name() == table.name())
        {
            write_rows(
                out,
                &format!("table {table}"),
                table.columns().iter().map(|column| column.name.to_string()),
                rows,
            )?;
        }
    }
    for (title, plan) in ["before", "after"].into_iter().zip(plans) {
        if let Some(plan) = plan {
            writeln!(out, "{title}:")?;
            PlanText::new(cx, plan)
                .to_string()
                .lines()
                .try_for_each(|line| writeln!(out, "  {line}"))?;
        }
    }
    if let Flaw::Difference(_, difference) = &found.flaw {
        let names = || {
            difference
                .columns
                .iter()
                .map(|&id| columns(cx).name(id).to_string())
        };
        write_rows(out, "rows before", names(), &difference.expected)?;
        match &difference.actual {
            Ok(rows) => write_rows(out, "rows after", names(), rows)?,
            Err(error) => writeln!(out, "error: {error}")?,
        }
    }
    Ok(())
}

fn write_rows(
    out: &mut String,
    title: &str,
    names: impl Iterator<Item = String>,
    rows: &[Row],
) -> fmt::Result {
    let ending = if rows.is_empty() { " none" } else { "" };
    writeln!(
        out,
        "{title} ({}):{ending}",
        names.collect::<Vec<_>>().join(", ")
    )?;
    for row in rows {
        let cells: Vec<_> = row.iter().map(|value| value.as_sql().to_string()).collect();
        writeln!(out, "  ({})", cells.join(", "))?;
    }
    Ok(())
}

/// The outcome of checking one rule, or a batch of whole queries.
#[derive(Clone, Debug)]
#[must_use = "a report may hold a failure"]
pub struct Report {
    pub(crate) subject: &'static str,
    pub(crate) unit: &'static str,
    pub(crate) cases: usize,
    pub(crate) failure: Option<Failure>,
}

impl Report {
    /// On how many cases the results were compared: different firings of the rule, or queries.
    pub fn cases(&self) -> usize {
        self.cases
    }

    /// The case that went wrong, if one did.
    pub fn failure(&self) -> Option<&Failure> {
        self.failure.as_ref()
    }

    /// Whether something was compared, and nothing went wrong.
    pub fn passed(&self) -> bool {
        self.cases > 0 && self.failure.is_none()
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

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            subject,
            unit,
            cases,
            failure,
        } = self;
        match failure {
            Some(failure) => write!(f, "FAILED  {subject}: {failure}"),
            None if *cases == 0 => {
                write!(f, "FAILED  {subject}: no {unit}, so nothing was checked")
            }
            None => write!(f, "ok      {subject}: {cases} {unit}"),
        }
    }
}
