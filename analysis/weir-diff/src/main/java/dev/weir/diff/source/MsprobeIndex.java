package dev.weir.diff.source;

import dev.weir.base.json.Json;
import dev.weir.diff.file.RawBytes;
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

/** Reads one {@code dump.json} of msprobe's, whose entries are in execution order. */
final class MsprobeIndex {
  private static final String GRADIENTS = ".parameters_grad";

  /** These return memory that nothing has written. */
  private static final Pattern UNINITIALISED =
      Pattern.compile("(?!Module|Cell)\\w+\\.(new_)?empty(_\\w+)?\\.[0-9]+\\.forward");

  /** These may be the first to write such memory, and are then given it. */
  private static final Pattern FILLS =
      Pattern.compile("(Distributed\\.\\w+|\\w+\\.\\w+_)\\.[0-9]+\\.forward");

  /** The figures of each such tensor that none of those has been given yet. */
  private final Set<String> unwritten = new HashSet<>();

  private final Path index;
  private final @Nullable Integer step;
  private final int rank;
  private final TensorSet into;
  private final UniqueNames names = new UniqueNames();
  private final Map<String, Integer> gradients = new HashMap<>();
  private long order;
  private int absentFiles;

  MsprobeIndex(Path index, @Nullable Integer step, int rank, TensorSet into) {
    this.index = index;
    this.step = step;
    this.rank = rank;
    this.into = into;
  }

  TensorSet read(Json data, Map<String, List<String>> sites) throws IOException {
    for (Map.Entry<String, Json> call : data.members().entrySet()) {
      readCall(call.getKey(), call.getValue(), sites.getOrDefault(call.getKey(), List.of()));
    }
    if (absentFiles > 0) {
      into.warnings.add(
          index + ": statistics stand in for tensor files that are not there: " + absentFiles);
    }
    return into;
  }

  private void readCall(String key, Json call, List<String> site) throws IOException {
    String name = renumbered(key);
    var inputs = new LinkedHashMap<String, Json>();
    var outputs = new LinkedHashMap<String, Json>();
    for (Map.Entry<String, Json> part : call.members().entrySet()) {
      String role = part.getKey();
      if (key.contains(GRADIENTS)) {
        collect(role, part.getValue(), outputs);
      } else if (role.equals("output") && UNINITIALISED.matcher(key).matches()) {
        var fresh = new LinkedHashMap<String, Json>();
        collect(role, part.getValue(), fresh);
        fresh.forEach(
            (path, tensor) -> {
              unwritten.add(figuresOf(tensor));
              passOver(name + "." + path, tensor);
            });
      } else if (role.equals("output")) {
        collect(role, part.getValue(), outputs);
      } else {
        collect(role.startsWith("input") ? "input" : role, part.getValue(), inputs);
      }
    }
    if (FILLS.matcher(key).matches()) {
      for (String path : List.copyOf(inputs.keySet())) {
        Json input = Objects.requireNonNull(inputs.get(path));
        if (isTensor(input) && unwritten.remove(figuresOf(input))) {
          passOver(name + "." + path, input);
          inputs.remove(path);
        }
      }
    }
    var given = new ArrayList<Provenance.Input>();
    var others = new ArrayList<String>();
    for (Map.Entry<String, Json> input : inputs.entrySet()) {
      if (isTensor(input.getValue())) {
        String added =
            add(name + "." + input.getKey(), input.getValue(), Provenance.of(site, null));
        given.add(new Provenance.Input(step == null ? 0 : step, added));
      } else if (isPlain(input.getValue().get("value"))) {
        others.add(input.getKey() + "=" + input.getValue().get("value").value());
      }
    }
    // What a gradient is made from, and what other ranks send, is not recorded with it.
    int unseen =
        key.startsWith("Distributed.") || key.contains(GRADIENTS) || key.contains(".backward")
            ? 1
            : 0;
    var producer =
        new Provenance.Producer(
            name, site, 0, given, unseen, others.isEmpty() ? null : String.join(", ", others));
    for (Map.Entry<String, Json> output : outputs.entrySet()) {
      if (isTensor(output.getValue())) {
        var _ = add(name + "." + output.getKey(), output.getValue(), Provenance.of(site, producer));
      }
    }
  }

  /** msprobe counts these through the whole run, and all others within the step. */
  private String renumbered(String key) {
    if (!key.matches("(?s).*\\.parameters_grad\\.[0-9]+")) {
      return key;
    }
    String module = key.substring(0, key.lastIndexOf('.'));
    return module + "." + (gradients.merge(module, 1, Integer::sum) - 1);
  }

