//! What the planner's rules and providers mean for every region of one plan.

use planner_runtime::{Cx, Operator, Plan, Preview, Traits};

use super::JoinOrdering;
use crate::algebra::{Enumerable, Filter, Join};
use crate::cost::Pricing;
use crate::estimate::{RowCount, RowWidth, Standard};
use crate::region::Region;

pub(super) struct Setting {
    pub limits: JoinOrdering,
    /// The step that will implement the joins, if there is one.
    pub search: Option<Preview>,
    /// The convention that joins end up in.
    pub convention: Traits,
    pub pricing: Pricing,
    /// Whether a provider may know the size of a join better than the product of its factors.
    pub asks_for_sizes: bool,
}

impl Setting {
    pub fn of(cx: &Cx, plan: Plan) -> Self {
        let search = next_search(cx);
        let is_replaced = |class| {
            cx.is_replaced::<RowCount, Standard>(class)
                || cx.is_replaced::<RowWidth, Standard>(class)
        };
        Self {
            limits: cx.context().copied().unwrap_or_default(),
            convention: match search {
                Some(_) => cx.required().convention(cx),
                None => Traits::of::<Enumerable>(cx, &()),
            },
            pricing: Pricing::of(cx, plan, search.as_ref()),
            asks_for_sizes: is_replaced(Join::class()) || is_replaced(Filter::class()),
            search,
        }
    }

    /// A preview that knows of no alternative yet.
    pub fn fresh_preview(&self) -> Preview {
        let stand_in = || Preview::of_rules(Pricing::stand_in_rules());
        self.search
            .as_ref()
            .map_or_else(stand_in, Preview::with_same_rules)
    }

    /// Whether the formulas of the join methods give the costs that real nodes would.
    pub fn has_exact_formulas(&self, region: &Region) -> bool {
        let mut relations = region.relations.iter();
        let may_filter_late =
            !region.conditions.is_empty() && relations.any(|own| own.attachment.is_some());
        let pricing = &self.pricing;
        pricing.is_exact
            && (!may_filter_late || (pricing.is_exact_for_filters && !self.asks_for_sizes))
    }
}

fn next_search(cx: &Cx) -> Option<Preview> {
    let search = Preview::of_next_search(cx)?;
    let makes_joins = search.implementing(Join::class()).next().is_some();
    makes_joins.then_some(search)
}
