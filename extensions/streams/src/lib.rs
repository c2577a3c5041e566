#![doc = include_str!(concat!("../", env!("CARGO_PKG_README")))]

mod bind;
mod csv_rows;
mod error;
mod flow;
mod metadata;
mod operators;
mod refusal;
mod respell;
mod table;
mod verify;
mod windows;

pub use bind::{Streams, bind};
pub use csv_rows::CsvRows;
pub use error::Error;
pub use flow::{extend_executor, late_rows, peak_state};
pub use metadata::{EventTime, IsStream, Monotonic, Watermark};
pub use operators::{RULES, extend_planner};
pub use respell::says_stream;
pub use table::stream_table;
pub use verify::verifier;
pub use windows::Span;
