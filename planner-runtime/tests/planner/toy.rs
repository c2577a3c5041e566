//! The helpers and metadata of `toy.rules`, all driven by a test's [`Script`].

use std::cell::RefCell;

use planner_runtime::{
    AnyNode, Cost, Cx, Delivers, Describe, Metadata, OwnCost, Plan, Providers, TraitValue, Traits,
};

rule_macros::include_rules!("toy.rules");

/// A sort order, one letter a key.
#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Keys(pub &'static str);

impl TraitValue for Keys {
    fn satisfies(&self, required: &Self, _: &Cx, _: Plan) -> bool {
        self.0.starts_with(required.0)
    }

    fn is_trivial(&self) -> bool {
        self.0.is_empty()
    }

    fn describe(&self, _: &Cx) -> String {
        self.0.to_owned()
    }
}

impl Keys {
    fn text(&self) -> String {
        self.0.to_owned()
    }
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Partitioning(pub u8);

impl TraitValue for Partitioning {}

pub type Price = Box<dyn Fn(&Cx, AnyNode<'_>) -> Cost>;

/// What the rules of one test do.
#[derive(Default)]
pub struct Script {
    /// A node of this name equals this plan, in which `$0` and `$1` are its inputs.
    pub equal: Vec<(&'static str, &'static str)>,
    /// The same, for the rule that prunes.
    pub replace: Vec<(&'static str, &'static str)>,
    /// The orders in which a leaf can also be read.
    pub orders: Vec<(&'static str, &'static str)>,
    /// The orders that a merging pair of this name needs on its left and right.
    pub merges: Vec<(&'static str, &'static str, &'static str)>,
    /// Own costs by label; other operators cost 1.
    pub costs: Vec<(&'static str, Cost)>,
    pub price: Option<Price>,
    pub seen: RefCell<Vec<String>>,
}

pub fn script(cx: &Cx) -> &Script {
    cx.context_or_default()
}

/// Reads `F(J(a, b))` or `[a, b, c]`.
pub fn parse(cx: &Cx, text: &str, holes: &[Plan]) -> Plan {
    let mut open: Vec<(String, Vec<Plan>)> = vec![Default::default()];
    let mut name = String::new();
    for letter in text.chars().chain([',']).filter(|letter| *letter != ' ') {
        if !"()[],".contains(letter) {
            name.push(letter);
        } else if "([".contains(letter) {
            open.push((std::mem::take(&mut name), Vec::new()));
        } else {
            let leaf = match std::mem::take(&mut name) {
                none if none.is_empty() => None,
                hole if hole.starts_with('$') => Some(holes[hole[1..].parse::<usize>().unwrap()]),
                name => Some(cx.add(Leaf::new(name), [])),
            };
            open.last_mut().unwrap().1.extend(leaf);
            if letter != ',' {
                let (name, inputs) = open.pop().unwrap();
                let plan = match inputs.len() {
                    _ if letter == ']' => cx.add(Many::new(), inputs),
                    1 => cx.add(Op::new(name), inputs),
                    _ => cx.add(Pair::new(name), inputs),
                };
                open.last_mut().unwrap().1.push(plan);
            }
        }
    }
    open[0].1[0]
}

/// The inverse of [`parse`], for physical plans too.
pub fn show(cx: &Cx, plan: Plan) -> String {
    let node = cx.original(plan);
    let inputs: Vec<_> = node.inputs().iter().map(|&input| show(cx, input)).collect();
    match cx.describe(node.plan()) {
        many if many.ends_with("Many") => format!("[{}]", inputs.join(", ")),
        leaf if inputs.is_empty() => leaf,
        label => format!("{label}({})", inputs.join(", ")),
    }
}

/// A logical node's name, or a physical node's class and fields: `RowLeaf:a:xy`.
fn label(node: AnyNode<'_>) -> String {
    let name = node.get::<Leaf>().map(|leaf| leaf.name.clone());
    let name = name.or(node.get::<Op>().map(|op| op.name.clone()));
    let name = name.or(node.get::<Pair>().map(|pair| pair.name.clone()));
    let class =
        (node.class().is_physical() || name.is_none()).then(|| node.class().name().to_owned());
    let keys = own_keys(node)
        .filter(|keys| !keys.0.is_empty())
        .map(|keys| keys.text());
    let partitioning = node
        .get::<Shuffle>()
        .map(|shuffle| shuffle.partitioning.0.to_string());
    [class, name, keys, partitioning]
        .into_iter()
        .flatten()
        .collect::<Vec<_>>()
        .join(":")
}

fn own_keys(node: AnyNode<'_>) -> Option<Keys> {
    let keys = node.get::<RowLeaf>().map(|leaf| leaf.keys.clone());
    let keys = keys.or(node.get::<MergePair>().map(|pair| pair.keys.clone()));
    keys.or(node.get::<Sort>().map(|sort| sort.keys.clone()))
}

/// Stands in for a row count: each leaf weighs what its first letter says, and the rest add up.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Weight;

impl Metadata for Weight {
    type Answer = u64;

    fn fallback(&self, cx: &Cx, plan: Plan) -> u64 {
        cx.original(plan)
            .inputs()
            .iter()
            .fold(0, |sum, &input| sum.wrapping_add(cx.ask(input, Weight)))
    }
}

pub fn providers(providers: &mut Providers) {
    providers
        .on_any::<Describe>(|_, node, _| label(node))
        .on::<Weight, Leaf>(|_, leaf, _| 1 << (leaf.name.as_bytes()[0] - b'a'))
        .on_any::<Delivers>(
            |cx, node, _| match (own_keys(node), node.get::<Shuffle>()) {
                (Some(keys), _) => Traits::of::<Order>(cx, &keys),
                (_, Some(shuffle)) => Traits::of::<Spread>(cx, &shuffle.partitioning),
                _ => Traits::NONE,
            },
        )
        .on_any::<OwnCost>(|cx, node, ask| {
            let (script, label) = (script(cx), label(node));
            let listed = script
                .costs
                .iter()
                .find(|(known, _)| *known == label)
                .map(|&(_, cost)| cost);
            listed
                .or_else(|| Some(script.price.as_ref()?(cx, node)))
                .unwrap_or_else(|| ask.delegate())
        });
}

fn lookup(cx: &Cx, table: &[(&str, &str)], name: &str, inputs: &[Plan]) -> Vec<Plan> {
    table
        .iter()
        .filter(|entry| entry.0 == name)
        .map(|entry| parse(cx, entry.1, inputs))
        .collect()
}

fn scripted_leaf(cx: &Cx, m: &ScriptLeafMatch) -> Vec<Plan> {
    lookup(cx, &script(cx).equal, &m.n.name, &[])
}

fn scripted_op(cx: &Cx, m: &ScriptOpMatch) -> Vec<Plan> {
    lookup(cx, &script(cx).equal, &m.n.name, m.n.inputs())
}

fn scripted_pair(cx: &Cx, m: &ScriptPairMatch) -> Vec<Plan> {
    lookup(cx, &script(cx).equal, &m.n.name, m.n.inputs())
}

fn replaced_op(cx: &Cx, m: &ReplaceOpMatch) -> Vec<Plan> {
    lookup(cx, &script(cx).replace, &m.n.name, m.n.inputs())
}

fn join(_: &Cx) -> String {
    "J".to_owned()
}

fn fused(_: &Cx, outer: &str, inner: &str) -> String {
    format!("{outer}{inner}")
}

fn successor(_: &Cx, name: &str) -> Option<String> {
    Some(format!(
        "N{}",
        name.strip_prefix('N')?.parse::<u64>().ok()? + 1
    ))
}

fn seen(cx: &Cx, name: &str, detail: &str) -> bool {
    script(cx)
        .seen
        .borrow_mut()
        .push(format!("{name} {detail}"));
    false
}

fn stored_orders(cx: &Cx, name: &str) -> Vec<Keys> {
    let stored = script(cx)
        .orders
        .iter()
        .filter(|entry| entry.0 == name)
        .map(|entry| Keys(entry.1));
    [Keys("")].into_iter().chain(stored).collect()
}

/// `Stuck` has no implementation, and `Spread` only those of `spread_op`.
fn runnable(_: &Cx, name: &str) -> bool {
    name != "Stuck" && name != "Spread"
}

fn merge_keys(cx: &Cx, name: &str) -> Option<(Keys, Keys)> {
    script(cx)
        .merges
        .iter()
        .find(|entry| entry.0 == name)
        .map(|entry| (Keys(entry.1), Keys(entry.2)))
}

fn partitionings(_: &Cx, name: &str) -> Vec<Partitioning> {
    (0..if name == "Spread" { 8 } else { 0 })
        .map(Partitioning)
        .collect()
}
