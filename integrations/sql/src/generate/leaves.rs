//! The operators without inputs.

use rules::ColumnSet;
use rules::algebra::{FunctionScan, Scan, Values};
use rules::scalar::Value;

use super::select::{Column, Select, Stage};
use super::{Feature, Scope, Written};

impl Scope<'_> {
    pub(super) fn scan(&self, scan: &Scan) -> Written<Select> {
        let (alias, table) = (self.state.name('t'), &scan.table);
        let name = match self.state.writer.tables {
            Some(name) if !table.to_string().contains('\0') => name(table)?,
            _ => {
                let parts = table.schema().into_iter().chain(table.name().split('.'));
                let parts = parts.map(|part| self.identifier(part));
                parts.collect::<Written<Vec<_>>>()?.join(".")
            }
        };
        let mut select = Select {
            from: format!("{name} AS {alias}"),
            ..Select::default()
        };
        for column in &scan.columns {
            let name = self.identifier(&table.columns()[column.position].name)?;
            let sql =
                self.dialect()
                    .stored_column(format!("{alias}.{name}"), table, column.position);
            select.columns.insert(column.id, Column::repeatable(sql));
        }
        Ok(select)
    }

    pub(super) fn values(&self, values: &Values) -> Written<Select> {
        let cells = |row: &[Value]| -> Written<Vec<String>> {
            let cells = row.iter().zip(&values.columns);
            cells
                .map(|(value, id)| self.literal(value, self.type_of(*id)))
                .collect()
        };
        let ids = values.columns.iter().copied();
        if values.rows.len() <= 1 {
            let nulls = vec![Value::Null; values.columns.len()];
            let row = cells(values.rows.first().map_or(&nulls[..], |row| row))?;
            return Ok(Select {
                columns: ids.zip(row.into_iter().map(Column::once)).collect(),
                conditions: Vec::from_iter(values.rows.is_empty().then(|| "(1 = 0)".to_owned())),
                stage: Stage::Sealed,
                ..Select::default()
            });
        }
        let row = |row: &[Value]| match row {
            [] => Ok("(1)".to_owned()),
            _ => Ok(format!("({})", cells(row)?.join(", "))),
        };
        let rows = values.rows.iter().map(|own| row(own));
        let rows = rows.collect::<Written<Vec<_>>>()?.join(", ");
        let alias = self.state.name('t');
        let names: Vec<_> = (1..=ids.len()).map(|at| format!("column{at}")).collect();
        let mut from = format!("(VALUES {rows}) AS {alias}");
        if self.dialect().supports(Feature::ColumnAliases) && !names.is_empty() {
            from += &format!("({})", names.join(", "));
        }
        let columns = names
            .iter()
            .map(|name| Column::repeatable(format!("{alias}.{name}")));
        Ok(Select {
            columns: ids.zip(columns).collect(),
            from,
            ..Select::default()
        })
    }

    pub(super) fn function_scan(&self, scan: &FunctionScan, needed: &ColumnSet) -> Written<Select> {
        let alias = self.state.name('t');
        let is_numbered = scan.ordinality().is_some_and(|id| needed.contains(id));
        let width = scan.call.signature().columns().len() + usize::from(is_numbered);
        let name = |position| match scan.columns.id_at(position) {
            Some(id) => self.state.column_name(id),
            None => format!("unused{position}"),
        };
        let names: Vec<_> = (0..width).map(name).collect();
        Ok(Select {
            from: self
                .dialect()
                .table_function(&scan.call, &alias, &names, self)?,
            columns: self.columns_of(&alias, scan.columns.iter().map(|column| column.id)),
            ..Select::default()
        })
    }
}
