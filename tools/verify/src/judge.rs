//! Decides whether one plan may stand for another, on the rows that are loaded.

use planner_runtime::{Cx, Metadata, Plan};
use ruleplan_engine::{Error, Executor, Row};
use rules::algebra::{Apply, FreeColumns, JoinKind, Limit, OutputColumns, SortOrder, Values};
use rules::properties::Effects;
use rules::scalar::{Conjuncts, DataType, Value};
use rules::{ColumnId, columns};

use crate::excuses::may_expose;
use crate::machines::Machines;
use crate::reference::{self, compare, kept_range};
use crate::sampling::{self, Sampled};
use crate::shuffle;

const TOLERANCE: f64 = 1e-9;
const UNSORTED: &str = "the rows are not in the promised order";

/// How many other choices among equal values are tried before a difference counts.
const SHUFFLES: usize = 64;

/// Two plans that should give the same rows.
#[derive(Clone)]
pub(crate) struct Pair {
    pub before: Plan,
    pub after: Plan,
    /// What `after` promises of its rows.
    pub order: SortOrder,
}

pub(crate) type Outcome = Result<Vec<Row>, Error>;

/// The rows that a limit chooses from, and its order.
type Candidates = (Vec<Row>, SortOrder);

/// How a pair differs.
pub(crate) struct Difference {
    pub cause: &'static str,
    pub columns: Vec<ColumnId>,
    pub expected: Vec<Row>,
    pub actual: Outcome,
}

/// What was compared where no difference showed, from the least telling to the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Evidence {
    /// The original fails or is not determined, so any result will do.
    Nothing,
    NoRows,
    Rows,
}

pub(crate) struct Judge {
    reference: Executor,
    executor: Executor,
    is_for_cluster: bool,
}

impl Judge {
    pub fn new(executor: &Executor, is_for_cluster: bool) -> Self {
        Self {
            reference: shuffle::register(reference::determined(executor.clone())),
            executor: executor.clone(),
            is_for_cluster,
        }
    }

    pub fn verdict(&self, cx: &Cx, pair: &Pair) -> Result<Evidence, Box<Difference>> {
        let columns: Vec<_> = cx.ask(pair.before, OutputColumns).iter().collect();
        let effects = cx.ask(pair.before, Effects);
        let shows_spelling = effects.chooses_spelling && effects.arbitrary;
        if effects.volatile && calls_volatile(cx, pair.before) {
            return match shows_spelling {
                true => Ok(Evidence::Nothing),
                false => self.sampled(cx, pair, columns),
            };
        }
        let (expected, candidates) = match self.expected(cx, pair.before, &columns) {
            Ok(expected) => expected,
            Err(Error::Eval(_) | Error::SecondRow) => return Ok(Evidence::Nothing),
            Err(error) => {
                let cause = "the original plan cannot run";
                return Err(Box::new(Difference {
                    cause,
                    columns,
                    expected: Vec::new(),
                    actual: Err(error),
                }));
            }
        };
        let actual = self.actual(cx, pair.after, &columns);
        let cause = match (&actual, &candidates) {
            (Err(error), _) if may_expose(cx, &self.executor, pair.before, error) => {
                return Ok(Evidence::Nothing);
            }
            (Err(_), _) => "only the result fails",
            (Ok(rows), _)
                if !rows.is_sorted_by(|a, b| compare(a, b, &pair.order, &columns).is_le()) =>
            {
                UNSORTED
            }
            (Ok(rows), _) if rows.len() != expected.len() => "the numbers of rows differ",
            (Ok(rows), None) if !is_within(rows, &expected, is_close) => "the rows differ",
            (Ok(rows), Some((all, order)))
                if !is_within(rows, all, is_close)
                    || !ranks_alike(rows, &expected, order, &columns) =>
            {
                "the rows differ"
            }
            (Ok(rows), None)
                if !effects.chooses_spelling && !is_within(rows, &expected, is_spelt_alike) =>
            {
                "the rows differ in their spelling"
            }
            (Ok(rows), _) if rows.is_empty() => return Ok(Evidence::NoRows),
            (Ok(_), _) => return Ok(Evidence::Rows),
        };
        if shows_spelling && cause != UNSORTED && self.is_allowed(cx, pair, &columns, &actual) {
            return Ok(Evidence::Nothing);
        }
        Err(Box::new(Difference {
            cause,
            columns,
            expected,
            actual,
        }))
    }

    fn actual(&self, cx: &Cx, plan: Plan, ids: &[ColumnId]) -> Outcome {
        let executor = &self.executor;
        match self.is_for_cluster {
            true => Machines { executor, cx }.rows(plan),
            false => reference::rows(executor, cx, plan, ids),
        }
    }

    fn sampled(
        &self,
        cx: &Cx,
        pair: &Pair,
        columns: Vec<ColumnId>,
    ) -> Result<Evidence, Box<Difference>> {
        let run = |side| match side {
            0 => reference::rows(&self.reference, cx, pair.before, &columns).ok(),
            _ => self.actual(cx, pair.after, &columns).ok(),
        };
        match sampling::compare(run) {
            Sampled::Failed => Ok(Evidence::Nothing),
            Sampled::Alike { has_rows: false } => Ok(Evidence::NoRows),
            Sampled::Alike { has_rows: true } => Ok(Evidence::Rows),
            Sampled::Unlike([expected, actual]) => Err(Box::new(Difference {
                cause: "a result is possible on one side alone",
                columns,
                expected,
                actual: Ok(actual),
            })),
        }
    }

