//! Predicates, as lists of conditions that must all hold.

mod prefix;

use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{Expr, Value};
use crate::{ColumnId, ColumnSet};
use prefix::Prefix;

/// Up to this length, searching a list is quicker than hashing it.
const SHORT: usize = 16;

/// The AND of some conditions; of none, it is `TRUE`. It derefs to a slice.
///
/// No item is an AND, is `TRUE`, or occurs twice. Items keep their order, but equality ignores
/// it. Cloning and hashing take constant time.
///
/// ```
/// use rules::scalar::{Conjuncts, DataType, Expr};
///
/// let columns = rules::Columns::default();
/// let [a, b] = ["a", "b"].map(|name| columns.expr(columns.fresh(name, DataType::Boolean)));
/// let predicate = Conjuncts::from(Expr::and([a.clone(), b.clone(), a.clone()]));
/// assert_eq!(predicate, [b, a].into_iter().collect());
/// ```
#[derive(Clone, Default)]
pub struct Conjuncts(Option<Arc<Shared>>);

const INLINE: usize = 4;

type Items = SmallVec<[Expr; INLINE]>;

struct Shared {
    hash: u64,
    columns: ColumnSet,
    is_volatile: bool,
    /// Empty if there is a `prefix`.
    items: Items,
    prefix: Option<Box<Prefix>>,
}

impl Conjuncts {
    /// The predicate that every row passes.
    pub const fn empty() -> Self {
        Self(None)
    }

    /// The columns that the conditions read.
    #[inline]
    pub fn columns(&self) -> &ColumnSet {
        static NONE: ColumnSet = ColumnSet::new();
        self.0.as_ref().map_or(&NONE, |shared| &shared.columns)
    }

    /// Whether some condition [is volatile](Expr::is_volatile).
    #[inline]
    pub fn is_volatile(&self) -> bool {
        self.0.as_ref().is_some_and(|shared| shared.is_volatile)
    }

    /// Whether some condition [may fail](Expr::may_fail).
    pub fn may_fail(&self) -> bool {
        self.iter().any(Expr::may_fail)
    }

    /// Whether some condition is the literal `FALSE` or `NULL`, so that no row passes.
    pub fn is_never_true(&self) -> bool {
        let mut literals = self.iter().filter_map(Expr::as_literal);
        literals.any(|value| matches!(value, Value::Null | Value::Boolean(false)))
    }

    /// The conditions of both, these first.
    pub fn and(&self, other: &Self) -> Self {
        let (Some(own), Some(_)) = (&self.0, &other.0) else {
            return if self.0.is_none() { other } else { self }.clone();
        };
        let (mut hash, mut items) = (own.hash, Items::new());
        let mut add = |new: &Expr| hash = hash.wrapping_add(term(new));
        let prefix = match &own.prefix {
            Some(prefix) => Some(prefix.extended(other, add)),
            None if own.items.len() > SHORT => Some(Prefix::of(&own.items).extended(other, add)),
            None => {
                items.reserve_exact(own.items.len() + other.len());
                own.items.iter().for_each(|item| items.push(item.clone()));
                for new in other.iter().filter(|new| !own.items.contains(new)) {
                    add(new);
                    items.push(new.clone());
                }
                None
            }
        };
        Self(Some(Arc::new(Shared {
            hash,
            columns: own.columns.union(other.columns()),
            is_volatile: own.is_volatile || other.is_volatile(),
            items,
            prefix: prefix.map(Box::new),
        })))
    }

    /// The conditions that pass the test, and those that do not.
    pub fn partition(&self, mut test: impl FnMut(&Expr) -> bool) -> (Self, Self) {
        let (mut passed, mut failed) = (Items::new(), Items::new());
        for item in self {
            if test(item) { &mut passed } else { &mut failed }.push(item.clone());
        }
        (self.subset(passed), self.subset(failed))
    }

