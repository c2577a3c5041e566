//! Copies of a plan under other column ids.

use std::sync::Arc;

use planner_runtime::{Cx, Metadata, Operator, Plan, Providers, Scope};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Share;
use crate::algebra::shapes::plain;
use crate::scalar::Expr;
use crate::{ColumnId, columns};

/// Lets subplans that have a `T` be found to repeat each other, and be copied for their readers.
///
/// `rename` gives the operator with each column of its fields put through the [`Renaming`], always
/// in the same order. A subclass may have further fields, so it needs a call of its own.
pub fn allow_copies<T: Operator>(
    providers: &mut Providers,
    rename: fn(&T, &mut Renaming<'_>) -> T,
) {
    let copy: Copier = Arc::new(move |plan, inputs, renaming| {
        let cx = renaming.cx;
        let operator = rename(plain::<T>(cx, plan)?.fields(), renaming);
        Some(cx.add(operator, inputs.iter().copied()))
    });
    providers.on::<HowToCopy, T>(move |_, _, _| Some(copy.clone()));
}

/// Makes the top operator of a plan anew, over other inputs.
type Copier = Arc<dyn Fn(Plan, &[Plan], &mut Renaming<'_>) -> Option<Plan> + Send + Sync>;

#[derive(Clone, PartialEq, Eq, Hash)]
struct HowToCopy;

impl Metadata for HowToCopy {
    type Answer = Option<Copier>;
    const SCOPE: Scope = Scope::Node;
    const CACHED: bool = false;

    fn fallback(&self, _: &Cx, _: Plan) -> Option<Copier> {
        None
    }
}

/// `plan` with each column renamed, apart from those below a share. Equal plans meet their columns
/// in the same order. `None` if some operator does not [allow copies](allow_copies).
pub(super) fn renamed(
    cx: &Cx,
    plan: Plan,
    new_id: &mut dyn FnMut(ColumnId) -> ColumnId,
) -> Option<Plan> {
    let done = FxHashMap::default();
    Renaming { cx, new_id, done }.plan(plan)
}

/// The ids that columns have in one copy of a subplan. See [`allow_copies`].
pub struct Renaming<'a> {
    cx: &'a Cx,
    new_id: &'a mut dyn FnMut(ColumnId) -> ColumnId,
    done: FxHashMap<Plan, Plan>,
}

impl Renaming<'_> {
    /// The id of a column in the copy.
    pub fn column(&mut self, id: ColumnId) -> ColumnId {
        (self.new_id)(id)
    }

    /// The expression over the columns of the copy.
    pub fn expr(&mut self, expr: &Expr) -> Expr {
        let known = columns(self.cx);
        expr.substitute(&mut |id| Some(known.expr(self.column(id))))
    }

    fn plan(&mut self, plan: Plan) -> Option<Plan> {
        if let Some(&done) = self.done.get(&plan) {
            return Some(done);
        }
        let (cx, node) = (self.cx, self.cx.original(plan));
        let result = if let Some(share) = plain::<Share>(cx, plan) {
            let items = share.items.iter();
            let items = items.map(|(id, source)| (self.column(*id), source.clone()));
            let copy = Share::new(items.collect(), share.is_forced);
            cx.add(copy, [share.input(0)])
        } else {
            let inputs = node.inputs().iter();
            let inputs = inputs.map(|&input| cx.descend(|| self.plan(input)));
            let inputs: SmallVec<[Plan; 2]> = inputs.collect::<Option<_>>()?;
            cx.ask(node.plan(), HowToCopy)?(plan, &inputs, self)?
        };
        self.done.insert(plan, result);
        Some(result)
    }
}
