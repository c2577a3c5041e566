//! Operator classes and their payloads.

use std::any::Any;
use std::fmt::{self, Debug};
use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::{Cx, ScalarRewriter, TraitClass, Traits};

/// Past the end of every table.
const NO_INDEX: usize = usize::MAX;

/// What is known of an operator without an instance of it. Classes are statics, equal by address.
pub struct Class {
    name: &'static str,
    parent: Option<&'static Class>,
    inputs: &'static [&'static str],
    passes: &'static [&'static TraitClass],
    variadic: bool,
    is_abstract: bool,
    is_physical: bool,
    adds_fields: bool,
    transparent: bool,
    index: AtomicUsize,
}

/// Construction, for the code that `rule-macros` generates.
#[doc(hidden)]
impl Class {
    /// A concrete logical class. `inputs` names the fixed inputs, inherited ones included.
    pub const fn new(name: &'static str, inputs: &'static [&'static str]) -> Self {
        Self {
            name,
            parent: None,
            inputs,
            passes: &[],
            variadic: false,
            is_abstract: false,
            is_physical: false,
            adds_fields: false,
            transparent: false,
            index: AtomicUsize::new(NO_INDEX),
        }
    }

    pub const fn extends(mut self, parent: &'static Class, adds_fields: bool) -> Self {
        self.parent = Some(parent);
        self.adds_fields = adds_fields;
        self
    }

    /// Any number of inputs may follow the fixed ones.
    pub const fn variadic(mut self) -> Self {
        self.variadic = true;
        self
    }

    pub const fn abstract_(mut self) -> Self {
        self.is_abstract = true;
        self
    }

    /// `passes` lists the traits of the first input that the operator keeps, inherited ones included.
    pub const fn physical(mut self, passes: &'static [&'static TraitClass]) -> Self {
        self.is_physical = true;
        self.passes = passes;
        self
    }

    pub const fn transparent(mut self) -> Self {
        self.transparent = true;
        self
    }
}

impl Class {
    /// The name in the declaration.
    #[inline]
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The class that this one extends.
    #[inline]
    pub fn parent(&self) -> Option<&'static Class> {
        self.parent
    }

    /// The names of the inputs that every instance has.
    pub fn inputs(&self) -> &'static [&'static str] {
        self.inputs
    }

    /// Whether any number of inputs may follow those of [`Class::inputs`].
    pub fn is_variadic(&self) -> bool {
        self.variadic
    }

    /// Whether the class only groups its subclasses.
    pub fn is_abstract(&self) -> bool {
        self.is_abstract
    }

    /// Whether the class belongs to a convention, and so can run.
    #[inline]
    pub fn is_physical(&self) -> bool {
        self.is_physical
    }

    /// Whether this is `other` or one of its subclasses.
    #[inline]
    pub fn is_a(&'static self, other: &Class) -> bool {
        let mut class = self;
        while class != other {
            match class.parent {
                Some(parent) => class = parent,
                None => return false,
            }
        }
        true
    }

    /// This class, then its ancestors.
    #[inline]
    pub(crate) fn lineage(&'static self) -> impl Iterator<Item = &'static Class> {
        std::iter::successors(Some(self), |class| class.parent)
    }

    #[inline]
    pub(crate) fn passes(&self) -> &'static [&'static TraitClass] {
        self.passes
    }

    pub(crate) fn takes(&self, inputs: usize) -> bool {
        inputs == self.inputs.len() || (self.variadic && inputs > self.inputs.len())
    }

    /// Whether an operand that names `named` binds this class. A logical subclass with more fields
    /// may mean something else, so it needs to be transparent and the rule to keep those fields.
    #[inline]
    pub(crate) fn is_bound_by(&'static self, named: &Class, rebuilt: bool) -> bool {
        self == named || (self.parent.is_some() && self.is_bound_as_subclass(named, rebuilt))
    }

    fn is_bound_as_subclass(&'static self, named: &Class, rebuilt: bool) -> bool {
        if self.is_physical || named.is_physical {
            return named.is_physical && self.is_a(named);
        }
        let mut class = self;
        while let Some(parent) = class.parent {
            if class.adds_fields && !parent.is_abstract && !(class.transparent && rebuilt) {
                return false;
            }
            if parent == named {
                return true;
            }
            class = parent;
        }
        false
    }

    /// A dense number for table look-ups. It depends on the order of first use in the process, so
    /// nothing may be ordered by it.
    pub(crate) fn index(&self) -> usize {
        static NEXT: AtomicUsize = AtomicUsize::new(0);
        if self.known_index() == NO_INDEX {
            let (new, order) = (NEXT.fetch_add(1, Ordering::Relaxed), Ordering::Relaxed);
            // If another thread was quicker, its number stands.
            let _ = self.index.compare_exchange(NO_INDEX, new, order, order);
        }
        self.known_index()
    }

    /// For reading a table. A class that has no number yet is in none.
    #[inline]
    pub(crate) fn known_index(&self) -> usize {
        self.index.load(Ordering::Relaxed)
    }
}

