package dev.weir.diff.compare;

import dev.weir.diff.source.TensorEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.Provenance.Producer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The first tensor that does not agree, and what is known of what it was made from.
 *
 * @param before how many tensors came before it
 * @param inputs those of its producer's that were compared
 * @param unseen how many of them were not
 * @param otherwise how the two sides made it differently, if they did
 * @param rivals the first divergences of ranks that do other work, and so may be as early
 */
public record Divergence(
    Difference difference,
    int before,
    List<Difference> inputs,
    int unseen,
    @Nullable String otherwise,
    List<Difference> rivals) {
  private static final int MOST_RIVALS = 64;

  /**
   * Places in a step order only ranks that dump the same names. Between others, as in a pipeline, a
   * tensor whose inputs agreed comes before one that may just have been sent wrong.
   */
  static @Nullable Divergence in(List<Difference> all) {
    var candidates = new ArrayList<Divergence>();
    Set<@Nullable Integer> ranks = new HashSet<>();
    for (int i = 0; i < all.size() && candidates.size() < MOST_RIVALS; i++) {
      Difference each = all.get(i);
      if (!candidates.isEmpty()
          && !Objects.equals(
              each.place().step(), candidates.getFirst().difference.place().step())) {
        break;
      }
      if (!each.verdict().agrees()
          && ranks.add(each.place().rank())
          && candidates.stream().noneMatch(earlier -> precedes(earlier.difference, each, all))) {
        candidates.add(at(all, i));
      }
    }
    if (candidates.isEmpty()) {
      return null;
    }
    Divergence chosen =
        candidates.stream()
            .filter(Divergence::isExplained)
            .findFirst()
            .orElse(candidates.getFirst());
    candidates.remove(chosen);
    return new Divergence(
        chosen.difference,
        chosen.before,
        chosen.inputs,
        chosen.unseen,
        chosen.otherwise,
        candidates.stream().map(Divergence::difference).toList());
  }

  /** What wrote it, if that is known. */
  public @Nullable Producer producer() {
    return difference.witness().provenance().producer();
  }

  /** Whether all that its producer was given still agreed; null if that is not known. */
  public @Nullable Boolean inputsAgreed() {
    if (otherwise != null || inputs.stream().anyMatch(input -> !input.verdict().agrees())) {
      return false;
    }
    boolean known = producer() != null && unseen == 0;
    return known ? true : null;
  }

  private boolean isExplained() {
    return otherwise != null || (Boolean.TRUE.equals(inputsAgreed()) && !inputs.isEmpty());
  }

  /** Whether the later one's rank passed the earlier one's place, or either is of no one rank. */
  private static boolean precedes(Difference earlier, Difference later, List<Difference> all) {
    Integer rank = later.place().rank();
    boolean ofAll =
        earlier.place().rank() == null
            || earlier.witness().content() instanceof TensorEntry.Incomplete
            || !earlier.place().rank().equals(earlier.witness().place().rank());
    return ofAll
        || rank == null
        || all.stream()
            .anyMatch(
                each ->
                    each.name().equals(earlier.name())
                        && Objects.equals(each.place().step(), later.place().step())
                        && rank.equals(each.place().rank()));
  }

  private static Divergence at(List<Difference> all, int index) {
    Difference first = all.get(index);
    TensorEntry witness = first.witness();
    Producer producer = witness.provenance().producer();
    if (producer == null) {
      return new Divergence(first, index, List.of(), 0, null, List.of());
    }
    boolean actual = witness.equals(first.actual());
    List<Difference> inputs = inputsOf(witness, actual, all);
    int unseen = producer.otherInputs() + producer.inputs().size() - inputs.size();
    String otherwise =
        actual && first.expected() != null
            ? howElse(first.expected(), witness, inputs, unseen, all)
            : null;
    return new Divergence(first, index, inputs, unseen, otherwise, List.of());
  }

  private static @Nullable String howElse(
      TensorEntry expected,
      TensorEntry actual,
      List<Difference> inputs,
      int unseen,
      List<Difference> all) {
    Producer wanted = expected.provenance().producer();
    Producer given = Objects.requireNonNull(actual.provenance().producer());
    if (wanted == null || !expected.name().equals(actual.name())) {
      return null;
    }
    if (!wanted.name().equals(given.name())) {
      return "on the expected side it was written by `"
          + wanted.name()
          + "`"
          + (wanted.site().isEmpty() ? "" : " at " + wanted.site().getFirst());
    }
    if (wanted.arguments() != null
        && given.arguments() != null
        && !wanted.arguments().equals(given.arguments())) {
      return "it was given other arguments: expected "
          + wanted.arguments()
          + "; actual "
          + given.arguments();
    }
    List<Difference> theirs = inputsOf(expected, false, all);
    if (unseen == 0 && theirs.size() == inputs.size() && !namesOf(theirs).equals(namesOf(inputs))) {
      return "it was made from "
          + namesOf(inputs)
          + ", and on the expected side from "
          + namesOf(theirs);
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
    var inputs = new ArrayList<Difference>();
    for (Provenance.Input input : Objects.requireNonNull(entry.provenance().producer()).inputs()) {
      all.stream()
          .filter(each -> is(actual ? each.actual() : each.expected(), input, entry.place().rank()))
          .findFirst()
          .ifPresent(inputs::add);
    }
    return inputs;
  }

  private static boolean is(
      @Nullable TensorEntry entry, Provenance.Input input, @Nullable Integer rank) {
    return entry != null
        && entry.name().equals(input.name())
        && Objects.equals(entry.place().rank(), rank)
        && Objects.requireNonNullElse(entry.place().step(), 0) == input.step();
  }
}
