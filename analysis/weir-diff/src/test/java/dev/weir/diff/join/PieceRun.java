package dev.weir.diff.join;

import dev.weir.diff.set.Parallelism;
import dev.weir.diff.set.RunSetup;
import dev.weir.diff.set.SetupValue;
import dev.weir.diff.set.StepSetup;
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

/** A run in memory, in float32. It numbers repeated names as the hook does. */
final class PieceRun {
  private final TensorSet.Builder tensors = new TensorSet.Builder(Path.of("run"));
  private final Map<Integer, UniqueNames> names = new HashMap<>();
  private final Map<Integer, Long> counts = new HashMap<>();
  private int rank;
  private boolean recordsGradients;
  private int step = 1;

  PieceRun onRank(int other) {
    rank = other;
    return this;
  }

  /** Makes the outputs from here on require gradients, or not. */
  void recordGradients(boolean records) {
    recordsGradients = records;
  }

  /** Describes the rank as one of two under DDP. The hook may be null. */
  void describe(boolean training, String hook) {
    var model = new StepSetup.ModuleSetup("Net", Map.of("training", new SetupValue(training)));
    var group =
        new Parallelism.DataGroup(
            "ddp",
            "",
            List.of(0, 1),
            new Parallelism.WrapperUse("synchronized", hook, false, false));
    tensors.putSetup(
        new RunSetup.Key(step, rank, ""),
        new StepSetup(
            Map.of("torch", new SetupValue("2.13")),
            Map.of(),
            Map.of(),
            List.of(),
            Map.of("", model),
            Map.of(),
            new Parallelism(List.of(group), List.of(), List.of())));
  }

  /** Goes on to the next step, whose names start again. */
  void endStep() {
    step++;
    names.clear();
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
    var stored =
        StoredTensor.inMemory(
            DataType.FLOAT32, Arrays.stream(shape).boxed().toList(), MemorySegment.ofArray(floats));
    return add(name, role, stored, operators, sources);
  }

  /** Adds an input that is a vector of integers. */
  void addIntegers(String name, long... values) {
    var stored =
        StoredTensor.inMemory(
            DataType.INT64, List.of((long) values.length), MemorySegment.ofArray(values));
    add(name, TensorRole.INPUT, stored, "");
  }

  private String add(
      String name, TensorRole role, StoredTensor stored, String operators, String... sources) {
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
            new TensorEntry.RunPosition(step, rank, counts.merge(rank, 1L, Long::sum)),
            new TensorEntry.Elements(stored, null),
            new Provenance(
                List.of("train.py:" + role),
                null,
                0,
                null,
                0,
                null,
                role,
                module,
                null,
                lineage,
                recordsGradients && role == TensorRole.OUTPUT)));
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
