package dev.weir.diff.testing;

import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.OperatorPhase;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.Shard;
import dev.weir.dump.format.TensorRole;
import dev.weir.dump.format.UniqueNames;
import dev.weir.tensor.DataType;
import dev.weir.tensor.Layout;
import dev.weir.tensor.Mesh;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Two random runs that no sensible program makes. They mix types, shapes, tables, shards and
 * statistics under a model's names, and their lineages may name any tensor, so they have cycles.
 */
public final class OddRuns {
  private static final List<List<Long>> SHAPES =
      List.of(
          List.of(),
          List.of(0L),
          List.of(1L),
          List.of(4L),
          List.of(0L, 4L),
          List.of(4L, 0L),
          List.of(2L, 1L),
          List.of(2L, 4L),
          List.of(4L, 2L),
          List.of(4L, 4L),
          List.of(20L, 10L),
          List.of(2L, 1L, 4L),
          List.of(2L, 4L, 4L));
  private static final List<String> MODULES = List.of("", "a", "a.0", "b", "%s`\n.");
  private static final List<String> OPERATORS =
      List.of(
          "addmm",
          "bmm",
          "add",
          "sum",
          "_softmax",
          "topk",
          "index",
          "index_add",
          "relu",
          "sin",
          "native_layer_norm",
          "cat",
          "gt",
          "_to_copy",
          "bernoulli",
          "embedding");
  private static final List<Double> SCALES = List.of(0.0, 1e-300, 1e153, 1e300, Double.NaN);
  private static final Layout ROWS = Layout.replicated(Mesh.of("data", 2)).sharded(0, "data");

  private enum Form {
    ELEMENTS,
    STATISTICS,
    TABLE,
    SHARDS,
    ONE_SHARD,
    UNREADABLE,
    ABSENT
  }

  private record Slot(String name, TensorRole role, String module) {}

  private final long seed;
  private final List<Slot> slots = new ArrayList<>();
  private final boolean files;
  private final boolean roles;

  /** The chance that a trait is unusual in both runs. */
  private final double oddity;

  /** The chance that a trait differs between the runs. */
  private final double change;

  public OddRuns(long seed) {
    this.seed = seed;
    var random = new SplittableRandom(seed);
    files = random.nextInt(8) == 0;
    roles = !files && random.nextInt(5) > 0;
    oddity = pick(random, List.of(0.0, 0.1, 0.5));
    change = pick(random, List.of(0.0, 0.005, 0.02, 0.1));
    List<String> modules = Stream.generate(() -> pick(random, MODULES)).limit(3).toList();
    modules.forEach(module -> add(module, "weight", TensorRole.PARAMETER));
    for (String module : modules) {
      add(module, pick(random, List.of("input", "input", "input.mask")), TensorRole.INPUT);
      for (int i = 0; i < seed % 4; i++) {
        add(module, "aten::mul", TensorRole.OPERATOR);
      }
      add(module, "output", TensorRole.OUTPUT);
    }
    if (random.nextBoolean()) {
      add("", "loss", TensorRole.LOSS);
      for (String module : modules.reversed()) {
        add(module, "output.grad", TensorRole.OUTPUT_GRADIENT);
        add(module, "weight.grad", TensorRole.GRADIENT);
      }
      for (String module : modules) {
        add(module, "weight.grad.applied", TensorRole.STATE);
        add(module, "weight.state.exp_avg", TensorRole.STATE);
        add(module, "weight.updated", TensorRole.UPDATED);
      }
    }
  }

  public TensorSet expected() throws IOException {
    return run(false);
  }

  public TensorSet actual() throws IOException {
    return run(true);
  }

  private void add(String module, String name, TensorRole role) {
    slots.add(new Slot(module.isEmpty() ? name : module + "." + name, role, module));
  }

