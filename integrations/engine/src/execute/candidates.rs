//! The ways in which a join narrows down the right rows that can match a left row. The join still
//! tests its whole condition on each of them.

use std::cmp::Ordering;

use rules::algebra::{Direction, SortKey};
use rules::physical::JoinKey;
use rules::scalar::{Conjuncts, Expr, Value};
use rules::{ColumnSet, columns};
use rustc_hash::FxHashMap;

use super::intervals::{Ends, Intervals};
use super::{Execution, JoinIndex, Layout, Row, cells};
use crate::error::Result;

/// Positions of right rows.
#[derive(Default)]
pub(super) struct Candidates<'f> {
    pub likely: &'f [usize],
    /// Rows that cannot match, but that may make a mark NULL or raise an error.
    pub doubtful: &'f [usize],
}

/// What it means that one side of an equality is NULL.
#[derive(Clone, Copy)]
enum OnNull {
    NoMatch,
    Matches,
    Doubtful,
}

/// An equality between the two inputs, bound to their rows.
pub(super) struct Key {
    sides: [Expr; 2],
    on_null: OnNull,
}

pub(super) enum Method {
    NestedLoop,
    Hash(Vec<Key>),
    /// Both inputs are sorted by these keys.
    Merge(Vec<([Expr; 2], Direction)>),
    Range(Ends),
    Index(Box<dyn JoinIndex>),
}

impl Method {
    /// Hashes on the equalities in a join's condition, and in a mark join's test.
    pub fn hash(
        execution: &Execution<'_>,
        on: &Conjuncts,
        test: &Conjuncts,
        layouts: [&Layout; 2],
    ) -> Result<Self> {
        let [left, right] =
            layouts.map(|layout| layout.ids().iter().copied().collect::<ColumnSet>());
        let on = on.iter().map(|condition| (condition, OnNull::NoMatch));
        let mut keys = Vec::new();
        for (condition, on_null) in
            on.chain(test.iter().map(|condition| (condition, OnNull::Doubtful)))
        {
            if let Some(key) = JoinKey::of(condition, &left, &right) {
                let sides = [
                    execution.bind(key.left, layouts[0])?,
                    execution.bind(key.right, layouts[1])?,
                ];
                keys.push(Key {
                    sides,
                    on_null: if key.nulls_match {
                        OnNull::Matches
                    } else {
                        on_null
                    },
                });
            }
        }
        Ok(Self::Hash(keys))
    }

    pub fn merge(
        execution: &Execution<'_>,
        orders: [&[SortKey]; 2],
        layouts: [&Layout; 2],
    ) -> Result<Self> {
        let bind =
            |key: &SortKey, layout| execution.bind(&columns(execution.cx).expr(key.column), layout);
        let keys = orders[0].iter().zip(orders[1]).map(|(left, right)| {
            let sides = [bind(left, layouts[0])?, bind(right, layouts[1])?];
            Ok((sides, left.direction))
        });
        Ok(Self::Merge(keys.collect::<Result<_>>()?))
    }

    /// Whether a merge has passed all the partners of `left` once it has read `right`.
    pub fn is_beyond(&self, left: &[Value], right: Option<&Row>) -> Result<bool> {
        match (self, right) {
            (Self::Merge(keys), Some(right)) => Ok(compare_keys(keys, left, right)?.is_lt()),
            _ => Ok(false),
        }
    }
}

enum Probe {
    Key(Row),
    NoMatch,
    Doubtful,
}

fn probe(keys: &[Key], side: usize, row: &[Value]) -> Probe {
    let (mut values, mut doubtful) = (Row::with_capacity(keys.len()), false);
    for key in keys {
        match (key.sides[side].eval(&cells(row)), key.on_null) {
            (Ok(Value::Null), OnNull::NoMatch) => return Probe::NoMatch,
            (Ok(Value::Null), OnNull::Doubtful) | (Err(_), _) => doubtful = true,
            (Ok(value), _) => values.push(value),
        }
    }
    if doubtful {
        Probe::Doubtful
    } else {
        Probe::Key(values)
    }
}

/// The right rows of a join, arranged for its method.
#[derive(Default)]
pub(super) struct Finder {
    all: Vec<usize>,
    buckets: FxHashMap<Row, Vec<usize>>,
    doubtful: Vec<usize>,
    /// For a merge, the first row that is not before the last left row.
    cursor: usize,
    pub intervals: Intervals,
}

impl Finder {
    pub fn new(method: &Method, rows: &[Row]) -> Self {
        let mut finder = Self {
            all: (0..rows.len()).collect(),
            ..Self::default()
        };
        if let Method::Hash(keys) = method {
            for (at, row) in rows.iter().enumerate() {
                match probe(keys, 1, row) {
                    Probe::Key(key) => finder.buckets.entry(key).or_default().push(at),
                    Probe::Doubtful => finder.doubtful.push(at),
                    Probe::NoMatch => {}
                }
            }
        } else if let Method::Range(ends) = method {
            finder.intervals = Intervals::new(ends, rows);
        }
        finder
    }

    /// Takes one more row of a merge.
    pub fn add(&mut self, position: usize) {
        self.all.push(position);
    }

    pub fn find(
        &mut self,
        method: &Method,
        left: &[Value],
        rows: &[Row],
    ) -> Result<Candidates<'_>> {
        Ok(match method {
            Method::NestedLoop | Method::Range(_) | Method::Index(_) => Candidates {
                likely: &self.all,
                doubtful: &[],
            },
            Method::Hash(keys) => match probe(keys, 0, left) {
                Probe::Key(key) => {
                    let likely = self.buckets.get(&key).map_or(&[][..], Vec::as_slice);
                    Candidates {
                        likely,
                        doubtful: &self.doubtful,
                    }
                }
                Probe::Doubtful => Candidates {
                    likely: &[],
                    doubtful: &self.all,
                },
                Probe::NoMatch => Candidates::default(),
            },
            Method::Merge(keys) => {
                let is = |ordering, at: usize| -> Result<bool> {
                    Ok(at < rows.len() && compare_keys(keys, left, &rows[at])? == ordering)
                };
                while is(Ordering::Greater, self.cursor)? {
                    self.cursor += 1;
                }
                let mut end = self.cursor;
                while is(Ordering::Equal, end)? {
                    end += 1;
                }
                Candidates {
                    likely: &self.all[self.cursor..end],
                    doubtful: &[],
                }
            }
        })
    }
}

fn compare_keys(
    keys: &[([Expr; 2], Direction)],
    left: &[Value],
    right: &[Value],
) -> Result<Ordering> {
    for ([a, b], direction) in keys {
        let ordering = direction.compare(&a.eval(&cells(left))?, &b.eval(&cells(right))?);
        if ordering.is_ne() {
            return Ok(ordering);
        }
    }
    Ok(Ordering::Equal)
}
