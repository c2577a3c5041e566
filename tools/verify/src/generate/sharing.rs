//! Plans that define a column twice, as they do once a rule has copied a subplan. The operators above
//! hide one of the two, and a rule that moves them must not let it stand in for the other.

use planner_runtime::Plan;
use rules::algebra::{FreeColumns, Project};
use rules::properties::Effects;
use rules::scalar::Expr;
use rules::{ColumnId, columns};

use super::Generator;

impl Generator<'_> {
    /// The only input of an operator that names what it outputs, and the columns that it may read.
    /// At times that input has one more, with the id of an outer column.
    pub(super) fn hidden_input(&mut self) -> Option<(Plan, Vec<ColumnId>)> {
        let input = self.input(0)?;
        let (scope, own) = (self.columns_to_read(input), self.outputs(input));
        let shadowed = (self.is_plain() && self.slot.inputs[0].is_none() && self.one_in(4))
            .then(|| self.outer_column())
            .flatten();
        let is_unused =
            |id: &ColumnId| !own.contains(id) && !self.cx.ask(input, FreeColumns).contains(*id);
        let Some(id) = shadowed.filter(is_unused) else {
            return Some((input, scope));
        };
        let known = columns(self.cx);
        let value = Expr::typed_literal(self.constant(known.data_type(id)), known.data_type(id));
        let items = own.iter().map(|&id| known.kept(id)).chain([(id, value)]);
        Some((self.cx.add(Project::new(items.collect()), [input]), scope))
    }

    /// At times, a partner for `side` in a join that is a part of it, with the columns that it hides.
    pub(super) fn part_of(&mut self, side: Plan) -> Option<Plan> {
        (self.is_plain() && self.one_in(5)).then_some(())?;
        let (cx, shown) = (self.cx, self.outputs(side));
        let mut node = cx.original(side);
        while let [input] = node.inputs() {
            let mut hidden = self.outputs(*input);
            hidden.retain(|id| !shown.contains(id) && !self.outer.contains(id));
            if !hidden.is_empty() && cx.ask(*input, Effects).is_repeatable() {
                let items = hidden.iter().map(|&id| columns(cx).kept(id));
                return Some(cx.add(Project::new(items.collect()), [*input]));
            }
            node = cx.original(*input);
        }
        None
    }
}
