//! A plan with its estimates, as text or as JSON.

use std::collections::{BTreeMap, HashSet};
use std::io::{self, Write};

use planner_runtime::{CumulativeCost, Cx, Plan};
use ruleplan_engine::ActualRows;
use rules::PlanText;
use rules::estimate::{RowCount, RowCountSource};
use rules::sharing::Spool;
use serde_json::json;

use super::misestimate::Misestimate;
use crate::planning::Planned;

pub(super) struct Report<'a> {
    pub cx: &'a Cx,
    pub planned: &'a Planned,
    pub actual: Option<ActualRows>,
    pub worst: Option<Misestimate>,
    pub shows_sources: bool,
}

impl Report<'_> {
    pub fn write_text(&self, out: &mut impl Write) -> io::Result<()> {
        let mut text = PlanText::new(self.cx, self.planned.query.plan).with_estimates();
        if self.shows_sources {
            text = text.annotated(|plan| format!("from {}", self.cx.ask(plan, RowCountSource)));
        }
        if let Some(actual) = &self.actual {
            let count = actual.by_line(self.cx, self.planned.query.plan);
            text = text.annotated(move |plan| match count(plan) {
                Some(rows) => match self.worst.filter(|worst| worst.is_at(plan, rows)) {
                    Some(worst) => format!("actual rows={rows}, worst estimate: {worst}"),
                    None => format!("actual rows={rows}"),
                },
                None => "not run here".to_owned(),
            });
        }
        write!(out, "{text}")?;
        match self.planned.outcome.stop() {
            planner_runtime::Stop::Complete => Ok(()),
            stop => writeln!(out, "The search was cut short: {stop}."),
        }
    }

    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        let Planned {
            query,
            outcome,
            time,
        } = self.planned;
        write!(out, r#"{{"plan":"#)?;
        self.write_node(out, query.plan, self.actual.clone(), &mut HashSet::new())?;
        let fired: BTreeMap<_, _> = outcome
            .rules_fired()
            .map(|(rule, count)| (rule.name(), count))
            .collect();
        let (cost, stop) = (
            number(outcome.cost(self.cx).value()),
            json!(outcome.stop().to_string()),
        );
        let milliseconds = time.as_secs_f64() * 1e3;
        writeln!(
            out,
            r#","cost":{cost},"stop":{stop},"planning_ms":{milliseconds:.3},"rules_fired":{}}}"#,
            json!(fired)
        )
    }

    /// Written piece by piece, because serde_json recurses on the depth of a value.
    fn write_node(
        &self,
        out: &mut impl Write,
        plan: Plan,
        actual: Option<ActualRows>,
        stored: &mut HashSet<Plan>,
    ) -> io::Result<()> {
        let (cx, node) = (self.cx, self.cx.original(plan));
        let (op, detail) = (json!(node.class().name()), json!(cx.describe(plan)));
        let (rows, cost) = (
            number(cx.ask(plan, RowCount)),
            number(cx.ask(plan, CumulativeCost).value()),
        );
        write!(
            out,
            r#"{{"op":{op},"detail":{detail},"rows":{rows},"cost":{cost},"#
        )?;
        if self.shows_sources {
            write!(
                out,
                r#""rows_from":{},"#,
                json!(cx.ask(plan, RowCountSource).to_string())
            )?;
        }
        if let Some(actual) = &actual {
            let rows = actual.rows().unwrap_or(0);
            write!(out, r#""actual_rows":{rows},"#)?;
            if self.worst.is_some_and(|worst| worst.is_at(plan, rows)) {
                write!(out, r#""worst_estimate":true,"#)?;
            }
        }
        // A stored input is shown at its first reader, and at the one that ran it.
        let has_run = |actual: &ActualRows| actual.input(0).rows().is_some();
        if node.get::<Spool>().is_some()
            && !stored.insert(node.inputs()[0].bare())
            && !actual.as_ref().is_some_and(has_run)
        {
            return write!(out, r#""repeats_input":true,"inputs":[]}}"#);
        }
        write!(out, r#""inputs":["#)?;
        for (at, &input) in node.inputs().iter().enumerate() {
            write!(out, "{}", if at == 0 { "" } else { "," })?;
            let actual = actual.as_ref().map(|actual| actual.input(at));
            cx.descend(|| self.write_node(out, input, actual, stored))?;
        }
        write!(out, "]}}")
    }
}

/// JSON has no infinity.
fn number(value: f64) -> serde_json::Value {
    json!(value.min(f64::MAX))
}
