package dev.weir.report;

import dev.weir.base.text.Units;
import dev.weir.results.check.CheckResults;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;

/** The warnings about a run as a whole, as people are shown them. */
public final class RunWarnings {
  /** When more traces than this have one warning, as a killed job's do, it is shown once. */
  private static final int MAX_REPEATS = 3;

  private static final String LEADING_FILE = "(?s)^.*?\\.jsonl(?:\\.gz)? ";

  private RunWarnings() {}

  /** The warnings, none of which is escaped yet. */
  public static List<String> of(CheckResults results) {
    var byWording = new LinkedHashMap<String, List<String>>();
    for (String warning : results.warnings()) {
      byWording
          .computeIfAbsent(warning.replaceFirst(LEADING_FILE, ""), _ -> new ArrayList<>())
          .add(warning);
    }
    var shown = new ArrayList<String>();
    for (List<String> same : byWording.values()) {
      if (same.size() <= MAX_REPEATS) {
        shown.addAll(same);
      } else {
        shown.add(
            same.getFirst()
                + "; the same goes for "
                + Units.groupedCount(same.size() - 1, "more trace"));
      }
    }
    return shown;
  }
}
