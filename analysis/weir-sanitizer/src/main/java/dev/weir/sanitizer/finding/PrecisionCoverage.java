package dev.weir.sanitizer.finding;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Which operators were recomputed in float64, and which could not be. Names are in sorted order.
 *
 * @param partialCalls how many calls were so large that only a part of them was recomputed
 * @param unchecked for each reason, the operators of which a call was not recomputed
 */
public record PrecisionCoverage(
    Set<String> operators, long partialCalls, Map<String, Set<String>> unchecked) {
  /** For a trace whose precision was not checked. */
  public static final PrecisionCoverage NONE = new PrecisionCoverage(Set.of(), 0, Map.of());

  /** Copies the collections. */
  public PrecisionCoverage {
    operators = sorted(operators);
    var reasons = new TreeMap<String, Set<String>>();
    unchecked.forEach((reason, names) -> reasons.put(reason, sorted(names)));
    unchecked = Collections.unmodifiableMap(reasons);
  }

  /** The coverage of several processes together. */
  public static PrecisionCoverage combine(List<PrecisionCoverage> parts) {
    var operators = new TreeSet<String>();
    var unchecked = new TreeMap<String, Set<String>>();
    long partialCalls = 0;
    for (PrecisionCoverage part : parts) {
      operators.addAll(part.operators);
      partialCalls += part.partialCalls;
      part.unchecked.forEach(
          (reason, names) -> unchecked.computeIfAbsent(reason, _ -> new TreeSet<>()).addAll(names));
    }
    return new PrecisionCoverage(operators, partialCalls, unchecked);
  }

  /** Whether it is {@link #NONE}, without the cost of linking a record's {@code equals}. */
  public boolean isEmpty() {
    return operators.isEmpty() && partialCalls == 0 && unchecked.isEmpty();
  }

  private static Set<String> sorted(Set<String> names) {
    return Collections.unmodifiableSet(new TreeSet<>(names));
  }
}
