//! Handles to plans, and views of their top nodes.

use std::any::Any;
use std::fmt::{self, Debug, Write};
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};

use crate::arena::{NodeData, gather};
use crate::class::Payload;
use crate::{Class, Cx, Operator, Scalar, ScalarRewriter, Traits};

const SET_TAG: u32 = 1 << 31;

/// A plan in a [`Cx`]: a node with everything below it or, during a cost-based search, a set of
/// equivalent plans. As the input of a physical node it also carries the traits asked of it.
///
/// Nodes are immutable and shared, so equal plans have equal handles. A handle means nothing in
/// another `Cx`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Plan {
    id: u32,
    request: Traits,
}

impl Plan {
    #[inline]
    pub(crate) fn of_node(index: usize) -> Self {
        Self {
            id: index as u32,
            request: Traits::NONE,
        }
    }

    #[inline]
    pub(crate) fn of_set(index: usize) -> Self {
        Self {
            id: index as u32 | SET_TAG,
            request: Traits::NONE,
        }
    }

    /// The position among the arena's nodes, or among its sets.
    #[inline]
    pub(crate) fn index(self) -> usize {
        (self.id & !SET_TAG) as usize
    }

    /// Whether this stands for a set in the memo rather than for one node.
    #[inline]
    pub fn is_set(self) -> bool {
        self.id & SET_TAG != 0
    }

    /// The traits that the consumer asks of this input.
    #[inline]
    pub fn request(self) -> Traits {
        self.request
    }

    /// The same plan, asked for exactly `traits`. This is `x as ...` in a rule.
    #[inline]
    #[must_use]
    pub fn requiring(self, traits: Traits) -> Self {
        Self {
            request: traits,
            ..self
        }
    }

    /// The same plan with nothing asked of it.
    #[inline]
    #[must_use]
    pub fn bare(self) -> Self {
        self.requiring(Traits::NONE)
    }
}

impl Debug for Plan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}#{}",
            if self.is_set() { "set" } else { "node" },
            self.index()
        )
    }
}

/// The top node of a plan, whatever its class.
#[derive(Clone, Copy)]
pub struct AnyNode<'a> {
    pub(crate) cx: &'a Cx,
    pub(crate) plan: Plan,
    pub(crate) data: &'a NodeData,
}

impl<'a> AnyNode<'a> {
    /// The handle of this node.
    #[inline]
    pub fn plan(&self) -> Plan {
        self.plan
    }

    /// The node's own class.
    #[inline]
    pub fn class(&self) -> &'static Class {
        self.data.class
    }

    /// The node's inputs.
    #[inline]
    pub fn inputs(&self) -> &'a [Plan] {
        &self.data.inputs
    }

    /// The node as a `T`, if it is one or belongs to a subclass.
    #[inline]
    pub fn get<T: Operator>(&self) -> Option<Node<'a, T>> {
        if !self.data.class.is_a(T::class()) {
            return None;
        }
        self.as_member_of()
    }

    /// Like [`AnyNode::get`], where that is known to succeed.
    #[inline]
    pub(crate) fn as_member_of<T: Operator>(&self) -> Option<Node<'a, T>> {
        let fields = self.cx.arena.fields(self.data.payload)?;
        Some(Node { any: *self, fields })
    }

    /// Shows the name and value of each field to `visit`, inherited ones first.
    pub fn visit_fields(&self, mut visit: impl FnMut(&'static str, &dyn Debug)) {
        self.cx
            .arena
            .payload(self.data.payload)
            .dyn_visit_fields(&mut visit);
    }

    /// The same operator over other inputs.
    #[must_use]
    pub fn with_inputs(&self, inputs: impl IntoIterator<Item = Plan>) -> Plan {
        self.cx.add_interned(self.data.payload, gather(inputs))
    }

    /// The same operator over `inputs`, with each part of each expression in its fields put through
    /// `rewrite`, from the leaves up.
    #[must_use]
    pub fn with_scalars<E: Scalar>(
        &self,
        inputs: impl IntoIterator<Item = Plan>,
        mut rewrite: impl FnMut(&E) -> Option<E>,
    ) -> Plan {
        let (cx, own) = (self.cx, self.data.payload);
        let mut body = |expression: &dyn Any| {
            let rewritten = expression.downcast_ref().and_then(&mut rewrite);
            Ok(rewritten.map(|rewritten| Box::new(rewritten) as Box<dyn Any>))
        };
        let changed = ScalarRewriter::with_rule(cx, false, None, &mut body, |rewriter| {
            cx.arena.payload(own).dyn_rewrite_scalars(rewriter)
        });
        let changed = changed.ok().flatten();
        let payload = changed.map_or(own, |payload| cx.arena.intern_boxed(cx, payload));
        cx.add_interned(payload, gather(inputs))
    }

    /// The class and its fields on one line, from their `Debug` forms.
    pub(crate) fn describe_fields(&self) -> String {
        let mut text = self.class().name().to_owned();
        self.visit_fields(|name, value| {
            let _ = write!(text, " {name}={value:?}");
        });
        text
    }
}

