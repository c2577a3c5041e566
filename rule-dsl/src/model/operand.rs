//! Operand trees, and the orders in which the matcher binds them.

use std::collections::BTreeMap;

use super::ClassId;

/// How many inputs: `least`, or any more if `open`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arity {
    pub least: usize,
    pub open: bool,
}

impl Arity {
    /// Whether some count satisfies both.
    pub(crate) fn overlaps(self, other: Arity) -> bool {
        (self.open || self.least >= other.least) && (other.open || other.least >= self.least)
    }
}

/// Which of its parent's inputs an operand matches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    At(usize),
    /// 0 is the last input.
    FromEnd(usize),
    /// Every input that has at least so many others on each side.
    Between {
        before: usize,
        after: usize,
    },
}

/// A node of a pattern that the matcher binds. Operands are numbered in pre-order.
#[derive(Clone, Debug)]
pub struct Operand {
    /// The alternatives. None make a subset operand.
    pub classes: Vec<ClassId>,
    pub parent: Option<(usize, Position)>,
    pub arity: Arity,
    /// As written, without its inputs.
    pub text: String,
    /// Every result keeps the node or rebuilds it, so a transparent subclass may match.
    pub preserved: bool,
}

/// The entry, its ancestors up to the root, then all other operands by rising number.
pub fn solve_order(operands: &[Operand], entry: usize) -> Vec<usize> {
    let parent = |&operand: &usize| operands[operand].parent.map(|(parent, _)| parent);
    let climb: Vec<usize> = std::iter::successors(Some(entry), parent).collect();
    let others = (0..operands.len()).filter(|operand| !climb.contains(operand));
    climb.iter().copied().chain(others).collect()
}

/// The operands at which a new node of each class enters the pattern.
pub fn entry_points(operands: &[Operand]) -> BTreeMap<ClassId, Vec<usize>> {
    let mut entries = BTreeMap::<ClassId, Vec<usize>>::new();
    for (number, operand) in operands.iter().enumerate() {
        for &class in &operand.classes {
            entries.entry(class).or_default().push(number);
        }
    }
    entries
}
