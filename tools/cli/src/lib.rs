#![doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]

mod analyze;
mod catalog;
mod command;
mod command_line;
mod debug;
mod explain;
mod failure;
mod known_rules;
mod list_rules;
mod misestimate;
mod new;
#[cfg(feature = "substrait")]
mod optimize;
mod planning;
mod query;
mod replace;
mod rule_files;
mod table;
mod verify;

pub use command_line::CommandLine;
use failure::Failure;
