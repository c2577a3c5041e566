//! Tables that never end.

use std::sync::Arc;

use ruleplan_engine::{Rows, Source, attach};
use rules::catalog::{Relation, Table};
use rules::scalar::DataType;

use crate::{Error, Span, Watermark};

type Opened = Result<Rows<'static>, ruleplan_engine::Error>;

/// What estimates take for the rows of a stream.
const NOMINAL_ROWS: f64 = 1e6;

pub(crate) struct StreamSource {
    pub watermark: Watermark,
    definition: Table,
    open: Box<dyn Fn(&Table) -> Opened + Send + Sync>,
}

/// A stream with the name and the columns of `definition`, whose event time is the column `time`.
/// Each query calls `open` once for its rows, which have all the columns.
pub fn stream_table(
    definition: &Table,
    time: &str,
    lateness: impl Into<Span>,
    open: impl Fn(&Table) -> Result<Rows<'static>, ruleplan_engine::Error> + Send + Sync + 'static,
) -> Result<Table, Error> {
    let position = definition.position(time);
    let position = position
        .ok_or_else(|| Error::invalid(format!("the stream {definition} has no column {time}")))?;
    let found = definition.columns()[position].data_type;
    if found != DataType::Timestamp {
        return Err(Error::invalid(format!(
            "the event time {definition}.{time} must be a TIMESTAMP, not {found}"
        )));
    }
    // Nothing checks a stream's keys or its order, so no rule may rely on them.
    let mut table = Table::builder(definition.name()).rows(NOMINAL_ROWS);
    for column in definition.columns() {
        table = match &column.unsupported {
            Some(reason) => table.unsupported_column(&column.name, reason),
            None => table.column(&column.name, column.data_type),
        };
    }
    let source = StreamSource {
        watermark: Watermark::new(position, lateness),
        definition: definition.clone(),
        open: Box::new(open),
    };
    Ok(attach(table, Arc::new(source))?)
}

impl Source for StreamSource {
    fn names(&self) -> Vec<String> {
        vec![self.definition.name().to_owned()]
    }

    fn relation(&self, _: &str) -> Result<Relation, ruleplan_engine::Error> {
        Ok(Relation::Table(self.definition.clone()))
    }

    fn scan(&self, _: &Table) -> Opened {
        (self.open)(&self.definition)
    }
}
