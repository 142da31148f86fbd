package dev.weir.diff.set;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.Shard;
import dev.weir.tensor.Layout;
import dev.weir.tensor.Mesh;
import dev.weir.tensor.Tensor;
import dev.weir.tensor.data.StoredTensor;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;

class TensorSetTest {
  private static final TensorEntry.Elements VECTOR =
      new TensorEntry.Elements((StoredTensor) Tensor.of(new float[2]), null);
  private static final TensorEntry.Unreadable UNKNOWN =
      new TensorEntry.Unreadable(Path.of("file"), "is unknown", null, true);

  private final TensorSet.Builder builder = new TensorSet.Builder(Path.of("run"));

  @Test
  void aSetIsSortedAndUnaffectedByItsBuilder() {
    builder.add(entry("later", 2, 0, null));
    builder.add(entry("earlier", 1, 0, null));
    TensorSet set = builder.build();
    builder.add(entry("added", 1, 0, null));
    builder.warn("added");

    assertThat(set.entries()).extracting(TensorEntry::name).containsExactly("earlier", "later");
    assertThat(set.warnings()).isEmpty();
    assertThatThrownBy(() -> set.entries().clear())
        .isInstanceOf(UnsupportedOperationException.class);
  }

  @Test
  void selectionKeepsUnreadInputOfTheSelectedStepsAndOfNoStep() {
    builder.add(entry("a", 1, 0, null));
    builder.add(entry("b", 1, 0, null));
    builder.add(entry("a", 2, 0, null));
    builder.addUnread("first", 1, 0, UNKNOWN);
    builder.addUnread("second", 2, 0, UNKNOWN);
    builder.addUnread("stepless", null, null, UNKNOWN);
    TensorSet all = builder.build();

    TensorSet selected = all.select("a"::equals, step -> step == 1);

    assertThat(selected.entries()).containsExactly(entry("a", 1, 0, null));
    assertThat(selected.unread())
        .extracting(TensorEntry::name)
        .containsExactly("first", "stepless");
    assertThat(selected.hasOneName()).isFalse();
    assertThat(all.entries()).hasSize(3);
  }

  @Test
  void gatheringMakesOneEntryOfATensorsShards() {
    Layout rows = Layout.replicated(Mesh.of("data", 2)).sharded(0, "data");
    builder.add(entry("x", 1, 0, new Shard(rows, 0, 2)));
    builder.add(entry("x", 1, 1, new Shard(rows, 1, 2)));
    TensorSet shards = builder.build();

    List<TensorEntry> gathered = shards.gatherShards().entries();

    assertThat(gathered).hasSize(1);
    var tensor = (ShardedTensor) gathered.getFirst().content();
    assertThat(tensor.eachReplica())
        .extracting(replica -> replica.entry().numeric().shape())
        .containsExactly(List.of(4L));
    assertThat(shards.entries()).hasSize(2);
  }

  private static TensorEntry entry(String name, int step, int rank, Shard shard) {
    return new TensorEntry(
        name, null, new TensorEntry.RunPosition(step, rank, 0), VECTOR, Provenance.NONE, shard);
  }
}
