package dev.weir.diff.set;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.set.ShardedTensor.ShardGroup;
import dev.weir.dump.format.Placement;
import dev.weir.dump.format.Placement.Range;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.Shard;
import dev.weir.tensor.Layout;
import dev.weir.tensor.Mesh;
import dev.weir.tensor.Tensor;
import dev.weir.tensor.data.StoredTensor;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class PartTilerTest {
  private static final Layout ROWS = Layout.replicated(Mesh.of("data", 2)).sharded(0, "data");
  private static final Placement.Whole FOUR = whole(List.of(4L), false);

  @Test
  void partsGoWhereTheirRangesSayOnTheRanksThatTheMeshNames() {
    var tensor =
        ShardedTensor.of(
            List.of(
                part(FOUR, 0, List.of(new Range(1, 1), new Range(3, 1)), 1, 3),
                part(FOUR, 1, List.of(new Range(0, 1), new Range(2, 1)), 0, 2)));
    ShardGroup replica = tensor.eachReplica().getFirst();

    assertThat(valuesOf(replica)).containsExactly(0, 1, 2, 3);
    assertThat(tensor.ownerOf(replica, List.of(3L))).isEqualTo(7);
    assertThat(tensor.ownerOf(replica, List.of(2L))).isEqualTo(5);
  }

  @Test
  void flatRangesTakeTheShapeOfTheWholeAndAnEmptyOneNeedNotBeDumped() {
    Placement.Whole square = whole(List.of(2L, 2L), true);
    ShardGroup replica = firstReplica(part(square, 1, List.of(new Range(0, 4)), 0, 1, 2, 3));

    assertThat(replica.entry().numeric().shape()).containsExactly(2L, 2L);
    assertThat(valuesOf(replica)).containsExactly(0, 1, 2, 3);
    assertThat(replica.devices()).containsExactly(1);
  }

  @Test
  void partsThatDoNotFillTheWholeExactlyAreIncomplete() {
    TensorEntry first = part(FOUR, 0, List.of(new Range(0, 2)), 0, 1);

    assertThat(reasonFor(first)).startsWith("nothing of it was dumped by rank 5");
    assertThat(reasonFor(first, part(FOUR, 1, List.of(new Range(3, 1)), 3)))
        .isEqualTo("none of its parts holds the indices 2:3 of its axis 0");
    assertThat(reasonFor(first, part(FOUR, 1, List.of(new Range(1, 3)), 1, 2, 3)))
        .isEqualTo("several of its parts hold the indices 1:2 of its axis 0");
    assertThat(reasonFor(first, part(FOUR, 1, List.of(new Range(2, 2)), 2)))
        .isEqualTo("rank 5's part has the shape [1], but is placed at [2:4] of [4]");
    assertThat(reasonFor(first, part(whole(List.of(3L), false), 1, List.of(new Range(2, 1)), 2)))
        .contains("[2:3] of [3], which does not fit");
  }

  private static Placement.Whole whole(List<Long> shape, boolean flat) {
    return new Placement.Whole(List.of(7, 5), shape, flat, List.of(), Map.of());
  }

  private static TensorEntry part(
      Placement.Whole whole, int device, List<Range> ranges, float... values) {
    var shard =
        new Shard(
            ROWS, device, 2, new Placement(whole, new TreeMap<>(Map.of(0, ranges)), null, null));
    return new TensorEntry(
        "x",
        null,
        new TensorEntry.RunPosition(1, shard.rankOf(device), 0),
        new TensorEntry.Elements((StoredTensor) Tensor.of(values), null),
        Provenance.NONE,
        shard);
  }

  private static ShardGroup firstReplica(TensorEntry... parts) {
    return ShardedTensor.of(List.of(parts)).eachReplica().getFirst();
  }

  private static double[] valuesOf(ShardGroup group) {
    return ((TensorEntry.Elements) group.entry().content()).values().toDoubleArray();
  }

  private static String reasonFor(TensorEntry... parts) {
    return ((TensorEntry.Incomplete) firstReplica(parts).entry().content()).reason();
  }
}
