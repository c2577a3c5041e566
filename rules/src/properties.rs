//! Facts about the rows of a plan. Unlike estimates they are certain, so rewrites may rely on them.
//!
//! Where a plan has outer references, a fact holds for each outer row by itself. An operator without
//! a provider gets the answer that promises nothing.
//!
//! ```
//! use rules::properties::{Bounds, RowBounds};
//!
//! let cx = rules::new_cx();
//! let nothing = rules::algebra::Values::new([].into(), [].into());
//! assert_eq!(cx.ask(cx.add(nothing, []), RowBounds), Bounds::exactly(0));
//! ```

mod bounds;
mod dependencies;
mod effects;
mod generating;
mod keys;
mod mismatch;
mod node_types;
mod not_null;
mod null_rejection;
mod origins;
mod predicates;
mod spelling;
mod unbound;

use planner_runtime::{Cx, Metadata, Plan, Providers};

pub use bounds::{Bounds, RowBounds};
pub use dependencies::Determined;
pub use effects::{EffectSet, Effects};
pub(crate) use generating::carried_columns;
pub(crate) use keys::matches_at_most_once;
pub use keys::{Key, Keys, Unique, UniqueKeys};
pub use node_types::NodeTypes;
pub(crate) use not_null::WorthRejecting;
pub use not_null::{NotNullColumns, is_never_null};
pub use null_rejection::{is_null_on, null_rejected, rejects_nulls};
pub use origins::{ColumnOrigins, Origin};
pub(crate) use predicates::{
    ColumnConditions, column_condition, constant_column, equal_classes, equated_columns,
};
pub use predicates::{ConstantColumns, EqualColumns, KnownPredicates};
pub(crate) use spelling::hides_outer_spelling;
pub use unbound::check_columns;
pub(crate) use unbound::{TraitColumns, has_independent_inputs};

use crate::algebra::{Apply, Join, JoinKind, MarkApply, MarkJoin, OutputColumns, Projection};
use crate::scalar::Conjuncts;
use crate::{ColumnId, ColumnSet};

pub(crate) fn register(providers: &mut Providers) {
    bounds::register(providers);
    dependencies::register(providers);
    effects::register(providers);
    generating::register(providers);
    keys::register(providers);
    mismatch::register(providers);
    not_null::register(providers);
    origins::register(providers);
    predicates::register(providers);
    spelling::register(providers);
    unbound::register(providers);
}

/// The columns that `plan` outputs.
#[inline]
pub(crate) fn outputs(cx: &Cx, plan: Plan) -> ColumnSet {
    cx.ask(plan, OutputColumns)
}

/// What a [`Join`] and an [`Apply`] have in common.
struct Pairing<'a> {
    left: Plan,
    right: Plan,
    kind: JoinKind,
    on: &'a Conjuncts,
    /// Whether facts about the right input hold only within the matches of one left row.
    is_lateral: bool,
}

fn on_pairings<K: Metadata>(providers: &mut Providers, answer: fn(&Cx, Pairing<'_>) -> K::Answer) {
    fn pairing<'a>(
        inputs: &[Plan],
        kind: JoinKind,
        on: &'a Conjuncts,
        is_lateral: bool,
    ) -> Pairing<'a> {
        Pairing {
            left: inputs[0],
            right: inputs[1],
            kind,
            on,
            is_lateral,
        }
    }
    providers
        .on::<K, Join>(move |cx, join, _| {
            answer(cx, pairing(join.inputs(), join.kind, &join.on, false))
        })
        .on::<K, Apply>(move |cx, apply, _| {
            answer(cx, pairing(apply.inputs(), apply.kind, &apply.on, true))
        });
}

/// Makes class `T` answer as its first input does.
fn inherit<K: Metadata, T: planner_runtime::Operator>(providers: &mut Providers) {
    providers.on::<K, T>(|cx, node, ask| cx.ask(node.input(0), K::clone(ask)));
}

fn inherit_through_marks<K: Metadata>(providers: &mut Providers) {
    inherit::<K, MarkJoin>(providers);
    inherit::<K, MarkApply>(providers);
}

/// The input columns that a projection passes on, and under which ids.
struct Renaming {
    passed: ColumnSet,
    /// Those that are output only under another id, sorted.
    renamed: Vec<(ColumnId, ColumnId)>,
}

impl Renaming {
    fn of(items: &Projection) -> Self {
        let bare = || {
            items
                .iter()
                .filter_map(|(id, expr)| Some((expr.as_column()?, *id)))
        };
        let mut passed: ColumnSet = bare()
            .filter(|(from, to)| from == to)
            .map(|(from, _)| from)
            .collect();
        let mut renamed: Vec<_> = bare().filter(|(from, _)| passed.insert(*from)).collect();
        renamed.sort_unstable();
        Self { passed, renamed }
    }

    fn new_id(&self, column: ColumnId) -> Option<ColumnId> {
        let at = self
            .renamed
            .binary_search_by_key(&column, |(from, _)| *from);
        Some(self.renamed[at.ok()?].1)
    }

    /// The output ids of those of `columns` that are passed on.
    fn apply(&self, columns: &ColumnSet) -> ColumnSet {
        let passed = columns.intersection(&self.passed);
        if self.renamed.is_empty() {
            return passed;
        }
        passed
            .iter()
            .map(|id| self.new_id(id).unwrap_or(id))
            .collect()
    }
}

impl JoinKind {
    /// Whether the join outputs the columns of its right input.
    pub(crate) fn outputs_right(self) -> bool {
        !matches!(self, Self::Semi | Self::Anti)
    }

    /// Whether the left columns are NULL in the rows that stand for unmatched right rows.
    pub(crate) fn pads_left(self) -> bool {
        matches!(self, Self::Right | Self::Full)
    }

    /// Whether the right columns are NULL in the rows that stand for unmatched left rows.
    pub(crate) fn pads_right(self) -> bool {
        matches!(self, Self::Left | Self::Full | Self::Single)
    }

    /// Whether every output row comes of a pair that passes the condition.
    pub(crate) fn needs_match(self) -> bool {
        matches!(self, Self::Inner | Self::Semi)
    }
}
