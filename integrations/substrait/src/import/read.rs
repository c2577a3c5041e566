//! Reads of tables.

use planner_runtime::Plan;
use rules::algebra::{Scan, ScanColumn};
use rules::catalog::{Table, TableBuilder, TableStatistics};
use rules::scalar::Conjuncts;
use rustc_hash::FxHashSet;

use super::{Importer, Items, Result, Row};
use crate::error::Error;
use crate::error::Refusal::MustStay;
use crate::host::{Leaf, LeafIndex};
use crate::message::{Message, Value};
use crate::shape::read_positions;
use crate::statistics::{UNKNOWN_ROWS, hinted_rows};
use crate::types::{Type, columns_of};

/// The kinds of read that give the same rows each time, whichever columns are asked for.
const STORED: [&str; 3] = ["named_table", "local_files", "iceberg_table"];

impl Importer<'_, '_> {
    /// A read keeps its own filter, which a host may use to skip data.
    pub(super) fn read(&mut self, read: &Message) -> Result<(Plan, Items)> {
        let source = STORED
            .iter()
            .find_map(|name| read.message(name))
            .ok_or(MustStay)?;
        if source.any(&|part| part.has_unknown() || part.has("advanced_extension")) {
            return Err(MustStay);
        }
        let written = read_positions(read)?.ok_or(MustStay)?;
        let (table, types) = self.describe(read)?;
        let names = table.columns().iter().map(|column| &column.name);
        let column =
            |(name, own): (&std::sync::Arc<str>, Type)| (self.fresh_column(name, &own.class), own);
        let columns = Vec::from_iter(names.zip(types).map(column));
        let row = Row::of(&columns);
        let mut enforced = self.conditions(read.message("filter"), &row)?;
        if enforced.is_volatile() {
            return Err(MustStay);
        }
        let mut statistics = self.statistics.of(read, &table)?;
        if let (None, Some(rows)) = (&statistics, hinted_rows(read)) {
            // The hint counts the rows that pass the filter.
            (statistics, enforced) = (
                Some(TableStatistics::new(Some(rows), Vec::new())),
                Conjuncts::default(),
            );
        }
        let is_sized = statistics.is_some();
        let statistics =
            statistics.unwrap_or_else(|| TableStatistics::new(Some(UNKNOWN_ROWS), Vec::new()));
        let table = table
            .to_builder()
            .statistics(statistics)
            .source(LeafIndex(self.host.leaves.len()));
        let scanned = row
            .ids
            .iter()
            .enumerate()
            .map(|(position, &id)| ScanColumn { id, position });
        let scan = Scan::new(table.build().map_err(Error::from)?, scanned.collect());
        let plan = self.filter(self.cx.add(scan, []), enforced.clone());
        let items = self.kept(&Vec::from_iter(written.iter().map(|&at| row.ids[at])));
        let rel = Message::of("read", read.clone());
        self.host.leaves.push(Leaf {
            rel,
            number: self.number,
            columns,
            written,
            enforced,
            is_sized,
        });
        Ok((plan, items))
    }

    /// DataFusion gives a read a filter that it may apply only in part, and repeats it in a filter
    /// above. So where `input` is a read under a filter, none of their conditions may be dropped.
    pub(super) fn distrust_read(&mut self, mut input: Plan) {
        while let [below] = *self.cx.original(input).inputs() {
            input = below;
        }
        let index = self
            .cx
            .get::<Scan>(input)
            .and_then(|scan| scan.table.source().map(|LeafIndex(index)| *index));
        if let Some(index) = index {
            self.host.leaves[index].enforced = Conjuncts::default();
        }
    }

    /// The rows of the table of a read that is kept as it is.
    pub(crate) fn stored_rows(&mut self, read: &Message) -> Result<Option<f64>, Error> {
        let (table, _) = self.describe(read)?;
        Ok(self
            .statistics
            .of(read, &table)?
            .and_then(|known| known.rows))
    }

    /// The table that a read's `base_schema` describes, and the exact types of its columns.
    fn describe(&mut self, read: &Message) -> Result<(Table, Vec<Type>), Error> {
        let schema = read.message("base_schema").cloned().unwrap_or_default();
        let name = read
            .message("named_table")
            .and_then(|named| named.list("names").last());
        let mut table = Table::builder(name.and_then(Value::as_text).unwrap_or("files"));
        let (types, names) = (columns_of(&schema), schema.list("names"));
        let (mut taken, mut at) = (FxHashSet::default(), 0);
        for (position, own) in types.iter().enumerate() {
            // Names only serve to find statistics, so any that is missing or repeated is made up.
            let mut name = names
                .get(at)
                .and_then(Value::as_text)
                .unwrap_or("field")
                .to_owned();
            while !taken.insert(name.to_lowercase()) {
                name = format!("{name}#{position}");
            }
            let add = if own.nullable {
                TableBuilder::column
            } else {
                TableBuilder::required_column
            };
            table = add(table, &name, self.host.types.import(&own.class));
            at += 1 + own.class.inner_names().unwrap_or(0);
        }
        Ok((table.build()?, types))
    }
}
