//! Generates plans, freely or in the shape of a rule's pattern.

mod conditions;
mod grouping;
mod hazards;
mod idioms;
mod keyed;
mod operators;
mod recursion;
mod sharing;
pub(crate) mod statements;
mod values;

use std::sync::Arc;

use planner_runtime::__private::{Arity, Operand, Place};
use planner_runtime::{Class, Cx, Plan};
use rules::algebra::{OutputColumns, Project};
use rules::catalog::Table;
use rules::scalar::DataType;
use rules::{ColumnId, columns};

pub(crate) use hazards::Hazard;
pub(crate) use operators::standard_operators;

use crate::choices::{Chooser, Part};

/// How often an operator is generated before its operand's field patterns are given up on.
const ATTEMPTS: usize = 40;

/// How much more common than usual a favoured operator is.
const FAVOUR: usize = 8;

type Build = Arc<dyn Fn(&mut Generator<'_>) -> Option<Plan> + Send + Sync>;

/// How to generate the operators of one class.
#[derive(Clone)]
pub(crate) struct Recipe {
    pub class: &'static Class,
    /// How common the class is in free plans.
    pub weight: usize,
    pub build: Build,
}

/// What is asked of the operator that is being generated.
#[derive(Clone, Default)]
struct Slot {
    operand: Option<usize>,
    /// How many free operators may stand here, beside leaves.
    size: usize,
    /// Exactly the columns to output, for the input of a set operation.
    wanted: Option<Vec<ColumnId>>,
    /// The operand of each input.
    inputs: Vec<Option<usize>>,
}

/// What a function that generates an operator draws on.
///
/// Take every decision from it, so that a failing plan can be replayed and shrunk. Zero, `false`
/// and the first item should be the simplest outcomes.
pub struct Generator<'a> {
    cx: &'a Cx,
    chooser: &'a mut Chooser,
    tables: &'a [Table],
    recipes: &'a [Recipe],
    operands: &'static [Operand],
    slot: Slot,
    /// The columns of the rows for which the current plan runs.
    outer: Vec<ColumnId>,
    favoured: Option<&'static Class>,
    /// The classes of expression that the rule looks for inside its operator.
    pub(crate) sought: &'static [&'static Class],
    hazard: Hazard,
    shows_hazard: bool,
}

impl<'a> Generator<'a> {
    pub(crate) fn new(
        cx: &'a Cx,
        chooser: &'a mut Chooser,
        tables: &'a [Table],
        recipes: &'a [Recipe],
    ) -> Self {
        Self {
            cx,
            chooser,
            tables,
            recipes,
            operands: &[],
            slot: Slot::default(),
            outer: Vec::new(),
            favoured: None,
            sought: &[],
            hazard: Hazard::None,
            shows_hazard: false,
        }
    }

