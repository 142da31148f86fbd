package dev.weir.diff.align;

import static dev.weir.diff.align.RecordedRun.COMMON;
import static dev.weir.diff.align.RecordedRun.random;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.result.Comparison;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.format.Shard;
import dev.weir.tensor.Layout;
import dev.weir.tensor.Mesh;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** A sharded weight keeps its pair by name, while the other tensors' pairs are inferred. */
class ShardedWeightsTest {
  @Test
  void aShardedRunIsComparedWithAPortThatIsNot() throws IOException {
    TensorSet sharded = withShardedWeight(run("norm", "LayerNorm", 1));
    TensorSet port = run("ln", "PortedNorm", 2);

    Comparison comparison = RecordedRun.comparer(COMMON).compare(sharded, port);

    assertThat(RecordedRun.pairs(comparison))
        .contains("fc.weight = fc.weight", "norm.weight = ln.weight", "norm.output != ln.output");
  }

  private static TensorSet run(String norm, String type, double factor) {
    var run =
        new RecordedRun()
            .parameter("fc.weight", random(1, 4, 4))
            .parameter(norm + ".weight", random(2, 4));
    run.elementwise(norm, type, random(3, 2, 4), value -> factor * value);
    return run.build();
  }

  private static TensorSet withShardedWeight(TensorSet run) {
    var shard = new Shard(Layout.replicated(Mesh.of("data", 1)).sharded(0, "data"), 0, 1);
    var set = new TensorSet.Builder(Path.of("sharded"));
    for (TensorEntry each : run.entries()) {
      set.add(
          new TensorEntry(
              each.name(),
              null,
              each.position(),
              each.content(),
              each.provenance(),
              each.name().equals("fc.weight") ? shard : null));
    }
    return set.build();
  }
}
