//! Subplans that are read several times, and run once.

use std::rc::Rc;

use planner_runtime::{Operator, Plan};
use rules::algebra::{OutputColumns, RecursiveUnion};
use rules::properties::{Effects, NodeTypes};

use super::{Execution, Layout, Row, Rows, Stream, stream};
use crate::error::Result;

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
            if top.may_never_end(plan) {
                return top.keeping_rows(plan, &ids);
            }
            let rows = top.kept_rows(plan, &ids)?;
            Ok(Box::new(
                (0..rows.len()).map(move |at| Ok(rows[at].clone())),
            ))
        });
        Stream::new(layout, stream::flatten(rows))
    }

    /// Whether the plan has a recursion whose rows are not all known yet, and gives the same each time.
    fn may_never_end(&self, plan: Plan) -> bool {
        !self.state.invariant.borrow().contains_key(&plan)
            && self
                .cx
                .ask(plan, NodeTypes)
                .keys()
                .any(|name| name.ends_with(RecursiveUnion::class().name()))
            && self.cx.ask(plan, Effects).is_repeatable()
    }

    /// The rows as they come. They are kept only if a reader gets to their end.
    fn keeping_rows(&self, plan: Plan, layout: &Layout) -> Result<Rows<'a>> {
        let mut rows = self.select(self.open(plan)?, layout.ids().iter().copied())?;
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
                    execution.keep(held);
                    let invariant = &execution.state.invariant;
                    invariant.borrow_mut().insert(plan, rows.into());
                }
            }
            next
        })))
    }

    fn kept_rows(&self, plan: Plan, layout: &Layout) -> Result<Rc<[Row]>> {
        if let Some(rows) = self.state.invariant.borrow().get(&plan) {
            return Ok(rows.clone());
        }
        let rows = self.select(self.open(plan)?, layout.ids().iter().copied())?;
        let mut held = self.held();
        let rows: Rc<[Row]> = held.collect(rows)?.into();
        self.keep(held);
        self.state.invariant.borrow_mut().insert(plan, rows.clone());
        Ok(rows)
    }
}
