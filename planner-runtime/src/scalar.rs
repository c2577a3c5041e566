//! Rewriting expressions inside operators' fields with `scalar` rules.

use std::any::Any;
use std::cell::{RefCell, RefMut};
use std::fmt::Debug;
use std::hash::Hash;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::index::RuleIndex;
use crate::run::Run;
use crate::type_map::TypeMap;
use crate::{Class, Cx, Error, RuleError};

/// An expression type that `scalar` rules can rewrite. It should be cheap to clone and to hash.
pub trait Scalar: Any + Clone + Eq + Hash + Debug {
    /// The `scalar` class of the top operation, if one is declared for it.
    fn class(&self) -> Option<&'static Class>;

    /// The operands of the top operation.
    fn inputs(&self) -> &[Self];

    /// The same operation on other operands, of which there are as many.
    fn with_inputs(&self, inputs: Vec<Self>) -> Self;

    /// Whether an operand that is NULL may become FALSE, or the reverse, without changing when this
    /// expression is true, as in an `OR`. Rules `in condition of` reach such operands.
    fn passes_condition(&self) -> bool {
        false
    }

    /// What this result of a rule without a context reads, and `matched` does not. Any answer ends
    /// the run with an error. It is asked only where [`Unbound`](crate::Unbound) has a provider.
    fn unbound(&self, _cx: &Cx, _matched: &Self) -> Option<String> {
        None
    }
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

/// For each expression type, what each expression seen so far became. While somebody listens, also
/// which of the reported rewrites led there.
#[derive(Default)]
pub(crate) struct ScalarCache(TypeMap<4>);

impl ScalarCache {
    #[inline]
    fn of<E: Scalar, V: Any>(&self) -> RefMut<'_, FxHashMap<E, V>> {
        let empty = || RefCell::new(FxHashMap::with_capacity_and_hasher(56, FxBuildHasher));
        let known = self.0.get().unwrap_or_else(|| self.0.insert(empty()));
        known.borrow_mut()
    }
}

/// Applies the `scalar` rules of a Hep step, bottom-up and to a fixpoint, or one rule with a context.
pub struct ScalarRewriter<'a, 'run> {
    cx: &'a Cx,
    mode: Mode<'a, 'run>,
}

enum Mode<'a, 'run> {
    Step(Step<'a, 'run>),
    /// One pass suffices, since Hep applies the rule again while it changes the operator.
    Rule {
        body: &'a mut RuleBody<'a>,
        is_condition: bool,
        /// The class that the rule matches, if it names one.
        root: Option<&'static Class>,
        error: Option<RuleError>,
    },
}

struct Step<'a, 'run> {
    run: &'a mut Run<'run>,
    index: &'a RuleIndex,
    cache: &'a mut ScalarCache,
    error: Option<Error>,
}

/// Gets an expression, and returns its replacement, of the same type.
type RuleBody<'a> = dyn FnMut(&dyn Any) -> Result<Option<Box<dyn Any>>, RuleError> + 'a;

impl<'a, 'run> ScalarRewriter<'a, 'run> {
    /// Lets `rewrite` apply the rules of `index`.
    pub(crate) fn with_step<T>(
        cx: &'a Cx,
        run: &'a mut Run<'run>,
        index: &'a RuleIndex,
        cache: &'a mut ScalarCache,
        rewrite: impl FnOnce(&mut Self) -> T,
    ) -> Result<T, Error> {
        let mode = Mode::Step(Step {
            run,
            index,
            cache,
            error: None,
        });
        let mut rewriter = Self { cx, mode };
        let result = rewrite(&mut rewriter);
        match rewriter.mode {
            Mode::Step(Step {
                error: Some(error), ..
            }) => Err(error),
            _ => Ok(result),
        }
    }

    /// Lets `rewrite` apply the body of a rule with a context.
    #[doc(hidden)]
    pub fn with_rule<T>(
        cx: &'a Cx,
        is_condition: bool,
        root: Option<&'static Class>,
        body: &'a mut RuleBody<'a>,
        rewrite: impl FnOnce(&mut Self) -> T,
    ) -> Result<T, RuleError> {
        let mode = Mode::Rule {
            body,
            is_condition,
            root,
            error: None,
        };
        let mut rewriter = Self { cx, mode };
        let result = rewrite(&mut rewriter);
        match rewriter.mode {
            Mode::Rule {
                error: Some(error), ..
            } => Err(error),
            _ => Ok(result),
        }
    }

