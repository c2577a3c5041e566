//! The options of `explain` that say how a plan came about. `ruleplan-trace` does the work.

use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use comfy_table::{CellAlignment, Table, presets};
use planner_runtime::{Cx, Event, Listener, Plan};
use ruleplan_trace::{Trace, Why, WhyNot};

use super::misestimate::Misestimate;
use super::view_question::ViewQuestion;
use crate::Failure;

use crate::files::replace;
use crate::planning::{Options, Session};

#[derive(clap::Args)]
#[group(id = "debug")]
#[command(next_help_heading = "Debugging")]
pub(crate) struct Args {
    /// Say why this rule did not fire or its result lost, or why this materialized view is not used
    #[arg(long, value_name = "RULE")]
    pub why_not: Option<String>,
    /// Say why this join order, these join methods, indexes and views were chosen
    #[arg(long)]
    why: bool,
    /// Also price this join order, such as "a, b, (c, d)"; implies --why
    #[arg(long, value_name = "ORDER")]
    join_order: Option<String>,
    /// Show each application of a rule as a diff, and the rules that made each operator
    #[arg(long)]
    steps: bool,
    /// Show the calls, firings and time of each rule
    #[arg(long)]
    rule_stats: bool,
    /// Write a page on which to step through the run
    #[arg(long, value_name = "OUT.html")]
    trace: Option<PathBuf>,
}

impl Args {
    fn asks_why(&self) -> bool {
        self.why || self.join_order.is_some()
    }

    /// Refuses a `--trace` that would replace anything but a page, such as a query or a table.
    pub(crate) fn check_output(&self, options: &Options) -> Result<(), Failure> {
        let Some(given) = self.trace.as_ref().filter(|path| path.is_file()) else {
            return Ok(());
        };
        let shown = given.display();
        let failed = |cause| Failure::at(&shown, cause);
        let path = given.canonicalize().map_err(failed)?;
        let mut inputs = options.paths().flat_map(|input| input.canonicalize());
        let fault = match inputs.any(|input| input == path) {
            true => "is an input of this command",
            false if may_be_replaced(&path).map_err(failed)? => return Ok(()),
            false => "is not an HTML page",
        };
        Err(Failure::Usage(format!(
            "--trace would overwrite {shown}, which {fault}"
        )))
    }
}

/// Whether a file is named as a page, is an earlier trace, or is empty.
fn may_be_replaced(path: &Path) -> io::Result<bool> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    let mut start = Vec::new();
    File::open(path)?.take(1024).read_to_end(&mut start)?;
    let start = String::from_utf8_lossy(&start);
    let is_trace = start.starts_with("<!doctype html>") && start.contains("<title>Ruleplan trace");
    Ok(extension == "html" || extension == "htm" || is_trace || start.is_empty())
}

/// The listeners that the options need.
pub(crate) struct Watchers<'a> {
    args: &'a Args,
    why_not: Option<WhyNot>,
    views: Option<ViewQuestion>,
    trace: Option<Trace>,
    /// The result of the latest step.
    plan: Option<Plan>,
    /// The last memo, for Graphviz.
    pub graph: Option<String>,
    /// Empty unless the query has run.
    pub estimates: Vec<Misestimate>,
}

impl<'a> Watchers<'a> {
    pub(crate) fn new(
        args: &'a Args,
        session: &Session,
        draws_memo: bool,
    ) -> Result<Self, Failure> {
        let name = args.why_not.as_deref();
        let views = name.and_then(|name| ViewQuestion::new(&session.cx, name));
        let rule = match name.map(|name| session.rules.find(name)) {
            Some(Err(_)) if views.is_some() => None,
            rule => rule.transpose()?,
        };
        Ok(Self {
            args,
            why_not: rule.map(WhyNot::new),
            views,
            plan: None,
            trace: (args.steps || args.rule_stats || args.asks_why() || args.trace.is_some())
                .then(Trace::new),
            graph: draws_memo.then(String::new),
            estimates: Vec::new(),
        })
    }

    /// A run that nobody watches is faster.
    pub(crate) fn are_needed(&self) -> bool {
        self.args.why_not.is_some() || self.trace.is_some() || self.graph.is_some()
    }

    /// Writes the page, and returns the reports for the terminal.
    pub(crate) fn finish(&self, session: &Session) -> Result<Vec<String>, Failure> {
        let (cx, mut reports) = (&session.cx, Vec::new());
        if let Some(trace) = &self.trace {
            let counted = self.estimates.iter().map(Misestimate::counted);
            let mut why = Why::new(cx, trace)
                .with_actual_rows(counted, Misestimate::first_bad(&self.estimates));
            if let Some(order) = &self.args.join_order {
                why = why
                    .with_order(order)
                    .map_err(|cause| Failure::input(format_args!("--join-order: {cause}")))?;
            }
            if let Some(path) = &self.args.trace {
                replace(path, &why.to_html(&session.sql))
                    .map_err(|cause| Failure::at(path.display(), cause))?;
            }
            reports.extend(self.args.asks_why().then(|| why.to_string()));
            if self.args.steps {
                reports.push(trace.steps(cx));
                reports.push(format!(
                    "== What made each operator\n\n{}",
                    trace.origins(cx)
                ));
            }
            reports.extend(self.args.rule_stats.then(|| table(trace)));
        }
        let asked = self.views.as_ref().zip(self.plan);
        reports.extend(asked.map(|(question, plan)| question.answer(cx, plan)));
        reports.extend(
            self.why_not
                .as_ref()
                .map(|why_not| why_not.answer(cx, &session.planner).to_string()),
        );
        Ok(reports)
    }
}

impl Listener for Watchers<'_> {
    fn event(&mut self, cx: &Cx, event: &Event<'_>) {
        if let Some(trace) = &mut self.trace {
            trace.event(cx, event);
        }
        if let Some(why_not) = &mut self.why_not {
            why_not.event(cx, event);
        }
        if let Event::StepEnded { plan, .. } = event {
            self.plan = Some(*plan);
        }
        if let (Some(graph), Event::SearchEnded { memo, .. }) = (&mut self.graph, event) {
            *graph = memo.to_dot(cx);
        }
    }
}

/// The slowest comes first, and the whole run last.
fn table(trace: &Trace) -> String {
    let rules = trace.statistics().rules().iter();
    let rules = rules.map(|own| {
        (
            own.rule.name(),
            [own.calls, own.firings].map(|count| count.to_string()),
            own.time,
        )
    });
    let others = trace
        .other_times()
        .map(|(name, time)| (name, Default::default(), time));
    let mut rows: Vec<_> = rules.chain(others).collect();
    rows.sort_by_key(|row| Reverse(row.2));
    rows.push((
        "in all",
        Default::default(),
        rows.iter().map(|row| row.2).sum(),
    ));
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_header(["rule", "calls", "firings", "ms"]);
    for (name, [calls, firings], time) in rows {
        table.add_row([
            name,
            &calls,
            &firings,
            &format!("{:.3}", time.as_secs_f64() * 1e3),
        ]);
    }
    for column in table.column_iter_mut().skip(1) {
        column.set_cell_alignment(CellAlignment::Right);
    }
    table.trim_fmt() + "\n"
}
