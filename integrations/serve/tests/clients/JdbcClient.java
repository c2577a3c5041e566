import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.Date;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.util.ArrayList;
import java.util.List;

/** Uses the test database at the given address through JDBC. */
public final class JdbcClient {
    public static void main(String[] args) throws SQLException {
        try (Connection connection = DriverManager.getConnection(args[0])) {
            checkMetadata(connection.getMetaData());
            checkParameters(connection);
            checkStatements(connection);
        }
    }

    private static void checkMetadata(DatabaseMetaData data) throws SQLException {
        expect("[archive orders TABLE, shop customers TABLE, shop orders TABLE, public spending VIEW]",
            rows(data.getTables(null, null, "%", new String[] {"TABLE", "VIEW"}),
                "TABLE_SCHEM", "TABLE_NAME", "TABLE_TYPE"));
        expect("[customer 4 int4 10 0 NO, line 5 int2 5 0 NO, total 2 numeric 8 2 YES, paid -7 bool 1 0 YES]",
            rows(data.getColumns(null, "shop", "orders", "%"),
                "COLUMN_NAME", "DATA_TYPE", "TYPE_NAME", "COLUMN_SIZE", "DECIMAL_DIGITS", "IS_NULLABLE"));
        expect("[line 1 orders_pkey, customer 2 orders_pkey]",
            rows(data.getPrimaryKeys(null, "shop", "orders"), "COLUMN_NAME", "KEY_SEQ", "PK_NAME"));
        expect("[customer customers id]",
            rows(data.getImportedKeys(null, "shop", "orders"), "FKCOLUMN_NAME", "PKTABLE_NAME", "PKCOLUMN_NAME"));
        expect("[orders_pkey line A, orders_pkey customer A, by_total total D]",
            rows(data.getIndexInfo(null, "shop", "orders", false, false), "INDEX_NAME", "COLUMN_NAME", "ASC_OR_DESC"));
        expect("[archive, information_schema, pg_catalog, public, shop]", rows(data.getSchemas(), "TABLE_SCHEM"));
        expect("[store]", rows(data.getCatalogs(), "TABLE_CAT"));
        expect("true", rows(data.getTypeInfo(), "TYPE_NAME").contains("jsonb"));
    }

    private static void checkParameters(Connection connection) throws SQLException {
        String sql = "select name, total, joined, ?::timestamp as at, ?::timestamptz as instant"
            + " from customers join orders on id = customer where id = ? and total > ? and joined = ? and name = ?";
        Timestamp at = Timestamp.valueOf("2024-02-29 01:02:03.5");
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
            // Often enough that the driver names the statement, and takes its rows in binary format.
            for (int round = 0; round < 8; round++) {
                statement.setTimestamp(1, at);
                statement.setTimestamp(2, at);
                statement.setInt(3, 1);
                statement.setBigDecimal(4, new BigDecimal("0.5"));
                statement.setDate(5, Date.valueOf("2024-01-31"));
                statement.setString(6, "Ada");
                try (ResultSet rows = statement.executeQuery()) {
                    expect("true", rows.next());
                    expect("[Ada, 12.50, 2024-01-31, " + at + ", " + at + "]", List.of(
                        rows.getString(1), rows.getBigDecimal(2), rows.getDate(3), rows.getTimestamp(4),
                        rows.getTimestamp(5)));
                    expect("varchar", rows.getMetaData().getColumnTypeName(1));
                    expect("false", rows.next());
                }
            }
        }
    }

    private static void checkStatements(Connection connection) throws SQLException {
        expect("true", connection.isValid(60));
        expect("public", connection.getSchema());
        expect("" + Connection.TRANSACTION_READ_COMMITTED, connection.getTransactionIsolation());
        connection.setReadOnly(true);
        connection.setAutoCommit(false);
        try (Statement statement = connection.createStatement()) {
            statement.setFetchSize(10);
            try (ResultSet rows = statement.executeQuery("select * from generate_series(1, 1000000000000)")) {
                for (long number = 1; number <= 25; number++) {
                    expect("true " + number, rows.next() + " " + rows.getLong(1));
                }
            }
            statement.setQueryTimeout(1);
            try {
                statement.execute("select pg_sleep(60)");
                throw new AssertionError("the statement was not cancelled");
            } catch (SQLException error) {
                expect("57014", error.getSQLState());
            }
        }
        connection.rollback();
    }

    private static List<String> rows(ResultSet rows, String... columns) throws SQLException {
        List<String> lines = new ArrayList<>();
        try (rows) {
            while (rows.next()) {
                List<String> cells = new ArrayList<>();
                for (String column : columns) {
                    cells.add(rows.getString(column));
                }
                lines.add(String.join(" ", cells));
            }
        }
        return lines;
    }

    private static void expect(String expected, Object found) {
        if (!expected.equals(String.valueOf(found))) {
            throw new AssertionError("expected " + expected + ", found " + found);
        }
    }
}