    /// Whether other choices among equal values can explain `actual`. There are too many ways to
    /// combine them, so each row and the number of rows may come of different choices.
    fn is_allowed(&self, cx: &Cx, pair: &Pair, ids: &[ColumnId], actual: &Outcome) -> bool {
        let rng = &mut fastrand::Rng::with_seed(0);
        let rows = actual.as_deref().unwrap_or_default();
        let (mut unseen, mut fewest, mut most) = (rows.to_vec(), usize::MAX, 0);
        let mut first = None;
        let mut varies = false;
        (0..SHUFFLES).any(|_| {
            let plan = shuffle::shuffled(cx, pair.before, rng);
            let Ok((other, candidates)) = self.expected(cx, plan, ids) else {
                return true;
            };
            (fewest, most) = (fewest.min(other.len()), most.max(other.len()));
            let other = candidates.map_or(other, |(all, _)| all);
            unseen.retain(|row| !is_within(std::slice::from_ref(row), &other, is_close));
            let first = first.get_or_insert_with(|| other.clone());
            varies |= first.len() != other.len() || !is_within(first, &other, is_close);
            varies && actual.is_ok() && unseen.is_empty() && (fewest..=most).contains(&rows.len())
        })
    }

    /// The rows of `plan`. If its root is a limit that may choose among tied rows, also all the
    /// rows that it chooses from, and their order.
    fn expected(
        &self,
        cx: &Cx,
        plan: Plan,
        ids: &[ColumnId],
    ) -> Result<(Vec<Row>, Option<Candidates>), Error> {
        match (
            reference::rows(&self.reference, cx, plan, ids),
            cx.get::<Limit>(plan),
        ) {
            (Err(error), Some(limit)) if reference::is_undetermined(&error) => {
                let mut all = reference::rows(&self.reference, cx, limit.input(0), ids)?;
                all.sort_by(|a, b| compare(a, b, &limit.order, ids));
                let [start, end] = kept_range(&limit, all.len());
                Ok((all[start..end].to_vec(), Some((all, limit.order.clone()))))
            }
            (rows, _) => Ok((rows?, None)),
        }
    }
}

/// Whether some operator is known to be volatile. One that has no provider of [`Effects`] claims
/// every effect, and is compared as usual.
fn calls_volatile(cx: &Cx, plan: Plan) -> bool {
    let nothing = cx.add(Values::new([].into(), [].into()), []);
    cx.post_order(plan).iter().any(|node| {
        let alone = node.with_inputs(node.inputs().iter().map(|_| nothing));
        let effects = cx.ask(alone, Effects);
        effects.volatile && effects != Effects.fallback(cx, alone)
    })
}

/// Makes plans that have outer references run once for each of some outer rows. `row` gives a
/// value of a type.
pub(crate) fn closed<const N: usize>(
    cx: &Cx,
    plans: [Plan; N],
    rows: usize,
    mut value: impl FnMut(DataType) -> Value,
) -> [Plan; N] {
    let plans = crate::working_rows::with_working_rows(cx, plans, &mut value);
    let free = cx.ask(plans[0], FreeColumns);
    if free.is_empty() {
        return plans;
    }
    let rows = (0..rows).map(|_| {
        free.iter()
            .map(|id| value(columns(cx).data_type(id)))
            .collect()
    });
    let outer = cx.add(Values::new(free.iter().collect(), rows.collect()), []);
    plans.map(|plan| {
        cx.add(
            Apply::new(JoinKind::Inner, Conjuncts::empty()),
            [outer, plan],
        )
    })
}

/// Whether each of `rows` has a partner of its own among `all`.
fn is_within(rows: &[Row], all: &[Row], is_alike: fn(&Value, &Value) -> bool) -> bool {
    let [mut rows, mut unused] = [rows, all].map(|rows| rows.iter().collect::<Vec<_>>());
    rows.sort();
    unused.sort();
    rows.iter().rev().all(|row| {
        let partner = unused
            .iter()
            .rposition(|other| row.iter().zip(*other).all(|(a, b)| is_alike(a, b)));
        partner.map(|at| unused.remove(at)).is_some()
    })
}

/// Whether `rows`, once sorted, tie one by one with `expected`.
fn ranks_alike(rows: &[Row], expected: &[Row], order: &SortOrder, ids: &[ColumnId]) -> bool {
    let mut rows = rows.to_vec();
    rows.sort_by(|a, b| compare(a, b, order, ids));
    rows.iter()
        .zip(expected)
        .all(|(a, b)| compare(a, b, order, ids).is_eq())
}

fn is_spelt_alike(a: &Value, b: &Value) -> bool {
    a.is_identical(b) || (a != b && is_close(a, b))
}

fn is_close(a: &Value, b: &Value) -> bool {
    let are_fractions = matches!(
        (a, b),
        (Value::Double(_), Value::Double(_)) | (Value::Decimal(_), Value::Decimal(_))
    );
    let is_near = |(a, b): (f64, f64)| (a - b).abs() <= TOLERANCE * a.abs().max(b.abs()).max(1.0);
    a == b || (are_fractions && a.to_f64().zip(b.to_f64()).is_some_and(is_near))
}
