//! The rows of a sample that pass a predicate.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use planner_runtime::Cx;
use rustc_hash::FxHashMap;

use super::coded::{BATCH, Coded};
use super::frequencies::against_literal;
use super::stored::{Filtered, PlanSample};
use super::tally::Tally;
use crate::catalog::Sample;
use crate::catalog::sample::SampleColumn;
use crate::scalar::{Conjuncts, Expr, Value};

/// Testing stops at so many hits, which put a filter's share within a few percent. Joins take
/// time in proportion.
pub(super) const ENOUGH_HITS: usize = 1024;
/// It also stops once an expression has been evaluated for so many rows.
const MOST_EVALUATED: usize = 4096;
/// An expression that fails on so many rows is taken to have no implementation.
const TRIAL_ROWS: usize = 8;

pub(super) struct Selection {
    pub sample: Sample,
    /// Positions in the sample, ascending.
    pub rows: Vec<u16>,
    /// For each of them, the rows of the table that it stands for.
    pub weights: Vec<f64>,
    /// Rows were tested up to this rank.
    pub threshold: f32,
    pub tally: Tally,
    /// The share of the table that passes.
    pub share: f64,
}

/// The address of a sample, which the selection keeps alive, a predicate, and the hits wanted.
type Request = (usize, Conjuncts, usize);

#[derive(Default)]
struct Selections(RefCell<FxHashMap<Request, Rc<Selection>>>);

/// Any other condition. If it reads one column, what it gave for each code is remembered.
struct Evaluated<'a> {
    condition: &'a Expr,
    known: Option<(&'a SampleColumn, Vec<Option<bool>>)>,
}

impl PlanSample {
    /// Whether the sample can tell which rows pass.
    pub(super) fn can_test(&self, condition: &Expr) -> bool {
        let columns = condition.columns();
        let runs = || {
            (0..self.sample.len().min(TRIAL_ROWS)).any(|row| self.test(condition, row).is_some())
        };
        !condition.is_volatile()
            && !columns.is_empty()
            && columns.iter().all(|column| self.column(column).is_some())
            && (against_literal(condition).is_some() || runs())
    }

    fn test(&self, condition: &Expr, row: usize) -> Option<bool> {
        let cell = |column| {
            self.column(column)
                .map_or(Value::Null, |cells| cells.value(row).clone())
        };
        Some(condition.eval(&cell).ok()?.as_bool() == Some(true))
    }

    /// Those of the conditions that it [can test](Self::can_test).
    pub(super) fn testable<'a>(&self, conditions: impl Iterator<Item = &'a Expr>) -> Conjuncts {
        conditions
            .filter(|condition| self.can_test(condition))
            .cloned()
            .collect()
    }

    /// Up to `most` rows of the sample that are among those of a plan.
    pub(super) fn rows_of(&self, cx: &Cx, plan: &Filtered<'_>, most: usize) -> Rc<Selection> {
        self.select(cx, &self.testable(plan.conditions()), most)
    }

    pub(super) fn select(&self, cx: &Cx, predicate: &Conjuncts, most: usize) -> Rc<Selection> {
        let request = (Arc::as_ptr(&self.sample.0).addr(), predicate.clone(), most);
        let mut known = cx.context_or_default::<Selections>().0.borrow_mut();
        let new = || Rc::new(self.selection(predicate, most));
        Rc::clone(known.entry(request).or_insert_with(new))
    }

    fn selection(&self, predicate: &Conjuncts, most: usize) -> Selection {
        let sample = &*self.sample.0;
        let (mut rows, mut tested) = self.passing(predicate, most);
        if let Some(&beyond) = rows.get(most) {
            tested = beyond.into();
        }
        // A draw is taken whole or not at all.
        let threshold = sample
            .ranks
            .get(tested)
            .map_or(sample.threshold, |&rank| rank.max(f32::MIN_POSITIVE));
        let tested = sample.ranks[..tested].partition_point(|&rank| rank < threshold);
        rows.truncate(rows.partition_point(|&row| usize::from(row) < tested));
        let per_draw = 1.0 / f64::from(threshold);
        let weight = |&row: &u16| sample.odds[usize::from(row)].weight(per_draw);
        let weights: Vec<_> = rows.iter().map(weight).collect();
        let tally = Tally::of(&weights, |at| {
            (sample.ranks[usize::from(rows[at])], weights[at])
        });
        let all = match sample.key {
            _ if tested == sample.ranks.len() => sample.total,
            _ if tested == rows.len() => tally.rows,
            None => tested as f64 * per_draw.max(1.0),
            Some(_) => sample.odds[..tested]
                .iter()
                .map(|odds| odds.weight(per_draw))
                .sum(),
        };
        let share = super::share(tally.rows, all);
        Selection {
            sample: self.sample.clone(),
            rows,
            weights,
            threshold,
            tally,
            share,
        }
    }

    /// The rows that pass, and how many were tested.
    fn passing(&self, predicate: &Conjuncts, most: usize) -> (Vec<u16>, usize) {
        let (mut coded, mut evaluated) = (Vec::new(), Vec::new());
        for condition in predicate {
            let columns = condition.columns();
            let column = columns
                .first()
                .filter(|_| columns.len() == 1)
                .and_then(|column| self.column(column));
            match Coded::of(self, condition) {
                Some(codes) => coded.push(codes),
                None => evaluated.push(Evaluated {
                    condition,
                    known: column.map(|column| (column, vec![None; column.values.len()])),
                }),
            }
        }
        let is_slow = evaluated.iter().any(|own| {
            own.known
                .as_ref()
                .is_none_or(|known| known.1.len() > MOST_EVALUATED)
        });
        let (mut rows, mut tested, mut slow_rows) = (Vec::with_capacity(ENOUGH_HITS + BATCH), 0, 0);
        while tested < self.sample.len() && rows.len() <= most && slow_rows < MOST_EVALUATED {
            let passes = &mut [true; BATCH][..BATCH.min(self.sample.len() - tested)];
            coded.iter().for_each(|codes| codes.narrow(tested, passes));
            let (mut batch, mut kept) = ([0; BATCH], 0);
            // Without a branch, which would be mispredicted.
            for (row, &passes) in (tested as u16..).zip(&*passes) {
                batch[kept % BATCH] = row;
                kept += usize::from(passes);
            }
            tested += passes.len();
            slow_rows += if is_slow { kept } else { 0 };
            match evaluated.is_empty() {
                true => rows.extend_from_slice(&batch[..kept]),
                false => {
                    rows.extend(batch[..kept].iter().filter(|&&row| {
                        evaluated.iter_mut().all(|own| own.passes(self, row.into()))
                    }))
                }
            }
        }
        (rows, tested)
    }
}

impl Evaluated<'_> {
    fn passes(&mut self, sample: &PlanSample, row: usize) -> bool {
        let test = || sample.test(self.condition, row) == Some(true);
        match &mut self.known {
            Some((column, known)) => {
                *known[usize::from(column.codes[row])].get_or_insert_with(test)
            }
            None => test(),
        }
    }
}
