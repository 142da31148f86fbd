package dev.weir.diff.message;

import dev.weir.base.text.Units;
import dev.weir.diff.Verdict;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Divergence;
import dev.weir.diff.result.QuantizationCheck;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Provenance;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;

/** Formats the sentences about a comparison that reports and failed assertions share. */
public final class DiffMessages {
  private static final MathContext THREE_DIGITS = new MathContext(3);
  private static final int MAX_INPUTS = 4;

  /** Something that happened to a tensor, and the call stack at which it happened. */
  public record TensorOrigin(String what, List<String> site) {
    @Override
    public String toString() {
      return site.isEmpty() ? what : what + " at " + site.getFirst();
    }
  }

  private DiffMessages() {}

  /** The verdict, and the tensor at which the two sides first diverge. */
  public static String headline(Comparison comparison) {
    if (comparison.verdict() == Verdict.INCONCLUSIVE) {
      if (comparison.unverified().stream().allMatch(UnreadInput::isGap)) {
        return "inconclusive: the runs could be compared only in part; what was compared agrees (%s)"
            .formatted(Units.groupedCount(comparison.compared(), "tensor"));
      }
      return "inconclusive: %s that could hold tensors could not be compared; what was compared agrees (%s)"
          .formatted(
              Units.groupedCount(comparison.unverified().size(), "item"),
              Units.groupedCount(comparison.compared(), "tensor"));
    }
    if (comparison.first() == null) {
      long close = comparison.count(Verdict.CLOSE);
      return close == 0
          ? "identical: the values of "
              + Units.groupedCount(comparison.compared(), "tensor")
              + " are equal"
          : "close: %s of %s not equal, and within tolerance"
              .formatted(
                  close,
                  Units.groupedCount(comparison.compared(), "tensor")
                      + (close == 1 ? " is" : " are"));
    }
    Difference first = comparison.first().difference();
    return comparison.tensors().size() == 1
            && comparison.unverified().isEmpty()
            && first.position().step() == null
        ? "different: " + subject(first) + " is not as expected"
        : "different: the first divergence is " + subject(first);
  }

  /** The lines that say how one tensor differs. */
  public static List<String> details(Difference difference) {
    var lines = new ArrayList<String>();
    TensorEntry expected = difference.expected();
    TensorEntry actual = difference.actual();
    if (expected == null || actual == null) {
      return List.of(
          actual == null
              ? "it is missing: only the expected side has it"
              : "it is extra: only the actual side has it");
    }
    Optional.ofNullable(difference.outcome().reason()).ifPresent(lines::add);
    Difference.ErrorMetrics metrics = difference.outcome().metrics();
    Difference.WorstElement worst =
        metrics == null || metrics.mismatched() == 0 ? null : metrics.worst();
    if (metrics != null && worst != null) {
      lines.add(
          "worst at %s%s: expected %s, actual %s"
              .formatted(
                  worst.index(),
                  worst.key() == null
                      ? ""
                      : " (key " + worst.key().text(expected.numeric().type()) + ")",
                  worst.expected().text(expected.numeric().type()),
                  worst.actual().text(actual.numeric().type())));
    }
    QuantizationCheck check = difference.outcome().quantization();
    boolean byQuantization =
        check != null && check.objection() != null && lines.contains(check.objection());
    if (metrics != null && worst != null && !byQuantization) {
      lines.add(
          "%s of %s %s"
              .formatted(
                  String.format(Locale.ROOT, "%,d", metrics.mismatched()),
                  Units.groupedCount(metrics.elements(), "element"),
                  metrics.rtol() + metrics.atol() == 0
                      ? "not equal"
                      : "beyond "
                          + number(metrics.rtol())
                          + " * |expected| + "
                          + number(metrics.atol())));
    }
    return lines;
  }

