package dev.weir.diff.source;

import dev.weir.base.json.Json;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.UniqueNames;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Scalar;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Summary;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads one of msprobe's {@code dump.json} files, whose calls are in execution order. */
final class MsprobeIndex {
  /** The folder beside the index that holds the tensor files. */
  static final String TENSORS = "dump_tensor_data";

  private static final String GRADIENTS = ".parameters_grad";

  /** Calls that return uninitialized memory. */
  private static final Pattern ALLOCATING_CALL =
      Pattern.compile("(?!Module|Cell)\\w+\\.(new_)?empty(_\\w+)?\\.[0-9]+\\.forward");

  /** Calls that may be the first to write such memory, and so receive it as an input. */
  private static final Pattern IN_PLACE_CALL =
      Pattern.compile("(Distributed\\.\\w+|\\w+\\.\\w+_)\\.[0-9]+\\.forward");

  /** The fingerprints of uninitialized tensors that no such call has received yet. */
  private final Set<String> uninitialized = new HashSet<>();

  private final Path index;
  private final @Nullable Integer step;
  private final int rank;
  private final TensorCollector into;
  private final UniqueNames names = new UniqueNames();
  private final Map<String, Integer> gradients = new HashMap<>();
  private long order;
  private int missingFiles;

  MsprobeIndex(Path index, @Nullable Integer step, int rank, TensorCollector into) {
    this.index = index;
    this.step = step;
    this.rank = rank;
    this.into = into;
  }

  TensorCollector read(Json data, Map<String, List<String>> callStacks) throws IOException {
    for (Map.Entry<String, Json> call : data.members().entrySet()) {
      readCall(call.getKey(), call.getValue(), callStacks.getOrDefault(call.getKey(), List.of()));
    }
    if (missingFiles > 0) {
      into.set.warn(
          index
              + ": statistics are used in place of tensor files that are not there: "
              + missingFiles);
    }
    return into;
  }

  private void readCall(String key, Json call, List<String> callStack) throws IOException {
    String name = renumbered(key);
    var inputs = new LinkedHashMap<String, Json>();
    var outputs = new LinkedHashMap<String, Json>();
    for (Map.Entry<String, Json> member : call.members().entrySet()) {
      String role = member.getKey();
      if (key.contains(GRADIENTS)) {
        collect(role, member.getValue(), outputs);
      } else if (role.equals("output") && ALLOCATING_CALL.matcher(key).matches()) {
        var allocated = new LinkedHashMap<String, Json>();
        collect(role, member.getValue(), allocated);
        allocated.forEach(
            (path, tensor) -> {
              uninitialized.add(fingerprintOf(tensor));
              addUninitialized(name + "." + path, tensor);
            });
      } else if (role.equals("output")) {
        collect(role, member.getValue(), outputs);
      } else {
        collect(role.startsWith("input") ? "input" : role, member.getValue(), inputs);
      }
    }
    if (IN_PLACE_CALL.matcher(key).matches()) {
      for (String path : List.copyOf(inputs.keySet())) {
        Json input = Objects.requireNonNull(inputs.get(path));
        if (isTensor(input) && uninitialized.remove(fingerprintOf(input))) {
          addUninitialized(name + "." + path, input);
          inputs.remove(path);
        }
      }
    }
    var tensorInputs = new ArrayList<Provenance.Input>();
    var arguments = new ArrayList<String>();
    for (Map.Entry<String, Json> input : inputs.entrySet()) {
      if (isTensor(input.getValue())) {
        String added =
            add(name + "." + input.getKey(), input.getValue(), Provenance.of(callStack, null));
        tensorInputs.add(new Provenance.Input(step == null ? 0 : step, added));
      } else if (isRecordedArgument(input.getValue().get("value"))) {
        arguments.add(input.getKey() + "=" + input.getValue().get("value").value());
      }
    }
    // msprobe records neither the inputs of a gradient nor what other ranks send.
    int unrecordedInputs =
        key.startsWith("Distributed.") || key.contains(GRADIENTS) || key.contains(".backward")
            ? 1
            : 0;
    var producer =
        new Provenance.Producer(
            name,
            callStack,
            0,
            tensorInputs,
            unrecordedInputs,
            arguments.isEmpty() ? null : String.join(", ", arguments));
    for (Map.Entry<String, Json> output : outputs.entrySet()) {
      if (isTensor(output.getValue())) {
        var _ =
            add(
                name + "." + output.getKey(),
                output.getValue(),
                Provenance.of(callStack, producer));
      }
    }
  }

  /**
   * Renumbers parameter gradients, which msprobe counts across the run. It counts all other calls
   * within the step.
   */
  private String renumbered(String key) {
    if (!key.matches("(?s).*\\.parameters_grad\\.[0-9]+")) {
      return key;
    }
    String module = key.substring(0, key.lastIndexOf('.'));
    return module + "." + (gradients.merge(module, 1, Integer::sum) - 1);
  }

  /** Flattens nested arguments into their leaves, which are the objects that have a type. */
  private static void collect(String path, Json value, Map<String, Json> leaves) {
    if (value.value() instanceof List<?>) {
      List<Json> items = value.items();
      for (int i = 0; i < items.size(); i++) {
        collect(path + "." + i, items.get(i), leaves);
      }
    } else if (value.value() instanceof Map<?, ?> members) {
      if (members.get("type") instanceof String || members.get("dtype") instanceof String) {
        leaves.put(path, value);
      } else {
        value.members().forEach((key, member) -> collect(path + "." + key, member, leaves));
      }
    }
  }

