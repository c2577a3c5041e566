import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.calcite.plan.Contexts;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.RelRule;
import org.apache.calcite.plan.hep.HepMatchOrder;
import org.apache.calcite.plan.hep.HepPlanner;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.logical.LogicalFilter;
import org.apache.calcite.rel.logical.LogicalProject;
import org.apache.calcite.rel.logical.LogicalUnion;
import org.apache.calcite.rel.rules.CoreRules;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.tools.RelBuilder;
import org.apache.calcite.tools.RelBuilderFactory;

/** Hep with three rules, on a stack of filters and projections or on a wide union. */
final class HepWorkload {
  static Trial trial(Setup s, String shape, int n) {
    RelNode scan = s.intTable("t", 3, 1000);
    RelNode plan = scan;
    if (shape.equals("chain")) {
      for (int k = 1; k <= n; k++) plan = k % 2 == 1 ? filter(s, plan, k) : project(s, plan, k);
    } else {
      plan = LogicalUnion.create(IntStream.range(0, n)
          .mapToObj(i -> filter(s, project(s, filter(s, scan, 3 * i), 3 * i + 1), 3 * i + 2)).toList(), true);
    }
    RelNode root = plan;
    RelBuilderFactory builders =
        RelBuilder.proto(Contexts.of(RelBuilder.Config.DEFAULT.withSimplify(false)));
    HepPlanner planner = s.hep(HepMatchOrder.DEPTH_FIRST,
        Stream.<RelRule<?>>of(CoreRules.FILTER_PROJECT_TRANSPOSE, CoreRules.FILTER_MERGE, CoreRules.PROJECT_MERGE)
            .map(rule -> rule.config.withRelBuilderFactory(builders).toRule()).toArray(RelOptRule[]::new));
    return new Trial(() -> Setup.run(planner, root), best -> Map.of("nodes", size(best)));
  }

  static RelNode filter(Setup s, RelNode input, int k) {
    return LogicalFilter.create(input, s.rex.makeCall(SqlStdOperatorTable.NOT_EQUALS,
        s.rex.makeInputRef(input, 0), s.rex.makeExactLiteral(BigDecimal.valueOf(k))));
  }

  static RelNode project(Setup s, RelNode input, int k) {
    List<RexNode> exprs = List.of(s.rex.makeInputRef(input, 1), s.rex.makeInputRef(input, 0),
        s.rex.makeExactLiteral(BigDecimal.valueOf(k)));
    return LogicalProject.create(input, List.of(), exprs, List.of("c0", "c1", "c2"), Set.of());
  }

  static long size(RelNode rel) {
    return 1 + rel.getInputs().stream().mapToLong(HepWorkload::size).sum();
  }
}
