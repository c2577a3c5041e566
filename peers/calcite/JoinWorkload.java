import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.calcite.adapter.enumerable.EnumerableRules;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.volcano.VolcanoPlanner;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.core.Join;
import org.apache.calcite.rel.core.JoinRelType;
import org.apache.calcite.rel.core.RelFactories;
import org.apache.calcite.rel.core.TableScan;
import org.apache.calcite.rel.rules.CoreRules;
import org.apache.calcite.rel.rules.JoinAssociateRule;
import org.apache.calcite.rel.rules.JoinPushThroughJoinRule;
import org.apache.calcite.rex.RexNode;
import org.apache.calcite.tools.RelBuilder;

/** Volcano with join rules, on a chain, a star or a clique of tables. */
final class JoinWorkload {
  /** The cheapest set of rules that was found to reach every pair of inputs. */
  static List<RelOptRule> rules(String shape) {
    return switch (shape) {
      case "chain" -> List.of(
          CoreRules.JOIN_COMMUTE, JoinAssociateRule.Config.DEFAULT.withAllowAlwaysTrueCondition(false).toRule());
      case "star" -> List.of(CoreRules.JOIN_COMMUTE, CoreRules.JOIN_ASSOCIATE);
      default -> List.of(CoreRules.JOIN_COMMUTE, CoreRules.JOIN_ASSOCIATE, JoinPushThroughJoinRule.RIGHT);
    };
  }

  /** Whether relations i and j, where i is less than j, are joined. */
  static boolean edge(String shape, int i, int j) {
    return shape.equals("clique") || i == (shape.equals("star") ? 0 : j - 1);
  }

  static Trial trial(Setup s, String shape, int n) {
    RelBuilder builder = RelFactories.LOGICAL_BUILDER.create(s.cluster, null);
    for (int j = 0; j < n; j++) {
      builder.push(s.intTable("t" + j, n, 1000 * (1 + j * 7 % 10) * (1 + j)));
      List<RexNode> terms = new ArrayList<>();
      for (int i = 0; i < j; i++) {
        if (edge(shape, i, j)) terms.add(builder.equals(builder.field(2, 0, i * n + j), builder.field(2, 1, i)));
      }
      if (j > 0) builder.join(JoinRelType.INNER, terms);
    }
    RelNode root = builder.build();
    rules(shape).forEach(s.volcano::addRule);
    s.volcano.addRule(EnumerableRules.ENUMERABLE_JOIN_RULE);
    s.volcano.addRule(EnumerableRules.ENUMERABLE_PROJECT_RULE);
    s.volcano.addRule(EnumerableRules.ENUMERABLE_TABLE_SCAN_RULE);
    return new Trial(() -> s.implement(root), best -> {
      Map<String, Object> facts = new LinkedHashMap<>();
      Set<List<Long>> splits = joinSplits(memo(s.volcano));
      long pairs = splits.stream().filter(p -> connected(shape, p.get(0)) && connected(shape, p.get(1))
          && connected(shape, p.get(0) | p.get(1))).count();
      facts.put("pairs", pairs);
      facts.put("pairs_possible", switch (shape) {
        case "chain" -> ((long) n * n * n - n) / 3;
        case "star" -> (n - 1L) << (n - 1);
        default -> Math.round(Math.pow(3, n)) - (2L << n) + 1;
      });
      facts.put("cross_pairs", splits.size() - pairs);
      facts.put("cost", s.cluster.getMetadataQuery().getCumulativeCost(best).getRows());
      return facts;
    });
  }

  /** The distinct (left relations, right relations) bit masks of the joins in a memo. */
  static Set<List<Long>> joinSplits(Map<Object, List<RelNode>> memo) {
    Map<Object, Long> masks = new HashMap<>();
    Set<List<Long>> splits = new HashSet<>();
    for (int known = -1; known != masks.size(); ) {
      known = masks.size();
      memo.forEach((set, rels) -> rels.forEach(rel -> {
        List<Long> inputs = rel.getInputs().stream().map(in -> masks.get(peek(in, "set"))).toList();
        if (inputs.stream().anyMatch(Objects::isNull)) return;
        masks.put(set, rel instanceof TableScan
            ? 1L << Integer.parseInt(rel.getTable().getQualifiedName().get(0).substring(1))
            : inputs.stream().reduce(0L, (a, b) -> a | b));
        if (rel instanceof Join) splits.add(inputs);
      }));
    }
    return splits;
  }

  static boolean connected(String shape, long mask) {
    return switch (shape) {
      case "chain" -> (mask + Long.lowestOneBit(mask) & mask) == 0;
      case "star" -> (mask & 1) != 0 || Long.bitCount(mask) == 1;
      default -> true;
    };
  }

  /** The rels of every live equivalence set. Calcite has no public accessor for its memo. */
  static Map<Object, List<RelNode>> memo(VolcanoPlanner volcano) {
    Map<Object, List<RelNode>> memo = new HashMap<>();
    for (Object set : JoinWorkload.<List<?>>peek(volcano, "allSets")) memo.put(set, peek(set, "rels"));
    return memo;
  }

  @SuppressWarnings("unchecked")
  static <T> T peek(Object owner, String name) {
    try {
      Field field = owner.getClass().getDeclaredField(name);
      field.setAccessible(true);
      return (T) field.get(owner);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }
}
