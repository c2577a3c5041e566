//! The TPC-H tables, with the statistics that the benchmark's rules for its data imply.

use std::fmt::Display;

use rules::algebra::Direction;
use rules::catalog::{ColumnStatistics, Table, TableBuilder, TableStatistics};
use rules::scalar::{DataType, Value};

use crate::error::Result;

/// For a column in which nearly every row has a value of its own.
const MANY: i64 = i64::MAX;

struct Column(&'static str, DataType, ColumnStatistics);

fn ranged(
    name: &'static str,
    data_type: DataType,
    distinct: i64,
    bounds: [impl Display; 2],
) -> Column {
    let mut statistics = ColumnStatistics::default();
    (statistics.distinct, statistics.nulls) = (Some(distinct as f64), Some(0.0));
    [statistics.min, statistics.max] =
        bounds.map(|bound| Value::parse(&bound.to_string(), data_type).ok());
    Column(name, data_type, statistics)
}

fn text(name: &'static str, length: u32, distinct: i64) -> Column {
    let mut column = ranged(name, DataType::Text(Some(length)), distinct, [""; 2]);
    (column.2.min, column.2.max) = (None, None);
    column
}

fn integer(name: &'static str, min: i64, max: i64) -> Column {
    ranged(name, DataType::Integer, max - min + 1, [min, max])
}

fn money(name: &'static str, distinct: i64, min: f64, max: f64) -> Column {
    ranged(name, DataType::decimal(15, 2), distinct, [min, max])
}

fn date(name: &'static str, distinct: i64, min: &str, max: &str) -> Column {
    ranged(name, DataType::Date, distinct, [min, max])
}

/// Every table is generated in the order of its first column.
fn table(name: &str, rows: i64, columns: impl IntoIterator<Item = Column>) -> TableBuilder {
    let (mut table, mut all) = (Table::builder(name), Vec::new());
    for Column(name, data_type, mut statistics) in columns {
        table = table.required_column(name, data_type);
        statistics.distinct = statistics
            .distinct
            .map(|distinct| distinct.min(rows as f64));
        all.push(statistics);
    }
    table
        .statistics(TableStatistics::new(Some(rows as f64), all))
        .order([(0, Direction::ASCENDING)])
}

pub(super) fn at_scale(scale: f64) -> Result<Vec<Table>> {
    let [suppliers, customers, parts, orders] =
        [1e4, 15e4, 2e5, 15e5].map(|rows| (rows * scale) as i64);
    let tables = [
        places(),
        stock(parts, suppliers),
        sales(customers, orders),
        vec![lineitem(orders, parts, suppliers)],
    ];
    tables
        .into_iter()
        .flatten()
        .map(|table| Ok(table.build()?))
        .collect()
}

fn places() -> Vec<TableBuilder> {
    let region = [
        integer("r_regionkey", 0, 4),
        text("r_name", 25, 5),
        text("r_comment", 152, 5),
    ];
    let nation = [
        integer("n_nationkey", 0, 24),
        text("n_name", 25, 25),
        integer("n_regionkey", 0, 4),
        text("n_comment", 152, 25),
    ];
    vec![
        table("region", 5, region).primary_key([0]),
        table("nation", 25, nation)
            .primary_key([0])
            .foreign_key([2], "region", [0]),
    ]
}

fn stock(parts: i64, suppliers: i64) -> Vec<TableBuilder> {
    let part = [
        integer("p_partkey", 1, parts),
        text("p_name", 55, MANY),
        text("p_mfgr", 25, 5),
        text("p_brand", 10, 25),
        text("p_type", 25, 150),
        integer("p_size", 1, 50),
        text("p_container", 10, 40),
        money("p_retailprice", 20_000, 901.0, 2099.0),
        text("p_comment", 23, MANY),
    ];
    let supplier = [
        integer("s_suppkey", 1, suppliers),
        text("s_name", 25, MANY),
        text("s_address", 40, MANY),
        integer("s_nationkey", 0, 24),
        text("s_phone", 15, MANY),
        money("s_acctbal", 1_100_000, -999.99, 9999.99),
        text("s_comment", 101, MANY),
    ];
    let partsupp = [
        integer("ps_partkey", 1, parts),
        integer("ps_suppkey", 1, suppliers),
        integer("ps_availqty", 1, 9999),
        money("ps_supplycost", 99_901, 1.0, 1000.0),
        text("ps_comment", 199, MANY),
    ];
    let partsupp = table("partsupp", 4 * parts, partsupp)
        .foreign_key([0], "part", [0])
        .foreign_key([1], "supplier", [0]);
    vec![
        table("part", parts, part).primary_key([0]),
        table("supplier", suppliers, supplier)
            .primary_key([0])
            .foreign_key([3], "nation", [0]),
        if suppliers_differ(parts, suppliers) {
            partsupp.primary_key([0, 1])
        } else {
            partsupp
        },
    ]
}

/// A part's four suppliers are a fixed step apart. Among few suppliers, the steps can come full
/// circle, and then `partsupp` has no key.
fn suppliers_differ(parts: i64, suppliers: i64) -> bool {
    let mut steps = (0..=(parts - 1) / suppliers).map(|round| suppliers / 4 + round);
    steps.all(|step| (1..4).all(|times| times * step % suppliers != 0))
}

fn order_key(name: &'static str, orders: i64) -> Column {
    ranged(name, DataType::BigInt, orders, [1, 4 * orders])
}

fn sales(customers: i64, orders: i64) -> Vec<TableBuilder> {
    let customer = [
        integer("c_custkey", 1, customers),
        text("c_name", 25, MANY),
        text("c_address", 40, MANY),
        integer("c_nationkey", 0, 24),
        text("c_phone", 15, MANY),
        money("c_acctbal", 1_100_000, -999.99, 9999.99),
        text("c_mktsegment", 10, 5),
        text("c_comment", 117, MANY),
    ];
    let order = [
        order_key("o_orderkey", orders),
        ranged(
            "o_custkey",
            DataType::Integer,
            customers * 2 / 3,
            [1, customers],
        ),
        text("o_orderstatus", 1, 3),
        money("o_totalprice", MANY, 850.0, 560_000.0),
        date("o_orderdate", 2406, "1992-01-01", "1998-08-02"),
        text("o_orderpriority", 15, 5),
        text("o_clerk", 15, (orders / 1500).max(1000)),
        integer("o_shippriority", 0, 0),
        text("o_comment", 79, MANY),
    ];
    vec![
        table("customer", customers, customer)
            .primary_key([0])
            .foreign_key([3], "nation", [0]),
        table("orders", orders, order)
            .primary_key([0])
            .foreign_key([1], "customer", [0]),
    ]
}

fn lineitem(orders: i64, parts: i64, suppliers: i64) -> TableBuilder {
    let columns = [
        order_key("l_orderkey", orders),
        integer("l_partkey", 1, parts),
        integer("l_suppkey", 1, suppliers),
        integer("l_linenumber", 1, 7),
        money("l_quantity", 50, 1.0, 50.0),
        money("l_extendedprice", 1_000_000, 901.0, 104_950.0),
        money("l_discount", 11, 0.0, 0.1),
        money("l_tax", 9, 0.0, 0.08),
        text("l_returnflag", 1, 3),
        text("l_linestatus", 1, 2),
        date("l_shipdate", 2526, "1992-01-02", "1998-12-01"),
        date("l_commitdate", 2466, "1992-01-31", "1998-10-31"),
        date("l_receiptdate", 2554, "1992-01-03", "1998-12-31"),
        text("l_shipinstruct", 25, 4),
        text("l_shipmode", 10, 7),
        text("l_comment", 44, MANY),
    ];
    let table = table("lineitem", 4 * orders, columns)
        .primary_key([0, 3])
        .foreign_key([0], "orders", [0])
        .foreign_key([1], "part", [0])
        .foreign_key([2], "supplier", [0]);
    if suppliers_differ(parts, suppliers) {
        table.foreign_key([1, 2], "partsupp", [0, 1])
    } else {
        table
    }
}
