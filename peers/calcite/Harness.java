import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Timer;
import java.util.TimerTask;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.apache.calcite.rel.RelNode;

/** Times Calcite's planners. Started by jvm.py, with key=value arguments. */
public final class Harness {
  private static final double SLOW_MS = 2000;
  private static final Map<String, String> OPTIONS = new HashMap<>();
  private static final Timer TIMER = new Timer(true);
  private static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

  record Case(String name, Function<Setup, Trial> prepare) {}

  record Sample(double ms, double cpuMs, Map<String, Object> facts) {}

  public static void main(String[] args) throws Exception {
    for (String arg : args) {
      OPTIONS.put(arg.split("=", 2)[0], arg.split("=", 2)[1]);
    }
    boolean series = !OPTIONS.get("workload").equals("sql");
    List<Case> cases = series ? series() : SqlWorkload.cases();
    // Calcite walks plans recursively, so a deep chain needs a deep stack.
    Thread thread = new Thread(null, () -> measure(cases, series), "planner", 1L << 30);
    thread.setUncaughtExceptionHandler((t, e) -> { e.printStackTrace(); System.exit(1); });
    thread.start();
  }

  /** A series warms up on its first case and ends at a failure; queries all warm up together. */
  static void measure(List<Case> cases, boolean series) {
    List<List<Case>> batches = series ? cases.stream().map(List::of).toList() : List.of(cases);
    double warmup = number("warmup"), budget = number("budget");
    for (List<Case> batch : batches) {
      Map<Case, Sample> first = new LinkedHashMap<>();
      for (Case c : batch) {
        try {
          first.put(c, once(c, true));
        } catch (RuntimeException | AssertionError | StackOverflowError | OutOfMemoryError e) {
          String error = e.toString().lines().findFirst().orElse("");
          print(c, null, Map.of("error", e instanceof Timeout ? "timeout" : error));
          if (series) return;
        }
      }
      List<Case> quick = first.keySet().stream().filter(c -> first.get(c).ms < SLOW_MS).toList();
      for (long end = after(warmup); System.nanoTime() < end && !quick.isEmpty(); ) {
        quick.forEach(c -> repeat(c, 0, 1));
      }
      warmup = budget;
      first.forEach((c, sample) -> {
        List<Sample> runs = repeat(c, budget, budget == 0 ? 0 : quick.contains(c) ? 5 : 1);
        if (runs.isEmpty()) runs.add(sample);
        double[] wall = runs.stream().mapToDouble(Sample::ms).sorted().toArray();
        double[] cpu = runs.stream().mapToDouble(Sample::cpuMs).sorted().toArray();
        Map<String, Object> extra = new LinkedHashMap<>();
        extra.put(c == cases.get(0) ? "cold_ms" : "first_ms", sample.ms);
        extra.put("min_ms", wall[0]);
        extra.put("cpu_ms", cpu[cpu.length / 2]);
        extra.put("runs", wall.length);
        extra.putAll(sample.facts);
        print(c, wall[wall.length / 2], extra);
      });
    }
  }

  static List<Sample> repeat(Case c, double seconds, int atLeast) {
    List<Sample> runs = new ArrayList<>();
    try {
      for (long end = after(seconds); runs.size() < atLeast || System.nanoTime() < end; ) {
        runs.add(once(c, false));
      }
    } catch (Timeout e) {
      // A case at the edge of the limit keeps the runs that finished.
    }
    return runs;
  }

  static Sample once(Case c, boolean describe) {
    Setup setup = new Setup();
    Trial trial = c.prepare.apply(setup);
    TimerTask alarm = new TimerTask() {
      @Override public void run() { setup.cancel.requestCancel(); }
    };
    TIMER.schedule(alarm, (long) (number("timeout") * 1000));
    try {
      long cpuStart = THREADS.getCurrentThreadCpuTime(), start = System.nanoTime();
      RelNode result = trial.plan().get();
      double ms = millis(System.nanoTime() - start), cpuMs = millis(THREADS.getCurrentThreadCpuTime() - cpuStart);
      return new Sample(ms, cpuMs, describe ? trial.describe().apply(result) : null);
    } finally {
      alarm.cancel();
      TIMER.purge();
      // A cancelled Volcano search returns its best plan so far, which is not a result here.
      if (setup.cancel.isCancelRequested()) throw new Timeout();
    }
  }

  static final class Timeout extends RuntimeException {}

  static void print(Case c, Double ms, Map<String, Object> extra) {
    System.out.println(json(Arrays.asList(c.name, ms, extra)));
  }

  static String json(Object value) {
    if (value instanceof String s) return '"' + s.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
    if (value instanceof List<?> list) {
      return list.stream().map(Harness::json).collect(Collectors.joining(",", "[", "]"));
    }
    if (value instanceof Map<?, ?> map) {
      return map.entrySet().stream().map(e -> json(e.getKey()) + ":" + json(e.getValue()))
          .collect(Collectors.joining(",", "{", "}"));
    }
    return String.valueOf(value);
  }

  static double millis(long nanos) { return Math.round(nanos / 1e3) / 1e3; }

  static long after(double seconds) { return System.nanoTime() + (long) (seconds * 1e9); }

  static String option(String name) { return OPTIONS.get(name); }

  static double number(String option) { return Double.parseDouble(OPTIONS.get(option)); }

  static boolean flag(String option) { return Boolean.parseBoolean(OPTIONS.get(option)); }

  static List<Case> series() {
    String shape = OPTIONS.get("shape");
    boolean joins = OPTIONS.get("workload").equals("joins");
    return Arrays.stream(OPTIONS.get("n").split(",")).map(Integer::parseInt)
        .map(n -> new Case(shape + "-" + n, s -> joins ? JoinWorkload.trial(s, shape, n) : HepWorkload.trial(s, shape, n)))
        .toList();
  }
}
