//! Rewriting expressions inside operators' fields with `scalar` rules.

use std::any::{Any, TypeId};
use std::fmt::Debug;
use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::index::RuleIndex;
use crate::run::Run;
use crate::{Class, Error};

/// An expression type that `scalar` rules can rewrite. It should be cheap to clone and to hash.
pub trait Scalar: Any + Clone + Eq + Hash + Debug {
    /// The `scalar` class of the top operation, if one is declared for it.
    fn class(&self) -> Option<&'static Class>;

    /// The operands of the top operation.
    fn inputs(&self) -> &[Self];

    /// The same operation on other operands, of which there are as many.
    fn with_inputs(&self, inputs: Vec<Self>) -> Self;
}

/// Ties a declared `scalar` class to the expression type `E`.
pub trait ScalarOperator<E: Scalar>: Sized {
    /// The fields of `expression`, if its top operation has this class.
    fn view(expression: &E) -> Option<Self>;

    /// The expression that applies this operation to `inputs`.
    fn build(self, inputs: Vec<E>) -> E;
}

/// A field type that holds expressions. `scalar` rules reach every field whose type has this trait.
pub trait ScalarField: Sized {
    /// A copy with each expression put through [`ScalarRewriter::rewrite`], if any changes.
    fn rewrite_scalars(&self, rewriter: &mut ScalarRewriter<'_, '_>) -> Option<Self>;
}

impl<E: Scalar> ScalarField for E {
    fn rewrite_scalars(&self, rewriter: &mut ScalarRewriter<'_, '_>) -> Option<Self> {
        rewriter.rewrite(self)
    }
}

impl<T: ScalarField + Clone> ScalarField for Vec<T> {
    fn rewrite_scalars(&self, rewriter: &mut ScalarRewriter<'_, '_>) -> Option<Self> {
        rewriter.rewrite_all(self)
    }
}

impl<T: ScalarField> ScalarField for Option<T> {
    fn rewrite_scalars(&self, rewriter: &mut ScalarRewriter<'_, '_>) -> Option<Self> {
        self.as_ref()?.rewrite_scalars(rewriter).map(Some)
    }
}

/// For each expression type, what each expression seen so far became.
#[derive(Default)]
pub(crate) struct ScalarCache(FxHashMap<TypeId, Box<dyn Any>>);

impl ScalarCache {
    fn of<E: Scalar>(&mut self) -> &mut FxHashMap<E, Option<E>> {
        let known = self.0.entry(TypeId::of::<E>());
        let known = known.or_insert_with(|| Box::new(FxHashMap::<E, Option<E>>::default()));
        known
            .downcast_mut()
            .expect("results are stored under their own type")
    }
}

/// Applies the `scalar` rules of a Hep step, bottom-up and to a fixpoint.
pub struct ScalarRewriter<'a, 'run> {
    pub(crate) run: &'a mut Run<'run>,
    pub(crate) cx: &'a crate::Cx,
    pub(crate) index: &'a RuleIndex,
    pub(crate) cache: &'a mut ScalarCache,
    pub(crate) error: Option<Error>,
}

impl ScalarRewriter<'_, '_> {
    /// What `expression` becomes, if any rule changes it.
    pub fn rewrite<E: Scalar>(&mut self, expression: &E) -> Option<E> {
        if expression.inputs().is_empty() {
            let next = self.apply_rules(expression)?;
            return Some(self.settle(next));
        }
        if let Some(known) = self.cache.of::<E>().get(expression) {
            return known.clone();
        }
        let cx = self.cx;
        let inputs = cx.descend(|| self.rewrite_all(expression.inputs()));
        let rebuilt = inputs.map(|inputs| expression.with_inputs(inputs));
        let next = self.apply_rules(rebuilt.as_ref().unwrap_or(expression));
        let result = next
            .map(|next| self.settle(next))
            .or(rebuilt)
            .filter(|result| result != expression);
        let cache = self.cache.of::<E>();
        cache.extend(result.clone().map(|settled| (settled, None)));
        cache.insert(expression.clone(), result.clone());
        result
    }

    /// What `items` become, if any rule changes one of them.
    pub fn rewrite_all<T: ScalarField + Clone>(&mut self, items: &[T]) -> Option<Vec<T>> {
        let mut changed: Option<Vec<T>> = None;
        for (at, item) in items.iter().enumerate() {
            if let Some(new) = item.rewrite_scalars(self) {
                changed.get_or_insert_with(|| items.to_vec())[at] = new;
            }
        }
        changed
    }

    fn settle<E: Scalar>(&mut self, expression: E) -> E {
        let cx = self.cx;
        cx.descend(|| self.rewrite(&expression))
            .unwrap_or(expression)
    }

    fn apply_rules<E: Scalar>(&mut self, expression: &E) -> Option<E> {
        let class = expression.class().filter(|_| self.error.is_none())?;
        for &rule in self.index.scalar_rules(class) {
            match self.run.apply_scalar(self.cx, rule, expression) {
                Ok(None) => {}
                Ok(found) => return found,
                Err(error) => {
                    self.error = Some(error);
                    break;
                }
            }
        }
        None
    }
}

/// Lets generated code rewrite a field if its type is a [`ScalarField`], and skip it otherwise:
/// with both traits below in scope, call `(&FieldProbe(&field)).rewrite_field(rewriter)`.
#[doc(hidden)]
pub struct FieldProbe<'a, T>(pub &'a T);

#[doc(hidden)]
pub trait HasScalars<T> {
    fn rewrite_field(&self, rewriter: &mut ScalarRewriter<'_, '_>) -> Option<T>;
}

impl<T: ScalarField> HasScalars<T> for FieldProbe<'_, T> {
    fn rewrite_field(&self, rewriter: &mut ScalarRewriter<'_, '_>) -> Option<T> {
        self.0.rewrite_scalars(rewriter)
    }
}

#[doc(hidden)]
pub trait HasNoScalars<T> {
    fn rewrite_field(&self, _: &mut ScalarRewriter<'_, '_>) -> Option<T> {
        None
    }
}

impl<T> HasNoScalars<T> for &FieldProbe<'_, T> {}
