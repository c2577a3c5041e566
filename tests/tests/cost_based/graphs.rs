//! Generated queries of inner joins.

use fastrand::Rng;
use rules::algebra::Direction;
use rules::catalog::{ColumnStatistics, Schema, Table, TableStatistics};
use rules::scalar::DataType;

const COLUMNS: usize = 4;

/// A table and one of its columns, by position.
pub type Column = (usize, usize);

pub struct Graph {
    pub rows: Vec<f64>,
    /// By table and column.
    pub distinct: Vec<Vec<f64>>,
    /// By table, the column by which it is stored in order, if any.
    pub stored_by: Vec<Option<usize>>,
    pub edges: Vec<[Column; 2]>,
}

impl Graph {
    /// A connected graph. Edges share columns, so that equalities imply others.
    pub fn random(rng: &mut Rng, tables: usize) -> Self {
        let rows: Vec<f64> = (0..tables)
            .map(|_| 10f64.powf(0.5 + 5.0 * rng.f64()).round())
            .collect();
        // No column is nearly a key, which estimates treat apart.
        let mut values = |rows: f64| (rows * 0.8).powf(0.4 + 0.6 * rng.f64()).floor();
        let distinct = rows
            .iter()
            .map(|&rows| (0..COLUMNS).map(|_| values(rows)).collect())
            .collect();
        let mut graph = Self {
            rows,
            distinct,
            stored_by: vec![None; tables],
            edges: Vec::new(),
        };
        for table in 1..tables {
            graph.edges.push([
                (rng.usize(..table), rng.usize(..COLUMNS)),
                (table, rng.usize(..COLUMNS)),
            ]);
        }
        for _ in 0..rng.usize(..tables) {
            graph
                .edges
                .push([0, 1].map(|_| (rng.usize(..tables), rng.usize(..COLUMNS))));
            if !graph.is_plain() {
                graph.edges.pop();
            }
        }
        graph
    }

    /// Whether no two columns of a table are equal, and no two tables share two classes.
    fn is_plain(&self) -> bool {
        let mut seen = std::collections::HashSet::new();
        self.classes().iter().all(|class| {
            let pairs = class.iter().flat_map(|a| {
                class
                    .iter()
                    .filter(move |b| *b > a)
                    .map(move |b| (a.0, b.0))
            });
            class.len() > 1
                && pairs
                    .into_iter()
                    .all(|(a, b)| a != b && seen.insert((a, b)))
        })
    }

    /// The transitive closure of the edges.
    pub fn classes(&self) -> Vec<Vec<Column>> {
        let mut classes: Vec<Vec<Column>> = Vec::new();
        for edge in &self.edges {
            let (touched, mut others): (Vec<_>, Vec<_>) = classes
                .into_iter()
                .partition(|class| edge.iter().any(|end| class.contains(end)));
            let mut class = [touched.concat(), edge.to_vec()].concat();
            class.sort_unstable();
            class.dedup();
            others.push(class);
            classes = others;
        }
        classes
    }

    pub fn schema(&self) -> Schema {
        (0..self.rows.len()).fold(Schema::default(), |schema, t| {
            let (mut table, mut statistics) = (Table::builder(&format!("t{t}")), Vec::new());
            for (c, &distinct) in self.distinct[t].iter().enumerate() {
                table = table.required_column(&format!("c{c}"), DataType::Integer);
                statistics.push(ColumnStatistics::default());
                statistics[c].distinct = Some(distinct);
            }
            let order: Vec<_> = self.stored_by[t]
                .map(|column| (column, Direction::ASCENDING))
                .into_iter()
                .collect();
            let statistics = TableStatistics::new(Some(self.rows[t]), statistics);
            schema.with_table(table.order(order).statistics(statistics).build().unwrap())
        })
    }

    /// The query, with FROM, WHERE and the sides of each equality in a random order.
    pub fn sql(&self, rng: &mut Rng) -> String {
        let mut tables: Vec<_> = (0..self.rows.len()).map(|t| format!("t{t}")).collect();
        let mut conditions = Vec::new();
        for edge in &self.edges {
            let mut ends = edge.map(|(t, c)| format!("t{t}.c{c}"));
            rng.shuffle(&mut ends);
            conditions.push(ends.join(" = "));
        }
        rng.shuffle(&mut tables);
        rng.shuffle(&mut conditions);
        format!(
            "select * from {} where {}",
            tables.join(", "),
            conditions.join(" and ")
        )
    }

    /// Whether a class has a column in each of two sets of tables, which are bit masks.
    pub fn links(class: &[Column], a: usize, b: usize) -> Option<[Column; 2]> {
        let member = |set: usize| {
            class
                .iter()
                .copied()
                .find(|(table, _)| set >> table & 1 == 1)
        };
        Some([member(a)?, member(b)?])
    }
}
