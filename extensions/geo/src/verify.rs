//! Plans on which the spatial rules fire.

use ruleplan_engine::Executor;
use ruleplan_verify::{Generator, Verifier};
use rules::algebra::{Filter, Join, JoinKind};
use rules::scalar::{CompareOp, DataType, Expr, Functions, check};
use rules::{ColumnId, columns};

struct Conditions(Functions);

impl Conditions {
    fn call(&self, name: &str, args: Vec<Expr>) -> Option<Expr> {
        self.0.call(name, args).ok()
    }

    fn number(&self, g: &mut Generator<'_>, scope: &[ColumnId]) -> Option<Expr> {
        let all = scope.iter().map(|id| columns(g.cx()).expr(*id));
        let numbers: Vec<_> = all.filter(|own| own.data_type().is_numeric()).collect();
        match g.below(16) {
            0..11 if !numbers.is_empty() => g.choose(&numbers),
            15 => check::arithmetic(
                rules::scalar::ArithmeticOp::Multiply,
                self.call("random", vec![])?,
                Expr::literal(3.0),
            )
            .ok(),
            _ => Some(Expr::literal(g.below(4) as i64)),
        }
    }

    fn geometry(&self, g: &mut Generator<'_>, scope: &[ColumnId]) -> Option<Expr> {
        let [x, y] = [self.number(g, scope)?, self.number(g, scope)?];
        match g.below(8) {
            0..5 => self.call("st_point", vec![x, y]),
            5 | 6 => self.call(
                "st_makeenvelope",
                vec![Expr::literal(-3), Expr::literal(-3), x, y],
            ),
            _ => self.call("st_geomfromtext", vec![Expr::literal("POINT EMPTY")]),
        }
    }

    fn between(&self, g: &mut Generator<'_>, mut sides: [&[ColumnId]; 2]) -> Option<Expr> {
        sides.swap(0, g.below(2));
        let mut args = vec![self.geometry(g, sides[0])?, self.geometry(g, sides[1])?];
        let side = g.choose(&sides)?;
        let limit = self.number(g, side)?;
        let names = [
            "st_distance",
            "st_distance",
            "st_dwithin",
            "st_intersects",
            "&&",
            "st_disjoint",
            "st_distancesphere",
        ];
        let name = g.choose(&names)?;
        args.extend((name == "st_dwithin").then(|| limit.clone()));
        let call = self.call(name, args)?;
        if call.data_type() == DataType::Boolean {
            return Some(call);
        }
        let op = g.choose(&[
            CompareOp::Lt,
            CompareOp::LtEq,
            CompareOp::Gt,
            CompareOp::GtEq,
        ])?;
        match g.one_in(2) {
            true => check::compare(op, limit, call).ok(),
            false => check::compare(op, call, limit).ok(),
        }
    }
}

/// A verifier for the [spatial rules](crate::spatial::RULES), whose filters and joins relate geometries.
pub fn verifier() -> Verifier {
    use JoinKind::{Anti, Full, Inner, Left, Right, Semi, Single};
    let [in_filters, in_joins] = [(); 2].map(|()| Conditions(crate::functions()));
    Verifier::new()
        .with_planner(|| crate::extend_planner(rules::planner()))
        .with_executor(crate::extend_executor(Executor::new()))
        .with_generator::<Filter>(move |g| {
            let input = g.input(0)?;
            let scope = g.outputs(input);
            let other = if g.one_in(4) { &scope[..] } else { &[] };
            let near = in_filters.between(g, [&scope, other])?;
            Some(g.cx().add(Filter::new(near.into()), [input]))
        })
        .with_generator::<Join>(move |g| {
            let inputs = [g.input(0)?, g.input(1)?];
            let [left, right] = inputs.map(|input| g.outputs(input));
            left.iter().all(|id| !right.contains(id)).then_some(())?;
            let mut on = rules::scalar::Conjuncts::from(in_joins.between(g, [&left, &right])?);
            if g.one_in(3) {
                on = g.join_condition(&left, &right).and(&on);
            }
            let kind = g.choose(&[Inner, Left, Right, Full, Semi, Anti, Single])?;
            Some(g.cx().add(Join::new(kind, on), inputs))
        })
}
