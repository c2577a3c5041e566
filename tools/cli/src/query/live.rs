//! The output of a query of streams, which may never end.

use std::io::{self, Write};

use planner_runtime::{Cx, Plan};
use ruleplan_engine::{Execution, Stream};
use ruleplan_streams::{EventTime, late_rows};

use crate::failure::warn;

pub(super) fn reads_stream(cx: &Cx, plan: Plan) -> bool {
    let mut nodes = cx.post_order(plan).into_iter();
    nodes.any(|node| cx.ask(node.plan(), EventTime).is_some())
}

/// The same rows, which tell of late ones as they go, and a writer that holds nothing back.
pub(super) fn live<'a>(
    execution: &Execution<'a>,
    mut rows: Stream<'a>,
    out: impl Write,
) -> (Stream<'a>, impl Write) {
    let layout = rows.layout().clone();
    let mut late = LateRows {
        execution: execution.clone(),
        told: 0,
    };
    let telling = std::iter::from_fn(move || {
        let row = rows.next()?;
        // A stream may never end, and may have a late row for each good one.
        late.tell_above(late.told.saturating_mul(10), " so far");
        Some(row)
    });
    (Stream::new(layout, telling), Unbuffered(out))
}

struct LateRows<'a> {
    execution: Execution<'a>,
    told: u64,
}

impl LateRows<'_> {
    fn tell_above(&mut self, least: u64, when: &str) {
        let count = late_rows(&self.execution);
        if count > least {
            self.told = count;
            let rows = if count == 1 { "row" } else { "rows" };
            warn(format_args!("{count} late {rows} dropped{when}"));
        }
    }
}

impl Drop for LateRows<'_> {
    fn drop(&mut self) {
        self.tell_above(0, " in all");
    }
}

struct Unbuffered<W>(W);

impl<W: Write> Write for Unbuffered<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn write_fmt(&mut self, text: std::fmt::Arguments<'_>) -> io::Result<()> {
        self.0.write_fmt(text).and_then(|()| self.0.flush())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
