package dev.weir.diff.join;

import dev.weir.diff.join.LogicalTensor.Region;
import dev.weir.diff.set.TensorEntry.Elements;
import dev.weir.tensor.data.RowJoinStorage;
import dev.weir.tensor.data.Shapes;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Which rows of a step's batch each piece of one run holds.
 *
 * @param counts the number of rows in each piece
 * @param order for each row of the joined batch, its index among the rows of all the pieces
 */
@SuppressWarnings("ArrayRecordComponent") // Instances are never compared.
record BatchRows(List<Long> counts, int[] order) {
  /** A tensor with more runs of rows than this does not say which rank computed which. */
  private static final int MAX_REGIONS = 256;

  /** The pieces' rows, one piece after the other. */
  static BatchRows inOrder(List<Long> counts) {
    int total = Math.toIntExact(counts.stream().mapToLong(Long::longValue).sum());
    return new BatchRows(counts, IntStream.range(0, total).toArray());
  }

  boolean isInOrder() {
    return IntStream.range(0, order.length).allMatch(row -> order[row] == row);
  }

  /**
   * How many indices along an axis belong to each row, which is more than one where the batch is
   * flattened with a sequence or with heads. Zero if the blocks' sizes are not in proportion to
   * their rows.
   */
  long indicesPerRow(List<TensorBlock> blocks, int axis) {
    if (counts.size() % blocks.size() != 0 || !TensorBlock.fitAlong(blocks, axis)) {
      return 0;
    }
    long perRow = blocks.getFirst().shape().get(axis) / rowsOf(0, blocks.size());
    for (int block = 0; block < blocks.size(); block++) {
      if (blocks.get(block).shape().get(axis) != perRow * rowsOf(block, blocks.size())) {
        return 0;
      }
    }
    return blocks.getFirst().length() == 0 ? 0 : perRow;
  }

  /**
   * The sizes that the axes before the batch may have, if an axis has this many indices for each
   * row. The likeliest come first: the batch is the first of the flattened axes, or the last.
   */
  static List<Long> leadingSizes(long perRow) {
    LongStream divisors =
        LongStream.iterate(2, size -> size * size <= perRow, size -> size + 1)
            .filter(size -> perRow % size == 0)
            .flatMap(size -> LongStream.of(size, perRow / size));
    return LongStream.concat(LongStream.of(1, perRow), divisors).distinct().boxed().toList();
  }

  /**
   * Joins blocks that have their elements, along an axis that has some {@link #indicesPerRow}.
   *
   * @param leading the size of what is flattened into the axis before the batch
   */
  TensorBlock join(List<TensorBlock> blocks, int axis, long leading) {
    if ((leading == 1 || blocks.size() == 1) && isInOrder()) {
      return TensorBlock.concatenate(blocks, axis);
    }
    long perRow = indicesPerRow(blocks, axis);
    List<Long> shape = TensorBlock.with(blocks.getFirst().shape(), axis, perRow * order.length);
    var storage =
        new RowJoinStorage(
            blocks.stream().map(TensorBlock::values).toList(),
            Shapes.length(shape.subList(0, axis)) * leading,
            order);
    return new TensorBlock(
        new Elements(storage.tensor(shape), null),
        leading == 1 && order.length <= MAX_REGIONS ? regions(blocks, axis, perRow) : List.of());
  }

  /** A tensor that is computed once for all of a rank's passes has fewer blocks than pieces. */
  private long rowsOf(int block, int blocks) {
    int merged = counts.size() / blocks;
    return counts.subList(block * merged, (block + 1) * merged).stream().reduce(0L, Long::sum);
  }

  private List<Region> regions(List<TensorBlock> blocks, int axis, long perRow) {
    var holders = new ArrayList<TensorBlock>();
    for (int block = 0; block < blocks.size(); block++) {
      for (long row = rowsOf(block, blocks.size()); row > 0; row--) {
        holders.add(blocks.get(block));
      }
    }
    var regions = new ArrayList<Region>();
    for (int row = 0; row < order.length; row++) {
      TensorBlock holder = holders.get(order[row]);
      for (Region region : holder.regions()) {
        if (!region.shape().get(axis).equals(holder.shape().get(axis))) {
          return List.of();
        }
        regions.add(
            new Region(
                region.rank(),
                TensorBlock.with(region.start(), axis, row * perRow),
                TensorBlock.with(region.shape(), axis, perRow)));
      }
    }
    return regions;
  }
}
