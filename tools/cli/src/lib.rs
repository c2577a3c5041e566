#![doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]

mod advise;
mod analyze;
mod catalog;
mod command;
mod command_line;

mod explain;
mod extensions;
mod failure;
mod files;
mod known_rules;
mod list_rules;

mod new;
#[cfg(feature = "substrait")]
mod optimize;
mod planning;
mod query;

mod rule_files;
#[cfg(feature = "serve")]
mod serve;
#[cfg(feature = "streams")]
mod streams;

mod verify;

pub use command_line::CommandLine;
use failure::Failure;
