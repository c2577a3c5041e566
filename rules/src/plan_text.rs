//! Plans as text for people.

use std::fmt::{self, Display};

use planner_runtime::{Cx, Plan};
use rustc_hash::FxHashSet;

use crate::estimate::RowCount;
use crate::print::Labels;

/// Below this depth, lines carry their depth as a number, so that output stays linear in size.
const MAX_INDENT: usize = 40;

type Annotation<'a> = Box<dyn Fn(Plan) -> String + 'a>;

/// Prints a plan as a tree, an operator a line, from the `Describe` metadata.
///
/// Where two columns of the plan share a name, the later ones are numbered: `id`, `id#2`.
#[must_use]
pub struct PlanText<'a> {
    cx: &'a Cx,
    plan: Plan,
    annotations: Vec<Annotation<'a>>,
}

impl<'a> PlanText<'a> {
    /// The operators alone.
    pub fn new(cx: &'a Cx, plan: Plan) -> Self {
        Self {
            cx,
            plan,
            annotations: Vec::new(),
        }
    }

    /// Adds to each line its estimated rows and, for a physical operator, its cost with its inputs.
    /// The context needs the [standard providers](crate::providers).
    pub fn with_estimates(self) -> Self {
        let cx = self.cx;
        self.annotated(move |plan| {
            let rows = format!("rows={}", rounded(cx.ask(plan, RowCount)));
            match cx.original(plan).class().is_physical() {
                true => format!("{rows}, cost={}", rounded(cx.cost(plan).value())),
                false => rows,
            }
        })
    }

    /// Adds a note to each line.
    pub fn annotated(mut self, note: impl Fn(Plan) -> String + 'a) -> Self {
        self.annotations.push(Box::new(note));
        self
    }
}

impl Display for PlanText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cx = self.cx;
        Labels(cx).number_namesakes(self.plan);
        let mut printed = FxHashSet::default();
        let mut pending = vec![(self.plan, 0)];
        while let Some((plan, depth)) = pending.pop() {
            write!(f, "{:1$}", "", 2 * MAX_INDENT.min(depth))?;
            if depth > MAX_INDENT {
                write!(f, "[{depth}] ")?;
            }
            f.write_str(&cx.describe(plan))?;
            let notes: Vec<_> = self.annotations.iter().map(|note| note(plan)).collect();
            if !notes.is_empty() {
                write!(f, "  ({})", notes.join(", "))?;
            }
            let inputs = cx.node(plan).map_or(&[][..], |node| node.inputs());
            if inputs.is_empty() || printed.insert(plan.bare()) {
                pending.extend(inputs.iter().rev().map(|&input| (input, depth + 1)));
            } else {
                f.write_str(" over the same inputs as above")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

/// An estimate as a whole number, which is zero only if the estimate is.
fn rounded(estimate: f64) -> String {
    match estimate {
        1e15.. => format!("{estimate:.2e}"),
        _ if estimate > 0.0 => format!("{:.0}", estimate.max(1.0)),
        _ => "0".to_owned(),
    }
}
