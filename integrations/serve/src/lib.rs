#![doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]

mod command;
mod context;
mod fault;
mod limits;
mod links;
mod login;
mod server;
mod session;
mod settings;
mod system;
mod types;
mod wire;

pub use limits::Limits;
pub use server::{Error, Listening, Server};
