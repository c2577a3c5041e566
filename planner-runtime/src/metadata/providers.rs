//! The registry that maps a metadata kind and a class to the function that answers.

use std::any::{Any, TypeId};
use std::ops::Deref;
use std::sync::Arc;

use super::table::{Answerer, Table, Tables};
use crate::{AnyNode, Class, Cx, Metadata, Node, Operator};

type Function<K> = dyn Fn(&Cx, AnyNode<'_>, &Ask<'_, K>) -> <K as Metadata>::Answer + Send + Sync;

/// The question that a provider is answering. It dereferences to the kind, and so to its argument.
pub struct Ask<'a, K: Metadata> {
    kind: &'a K,
    node: AnyNode<'a>,
    table: &'a Table,
    answerer: &'a Answerer,
}

impl<K: Metadata> Ask<'_, K> {
    /// The answer that would be given without this provider.
    #[inline(never)]
    pub fn delegate(&self) -> K::Answer {
        let next = self.table.after(self.answerer);
        answer_by(next.map(|next| (self.table, next)), self.node, self.kind)
    }
}

#[inline(never)]
fn answer_by<K: Metadata>(
    answerer: Option<(&Table, &Answerer)>,
    node: AnyNode<'_>,
    kind: &K,
) -> K::Answer {
    let Some((table, answerer)) = answerer else {
        return kind.fallback(node.cx, node.plan());
    };
    let function: Option<&Box<Function<K>>> = answerer.function.downcast_ref();
    let function = function.expect("functions are stored under their own kind");
    let ask = Ask {
        kind,
        node,
        table,
        answerer,
    };
    function(node.cx, node, &ask)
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
    /// Shared, as each new context starts with a copy.
    tables: Arc<Tables>,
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
        let function: Box<Function<K>> = Box::new(move |cx, node, ask| match node.get() {
            Some(node) => answer(cx, node, ask),
            None => ask.delegate(),
        });
        self.add(TypeId::of::<K>(), Some(T::class()), Arc::new(function))
    }

    /// Answers `K` for every class that has no provider of its own.
    pub fn on_any<K: Metadata>(
        &mut self,
        answer: impl Fn(&Cx, AnyNode<'_>, &Ask<'_, K>) -> K::Answer + Send + Sync + 'static,
    ) -> &mut Self {
        let function: Box<Function<K>> = Box::new(answer);
        self.add(TypeId::of::<K>(), None, Arc::new(function))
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

    fn add(
        &mut self,
        kind: TypeId,
        class: Option<&'static Class>,
        function: Arc<dyn Any + Send + Sync>,
    ) -> &mut Self {
        let table = Arc::make_mut(&mut self.tables).get_or_add(kind);
        table.add(class, function, self.author);
        self
    }

    #[inline(always)]
    pub(super) fn first_asked<K: Metadata>(
        &self,
        class: &'static Class,
    ) -> Option<(&Table, &Answerer)> {
        let table = self.tables.get(TypeId::of::<K>())?;
        Some((table, table.first(Some(class))?))
    }

    #[inline(always)]
    pub(super) fn answer<K: Metadata>(&self, node: AnyNode<'_>, kind: &K) -> K::Answer {
        answer_by(self.first_asked::<K>(node.class()), node, kind)
    }
}
