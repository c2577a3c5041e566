//! Reads a stream, keeps its watermark, and hands each row to all its scans.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use ruleplan_engine::Stream;
use rules::algebra::{Scan, ScanColumn};
use rules::catalog::Table;
use rules::columns;
use rules::physical::TableScan;
use rules::scalar::Value;

use super::{Counts, Event, Flow, Opener, Result};
use crate::Watermark;
use crate::windows::{micros, timestamp};

pub(super) type Shared<'a> = Rc<RefCell<Feed<'a>>>;

pub(super) struct Feed<'a> {
    table: Table,
    rows: std::iter::Fuse<Stream<'a>>,
    watermark: Watermark,
    /// Rows before this are late.
    clock: i64,
    readers: Vec<Reader>,
    counts: Rc<Counts>,
}

struct Reader {
    positions: Vec<usize>,
    unread: VecDeque<Event>,
}

impl<'a> Opener<'a> {
    pub(super) fn scan(&mut self, scan: &Scan, watermark: Watermark) -> Result<Flow<'a>> {
        let known = self.feeds.iter().find(|it| it.borrow().table == scan.table);
        let feed = match known.cloned() {
            Some(feed) => feed,
            None => self.new_feed(&scan.table, watermark)?,
        };
        let reader = feed.borrow().readers.len();
        feed.borrow_mut().readers.push(Reader {
            positions: scan.columns.iter().map(|column| column.position).collect(),
            unread: VecDeque::new(),
        });
        let events = std::iter::from_fn(move || feed.borrow_mut().next(reader).transpose());
        Ok(Flow {
            layout: scan.columns.iter().map(|column| column.id).collect(),
            events: Box::new(events),
            is_table: false,
        })
    }

    fn new_feed(&mut self, table: &Table, watermark: Watermark) -> Result<Shared<'a>> {
        let cx = self.execution.cx();
        let all = table
            .columns()
            .iter()
            .enumerate()
            .map(|(position, column)| {
                let key = (table.clone(), position);
                let id = columns(cx).intern(key, column.name.clone(), column.data_type);
                ScanColumn { id, position }
            });
        let whole = cx.add(TableScan::new(table.clone(), all.collect()), []);
        let feed = Rc::new(RefCell::new(Feed {
            table: table.clone(),
            rows: self.execution.open(whole)?.fuse(),
            watermark,
            clock: i64::MIN,
            readers: Vec::new(),
            counts: self.execution.per_run(),
        }));
        self.feeds.push(feed.clone());
        Ok(feed)
    }
}

impl Feed<'_> {
    fn next(&mut self, reader: usize) -> Result<Option<Event>> {
        while self.readers[reader].unread.is_empty() {
            match self.rows.next().transpose()? {
                Some(row) => self.hand_out(&row),
                None => break,
            }
        }
        Ok(self.readers[reader].unread.pop_front())
    }

    fn hand_out(&mut self, row: &[Value]) {
        let Watermark { position, lateness } = self.watermark;
        let time = row.get(position).and_then(micros);
        let Some(time) = time.filter(|time| *time >= self.clock) else {
            return self.counts.late.update(|count| count + 1);
        };
        let clock = self.clock.max(time - lateness.0);
        let has_moved = std::mem::replace(&mut self.clock, clock) < clock;
        for Reader { positions, unread } in &mut self.readers {
            let cells = positions.iter().map(|at| row[*at].clone());
            unread.push_back(Event::Row(cells.collect()));
            if has_moved {
                let bound = |at: &usize| match *at == position {
                    true => timestamp(clock).unwrap_or_default(),
                    false => Value::Null,
                };
                let bounds = positions.iter().map(bound).collect();
                unread.push_back(Event::Progress { clock, bounds });
            }
            self.counts.note_state(unread.len());
        }
    }
}
