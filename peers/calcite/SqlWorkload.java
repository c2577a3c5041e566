import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.calcite.adapter.enumerable.EnumerableRules;
import org.apache.calcite.avatica.util.Casing;
import org.apache.calcite.plan.hep.HepMatchOrder;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.RelFactories;
import org.apache.calcite.rel.rules.CoreRules;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.parser.SqlParseException;
import org.apache.calcite.sql.parser.SqlParser;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.sql.validate.SqlConformanceEnum;
import org.apache.calcite.sql.validate.SqlValidator;
import org.apache.calcite.sql.validate.SqlValidatorUtil;
import org.apache.calcite.sql2rel.RelDecorrelator;
import org.apache.calcite.sql2rel.RelFieldTrimmer;
import org.apache.calcite.sql2rel.SqlToRelConverter;
import org.apache.calcite.sql2rel.StandardConvertletTable;
import org.apache.calcite.tools.RelBuilder;
import org.apache.calcite.util.ImmutableBitSet;

/** The queries of a folder, from the removal of subqueries to physical operators. */
final class SqlWorkload {
  /** Reads the `table` and `query` records (NUL between records, tab between fields) from standard input. */
  static List<Harness.Case> cases() throws Exception {
    Map<String, StatsTable> tables = new HashMap<>();
    List<Harness.Case> cases = new ArrayList<>();
    for (String record : new String(System.in.readAllBytes(), "UTF-8").split("\0")) {
      String[] f = record.split("\t", 3);
      if (f[0].equals("query")) {
        cases.add(new Harness.Case(f[1], s -> trial(s, tables, f[2])));
        continue;
      }
      String[] parts = f[2].split("\t");
      List<StatsTable.Column> columns = new ArrayList<>();
      ImmutableBitSet.Builder key = ImmutableBitSet.builder();
      for (int i = 1; i < parts.length; i++) {
        String[] c = parts[i].split(" ");
        if (Boolean.parseBoolean(c[5])) key.set(columns.size());
        columns.add(new StatsTable.Column(c[0], SqlTypeName.valueOf(c[1]), Integer.parseInt(c[2]),
            Integer.parseInt(c[3]), Boolean.parseBoolean(c[4])));
      }
      tables.put(f[1], new StatsTable(columns, Double.parseDouble(parts[0]),
          key.isEmpty() ? List.of() : List.of(key.build())));
    }
    return cases;
  }

  static Trial trial(Setup s, Map<String, StatsTable> tables, String text) {
    tables.forEach(s.schema::add);
    SqlNode query;
    try {
      query = SqlParser.create(text, SqlParser.config().withUnquotedCasing(Casing.TO_LOWER)
          .withConformance(SqlConformanceEnum.LENIENT)).parseQuery();
    } catch (SqlParseException e) {
      throw new IllegalArgumentException(e.getMessage(), e);
    }
    SqlValidator validator = SqlValidatorUtil.newValidator(SqlStdOperatorTable.instance(), s.catalog, s.types,
        SqlValidator.Config.DEFAULT.withIdentifierExpansion(true).withConformance(SqlConformanceEnum.LENIENT));
    RelNode root = new SqlToRelConverter(null, validator, s.catalog, s.cluster, StandardConvertletTable.INSTANCE,
        SqlToRelConverter.config().withExpand(false).withInSubQueryThreshold(Integer.MAX_VALUE))
        .convertQuery(query, true, true).project();
    EnumerableRules.rules().forEach(s.volcano::addRule);
    RelBuilder builder = RelFactories.LOGICAL_BUILDER.create(s.cluster, null);
    return new Trial(() -> {
      RelNode rel = s.rewrite(root, HepMatchOrder.DEPTH_FIRST, CoreRules.FILTER_SUB_QUERY_TO_CORRELATE,
          CoreRules.PROJECT_SUB_QUERY_TO_CORRELATE, CoreRules.JOIN_SUB_QUERY_TO_CORRELATE);
      rel = RelDecorrelator.decorrelateQuery(rel, builder);
      rel = new RelFieldTrimmer(null, builder).trim(rel);
      rel = s.rewrite(rel, HepMatchOrder.DEPTH_FIRST,
          CoreRules.FILTER_INTO_JOIN, CoreRules.JOIN_CONDITION_PUSH, CoreRules.FILTER_PROJECT_TRANSPOSE,
          CoreRules.FILTER_AGGREGATE_TRANSPOSE, CoreRules.FILTER_SET_OP_TRANSPOSE, CoreRules.FILTER_MERGE,
          CoreRules.PROJECT_MERGE, CoreRules.AGGREGATE_REDUCE_FUNCTIONS,
          CoreRules.AGGREGATE_EXPAND_DISTINCT_AGGREGATES, CoreRules.PROJECT_TO_LOGICAL_PROJECT_AND_WINDOW);
      rel = s.rewrite(rel, HepMatchOrder.BOTTOM_UP, CoreRules.JOIN_TO_MULTI_JOIN);
      return s.implement(s.rewrite(rel, HepMatchOrder.BOTTOM_UP, CoreRules.MULTI_JOIN_OPTIMIZE));
    }, best -> Map.of());
  }
}
