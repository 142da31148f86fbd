package dev.weir.run;

import dev.weir.base.rank.RankFormat;
import dev.weir.base.text.Units;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.run.RunWarning;
import dev.weir.trace.TraceEvent.Checked.Kind;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/** Says how much {@code --check-numerics} and {@code --check-precision} have checked. */
final class NumericsDiagnostics {
  private static final String REQUIREMENT =
      "the program must compute with floating-point values, in a framework that the option supports";

  private NumericsDiagnostics() {}

  /** The checks that the run asked its hooks for. */
  static List<Kind> requested(RunOptions options) {
    return Arrays.stream(Kind.values())
        .filter(kind -> options.hooks().variables().containsKey("WEIR_CHECK_" + kind.name()))
        .toList();
  }

  static void report(
      RunOptions options,
      List<CheckedTrace> traces,
      List<RunWarning> warnings,
      List<String> notes) {
    for (Kind kind : requested(options)) {
      String option = "--check-" + kind.name().toLowerCase(Locale.ROOT);
      List<CheckedTrace> checked = traces.stream().filter(each -> count(each, kind) > 0).toList();
      List<Integer> idle =
          IntStream.range(0, options.workers() == null ? 0 : options.ranks())
              .boxed()
              .filter(rank -> checked.stream().noneMatch(trace -> rank.equals(trace.rank())))
              .toList();
      if (checked.isEmpty()) {
        warnings.add(RunWarning.of(option + " checked nothing: " + REQUIREMENT));
      } else if (!idle.isEmpty()) {
        warnings.add(RunWarning.of(option + " checked nothing on " + RankFormat.format(idle)));
      }
      if (kind == Kind.NUMERICS && !checked.isEmpty()) {
        long calls = checked.stream().mapToLong(trace -> count(trace, kind)).sum();
        notes.add("checked " + Units.groupedCount(calls, "result") + " for NaNs and infinities");
      }
    }
  }

  private static long count(CheckedTrace trace, Kind kind) {
    return trace.operators().checked().getOrDefault(kind, 0L);
  }
}
