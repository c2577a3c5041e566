//! Binds a pattern's operands by following a compiled solve order. Hep and the memo differ only in
//! the [`Graph`] that they give it, so a pattern means the same in both.

use std::ops::{ControlFlow, Range};

use crate::rule::{Arity, Operand, Place};
use crate::{Cx, Plan};

const FEW_OPERANDS: usize = 4;

/// What one operand is bound to.
#[derive(Clone, Copy)]
pub(crate) struct Bound {
    /// The graph's stable name for the node. For a subset operand it names the node's set.
    pub id: u32,
    /// Which input of the parent operand's node leads here.
    pub position: u32,
    pub plan: Plan,
}

impl Bound {
    #[inline]
    pub fn new(id: u32, plan: Plan) -> Self {
        Self {
            id,
            position: 0,
            plan,
        }
    }
}

pub(crate) type Flow = ControlFlow<()>;

/// Where candidates come from.
pub(crate) trait Graph {
    /// The nodes that `input` stands for and that `operand` might bind; for a subset operand, the
    /// input with each set of traits that it delivers.
    fn below(
        &self,
        cx: &Cx,
        input: Plan,
        operand: &Operand,
        visit: impl FnMut(Bound) -> Flow,
    ) -> Flow;

    /// The nodes that `operand` might bind and that have `child` below them, each with the
    /// position of the input that leads to it.
    fn above(
        &self,
        cx: &Cx,
        child: Bound,
        operand: &Operand,
        visit: impl FnMut(Bound, usize) -> Flow,
    ) -> Flow;
}

impl Operand {
    #[inline]
    pub fn accepts(&self, cx: &Cx, plan: Plan) -> bool {
        let fits = self.classes.is_empty()
            || cx.node(plan).is_some_and(|node| {
                self.classes
                    .iter()
                    .any(|named| node.class().is_bound_by(named, self.rebuilt))
                    && match self.arity {
                        Arity::Exactly(count) => node.inputs().len() == count,
                        Arity::AtLeast(count) => node.inputs().len() >= count,
                    }
            });
        fits && self.test.is_none_or(|test| test(cx, plan, self.edit))
    }

    /// The positions that the operand may take among this many inputs.
    #[inline]
    pub fn positions(&self, inputs: usize) -> Range<usize> {
        match self.place {
            Place::At(at) if at < inputs => at..at + 1,
            Place::FromEnd(back) if back < inputs => inputs - back - 1..inputs - back,
            Place::Between { before, after } => before..inputs.saturating_sub(after),
            _ => 0..0,
        }
    }
}

/// Calls `found` with each complete binding in which operand `entry` is `start`, until it breaks.
#[inline]
pub(crate) fn for_each_match(
    cx: &Cx,
    graph: &impl Graph,
    operands: &[Operand],
    (entry, start): (usize, Bound),
    mut found: impl FnMut(&[Bound]) -> Flow,
) -> Flow {
    if !operands[entry].accepts(cx, start.plan) {
        return Flow::Continue(());
    }
    let (mut few, mut many);
    let bound = match operands.len() {
        1 => return found(&[start]),
        count @ ..=FEW_OPERANDS => {
            few = [start; FEW_OPERANDS];
            &mut few[..count]
        }
        count => {
            many = vec![start; count];
            &mut many[..]
        }
    };
    Matcher {
        cx,
        graph,
        operands,
    }
    .solve(operands[entry].solve_order, bound, &mut found)
}

struct Matcher<'a, G> {
    cx: &'a Cx,
    graph: &'a G,
    operands: &'a [Operand],
}

impl<G: Graph> Matcher<'_, G> {
    /// The first operand of `order` is bound; binds the rest.
    fn solve(
        &self,
        order: &[u8],
        bound: &mut [Bound],
        found: &mut impl FnMut(&[Bound]) -> Flow,
    ) -> Flow {
        let &[previous, next, ..] = order else {
            return found(bound);
        };
        let (previous, next) = (usize::from(previous), usize::from(next));
        let (cx, operand) = (self.cx, &self.operands[next]);
        if next < previous {
            return self
                .graph
                .above(cx, bound[previous], operand, |parent, position| {
                    let inputs = cx.original(parent.plan).inputs().len();
                    if !self.operands[previous]
                        .positions(inputs)
                        .contains(&position)
                        || !operand.accepts(cx, parent.plan)
                    {
                        return Flow::Continue(());
                    }
                    bound[previous].position = position as u32;
                    bound[next] = parent;
                    self.solve(&order[1..], bound, found)
                });
        }
        let inputs = cx.original(bound[operand.parent].plan).inputs();
        operand.positions(inputs.len()).try_for_each(|position| {
            self.graph.below(cx, inputs[position], operand, |child| {
                if !operand.accepts(cx, child.plan) {
                    return Flow::Continue(());
                }
                bound[next] = Bound {
                    position: position as u32,
                    ..child
                };
                self.solve(&order[1..], bound, found)
            })
        })
    }
}