impl Debug for AnyNode<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cx.describe(self.plan))
    }
}

/// A node of class `T` or of a subclass. It dereferences to the fields that `T` declares.
pub struct Node<'a, T> {
    pub(crate) any: AnyNode<'a>,
    fields: &'a T,
}

impl<'a, T: Operator> Node<'a, T> {
    /// The handle of this node.
    #[inline]
    pub fn plan(&self) -> Plan {
        self.any.plan
    }

    /// The node's own class, which may be a subclass of `T`.
    pub fn class(&self) -> &'static Class {
        self.any.class()
    }

    /// The fields, borrowed for as long as the `Cx`.
    #[inline]
    pub fn fields(&self) -> &'a T {
        self.fields
    }

    /// The node's inputs.
    #[inline]
    pub fn inputs(&self) -> &'a [Plan] {
        self.any.inputs()
    }

    /// One input.
    ///
    /// # Panics
    /// If the operator has no input at `position`.
    #[inline]
    pub fn input(&self, position: usize) -> Plan {
        self.inputs()[position]
    }

    /// The node without its static type.
    pub fn erased(&self) -> AnyNode<'a> {
        self.any
    }

    /// The same operator over other inputs: `j(..)` in a rule.
    #[must_use]
    pub fn with_inputs(&self, inputs: impl IntoIterator<Item = Plan>) -> Plan {
        self.any.with_inputs(inputs)
    }

    /// The same class over other inputs, with fields changed by `edit`. A subclass keeps its own.
    #[must_use]
    pub fn rebuild(
        &self,
        inputs: impl IntoIterator<Item = Plan>,
        edit: impl FnOnce(&mut T),
    ) -> Plan {
        let mut draft = Draft::of(self);
        edit(&mut draft);
        Draft::finish(draft, inputs)
    }
}

/// A copy of a node's payload, to change the fields that `T` declares. Generated code uses it in
/// place of a closure for [`Node::rebuild`], which compiles more slowly.
#[doc(hidden)]
pub struct Draft<'a, T> {
    cx: &'a Cx,
    payload: Box<dyn Payload>,
    fields: PhantomData<T>,
}

impl<'a, T: Operator> Draft<'a, T> {
    pub fn of(node: &Node<'a, T>) -> Self {
        let cx = node.any.cx;
        Self {
            cx,
            payload: cx.arena.payload(node.any.data.payload).dyn_clone(),
            fields: PhantomData,
        }
    }

    pub fn finish(Self { cx, payload, .. }: Self, inputs: impl IntoIterator<Item = Plan>) -> Plan {
        cx.add_interned(cx.arena.intern_boxed(cx, payload), gather(inputs))
    }
}

impl<T: Operator> Deref for Draft<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.payload
            .upcast()
            .expect("the payload is that of a `Node<T>`")
    }
}

impl<T: Operator> DerefMut for Draft<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        self.payload
            .upcast_mut()
            .expect("the payload is that of a `Node<T>`")
    }
}

impl<T> Clone for Node<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Node<'_, T> {}

impl<T> Deref for Node<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.fields
    }
}

impl<T> Debug for Node<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.any.fmt(f)
    }
}

impl<T> From<Node<'_, T>> for Plan {
    fn from(node: Node<'_, T>) -> Plan {
        node.any.plan
    }
}

impl From<AnyNode<'_>> for Plan {
    fn from(node: AnyNode<'_>) -> Plan {
        node.plan
    }
}
