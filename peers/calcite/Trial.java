import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.calcite.rel.RelNode;

/** One prepared run of a planner: `plan` is timed, and `describe` reads its result afterwards. */
record Trial(Supplier<RelNode> plan, Function<RelNode, Map<String, Object>> describe) {}
