//! Where in a cluster rows are.

use planner_runtime::{Cx, Plan, TraitValue};

use super::order::first_equal;
use crate::ColumnId;
use crate::algebra::{ColumnList, OutputColumns, Scan};
use crate::catalog::Partitioning;
use crate::print::names;

/// How rows are spread over the machines of a cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Spread {
    /// In any way. Of rows that are on every machine, one copy is read.
    #[default]
    Any,
    /// All on one machine.
    Single,
    /// By a hash of these columns, which is the same function for all rows in the cluster.
    Hash(ColumnList),
    /// By ranges of these columns.
    Range(ColumnList),
    /// All on every machine.
    Broadcast,
}

impl Spread {
    /// The columns that decide where a row is.
    pub fn columns(&self) -> &[ColumnId] {
        match self {
            Self::Hash(columns) | Self::Range(columns) => columns,
            Self::Any | Self::Single | Self::Broadcast => &[],
        }
    }

    /// The same spread by other columns, if `rename` has one for each.
    pub(crate) fn renamed(&self, rename: impl Fn(ColumnId) -> Option<ColumnId>) -> Option<Self> {
        let columns = || {
            self.columns()
                .iter()
                .map(|&column| rename(column))
                .collect::<Option<_>>()
        };
        match self {
            Self::Hash(_) => columns().map(Self::Hash),
            Self::Range(_) => columns().map(Self::Range),
            Self::Any | Self::Single | Self::Broadcast => Some(self.clone()),
        }
    }
}

/// Equal columns stand for each other, and the one machine has a copy of what is broadcast.
impl TraitValue for Spread {
    fn satisfies(&self, required: &Self, cx: &Cx, plan: Plan) -> bool {
        let canonical =
            |spread: &Self| spread.renamed(|column| Some(first_equal(cx, plan, column)));
        matches!((self, required), (Self::Broadcast, Self::Single))
            || canonical(self) == canonical(required)
    }

    fn applies_to(&self, cx: &Cx, input: Plan) -> bool {
        let outputs = cx.ask(input, OutputColumns);
        // Each copy would get its own values of a volatile expression, so only results are broadcast.
        *self != Self::Broadcast
            && self
                .columns()
                .iter()
                .all(|&column| outputs.contains(column))
    }

    fn is_trivial(&self) -> bool {
        *self == Self::Any
    }

    fn describe(&self, cx: &Cx) -> String {
        let columns = || names(cx, self.columns().iter().copied());
        match self {
            Self::Any => "any".to_owned(),
            Self::Single => "single".to_owned(),
            Self::Hash(_) => format!("hash({})", columns()),
            Self::Range(_) => format!("range({})", columns()),
            Self::Broadcast => "broadcast".to_owned(),
        }
    }
}

pub(super) fn of_table(scan: &Scan) -> Spread {
    let read = |positions: &[usize]| {
        positions
            .iter()
            .map(|&position| scan.columns.id_at(position))
            .collect::<Option<_>>()
    };
    match scan.table.partitioning() {
        Partitioning::Any => Spread::Any,
        Partitioning::Single => Spread::Single,
        Partitioning::Hash(positions) => read(positions).map_or(Spread::Any, Spread::Hash),
        Partitioning::Range(positions) => read(positions).map_or(Spread::Any, Spread::Range),
        Partitioning::Broadcast => Spread::Broadcast,
    }
}
