package dev.weir.diff.join;

import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.TensorRole;
import dev.weir.dump.format.UniqueNames;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.StoredTensor;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One step of a run in memory, in float32. It numbers repeated names as the hook does. */
final class PieceRun {
  private final TensorSet.Builder tensors = new TensorSet.Builder(Path.of("run"));
  private final Map<Integer, UniqueNames> names = new HashMap<>();
  private final Map<Integer, Long> counts = new HashMap<>();
  private int rank;

  PieceRun onRank(int other) {
    rank = other;
    return this;
  }

  /**
   * Adds a tensor, and returns its name with its counter.
   *
   * @param operators separated by spaces
   */
  String add(
      String name,
      TensorRole role,
      long[] shape,
      double[] values,
      String operators,
      String... sources) {
    float[] floats = new float[values.length];
    for (int i = 0; i < floats.length; i++) {
      floats[i] = (float) values[i];
    }
    String module = name.replaceFirst("\\.?(input|output|weight|loss).*", "");
    // A rank's lineage lacks what the other ranks bring to a collective.
    Lineage lineage =
        new Lineage(
            Arrays.stream(sources).map(source -> new Provenance.Input(1, source)).toList(),
            operators.isEmpty() ? List.of() : List.of(operators.split(" ")),
            "float32",
            List.of(module),
            List.of(),
            List.of(),
            List.of("model.py:1"),
            false,
            operators.contains("allreduce"));
    String unique = names.computeIfAbsent(rank, _ -> new UniqueNames()).unique(name);
    tensors.add(
        new TensorEntry(
            unique,
            new TensorEntry.RunPosition(1, rank, counts.merge(rank, 1L, Long::sum)),
            new TensorEntry.Elements(
                StoredTensor.inMemory(
                    DataType.FLOAT32,
                    Arrays.stream(shape).boxed().toList(),
                    MemorySegment.ofArray(floats)),
                null),
            Provenance.of(List.of("train.py:" + role), null)
                .withRole(role, module)
                .withLineage(lineage)));
    return unique;
  }

  TensorSet build() {
    return tensors.build();
  }

  DividedRun divided() {
    TensorSet set = build();
    return new DividedRun(set.entries(), set.setup(), 1);
  }
}
