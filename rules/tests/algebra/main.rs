//! The standard algebra's types, its builder and its printer.

mod builder;
mod collections;
mod expressions;
mod printing;
mod sharing;

use rules::catalog::{Schema, Table};
use rules::scalar::DataType;

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn catalog() -> Schema {
    let emp = Table::builder("emp")
        .column("id", DataType::Integer)
        .column("dept", DataType::Integer);
    let dept = Table::builder("dept")
        .column("id", DataType::BigInt)
        .column("name", DataType::TEXT);
    Schema::default()
        .with_table(emp.build().unwrap())
        .with_table(dept.build().unwrap())
}
