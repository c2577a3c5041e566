//! Compares plans that call a volatile function, by running each many times.
//!
//! A rule that is right keeps the chance of each result. One that repeats or shares a call mostly
//! makes some row, or some number of rows, possible on one side alone.

use ruleplan_engine::Row;
use rules::scalar::Value;
use rustc_hash::{FxHashMap, FxHashSet};

/// After each of these numbers of runs, sampling ends unless a feature is suspect.
const ROUNDS: [usize; 6] = [8, 16, 32, 64, 128, 256];

/// A feature is suspect if it shows in one of so many runs of one side, and never on the other.
/// With equal chances, that lasts to the final round less than once in a billion.
const SUSPECT_ONE_IN: usize = 8;

#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Feature {
    Count(usize),
    /// A row, and how often it occurs.
    Row(Vec<String>, usize),
}

/// What sampling found.
pub(crate) enum Sampled {
    /// A run failed, so nothing can be said.
    Failed,
    Alike {
        has_rows: bool,
    },
    /// A result of each side, of which one is impossible on the other.
    Unlike([Vec<Row>; 2]),
}

/// `run` gives the rows of side 0 or side 1. The same runs give the same answer.
pub(crate) fn compare(mut run: impl FnMut(usize) -> Option<Vec<Row>>) -> Sampled {
    // `random()` draws on the thread's generator.
    let outside = fastrand::get_seed();
    fastrand::seed(0);
    let sampled = sample(&mut run).unwrap_or(Sampled::Failed);
    fastrand::seed(outside);
    sampled
}

fn sample(run: &mut impl FnMut(usize) -> Option<Vec<Row>>) -> Option<Sampled> {
    let mut results: [Vec<Vec<Row>>; 2] = Default::default();
    let mut counts = FxHashMap::<Feature, [usize; 2]>::default();
    let mut suspect = None;
    for runs in ROUNDS {
        for (side, results) in results.iter_mut().enumerate() {
            while results.len() < runs {
                let rows = run(side)?;
                for feature in features(&rows) {
                    counts.entry(feature).or_default()[side] += 1;
                }
                results.push(rows);
            }
        }
        let is_suspect = |[a, b]: [usize; 2]| a.min(b) == 0 && (a + b) * SUSPECT_ONE_IN >= runs;
        let suspects = counts.iter().filter(|(_, counts)| is_suspect(**counts));
        suspect = suspects.map(|(feature, _)| feature.clone()).min();
        if suspect.is_none() {
            break;
        }
    }
    let Some(suspect) = suspect else {
        let has_rows = results[0].iter().any(|rows| !rows.is_empty());
        return Some(Sampled::Alike { has_rows });
    };
    Some(Sampled::Unlike(results.map(|mut results| {
        let telling = results
            .iter()
            .position(|rows| features(rows).contains(&suspect));
        results.swap_remove(telling.unwrap_or(0))
    })))
}

fn features(rows: &[Row]) -> FxHashSet<Feature> {
    let rounded = |value: &Value| match (value, value.to_f64()) {
        (Value::Double(_) | Value::Decimal(_), Some(number)) => format!("{:.6e}", number + 0.0),
        _ => value.to_string(),
    };
    let mut repeats = FxHashMap::<Vec<String>, usize>::default();
    for row in rows {
        *repeats
            .entry(row.iter().map(rounded).collect())
            .or_default() += 1;
    }
    let repeats = repeats.into_iter();
    let of_rows = repeats.map(|(row, times)| Feature::Row(row, times));
    of_rows.chain([Feature::Count(rows.len())]).collect()
}
