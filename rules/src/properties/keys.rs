//! The columns that tell rows apart.

use std::rc::Rc;

use planner_runtime::{Cx, Metadata, Plan, Providers};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{
    Determined, NotNullColumns, Pairing, Renaming, inherit_through_marks, on_pairings, outputs,
};
use crate::ColumnSet;
use crate::algebra::{
    Aggregate, Except, Filter, GroupingSets, Intersect, JoinKind, Limit, Project, Scan, SetOp,
    Values, Window,
};
use crate::scalar::{CompareOp, Conjuncts, ExprKind, WindowFunction};

/// A join multiplies the keys of its inputs, so only this many of the shortest are kept.
const MOST_KEYS: usize = 6;

/// The unique keys of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UniqueKeys;

impl Metadata for UniqueKeys {
    type Answer = Keys;

    fn fallback(&self, _: &Cx, _: Plan) -> Keys {
        Keys::default()
    }
}

/// Whether no two rows agree on these columns, where NULL agrees with NULL. Unlike
/// [`Keys::covers`], it also uses the columns that these [determine](Determined).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unique(pub ColumnSet);

impl Metadata for Unique {
    type Answer = bool;
    const CACHED: bool = false;

    fn fallback(&self, cx: &Cx, plan: Plan) -> bool {
        let keys = cx.ask(plan, UniqueKeys);
        keys.covers(&self.0)
            || (keys.iter().any(|key| key.is_strict)
                && keys.covers(&cx.ask(plan, Determined(self.0.clone()))))
    }
}

/// Columns on which no two rows agree. The key without columns says that there is at most one row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    /// The columns.
    pub columns: ColumnSet,
    /// If false, rows may agree where part of the key is NULL, as under SQL's `UNIQUE`.
    pub is_strict: bool,
}

impl Key {
    /// A key on which rows differ even where it is NULL.
    pub fn strict(columns: ColumnSet) -> Self {
        Self {
            columns,
            is_strict: true,
        }
    }

    fn implies(&self, other: &Self) -> bool {
        self.is_strict >= other.is_strict && self.columns.is_subset(&other.columns)
    }
}

/// Some keys, shortest first, none of which follows from another. Collect it from [`Key`]s.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Keys(Option<Rc<[Key]>>);

impl Keys {
    /// The keys.
    pub fn iter(&self) -> std::slice::Iter<'_, Key> {
        self.0.as_deref().unwrap_or_default().iter()
    }

    /// Whether no two rows agree on `columns`, where NULL agrees with NULL.
    pub fn covers(&self, columns: &ColumnSet) -> bool {
        self.iter()
            .any(|key| key.is_strict && key.columns.is_subset(columns))
    }

    /// Whether no two rows agree on `columns`, leaving out those in which one of them is NULL.
    pub fn covers_ignoring_nulls(&self, columns: &ColumnSet) -> bool {
        self.iter().any(|key| key.columns.is_subset(columns))
    }

    fn one(columns: ColumnSet) -> Self {
        Self(Some(Rc::new([Key::strict(columns)])))
    }

    /// These keys, made strict where `plan` has no NULL in them.
    fn tightened(self, cx: &Cx, plan: Plan) -> Self {
        if self.iter().all(|key| key.is_strict) {
            return self;
        }
        let not_null = cx.ask(plan, NotNullColumns);
        let tighten = |key: &Key| Key {
            is_strict: key.is_strict || key.columns.is_subset(&not_null),
            columns: key.columns.clone(),
        };
        self.iter().map(tighten).collect()
    }
}

impl FromIterator<Key> for Keys {
    fn from_iter<I: IntoIterator<Item = Key>>(keys: I) -> Self {
        let mut kept = SmallVec::<[Key; MOST_KEYS]>::new();
        for mut key in keys {
            key.is_strict |= key.columns.is_empty();
            if !kept.iter().any(|other| other.implies(&key)) {
                kept.retain(|other| !key.implies(other));
                kept.push(key);
            }
        }
        kept.sort_by_key(|key| key.columns.len());
        kept.truncate(MOST_KEYS);
        Self((!kept.is_empty()).then(|| kept.into_iter().collect()))
    }
}

/// The columns of one input that a predicate compares with values from elsewhere.
struct Pinned {
    by_equality: ColumnSet,
    /// These too, and those that may be pinned to NULL.
    at_all: ColumnSet,
}

impl Pinned {
    fn new(predicate: &Conjuncts, input: &ColumnSet) -> Self {
        let (mut by_equality, mut at_all) = (ColumnSet::new(), ColumnSet::new());
        for condition in predicate.iter().filter(|item| !item.is_volatile()) {
            let (is_equality, [a, b]) = (
                *condition.kind() == ExprKind::Compare(CompareOp::Eq),
                condition.inputs(),
            ) else {
                continue;
            };
            if !is_equality && *condition.kind() != ExprKind::IsNotDistinctFrom {
                continue;
            }
            for (side, other) in [(a, b), (b, a)] {
                if let Some(column) = side
                    .as_column()
                    .filter(|_| other.columns().is_disjoint(input))
                {
                    at_all.insert(column);
                    by_equality.extend(is_equality.then_some(column));
                }
            }
        }
        Self {
            by_equality,
            at_all,
        }
    }

    /// What is left of a key among the rows that pass the predicate.
    fn shorten(&self, key: &Key) -> Key {
        let pinned = if key.is_strict {
            &self.at_all
        } else {
            &self.by_equality
        };
        Key {
            columns: key.columns.difference(pinned),
            is_strict: key.is_strict,
        }
    }
}

