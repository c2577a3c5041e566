//! Joins a stream to another, or to a table.
//!
//! Each row is paired with the kept rows of the other input, and is then kept for as long as that
//! input may still bring a partner. A table is read first, so a stream that is joined to it keeps nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use planner_runtime::Node;
use ruleplan_engine::{Error, Layout, Row};
use rules::algebra::{Join, JoinKind};
use rules::physical::JoinKey;
use rules::scalar::{Conjuncts, Expr, Value};
use rules::{ColumnId, ColumnSet};

use super::{Flow, Opener, Result, Step, eval, eval_all, has_passed, only_bound};
use crate::operators::{TimedJoin, deadline, is_padded};

impl<'a> Opener<'a> {
    pub(super) fn join(&mut self, join: Node<'a, Join>) -> Result<Flow<'a>> {
        let plans = [join.input(0), join.input(1)];
        let inputs = [self.open(plans[0])?, self.open(plans[1])?];
        let layouts = inputs.each_ref().map(|input| &input.layout);
        let [left, right] = layouts.map(|own| own.ids().iter().copied().collect::<ColumnSet>());
        let keys = join
            .on
            .iter()
            .filter_map(|own| JoinKey::of(own, &left, &right));
        let keys: Vec<_> = keys.filter(|key| !key.nulls_match).collect();

        let side = |at: usize| -> Result<Side> {
            let deadline = deadline(self.execution.cx(), &join.on, plans, at);
            if deadline.is_none() && join.erased().get::<TimedJoin>().is_some() {
                return Err(Error::Unsupported("TimedJoin, without bounds on time"));
            }
            let expiry = deadline.map(|own| -> Result<Expiry> {
                Ok(Expiry {
                    time: self.position(layouts[at], own.time)?,
                    own: self.execution.bind(own.own, layouts[at])?,
                    other: self.execution.bind(own.other, layouts[1 - at])?,
                })
            });
            Ok(Side {
                keys: self.bind_all(
                    keys.iter().map(|key| [key.left, key.right][at]),
                    layouts[at],
                )?,
                expiry: expiry.transpose()?,
                is_padded: is_padded(&join, at),
                bounds: vec![Value::Null; layouts[at].ids().len()],
                has_ended: false,
                kept: BTreeMap::new(),
                by_key: HashMap::new(),
            })
        };
        let both: Layout = layouts.iter().flat_map(|own| own.ids()).copied().collect();
        let step = Joining {
            kind: join.kind,
            on: self.bind_all(&join.on, &both)?.into_iter().collect(),
            sides: [side(0)?, side(1)?],
            arrivals: 0,
        };
        let layout = match join.kind {
            JoinKind::Semi | JoinKind::Anti => layouts[0].clone(),
            _ => both,
        };
        Ok(self.drive(layout, inputs.into(), step))
    }
}

/// A row is done when `other`, of the other input's bounds, has passed its `own`.
struct Expiry {
    /// The position of the column with which `own` rises.
    time: usize,
    own: Expr,
    other: Expr,
}

/// A row's time, and its number among the arrivals.
type Ticket = (Value, u64);

struct Kept {
    row: Row,
    key: Row,
    is_matched: bool,
}

struct Side {
    keys: Vec<Expr>,
    expiry: Option<Expiry>,
    is_padded: bool,
    bounds: Row,
    has_ended: bool,
    kept: BTreeMap<Ticket, Kept>,
    by_key: HashMap<Row, BTreeSet<Ticket>>,
}

impl Side {
    fn take_oldest(&mut self) -> Option<Kept> {
        let (ticket, kept) = self.kept.pop_first()?;
        let alike = self.by_key.get_mut(&kept.key)?;
        alike.remove(&ticket);
        if alike.is_empty() {
            self.by_key.remove(&kept.key);
        }
        Some(kept)
    }

