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
 */
record PieceWeights(List<Long> counts, String unit) {
  /** The label that PyTorch's losses ignore by default. */
  private static final long IGNORE_INDEX = -100;

  /** Counts the labels that are not ignored, or else the unmasked tokens, or else the rows. */
  static PieceWeights of(Collection<Pieces> tensors, List<Long> rows) throws IOException {
    List<Pieces> integers =
        tensors.stream()
            .filter(each -> each.role() == TensorRole.INPUT || each.role() == TensorRole.STATE)
            .filter(
                each ->
                    each.pieces().size() > 1
                        && each.parts().stream().allMatch(PieceWeights::hasIntegers))
            .toList();
    for (Pieces tensor : integers) {
      if (tensor.role() == TensorRole.STATE || tensor.name().contains("label")) {
        List<Long> counts = countOtherThan(tensor, IGNORE_INDEX);
        if (counts.stream().distinct().count() > 1 && !counts.equals(rows)) {
          return new PieceWeights(counts, "labels");
        }
      }
    }
    for (Pieces tensor : integers) {
      if (tensor.isData() && tensor.name().endsWith("attention_mask")) {
        return new PieceWeights(countOtherThan(tensor, 0), "tokens");
      }
    }
    return new PieceWeights(rows, "rows");
  }

  private static boolean hasIntegers(TensorEntry entry) {
    return entry.content() instanceof TensorEntry.Elements values && values.type().isIntegral();
  }

  private static List<Long> countOtherThan(Pieces tensor, long ignored) throws IOException {
    var counts = new ArrayList<Long>();
    for (List<TensorEntry> peers : tensor.pieces()) {
      Block piece = Block.of(peers.getFirst());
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
