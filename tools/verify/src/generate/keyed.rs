//! Joins on keys and foreign keys, which many rules look for and chance seldom gives.

use planner_runtime::Plan;
use rules::algebra::{Aggregate, Scan, ScanColumn};
use rules::properties::UniqueKeys;
use rules::scalar::{CompareOp, Conjuncts, check};
use rules::{ColumnId, ColumnSet, columns};

use super::Generator;

impl Generator<'_> {
    /// At times, a right input and a condition that give each row of `left` one match at most.
    pub(super) fn keyed(&mut self, left: Plan, right: Plan) -> Option<(Plan, Conjuncts)> {
        match self.weighted(&[8, 3, usize::from(self.slot.inputs[1].is_none())]) {
            0 => None,
            1 => self.lookup(left, right),
            _ => self.parent_of(left),
        }
    }

    /// `right` and a condition that equates a key of it with columns of `left`. Where the pattern
    /// allows, a DISTINCT may make that key.
    fn lookup(&mut self, left: Plan, mut right: Plan) -> Option<(Plan, Conjuncts)> {
        if self.slot.inputs[1].is_none() && self.one_in(3) {
            let key = ColumnSet::single(self.column(&self.outputs(right))?);
            right = self.cx.add(Aggregate::new(key, [].into()), [right]);
        }
        let (keys, own) = (self.cx.ask(right, UniqueKeys), self.outputs(right));
        let mut prefixes = (1..=own.len()).map(|count| &own[..count]);
        let key = prefixes.find(|prefix| keys.covers(&prefix.iter().copied().collect()))?;
        let (known, scope) = (columns(self.cx), self.outputs(left));
        let equality = |&id: &ColumnId| {
            let other = self.column(&self.columns_of(known.data_type(id), &scope))?;
            check::compare(CompareOp::Eq, known.expr(other), known.expr(id)).ok()
        };
        Some((right, key.iter().map(equality).collect::<Option<_>>()?))
    }

    /// A scan of the key that a foreign key of `left` refers to, and the condition that they agree.
    fn parent_of(&mut self, left: Plan) -> Option<(Plan, Conjuncts)> {
        let (known, scope) = (columns(self.cx), self.outputs(left));
        let scan = self.cx.post_order(left).first()?.get::<Scan>()?;
        let foreign = self.choose(scan.table.foreign_keys())?;
        let parent = self
            .tables
            .iter()
            .find(|table| *table.name() == *foreign.table)?;
        let pair = |(&own, &position): (&usize, &usize)| {
            let own = scan.columns.id_at(own).filter(|id| scope.contains(id))?;
            let column = &parent.columns()[position];
            let id = known.fresh_in(parent.name(), column.name.clone(), column.data_type);
            let equal = check::compare(CompareOp::Eq, known.expr(own), known.expr(id)).ok()?;
            Some((ScanColumn { id, position }, equal))
        };
        let pairs = foreign.columns.iter().zip(&foreign.referenced).map(pair);
        let (read, on): (Vec<_>, Vec<_>) = pairs.collect::<Option<_>>()?;
        let right = self.cx.add(Scan::new(parent.clone(), read.into()), []);
        Some((right, on.into_iter().collect()))
    }
}
