package dev.weir.diff.judge;

import dev.weir.diff.source.Entry;
import dev.weir.dump.format.Provenance;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The first tensor that does not agree, and what is known of what it was made from.
 *
 * @param before how many tensors came before it
 * @param inputs those of its producer's that were compared
 * @param unseen how many of them were not
 * @param expectedArguments the producer's other arguments on the expected side, if they differ
 */
public record Divergence(
    Difference difference,
    int before,
    List<Difference> inputs,
    int unseen,
    @Nullable String expectedArguments) {
  static @Nullable Divergence in(List<Difference> all) {
    for (int i = 0; i < all.size(); i++) {
      if (!all.get(i).verdict().agrees()) {
        return at(all, i);
      }
    }
    return null;
  }

  /** What wrote it, if that is known. */
  public Provenance.@Nullable Producer producer() {
    return difference.witness().provenance().producer();
  }

  /** Whether all that its producer was given still agreed; null if that is not known. */
  public @Nullable Boolean inputsAgreed() {
    if (expectedArguments != null || inputs.stream().anyMatch(input -> !input.verdict().agrees())) {
      return false;
    }
    boolean known = producer() != null && unseen == 0;
    return known ? true : null;
  }

  private static Divergence at(List<Difference> all, int index) {
    Difference first = all.get(index);
    Entry witness = first.witness();
    Provenance.Producer producer = witness.provenance().producer();
    if (producer == null) {
      return new Divergence(first, index, List.of(), 0, null);
    }
    boolean actual = witness.equals(first.actual());
    var inputs = new ArrayList<Difference>();
    for (Provenance.Input input : producer.inputs()) {
      all.stream()
          .filter(
              each -> is(actual ? each.actual() : each.expected(), input, witness.place().rank()))
          .findFirst()
          .ifPresent(inputs::add);
    }
    Provenance.Producer wanted =
        first.expected() == null ? null : first.expected().provenance().producer();
    boolean changed =
        wanted != null
            && wanted.name().equals(producer.name())
            && producer.arguments() != null
            && !producer.arguments().equals(wanted.arguments());
    return new Divergence(
        first,
        index,
        inputs,
        producer.otherInputs() + producer.inputs().size() - inputs.size(),
        wanted != null && changed ? wanted.arguments() : null);
  }

  private static boolean is(@Nullable Entry entry, Provenance.Input input, @Nullable Integer rank) {
    return entry != null
        && entry.name().equals(input.name())
        && Objects.equals(entry.place().rank(), rank)
        && Objects.requireNonNullElse(entry.place().step(), 0) == input.step();
  }
}