  /** Where a tensor was written and where it was dumped, as far as is known. */
  public static List<TensorOrigin> origins(Difference difference) {
    Provenance provenance = difference.provenanceEntry().provenance();
    Provenance.Producer producer = provenance.producer();
    var origins = new ArrayList<TensorOrigin>();
    if (producer != null) {
      origins.add(new TensorOrigin("written by `" + producer.name() + "`", producer.site()));
    }
    if (!provenance.site().isEmpty()
        && (producer == null || !producer.site().equals(provenance.site()))) {
      origins.add(new TensorOrigin("dumped", provenance.site()));
    }
    return origins;
  }

  /**
   * Says whether the tensor's producer or its inputs are to blame. Empty for plain files, which
   * record neither.
   */
  public static Optional<String> cause(Divergence first) {
    Provenance.Producer producer = first.producer();
    Verdict verdict = first.difference().verdict();
    if (producer == null || verdict != Verdict.DIFFERENT) {
      return first.difference().position().step() == null
          ? Optional.empty()
          : Optional.of(
              first.precedingCount() == 0
                  ? "nothing was dumped before it, so the runs may have diverged earlier"
                  : "its inputs are not known; all that was dumped before it still agreed ("
                      + Units.groupedCount(first.precedingCount(), "tensor")
                      + ")");
    }
    String inputs =
        first.inputs().stream()
                .limit(MAX_INPUTS)
                .map(input -> "`" + input.name() + "` " + input.verdict())
                .collect(Collectors.joining(", "))
            + (first.inputs().size() > MAX_INPUTS ? ", ..." : "");
    if (first.producerMismatch() != null) {
      return Optional.of(first.producerMismatch());
    }
    Boolean agreed = first.inputsAgreed();
    if (agreed == null) {
      return Optional.of(
          "%s of its inputs %s not dumped before it, so the cause may lie earlier%s"
              .formatted(
                  first.uncomparedInputs(),
                  first.uncomparedInputs() == 1 ? "was" : "were",
                  inputs.isEmpty() ? "" : "; the others still agreed: " + inputs));
    }
    if (!agreed) {
      return Optional.of("its inputs already differed: " + inputs);
    }
    boolean equal = first.inputs().stream().allMatch(input -> input.verdict() == Verdict.IDENTICAL);
    return Optional.of(
        (inputs.isEmpty() ? "it has no inputs" : "its inputs still agreed (" + inputs + ")")
            + ", so look at `"
            + producer.name()
            + "`"
            + (equal ? "" : ", which may also have magnified their round-off"));
  }

  /** The command-line options with which a tensor would have been close. */
  public static Optional<String> passingOptions(Difference difference) {
    Difference.ErrorMetrics metrics = difference.outcome().metrics();
    return metrics == null || metrics.passingAtol() == null
        ? Optional.empty()
        : Optional.of(
            "--rtol "
                + number(metrics.rtol(), MathContext.UNLIMITED)
                + " --atol "
                + number(metrics.passingAtol()));
  }

  /** Formats a number to at most three significant digits. */
  public static String number(double value) {
    return number(value, THREE_DIGITS);
  }

  /** Formats a number to at most so many significant digits. */
  public static String number(double value, int digits) {
    return number(value, new MathContext(digits));
  }

  private static String number(double value, MathContext digits) {
    if (!Double.isFinite(value)) {
      return Double.toString(value);
    }
    BigDecimal rounded = BigDecimal.valueOf(value).round(digits).stripTrailingZeros();
    int exponent = rounded.precision() - rounded.scale() - 1;
    return exponent >= -3 && exponent < 6
        ? rounded.toPlainString()
        : rounded.scaleByPowerOfTen(-exponent).toPlainString() + "e" + exponent;
  }

  /** A tensor's name, step and rank. */
  public static String subject(Difference difference) {
    return difference.name().equals(TensorFileContents.NAMELESS)
        ? "the tensor" + stepAndRank(difference.position())
        : "`" + difference.name() + "`" + stepAndRank(difference.position());
  }

  static String stepAndRank(TensorEntry.RunPosition position) {
    return (position.step() == null ? "" : " at step " + position.step())
        + (position.rank() == null ? "" : " on rank " + position.rank());
  }
}
