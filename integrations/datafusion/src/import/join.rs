//! Joins.

use std::collections::HashMap;

use datafusion::common::{DFSchema, JoinType, NullEquality};
use datafusion::logical_expr::{self as host, Operator, binary_expr, build_join_schema};
use rules::algebra::{Join, JoinKind, MarkJoin};
use rules::scalar::Conjuncts;

use super::{Imported, Importer, Row};
use crate::error::{Result, unsupported};
use crate::host::{column_at, replace_columns};

impl Importer<'_> {
    pub(super) fn join(&mut self, join: &host::Join) -> Result<Imported> {
        let (mut left, mut right) = (self.plan(&join.left)?, self.plan(&join.right)?);
        let on = self.join_condition(join, &left, &right)?;
        if matches!(join.join_type, JoinType::RightSemi | JoinType::RightAnti) {
            std::mem::swap(&mut left, &mut right);
        }
        let (inputs, mut columns) = ([left.plan, right.plan], left.columns);
        let kind = match join.join_type {
            JoinType::Inner => JoinKind::Inner,
            JoinType::Left => JoinKind::Left,
            JoinType::Right => JoinKind::Right,
            JoinType::Full => JoinKind::Full,
            JoinType::LeftSemi | JoinType::RightSemi => JoinKind::Semi,
            JoinType::LeftAnti | JoinType::RightAnti => JoinKind::Anti,
            JoinType::LeftMark => {
                // DataFusion's mark is never NULL, like ours without a test.
                let mark = self.fresh_column(None, join.schema.field(columns.len()));
                columns.push(mark);
                let plan = self
                    .cx
                    .add(MarkJoin::new(on, Conjuncts::default(), mark), inputs);
                return Ok(Imported { plan, columns });
            }
            JoinType::RightMark => return unsupported("a right mark join"),
        };
        if !matches!(kind, JoinKind::Semi | JoinKind::Anti) {
            columns.extend(right.columns);
        }
        Ok(Imported {
            plan: self.cx.add(Join::new(kind, on), inputs),
            columns,
        })
    }

    fn join_condition(
        &mut self,
        join: &host::Join,
        left: &Imported,
        right: &Imported,
    ) -> Result<Conjuncts> {
        let equals = match join.null_equality {
            NullEquality::NullEqualsNothing => Operator::Eq,
            NullEquality::NullEqualsNull => Operator::IsNotDistinctFrom,
        };
        // The sides of a semi join may use the same names, as those of INTERSECT do. So each key
        // is renamed by its own side, to the positions of its columns in a pair of rows.
        let (left_schema, right_schema) = (join.left.schema(), join.right.schema());
        let pair = build_join_schema(
            &numbered(left_schema, 0)?,
            &numbered(right_schema, left.columns.len())?,
            &JoinType::Inner,
        )?;
        let (on_left, on_right) = ((&**left_schema, 0), (&**right_schema, left.columns.len()));
        let mut conditions = Vec::new();
        for (left_key, right_key) in &join.on {
            let keys = (
                by_position(left_key, &[on_left])?,
                by_position(right_key, &[on_right])?,
            );
            conditions.push(binary_expr(keys.0, equals, keys.1));
        }
        if let Some(filter) = &join.filter {
            conditions.push(by_position(filter, &[on_left, on_right])?);
        }
        let columns = [&left.columns[..], &right.columns[..]].concat();
        self.conditions(&conditions, Row::new(&pair, &columns))
    }
}

/// The same fields, named by their positions counted from `first`.
fn numbered(schema: &DFSchema, first: usize) -> Result<DFSchema> {
    let fields = schema.fields().iter().zip(first..);
    let fields = fields.map(|(field, position)| (**field).clone().with_name(position.to_string()));
    Ok(DFSchema::from_unqualified_fields(
        fields.collect(),
        HashMap::<String, String>::new(),
    )?)
}

/// Names each column as [`numbered`] does, from the only one of `sides` that has it.
fn by_position(expr: &host::Expr, sides: &[(&DFSchema, usize)]) -> Result<host::Expr> {
    replace_columns(expr.clone(), |column| {
        let mut found = sides
            .iter()
            .filter_map(|(schema, first)| Some(first + schema.maybe_index_of_column(&column)?));
        found
            .next()
            .filter(|_| found.next().is_none())
            .map(column_at)
    })
}