/// Whether at most one row of `input` passes `on`, for any values of the other columns.
pub(crate) fn matches_at_most_once(cx: &Cx, input: Plan, on: &Conjuncts) -> bool {
    let keys = of(cx, input);
    keys.0.is_some() && {
        let pinned = Pinned::new(on, &outputs(cx, input));
        keys.iter()
            .any(|key| pinned.shorten(key).columns.is_empty())
    }
}

fn of(cx: &Cx, plan: Plan) -> Keys {
    cx.ask(plan, UniqueKeys)
}

/// The keys of `input` among the rows that pass `predicate` for one value of its other columns.
fn restricted(cx: &Cx, input: Plan, predicate: &Conjuncts) -> Keys {
    let keys = of(cx, input);
    if keys.0.is_none() {
        return keys;
    }
    let pinned = Pinned::new(predicate, &outputs(cx, input));
    if keys
        .iter()
        .all(|key| key.columns.is_disjoint(&pinned.at_all))
    {
        return keys;
    }
    keys.iter().map(|key| pinned.shorten(key)).collect()
}

pub(super) fn register(providers: &mut Providers) {
    providers
        .on::<UniqueKeys, Scan>(|_, scan, _| {
            let key = |positions: &Vec<usize>| {
                let ids = positions.iter().map(|&at| scan.columns.id_at(at));
                let is_strict = positions
                    .iter()
                    .all(|&at| !scan.table.columns()[at].nullable);
                Some(Key {
                    columns: ids.collect::<Option<_>>()?,
                    is_strict,
                })
            };
            scan.table.keys().iter().filter_map(key).collect()
        })
        .on::<UniqueKeys, Values>(|_, values, _| {
            let mut seen = FxHashSet::default();
            match values.rows.len() {
                0 | 1 => Keys::one(ColumnSet::new()),
                _ if values.rows.iter().all(|row| seen.insert(row)) => {
                    Keys::one(values.columns.to_set())
                }
                _ => Keys::default(),
            }
        })
        .on::<UniqueKeys, Filter>(|cx, filter, _| {
            restricted(cx, filter.input(0), &filter.predicate).tightened(cx, filter.plan())
        })
        .on::<UniqueKeys, Project>(|cx, project, _| {
            let keys = of(cx, project.input(0));
            if keys.0.is_none() {
                return keys;
            }
            let renaming = Renaming::of(&project.items);
            let passed = keys
                .iter()
                .filter(|key| key.columns.is_subset(&renaming.passed));
            let passed: Keys = passed
                .map(|key| Key {
                    columns: renaming.apply(&key.columns),
                    ..*key
                })
                .collect();
            let all = project.items.outputs();
            match !passed.covers(&all) && cx.ask(project.input(0), Unique(renaming.passed.clone()))
            {
                true => passed
                    .iter()
                    .cloned()
                    .chain([Key::strict(renaming.apply(&renaming.passed))])
                    .collect(),
                false => passed,
            }
        })
        .on::<UniqueKeys, Aggregate>(|_, aggregate, _| Keys::one(aggregate.keys.clone()))
        .on::<UniqueKeys, GroupingSets>(|_, grouping, _| {
            let keys = grouping.keys.iter().map(|key| key.output);
            Keys::one(keys.chain([grouping.set_index]).collect())
        })
        .on::<UniqueKeys, Window>(|cx, window, _| {
            let numbers = window
                .calls
                .iter()
                .filter(|(_, call)| call.function == WindowFunction::RowNumber);
            let numbered =
                numbers.map(|(id, _)| Key::strict(window.partition.union(&ColumnSet::single(*id))));
            of(cx, window.input(0))
                .iter()
                .cloned()
                .chain(numbered)
                .collect()
        })
        .on::<UniqueKeys, Limit>(|cx, limit, _| match limit.fetch {
            Some(0 | 1) => Keys::one(ColumnSet::new()),
            _ => of(cx, limit.input(0)),
        })
        .on::<UniqueKeys, SetOp>(|_, operation, _| match operation.all {
            true => Keys::default(),
            false => Keys::one(operation.columns.to_set()),
        })
        .on::<UniqueKeys, Intersect>(|cx, intersect, ask| {
            with_keys_of(cx, intersect.inputs(), &ask.delegate())
        })
        .on::<UniqueKeys, Except>(|cx, except, ask| {
            with_keys_of(cx, &except.inputs()[..1], &ask.delegate())
        });
    inherit_through_marks::<UniqueKeys>(providers);
    on_pairings::<UniqueKeys>(providers, joined);
}

fn with_keys_of(cx: &Cx, inputs: &[Plan], own: &Keys) -> Keys {
    let mut keys: Vec<Key> = own.iter().cloned().collect();
    for &input in inputs {
        keys.extend(of(cx, input).iter().cloned());
    }
    keys.into_iter().collect()
}

/// A row of a join is told by a row of one input, and by what tells its matches apart.
fn joined(cx: &Cx, join: Pairing<'_>) -> Keys {
    let mut keys = SmallVec::<[Key; 8]>::new();
    let mut pair = |outer, inner| {
        let outer = of(cx, outer);
        if outer.0.is_some() {
            for within in restricted(cx, inner, join.on).iter() {
                keys.extend(outer.iter().map(|key| Key {
                    columns: key.columns.union(&within.columns),
                    is_strict: key.is_strict && within.is_strict,
                }));
            }
        }
    };
    match join.kind {
        JoinKind::Semi | JoinKind::Anti | JoinKind::Single => return of(cx, join.left),
        JoinKind::Full => {}
        JoinKind::Right => pair(join.right, join.left),
        JoinKind::Inner if !join.is_lateral => {
            pair(join.left, join.right);
            pair(join.right, join.left);
        }
        JoinKind::Inner | JoinKind::Left => pair(join.left, join.right),
    }
    keys.into_iter().collect()
}
