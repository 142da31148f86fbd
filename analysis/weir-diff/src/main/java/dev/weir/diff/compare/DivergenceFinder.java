package dev.weir.diff.compare;

import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Divergence;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.Provenance.Producer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Finds the first tensor that diverges, and whether its producer or its inputs are to blame. */
final class DivergenceFinder {
  private static final int MAX_CANDIDATES = 64;

  private DivergenceFinder() {}

  /**
   * Returns the first divergence, or null if all tensors agree.
   *
   * <p>Positions within a step order two ranks only if they dump the same names. Between other
   * ranks, such as the stages of a pipeline, a tensor whose inputs agreed is blamed before one that
   * may merely have been received with wrong values.
   */
  static @Nullable Divergence findFirst(List<Difference> all) {
    var candidates = new ArrayList<Divergence>();
    Set<@Nullable Integer> ranks = new HashSet<>();
    for (int i = 0; i < all.size() && candidates.size() < MAX_CANDIDATES; i++) {
      Difference each = all.get(i);
      if (!candidates.isEmpty()
          && !Objects.equals(
              each.position().step(), candidates.getFirst().difference().position().step())) {
        break;
      }
      if (!each.verdict().agrees()
          && ranks.add(each.position().rank())
          && candidates.stream().noneMatch(earlier -> precedes(earlier.difference(), each, all))) {
        candidates.add(explain(all, i));
      }
    }
    if (candidates.isEmpty()) {
      return null;
    }
    Divergence chosen =
        candidates.stream()
            .filter(DivergenceFinder::isExplained)
            .findFirst()
            .orElse(candidates.getFirst());
    candidates.remove(chosen);
    return new Divergence(
        chosen.difference(),
        chosen.precedingCount(),
        chosen.inputs(),
        chosen.uncomparedInputs(),
        chosen.producerMismatch(),
        candidates.stream().map(Divergence::difference).toList());
  }

  private static boolean isExplained(Divergence candidate) {
    return candidate.producerMismatch() != null
        || (Boolean.TRUE.equals(candidate.inputsAgreed()) && !candidate.inputs().isEmpty());
  }

  /**
   * Whether one difference is known to come first: the later one's rank also dumped the earlier
   * tensor, or one of them belongs to no single rank.
   */
  private static boolean precedes(Difference earlier, Difference later, List<Difference> all) {
    Integer rank = later.position().rank();
    boolean ofAll =
        earlier.position().rank() == null
            || earlier.provenanceEntry().content() instanceof TensorEntry.Incomplete
            || !earlier.position().rank().equals(earlier.provenanceEntry().position().rank());
    return ofAll
        || rank == null
        || all.stream()
            .anyMatch(
                each ->
                    each.name().equals(earlier.name())
                        && Objects.equals(each.position().step(), later.position().step())
                        && rank.equals(each.position().rank()));
  }

  private static Divergence explain(List<Difference> all, int index) {
    Difference first = all.get(index);
    TensorEntry entry = first.provenanceEntry();
    Producer producer = entry.provenance().producer();
    if (producer == null) {
      return new Divergence(first, index, List.of(), 0, null, List.of());
    }
    boolean actual = entry.equals(first.actual());
    List<Difference> inputs = inputsOf(entry, actual, all);
    int uncompared = producer.otherInputs() + producer.inputs().size() - inputs.size();
    String mismatch =
        actual && first.expected() != null
            ? producerMismatch(first.expected(), entry, inputs, uncompared, all)
            : null;
    return new Divergence(first, index, inputs, uncompared, mismatch, List.of());
  }

  private static @Nullable String producerMismatch(
      TensorEntry expected,
      TensorEntry actual,
      List<Difference> inputs,
      int uncompared,
      List<Difference> all) {
    Producer expectedProducer = expected.provenance().producer();
    Producer actualProducer = Objects.requireNonNull(actual.provenance().producer());
    if (expectedProducer == null || !expected.name().equals(actual.name())) {
      return null;
    }
    if (!expectedProducer.name().equals(actualProducer.name())) {
      return "on the expected side it was written by `"
          + expectedProducer.name()
          + "`"
          + (expectedProducer.site().isEmpty() ? "" : " at " + expectedProducer.site().getFirst());
    }
    if (expectedProducer.arguments() != null
        && actualProducer.arguments() != null
        && !expectedProducer.arguments().equals(actualProducer.arguments())) {
      return "it was given other arguments: expected "
          + expectedProducer.arguments()
          + "; actual "
          + actualProducer.arguments();
    }
    List<Difference> expectedInputs = inputsOf(expected, false, all);
    if (uncompared == 0
        && expectedInputs.size() == inputs.size()
        && !namesOf(expectedInputs).equals(namesOf(inputs))) {
      return "it was made from "
          + namesOf(inputs)
          + ", and on the expected side from "
          + namesOf(expectedInputs);
    }
    String stream = expected.provenance().stream();
    boolean swapped =
        !Objects.equals(stream, actual.provenance().stream())
            && !Objects.equals(expected.provenance().buffer(), actual.provenance().buffer());
    return swapped && stream != null
        ? "its partner is of another buffer, on stream "
            + stream
            + "; if threads dump one name in either order, give each its own"
        : null;
  }

  private static String namesOf(List<Difference> inputs) {
    return inputs.stream().map(input -> "`" + input.name() + "`").collect(Collectors.joining(", "));
  }

  private static List<Difference> inputsOf(
      TensorEntry entry, boolean actual, List<Difference> all) {
    List<Provenance.Input> wanted = Objects.requireNonNull(entry.provenance().producer()).inputs();
    var found = new HashMap<Provenance.Input, Difference>();
    var names = new HashSet<>(wanted);
    for (Difference each : all) {
      TensorEntry own = actual ? each.actual() : each.expected();
      if (own != null && Objects.equals(own.position().rank(), entry.position().rank())) {
        var name =
            new Provenance.Input(Objects.requireNonNullElse(own.position().step(), 0), own.name());
        if (names.contains(name)) {
          found.putIfAbsent(name, each);
        }
      }
    }
    return wanted.stream().filter(found::containsKey).map(found::get).toList();
  }
}
