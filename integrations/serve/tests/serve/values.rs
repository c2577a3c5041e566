//! Values in both formats and both directions.

use std::error::Error;
use std::fmt::Debug;
use std::time::{Duration, SystemTime};

use bytes::BytesMut;
use postgres::Client;
use postgres::types::{FromSql, FromSqlOwned, IsNull, ToSql, Type, to_sql_checked};

use crate::{connect, refusal, rows, start};

/// A value of any type, in binary format.
#[derive(Debug, PartialEq)]
struct Binary(Vec<u8>);

impl FromSql<'_> for Binary {
    fn from_sql(_: &Type, bytes: &[u8]) -> Result<Self, Box<dyn Error + Sync + Send>> {
        Ok(Self(bytes.to_vec()))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

impl ToSql for Binary {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn Error + Sync + Send>> {
        out.extend_from_slice(&self.0);
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    to_sql_checked!();
}

fn hex(digits: &str) -> Binary {
    let digits = digits.replace(' ', "");
    let byte = |at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap();
    Binary((0..digits.len()).step_by(2).map(byte).collect())
}

#[track_caller]
fn both_ways<T: ToSql + FromSqlOwned + PartialEq + Debug + Sync>(
    client: &mut Client,
    name: &str,
    text: &str,
    value: T,
) {
    let sql = format!("select '{text}'::{name}, $1::{name}::text");
    let row = client.query_one(&sql, &[&value]).unwrap();
    assert_eq!((row.get::<_, T>(0), row.get(1)), (value, text), "{name}");
}

#[test]
fn the_driver_and_the_server_agree_on_binary_values() {
    let server = start();
    let client = &mut connect(&server);
    let time = SystemTime::UNIX_EPOCH + Duration::from_micros(1_500_000);
    both_ways(client, "boolean", "true", true);
    both_ways(client, "smallint", "-32768", i16::MIN);
    both_ways(client, "integer", "-7", -7);
    both_ways(client, "bigint", "9223372036854775807", i64::MAX);
    both_ways(client, "float8", "-1.5e-300", -1.5e-300);
    both_ways(client, "text", "Zoë", "Zoë".to_owned());
    both_ways(client, "bytea", "\\x00ff", vec![0_u8, 255]);
    both_ways(client, "timestamp", "1970-01-01 00:00:01.5", time);
    both_ways(client, "timestamptz", "1970-01-01 00:00:01.5+00", time);
    both_ways(client, "oid", "4000000000", 4_000_000_000_u32);
    both_ways(client, "integer[]", "{1,NULL}", vec![Some(1), None]);
    both_ways(client, "text[]", "{}", Vec::<String>::new());
}

/// The bytes are those of PostgreSQL's `numeric_send` and the like.
#[test]
fn other_types_have_the_bytes_that_postgresql_gives_them() {
    let server = start();
    let client = &mut connect(&server);
    for (name, text, bytes) in [
        ("numeric", "0", "0000 0000 0000 0000"),
        ("numeric", "0.00", "0000 0000 0000 0002"),
        (
            "numeric",
            "-12345.670",
            "0003 0001 4000 0003 0001 0929 1a2c",
        ),
        ("numeric", "100000000", "0001 0002 0000 0000 0001"),
        ("numeric", "0.000012", "0001 fffe 0000 0006 04b0"),
        ("date", "1999-12-31", "ffffffff"),
        (
            "interval",
            "1 mon 2 days 00:00:03",
            "00000000002dc6c0 00000002 00000001",
        ),
        (
            "uuid",
            "00000000-0000-0000-0000-0000000000ff",
            "000000000000000000000000000000ff",
        ),
        ("json", "[1]", "5b315d"),
        ("jsonb", "[1]", "01 5b315d"),
    ] {
        both_ways(client, name, text, hex(bytes));
    }
}

#[test]
fn wrong_bytes_are_an_error() {
    let server = start();
    let mut client = connect(&server);
    for (name, bytes, state) in [
        ("integer", "0001", "22P03"),
        ("text", "ff", "22021"),
        ("numeric", "0002 0000 0000 0000 0001", "22P03"),
        ("numeric", "0000 0000 c000 0000", "22P02"),
        ("numeric", "0001 0040 0000 0000 0001", "22003"),
        ("date", "7fffffff", "22008"),
        ("timestamp", "8000000000000000", "22008"),
        (
            "integer[]",
            "00000001 00000000 00000017 7fffffff 00000001",
            "22P03",
        ),
        ("integer[]", "00000002 00000000 00000017", "0A000"),
    ] {
        let error = refusal(client.query(&format!("select $1::{name}"), &[&hex(bytes)]));
        assert_eq!(error.code().code(), state, "{name} {bytes}: {error:?}");
    }
}

#[test]
fn text_is_postgresqls() {
    let server = start();
    let sql = "select paid, total, joined, name, array[paid] from orders join customers on id = customer order by 2";
    let expected = [
        "f|0.05|2024-01-31|Ada|{f}",
        "t|12.50|2024-01-31|Ada|{t}",
        "NULL|100.00|NULL|Zoë|{NULL}",
    ];
    assert_eq!(rows(&mut connect(&server), sql), expected);
}

#[test]
fn a_parameter_has_the_clients_type_or_that_of_its_use() {
    let server = start();
    let mut client = connect(&server);
    let sql = "select name, $2 from customers where id = $1 limit $3";
    let inferred = client.prepare(sql).unwrap();
    assert_eq!(inferred.params(), [Type::INT4, Type::TEXT, Type::INT8]);
    assert_eq!(inferred.columns()[0].type_(), &Type::VARCHAR);

    let declared = client
        .prepare_typed(sql, &[Type::INT8, Type::FLOAT4])
        .unwrap();
    let row = client
        .query_one(&declared, &[&3_i64, &0.1_f32, &None::<i64>])
        .unwrap();
    assert_eq!((row.get(0), row.get(1)), ("Bob", 0.1_f64));
    let row = client
        .query_one(&inferred, &[&1, &"'; --", &1_i64])
        .unwrap();
    assert_eq!((row.get(0), row.get(1)), ("Ada", "'; --"));
}

#[test]
fn a_number_is_as_wide_as_its_column() {
    let server = start();
    let sql = "select line from orders where total = 100 union all select 5000000000 order by 1";
    let found = connect(&server).query(sql, &[]).unwrap();
    assert_eq!(
        Vec::<i64>::from_iter(found.iter().map(|row| row.get(0))),
        [1, 5_000_000_000]
    );
}

#[test]
fn a_date_may_have_a_zone_without_a_time() {
    let server = start();
    let sql = "select '2024-01-31 -09'::date, '2024-01-31 +05:30'::timestamptz";
    assert_eq!(
        rows(&mut connect(&server), sql),
        ["2024-01-31|2024-01-30 18:30:00+00"]
    );
}
