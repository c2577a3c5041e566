#![doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]

mod choices;
mod database;
mod domain;
mod excuses;
mod generate;
mod judge;
mod machines;
mod mutation;
mod opaque;
mod reference;
mod report;
mod sampling;
mod shuffle;
mod single_rule;
mod strict;
mod trial;
mod verifier;
mod watcher;
mod whole_query;
mod working_rows;

pub use generate::Generator;
pub use mutation::{Fate, MutationReport};
pub use report::{Failure, Report};
pub use verifier::Verifier;
