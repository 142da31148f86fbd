package dev.weir.diff.assess;

import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.RunComparer;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/** A run in memory, whose tensors are rounded to one type as they are added. */
final class SimulatedRun {
  static final int WIDTH = 32;
  static final int LENGTH = 64 * WIDTH;

  private final TensorSet.Builder tensors = new TensorSet.Builder(Path.of("run"));
  private final DataType type;
  private Integer step;

  /** A null step makes it a checkpoint. */
  SimulatedRun(DataType type, Integer step) {
    this.type = type;
    this.step = step;
  }

  static double[] gaussian(int seed, double deviation) {
    var random = new Random(seed);
    return elements(_ -> deviation * random.nextGaussian());
  }

  static double[] elements(IntToDoubleFunction element) {
    return IntStream.range(0, LENGTH).mapToDouble(element).toArray();
  }

  static Assessment assess(SimulatedRun expected, SimulatedRun actual) throws IOException {
    return assess(expected, actual, CompareOptions.STANDARD);
  }

  static Assessment assess(SimulatedRun expected, SimulatedRun actual, CompareOptions options)
      throws IOException {
    return new RunComparer(options, 1, new ReadProgress())
        .compare(expected.tensors.build(), actual.tensors.build())
        .assessment();
  }

  void nextStep() {
    step++;
  }

  /** Adds a tensor with no provenance, and returns its rounded values. */
  double[] add(String name, double[] values) {
    return add(type, name, values, Provenance.NONE);
  }

  /**
   * Adds a tensor that operators in its own module computed, and returns its rounded values.
   *
   * @param operators separated by spaces
   */
  double[] add(String name, TensorRole role, double[] values, String operators, String... sources) {
    return addInType(type, name, role, values, operators, sources);
  }

  /** The same in another type than the run's, as under autocast. */
  double[] addInType(
      DataType type,
      String name,
      TensorRole role,
      double[] values,
      String operators,
      String... sources) {
    String path = name.replaceFirst("\\.?(input|output|weight|loss).*", "");
    Lineage lineage =
        Lineage.of(
                Arrays.stream(sources).map(source -> new Provenance.Input(step, source)).toList(),
                operators.isEmpty() ? List.of() : List.of(operators.split(" ")),
                type.toString())
            .at(List.of(path), List.of(path + ".py:1"));
    return add(type, name, values, Provenance.NONE.withRole(role, path).withLineage(lineage));
  }

  private double[] add(DataType type, String name, double[] values, Provenance provenance) {
    RoundingFormat format = RoundingFormat.of(type);
    double[] rounded =
        Arrays.stream(values)
            .map(
                value ->
                    Double.isFinite(value)
                        ? Math.rint(value / format.ulp(value)) * format.ulp(value)
                        : value)
            .toArray();
    float[] floats = new float[values.length];
    short[] halves = new short[values.length];
    for (int i = 0; i < values.length; i++) {
      floats[i] = (float) rounded[i];
      halves[i] = (short) (Float.floatToRawIntBits(floats[i]) >> 16);
    }
    MemorySegment bytes =
        type == DataType.FLOAT32 ? MemorySegment.ofArray(floats) : MemorySegment.ofArray(halves);
    var stored =
        StoredTensor.inMemory(type, List.of((long) values.length / WIDTH, (long) WIDTH), bytes);
    var position = new TensorEntry.RunPosition(step, step == null ? null : 0, tensors.size());
    tensors.add(
        new TensorEntry(name, position, new TensorEntry.Elements(stored, null), provenance));
    return rounded;
  }
}
