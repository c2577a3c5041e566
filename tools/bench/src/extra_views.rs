//! Materialized views over a catalog's own tables, for rows that no query asks for.

use ruleplan_engine::Database;
use rules::catalog::{Catalog, Relation, Table};
use rules::views::{MaterializedView, MaterializedViews};

use crate::Result;

/// Selections, summaries and joins by a foreign key, in turn, each of one negative value of a column.
pub fn make(database: &Database, count: usize) -> Result<MaterializedViews> {
    let mut tables = Vec::new();
    for name in database.relation_names() {
        if let Some(Relation::Table(table)) = database.relation(&[&name])? {
            tables.push(table);
        }
    }
    let texts = (0..)
        .zip(tables.iter().cycle())
        .filter_map(|(number, table)| sql(table, number, number / tables.len()));
    if !tables.iter().any(|table| sql(table, 0, 0).is_some()) {
        return Err("no table has an integer column".into());
    }
    let views = texts.take(count).map(|sql| {
        let mut cx = rules::new_cx();
        let query = ruleplan_sql::bind(&cx, database, &sql)?;
        let columns = query.columns.iter().enumerate();
        let table = columns.fold(Table::builder("view"), |table, (at, (id, _))| {
            table.column(&format!("c{at}"), rules::columns(&cx).data_type(*id))
        });
        Ok(MaterializedView::new(table.build()?, &mut cx, &query)?)
    });
    Ok(MaterializedViews::new(views.collect::<Result<Vec<_>>>()?)?)
}

fn sql(table: &Table, number: usize, round: usize) -> Option<String> {
    let integers: Vec<_> = table
        .columns()
        .iter()
        .filter(|column| column.data_type.is_integer())
        .collect();
    let [tested, key] = [round, round / 3].map(|turn| integers.get(turn % integers.len().max(1)));
    let (tested, key, name) = (&tested?.name, &key?.name, table.name());
    let rest = format!("WHERE t.{tested} = -{}", number + 1);
    let keys = table.foreign_keys();
    Some(match (round % 3, keys.get(round % keys.len().max(1))) {
        (0, _) => format!("SELECT * FROM {name} t {rest}"),
        (1, Some(foreign)) => {
            let aliases: Vec<_> = (0..=*foreign.referenced.iter().max()?)
                .map(|at| format!("p{at}"))
                .collect();
            let pairs = foreign.columns.iter().zip(&foreign.referenced);
            let on: Vec<_> = pairs
                .map(|(&own, other)| format!("t.{} = p.p{other}", table.columns()[own].name))
                .collect();
            format!(
                "SELECT * FROM {name} t JOIN {} p({}) ON {} {rest}",
                foreign.table,
                aliases.join(", "),
                on.join(" AND ")
            )
        }
        _ => format!("SELECT t.{key}, count(*), sum(t.{tested}) FROM {name} t {rest} GROUP BY 1"),
    })
}
