//! The lines of a plan, with their estimates.

use planner_runtime::{Cx, Plan};
use rules::algebra::Scan;
use rules::estimate::{RowCount, RowCountSource};
use rules::{ColumnSet, columns};
use rustc_hash::FxHashMap;

pub(super) struct Line {
    pub depth: usize,
    pub label: String,
    pub rows: f64,
    /// What the estimate of rows rests on.
    pub source: String,
    /// With its inputs. One that another operator probes has none of its own.
    pub cost: Option<f64>,
    pub actual: Option<u64>,
    pub is_first_bad: bool,
}

impl Line {
    pub fn new(cx: &Cx, plan: Plan, label: String, depth: usize, cost: Option<f64>) -> Self {
        Self {
            depth,
            label,
            rows: cx.ask(plan, RowCount),
            source: cx.ask(plan, RowCountSource).to_string(),
            cost,
            actual: None,
            is_first_bad: false,
        }
    }
}

/// The rows that the operators of the final plan gave.
#[derive(Default)]
pub(super) struct Actuals {
    rows: FxHashMap<Plan, u64>,
    first_bad: Option<Plan>,
    /// The operators, each after its inputs, by their estimates.
    by_estimate: FxHashMap<u32, Vec<Plan>>,
}

/// Equal for estimates that differ only by rounding.
fn estimate_key(cx: &Cx, plan: Plan) -> u32 {
    (cx.ask(plan, RowCount) as f32).to_bits()
}

fn scanned(cx: &Cx, plan: Plan) -> ColumnSet {
    let nodes = cx.post_order(plan);
    let scans = nodes.iter().filter_map(|node| node.get::<Scan>());
    scans
        .filter_map(|scan| Some(scan.columns.first()?.id))
        .collect()
}

impl Actuals {
    pub fn new(
        cx: &Cx,
        rows: impl IntoIterator<Item = (Plan, u64)>,
        first_bad: Option<Plan>,
    ) -> Self {
        let mut actuals = Self {
            first_bad,
            ..Self::default()
        };
        for (plan, count) in rows {
            actuals.rows.insert(plan.bare(), count);
            actuals
                .by_estimate
                .entry(estimate_key(cx, plan))
                .or_default()
                .push(plan.bare());
        }
        actuals
    }

    pub fn add_to(&self, line: Line, physical: Plan) -> Line {
        Line {
            actual: self.rows.get(&physical.bare()).copied(),
            is_first_bad: self.first_bad == Some(physical.bare()),
            ..line
        }
    }

    /// For a logical plan, the count of the lowest operator with its tables and its estimate.
    pub fn add_to_logical(&self, cx: &Cx, line: Line, logical: Plan) -> Line {
        let mut alike = self
            .by_estimate
            .get(&estimate_key(cx, logical))
            .into_iter()
            .flatten();
        match alike.find(|&&other| scanned(cx, other) == scanned(cx, logical)) {
            Some(&physical) => self.add_to(line, physical),
            None => line,
        }
    }
}

/// What the query calls the tables of a plan.
pub(super) fn table_names(cx: &Cx, plan: Plan) -> Vec<String> {
    let nodes = cx.post_order(plan);
    let names = nodes
        .iter()
        .filter_map(|node| node.get::<Scan>())
        .map(|scan| {
            let alias = scan
                .columns
                .first()
                .and_then(|column| columns(cx).qualifier(column.id));
            alias.as_deref().unwrap_or(scan.table.name()).to_owned()
        });
    names.collect()
}

/// A whole number with separators, or three digits of a small one.
pub(super) fn amount(value: f64) -> String {
    match value {
        1e15.. => format!("{value:.2e}"),
        ..10.0 => format!("{}", (value * 100.0).round() / 100.0),
        _ => {
            let digits = format!("{value:.0}");
            let groups = digits.as_bytes().rchunks(3).rev();
            groups
                .map(String::from_utf8_lossy)
                .collect::<Vec<_>>()
                .join(",")
        }
    }
}

/// How much more `cost` is than `best`.
pub(super) fn margin(cost: f64, best: f64) -> String {
    match (cost - best) / best.max(f64::MIN_POSITIVE) {
        -1e-9..=1e-9 => "the same".to_owned(),
        ..0.0 => format!("{} less", amount(best - cost)),
        1.0.. => format!(
            "{} times as much",
            amount(cost / best.max(f64::MIN_POSITIVE))
        ),
        share @ 0.001.. => format!("{:.1}% more", 100.0 * share),
        _ => format!("{} more", amount(cost - best)),
    }
}
