//! The joins that get right rows anew for each left row: correlated ones, and lookups.

use planner_runtime::{AnyNode, Node, Plan};
use rules::algebra::{Apply, Join, JoinKind, MarkApply, OutputColumns};
use rules::lookup::LookupJoin;

use super::lookup::Lookup;
use super::pairing::{Output, Pairing, Spec};
use super::stream::flatten;
use super::{Execution, Executor, Stream};
use crate::error::{Error, Result};

pub(super) fn register(executor: Executor) -> Executor {
    executor
        .with_operator::<LookupJoin>(lookup_join)
        .with_operator::<Apply>(|execution, node| {
            apply(execution, node.erased(), Spec::join(node.kind, &node.on))
        })
        .with_operator::<MarkApply>(|execution, node| {
            apply(
                execution,
                node.erased(),
                Spec::mark(node.mark, &node.on, &node.test),
            )
        })
}

fn apply<'a>(execution: &Execution<'a>, node: AnyNode<'a>, spec: Spec) -> Result<Stream<'a>> {
    if matches!(spec.output, Output::Rows(JoinKind::Right | JoinKind::Full)) {
        return Err(Error::Unsupported("Apply, as a right or full join"));
    }
    let (left, right): (Stream<'a>, Plan) = (execution.open(node.inputs()[0])?, node.inputs()[1]);
    let layouts = [
        left.layout().clone(),
        execution.cx.ask(right, OutputColumns).iter().collect(),
    ];
    let pairing = Pairing::new(execution, &spec, layouts.each_ref())?;
    let (layout, execution) = (pairing.layout.clone(), execution.clone());
    let batches = left.map(move |left| {
        let left = left?;
        let inner = execution.with_outer_row(layouts[0].clone(), left.clone());
        let rows = inner.open_as(right, &layouts[1])?;
        let rows = execution.held().collect(rows)?;
        Ok(pairing.pair_with_all(left, &rows)?.into_iter().map(Ok))
    });
    Ok(Stream::new(layout, flatten(batches)))
}

fn lookup_join<'a>(execution: &Execution<'a>, node: Node<'a, LookupJoin>) -> Result<Stream<'a>> {
    let join = node.erased().get::<Join>();
    let join = join
        .filter(|join| !matches!(join.kind, JoinKind::Right | JoinKind::Full))
        .ok_or(Error::Unsupported("LookupJoin, as a right or full join"))?;
    let left = execution.open(join.input(0))?;
    let mut lookup = Lookup::new(execution, join, left.layout())?;
    let spec = Spec::join(join.kind, &join.on);
    let pairing = Pairing::new(execution, &spec, [left.layout(), &lookup.layout])?;
    let layout = pairing.layout.clone();
    let batches = left.map(move |left| {
        let left = left?;
        let rows = lookup.fetch(&left)?;
        Ok(pairing.pair_with_all(left, &rows)?.into_iter().map(Ok))
    });
    Ok(Stream::new(layout, flatten(batches)))
}
