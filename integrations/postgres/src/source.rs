//! A database of a server as a source.

use std::collections::HashMap;
use std::sync::Arc;

use planner_runtime::{Cancellation, Pass, PlannerBuilder};
use ruleplan_engine::{Executor, Rows, ScanRequest, Source};
use ruleplan_sql::generate::Dialect;
use rules::ColumnId;
use rules::catalog::{Relation, Table};
use rules::scalar::{Expr, Value};

use crate::convention::{self, FromPostgres, PostgresLookupJoin};
use crate::definition::{self, Listed};
use crate::dialect::ServerDialect;
use crate::exact::is_there;
use crate::server::Server;
use crate::transaction::Transaction;
use crate::{Result, lookup, narrow, statement, statistics, work};

/// The tables and views of one database of a PostgreSQL server, read-only. The planner has the server run
/// what is cheaper there and means exactly the same. Any number of threads can use it at once.
pub struct PostgresSource {
    server: Server,
    tables: Arc<HashMap<String, Listed>>,
    /// That of one execution, if this is its snapshot.
    transaction: Option<Transaction>,
}

impl PostgresSource {
    /// Connects to an address like `postgres://user@host:5432/database`, and reads the names of the
    /// tables. What the address leaves out comes from libpq's environment variables and `~/.pgpass`.
    pub fn open(address: &str) -> Result<Self> {
        let server = Server::new(address)?;
        let transaction = Transaction::new(&server, None);
        server.set_strings(definition::strings(&transaction)?);
        let tables = definition::list(&transaction)?.into_iter();
        Ok(Self {
            server,
            tables: Arc::new(tables.map(|table| (table.full_name(), table)).collect()),
            transaction: None,
        })
    }

    pub(crate) fn server(&self) -> &Server {
        &self.server
    }

    pub(crate) fn transaction(&self) -> Transaction {
        let own = self.transaction.clone();
        own.unwrap_or_else(|| Transaction::new(&self.server, None))
    }
}

impl Source for PostgresSource {
    fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.tables.keys().cloned().collect();
        names.sort();
        names
    }

    fn relation(&self, name: &str) -> Result<Relation> {
        let unknown = || {
            self.server
                .fault(format_args!("there is no table named {name}"))
        };
        let listed = self.tables.get(name).ok_or_else(unknown)?;
        let transaction = Transaction::brief(&self.server);
        let (table, definition) = definition::read(&transaction, listed)?;
        let table = table.build()?;
        let statistics = statistics::read(&transaction, listed, &table, &definition)?;
        self.server.remember(&table, definition);
        Ok(Relation::Table(
            table.to_builder().statistics(statistics).build()?,
        ))
    }

    /// The server's views are read as tables.
    fn is_view(&self, _name: &str) -> Option<bool> {
        Some(false)
    }

    fn name_parts(&self, name: &str) -> Vec<String> {
        match self.tables.get(name).filter(|listed| listed.name != name) {
            Some(listed) => vec![listed.schema.clone(), listed.name.clone()],
            None => vec![name.to_owned()],
        }
    }

    /// The plain dialect would pad a `CHAR(n)`, or follow a column's collation.
    fn dialect(&self) -> Option<Box<dyn Dialect + '_>> {
        Some(Box::new(ServerDialect::new(&self.server)))
    }

    fn scan(&self, table: &Table) -> Result<Rows<'static>> {
        self.read(&ScanRequest::all(table))
    }

    fn read(&self, request: &ScanRequest) -> Result<Rows<'static>> {
        statement::read(&self.transaction(), request)
    }

    fn look_up(
        &self,
        request: &ScanRequest,
        key: &[(usize, Value)],
    ) -> Result<Option<Rows<'static>>> {
        let mut request = request.clone();
        for (position, value) in key {
            let own = request.table.columns()[*position].data_type;
            if !self.server.compares(own) || !is_there(value) {
                return Ok(None);
            }
            let equality = Expr::equal(
                Expr::column(ColumnId(*position as u32), own),
                Expr::literal(value.clone()),
            );
            request.filter = request.filter.iter().cloned().chain([equality]).collect();
        }
        self.read(&request).map(Some)
    }

    fn snapshot(&self, cancellation: Option<&Cancellation>) -> Option<Arc<dyn Source>> {
        Some(Arc::new(Self {
            server: self.server.clone(),
            tables: self.tables.clone(),
            transaction: Some(Transaction::new(&self.server, cancellation)),
        }))
    }

    fn extend_planner(&self, planner: PlannerBuilder) -> PlannerBuilder {
        let planner = planner.program(|program| {
            let narrowing = Pass::new("narrow_postgres_statements", narrow::narrow_statements);
            program.searching(&convention::RULES).then(narrowing)
        });
        planner
            .provider(convention::providers)
            .provider(work::providers)
    }

    fn extend_executor(&self, executor: Executor) -> Executor {
        executor
            .with_operator::<FromPostgres>(statement::convert)
            .with_operator::<PostgresLookupJoin>(lookup::run)
    }
}
