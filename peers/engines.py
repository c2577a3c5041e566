"""Times the planners of DuckDB, DataFusion and PostgreSQL."""

import json
import os
import shutil
import statistics
import subprocess
import tempfile
import threading
import time
from abc import ABC, abstractmethod
from argparse import Namespace
from collections.abc import Generator, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import datafusion
import duckdb
import psycopg
import pyarrow
from workloads import Result, Table, Workload

# A slower case is planned once, as repeating it would only multiply the wait.
SLOW_MS = 2000


class Engine(ABC):
    version: str

    def __init__(self, args: Namespace) -> None:
        self.args = args

    @abstractmethod
    def load(self, tables: list[Table]) -> None:
        """Replaces all tables."""

    @abstractmethod
    def planning_ms(self, query: str) -> float:
        """Plans the query once."""

    def measure(self, case: str, query: str) -> Result:
        try:
            first = self.planning_ms(query)
            if first > self.args.timeout * 1000:
                raise TimeoutError("timeout")
            samples: list[float] = []
            end = time.monotonic() + self.args.budget
            while first < SLOW_MS and (len(samples) < 5 or time.monotonic() < end):
                samples.append(self.planning_ms(query))
        except Exception as error:  # noqa: BLE001 (DataFusion raises plain exceptions)
            return Result(self.version, case, None, {"error": str(error).partition("\n")[0]})
        samples = samples or [first]
        extra = {"first_ms": round(first, 3), "min_ms": round(min(samples), 3), "runs": len(samples)}
        return Result(self.version, case, round(statistics.median(samples), 3), extra)


class DuckDB(Engine):
    version = duckdb.__version__

    def load(self, tables: list[Table]) -> None:
        self.db = duckdb.connect()
        for table in tables:
            self.db.execute(table.create_statement())
            self.db.execute(f'INSERT INTO "{table.name}" {table.rows_query()}')
        self.db.execute("ANALYZE; SET enable_profiling = 'no_output'; SET profiling_coverage = 'ALL'")
        if self.args.workload == "sql":
            # Generated rows lack the queries' constants, so least and greatest values would prune whole plans.
            self.db.execute("SET disabled_optimizers = 'statistics_propagation'")

    def planning_ms(self, query: str) -> float:
        alarm = threading.Timer(self.args.timeout, self.db.interrupt)
        alarm.start()
        try:
            self.db.execute("EXPLAIN (FORMAT JSON) " + query).fetchall()
        except duckdb.InterruptException:
            raise TimeoutError("timeout") from None
        finally:
            alarm.cancel()
        return float(json.loads(self.db.get_profiling_information(format="json"))["optimizer"]["total_time"]) * 1000


class DataFusion(Engine):
    version = datafusion.__version__

    def load(self, tables: list[Table]) -> None:
        self.context = datafusion.SessionContext(datafusion.SessionConfig().with_target_partitions(2))
        for table in tables:
            rows = duckdb.sql(table.rows_query()).to_arrow_table()
            fields = (field.with_nullable(column.nullable) for field, column in zip(rows.schema, table.columns))
            batches = rows.cast(pyarrow.schema(fields)).combine_chunks().to_batches()
            self.context.register_record_batches(table.name, [batches])

    def planning_ms(self, query: str) -> float:
        frame = self.context.sql(query)
        start = time.perf_counter()
        plan = frame.execution_plan()  # It runs the logical optimizer too.
        end = time.perf_counter()
        del plan  # Freeing it is not timed.
        return (end - start) * 1000


class Postgres(Engine):
    """A throw-away server, which listens only on a socket in its own folder."""

    def __init__(self, args: Namespace, cleanup: ExitStack) -> None:
        super().__init__(args)
        in_debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
        initdb = shutil.which("initdb") or (in_debian[-1] if in_debian else None)
        if not initdb:
            raise SystemExit("PostgreSQL's initdb is not on the PATH. In Debian, install postgresql.")
        programs = Path(initdb).resolve().parent
        self.home = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="peers-"))
        # The server refuses to run as root.
        user = "nobody" if os.geteuid() == 0 else None
        if user:
            shutil.chown(self.home, user)

        def tool(name: str, *words: str) -> None:
            command = [str(programs / name), "-D", f"{self.home}/data", *words]
            subprocess.run(command, check=True, user=user, cwd=self.home, stdout=subprocess.DEVNULL)

        tool("initdb", "-U", "peers", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        tool("pg_ctl", "-l", "log", "-o", f"-k {self.home} -p 5432 -h '' -F -c autovacuum=off -c jit=off", "start")
        cleanup.callback(tool, "pg_ctl", "-m", "immediate", "stop")
        self.db = psycopg.connect(
            host=self.home, port=5432, user="peers", dbname="postgres", autocommit=True, prepare_threshold=None
        )
        cleanup.callback(self.db.close)
        self.version = self.value("SHOW server_version").split()[0]
        if args.exhaustive:
            self.db.execute("SET geqo = off; SET join_collapse_limit = 20; SET from_collapse_limit = 20")

    def value(self, statement: str) -> Any:
        return self.db.execute(statement).fetchall()[0][0]

    def load(self, tables: list[Table]) -> None:
        self.db.execute("SET statement_timeout = 0; DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        file = Path(self.home, "rows.csv")
        for table in tables:
            duckdb.sql(table.rows_query()).write_csv(str(file), header=False)
            self.db.execute(table.create_statement())
            with self.db.cursor().copy(f'COPY "{table.name}" FROM STDIN (FORMAT csv)') as copy, file.open("rb") as rows:
                shutil.copyfileobj(rows, copy)
            self.db.execute(f'VACUUM ANALYZE "{table.name}"')
        self.db.execute(f"SET statement_timeout = {int(self.args.timeout * 1000)}")

    def planning_ms(self, query: str) -> float:
        try:
            return float(self.value("EXPLAIN (SUMMARY, FORMAT JSON) " + query)[0]["Planning Time"])
        except psycopg.errors.QueryCanceled:
            raise TimeoutError("timeout") from None


def measure(args: Namespace, workloads: Iterable[Workload]) -> Generator[Result, None, None]:
    with ExitStack() as cleanup:
        engine: Engine
        if args.peer == "postgres":
            engine = Postgres(args, cleanup)
        else:
            engine = DuckDB(args) if args.peer == "duckdb" else DataFusion(args)
        for tables, queries in workloads:
            engine.load(tables)
            for case, query in queries.items():
                yield (result := engine.measure(case, query))
                if result.ms is None and args.workload == "joins":
                    return
