//! The operators that keep no rows.

use planner_runtime::Node;
use ruleplan_engine::Row;
use rules::algebra::{Filter, Project};
use rules::columns;
use rules::scalar::{Conjuncts, Expr, Value};

use super::{Flow, Opener, Result, Step, eval, eval_all};
use crate::metadata::rises_with;
use crate::operators::{Hop, Interleave};
use crate::windows::{Span, micros, timestamp};

impl<'a> Opener<'a> {
    pub(super) fn filter(&mut self, filter: Node<'a, Filter>) -> Result<Flow<'a>> {
        let input = self.open(filter.input(0))?;
        let predicate = self.bind_all(&filter.predicate, &input.layout)?;
        let step = Filtering(predicate.into_iter().collect());
        Ok(self.drive(input.layout.clone(), vec![input], step))
    }

    pub(super) fn project(&mut self, project: Node<'a, Project>) -> Result<Flow<'a>> {
        let input = self.open(project.input(0))?;
        self.projected(input, &project.items)
    }

    fn projected(&self, input: Flow<'a>, items: &[(rules::ColumnId, Expr)]) -> Result<Flow<'a>> {
        let exprs = self.bind_all(items.iter().map(|item| &item.1), &input.layout)?;
        let rises = exprs.iter().map(|own| rises_with(own).is_some()).collect();
        let layout = items.iter().map(|item| item.0).collect();
        Ok(self.drive(layout, vec![input], Projecting { exprs, rises }))
    }

    pub(super) fn hop(&mut self, hop: Node<'a, Hop>) -> Result<Flow<'a>> {
        let input = self.open(hop.input(0))?;
        let step = Hopping {
            time: self.position(&input.layout, hop.time)?,
            slide: hop.slide,
            size: hop.size,
        };
        let layout = input.layout.ids().iter().copied().chain([hop.start]);
        Ok(self.drive(layout.collect(), vec![input], step))
    }

    pub(super) fn interleave(&mut self, union: Node<'a, Interleave>) -> Result<Flow<'a>> {
        let known = columns(self.execution.cx());
        let items: Vec<_> = union.columns.iter().map(|id| known.kept(*id)).collect();
        let mut inputs = Vec::new();
        for input in union.inputs() {
            let input = self.open(*input)?;
            let is_table = input.is_table;
            let aligned = self.projected(input, &items)?;
            inputs.push(Flow {
                is_table,
                ..aligned
            });
        }
        let step = Interleaving(vec![Some(vec![Value::Null; items.len()]); inputs.len()]);
        Ok(self.drive(union.columns.iter().copied().collect(), inputs, step))
    }
}

struct Filtering(Conjuncts);

impl Step for Filtering {
    fn row(&mut self, _: usize, row: Row, out: &mut Vec<Row>) -> Result<()> {
        if self.0.holds(&|at| row[at.index()].clone())? {
            out.push(row);
        }
        Ok(())
    }

    fn progress(&mut self, _: usize, bounds: Row, _: &mut Vec<Row>) -> Result<Row> {
        Ok(bounds)
    }
}

struct Projecting {
    exprs: Vec<Expr>,
    /// Whether each takes a bound of its column to a bound of its own.
    rises: Vec<bool>,
}

impl Step for Projecting {
    fn row(&mut self, _: usize, row: Row, out: &mut Vec<Row>) -> Result<()> {
        out.push(eval_all(&self.exprs, &row)?);
        Ok(())
    }

    fn progress(&mut self, _: usize, bounds: Row, _: &mut Vec<Row>) -> Result<Row> {
        let bound = |(expr, rises): (&Expr, &bool)| match rises {
            true => eval(expr, &bounds).unwrap_or_default(),
            false => Value::Null,
        };
        Ok(self.exprs.iter().zip(&self.rises).map(bound).collect())
    }
}

struct Hopping {
    time: usize,
    slide: Span,
    size: Span,
}

impl Hopping {
    /// The start of the first window that ends after `time`.
    fn first_start(&self, time: i64) -> i64 {
        self.slide.floor(time - self.size.0) + self.slide.0
    }
}

impl Step for Hopping {
    fn row(&mut self, _: usize, row: Row, out: &mut Vec<Row>) -> Result<()> {
        if let Some(time) = micros(&row[self.time]) {
            let next = |start: &i64| Some(start + self.slide.0);
            let starts = std::iter::successors(Some(self.first_start(time)), next);
            for start in starts.take_while(|start| *start <= time) {
                out.push(row.iter().cloned().chain([timestamp(start)?]).collect());
            }
        }
        Ok(())
    }

    fn progress(&mut self, _: usize, mut bounds: Row, _: &mut Vec<Row>) -> Result<Row> {
        let start = micros(&bounds[self.time]).map(|time| timestamp(self.first_start(time)));
        bounds.push(start.and_then(std::result::Result::ok).unwrap_or_default());
        Ok(bounds)
    }
}

/// The bounds of each input that has not ended.
struct Interleaving(Vec<Option<Row>>);

impl Step for Interleaving {
    fn row(&mut self, _: usize, row: Row, out: &mut Vec<Row>) -> Result<()> {
        out.push(row);
        Ok(())
    }

    fn progress(&mut self, input: usize, mut bounds: Row, _: &mut Vec<Row>) -> Result<Row> {
        self.0[input] = Some(bounds.clone());
        for others in self.0.iter().flatten() {
            for (bound, other) in bounds.iter_mut().zip(others) {
                if other.is_null() || (!bound.is_null() && other < bound) {
                    *bound = other.clone();
                }
            }
        }
        Ok(bounds)
    }

    fn end(&mut self, input: usize, _: &mut Vec<Row>) -> Result<()> {
        self.0[input] = None;
        Ok(())
    }
}