impl PartialEq for Class {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Class {}

impl Debug for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// The fields of an operator. `rule-macros` implements this for each declaration, and nothing else
/// may.
pub trait Operator: Any + Clone + Eq + Hash + Debug {
    /// The operator's class.
    fn class() -> &'static Class;

    /// The embedded fields of the parent class.
    #[doc(hidden)]
    fn base(&self) -> Option<&dyn Payload> {
        None
    }

    #[doc(hidden)]
    fn base_mut(&mut self) -> Option<&mut dyn Payload> {
        None
    }

    /// The convention of a physical operator, alone in a trait set.
    #[doc(hidden)]
    fn convention(&self, _cx: &Cx) -> Traits {
        Traits::NONE
    }

    /// Shows each field to `visit`, inherited ones first.
    #[doc(hidden)]
    fn visit_fields(&self, _visit: &mut dyn FnMut(&'static str, &dyn Debug)) {}

    /// Whether no [`FieldIdentity`](crate::FieldIdentity) tells this from an equal operator.
    #[doc(hidden)]
    fn has_identical_fields(&self, _other: &Self) -> bool {
        true
    }

    /// A copy, if the fields may cross threads.
    #[doc(hidden)]
    fn shared(&self) -> Option<Box<dyn Payload + Send + Sync>> {
        None
    }

    /// A copy with all expression fields rewritten, inherited ones too, if any of them changes.
    #[doc(hidden)]
    fn rewrite_scalars(&self, _rewriter: &mut ScalarRewriter<'_, '_>) -> Option<Self> {
        None
    }
}

/// [`Operator`] as a trait object.
#[doc(hidden)]
pub trait Payload: Any + Debug {
    fn dyn_class(&self) -> &'static Class;
    fn dyn_base(&self) -> Option<&dyn Payload>;
    fn dyn_base_mut(&mut self) -> Option<&mut dyn Payload>;
    fn dyn_convention(&self, cx: &Cx) -> Traits;
    fn dyn_visit_fields(&self, visit: &mut dyn FnMut(&'static str, &dyn Debug));
    fn dyn_rewrite_scalars(
        &self,
        rewriter: &mut ScalarRewriter<'_, '_>,
    ) -> Option<Box<dyn Payload>>;
    fn dyn_clone(&self) -> Box<dyn Payload>;
    fn dyn_shared(&self) -> Option<Box<dyn Payload + Send + Sync>>;
    fn dyn_eq(&self, other: &dyn Payload) -> bool;
    fn dyn_hash(&self) -> u64;
}

impl<T: Operator> Payload for T {
    fn dyn_class(&self) -> &'static Class {
        T::class()
    }

    fn dyn_base(&self) -> Option<&dyn Payload> {
        self.base()
    }

    fn dyn_base_mut(&mut self) -> Option<&mut dyn Payload> {
        self.base_mut()
    }

    fn dyn_convention(&self, cx: &Cx) -> Traits {
        self.convention(cx)
    }

    fn dyn_visit_fields(&self, visit: &mut dyn FnMut(&'static str, &dyn Debug)) {
        self.visit_fields(visit);
    }

    fn dyn_rewrite_scalars(
        &self,
        rewriter: &mut ScalarRewriter<'_, '_>,
    ) -> Option<Box<dyn Payload>> {
        Some(Box::new(self.rewrite_scalars(rewriter)?))
    }

    fn dyn_clone(&self) -> Box<dyn Payload> {
        Box::new(self.clone())
    }

    fn dyn_shared(&self) -> Option<Box<dyn Payload + Send + Sync>> {
        self.shared()
    }

    fn dyn_eq(&self, other: &dyn Payload) -> bool {
        let other = (other as &dyn Any).downcast_ref();
        other.is_some_and(|other| self == other && self.has_identical_fields(other))
    }

    fn dyn_hash(&self) -> u64 {
        crate::hash_of(&(std::ptr::from_ref(T::class()), self))
    }
}

impl dyn Payload {
    /// The fields that `T` declares, if this is a `T` or one of its subclasses.
    #[inline]
    pub(crate) fn upcast<T: Operator>(&self) -> Option<&T> {
        let mut payload = self;
        loop {
            if let Some(found) = (payload as &dyn Any).downcast_ref() {
                return Some(found);
            }
            payload = payload.dyn_base()?;
        }
    }

    pub(crate) fn upcast_mut<T: Operator>(&mut self) -> Option<&mut T> {
        let mut payload = self;
        while !(&*payload as &dyn Any).is::<T>() {
            payload = payload.dyn_base_mut()?;
        }
        (payload as &mut dyn Any).downcast_mut()
    }
}
