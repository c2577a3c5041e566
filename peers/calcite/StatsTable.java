import java.util.List;
import org.apache.calcite.DataContext;
import org.apache.calcite.linq4j.Enumerable;
import org.apache.calcite.linq4j.Linq4j;
import org.apache.calcite.rel.type.RelDataType;
import org.apache.calcite.rel.type.RelDataTypeFactory;
import org.apache.calcite.schema.ScannableTable;
import org.apache.calcite.schema.Statistic;
import org.apache.calcite.schema.Statistics;
import org.apache.calcite.schema.impl.AbstractTable;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.util.ImmutableBitSet;

/** A table with statistics and no rows. */
final class StatsTable extends AbstractTable implements ScannableTable {
  record Column(String name, SqlTypeName type, int precision, int scale, boolean nullable) {}

  private final List<Column> columns;
  private final Statistic statistic;

  StatsTable(List<Column> columns, double rows, List<ImmutableBitSet> keys) {
    this.columns = columns;
    this.statistic = Statistics.of(rows, keys);
  }

  @Override public RelDataType getRowType(RelDataTypeFactory types) {
    RelDataTypeFactory.Builder row = types.builder();
    for (Column c : columns) {
      RelDataType type = c.precision < 0 ? types.createSqlType(c.type)
          : c.scale < 0 ? types.createSqlType(c.type, c.precision)
          : types.createSqlType(c.type, c.precision, c.scale);
      row.add(c.name, types.createTypeWithNullability(type, c.nullable));
    }
    return row.build();
  }

  @Override public Statistic getStatistic() { return statistic; }

  @Override public Enumerable<Object[]> scan(DataContext root) { return Linq4j.emptyEnumerable(); }
}
