package dev.weir.sanitizer.numerics;

import dev.weir.sanitizer.finding.Findings;
import dev.weir.sanitizer.finding.Occurrence;
import dev.weir.sanitizer.finding.Phrases;
import dev.weir.sanitizer.finding.PrecisionCoverage;
import dev.weir.trace.ComparedElement;
import dev.weir.trace.TraceEvent.NotRecomputed;
import dev.weir.trace.TraceEvent.Recomputed;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Decides which recomputed operators are further off than round-off explains. All the calls of one
 * operator count as one finding, since they share a kernel.
 */
final class PrecisionChecks {
  /** Past this many names, more are checked but not listed. PyTorch has about 3,000 operators. */
  private static final int MAX_NAMES = 10_000;

  private final Findings findings;
  private final Map<String, Imprecision> firstByKernel = new HashMap<>();
  private final Set<String> operators = new HashSet<>();
  private final Map<String, Set<String>> unchecked = new HashMap<>();
  private int uncheckedNames;
  private long partialCalls;

  PrecisionChecks(Findings findings) {
    this.findings = findings;
  }

  /** Checks the event at a line, and returns whether its types are known, so that it could be. */
  boolean check(Recomputed event, long line) {
    @Nullable Imprecision worst = null;
    for (ComparedElement element : event.elements()) {
      Optional<Double> bound = boundOf(event, element);
      if (bound.isEmpty()) {
        decline(event.call().name(), "Weir does not know the precision of its type");
        return false;
      }
      var each = new Imprecision(event, element, bound.get());
      if (element.error() > each.bound() && (worst == null || each.excess() > worst.excess())) {
        worst = each;
      }
    }
    if (worst != null) {
      report(worst, line);
    }
    if (operators.size() < MAX_NAMES) {
      operators.add(Phrases.brief(event.call().name()));
    }
    partialCalls += event.partial() ? 1 : 0;
    return true;
  }

  void decline(NotRecomputed event) {
    decline(event.name(), event.reason());
  }

  PrecisionCoverage coverage() {
    return new PrecisionCoverage(operators, partialCalls, unchecked);
  }

  private void decline(String name, String reason) {
    if (uncheckedNames < MAX_NAMES) {
      Set<String> names = unchecked.computeIfAbsent(Phrases.brief(reason), _ -> new HashSet<>());
      uncheckedNames += names.add(Phrases.brief(name)) ? 1 : 0;
    }
  }

  private static Optional<Double> boundOf(Recomputed event, ComparedElement element) {
    if (element.compute() == null) {
      return Optional.of(0.0);
    }
    Optional<FloatFormat> result =
        Optional.ofNullable(event.call().outputs().get(element.result()).dtype())
            .flatMap(FloatFormat::named);
    return FloatFormat.named(element.compute())
        .flatMap(
            compute ->
                result.map(type -> ErrorBound.of(event.arithmetic(), element, type, compute)));
  }

  /** A rule that silences one line leaves the same kernel to be reported at the next. */
  private void report(Imprecision next, long line) {
    Occurrence own = next.occurrence(line);
    String kernel = next.event().call().name().replaceFirst("_$", "");
    Imprecision first = firstByKernel.get(kernel);
    if (first != null && !findings.isSuppressed(own)) {
      findings.add(first.occurrence(line));
    } else if (findings.add(own) == Findings.Disposition.NEW && firstByKernel.size() < MAX_NAMES) {
      firstByKernel.put(kernel, next);
    }
  }
}
