//! Joining in polynomial time: the smallest result first (Fegaras, 1998), then an exact search
//! around each join of that tree.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::JoinGraph;
use super::ids::EntryId;
use super::table::Table;

/// The subtrees that are searched exactly at a time, which takes up to 3^8 / 2 pairs.
const WINDOW: usize = 8;
const MAX_ROUNDS: usize = 4;
/// No further round starts once this many pairs have been tried.
const MAX_PAIRS: u64 = 200_000;
/// The joins of this many parts are estimated even in a hurry, as that takes next to no time.
const QUICK_PARTS: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Pairs {
    Connected,
    Any,
}

/// A plan for each connected component.
pub(super) fn connect<G: JoinGraph<WORDS>, const WORDS: usize>(
    table: &mut Table<'_, G, WORDS>,
) -> Vec<EntryId> {
    let relations = (0..table.graph.relations() as EntryId).collect();
    let components = join_smallest_first(table, relations, Pairs::Connected);
    let limit = table.pair_count() + MAX_PAIRS;
    for &component in &components {
        for _ in 0..MAX_ROUNDS {
            let before = table.cost(component);
            improve(table, component);
            if table.cost(component) == before || table.pair_count() > limit {
                break;
            }
        }
    }
    components
}

/// The plan that crosses all `components`.
pub(super) fn cross<G: JoinGraph<WORDS>, const WORDS: usize>(
    table: &mut Table<'_, G, WORDS>,
    components: Vec<EntryId>,
) -> EntryId {
    let exact =
        (components.len() <= WINDOW).then(|| join_every_way(table, &components, Pairs::Any));
    exact
        .flatten()
        .unwrap_or_else(|| join_smallest_first(table, components, Pairs::Any)[0])
}

fn is_allowed<G: JoinGraph<WORDS>, const WORDS: usize>(
    table: &Table<'_, G, WORDS>,
    a: EntryId,
    b: EntryId,
    pairs: Pairs,
) -> bool {
    (pairs == Pairs::Any || table.are_connected(a, b))
        && table.graph.can_join(table.subplan(a), table.subplan(b))
}

/// Joins `parts` until no two can be joined, and returns what is left.
fn join_smallest_first<G: JoinGraph<WORDS>, const WORDS: usize>(
    table: &mut Table<'_, G, WORDS>,
    mut waiting: Vec<EntryId>,
    pairs: Pairs,
) -> Vec<EntryId> {
    let mut parts: Vec<Option<EntryId>> = Vec::new();
    let (mut candidates, mut live) = (BinaryHeap::new(), waiting.len());
    loop {
        for new in waiting.drain(..) {
            let mut is_hurried = false;
            for (position, old) in parts.iter().enumerate().rev() {
                if let Some(old) = old.filter(|&old| is_allowed(table, old, new, pairs)) {
                    is_hurried =
                        is_hurried || (parts.len() > QUICK_PARTS && table.graph.should_hurry());
                    let estimate = || {
                        table
                            .graph
                            .estimate_union(table.subplan(old), table.subplan(new))
                    };
                    let rows = if is_hurried {
                        f64::INFINITY
                    } else {
                        table.graph.rows(&estimate())
                    };
                    // Row counts are ordered like their bits.
                    candidates.push(Reverse((rows.to_bits(), position, parts.len())));
                }
            }
            parts.push(Some(new));
        }
        let Some(Reverse((_, a, b))) = candidates.pop() else {
            return parts.into_iter().flatten().collect();
        };
        if let Some(joined) = parts[a].zip(parts[b]).and_then(|(a, b)| table.join(a, b)) {
            (parts[a], parts[b]) = (None, None);
            waiting.push(joined);
            // Around a hub, each join outdates as many candidates as it brings.
            if candidates.len() > 2 * live {
                candidates.retain(|&Reverse((_, a, b))| parts[a].and(parts[b]).is_some());
                live = candidates.len().max(parts.len());
            }
        }
    }
}

/// Searches the top of every subtree again, from the leaves up.
fn improve<G: JoinGraph<WORDS>, const WORDS: usize>(
    table: &mut Table<'_, G, WORDS>,
    root: EntryId,
) {
    let mut joins = vec![root];
    let mut next = 0;
    while let Some(&join) = joins.get(next) {
        joins.extend(table.inputs(join).into_iter().flatten());
        next += 1;
    }
    for &top in joins.iter().rev() {
        if table.graph.should_hurry() {
            return;
        }
        let mut window = vec![top];
        while window.len() < WINDOW {
            let splittable = window
                .iter()
                .enumerate()
                .filter_map(|(at, &part)| Some((at, part, table.inputs(part)?)));
            let Some((at, _, [left, right])) =
                splittable.max_by_key(|&(_, part, _)| table.cost(part))
            else {
                break;
            };
            window[at] = left;
            window.push(right);
        }
        join_every_way(table, &window, Pairs::Connected);
    }
}

/// Tries every tree over a few `parts`, and returns their union if there is a plan for it.
fn join_every_way<G: JoinGraph<WORDS>, const WORDS: usize>(
    table: &mut Table<'_, G, WORDS>,
    parts: &[EntryId],
    pairs: Pairs,
) -> Option<EntryId> {
    let mut unions = vec![None; 1 << parts.len()];
    for (at, &part) in parts.iter().enumerate() {
        unions[1 << at] = Some(part);
    }
    for both in 1..unions.len() {
        let others = both & (both - 1);
        let mut right = others;
        while right != 0 {
            if let Some((a, b)) = unions[both ^ right]
                .zip(unions[right])
                .filter(|&(a, b)| is_allowed(table, a, b, pairs))
            {
                unions[both] = table.join(a, b);
            }
            right = (right - 1) & others;
        }
    }
    unions.pop()?
}
