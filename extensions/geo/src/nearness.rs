//! The conditions that an R-tree can search for.

use rules::ColumnSet;
use rules::scalar::{Expr, ExprKind, Function};

use crate::functions::predicates::{DWITHIN, MEETING};

/// A condition that holds only where the boxes of two geometries meet, or are within a distance.
pub(crate) struct Nearness<'a> {
    pub condition: &'a Expr,
    pub function: &'a Function,
    /// The argument that the tree holds. The other geometry, and the distance, search it.
    pub indexed: usize,
}

impl<'a> Nearness<'a> {
    pub fn is_spatial(condition: &Expr) -> bool {
        matches!(condition.kind(), ExprKind::Call(own) if *own == *DWITHIN || MEETING.contains(own))
    }

    /// One geometry must read `indexed`, and not `searching`; the other must not read `indexed`.
    /// The distance may go with either.
    pub fn of(condition: &'a Expr, indexed: &ColumnSet, searching: &ColumnSet) -> Option<Self> {
        let ExprKind::Call(function) = condition.kind() else {
            return None;
        };
        if !Self::is_spatial(condition) || condition.is_volatile() {
            return None;
        }
        let reads = |at: usize, side| condition.inputs()[at].columns().intersects(side);
        let at = (0..2).find(|&at| reads(at, indexed) && !reads(1 - at, indexed))?;
        let mut args = 0..condition.inputs().len();
        let is_one_sided = args.all(|at| !reads(at, indexed) || !reads(at, searching));
        is_one_sided.then_some(Self {
            condition,
            function,
            indexed: at,
        })
    }

    /// The first of the conditions of a join by which its left rows can search its right ones.
    pub fn between(on: &'a [Expr], left: &ColumnSet, right: &ColumnSet) -> Option<Self> {
        let mut usable = on.iter().filter_map(|own| Self::of(own, right, left));
        usable.find(|own| own.probe().columns().intersects(left))
    }

    pub fn geometry(&self) -> &'a Expr {
        &self.condition.inputs()[self.indexed]
    }

    pub fn probe(&self) -> &'a Expr {
        &self.condition.inputs()[1 - self.indexed]
    }

    pub fn distance(&self) -> Option<&'a Expr> {
        self.condition.inputs().get(2)
    }
}
