//! The leaves: reads, constant rows, and relations that were kept.

use planner_runtime::Plan;
use rules::ColumnSet;
use rules::algebra::{Opaque, Scan, Values};
use rules::scalar::{Conjuncts, Value};

use super::{Exported, Exporter, Leaves, Result, Row};
use crate::error::inexpressible;
use crate::host::{Leaf, LeafIndex};
use crate::literal;
use crate::message::{Message, Value as Field};
use crate::types::{Type, schema_of};

impl Exporter<'_> {
    fn leaf(&self, index: Option<usize>) -> Result<(&Leaf, Leaves)> {
        match index.and_then(|index| self.host.leaves.get(index)) {
            Some(leaf) => Ok((
                leaf,
                Leaves {
                    first: leaf.number,
                    are_sized: leaf.is_sized,
                },
            )),
            None => inexpressible("a table or an operator that the plan did not have"),
        }
    }

    fn leaf_of(&self, scan: &Scan) -> Result<(&Leaf, Leaves)> {
        self.leaf(scan.table.source().map(|LeafIndex(index)| *index))
    }

    /// The conditions that `plan` applies itself, if it is a read.
    pub(super) fn enforced_by(&self, plan: Plan) -> Conjuncts {
        let leaf = self
            .cx
            .get::<Scan>(plan)
            .and_then(|scan| self.leaf_of(&scan).ok());
        leaf.map(|(leaf, _)| leaf.enforced.clone())
            .unwrap_or_default()
    }

    pub(super) fn opaque(&self, opaque: &Opaque) -> Result<Exported> {
        let (leaf, leaves) = self.leaf(opaque.handle.try_into().ok())?;
        let types = leaf.columns.iter().map(|(_, own)| own.clone());
        let row = Row::of(opaque.columns.iter().copied().zip(types));
        Ok(Exported {
            rel: leaf.rel.clone(),
            row,
            leaves,
        })
    }

    pub(super) fn scan(&self, scan: &Scan, needed: &ColumnSet) -> Result<Exported> {
        let (leaf, leaves) = self.leaf_of(scan)?;
        let read = Vec::from_iter(
            scan.columns
                .iter()
                .filter(|column| needed.contains(column.id)),
        );
        let mut positions = Vec::from_iter(read.iter().map(|column| column.position));
        if self.is_as_written {
            positions.extend(&leaf.written);
        }
        if positions.is_empty() {
            // Many hosts have no relation without fields.
            positions.extend(leaf.written.first());
        }
        positions.sort_unstable();
        positions.dedup();
        let place = |position| positions.partition_point(|&earlier| earlier < position);
        let row = Row {
            types: positions
                .iter()
                .map(|&at| leaf.columns[at].1.clone())
                .collect(),
            positions: read
                .iter()
                .map(|column| (column.id, place(column.position)))
                .collect(),
        };
        let rel = leaf
            .rel
            .map_children(|_, read| Ok(narrowed(read, leaf, &positions)))?;
        Ok(Exported { rel, row, leaves })
    }

    pub(super) fn values(&self, values: &Values, needed: &ColumnSet) -> Result<Exported> {
        let (mut row, mut rows) = (Row::default(), vec![Vec::new(); values.rows.len()]);
        let mut add = |class, cells: Vec<&Value>| {
            row.types
                .push(Type::new(class, cells.iter().any(|cell| cell.is_null())));
            let class = &row.types[row.types.len() - 1].class;
            rows.iter_mut()
                .zip(cells)
                .for_each(|(row, cell)| row.push(literal::write(cell, class)));
        };
        let read = Vec::from_iter(
            values
                .columns
                .iter()
                .enumerate()
                .filter(|(_, id)| needed.contains(**id)),
        );
        for &(at, id) in &read {
            let ours = || {
                self.host
                    .types
                    .export(rules::columns(self.cx).data_type(*id))
            };
            let class = self.host.classes.get(id).cloned().unwrap_or_else(ours);
            add(class, values.rows.iter().map(|row| &row[at]).collect());
        }
        if read.is_empty() {
            add(
                Type::boolean(false).class,
                vec![&Value::Boolean(true); values.rows.len()],
            );
        }
        row.positions = read.iter().map(|(_, id)| **id).zip(0..).collect();
        let rows: Option<Vec<Vec<_>>> = rows.into_iter().map(Option::from_iter).collect();
        // A consumer that goes by names must be able to tell two such tables apart.
        let prefix = format!("constant_{}", read.first().map_or(0, |(_, id)| id.0));
        let (Some(rows), Some(schema)) = (rows, schema_of(&row.types, &prefix)) else {
            return inexpressible("constant rows of a type that the plan does not state");
        };
        let is_old = self.host.functions.is_old();
        let cell = |literal| {
            if is_old {
                literal
            } else {
                Message::of("literal", literal)
            }
        };
        let rows = rows
            .into_iter()
            .map(|row| Message::of("fields", Field::list(row.into_iter().map(cell))));
        let table = Message::of(
            if is_old { "values" } else { "expressions" },
            Field::list(rows),
        );
        let rel = Message::of(
            "read",
            Message::of("base_schema", schema).with("virtual_table", table),
        );
        Ok(Exported {
            rel,
            row,
            leaves: Leaves::NONE,
        })
    }
}

/// The read of the columns at `positions`.
fn narrowed(read: &Message, leaf: &Leaf, positions: &[usize]) -> Message {
    if leaf.written == positions && read.at(&["common", "emit"]).is_none() {
        return read.clone();
    }
    let items = positions
        .iter()
        .map(|&position| Message::of("field", position));
    let mask = read.message("projection").cloned();
    let mask = mask.unwrap_or_else(|| Message::of("maintain_singular_struct", true));
    let mask = mask.with("select", Message::of("struct_items", Field::list(items)));
    let read = read.clone().with("projection", mask);
    let Some(common) = read.message("common") else {
        return read;
    };
    let mut common = common
        .clone()
        .without("emit")
        .with("direct", Message::default());
    if let Some(hint) = common.message("hint").cloned() {
        common = common.with("hint", hint.without("output_names"));
    }
    read.with("common", common)
}