  /** A leaf is an object that has a type. */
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

  private static String figuresOf(Json tensor) {
    return Stream.of("dtype", "shape", "Max", "Min", "Mean", "Norm", "md5")
        .map(field -> String.valueOf(tensor.get(field).value()))
        .toList()
        .toString();
  }

  private static boolean isTensor(Json leaf) {
    return !leaf.get("dtype").isNull() && !leaf.get("shape").isNull();
  }

  /** Devices differ between machines to no effect. */
  private static boolean isPlain(Json value) {
    if (value.value() instanceof String text) {
      return !text.matches("(?i)(cpu|cuda|npu|ascend)(:[0-9]+)?");
    }
    return value.value() instanceof Number || value.value() instanceof Boolean;
  }

  private String add(String name, Json tensor, Provenance provenance) throws IOException {
    String unique = names.unique(name);
    into.entries.add(
        new TensorEntry(
            unique,
            new TensorEntry.Place(step, rank, order++),
            contentOf(unique, tensor),
            provenance));
    return unique;
  }

  /** Lists a tensor whose values mean nothing. */
  private void passOver(String name, Json tensor) {
    filesOf(tensor).forEach(into.files::claim);
    into.addUnread(
        name,
        step,
        rank,
        new TensorEntry.Unreadable(index, "is memory that nothing has written", null, false));
  }

  /** The folder that the index names is the writer's, so only the file's own name is used. */
  private List<Path> filesOf(Json tensor) {
    if (!(tensor.get("data_name").value() instanceof String stored) || stored.matches("|-1")) {
      return List.of();
    }
    String file = stored.substring(stored.lastIndexOf('/') + 1);
    return List.of(index.resolveSibling(Msprobe.TENSORS).resolve(file), index.resolveSibling(file));
  }

  private TensorEntry.Content contentOf(String name, Json tensor) throws IOException {
    List<Path> files = filesOf(tensor);
    for (Path file : files) {
      if (Files.isRegularFile(file)) {
        return into.readLone(file, name, step, rank);
      }
    }
    absentFiles += files.isEmpty() ? 0 : 1;
    String dtype = tensor.get("dtype").string();
    Optional<DataType> type = typeOf(dtype);
    if (type.isPresent()) {
      return statisticsOf(tensor, type.get());
    }
    // A CRC of its bytes stands for them.
    boolean hasCrc = tensor.get("md5").value() instanceof String digits && !digits.isEmpty();
    return new TensorEntry.Unreadable(
        index,
        "has the type " + dtype + ", which Weir does not read",
        hasCrc ? new RawBytes(figuresOf(tensor), List.of()) : null,
        true);
  }

  /** For a complex tensor msprobe gives the figures of its magnitudes. */
  private static TensorEntry.Statistics statisticsOf(Json tensor, DataType type) {
    List<Long> shape = tensor.get("shape").counts();
    long length = Shapes.length(shape);
    Scalar mean = figure(tensor.get("Mean"));
    Scalar norm = figure(tensor.get("Norm"));
    return new TensorEntry.Statistics(
        type,
        shape,
        new Summary(
            figure(tensor.get("Min")),
            figure(tensor.get("Max")),
            mean instanceof Scalar.Real || mean instanceof Scalar.Whole
                ? new Scalar.Real(mean.real() * (double) length)
                : null,
            norm == null ? null : norm.real(),
            null,
            null,
            checksumOf(tensor.get("md5").value(), type)),
        type.isComplex());
  }

  /**
   * Its xor is a number, and its CRC-32 is text, for which an older msprobe widens bfloat16 first.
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

  /** Python's own spellings occur as strings too; any other string says that there is no figure. */
  private static @Nullable Scalar figure(Json json) {
    if (!(json.value() instanceof String text)) {
      return IndexEntry.value(json);
    }
    return switch (text.toLowerCase(Locale.ROOT)) {
      case "nan" -> new Scalar.Real(Double.NaN);
      case "inf", "infinity" -> new Scalar.Real(Double.POSITIVE_INFINITY);
      case "-inf", "-infinity" -> new Scalar.Real(Double.NEGATIVE_INFINITY);
      default -> null;
    };
  }

  /** PyTorch says {@code torch.float32}, and MindSpore {@code Float32}. */
  private static Optional<DataType> typeOf(String dtype) {
    String plain = dtype.replaceFirst("^torch\\.", "").replace("_", "");
    return Arrays.stream(DataType.values())
        .filter(type -> type.name().replace("_", "").equalsIgnoreCase(plain))
        .findFirst();
  }
}