  private TensorSet run(boolean actual) throws IOException {
    var set = new TensorSet.Builder(Path.of(actual ? "actual" : "expected"));
    var traits = new Traits(actual);
    DataType usualType = traits.choose(DataType.FLOAT32, List.of(DataType.values()));
    List<Long> usualShape = traits.choose(List.of(4L, 4L), SHAPES);
    Form usualForm = traits.choose(Form.ELEMENTS, List.of(Form.STATISTICS));
    boolean renamed = actual && seed % 7 == 0;
    for (int step = 1; step <= (files ? 1 : 2); step++) {
      var names = new UniqueNames();
      for (int order = 0; order < slots.size(); order++) {
        Slot slot = slots.get(order);
        String name = names.unique(renamed ? slot.name.replaceFirst("^a\\.", "c.") : slot.name);
        Provenance provenance = provenanceOf(slot, renamed, step, order, traits);
        List<Long> shape = traits.choose(usualShape, SHAPES);
        StoredTensor values =
            traits.values(traits.choose(usualType, List.of(DataType.values())), shape);
        Form form = traits.choose(usualForm, List.of(Form.values()));
        boolean sharded =
            !files && !shape.isEmpty() && (form == Form.SHARDS || form == Form.ONE_SHARD);
        int ranks = form == Form.ABSENT ? 0 : sharded && form == Form.SHARDS ? 2 : 1;
        for (int rank = 0; rank < ranks; rank++) {
          var position =
              new TensorEntry.RunPosition(files ? null : step, files ? null : rank, order);
          Shard shard = sharded ? new Shard(ROWS, rank, 2) : null;
          set.add(
              new TensorEntry(name, null, position, contentOf(values, form), provenance, shard));
        }
      }
    }
    return set.build();
  }

  private Provenance provenanceOf(Slot slot, boolean renamed, int step, int order, Traits traits) {
    Slot previous = slots.get(Math.max(0, order - 1));
    List<Provenance.Input> sources =
        Stream.generate(() -> traits.choose(previous, slots))
            .limit(2)
            .map(source -> new Provenance.Input(step, source.name))
            .toList();
    List<String> operators =
        List.of(traits.choose("mul", OPERATORS), traits.choose("add", OPERATORS));
    String precision = traits.choose("float32", List.of("bfloat16", "unknown"));
    if (!roles) {
      return Provenance.NONE;
    }
    String module = renamed ? slot.module.replaceFirst("^a", "c") : slot.module;
    var producer = new Provenance.Producer(operators.getFirst(), List.of(), 0, sources, 0, null);
    return Provenance.of(List.of(), producer)
        .withRole(slot.role, module)
        .withPhase(slot.role == TensorRole.OPERATOR ? OperatorPhase.FORWARD : null)
        .withLineage(Lineage.of(sources, operators, precision).at(List.of(module), List.of()));
  }

  private static TensorEntry.Content contentOf(StoredTensor values, Form form) throws IOException {
    if (form == Form.UNREADABLE) {
      return new TensorEntry.Unreadable(Path.of("file"), "has an unknown type", null, true);
    }
    if (form == Form.TABLE && !values.shape().isEmpty()) {
      long[] keys = LongStream.range(0, values.shape().getFirst()).toArray();
      return new TensorEntry.Elements(
          values,
          StoredTensor.inMemory(
              DataType.INT64, List.of((long) keys.length), MemorySegment.ofArray(keys)));
    }
    var elements = new TensorEntry.Elements(values, null);
    return form == Form.STATISTICS ? elements.statistics(_ -> {}) : elements;
  }

  private static <T> T pick(SplittableRandom random, List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  /** Draws the same traits for both runs, but for the few that the actual run changes. */
  private final class Traits {
    private final SplittableRandom shared = new SplittableRandom(~seed);
    private final SplittableRandom own = new SplittableRandom(seed << 20);
    private final boolean actual;

    Traits(boolean actual) {
      this.actual = actual;
    }

    <T> T choose(T usual, List<T> others) {
      T common = shared.nextDouble() < oddity ? pick(shared, others) : usual;
      return actual && own.nextDouble() < change ? pick(own, others) : common;
    }

    StoredTensor values(DataType type, List<Long> shape) {
      SplittableRandom random = shared.split();
      double scale = choose(1.0, SCALES);
      double roundOff = actual && seed % 2 == 0 ? 1e-7 : 0;
      byte[] storage = new byte[(int) Shapes.length(shape) * type.bytes()];
      ByteBuffer bytes = ByteBuffer.wrap(storage).order(ByteOrder.nativeOrder());
      while (bytes.hasRemaining()) {
        double value = scale * random.nextGaussian() * (1 + roundOff * own.nextGaussian());
        switch (type) {
          case FLOAT64, COMPLEX128 -> bytes.putDouble(value);
          case FLOAT32, COMPLEX64 -> bytes.putFloat((float) value);
          case BOOL -> bytes.put((byte) (value > 0 ? 1 : 0));
          default -> bytes.put((byte) (value * 64));
        }
      }
      return StoredTensor.inMemory(type, shape, MemorySegment.ofArray(storage));
    }
  }
}
