#![doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]

mod address;
mod connection;
mod convention;
mod definition;
mod dialect;
mod exact;
mod lookup;
mod narrow;
mod passfile;
mod server;
mod source;
mod statement;
mod statistics;
mod tls;
mod transaction;
mod types;
mod work;

use ruleplan_engine::{Error, OpenOptions};

pub use source::PostgresSource;

type Result<T, E = Error> = std::result::Result<T, E>;

/// Lets `options` open `postgres://` and `postgresql://` addresses, also in a `model.json`.
pub fn register(options: OpenOptions) -> OpenOptions {
    options
        .scheme("postgres", PostgresSource::open)
        .scheme("postgresql", PostgresSource::open)
}

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex
        .lock()
        .unwrap_or_else(std::sync::PoisonError::into_inner)
}
