//! The operators that run on a server, and the helpers of their rules.

use planner_runtime::{Cx, Delivers, Describe, Node, Plan, Providers, Traits};
use ruleplan_engine::pushdown::register_pass_through;
use rules::ColumnSet;
use rules::algebra::{Collation, Join, JoinKind, OutputColumns, Projection, SortOrder};
use rules::physical::JoinKey;
use rules::properties::Effects;
use rules::scalar::Conjuncts;

use crate::exact::can_fail;
use crate::server::Server;
use crate::{lookup, statement};

rule_macros::include_rules!("postgres.rules");

mod on_server {
    ruleplan_engine::pushdown_guards!(super::Server);
}

pub(crate) fn providers(providers: &mut Providers) {
    providers
        .on::<Delivers, PostgresSort>(|cx, sort, _| Traits::of::<Collation>(cx, &sort.order))
        .on::<Delivers, PostgresLimit>(|cx, limit, _| Traits::of::<Collation>(cx, &limit.order))
        .on::<Describe, FromPostgres>(|cx, converter, ask| {
            match statement::shown(cx, &converter.server, converter.input(0)) {
                Ok(sql) => format!("FromPostgres {}: {sql}", converter.server),
                Err(_) => ask.delegate(),
            }
        })
        .on::<Describe, PostgresLookupJoin>(|cx, join, ask| {
            match statement::shown(cx, &join.server, join.input(1)) {
                Ok(sql) => format!(
                    "{}, by batches of keys from {}: {sql}",
                    ask.delegate(),
                    join.server
                ),
                Err(_) => ask.delegate(),
            }
        });
    register_pass_through::<PostgresSort>(providers);
    register_pass_through::<FromPostgres>(providers);
}

fn is_never_failing(_: &Cx, on: &Conjuncts) -> bool {
    !on.iter().any(can_fail)
}

/// The server needs a key for a full join. And a condition that may fail is guarded there, so it is no
/// key. Nor is `IS NOT DISTINCT FROM`. Without another, the server would compare every pair.
fn keeps_its_keys(cx: &Cx, join: &Node<'_, Join>) -> bool {
    let [left, right] = [0, 1].map(|side| cx.ask(join.input(side), OutputColumns));
    let mut safe = join.on.iter().filter(|own| !own.may_fail());
    let has_key =
        safe.any(|own| JoinKey::of(own, &left, &right).is_some_and(|key| !key.nulls_match));
    let needs_no_key = || {
        join.on
            .iter()
            .all(|own| JoinKey::of(own, &left, &right).is_none())
    };
    match join.kind {
        JoinKind::Full => has_key && is_never_failing(cx, &join.on),
        _ => has_key || needs_no_key(),
    }
}

/// The right input runs once for each batch, so it must give the same rows each time.
fn can_look_up(cx: &Cx, on: &Conjuncts, left: &Plan, right: &Plan) -> Option<Server> {
    let server = on_server::below(cx, right)?;
    let has_keys = !lookup::keys(cx, &server, on, [*left, *right]).is_empty();
    (has_keys && cx.ask(*right, Effects).is_repeatable()).then_some(server)
}

/// The right columns, if the join only equates them with what is on a server that lacks the right input.
fn keys_for_left_server(cx: &Cx, on: &Conjuncts, left: &Plan, right: &Plan) -> Option<ColumnSet> {
    let server = can_look_up(cx, on, right, left)?;
    let [own, other] = [left, right].map(|side| cx.ask(*side, OutputColumns));
    if on_server::below(cx, right) == Some(server)
        || own.intersects(&other)
        || on.may_fail()
        || on.is_volatile()
    {
        return None;
    }
    on.iter()
        .map(|key| JoinKey::of(key, &own, &other)?.right.as_column())
        .collect()
}

fn all_columns(cx: &Cx, plan: &Plan) -> Projection {
    cx.ask(*plan, OutputColumns)
        .iter()
        .map(|id| rules::columns(cx).kept(id))
        .collect()
}

fn from_the_right(_: &Cx, kind: &JoinKind) -> JoinKind {
    match kind {
        JoinKind::Right => JoinKind::Left,
        same => *same,
    }
}
