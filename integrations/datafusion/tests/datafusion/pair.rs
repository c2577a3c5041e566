//! Two sessions over the same tables, without and with Ruleplan.

use std::path::Path;
use std::sync::LazyLock;

use datafusion::prelude::{SessionConfig, SessionContext};
use ruleplan_datafusion::{Ruleplan, collect_statistics};

use crate::compare::{Answer, FallBacks, answer};
use crate::rows::same_rows;
use crate::session::with_ruleplan;
use crate::{parquet, tpch};

const SHOP: &str = "
    CREATE TABLE maker (id INT PRIMARY KEY, name VARCHAR NOT NULL, land VARCHAR);
    INSERT INTO maker VALUES (1, 'Aho', 'fi'), (2, 'Bell', 'uk'), (3, 'Cruz', NULL), (4, 'Diaz', 'uk');
    CREATE TABLE item (id INT NOT NULL, maker INT, size BIGINT, price DECIMAL(6, 2), weight DOUBLE);
    INSERT INTO item VALUES (10, 1, 3, 1.25, 0.0), (11, 1, NULL, 7.10, -0.0), (12, 2, 9223372036854775807, NULL, 2.5),
        (13, NULL, 3, 0.01, CAST('NaN' AS DOUBLE)), (14, 9, 1, 1.25, NULL), (15, 3, 2, 9999.99, -CAST('NaN' AS DOUBLE));
    CREATE TABLE sale (item INT, count INT, day DATE);
    INSERT INTO sale VALUES (10, 1, '2024-01-31'), (10, 3, '2024-02-29'), (11, 0, NULL), (NULL, 2, '2024-02-29'),
        (12, NULL, '2023-12-31'), (12, 3, '2024-01-31'), (12, 3, '2024-01-31'), (15, 2, '2024-03-01'), (99, 1, NULL)";

pub struct Pair {
    pub plain: SessionContext,
    pub ours: SessionContext,
    pub fall_backs: FallBacks,
}

impl Pair {
    pub fn new(ruleplan: Ruleplan) -> Self {
        let plain = SessionContext::new_with_config(SessionConfig::new().with_target_partitions(2));
        Self::over(plain, ruleplan)
    }

    pub fn over(plain: SessionContext, ruleplan: Ruleplan) -> Self {
        let fall_backs = FallBacks::default();
        Self {
            ours: with_ruleplan(&plain, fall_backs.watch(ruleplan.keeping_joins_below(0))),
            plain,
            fall_backs,
        }
    }

    /// Three small tables with NULLs, duplicates, rows without partners and extreme values.
    pub async fn shop(ruleplan: Ruleplan) -> Self {
        let pair = Self::new(ruleplan);
        pair.execute(SHOP).await;
        pair
    }

    pub async fn tpch(ruleplan: Ruleplan) -> Self {
        let pair = Self::new(ruleplan);
        parquet::register_folder(&pair.plain, tpch_folder())
            .await
            .unwrap();
        pair
    }

    /// The same tables, with collected statistics.
    pub async fn measured(self) -> Self {
        let collected = collect_statistics(&self.plain).await.unwrap();
        Self::over(self.plain, Ruleplan::default().with_statistics(collected))
    }

    pub async fn execute(&self, statements: &str) {
        for sql in statements.split(';') {
            self.plain.sql(sql).await.unwrap().collect().await.unwrap();
        }
    }

    /// Asserts the same columns and rows, in the same order if the query ends in `-- ordered`.
    pub async fn same(&self, sql: &str) -> Answer {
        let expected = answer(&self.plain, sql)
            .await
            .unwrap_or_else(|error| panic!("{sql}\nplain: {error}"));
        let found = answer(&self.ours, sql)
            .await
            .unwrap_or_else(|error| panic!("{sql}\n{error}"));
        assert_eq!(found.columns, expected.columns, "{sql}");
        let is_same = same_rows(&found.rows, &expected.rows, sql.ends_with("-- ordered"));
        assert!(
            is_same,
            "{sql}\n{:?}\nis not\n{:?}\n{}",
            found.rows,
            expected.rows,
            self.plan(sql).await
        );
        found
    }

    /// Also asserts that the plan is Ruleplan's.
    pub async fn planned(&self, sql: &str) -> Answer {
        let found = self.same(sql).await;
        assert_eq!(self.fall_backs.take(), [""; 0], "{sql}");
        assert!(
            self.plan(sql).await.contains("SubqueryAlias: __ruleplan"),
            "{sql}"
        );
        found
    }

    pub async fn plan(&self, sql: &str) -> String {
        let plan = self
            .ours
            .sql(sql)
            .await
            .unwrap()
            .into_optimized_plan()
            .unwrap();
        plan.display_indent().to_string()
    }
}

/// Small TPC-H tables, generated once for all tests.
pub fn tpch_folder() -> &'static Path {
    static FOLDER: LazyLock<std::path::PathBuf> = LazyLock::new(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("tpch-0.01");
        tpch::generate(&folder, 0.01).unwrap();
        folder
    });
    &FOLDER
}