    /// What is known of its columns in the join's later rows.
    fn output_bounds(&self) -> Row {
        let width = self.bounds.len();
        match (self.kept.first_key_value(), &self.expiry) {
            _ if self.is_padded => vec![Value::Null; width],
            (None, _) => self.bounds.clone(),
            (Some(((oldest, _), _)), Some(Expiry { time, .. })) => {
                let bound = &self.bounds[*time];
                let least = if has_passed(bound, oldest) {
                    oldest
                } else {
                    bound
                };
                only_bound(width, *time, least.clone())
            }
            (Some(_), None) => vec![Value::Null; width],
        }
    }
}

struct Joining {
    kind: JoinKind,
    on: Conjuncts,
    sides: [Side; 2],
    arrivals: u64,
}

impl Joining {
    /// Pairs a new row with those that the other input has kept.
    fn pair(&mut self, side: usize, new: &mut Kept, out: &mut Vec<Row>) -> Result<()> {
        let Side { kept, by_key, .. } = &mut self.sides[1 - side];
        for ticket in by_key.get(&new.key).into_iter().flatten() {
            let Some(old) = kept.get_mut(ticket) else {
                continue;
            };
            let (left, right) = if side == 0 {
                (&mut *new, old)
            } else {
                (old, &mut *new)
            };
            let cells = |at: ColumnId| {
                let in_right = || &right.row[at.index() - left.row.len()];
                left.row.get(at.index()).unwrap_or_else(in_right).clone()
            };
            let is_settled =
                left.is_matched && matches!(self.kind, JoinKind::Semi | JoinKind::Anti);
            if is_settled || !self.on.holds(&cells)? {
                continue;
            }
            match self.kind {
                JoinKind::Anti => {}
                JoinKind::Semi => out.push(left.row.clone()),
                JoinKind::Single if left.is_matched => return Err(Error::SecondRow),
                _ => out.push([&left.row[..], &right.row].concat()),
            }
            (left.is_matched, right.is_matched) = (true, true);
        }
        Ok(())
    }

    /// Outputs a row that can meet no more partners, if it is wanted without one.
    fn retire(&self, side: usize, kept: Kept, out: &mut Vec<Row>) {
        let other = &self.sides[1 - side];
        match side {
            _ if kept.is_matched => {}
            0 if self.kind == JoinKind::Anti => out.push(kept.row),
            _ if other.is_padded => {
                let mut parts = [kept.row, vec![Value::Null; other.bounds.len()]];
                parts.swap(0, side);
                out.push(parts.concat());
            }
            _ => {}
        }
    }

    fn is_done(&self, side: usize, row: &[Value]) -> bool {
        let other = &self.sides[1 - side];
        let has_expired = |expiry: &Expiry| {
            let reached = eval(&expiry.other, &other.bounds).unwrap_or_default();
            // A deadline that cannot be computed is out of the range of times.
            eval(&expiry.own, row).is_ok_and(|deadline| has_passed(&reached, &deadline))
        };
        other.has_ended || self.sides[side].expiry.as_ref().is_some_and(has_expired)
    }

    fn expire(&mut self, side: usize, out: &mut Vec<Row>) {
        while let Some((_, oldest)) = self.sides[side].kept.first_key_value()
            && self.is_done(side, &oldest.row)
            && let Some(oldest) = self.sides[side].take_oldest()
        {
            self.retire(side, oldest, out);
        }
    }
}

impl Step for Joining {
    fn row(&mut self, side: usize, row: Row, out: &mut Vec<Row>) -> Result<()> {
        let mut new = Kept {
            key: eval_all(&self.sides[side].keys, &row)?,
            row,
            is_matched: false,
        };
        self.pair(side, &mut new, out)?;
        if new.key.iter().any(Value::is_null) || self.is_done(side, &new.row) {
            self.retire(side, new, out);
            return Ok(());
        }
        self.arrivals += 1;
        let own = &mut self.sides[side];
        let time = own.expiry.as_ref().map(|it| new.row[it.time].clone());
        let ticket = (time.unwrap_or_default(), self.arrivals);
        let alike = own.by_key.entry(new.key.clone()).or_default();
        alike.insert(ticket.clone());
        own.kept.insert(ticket, new);
        Ok(())
    }

    fn progress(&mut self, side: usize, bounds: Row, out: &mut Vec<Row>) -> Result<Row> {
        self.sides[side].bounds = bounds;
        self.expire(1 - side, out);
        let mut bounds = self.sides[0].output_bounds();
        if !matches!(self.kind, JoinKind::Semi | JoinKind::Anti) {
            bounds.extend(self.sides[1].output_bounds());
        }
        Ok(bounds)
    }

    fn end(&mut self, side: usize, out: &mut Vec<Row>) -> Result<()> {
        self.sides[side].has_ended = true;
        self.expire(1 - side, out);
        Ok(())
    }

    fn state(&self) -> usize {
        self.sides.iter().map(|side| side.kept.len()).sum()
    }
}
