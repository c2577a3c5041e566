"""Tables, queries and generated rows for the workloads that README.md defines."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

# Aliases in the benchmarks' queries that some peer reserves. Strings and comments are skipped.
RESERVED = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|\b(at|value|character)\b""", re.IGNORECASE)


class Column(NamedTuple):
    name: str
    type: str
    nullable: bool
    distinct: int
    precision: int = -1
    scale: int = -1

    def sql_type(self) -> str:
        return self.type + (f"({self.precision},{self.scale})" if self.precision > 0 else "")


class Table(NamedTuple):
    name: str
    rows: int
    loaded_rows: int
    columns: list[Column]
    key: list[str]

    def create_statement(self) -> str:
        parts = [
            f'"{column.name}" {column.sql_type().replace("DOUBLE", "FLOAT8")}{"" if column.nullable else " NOT NULL"}'
            for column in self.columns
        ]
        if self.key:
            parts.append(f"PRIMARY KEY ({', '.join(self.key)})")
        return f'CREATE TABLE "{self.name}" ({", ".join(parts)})'

    def rows_query(self) -> str:
        """A DuckDB query for the rows to load: each column cycles through its distinct values."""
        counts = {
            column.name: min(column.distinct, max(1000, column.distinct * self.loaded_rows // max(self.rows, 1)))
            for column in self.columns
        }
        numbers = {name: f"r % {count}" for name, count in counts.items()}
        # The key's columns are the digits of the row's number, so it is unique.
        stride = 1
        for name in self.key:
            numbers[name] = f"r // {stride}" + ("" if name == self.key[-1] else f" % {counts[name]}")
            stride *= counts[name]
        values = []
        for column in self.columns:
            value = numbers[column.name]
            if column.type == "DATE":
                value = f"DATE '1992-01-01' + CAST({value} AS INTEGER)"
            elif column.type == "DECIMAL":
                value += f" % {10 ** min(column.precision - column.scale, 9)}"
            values.append(f'CAST({value} AS {column.sql_type()}) AS "{column.name}"')
        return f"SELECT {', '.join(values)} FROM range({self.loaded_rows}) AS numbers(r)"


class Workload(NamedTuple):
    tables: list[Table]
    queries: dict[str, str]


class Result(NamedTuple):
    """`ms` is None if the peer failed, and then `extra` has the error."""

    version: str
    case: str
    ms: float | None
    extra: dict[str, Any]


def joins(shape: str, count: int) -> Workload:
    tables, text = [], "SELECT * FROM t0"
    for j in range(count):
        rows = 1000 * (1 + j * 7 % 10) * (1 + j)
        tables.append(Table(f"t{j}", rows, rows, [Column(f"c{i}", "INTEGER", False, rows) for i in range(count)], []))
        if j:
            partners = {"chain": [j - 1], "star": [0], "clique": list(range(j))}[shape]
            text += f" JOIN t{j} ON " + " AND ".join(f"t{i}.c{j} = t{j}.c{i}" for i in partners)
    return Workload(tables, {f"{shape}-{count}": text})


def read_tables(folder: Path) -> list[Table]:
    """DuckDB serves as the parser of `schema.sql`."""
    statistics = json.loads((folder / "stats.json").read_text("utf-8-sig"))["tables"]
    db = duckdb.connect()
    db.execute((folder / "schema.sql").read_text("utf-8-sig"))
    keys = "SELECT table_name, constraint_column_names FROM duckdb_constraints() WHERE constraint_type = 'PRIMARY KEY'"
    key_of = dict(db.execute(keys).fetchall())
    tables = []
    for (name,) in db.execute("SHOW TABLES").fetchall():
        if "rows" not in statistics.get(name, {}):
            raise SystemExit(f"{folder}/stats.json has no count of rows for {name}")
        rows, known = statistics[name]["rows"], statistics[name].get("columns", {})
        columns = []
        for column, type_name, nullable, *_ in db.execute(f'DESCRIBE "{name}"').fetchall():
            base, *size = re.findall(r"\w+", type_name)
            distinct = known.get(column, {}).get("distinct") or max(min(rows, 1000), rows // 10, 1)
            columns.append(Column(column, base, nullable == "YES", distinct, *map(int, size)))
        tables.append(Table(name, rows, min(rows, max(10_000, rows // 100)), columns, key_of.get(name, [])))
    return tables


def read_folder(folder: Path, only: str) -> Workload:
    files = sorted(folder.glob(f"queries/{only}.sql"))
    if not files:
        raise SystemExit(f"no query matches {folder}/queries/{only}.sql")

    def portable(text: str) -> str:
        return RESERVED.sub(lambda match: f'"{match[1].lower()}"' if match[1] else match[0], text).strip().rstrip(";")

    return Workload(read_tables(folder), {file.stem: portable(file.read_text("utf-8-sig")) for file in files})
