package dev.weir.report.diff;

import dev.weir.diff.Verdict;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.result.Assessment.TensorError;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.UniqueNames;
import dev.weir.report.diff.AssessedTensor.Standing;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The rows of a comparison's table.
 *
 * @param omitted the number of tensors that were chosen, and that no row stands for
 * @param folded whether some row stands for several tensors
 */
public record TensorTable(String title, List<List<String>> rows, int omitted, boolean folded) {
  /** The columns. A row with no metrics is shorter, and ends in the reason. */
  public static final List<String> HEADER =
      List.of(
          "step",
          "rank",
          "name",
          "verdict",
          "error",
          "explained",
          "mismatched",
          "max abs",
          "max rel",
          "cosine",
          "passes with");

  /** A tensor, and the later ones that repeat it. */
  private static final class Group {
    final AssessedTensor first;
    int repeats;

    Group(AssessedTensor first) {
      this.first = first;
    }
  }

  /** Two operators of one name in a module are told apart by their source lines. */
  private record NameKey(String name, @Nullable String site) {}

  /** Tensors that have all of this in common hold the same values under two names. */
  private record ValuesKey(
      @Nullable Integer step, @Nullable Integer rank, Object expected, Object actual) {}

  /**
   * The tensors that matter most, with repeats folded: the focus and what differs after it, or if
   * there is none, those with the largest errors.
   */
  public static TensorTable brief(List<AssessedTensor> tensors, int maxRows) {
    List<AssessedTensor> chosen =
        tensors.stream()
            .dropWhile(each -> each.standing() != Standing.FOCUS)
            .filter(each -> each.standing() != Standing.EXPLAINED)
            .toList();
    String title = "From there on, in execution order";
    if (chosen.isEmpty()) {
      title = "The largest errors";
      chosen =
          tensors.stream()
              .filter(each -> each.difference().verdict() != Verdict.IDENTICAL)
              .sorted(Comparator.comparingDouble(AssessedTensor::severity).reversed())
              .toList();
    }
    List<Group> groups = fold(chosen).stream().limit(maxRows).toList();
    int covered = groups.stream().mapToInt(group -> 1 + group.repeats).sum();
    return new TensorTable(
        title,
        groups.stream()
            .map(group -> row(group.first.difference(), group.first.assessed(), group.repeats))
            .toList(),
        chosen.size() - covered,
        covered > groups.size());
  }

  /** A row for every tensor of the verdict, and for every other pair that was assessed. */
  public static TensorTable complete(Comparison comparison) {
    var errors = new ErrorIndex(comparison);
    return new TensorTable(
        "Every tensor",
        Stream.concat(comparison.tensors().stream(), otherPairs(comparison).stream())
            .sorted(Comparator.comparing(Difference::position, TensorEntry.RunPosition.ORDER))
            .map(each -> row(each, errors.of(each), 0))
            .toList(),
        0,
        false);
  }

  /** The pairs that the assessment had, and the verdict did not. */
  public static List<Difference> otherPairs(Comparison comparison) {
    Set<PairKey> listed =
        comparison.tensors().stream().map(PairKey::of).collect(Collectors.toSet());
    return comparison.aligned().stream()
        .filter(each -> each.isPaired() && !listed.contains(PairKey.of(each)))
        .toList();
  }

  /** Says what the rows leave out, if anything. */
  public Optional<String> footer() {
    if (omitted == 0 && !folded) {
      return Optional.empty();
    }
    return Optional.of(
        (omitted == 0 ? "" : String.format(Locale.ROOT, "... and %,d more; ", omitted))
            + (folded ? "(+N) counts repeats over calls, steps, ranks and names; " : "")
            + "weir diff --all lists every tensor");
  }

  private static List<Group> fold(List<AssessedTensor> tensors) {
    var groups = new ArrayList<Group>();
    Map<NameKey, Group> byName = new HashMap<>();
    Map<ValuesKey, Group> byValues = new HashMap<>();
    for (AssessedTensor tensor : tensors) {
      NameKey name = nameKey(tensor);
      ValuesKey values = valuesKey(tensor.difference());
      Group group = byName.get(name);
      if (group == null && values != null) {
        group = byValues.get(values);
      }
      if (group == null) {
        group = new Group(tensor);
        groups.add(group);
      } else {
        group.repeats++;
      }
      byName.putIfAbsent(name, group);
      if (values != null) {
        byValues.putIfAbsent(values, group);
      }
    }
    return groups;
  }

  private static NameKey nameKey(AssessedTensor tensor) {
    Provenance.Producer producer = tensor.provenance().producer();
    boolean hasSite =
        tensor.provenance().isOperator() && producer != null && !producer.site().isEmpty();
    return new NameKey(
        UniqueNames.withoutSuffixes(tensor.difference().name()).replaceAll("#[0-9]+", ""),
        hasSite && producer != null ? producer.site().getFirst() : null);
  }

  private static @Nullable ValuesKey valuesKey(Difference difference) {
    TensorEntry expected = difference.expected();
    TensorEntry actual = difference.actual();
    Integer step = difference.position().step();
    Integer rank = difference.position().rank();
    if (expected == null || actual == null) {
      return null;
    }
    if (expected.content() instanceof TensorEntry.Statistics one
        && actual.content() instanceof TensorEntry.Statistics other
        && one.summary().checksum() != null
        && other.summary().checksum() != null) {
      return new ValuesKey(step, rank, one.summary().checksum(), other.summary().checksum());
    }
    Difference.ErrorMetrics metrics = difference.outcome().metrics();
    Difference.WorstElement worst = metrics == null ? null : metrics.worst();
    if (metrics == null || worst == null || !Double.isFinite(metrics.maxAbs())) {
      return null;
    }
    return new ValuesKey(
        step,
        rank,
        List.of(metrics.elements(), worst.expected()),
        List.of(metrics.mismatched(), metrics.maxRel(), worst.actual()));
  }

  private static List<String> row(Difference difference, @Nullable TensorError error, int repeats) {
    Difference.ErrorMetrics metrics = difference.outcome().metrics();
    String reason = difference.outcome().reason();
    boolean measured = metrics != null && (reason == null || metrics.mismatched() > 0);
    double relative =
        error != null ? error.error() : measured && metrics != null ? metrics.relativeL2() : -1;
    var cells =
        new ArrayList<>(
            List.of(
                Objects.toString(difference.position().step(), ""),
                Objects.toString(difference.position().rank(), ""),
                difference.name()
                    + (repeats == 0 ? "" : String.format(Locale.ROOT, " (+%,d)", repeats)),
                difference.verdict().toString(),
                relative >= 0 ? DiffMessages.number(relative) : "",
                error == null ? "" : DiffMessages.number(error.explained())));
    if (metrics == null || !measured) {
      cells.add(
          Objects.requireNonNullElse(reason, difference.isPaired() ? "by its statistics" : ""));
      return cells;
    }
    cells.addAll(
        List.of(
            metrics.mismatched() + "/" + metrics.elements(),
            DiffMessages.number(metrics.maxAbs()),
            DiffMessages.number(metrics.maxRel()),
            String.format(Locale.ROOT, "%.6f", metrics.cosine()),
            difference.verdict().agrees()
                ? ""
                : DiffMessages.passingOptions(difference).orElse("")));
    return cells;
  }
}
