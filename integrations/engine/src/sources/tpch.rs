//! TPC-H data, generated as it is read.

mod tables;

use std::fmt::Display;
use std::sync::LazyLock;

use rules::catalog::{Relation, Table};
use rules::scalar::Value;
use tpchgen::distribution::Distributions;
use tpchgen::generators::{
    CustomerGenerator, LineItemGenerator, NationGenerator, OrderGenerator, PartGenerator,
    PartSuppGenerator, RegionGenerator, SupplierGenerator,
};
use tpchgen::text::TextPool;

use super::no_table;
use crate::error::{Error, Result};
use crate::{Rows, ScanRequest, Source};

/// The tables of the TPC-H benchmark. Their statistics follow from the scale, so planning
/// generates no data.
pub struct TpchSource {
    scale: f64,
    tables: Vec<Table>,
}

impl TpchSource {
    /// The tables at a scale from 0.001 to 10,000, where 1 is about a gigabyte.
    pub fn new(scale: f64) -> Result<Self> {
        if !(0.001..=10_000.0).contains(&scale) {
            return Err(Error::source_fault(format_args!(
                "the TPC-H scale {scale} is not from 0.001 to 10000"
            )));
        }
        Ok(Self {
            scale,
            tables: tables::at_scale(scale)?,
        })
    }
}

impl Source for TpchSource {
    fn names(&self) -> Vec<String> {
        self.tables
            .iter()
            .map(|table| table.name().to_owned())
            .collect()
    }

    fn relation(&self, name: &str) -> Result<Relation> {
        let table = self.tables.iter().find(|table| table.name() == name);
        table
            .cloned()
            .map(Relation::Table)
            .ok_or_else(|| no_table(name))
    }

    fn scan(&self, table: &Table) -> Result<Rows<'static>> {
        self.read(&ScanRequest::all(table))
    }

    fn read(&self, request: &ScanRequest) -> Result<Rows<'static>> {
        // The real pool of text takes seconds to make, and only comments come from it.
        static SMALL_POOL: LazyLock<TextPool> =
            LazyLock::new(|| TextPool::new(4096, Distributions::static_default()));
        let is_comment =
            |&position: &usize| request.table.columns()[position].name.ends_with("_comment");
        let pool = if request.columns.iter().any(is_comment) {
            TextPool::get_or_init_default()
        } else {
            &SMALL_POOL
        };
        let (scale, words) = (self.scale, Distributions::static_default());
        Ok(match request.table.name() {
            "region" => rows(
                RegionGenerator::new_with_distributions_and_text_pool(words, pool),
                request,
            ),
            "nation" => rows(
                NationGenerator::new_with_distributions_and_text_pool(words, pool),
                request,
            ),
            "part" => rows(
                PartGenerator::new_with_distributions_and_text_pool(scale, 1, 1, words, pool),
                request,
            ),
            "supplier" => rows(
                SupplierGenerator::new_with_distributions_and_text_pool(scale, 1, 1, words, pool),
                request,
            ),
            "partsupp" => rows(
                PartSuppGenerator::new_with_text_pool(scale, 1, 1, pool),
                request,
            ),
            "customer" => rows(
                CustomerGenerator::new_with_distributions_and_text_pool(scale, 1, 1, words, pool),
                request,
            ),
            "orders" => rows(
                OrderGenerator::new_with_distributions_and_text_pool(scale, 1, 1, words, pool),
                request,
            ),
            "lineitem" => rows(
                LineItemGenerator::new_with_distributions_and_text_pool(scale, 1, 1, words, pool),
                request,
            ),
            other => return Err(no_table(other)),
        })
    }
}

/// tpchgen prints each kind of row as its values between bars.
fn rows(
    generated: impl IntoIterator<Item: Display, IntoIter: 'static>,
    request: &ScanRequest,
) -> Rows<'static> {
    let wanted: Vec<_> = request
        .columns
        .iter()
        .map(|&at| (at, request.table.columns()[at].data_type))
        .collect();
    Box::new(generated.into_iter().map(move |row| {
        let line = row.to_string();
        let cells: Vec<_> = line.split('|').collect();
        wanted
            .iter()
            .map(|&(at, data_type)| Ok(Value::parse(cells[at], data_type)?))
            .collect()
    }))
}
