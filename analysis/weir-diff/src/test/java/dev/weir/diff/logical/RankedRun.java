package dev.weir.diff.logical;

import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.RunComparer;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorNames;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.Placement;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.Shard;
import dev.weir.dump.format.TensorRole;
import dev.weir.dump.settings.NameFilter;
import dev.weir.tensor.DataType;
import dev.weir.tensor.Layout;
import dev.weir.tensor.Mesh;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;

/** One step of a run of several ranks, in memory. Every tensor is a matrix with 4 columns. */
final class RankedRun {
  static final int ROWS = 10;
  static final CompareOptions COMMON =
      new CompareOptions(
          CompareOptions.STANDARD.tolerance(), null, List.of(), NameFilter.ALL, null, true);

  private static final int COLUMNS = 4;

  private final TensorSet.Builder tensors = new TensorSet.Builder(Path.of("run"));
  private final int ranks;
  private final long[] orders;

  RankedRun(int ranks) {
    this.ranks = ranks;
    orders = new long[ranks];
    tensors.setDeclaredRanks(ranks);
  }

  static float[] matrix(int seed) {
    var random = new Random(seed);
    var values = new float[ROWS * COLUMNS];
    for (int i = 0; i < values.length; i++) {
      values[i] = (float) random.nextGaussian();
    }
    return values;
  }

  /** {@code values + factor * other}. */
  static float[] plus(float[] values, float factor, float[] other) {
    float[] sum = values.clone();
    for (int i = 0; i < sum.length; i++) {
      sum[i] += factor * other[i];
    }
    return sum;
  }

  static float[] times(float factor, float[] values) {
    return plus(new float[values.length], factor, values);
  }

  static float[] rows(float[] values, int from, int to) {
    return Arrays.copyOfRange(values, from * COLUMNS, to * COLUMNS);
  }

  Comparison against(RankedRun expected) throws IOException {
    return against(expected, COMMON);
  }

  Comparison against(RankedRun expected, CompareOptions options) throws IOException {
    return new RunComparer(options, 1, new ReadProgress())
        .compare(expected.tensors.build(), tensors.build());
  }

  /** Adds a parameter, its gradient and its value after a step of gradient descent. */
  RankedRun train(int rank, String name, float[] weight, float[] gradient) {
    return add(rank, name, weight)
        .add(rank, name + ".grad", gradient)
        .add(rank, name + ".updated", plus(weight, -0.5f, gradient));
  }

  /** Like {@link #train}, where the program changes the gradient before the optimizer's step. */
  RankedRun train(int rank, String name, float[] weight, float[] gradient, float[] applied) {
    return add(rank, name, weight)
        .add(rank, name + ".grad", gradient)
        .add(rank, name + ".grad.applied", applied)
        .add(rank, name + ".updated", plus(weight, -0.5f, applied));
  }

  /** Like {@link #train}, with only the rank's rows, which are divided as PyTorch divides them. */
  RankedRun trainShard(int rank, String name, float[] weight, float[] gradient) {
    int chunk = Math.ceilDiv(ROWS, ranks);
    int from = Math.min(ROWS, rank * chunk);
    int to = Math.min(ROWS, from + chunk);
    var whole =
        new Placement.Whole(
            List.of(), List.of((long) ROWS, (long) COLUMNS), false, List.of(), Map.of());
    var ranges = new TreeMap<>(Map.of(0, List.of(new Placement.Range(from, to - from))));
    Layout layout = Layout.replicated(Mesh.parse("data=" + ranks)).sharded(0, "data").on(rank);
    var shard = new Shard(layout, rank, ranks, new Placement(whole, ranges, null, null));
    add(rank, name, rows(weight, from, to), shard);
    add(rank, name + ".grad", rows(gradient, from, to), shard);
    return add(rank, name + ".updated", rows(plus(weight, -0.5f, gradient), from, to), shard);
  }

  /** Adds a tensor of which the layout says that all ranks hold the same. */
  RankedRun addReplica(int rank, String name, float[] values) {
    var whole =
        new Placement.Whole(
            List.of(), List.of((long) ROWS, (long) COLUMNS), false, List.of("tensor"), Map.of());
    Layout layout = Layout.replicated(Mesh.parse("tensor=" + ranks)).on(rank);
    return add(
        rank,
        name,
        values,
        new Shard(layout, rank, ranks, new Placement(whole, new TreeMap<>(), null, null)));
  }

  /** Adds a tensor whose name shows its role. */
  RankedRun add(int rank, String name, float[] values) {
    return add(rank, name, values, null);
  }

  private RankedRun add(int rank, String name, float[] values, Shard shard) {
    var stored =
        StoredTensor.inMemory(
            DataType.FLOAT32,
            List.of((long) values.length / COLUMNS, (long) COLUMNS),
            MemorySegment.ofArray(values));
    Provenance provenance =
        Provenance.NONE
            .withRole(roleOf(name), TensorNames.parentOf(ModelParts.parameterOf(name)))
            .withLineage(
                Lineage.of(
                    List.of(),
                    List.of(name.endsWith(".applied") ? "linalg_vector_norm" : "mm"),
                    "float32"));
    tensors.add(
        new TensorEntry(
            name,
            null,
            new TensorEntry.RunPosition(1, rank, orders[rank]++),
            new TensorEntry.Elements(stored, null),
            provenance,
            shard));
    return this;
  }

  private static TensorRole roleOf(String name) {
    return switch (TensorNames.withoutCounters(name).replaceFirst(".*\\.", "")) {
      case "input" -> TensorRole.INPUT;
      case "output" -> TensorRole.OUTPUT;
      case "grad" -> TensorRole.GRADIENT;
      case "applied" -> TensorRole.STATE;
      case "updated" -> TensorRole.UPDATED;
      default -> TensorRole.PARAMETER;
    };
  }
}
