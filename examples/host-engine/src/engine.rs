//! The engine's own plans and expressions. They know nothing of Ruleplan.

/// A query plan. Every column is an integer that is never NULL, with a name of its own.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    /// Reads these columns of a table.
    Read(String, Vec<String>),
    /// Keeps the rows that pass every condition.
    Keep(Box<Step>, Vec<Term>),
    /// Outputs named terms.
    Compute(Box<Step>, Vec<(String, Term)>),
    /// An inner join.
    Pair(Box<Step>, Box<Step>, Vec<Term>),
    /// Keeps this percentage of the rows, at random. Ruleplan has no such operator.
    Sample(Box<Step>, u8),
}

/// An expression.
#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    /// The column of this name.
    Column(String),
    /// A constant.
    Number(i64),
    /// `=`, `>`, `<` or `+` of two terms.
    Binary(char, Box<[Term; 2]>),
}