    /// What `expression` becomes, if any rule changes it.
    #[inline]
    pub fn rewrite<E: Scalar>(&mut self, expression: &E) -> Option<E> {
        let is_leaf = expression.inputs().is_empty()
            || matches!(self.mode, Mode::Rule { is_condition: true, .. } if !expression.passes_condition());
        match is_leaf {
            true => self.apply_rules(expression),
            false => self.rewrite_tree(expression),
        }
    }

    #[inline(never)]
    fn rewrite_tree<E: Scalar>(&mut self, expression: &E) -> Option<E> {
        let mut reported = 0;
        if let Mode::Step(step) = &mut self.mode {
            if let Some(known) = step.remembered(self.cx, expression) {
                return known;
            }
            reported = step.run.scalars_reported();
        }
        let cx = self.cx;
        let inputs = cx.descend(|| self.rewrite_all(expression.inputs()));
        let rebuilt = inputs.map(|inputs| expression.with_inputs(inputs));
        let next = self.apply_rules(rebuilt.as_ref().unwrap_or(expression));
        let result = next.or(rebuilt).filter(|result| result != expression);
        // What a rule with a context makes of an expression depends on the operator, so it is not kept.
        if let Mode::Step(step) = &mut self.mode {
            step.remember(expression, &result, reported);
        }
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

    /// What the rules make of the top of `expression`, if anything. A step goes on until nothing changes.
    #[inline(always)]
    fn apply_rules<E: Scalar>(&mut self, expression: &E) -> Option<E> {
        let class = expression.class();
        let may_match = match &self.mode {
            Mode::Step(step) => !step.index.scalar_rules(class?).is_empty(),
            Mode::Rule { root, .. } => root.zip(class).is_none_or(|(root, own)| own.is_a(root)),
        };
        may_match.then(|| self.call_rules(expression))?
    }

    #[inline(never)]
    fn call_rules<E: Scalar>(&mut self, expression: &E) -> Option<E> {
        match &mut self.mode {
            Mode::Step(step) => {
                let (cx, next) = (self.cx, step.apply(self.cx, expression)?);
                Some(cx.descend(|| self.rewrite(&next)).unwrap_or(next))
            }
            Mode::Rule { error: Some(_), .. } => None,
            Mode::Rule { body, error, .. } => {
                let result = body(expression)
                    .map_err(|failure| *error = Some(failure))
                    .ok()??;
                Some(*result.downcast().ok()?).filter(|result| result != expression)
            }
        }
    }
}

impl Step<'_, '_> {
    fn remembered<E: Scalar>(&mut self, cx: &Cx, expression: &E) -> Option<Option<E>> {
        let known = self.cache.of::<E, Option<E>>().get(expression)?.clone();
        if known.is_some() && self.run.is_watched() {
            let reported = self.cache.of::<E, Range<usize>>().get(expression).cloned();
            self.run.repeat_scalars(cx, reported.unwrap_or_default());
        }
        Some(known)
    }

    /// `reported` counts the rewrites that came before those of `expression`.
    fn remember<E: Scalar>(&mut self, expression: &E, result: &Option<E>, reported: usize) {
        let mut results = self.cache.of::<E, Option<E>>();
        results.extend(result.clone().map(|settled| (settled, None)));
        results.insert(expression.clone(), result.clone());
        let own = reported..self.run.scalars_reported();
        if !own.is_empty() {
            self.cache.of().insert(expression.clone(), own);
        }
    }

    fn apply<E: Scalar>(&mut self, cx: &Cx, expression: &E) -> Option<E> {
        let class = expression.class().filter(|_| self.error.is_none())?;
        let rules = self.index.scalar_rules(class);
        let result = self.run.apply_scalars(cx, rules, expression);
        result.map_err(|error| self.error = Some(error)).ok()?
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
