//! Subplans that are read several times, and run once.

use std::rc::Rc;

use planner_runtime::{Cx, Metadata, Plan};
use rules::algebra::{OutputColumns, RecursiveUnion};
use rules::properties::Effects;

use super::memory::Held;
use super::{Execution, Layout, Row, Rows, Stream, stream};
use crate::error::Result;

/// Whether reading all of a plan's rows may take for ever, as with a recursion. The executor then
/// computes only as many as each reader takes. Without a provider, it is so if it is of any input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MayNeverEnd;

impl Metadata for MayNeverEnd {
    type Answer = bool;

    fn fallback(&self, cx: &Cx, plan: Plan) -> bool {
        let node = cx.original(plan);
        node.get::<RecursiveUnion>().is_some()
            || node.inputs().iter().any(|input| cx.ask(*input, Self))
    }
}

impl<'a> Execution<'a> {
    /// Nothing runs until a row is needed, so that a plan that is never read cannot fail.
    pub(super) fn open_invariant(&self, plan: Plan) -> Stream<'a> {
        let layout: Layout = self.cx.ask(plan, OutputColumns).iter().collect();
        let (top, ids) = (
            Self {
                outer: None,
                ..self.clone()
            },
            layout.clone(),
        );
        let rows = std::iter::once_with(move || {
            let kept = top.state.invariant.borrow().get(&plan).cloned();
            let rows = match kept {
                Some(rows) => rows,
                // A reader that stops early leaves the next to start again, so the rows must be the same.
                None if top.cx.ask(plan, MayNeverEnd)
                    && top.cx.ask(plan, Effects).is_repeatable() =>
                {
                    return top.keeping_rows(plan, &ids);
                }
                None => {
                    let mut held = top.held();
                    let rows = held.collect(top.open_as(plan, &ids)?)?;
                    top.keep_rows(plan, rows, held)
                }
            };
            Ok(Box::new(
                (0..rows.len()).map(move |at| Ok(rows[at].clone())),
            ))
        });
        Stream::new(layout, stream::flatten(rows))
    }

    /// The rows as they come. They are kept only if a reader gets to their end.
    fn keeping_rows(&self, plan: Plan, layout: &Layout) -> Result<Rows<'a>> {
        let mut rows = self.open_as(plan, layout)?;
        let (execution, mut seen) = (self.clone(), Some((Vec::new(), self.held())));
        Ok(Box::new(std::iter::from_fn(move || {
            let next = rows.next();
            match &next {
                Some(Ok(row)) => {
                    if let Some((rows, held)) = &mut seen {
                        if let Err(error) = held.add(row) {
                            return Some(Err(error));
                        }
                        rows.push(row.clone());
                    }
                }
                Some(Err(_)) => seen = None,
                None => {
                    let (rows, held) = seen.take()?;
                    execution.keep_rows(plan, rows, held);
                }
            }
            next
        })))
    }

    fn keep_rows(&self, plan: Plan, rows: Vec<Row>, held: Held) -> Rc<[Row]> {
        let rows = Rc::<[Row]>::from(rows);
        self.keep(held);
        self.state.invariant.borrow_mut().insert(plan, rows.clone());
        rows
    }
}
