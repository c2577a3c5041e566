//! Puts the rows of a stream in order.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use ruleplan_engine::{Error, Row};
use rules::algebra::{Direction, SortKey};
use rules::scalar::Value;

use super::{Flow, Opener, Result, Step, has_passed, only_bound};

impl<'a> Opener<'a> {
    pub(super) fn sorted(&self, input: Flow<'a>, order: &[SortKey]) -> Result<Flow<'a>> {
        let place = |key: &SortKey| Ok((self.position(&input.layout, key.column)?, key.direction));
        let keys: Vec<_> = order.iter().map(place).collect::<Result<_>>()?;
        let first = keys.first().filter(|key| !key.1.descending);
        let step = Sorting {
            time: first
                .ok_or(Error::Unsupported("Reorder, but by a rising key"))?
                .0,
            keys,
            waiting: BTreeMap::new(),
            count: 0,
        };
        Ok(self.drive(input.layout.clone(), vec![input], step))
    }
}

struct Sorting {
    time: usize,
    keys: Vec<(usize, Direction)>,
    waiting: BTreeMap<Value, Vec<Row>>,
    count: usize,
}

impl Sorting {
    fn release(&mut self, is_due: impl Fn(&Value) -> bool, out: &mut Vec<Row>) {
        while let Some(first) = self.waiting.first_entry().filter(|own| is_due(own.key())) {
            let mut rows = first.remove();
            rows.sort_by(|a, b| {
                let mut by_key = self
                    .keys
                    .iter()
                    .map(|(at, way)| way.compare(&a[*at], &b[*at]));
                by_key.find(|own| own.is_ne()).unwrap_or(Ordering::Equal)
            });
            self.count -= rows.len();
            out.extend(rows);
        }
    }
}

impl Step for Sorting {
    fn row(&mut self, _: usize, row: Row, _: &mut Vec<Row>) -> Result<()> {
        self.count += 1;
        self.waiting
            .entry(row[self.time].clone())
            .or_default()
            .push(row);
        Ok(())
    }

    fn progress(&mut self, _: usize, bounds: Row, out: &mut Vec<Row>) -> Result<Row> {
        let bound = &bounds[self.time];
        self.release(|time| has_passed(bound, time), out);
        Ok(only_bound(bounds.len(), self.time, bound.clone()))
    }

    fn end(&mut self, _: usize, out: &mut Vec<Row>) -> Result<()> {
        self.release(|_| true, out);
        Ok(())
    }

    fn state(&self) -> usize {
        self.count
    }
}