    /// The context to add operators to.
    pub fn cx(&self) -> &'a Cx {
        self.cx
    }

    /// A number below `count`.
    pub fn below(&mut self, count: usize) -> usize {
        self.chooser.pick(count, |rng| rng.usize(..count.max(1)))
    }

    /// True, once in `times`.
    pub fn one_in(&mut self, times: usize) -> bool {
        self.weighted(&[times.saturating_sub(1), 1]) == 1
    }

    /// One of `items`, if there are any.
    pub fn choose<T: Clone>(&mut self, items: &[T]) -> Option<T> {
        items.get(self.below(items.len())).cloned()
    }

    /// How many inputs the operator is to have.
    pub fn input_count(&self) -> usize {
        self.slot.inputs.len()
    }

    /// A plan for the input at `position`, in the shape that the rule's pattern has there.
    pub fn input(&mut self, position: usize) -> Option<Plan> {
        self.input_with(position, None)
    }

    /// The table of this name, for an operator that needs to scan just that one.
    pub fn table_named(&self, name: &str) -> Option<&'a Table> {
        self.tables.iter().find(|table| table.name() == name)
    }

    /// The columns that a plan outputs.
    pub fn outputs(&self, plan: Plan) -> Vec<ColumnId> {
        self.cx.ask(plan, OutputColumns).iter().collect()
    }

    /// A plan that `operands` match at its root; any plan if there are none.
    pub(crate) fn matching(&mut self, operands: &'static [Operand], size: usize) -> Option<Plan> {
        self.operands = operands;
        self.plan(Slot {
            operand: (!operands.is_empty()).then_some(0),
            size,
            ..Slot::default()
        })
    }

    /// Lets the plans that follow read two columns of an outer row.
    pub(crate) fn add_outer_row(&mut self) {
        self.outer = ["outer1", "outer2"]
            .map(|name| columns(self.cx).fresh(name, DataType::Integer))
            .into();
    }

    /// Half the time, a column of an outer row.
    pub(crate) fn outer_column(&mut self) -> Option<ColumnId> {
        (!self.outer.is_empty() && self.one_in(2)).then(|| self.choose(&self.outer.clone()))?
    }

    /// Makes one operator common, since a fault may need several of a kind together, as one in the
    /// order of joins does.
    pub(crate) fn favour_an_operator(&mut self) {
        let weights: Vec<_> = self.recipes.iter().map(|recipe| recipe.weight).collect();
        self.favoured = Some(self.recipes[self.weighted(&weights)].class);
    }

    pub(crate) fn weighted(&mut self, weights: &[usize]) -> usize {
        let pick = self.chooser.pick(weights.len(), |rng| {
            let mut ticket = rng.usize(..weights.iter().sum::<usize>().max(1));
            let won = |&weight: &usize| {
                ticket
                    .checked_sub(weight)
                    .map(|rest| ticket = rest)
                    .is_none()
            };
            weights.iter().position(won).unwrap_or(0)
        });
        // A replayed choice may have been made where more was allowed.
        (0..=pick).rfind(|&at| weights[at] > 0).unwrap_or(0)
    }

    pub(crate) fn part<T>(&mut self, part: Part, generate: impl FnOnce(&mut Self) -> T) -> T {
        self.chooser.enter(part);
        let generated = generate(self);
        self.chooser.leave();
        generated
    }

    fn one_of<T: Clone, const N: usize>(&mut self, items: [(usize, T); N]) -> T {
        let at = self.weighted(&items.each_ref().map(|(weight, _)| *weight));
        items[at].1.clone()
    }

    /// Some of `items`, in their order. A quarter of the time it is all of them.
    fn some_of<T: Clone>(&mut self, items: &[T]) -> Vec<T> {
        let kept_in_four = self.one_of([(2, 4), (2, 3), (3, 2), (1, 1)]);
        let mut is_kept =
            |_: &&T| kept_in_four == 4 || self.weighted(&[4 - kept_in_four, kept_in_four]) == 1;
        items.iter().filter(|item| is_kept(item)).cloned().collect()
    }

    fn input_with(&mut self, position: usize, wanted: Option<Vec<ColumnId>>) -> Option<Plan> {
        let operand = self.slot.inputs.get(position).copied().flatten();
        let spare = self
            .slot
            .size
            .saturating_sub(usize::from(self.slot.operand.is_none()));
        let size = spare.div_ceil(self.input_count().max(1));
        self.plan(Slot {
            operand,
            size,
            wanted,
            inputs: Vec::new(),
        })
    }

    /// The only input of an operator that outputs the columns of that input.
    fn passed_input(&mut self) -> Option<Plan> {
        self.input_with(0, self.slot.wanted.clone())
    }

    fn plan(&mut self, slot: Slot) -> Option<Plan> {
        let enclosing = std::mem::replace(&mut self.slot, slot);
        let plan = self.part(Part::Plan, |this| {
            let operand = this.slot.operand.map(|at| &this.operands[at]);
            for attempt in 1..=ATTEMPTS {
                let plan = this.operator(operand)?;
                let is_logical = |class: &&Class| !class.is_physical();
                let test = operand
                    .filter(|operand| operand.classes.iter().any(is_logical))
                    .and_then(|operand| operand.test.zip(Some(operand.edit)));
                if test.is_none_or(|(test, edit)| test(this.cx, plan, edit)) {
                    return this.conformed(plan);
                }
                this.chooser.retry(attempt % 8 != 0).then_some(())?;
            }
            None
        });
        self.slot = enclosing;
        plan
    }

    fn operator(&mut self, operand: Option<&Operand>) -> Option<Plan> {
        let named = operand.map_or(&[][..], |operand| operand.classes);
        let weight = |recipe: &Recipe| match (named, recipe.class) {
            ([], _) if recipe.weight == 0 => 0,
            ([], class)
                if self.slot.size == 0 && (class.is_variadic() || !class.inputs().is_empty()) =>
            {
                0
            }
            ([], class) if self.favoured == Some(class) && self.slot.size > 0 => {
                FAVOUR * recipe.weight
            }
            // The rules that bind the input of a set operation mostly look for a projection.
            ([], class) if self.slot.wanted.is_some() && class.inputs().len() == 1 => {
                2 * recipe.weight
            }
            ([], class)
                if class.inputs().is_empty() && !class.is_variadic() && self.slot.size > 2 =>
            {
                recipe.weight / 3 + 1
            }
            ([], _) => recipe.weight,
            // One that no free plan has stands for no other class.
            (named, class) if recipe.weight == 0 => usize::from(named.contains(&class)),
            // A physical operator comes of planning its logical parent.
            (named, class) => usize::from(
                named
                    .iter()
                    .any(|named| class.is_a(named) || (named.is_physical() && named.is_a(class))),
            ),
        };
        let weights: Vec<_> = self.recipes.iter().map(weight).collect();
        let candidates: Vec<_> = self
            .recipes
            .iter()
            .zip(&weights)
            .filter(|(_, weight)| **weight > 0)
            .collect();
        let recipe = match named {
            [] => &self.recipes[self.weighted(&weights)],
            _ => self.choose(&candidates)?.0,
        };
        self.slot.inputs = self.place_inputs(recipe.class, operand);
        let is_root = self.slot.operand.map_or(self.slot.size > 0, |at| at == 0);
        let idiom = is_root.then(|| self.idiom(recipe.class)).flatten();
        idiom.or_else(|| (recipe.build)(self))
    }

    fn place_inputs(&mut self, class: &Class, operand: Option<&Operand>) -> Vec<Option<usize>> {
        let fixed = class.inputs().len();
        let count = match operand
            .filter(|operand| !operand.classes.is_empty())
            .map(|operand| operand.arity)
        {
            _ if !class.is_variadic() => fixed,
            Some(Arity::Exactly(count)) => count,
            Some(Arity::AtLeast(count)) => count.max(fixed + 2) + self.weighted(&[3, 1]),
            None => fixed + self.one_of([(12, 2), (3, 3), (1, 1)]),
        };
        let mut inputs = vec![None; count];
        for (at, child) in self.operands.iter().enumerate().skip(1) {
            let position = match child.place {
                _ if Some(child.parent) != self.slot.operand => continue,
                Place::Root => continue,
                Place::At(position) => position,
                Place::FromEnd(back) => count - back - 1,
                Place::Between { before, after } => before + self.below(count - before - after),
            };
            inputs[position] = Some(at);
        }
        inputs
    }

    /// `plan`, under a projection if it does not output the columns that are wanted of it.
    fn conformed(&mut self, plan: Plan) -> Option<Plan> {
        let outputs = self.outputs(plan);
        match self.slot.wanted.clone().filter(|wanted| *wanted != outputs) {
            Some(wanted) => Some(
                self.cx
                    .add(Project::new(self.items_onto(&wanted, &outputs)), [plan]),
            ),
            None => Some(plan),
        }
    }
}
