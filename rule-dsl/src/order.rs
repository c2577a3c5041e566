//! Depth-first order of a graph, and its cycles, without recursion.

/// Returns the vertices, each after those that it has edges to, and cycles that share no vertex.
/// If the graph has a cycle, at least one is returned.
pub(crate) fn dependency_order(edges: &[Vec<usize>]) -> (Vec<usize>, Vec<Vec<usize>>) {
    #[derive(Clone, Copy, PartialEq)]
    enum State {
        New,
        OnPath { depth: usize },
        Done,
    }
    let mut states = vec![State::New; edges.len()];
    let (mut order, mut cycles) = (Vec::new(), Vec::new());
    for start in 0..edges.len() {
        if states[start] != State::New {
            continue;
        }
        states[start] = State::OnPath { depth: 0 };
        // Each entry: a vertex, its unvisited edges, and the least depth where a new cycle may begin.
        let mut path = vec![(start, edges[start].iter(), 0)];
        while let Some((vertex, targets, free_from)) = path.last_mut() {
            let (vertex, free_from) = (*vertex, *free_from);
            match targets.next().map(|&target| (target, states[target])) {
                None => {
                    states[vertex] = State::Done;
                    order.push(vertex);
                    path.pop();
                }
                Some((target, State::New)) => {
                    states[target] = State::OnPath { depth: path.len() };
                    path.push((target, edges[target].iter(), free_from));
                }
                Some((_, State::OnPath { depth })) if depth >= free_from => {
                    cycles.push(path[depth..].iter().map(|entry| entry.0).collect());
                    path.iter_mut()
                        .enumerate()
                        .skip(depth)
                        .for_each(|(at, entry)| entry.2 = at + 1);
                }
                Some(_) => {}
            }
        }
    }
    (order, cycles)
}
