//! The planners on an algebra of their own.

mod budgets;
mod harness;
mod hep;
mod listeners;
mod matching;
mod merging;
mod metadata;
mod physical;
mod properties;
mod search;
mod toy;