    /// The conditions that pass the test.
    pub fn filter(&self, mut test: impl FnMut(&Expr) -> bool) -> Self {
        self.subset(self.iter().filter(|item| test(item)).cloned().collect())
    }

    /// Replaces each condition.
    pub fn map(&self, map: impl FnMut(&Expr) -> Expr) -> Self {
        let items: Items = self.iter().map(map).collect();
        let unchanged = items.iter().zip(self).all(|(new, old)| new.is_same(old));
        if unchanged {
            self.clone()
        } else {
            items.into_iter().collect()
        }
    }

    /// Replaces the columns for which `replacement` has an expression.
    pub fn substitute(&self, replacement: &mut impl FnMut(ColumnId) -> Option<Expr>) -> Self {
        self.map(|item| item.substitute(replacement))
    }

    /// The predicate as one expression.
    pub fn to_expr(&self) -> Expr {
        Expr::and(self.iter().cloned())
    }

    fn subset(&self, items: Items) -> Self {
        if items.len() == self.len() {
            self.clone()
        } else {
            Self::of_distinct(items)
        }
    }

    fn of_distinct(items: Items) -> Self {
        if items.is_empty() {
            return Self::empty();
        }
        let hash = items.iter().map(term).fold(0, u64::wrapping_add);
        let columns = ColumnSet::union_of(items.iter().map(Expr::columns));
        Self(Some(Arc::new(Shared {
            hash,
            columns,
            is_volatile: items.iter().any(Expr::is_volatile),
            items,
            prefix: None,
        })))
    }

    fn fingerprint(&self) -> u64 {
        self.0.as_ref().map_or(0, |shared| shared.hash)
    }
}

/// The hash is a sum, which ignores the order. Each term is scrambled, or `a = b, c = d` would
/// collide with `a = d, c = b`: the fingerprints are nearly linear in their inputs.
fn term(item: &Expr) -> u64 {
    let hash = item.fingerprint();
    hash.wrapping_mul(hash.rotate_left(32) | 1)
}

impl FromIterator<Expr> for Conjuncts {
    fn from_iter<I: IntoIterator<Item = Expr>>(conditions: I) -> Self {
        let mut items = Items::new();
        let mut later = FxHashSet::default();
        let mut add = |item: Expr| {
            let is_new = item.as_bool() != Some(true)
                && !items[..items.len().min(SHORT)].contains(&item)
                && (items.len() < SHORT || later.insert(item.clone()));
            if is_new {
                items.push(item);
            }
        };
        for condition in conditions {
            match condition.conjuncts() {
                [_] => add(condition),
                several => several.iter().cloned().for_each(&mut add),
            }
        }
        Self::of_distinct(items)
    }
}

impl From<Expr> for Conjuncts {
    fn from(condition: Expr) -> Self {
        std::iter::once(condition).collect()
    }
}

impl Deref for Conjuncts {
    type Target = [Expr];

    #[inline]
    fn deref(&self) -> &[Expr] {
        let Some(shared) = &self.0 else { return &[] };
        (shared.prefix.as_ref()).map_or(&shared.items, |prefix| prefix.items())
    }
}

impl<'a> IntoIterator for &'a Conjuncts {
    type Item = &'a Expr;
    type IntoIter = std::slice::Iter<'a, Expr>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl PartialEq for Conjuncts {
    fn eq(&self, other: &Self) -> bool {
        if self.fingerprint() != other.fingerprint() || self.len() != other.len() {
            return false;
        }
        if std::ptr::eq::<[Expr]>(&**self, &**other) || **self == **other {
            return true;
        }
        if self.len() <= SHORT {
            return self.iter().all(|item| other.contains(item));
        }
        let others: FxHashSet<&Expr> = other.iter().collect();
        self.iter().all(|item| others.contains(item))
    }
}

impl Eq for Conjuncts {}

impl Hash for Conjuncts {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.fingerprint());
    }
}
