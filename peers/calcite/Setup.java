import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.apache.calcite.adapter.enumerable.EnumerableConvention;
import org.apache.calcite.config.CalciteConnectionConfig;
import org.apache.calcite.jdbc.CalciteSchema;
import org.apache.calcite.jdbc.JavaTypeFactoryImpl;
import org.apache.calcite.plan.Context;
import org.apache.calcite.plan.Contexts;
import org.apache.calcite.plan.ConventionTraitDef;
import org.apache.calcite.plan.RelOptCluster;
import org.apache.calcite.plan.RelOptPlanner;
import org.apache.calcite.plan.RelOptRule;
import org.apache.calcite.plan.RelTraitSet;
import org.apache.calcite.plan.hep.HepMatchOrder;
import org.apache.calcite.plan.hep.HepPlanner;
import org.apache.calcite.plan.hep.HepProgram;
import org.apache.calcite.plan.volcano.VolcanoPlanner;
import org.apache.calcite.prepare.CalciteCatalogReader;
import org.apache.calcite.rel.RelCollationTraitDef;
import org.apache.calcite.rel.RelNode;
import org.apache.calcite.rel.logical.LogicalTableScan;
import org.apache.calcite.rel.type.RelDataTypeFactory;
import org.apache.calcite.rex.RexBuilder;
import org.apache.calcite.sql.type.SqlTypeName;
import org.apache.calcite.util.CancelFlag;

/** A fresh planner, cluster and catalog, for one run. */
final class Setup {
  final CancelFlag cancel = new CancelFlag(new AtomicBoolean());
  final Context context = Contexts.of(cancel);
  final VolcanoPlanner volcano = new VolcanoPlanner(context);
  final RelDataTypeFactory types = new JavaTypeFactoryImpl();
  final RexBuilder rex = new RexBuilder(types);
  final CalciteSchema schema = CalciteSchema.createRootSchema(false, false);
  final CalciteCatalogReader catalog =
      new CalciteCatalogReader(schema, List.of(), types, CalciteConnectionConfig.DEFAULT);
  final RelOptCluster cluster;

  Setup() {
    volcano.setTopDownOpt(Harness.flag("top_down"));
    volcano.addRelTraitDef(ConventionTraitDef.INSTANCE);
    if (Harness.option("workload").equals("sql")) volcano.addRelTraitDef(RelCollationTraitDef.INSTANCE);
    cluster = RelOptCluster.create(volcano, rex);
  }

  RelNode intTable(String name, int width, double rows) {
    List<StatsTable.Column> columns = IntStream.range(0, width)
        .mapToObj(j -> new StatsTable.Column("c" + j, SqlTypeName.INTEGER, -1, -1, false)).toList();
    schema.add(name, new StatsTable(columns, rows, List.of()));
    return LogicalTableScan.create(cluster, catalog.getTable(List.of(name)), List.of());
  }

  HepPlanner hep(HepMatchOrder order, RelOptRule... rules) {
    return new HepPlanner(
        HepProgram.builder().addMatchOrder(order).addRuleCollection(List.of(rules)).build(), context);
  }

  RelNode rewrite(RelNode root, HepMatchOrder order, RelOptRule... rules) {
    return run(hep(order, rules), root);
  }

  RelNode implement(RelNode root) {
    RelTraitSet traits = root.getTraitSet().replace(EnumerableConvention.INSTANCE).simplify();
    return run(volcano, volcano.changeTraits(root, traits));
  }

  static RelNode run(RelOptPlanner planner, RelNode root) {
    planner.setRoot(root);
    return planner.findBestExp();
  }
}
