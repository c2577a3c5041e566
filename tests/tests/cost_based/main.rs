//! Estimates, cost models, traits and join ordering, as a crate outside `rules` sees them.

mod access;
mod bounds;
mod cluster;
mod deep;
mod enumerator;
mod equation;
mod estimates;
mod fixtures;
mod forum;
mod graphs;
mod large;
mod lookups;
mod models;
mod optimality;
mod outer_joins;
mod row_goals;
mod runners_up;
mod statistics;
mod traits;
