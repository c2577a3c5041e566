//! What each kind of join outputs for a left row, however its partners were found.

use std::iter::repeat_n;

use rules::ColumnId;
use rules::algebra::JoinKind;
use rules::scalar::{Conjuncts, Expr, Value};

use super::candidates::Candidates;
use super::{Execution, Layout, Row};
use crate::error::{Error, Result};

#[derive(Clone, Copy)]
pub(super) enum Output {
    Rows(JoinKind),
    Mark(ColumnId),
}

pub(super) struct Spec {
    pub output: Output,
    pub on: Conjuncts,
    pub test: Conjuncts,
}

impl Spec {
    pub fn join(kind: JoinKind, on: &Conjuncts) -> Self {
        Self {
            output: Output::Rows(kind),
            on: on.clone(),
            test: Conjuncts::empty(),
        }
    }

    pub fn mark(mark: ColumnId, on: &Conjuncts, test: &Conjuncts) -> Self {
        Self {
            output: Output::Mark(mark),
            on: on.clone(),
            test: test.clone(),
        }
    }
}

/// Makes the output for one left row.
pub(super) struct Pairing {
    pub output: Output,
    on: Conjuncts,
    test: Expr,
    pub layout: Layout,
    widths: [usize; 2],
}

impl Pairing {
    pub fn new(
        execution: &Execution<'_>,
        spec: &Spec,
        [left, right]: [&Layout; 2],
    ) -> Result<Self> {
        let both = left.followed_by(right.ids().iter().copied());
        Ok(Self {
            output: spec.output,
            on: execution.bind_predicate(&spec.on, &both)?,
            test: execution.bind(&spec.test.to_expr(), &both)?,
            widths: [left.ids().len(), right.ids().len()],
            layout: match spec.output {
                Output::Rows(JoinKind::Semi | JoinKind::Anti) => left.clone(),
                Output::Rows(_) => both,
                Output::Mark(mark) => left.followed_by([mark]),
            },
        })
    }

    pub fn pair(
        &self,
        mut left: Row,
        right: &[Row],
        found: &Candidates<'_>,
        matched: &mut [bool],
    ) -> Result<Vec<Row>> {
        let Output::Rows(kind) = self.output else {
            left.push(self.mark(&left, right, found)?);
            return Ok(vec![left]);
        };
        let found = found.likely.iter().chain(found.doubtful);
        let holds = |left: &[Value], at: usize| self.holds(left, &right[at]);
        self.join(kind, left, right, found.copied(), holds, matched)
    }

    pub fn holds(&self, left: &[Value], right: &[Value]) -> Result<bool> {
        Ok(self.on.holds(&pair_cells(left, right))?)
    }

    /// The output for a right row that no left row has matched.
    pub fn pad_right(&self, right: Row) -> Row {
        repeat_n(Value::Null, self.widths[0]).chain(right).collect()
    }

    pub fn join(
        &self,
        kind: JoinKind,
        mut left: Row,
        right: &[Row],
        found: impl Iterator<Item = usize>,
        holds: impl Fn(&[Value], usize) -> Result<bool>,
        matched: &mut [bool],
    ) -> Result<Vec<Row>> {
        let mut pairs = Vec::new();
        for at in found {
            if !holds(&left, at)? {
                continue;
            }
            match kind {
                JoinKind::Semi => return Ok(vec![left]),
                JoinKind::Anti => return Ok(Vec::new()),
                JoinKind::Single if !pairs.is_empty() => return Err(Error::SecondRow),
                _ => pairs.push([&left[..], &right[at]].concat()),
            }
            matched[at] = true;
        }
        match kind {
            JoinKind::Anti => pairs.push(left),
            JoinKind::Left | JoinKind::Full | JoinKind::Single if pairs.is_empty() => {
                left.extend(repeat_n(Value::Null, self.widths[1]));
                pairs.push(left);
            }
            _ => {}
        }
        Ok(pairs)
    }

    pub fn pair_with_all(&self, left: Row, right: &[Row]) -> Result<Vec<Row>> {
        let all = Candidates {
            likely: &Vec::from_iter(0..right.len()),
            doubtful: &[],
        };
        self.pair(left, right, &all, &mut vec![false; right.len()])
    }

    fn mark(&self, left: &[Value], right: &[Row], found: &Candidates<'_>) -> Result<Value> {
        let mut mark = Value::Boolean(false);
        for (tried, &at) in found.likely.iter().chain(found.doubtful).enumerate() {
            if mark.is_null() && tried >= found.likely.len() {
                break;
            }
            let cells = pair_cells(left, &right[at]);
            if self.on.holds(&cells)? {
                match self.test.eval(&cells)? {
                    Value::Boolean(true) => return Ok(true.into()),
                    Value::Null => mark = Value::Null,
                    _ => {}
                }
            }
        }
        Ok(mark)
    }
}

fn pair_cells(left: &[Value], right: &[Value]) -> impl Fn(ColumnId) -> Value {
    |at| {
        left.get(at.index())
            .unwrap_or_else(|| &right[at.index() - left.len()])
            .clone()
    }
}
