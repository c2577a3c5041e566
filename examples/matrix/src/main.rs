//! Simplifies a matrix expression with Hep, and orders its products with Volcano. It uses nothing
//! of the relational algebra.

mod factor;

use planner_runtime::{Cost, Cx, Error, Metadata, OwnCost, Plan, Planner, Providers, Traits};

use factor::Factor;

rule_macros::include_rules!("matrix.rules");

/// Rows and columns.
type Shape = (u32, u32);

fn product(_: &Cx, a: &i64, b: &i64) -> Option<i64> {
    a.checked_mul(*b)
}

/// A metadata kind: the shape of a plan's result.
#[derive(Clone, PartialEq, Eq, Hash)]
struct ShapeOf;

impl Metadata for ShapeOf {
    type Answer = Shape;

    fn fallback(&self, _: &Cx, _: Plan) -> Shape {
        (1, 1)
    }
}

fn shapes(providers: &mut Providers) {
    providers
        .on::<ShapeOf, Input>(|_, input, _| input.shape)
        .on::<ShapeOf, Scale>(|cx, scale, _| cx.ask(scale.input(0), ShapeOf))
        .on::<ShapeOf, Product>(|cx, product, _| {
            (
                cx.ask(product.input(0), ShapeOf).0,
                cx.ask(product.input(1), ShapeOf).1,
            )
        })
        .on::<ShapeOf, Transpose>(|cx, transpose, _| {
            let (rows, columns) = cx.ask(transpose.input(0), ShapeOf);
            (columns, rows)
        });
}

/// The cost model: one for each number that is multiplied or moved.
fn operations(providers: &mut Providers) {
    fn cells(cx: &Cx, plan: Plan) -> f64 {
        let (rows, columns) = cx.ask(plan, ShapeOf);
        f64::from(rows) * f64::from(columns)
    }
    providers
        .on_any::<OwnCost>(|cx, node, _| Cost::new(cells(cx, node.plan())))
        .on::<OwnCost, Load>(|_, _, _| Cost::ZERO)
        .on::<OwnCost, Multiply>(|cx, node, _| {
            Cost::new(cells(cx, node.plan()) * f64::from(cx.ask(node.input(0), ShapeOf).1))
        });
}

fn formula(cx: &Cx, plan: Plan) -> String {
    let inputs: Vec<String> = cx
        .original(plan)
        .inputs()
        .iter()
        .map(|&input| formula(cx, input))
        .collect();
    match (cx.get::<Input>(plan), cx.get::<Scale>(plan), &inputs[..]) {
        (Some(input), ..) => input.name.to_string(),
        (_, Some(scale), _) => format!("{} {}", scale.factor, inputs[0]),
        (.., [transposed]) => format!("{transposed}'"),
        _ => format!("({})", inputs.join(" ")),
    }
}

/// `A B C ...` from left to right, where neighbours share a dimension.
fn chain(cx: &Cx, dimensions: &[u32]) -> Plan {
    let inputs = ('A'..)
        .zip(dimensions.windows(2))
        .map(|(name, pair)| cx.add(Input::new(name, (pair[0], pair[1])), []));
    inputs
        .reduce(|left, right| cx.add(Product::new(), [left, right]))
        .expect("a chain has two dimensions or more")
}

/// The formula as it is written, the best formula, and its cost.
fn optimize(build: impl FnOnce(&Cx) -> Plan) -> Result<(String, String, f64), Error> {
    let planner = Planner::builder(&OPTIMIZE)
        .provider(shapes)
        .provider(operations)
        .build()?;
    let mut cx = planner.context();
    let (plan, dense) = (build(&cx), Traits::of::<Dense>(&cx, &()));
    let best = planner.run(&mut cx, plan, dense)?;
    Ok((
        formula(&cx, plan),
        formula(&cx, best.plan()),
        best.cost(&cx).value(),
    ))
}

fn example(cx: &Cx) -> Plan {
    let scale = |factor, plan| cx.add(Scale::new(factor), [plan]);
    let transpose = |plan| cx.add(Transpose::new(), [plan]);
    let square = scale(
        Factor::Constant(2),
        transpose(transpose(chain(cx, &[1000, 10, 1000]))),
    );
    let vector = cx.add(Input::new('v', (1000, 1)), []);
    scale(
        Factor::Parameter('k'),
        cx.add(Product::new(), [square, scale(Factor::Constant(3), vector)]),
    )
}

fn main() -> Result<(), Error> {
    let (before, after, cost) = optimize(example)?;
    println!("before: {before}\nafter:  {after}\n{cost} operations");
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_example_is_simplified_and_reordered() {
        let (before, after, cost) = optimize(example).unwrap();
        assert_eq!(
            (&*before, &*after, cost),
            ("k (2 (A B)'' 3 v)", "k*6 (A (B v))", 21_000.0)
        );
    }

    /// The textbook recurrence.
    fn fewest_multiplications(dimensions: &[u32]) -> u32 {
        let last = dimensions.len() - 1;
        let split = |at: usize| {
            fewest_multiplications(&dimensions[..=at])
                + fewest_multiplications(&dimensions[at..])
                + dimensions[0] * dimensions[at] * dimensions[last]
        };
        (1..last).map(split).min().unwrap_or(0)
    }

    #[test]
    fn every_chain_gets_its_best_order() {
        let dimensions = [30, 35, 15, 5, 10, 20, 25, 2, 90, 7];
        for chain_of in (2..=dimensions.len()).flat_map(|length| dimensions.windows(length)) {
            let (_, _, cost) = optimize(|cx| chain(cx, chain_of)).unwrap();
            assert_eq!(
                cost,
                f64::from(fewest_multiplications(chain_of)),
                "{chain_of:?}"
            );
        }
    }
}
