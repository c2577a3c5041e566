#![doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]

mod advise;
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
#[cfg(feature = "serve")]
mod serve;
#[cfg(feature = "streams")]
mod streams;
mod table;
mod verify;
mod view_question;

pub use command_line::CommandLine;
use failure::Failure;
