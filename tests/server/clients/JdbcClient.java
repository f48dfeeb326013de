import java.math.BigDecimal;
import java.sql.Array;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.Date;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Prints what the PostgreSQL JDBC driver sees, as lines of "topic: text". Arguments: HOST PORT USER PASSWORD. */
public final class JdbcClient {
  /** The driver prepares a statement on the server at its fifth use, and then asks for binary results. */
  private static final int USES = 7;

  public static void main(String[] arguments) throws SQLException {
    String url = "jdbc:postgresql://" + arguments[0] + ":" + arguments[1] + "/default";
    try (Connection connection = DriverManager.getConnection(url, arguments[2], arguments[3])) {
      readMetadata(connection.getMetaData());
      readRows(connection);
      sendParameters(connection);
      fail(connection, "error", "SELECT nothing FROM sales", 0);
      fail(connection, "cancelled", "SELECT count(*) FROM range(1000000000000000) t(i) WHERE hash(i) = 1", 1);
      fetchInBatches(connection);
    }
  }

  private static void print(String topic, Object text) {
    System.out.println(topic + ": " + text);
  }

  private static List<String> lines(ResultSet rows, String... columns) throws SQLException {
    List<String> lines = new ArrayList<>();
    while (rows.next()) {
      List<String> values = new ArrayList<>();
      for (String column : columns) {
        values.add(rows.getString(column));
      }
      lines.add(String.join(" ", values));
    }
    return lines;
  }

  private static void printRows(String topic, ResultSet rows, String... columns) throws SQLException {
    lines(rows, columns).forEach(line -> print(topic, line));
  }

  private static void printColumns(String topic, ResultSetMetaData columns) throws SQLException {
    for (int n = 1; n <= columns.getColumnCount(); n++) {
      print(topic, columns.getColumnName(n) + " " + columns.getColumnType(n) + " " + columns.getColumnTypeName(n));
    }
  }

  private static void readMetadata(DatabaseMetaData database) throws SQLException {
    printRows("catalog", database.getCatalogs(), "TABLE_CAT");
    printRows("schema", database.getSchemas(), "TABLE_SCHEM");
    printRows("table", database.getTables(null, null, "%", null), "TABLE_SCHEM", "TABLE_NAME", "TABLE_TYPE");
    printRows("column", database.getColumns(null, "public", "kinds", "%"), "COLUMN_NAME", "DATA_TYPE", "TYPE_NAME");
    printRows("price", database.getColumns(null, null, "kinds", "price"), "COLUMN_SIZE", "DECIMAL_DIGITS");
    print("keys", lines(database.getPrimaryKeys(null, "public", "kinds")).size()
        + " " + lines(database.getImportedKeys(null, "public", "kinds")).size()
        + " " + lines(database.getIndexInfo(null, "public", "kinds", false, true)).size()
        + " " + lines(database.getProcedures(null, "public", "%")).size());
    print("type", lines(database.getTypeInfo(), "TYPE_NAME", "DATA_TYPE").contains("numeric 2"));
  }

  private static String text(Object value) throws SQLException {
    if (value instanceof Array array) {
      return Arrays.toString((Object[]) array.getArray());
    }
    return value instanceof byte[] bytes ? Arrays.toString(bytes) : String.valueOf(value);
  }

  private static void readRows(Connection connection) throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement("SELECT * FROM kinds WHERE whole = ?")) {
      printColumns("described", statement.getMetaData());
    }
    try (PreparedStatement statement = connection.prepareStatement("SELECT * FROM kinds WHERE flag = ?")) {
      for (int use = 0; use < USES; use++) {
        statement.setBoolean(1, true);
        ResultSet rows = statement.executeQuery();
        if (use == 0) {
          printColumns("result", rows.getMetaData());
        }
        rows.next();
        List<String> values = new ArrayList<>();
        for (int n = 1; n <= rows.getMetaData().getColumnCount(); n++) {
          values.add(text(rows.getObject(n)));
        }
        print("row", String.join("|", values));
      }
    }
  }

  private static void sendParameters(Connection connection) throws SQLException {
    String sql = "SELECT count(*) FROM kinds WHERE big = ? AND price = ? AND weight = ? AND label = ? AND raw = ?"
        + " AND day = ? AND wall = ? AND instant = ? AND wall < ? AND whole = ANY(?)";
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int use = 0; use < USES; use++) {
        statement.setLong(1, 9007199254740993L);
        statement.setBigDecimal(2, new BigDecimal("12345.6"));
        statement.setDouble(3, 100);
        statement.setString(4, "Zo\u00eb's");
        statement.setBytes(5, new byte[] {0, 97, -1});
        statement.setDate(6, Date.valueOf("2024-02-29"));
        statement.setTimestamp(7, Timestamp.valueOf("1999-12-31 23:59:59.25"));
        statement.setTimestamp(8, Timestamp.valueOf("2024-06-01 17:30:00"));
        statement.setDate(9, Date.valueOf("2000-01-01"));
        statement.setArray(10, connection.createArrayOf("int4", new Integer[] {use, 70000}));
        ResultSet rows = statement.executeQuery();
        rows.next();
        print("matched", rows.getLong(1));
      }
    }
  }

  private static void fail(Connection connection, String topic, String sql, int seconds) {
    try (Statement statement = connection.createStatement()) {
      statement.setQueryTimeout(seconds);
      statement.execute(sql);
    } catch (SQLException error) {
      print(topic, error.getSQLState());
    }
  }

  private static void fetchInBatches(Connection connection) throws SQLException {
    connection.setAutoCommit(false);
    connection.setReadOnly(true);
    try (Statement statement = connection.createStatement()) {
      statement.setFetchSize(64);
      List<String> numbers = lines(statement.executeQuery("SELECT n FROM sales"), "n");
      print("fetched", numbers.size() + " " + numbers.stream().mapToLong(Long::parseLong).sum());
    }
    connection.commit();
  }
}
