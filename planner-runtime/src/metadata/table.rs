//! The providers of one kind, and the order in which they are asked.
//!
//! Nothing here is generic. A query asks dozens of kinds a few times each, so code that they share
//! stays in the processor's cache, where a copy for each would not.

use std::any::{Any, TypeId};
use std::sync::Arc;

use crate::{Class, hash_of};

const BUCKETS: usize = 128;

#[derive(Clone)]
pub(super) struct Answerer {
    /// A boxed function, whose type the kind decides.
    pub function: Arc<dyn Any + Send + Sync>,
    pub author: Option<TypeId>,
    /// `None` stands for any class.
    class: Option<&'static Class>,
    /// The one for the same class that this hides.
    earlier: Option<u32>,
}

/// The table of each kind. The compiler knows a kind's bucket, which a hash map would look for.
#[derive(Clone, Default)]
pub(super) struct Tables(Vec<Vec<(TypeId, Table)>>);

impl Tables {
    #[inline(always)]
    fn bucket(kind: TypeId) -> usize {
        hash_of(&kind) as usize % BUCKETS
    }

    #[inline(always)]
    pub fn get(&self, kind: TypeId) -> Option<&Table> {
        let mut bucket = self.0.get(Self::bucket(kind))?.iter();
        bucket.find_map(|(own, table)| (*own == kind).then_some(table))
    }

    pub fn get_or_add(&mut self, kind: TypeId) -> &mut Table {
        self.0.resize_with(BUCKETS, Vec::new);
        let bucket = &mut self.0[Self::bucket(kind)];
        let at = bucket.iter().position(|(own, _)| *own == kind);
        let at = at.unwrap_or_else(|| {
            bucket.push((kind, Table::default()));
            bucket.len() - 1
        });
        &mut bucket[at].1
    }
}

#[derive(Clone, Default)]
pub(super) struct Table {
    answerers: Vec<Answerer>,
    /// By class, the latest answerer.
    by_class: Vec<Option<u32>>,
    for_any: Option<u32>,
}

impl Table {
    pub fn add(
        &mut self,
        class: Option<&'static Class>,
        function: Arc<dyn Any + Send + Sync>,
        author: Option<TypeId>,
    ) {
        let latest = match class.map(Class::index) {
            Some(index) => {
                self.by_class
                    .resize(self.by_class.len().max(index + 1), None);
                &mut self.by_class[index]
            }
            None => &mut self.for_any,
        };
        let earlier = latest.replace(self.answerers.len() as u32);
        self.answerers.push(Answerer {
            function,
            author,
            class,
            earlier,
        });
    }

    /// The answerer for the nearest of `class` and its ancestors that has one, or else for any class.
    #[inline(never)]
    pub fn first(&self, class: Option<&'static Class>) -> Option<&Answerer> {
        let mut lineage = std::iter::successors(class, |class| class.parent());
        let own = lineage.find_map(|class| *self.by_class.get(class.known_index())?);
        self.answerers.get(own.or(self.for_any)? as usize)
    }

    /// The answerer that would be asked if there were no `hiding`.
    pub fn after(&self, hiding: &Answerer) -> Option<&Answerer> {
        match hiding.earlier {
            Some(earlier) => self.answerers.get(earlier as usize),
            None => self.first(hiding.class?.parent()),
        }
    }
}
