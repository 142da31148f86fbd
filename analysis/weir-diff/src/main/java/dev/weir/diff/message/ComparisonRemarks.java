package dev.weir.diff.message;

import dev.weir.base.text.Units;
import dev.weir.diff.file.ModelFormat;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Divergence;
import dev.weir.diff.result.QuantizationCheck;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.set.TensorSet;
import java.util.ArrayList;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Derives a comparison's warnings and notes from its differences. */
public final class ComparisonRemarks {
  private static final int MAX_ITEMS = 10;
  private static final int MAX_ITEM_CHARS = 200;

  private ComparisonRemarks() {}

  /** The reasons why the verdict could mislead. */
  public static List<String> warnings(List<Difference> tensors) {
    var warnings = new ArrayList<String>();
    nanWarning(tensors).ifPresent(warnings::add);
    firstTensorWarning(tensors).ifPresent(warnings::add);
    long unconfirmed = tensors.stream().filter(each -> each.outcome().statisticsOnly()).count();
    if (unconfirmed > 0) {
      warnings.add(
          Units.groupedCount(unconfirmed, "tensor")
              + " passed by statistics alone, which can miss an error in a few elements");
    }
    return warnings;
  }

  /** The reasons why the sets may have diverged before the first divergence that was found. */
  public static List<String> earlierDivergences(Divergence first, List<UnreadInput> unread) {
    var notes = new ArrayList<String>();
    if (unread.stream().anyMatch(UnreadInput::isUnverified)) {
      notes.add("what could not be compared may diverge earlier");
    }
    first.concurrent().forEach(other -> notes.add(concurrentDivergence(other)));
    return notes;
  }

  /** A note for each quantization on how much error it explains, and one on what was clipped. */
  public static List<String> quantizations(List<Difference> tensors) {
    var errors = new TreeMap<String, DoubleSummaryStatistics>();
    var clipped = new ArrayList<Difference>();
    long clippedElements = 0;
    for (Difference each : tensors) {
      QuantizationCheck check = each.outcome().quantization();
      Difference.ErrorMetrics metrics = each.outcome().metrics();
      if (check != null && metrics != null && check.objection() == null && !check.alike()) {
        errors
            .computeIfAbsent(check.name(), _ -> new DoubleSummaryStatistics())
            .accept(metrics.relativeL2());
        if (check.clipped() > 0) {
          clipped.add(each);
          clippedElements += check.clipped();
        }
      }
    }
    var notes = new ArrayList<String>();
    errors.forEach(
        (name, all) ->
            notes.add(
                "quantizing to %s explains the differences in %s, whose relative error is up to %s"
                    .formatted(
                        name,
                        Units.groupedCount(all.getCount(), "tensor"),
                        DiffMessages.number(all.getMax(), 2))));
    if (!clipped.isEmpty()) {
      notes.add(
          "the quantized range clips %s of %s%s, which is accepted"
              .formatted(
                  Units.groupedCount(clippedElements, "element"),
                  DiffMessages.subject(clipped.getFirst()),
                  clipped.size() == 1
                      ? ""
                      : " and " + Units.groupedCount(clipped.size() - 1, "other tensor")));
    }
    return notes;
  }

  /**
   * A note for each item that the sets have with different values, up to a limit, and on the GGUF
   * keys or HDF5 attributes that only one has.
   */
  public static List<String> changedItems(TensorSet expected, TensorSet actual) {
    var notes = new ArrayList<String>();
    String subject =
        expected.entries().stream().anyMatch(each -> each.position().step() != null)
            ? "the runs' item"
            : "the plain value";
    expected
        .items()
        .forEach(
            (key, value) -> {
              String other = actual.items().getOrDefault(key, value);
              if (!other.equals(value)) {
                notes.add(
                    "%s `%s` differs: expected %s, actual %s"
                        .formatted(subject, key, truncate(value), truncate(other)));
              }
            });
    if (notes.size() > MAX_ITEMS + 1) {
      int more = notes.size() - MAX_ITEMS;
      notes.subList(MAX_ITEMS, notes.size()).clear();
      notes.add(more + " more such values differ");
    }
    // A lost key or attribute, such as a scale, can change what the values mean.
    if (Stream.of(ModelFormat.GGUF, ModelFormat.HDF5)
        .anyMatch(format -> hasFormat(expected, format) && hasFormat(actual, format))) {
      keysOnlyIn("expected", expected, actual).ifPresent(notes::add);
      keysOnlyIn("actual", actual, expected).ifPresent(notes::add);
    }
    return notes;
  }

  private static boolean hasFormat(TensorSet set, ModelFormat format) {
    return set.entries().stream()
        .map(set::originOf)
        .allMatch(origin -> origin != null && origin.format() == format);
  }

  private static Optional<String> keysOnlyIn(String side, TensorSet set, TensorSet other) {
    return Listing.of(
        "only the %s side's metadata has ".formatted(side),
        set.items().keySet().stream()
            .filter(key -> !other.items().containsKey(key))
            .map(key -> "`" + key + "`"));
  }

  private static Optional<String> nanWarning(List<Difference> tensors) {
    return tensors.stream()
        .filter(each -> each.outcome().firstNan() != null)
        .findFirst()
        .map(
            first -> {
              List<Long> index = Objects.requireNonNull(first.outcome().firstNan());
              return "both sides have NaN, which first appears in "
                  + DiffMessages.subject(first)
                  + (index.isEmpty() ? "" : ", at " + index)
                  + DiffMessages.origins(first).stream()
                      .findFirst()
                      .map(origin -> ", " + origin)
                      .orElse("");
            });
  }

  private static Optional<String> firstTensorWarning(List<Difference> tensors) {
    return tensors.stream()
        .filter(each -> each.outcome().warning() != null)
        .findFirst()
        .map(first -> DiffMessages.subject(first) + ": " + first.outcome().warning());
  }

  private static String concurrentDivergence(Difference difference) {
    return "another rank does other work, and may have diverged as early, with "
        + DiffMessages.subject(difference);
  }

  private static String truncate(String item) {
    return item.length() > MAX_ITEM_CHARS ? item.substring(0, MAX_ITEM_CHARS) + "..." : item;
  }
}
