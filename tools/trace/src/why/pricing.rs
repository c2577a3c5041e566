//! What each join of an order costs, by the rules and providers of the search.

use planner_runtime::{Cx, Plan, Preview};
use rules::algebra::{Join, JoinKind};
use rules::estimate::RowCount;

use super::lines::{Line, amount, table_names};
use super::order::Order;

/// One join, with all that only it needs: its sorts, and reading or probing the relations below it.
pub(super) struct Step {
    method: String,
    /// Its left and right inputs, with their rows.
    sides: [(Order, f64); 2],
    rows: f64,
    pub cost: f64,
}

/// A logical tree of joins, as the search would implement it.
pub(super) struct Priced {
    pub order: Order,
    pub cost: f64,
    /// Each with its logical plan.
    pub lines: Vec<(Line, Plan)>,
    /// The topmost is the last.
    pub steps: Vec<Step>,
}

pub(super) struct Pricer<'a> {
    pub cx: &'a Cx,
    pub preview: &'a Preview,
    /// Each is taken out when it is met, as two may be the same plan.
    pub relations: Vec<Option<Plan>>,
}

impl Pricer<'_> {
    /// `plan` has the traits that are asked of it.
    pub fn price(mut self, plan: Plan) -> Option<Priced> {
        let (mut lines, mut steps) = (Vec::new(), Vec::new());
        Some(Priced {
            order: self.visit(plan, true, 0, &mut lines, &mut steps)?,
            cost: self.cost(plan)?,
            lines,
            steps,
        })
    }

    fn cost(&self, plan: Plan) -> Option<f64> {
        Some(self.preview.cost(self.cx, plan)?.value())
    }

    /// The operators that implement the top of `plan`, enforcers first.
    fn implementation(&self, plan: Plan) -> Option<Vec<Plan>> {
        let (cx, mut nodes, mut asked) = (self.cx, Vec::new(), plan);
        loop {
            let node = self
                .preview
                .implementation(cx, asked)
                .filter(|node| !nodes.contains(node))?;
            nodes.push(node);
            match cx.original(node).inputs() {
                &[input] if input.bare() == plan.bare() => asked = input,
                _ => return Some(nodes),
            }
        }
    }

    /// Returns the order of `plan`. One that is not read is probed by the join above it.
    fn visit(
        &mut self,
        plan: Plan,
        is_read: bool,
        depth: usize,
        lines: &mut Vec<(Line, Plan)>,
        steps: &mut Vec<Step>,
    ) -> Option<Order> {
        let cx = self.cx;
        let (nodes, cost) = (
            self.implementation(plan)?,
            self.cost(plan).filter(|_| is_read),
        );
        let (&node, enforcers) = nodes.split_last()?;
        let relation = self
            .relations
            .iter()
            .position(|&own| own == Some(plan.bare()));
        let mut label = cx.describe(node);
        if relation.is_some() && !cx.original(plan).inputs().is_empty() {
            label = format!("{}: {label}", table_names(cx, plan).join(", "));
        }
        if !is_read {
            label = format!("probes of {}", table_names(cx, plan).join(", "));
        }
        for &enforcer in enforcers.iter().rev() {
            label += &format!(", then {}", cx.describe(enforcer));
        }
        lines.push((Line::new(cx, plan.bare(), label, depth, cost), plan.bare()));
        if let Some(relation) = relation {
            self.relations[relation] = None;
            return Some(Order::Relation(relation));
        }
        let (mut sides, mut own) = (Vec::new(), cost?);
        // Of relations that are the same plan, the first is on the side whose rows are kept.
        let is_turned = cx
            .get::<Join>(plan)
            .is_some_and(|join| join.kind == JoinKind::Right);
        let (mut inputs, mut below) = (cx.original(plan).inputs().to_vec(), Vec::new());
        if is_turned {
            inputs.reverse();
        }
        for input in inputs {
            let (read, mut own_lines) = (self.preview.as_read_by(cx, node, input), Vec::new());
            let edge = read.unwrap_or(input.requiring(plan.request().convention(cx)));
            let order =
                cx.descend(|| self.visit(edge, read.is_some(), depth + 1, &mut own_lines, steps))?;
            if matches!(order, Order::Pair(_)) {
                own -= self.cost(edge)?;
            }
            let at = if is_turned { 0 } else { sides.len() };
            sides.insert(at, (order, cx.ask(input, RowCount)));
            below.insert(at, own_lines);
        }
        lines.extend(below.into_iter().flatten());
        if cx.get::<Join>(plan).is_none() {
            // A filter that waited for an outer join.
            steps.last_mut()?.cost += own;
            return Some(sides.pop()?.0);
        }
        let sides: [_; 2] = sides.try_into().ok()?;
        let order = Order::pair(sides[0].0.clone(), sides[1].0.clone());
        steps.push(Step {
            method: cx.original(node).class().name().to_owned(),
            sides,
            rows: cx.ask(plan, RowCount),
            cost: own,
        });
        Some(order)
    }
}

fn in_rows(rows: f64) -> String {
    match amount(rows) {
        one if one == "1" => "1 row".to_owned(),
        count => format!("{count} rows"),
    }
}

impl Step {
    fn inputs(&self) -> [Vec<usize>; 2] {
        self.sides.each_ref().map(|(order, _)| {
            let mut relations = order.relations();
            relations.sort_unstable();
            relations
        })
    }

    fn describe(&self, names: &[String]) -> String {
        let [left, right] = self.sides.each_ref().map(|(order, rows)| {
            let mut own: Vec<_> = order
                .relations()
                .into_iter()
                .map(|at| &*names[at])
                .collect();
            if own.len() > 4 {
                return format!("{} tables ({})", own.len(), in_rows(*rows));
            }
            own.sort_unstable();
            format!("{} ({})", own.join("+"), in_rows(*rows))
        });
        format!(
            "a {} of {left} with {right}, which gives {} and costs {}",
            self.method,
            in_rows(self.rows),
            amount(self.cost)
        )
    }
}

impl Priced {
    /// The dearest of its joins that `other` lacks.
    fn dearest_beside(&self, other: &Self) -> Option<&Step> {
        let theirs: Vec<_> = other.steps.iter().map(Step::inputs).collect();
        let own = self
            .steps
            .iter()
            .filter(|step| !theirs.contains(&step.inputs()));
        own.max_by(|a, b| a.cost.total_cmp(&b.cost))
    }

    /// What sets it apart from the chosen order.
    pub fn reason(&self, chosen: &Self, names: &[String]) -> String {
        let (Some(own), Some(theirs)) = (self.dearest_beside(chosen), chosen.dearest_beside(self))
        else {
            return "This is the chosen order.".to_owned();
        };
        let start = match self.order == chosen.order {
            true => "It has the same joins, but turns one round:",
            false => "Of the joins that differ, its dearest is",
        };
        let rows = |priced: &Self| {
            priced
                .steps
                .iter()
                .rev()
                .skip(1)
                .map(|step| step.rows)
                .sum::<f64>()
        };
        let between = match rows(self) > 1.1 * rows(chosen) {
            true => format!(
                " In all, {} rows pass between its joins, against {}.",
                amount(rows(self)),
                amount(rows(chosen))
            ),
            false => String::new(),
        };
        format!(
            "{start} {}. The chosen order's is {}.{between}",
            own.describe(names),
            theirs.describe(names)
        )
    }
}
