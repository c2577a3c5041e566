//! TPC-H's data and queries, from `tpchgen`. TPC-H is a trademark of the Transaction Processing
//! Performance Council, and nothing here is comparable to its published results.

use std::convert::Infallible;
use std::error::Error;
use std::fs::File;
use std::ops::ControlFlow;
use std::path::Path;

use datafusion::arrow::array::RecordBatchReader;
use datafusion::parquet::arrow::ArrowWriter;
use datafusion::parquet::basic::Compression;
use datafusion::parquet::file::properties::WriterProperties;
use datafusion::sql::sqlparser::ast::{Query, SetExpr, VisitMut, VisitorMut};
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::parser::{Parser, ParserError};
use tpchgen::generators as rows;
use tpchgen::q_and_a::queries;
use tpchgen_arrow as batches;

/// Writes one Parquet file for each table that the folder does not have yet.
pub fn generate(folder: &Path, scale: f64) -> Result<(), Box<dyn Error>> {
    macro_rules! tables {
        ($($name:literal: $rows:ident => $batches:ident,)*) => {$(
            write(folder, $name, || batches::$batches::new(rows::$rows::new(scale, 1, 1)))?;
        )*};
    }
    std::fs::create_dir_all(folder)?;
    tables! {
        "region": RegionGenerator => RegionArrow,
        "nation": NationGenerator => NationArrow,
        "supplier": SupplierGenerator => SupplierArrow,
        "customer": CustomerGenerator => CustomerArrow,
        "part": PartGenerator => PartArrow,
        "partsupp": PartSuppGenerator => PartSuppArrow,
        "orders": OrderGenerator => OrderArrow,
        "lineitem": LineItemGenerator => LineItemArrow,
    }
    Ok(())
}

fn write<R: RecordBatchReader>(
    folder: &Path,
    name: &str,
    table: impl FnOnce() -> R,
) -> Result<(), Box<dyn Error>> {
    let path = folder.join(name).with_extension("parquet");
    if path.exists() {
        return Ok(());
    }
    let (table, partial) = (table(), path.with_extension("partial"));
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_max_row_group_row_count(Some(128 * 1024));
    let mut writer = ArrowWriter::try_new(
        File::create(&partial)?,
        table.schema(),
        Some(properties.build()),
    )?;
    for batch in table {
        writer.write(&batch?)?;
    }
    writer.close()?;
    Ok(std::fs::rename(partial, path)?)
}

/// The specification's validation parameters, and how many rows each query returns at most.
#[rustfmt::skip]
const PARAMETERS: [(&str, Option<u32>); 22] = [
    ("90", None), ("15,BRASS,EUROPE", Some(100)), ("BUILDING,1995-03-15", Some(10)),
    ("1993-07-01", None), ("ASIA,1994-01-01", None), ("1994-01-01,0.06,24", None),
    ("FRANCE,GERMANY", None), ("BRAZIL,AMERICA,ECONOMY ANODIZED STEEL", None), ("green", None),
    ("1993-10-01", Some(20)), ("GERMANY,0.0001", None), ("MAIL,SHIP,1994-01-01", None),
    ("special,requests", None), ("1995-09-01", None), ("1996-01-01", None),
    ("Brand#45,MEDIUM POLISHED,49,14,23,45,19,3,36,9", None), ("Brand#23,MED BOX", None),
    ("300", Some(100)), ("Brand#12,Brand#23,Brand#34,1,10,20", None),
    ("forest,1994-01-01,CANADA", None), ("SAUDI ARABIA", Some(100)), ("13,31,23,29,30,18,17", None),
];

/// The 22 queries, each as one statement.
pub fn queries() -> Vec<String> {
    let query = |(number, (parameters, limit)): (i32, (&str, Option<u32>))| {
        let template = queries::query(number).expect("TPC-H has 22 queries");
        let mut sql = template
            .replace(" day (3)", " day")
            .replace("revenue:s", "revenue");
        // Backwards, so that `:1` does not match the start of `:10`.
        for (index, value) in Vec::from_iter(parameters.split(',').enumerate())
            .into_iter()
            .rev()
        {
            sql = sql.replace(&format!(":{}", index + 1), value);
        }
        let statements = Vec::from_iter(sql.split(';').map(str::trim));
        let select = match statements[0].strip_prefix("create view") {
            Some(view) => format!(
                "with{}) {}",
                view.replacen(" as", " as (", 1),
                statements[1]
            ),
            None => statements[0].to_owned(),
        };
        limit.map_or(select.clone(), |limit| format!("{select} limit {limit}"))
    };
    (1..).zip(PARAMETERS).map(query).collect()
}

/// The query with each of its FROM lists in a random order.
pub fn shuffled(sql: &str, seed: u64) -> Result<String, ParserError> {
    struct Shuffle(fastrand::Rng);

    impl VisitorMut for Shuffle {
        type Break = Infallible;

        fn pre_visit_query(&mut self, query: &mut Query) -> ControlFlow<Infallible> {
            if let SetExpr::Select(select) = &mut *query.body {
                self.0.shuffle(&mut select.from);
            }
            ControlFlow::Continue(())
        }
    }

    let mut query = Parser::new(&GenericDialect)
        .try_with_sql(sql)?
        .parse_query()?;
    let ControlFlow::Continue(()) = query.visit(&mut Shuffle(fastrand::Rng::with_seed(seed)));
    Ok(query.to_string())
}
