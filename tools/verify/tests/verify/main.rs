//! The verifier on planted faults, on a user's operator and on the standard library.

mod calcite_table;
mod extension;
mod hazards;
mod library_mutants;
mod mutants;
mod planted;
mod standard;
mod unbound;
