//! Operators, columns and expressions in words.

mod describe;
mod generating;
mod labels;

pub(crate) use describe::{describe, names, on_clause, order, register, scan};
pub(crate) use labels::Labels;
