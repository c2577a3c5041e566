"""Uses the test database at the given address through psycopg, pandas and SQLAlchemy."""

import datetime
import sys
import threading
import uuid
import warnings
from decimal import Decimal

import pandas
import psycopg
import sqlalchemy
from psycopg.types.json import Jsonb

VALUES: list[object] = [
    None,
    True,
    7,
    -(2**40),
    0.1,
    Decimal("-12345.670"),
    Decimal("0.000012"),
    "Zoë ' \\",
    b"\x00\xff",
    datetime.date(1999, 12, 31),
    datetime.datetime.fromisoformat("2024-02-29 23:59:59.000001"),
    datetime.datetime.fromisoformat("2024-02-29 12:00:00+05:30"),
    datetime.timedelta(days=-2, seconds=3, microseconds=4),
    uuid.UUID(int=255),
    [1, None, 3],
    [Decimal("1.5")],
]


def check_values(address: str) -> None:
    with psycopg.connect(address) as connection:
        for value in VALUES:
            for placeholder in ["%t", "%b"]:
                for binary in [False, True]:
                    row = connection.execute(f"select {placeholder}", [value], binary=binary).fetchone()
                    assert row == (value,), (value, placeholder, binary, row)
        row = connection.execute("select %b -> 'a'", [Jsonb({"a": [1]})], binary=True).fetchone()
        assert row == ([1],), row


def check_statements(address: str) -> None:
    with psycopg.connect(address) as connection:
        # Often enough that psycopg prepares it.
        for number, name in [(1, "Ada"), (2, "Zoë"), (3, "Bob")] * 4:
            rows = connection.execute("select name from customers where id = %s", [number]).fetchall()
            assert rows == [(name,)], rows
        sql = "select id from customers where name = any(%s) and joined < %s"
        assert connection.execute(sql, [["Ada", "Bob"], "2000-01-01"]).fetchall() == [(3,)]

        try:
            with connection.transaction():
                connection.execute("select nmae from customers")
        except psycopg.errors.UndefinedColumn as error:
            assert error.diag.statement_position == "8"
        else:
            raise AssertionError("a wrong column passed")

        with connection.cursor("named") as cursor:
            cursor.execute("select * from generate_series(%s, 1000000000000)", [5])
            assert cursor.fetchmany(2) == [(5,), (6,)]
        connection.rollback()

        connection.cursor().executemany("insert into archive.orders values (%s)", [["a"], ["b"]])
        connection.commit()
        assert connection.execute("select count(*) from archive.orders").fetchone() == (3,)

        threading.Timer(1, connection.cancel_safe).start()
        try:
            connection.execute("select pg_sleep(60)")
        except psycopg.errors.QueryCanceled:
            connection.rollback()
        else:
            raise AssertionError("the statement was not cancelled")


def check_pandas(address: str) -> None:
    sql = "select name, sum(total) as total from customers join orders on id = customer group by 1 order by 1"
    expected = {"name": ["Ada", "Zoë"], "total": [12.55, 100.0]}
    with psycopg.connect(address) as connection, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "pandas only supports SQLAlchemy")
        assert pandas.read_sql(sql, connection).to_dict("list") == expected

    engine = sqlalchemy.create_engine(address.replace("postgresql:", "postgresql+psycopg:"))
    assert pandas.read_sql(sql, engine).to_dict("list") == expected
    assert pandas.read_sql("customers", engine)["name"].tolist() == ["Ada", "Zoë", "Bob"]
    inspector = sqlalchemy.inspect(engine)
    assert sorted(inspector.get_table_names("shop")) == ["customers", "orders"]
    assert inspector.get_pk_constraint("orders")["constrained_columns"] == ["line", "customer"]


if __name__ == "__main__":
    for check in [check_values, check_statements, check_pandas]:
        check(sys.argv[1])
