//! The registry that maps a metadata kind and a class to the function that answers.

use std::any::{Any, TypeId};
use std::ops::Deref;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::{AnyNode, Class, Cx, Metadata, Node, Operator};

type Function<K> = dyn Fn(&Cx, AnyNode<'_>, &Ask<'_, K>) -> <K as Metadata>::Answer + Send + Sync;

#[derive(Clone)]
pub(super) struct Answerer<K: Metadata> {
    function: Arc<Function<K>>,
    pub author: Option<TypeId>,
}

/// The providers of one kind, oldest first.
#[derive(Clone)]
pub(super) struct Table<K: Metadata> {
    by_class: Vec<Vec<Answerer<K>>>,
    for_any: Vec<Answerer<K>>,
}

impl<K: Metadata> Default for Table<K> {
    fn default() -> Self {
        Self {
            by_class: Vec::new(),
            for_any: Vec::new(),
        }
    }
}

impl<K: Metadata> Table<K> {
    fn of(&self, class: Option<&Class>) -> &[Answerer<K>] {
        match class {
            Some(class) => self.by_class.get(class.index()).map_or(&[], Vec::as_slice),
            None => &self.for_any,
        }
    }

    #[inline]
    pub fn first_asked(&self, class: &'static Class) -> Option<&Answerer<K>> {
        let mut lists = class.lineage().map(Some).chain([None]);
        lists.find_map(|class| self.of(class).last())
    }

    #[inline]
    pub fn answer(&self, node: AnyNode<'_>, kind: &K) -> K::Answer {
        let class = Some(node.class());
        Ask {
            kind,
            node,
            table: self,
            class,
            untried: self.of(class),
        }
        .delegate()
    }
}

/// The question that a provider is answering. It dereferences to the kind, and so to its argument.
pub struct Ask<'a, K: Metadata> {
    kind: &'a K,
    node: AnyNode<'a>,
    table: &'a Table<K>,
    class: Option<&'static Class>,
    untried: &'a [Answerer<K>],
}

impl<K: Metadata> Ask<'_, K> {
    /// The answer that would be given without this provider.
    pub fn delegate(&self) -> K::Answer {
        let (mut class, mut untried) = (self.class, self.untried);
        loop {
            if let Some((latest, untried)) = untried.split_last() {
                return (latest.function)(
                    self.node.cx,
                    self.node,
                    &Ask {
                        class,
                        untried,
                        ..*self
                    },
                );
            }
            let Some(exhausted) = class else {
                return self.kind.fallback(self.node.cx, self.node.plan());
            };
            class = exhausted.parent();
            untried = self.table.of(class);
        }
    }
}

impl<K: Metadata> Deref for Ask<'_, K> {
    type Target = K;

    fn deref(&self) -> &K {
        self.kind
    }
}

/// Anything that answers metadata: a cost model, an algebra's estimates, or a closure that
/// registers one function.
pub trait Provider {
    /// Adds this provider's functions.
    fn register(self, providers: &mut Providers);
}

impl<F: FnOnce(&mut Providers)> Provider for F {
    fn register(self, providers: &mut Providers) {
        self(providers);
    }
}

/// Functions that answer metadata, by kind and class.
///
/// The most specific class wins. Within a class the latest registration wins, and can reach the
/// one that it hides through [`Ask::delegate`].
#[derive(Clone, Default)]
pub struct Providers {
    tables: FxHashMap<TypeId, Arc<dyn Any + Send + Sync>>,
    author: Option<TypeId>,
    pub(crate) expected_rules: Vec<&'static str>,
}

impl Providers {
    /// An empty registry.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds everything that `provider` answers.
    pub fn register(&mut self, provider: impl Provider) -> &mut Self {
        provider.register(self);
        self
    }

    /// Answers `K` for class `T` and its subclasses.
    pub fn on<K: Metadata, T: Operator>(
        &mut self,
        answer: impl Fn(&Cx, Node<'_, T>, &Ask<'_, K>) -> K::Answer + Send + Sync + 'static,
    ) -> &mut Self {
        let answerer = Answerer::<K> {
            function: Arc::new(move |cx, node, ask| match node.get() {
                Some(node) => answer(cx, node, ask),
                None => ask.delegate(),
            }),
            author: self.author,
        };
        self.edit(|table: &mut Table<K>| {
            let index = T::class().index();
            table
                .by_class
                .resize_with(table.by_class.len().max(index + 1), Vec::new);
            table.by_class[index].push(answerer);
        })
    }

    /// Answers `K` for every class that has no provider of its own.
    pub fn on_any<K: Metadata>(
        &mut self,
        answer: impl Fn(&Cx, AnyNode<'_>, &Ask<'_, K>) -> K::Answer + Send + Sync + 'static,
    ) -> &mut Self {
        let answerer = Answerer {
            function: Arc::new(answer),
            author: self.author,
        };
        self.edit(|table: &mut Table<K>| table.for_any.push(answerer))
    }

    /// Like [`Providers::register`], and marks the functions as those of `Author`, which is any type.
    /// Code that knows what they answer may skip the question until [`Cx::is_replaced`].
    pub fn register_as<Author: Any>(&mut self, provider: impl Provider) -> &mut Self {
        let outer = self.author.replace(TypeId::of::<Author>());
        provider.register(self);
        self.author = outer;
        self
    }

    /// Notes that a provider relies on the `implement` rule of this name. A planner that has such
    /// rules, but not this one, then fails to build.
    pub fn expect_rule(&mut self, name: &'static str) -> &mut Self {
        self.expected_rules.push(name);
        self
    }

    fn edit<K: Metadata>(&mut self, change: impl FnOnce(&mut Table<K>)) -> &mut Self {
        let known = self
            .tables
            .remove(&TypeId::of::<K>())
            .and_then(|table| table.downcast().ok());
        let mut table = Arc::unwrap_or_clone(known.unwrap_or_default());
        change(&mut table);
        self.tables.insert(TypeId::of::<K>(), Arc::new(table));
        self
    }

    pub(super) fn first_asked<K: Metadata>(&self, class: &'static Class) -> Option<&Answerer<K>> {
        let table = self.tables.get(&TypeId::of::<K>())?;
        table.downcast_ref::<Table<K>>()?.first_asked(class)
    }

    pub(super) fn table<K: Metadata>(&self) -> Option<Arc<Table<K>>> {
        Arc::clone(self.tables.get(&TypeId::of::<K>())?)
            .downcast()
            .ok()
    }
}
