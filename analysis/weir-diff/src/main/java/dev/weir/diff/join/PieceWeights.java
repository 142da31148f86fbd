package dev.weir.diff.join;

import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/**
 * How many terms each piece's mean loss has, as far as the step's inputs show.
 *
 * @param unit what is counted, in the plural
 * @param tokens how many the attention masks keep in all the pieces, or 0 if there are none
 */
record PieceWeights(List<Long> counts, String unit, long tokens) {
  /** The label that PyTorch's losses ignore by default. */
  private static final long IGNORE_INDEX = -100;

  /** Counts the labels that are not ignored, or else the unmasked tokens, or else the rows. */
  static PieceWeights of(Collection<Pieces> tensors, List<Long> rows) throws IOException {
    List<Pieces> integers =
        tensors.stream()
            .filter(each -> each.role() == TensorRole.INPUT || each.role() == TensorRole.STATE)
            .filter(each -> each.parts().stream().allMatch(PieceWeights::hasIntegers))
            .toList();
    List<Long> unmasked = List.of();
    for (Pieces tensor : integers) {
      if (unmasked.isEmpty()
          && tensor.isData()
          && !tensor.spansPasses()
          && tensor.calls() == 1
          && tensor.name().endsWith("attention_mask")) {
        unmasked = countOtherThan(tensor, 0);
      }
    }
    long tokens = unmasked.stream().reduce(0L, Long::sum);
    for (Pieces tensor : integers) {
      if (tensor.role() == TensorRole.STATE || tensor.name().contains("label")) {
        List<Long> counts = countOtherThan(tensor, IGNORE_INDEX);
        if (counts.stream().distinct().count() > 1 && !counts.equals(rows)) {
          return new PieceWeights(counts, "labels", tokens);
        }
      }
    }
    return unmasked.isEmpty()
        ? new PieceWeights(rows, "rows", 0)
        : new PieceWeights(unmasked, "tokens", tokens);
  }

  private static boolean hasIntegers(TensorEntry entry) {
    return entry.content() instanceof TensorEntry.Elements values && values.type().isIntegral();
  }

  private static List<Long> countOtherThan(Pieces tensor, long ignored) throws IOException {
    var counts = new ArrayList<Long>();
    for (List<TensorEntry> peers : tensor.pieces()) {
      TensorBlock piece = TensorBlock.of(peers.getFirst());
      long count = 0;
      try (var reader = new TensorReader(piece.values(), 0, piece.length())) {
        while (reader.advance()) {
          for (int i = 0; i < reader.block.length; i++) {
            count += reader.block.integer(i) == ignored ? 0 : 1;
          }
        }
      }
      counts.add(count);
    }
    return counts;
  }
}
