//! Meeting requests for traits without a search.

use rustc_hash::FxHashMap;

use crate::index::RuleIndex;
use crate::run::Run;
use crate::{AnyNode, Cx, Error, Event, Plan, Traits};

/// Puts enforcers wherever a physical plan lacks what is asked of it, at most `limit` times.
pub(super) fn convert(
    cx: &Cx,
    run: &mut Run<'_>,
    index: &RuleIndex,
    root: Plan,
    limit: usize,
) -> Result<Plan, Error> {
    let mut converter = Converter {
        cx,
        run,
        index,
        remaining: limit,
        pending: Vec::new(),
    };
    let mut converted: FxHashMap<Plan, Plan> = FxHashMap::default();
    let mut edge = |converted: &FxHashMap<Plan, Plan>, input: Plan| {
        let input = converted
            .get(&input.bare())
            .map_or(input, |new| new.requiring(input.request()));
        converter.satisfy_edge(input)
    };
    let mut rebuilt = Vec::new();
    for node in cx.post_order(root) {
        let inputs: Result<Vec<_>, _> = node
            .inputs()
            .iter()
            .map(|&input| edge(&converted, input))
            .collect();
        let after = node.with_inputs(inputs?);
        converted.insert(node.plan(), after);
        rebuilt.push((node.plan(), after));
    }
    let plan = edge(&converted, root)?.bare();
    for (before, after) in rebuilt {
        run.rebuilt(cx, before, after);
    }
    Ok(plan)
}

struct Converter<'a, 'run> {
    cx: &'a Cx,
    run: &'a mut Run<'run>,
    index: &'a RuleIndex,
    remaining: usize,
    /// The requests that the current chain of enforcers is trying to meet.
    pending: Vec<Plan>,
}

impl Converter<'_, '_> {
    fn satisfy_edge(&mut self, input: Plan) -> Result<Plan, Error> {
        if self.remaining == 0 {
            return Ok(input);
        }
        let output = self.satisfy(input)?.unwrap_or(input);
        if output != input {
            self.remaining -= 1;
            self.run.emit(self.cx, || Event::NodeAdded {
                node: output.bare(),
                set: input.bare(),
            });
        }
        Ok(output)
    }

    /// `input` under the first chain of enforcers that meets its request.
    fn satisfy(&mut self, input: Plan) -> Result<Option<Plan>, Error> {
        let (cx, required) = (self.cx, input.request().forced());
        let delivered = cx.delivered(input);
        if delivered.satisfies(cx, required, input) {
            return Ok(Some(input));
        }
        if delivered == Traits::NONE || self.pending.contains(&input) {
            return Ok(None);
        }
        self.pending.push(input);
        let found = self.first_chain(input, required);
        self.pending.pop();
        found
    }

    fn first_chain(&mut self, input: Plan, required: Traits) -> Result<Option<Plan>, Error> {
        let cx = self.cx;
        let delivered = cx.delivered(input);
        // An enforcer may destroy a trait that is there, so those are tried too, but last.
        let mut items = required.items(cx).to_vec();
        items.sort_by_key(|&item| delivered.meets(cx, item, input));
        for item in items {
            for enforcer in self.run.enforce(cx, self.index, input, required, item)? {
                let node = cx.original(enforcer);
                let inputs: Result<Option<Vec<_>>, _> = node
                    .inputs()
                    .iter()
                    .map(|&below| cx.descend(|| self.satisfy(below)))
                    .collect();
                if let Some(inputs) = inputs? {
                    return Ok(Some(node.with_inputs(inputs).requiring(required)));
                }
            }
        }
        Ok(None)
    }
}

/// Fails at the deepest input that lacks what is asked of it; such a plan would give wrong rows.
pub(crate) fn check_requests(cx: &Cx, root: Plan) -> Result<(), Error> {
    let nodes = cx.post_order(root);
    let mut edges = nodes
        .iter()
        .flat_map(AnyNode::inputs)
        .copied()
        .chain([root]);
    match edges.find(|&edge| !cx.delivered(edge).satisfies(cx, edge.request(), edge)) {
        Some(edge) => Err(Error::NoPlan {
            operator: cx.describe(edge),
            missing: edge.request().describe(cx),
        }),
        None => Ok(()),
    }
}