  private static String fingerprintOf(Json tensor) {
    return Stream.of("dtype", "shape", "Max", "Min", "Mean", "Norm", "md5")
        .map(field -> String.valueOf(tensor.get(field).value()))
        .toList()
        .toString();
  }

  private static boolean isTensor(Json leaf) {
    return !leaf.get("dtype").isNull() && !leaf.get("shape").isNull();
  }

  /** Omits device names, which differ between machines without affecting the results. */
  private static boolean isRecordedArgument(Json value) {
    if (value.value() instanceof String text) {
      return !text.matches("(?i)(cpu|cuda|npu|ascend)(:[0-9]+)?");
    }
    return value.value() instanceof Number || value.value() instanceof Boolean;
  }

  private String add(String name, Json tensor, Provenance provenance) throws IOException {
    String unique = names.unique(name);
    into.set.add(
        new TensorEntry(
            unique,
            new TensorEntry.RunPosition(step, rank, order++),
            contentOf(unique, tensor),
            provenance));
    return unique;
  }

  /** Lists a tensor of uninitialized memory as unread. */
  private void addUninitialized(String name, Json tensor) {
    filesOf(tensor).forEach(into.claims::claim);
    into.set.addUnread(
        name,
        step,
        rank,
        new TensorEntry.Unreadable(index, "is memory that nothing has written", null, false));
  }

  /**
   * The files that may hold a tensor. The folder in the index is a path on the writer's machine, so
   * only the file name is used.
   */
  private List<Path> filesOf(Json tensor) {
    if (!(tensor.get("data_name").value() instanceof String stored) || stored.matches("|-1")) {
      return List.of();
    }
    String file = stored.substring(stored.lastIndexOf('/') + 1);
    return List.of(index.resolveSibling(TENSORS).resolve(file), index.resolveSibling(file));
  }

  private TensorEntry.Content contentOf(String name, Json tensor) throws IOException {
    List<Path> files = filesOf(tensor);
    for (Path file : files) {
      if (Files.isRegularFile(file)) {
        return into.readSingleTensor(file, name, step, rank);
      }
    }
    missingFiles += files.isEmpty() ? 0 : 1;
    String dtype = tensor.get("dtype").string();
    Optional<DataType> type = typeOf(dtype);
    if (type.isPresent()) {
      return statisticsOf(tensor, type.get());
    }
    // A CRC, if there is one, is compared in place of the bytes.
    boolean hasCrc = tensor.get("md5").value() instanceof String digits && !digits.isEmpty();
    return new TensorEntry.Unreadable(
        index,
        "has the type " + dtype + ", which Weir does not read",
        hasCrc ? new RawBytes(fingerprintOf(tensor), List.of()) : null,
        true);
  }

  /** For a complex tensor, msprobe records the statistics of its magnitudes. */
  private static TensorEntry.Statistics statisticsOf(Json tensor, DataType type) {
    List<Long> shape = tensor.get("shape").counts();
    long length = Shapes.length(shape);
    Scalar mean = parseStatistic(tensor.get("Mean"));
    Scalar norm = parseStatistic(tensor.get("Norm"));
    return new TensorEntry.Statistics(
        type,
        shape,
        new Summary(
            parseStatistic(tensor.get("Min")),
            parseStatistic(tensor.get("Max")),
            mean instanceof Scalar.Real || mean instanceof Scalar.Integral
                ? new Scalar.Real(mean.real() * (double) length)
                : null,
            norm == null ? null : norm.real(),
            null,
            null,
            checksumOf(tensor.get("md5").value(), type)),
        type.isComplex());
  }

  /**
   * msprobe writes an xor checksum as a number and a CRC-32 as text. Older versions widen bfloat16
   * before computing the CRC.
   */
  private static @Nullable String checksumOf(@Nullable Object digest, DataType type) {
    if (digest == null || digest.equals("")) {
      return null;
    }
    boolean crc =
        digest instanceof String digits
            && digits.matches("[0-9a-f]{8}")
            && type != DataType.BFLOAT16;
    return (crc ? "crc32:" : digest instanceof Number ? Summary.XOR : "msprobe:") + digest;
  }

  /**
   * Also accepts Python's names for NaN and infinity as strings. Any other string means that the
   * statistic is absent.
   */
  private static @Nullable Scalar parseStatistic(Json json) {
    if (!(json.value() instanceof String text)) {
      return IndexEntry.parseScalar(json);
    }
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "nan" -> new Scalar.Real(Double.NaN);
      case "inf", "infinity" -> new Scalar.Real(Double.POSITIVE_INFINITY);
      case "-inf", "-infinity" -> new Scalar.Real(Double.NEGATIVE_INFINITY);
      default -> null;
    };
  }

  /** PyTorch writes {@code torch.float32}, and MindSpore {@code Float32}. */
  private static Optional<DataType> typeOf(String dtype) {
    String plain = dtype.replaceFirst("^torch\\.", "").replace("_", "");
    return Arrays.stream(DataType.values())
        .filter(type -> type.name().replace("_", "").equalsIgnoreCase(plain))
        .findFirst();
  }
}
