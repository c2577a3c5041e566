//! Moves conditions into recursions, and prunes their columns.

use planner_runtime::{Cx, Metadata, Node, Plan, Providers, Scope};
use rustc_hash::FxHashMap;

use super::prune::pruned_to;
use super::vocabulary::*;
use crate::algebra::generating::{reads_round, working_tables};
use crate::algebra::{Narrowed, RecursiveUnion, WorkingTable};
use crate::estimate::{RowCount, WORKING_ROWS_PER_SEED_ROW};
use crate::properties::carried_columns;
use crate::{ColumnId, ColumnSet};

rule_macros::include_rules!("recursion.rules");

/// `step` with working tables that expect the rows which `seed` suggests, unless they do already.
fn with_expected_rows(cx: &Cx, step: &Plan, round: &ColumnId, seed: &Plan) -> Option<Plan> {
    let rows = (WORKING_ROWS_PER_SEED_ROW * cx.ask(*seed, RowCount)).ceil() as u64;
    let sized = resized(cx, *step, *round, rows, &mut FxHashMap::default());
    (sized != *step).then_some(sized)
}

fn resized(
    cx: &Cx,
    plan: Plan,
    round: ColumnId,
    rows: u64,
    done: &mut FxHashMap<Plan, Plan>,
) -> Plan {
    if !reads_round(cx, plan, round) {
        return plan;
    }
    if let Some(&sized) = done.get(&plan) {
        return sized;
    }
    let node = cx.original(plan);
    let sized = match node.get::<WorkingTable>() {
        Some(working) => working.rebuild([], |own| own.expected_rows = Some(rows)),
        None => {
            let below = |&input: &Plan| cx.descend(|| resized(cx, input, round, rows, done));
            node.with_inputs(node.inputs().iter().map(below).collect::<Vec<_>>())
        }
    };
    let sized = sized.requiring(plan.request());
    done.insert(plan, sized);
    sized
}

/// UNION compares whole rows, so only UNION ALL can lose a column.
pub(crate) fn narrow_recursions(providers: &mut Providers) {
    providers.on::<Narrowed, RecursiveUnion>(|cx, union, ask| {
        if !union.all || union.columns.len() == ask.0.len() {
            return union.plan();
        }
        let needed = cx.ask(union.plan(), Feeding(ask.0.clone()));
        let columns = union.columns.iter().copied();
        let columns = columns.filter(|&id| needed.contains(id)).collect();
        union.rebuild(union.inputs().iter().copied(), |own| own.columns = columns)
    });
}

/// These columns of a recursion, and those that they need in any number of rounds. The answer is
/// cached, or each recursion inside another would double the work.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Feeding(ColumnSet);

impl Metadata for Feeding {
    type Answer = ColumnSet;
    const SCOPE: Scope = Scope::Node;

    fn fallback(&self, cx: &Cx, plan: Plan) -> ColumnSet {
        let mut needed = self.0.clone();
        while let Some(union) = cx.get::<RecursiveUnion>(plan) {
            let read = read_from_last_round(cx, union, &needed);
            if read.is_subset(&needed) {
                break;
            }
            needed.union_with(&read);
        }
        needed
    }
}

fn read_from_last_round(cx: &Cx, union: Node<'_, RecursiveUnion>, made: &ColumnSet) -> ColumnSet {
    let tables = working_tables(cx, pruned_to(cx, union.input(1), made), union.round);
    let copies = tables.iter().flat_map(|working| working.columns.iter());
    copies.map(|(_, source)| *source).collect()
}
