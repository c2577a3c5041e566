//! The rules of one step, indexed by class.

use crate::rule::{Body, Operand, Place};
use crate::{AnyNode, Class, Rule, TraitClass};

/// A rule, with its number among all rules of the planner.
#[derive(Clone, Copy)]
pub(crate) struct RuleRef {
    pub rule: &'static Rule,
    pub number: u32,
}

/// A rule whose root may bind a node, and what it needs of the node's first two inputs.
#[derive(Clone, Copy)]
pub(crate) struct Root {
    pub rule: RuleRef,
    /// For each of them, the bits of the classes that the pattern names there, or all bits.
    inputs: [u64; 2],
}

impl Root {
    fn new(rule: RuleRef, operands: &[Operand]) -> Self {
        let named_at = |position| {
            let is_there = |child: &&Operand| {
                child.parent == 0 && child.place == Place::At(position) && !child.classes.is_empty()
            };
            let child = operands[1..].iter().find(is_there);
            child.map_or(u64::MAX, |child| {
                bits(child.classes.iter().map(|class| class.index()))
            })
        };
        let inputs = [0, 1].map(named_at);
        Self { rule, inputs }
    }
}

/// One bit of 64 for each class, which others may share.
#[inline]
fn bits(indexes: impl Iterator<Item = usize>) -> u64 {
    indexes.fold(0, |bits, index| bits | 1 << (index % 64))
}

/// An operand at which a match can start.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub rule: RuleRef,
    pub operand: usize,
}

/// For each class that some rule names, the items of it and its ancestors, in rule order.
struct ByClass<T>(Vec<Option<Vec<T>>>);

impl<T: Copy> ByClass<T> {
    fn new(items: &[(&'static Class, T)], same: impl Fn(&T, &T) -> bool) -> Self {
        let size = items
            .iter()
            .map(|(class, _)| class.index() + 1)
            .max()
            .unwrap_or(0);
        let mut own = vec![Vec::new(); size];
        for (at, (class, _)) in items.iter().enumerate() {
            own[class.index()].push(at);
        }
        let mut lists = vec![None; size];
        for (class, _) in items {
            lists[class.index()].get_or_insert_with(|| {
                // No operand on a logical class binds a physical node.
                let visible = class
                    .lineage()
                    .filter(|named| named.is_physical() == class.is_physical());
                let mut found: Vec<_> = visible
                    .filter_map(|named| own.get(named.index()))
                    .flatten()
                    .collect();
                found.sort_unstable();
                let mut list: Vec<T> = found.into_iter().map(|&at| items[at].1).collect();
                list.dedup_by(|a, b| same(a, b));
                list
            });
        }
        Self(lists)
    }

    /// A class that no rule names has the items of its nearest ancestor that one does.
    #[inline]
    fn get(&self, class: &'static Class) -> &[T] {
        let mut visible = class
            .lineage()
            .take_while(|named| named.is_physical() == class.is_physical());
        visible
            .find_map(|named| self.0.get(named.known_index())?.as_deref())
            .unwrap_or(&[])
    }
}

pub(crate) struct RuleIndex {
    pub rules: Vec<&'static Rule>,
    roots: ByClass<Root>,
    entries: ByClass<Entry>,
    scalars: ByClass<RuleRef>,
    pub subset_entries: Vec<Entry>,
    pub enforcers: Vec<(&'static TraitClass, RuleRef)>,
    pub has_scalars: bool,
    /// Whether some pattern looks at how its inputs are implemented.
    pub sees_physical_inputs: bool,
    /// How many levels the deepest pattern reaches below its root.
    pub reach: usize,
}

impl RuleIndex {
    pub fn new(rules: &[RuleRef]) -> Self {
        let (mut roots, mut entries, mut scalars) = (Vec::new(), Vec::new(), Vec::new());
        let (mut subset_entries, mut enforcers) = (Vec::new(), Vec::new());
        let (mut sees_physical_inputs, mut reach) = (false, 0);
        for &rule in rules {
            match *rule.rule.body() {
                Body::Enforce { needs, .. } => enforcers.push((needs, rule)),
                Body::Scalar { roots, .. } => {
                    scalars.extend(roots.iter().map(|&class| (class, rule)))
                }
                Body::Pattern {
                    operands,
                    entry_points,
                    ..
                } => {
                    for &(class, operand) in entry_points {
                        entries.push((
                            class,
                            Entry {
                                rule,
                                operand: operand.into(),
                            },
                        ));
                        roots.extend((operand == 0).then(|| (class, Root::new(rule, operands))));
                        sees_physical_inputs |= operand > 0 && class.is_physical();
                    }
                    for (at, operand) in operands.iter().enumerate() {
                        subset_entries.extend(
                            operand
                                .classes
                                .is_empty()
                                .then_some(Entry { rule, operand: at }),
                        );
                        let ancestors = std::iter::successors(Some(at), |&at| {
                            (at > 0).then(|| operands[at].parent)
                        });
                        reach = reach.max(ancestors.count() - 1);
                    }
                }
            }
        }
        let same_rule = |a: &RuleRef, b: &RuleRef| a.number == b.number;
        Self {
            rules: rules.iter().map(|rule| rule.rule).collect(),
            roots: ByClass::new(&roots, |a, b| same_rule(&a.rule, &b.rule)),
            entries: ByClass::new(&entries, |a, b| {
                same_rule(&a.rule, &b.rule) && a.operand == b.operand
            }),
            has_scalars: !scalars.is_empty(),
            scalars: ByClass::new(&scalars, same_rule),
            sees_physical_inputs: sees_physical_inputs || !subset_entries.is_empty(),
            subset_entries,
            enforcers,
            reach,
        }
    }

    /// The rules that may match at `node`, outside the memo. Most fail on the class of an input, and
    /// are left out here.
    #[inline]
    pub fn rooted_at(&self, node: AnyNode<'_>) -> impl Iterator<Item = RuleRef> {
        let roots = self.roots.get(node.class());
        let inputs = if roots.is_empty() { &[] } else { node.inputs() };
        let classes_at = |position: usize| {
            let input = inputs.get(position).and_then(|&input| node.cx.node(input));
            input.map_or(u64::MAX, |input| {
                bits(input.class().lineage().map(Class::known_index))
            })
        };
        let (first, second) = (classes_at(0), classes_at(1));
        let fits = move |root: &&Root| root.inputs[0] & first != 0 && root.inputs[1] & second != 0;
        roots.iter().filter(fits).map(|root| root.rule)
    }

    /// The operands that may bind a node of `class`.
    #[inline]
    pub fn entries(&self, class: &'static Class) -> &[Entry] {
        self.entries.get(class)
    }

    #[inline]
    pub fn scalar_rules(&self, class: &'static Class) -> &[RuleRef] {
        self.scalars.get(class)
    }
}
