package dev.weir.dump.format;

import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.dump.format.Provenance.Producer;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Scalar;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Summary;
import java.math.BigInteger;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One tensor's line in a step's index; see {@code docs/reference/formats/dump.md}.
 *
 * @param order its position in the step, in the order of the program's calls
 * @param file the safetensors file beside the index, unless there are only statistics
 * @param overview null if it is not known; it is taken from the statistics if there are any
 */
public record IndexEntry(
    long order,
    String name,
    DataType type,
    List<Long> shape,
    boolean keyed,
    @Nullable String file,
    @Nullable Summary statistics,
    Provenance provenance,
    @Nullable Shard shard,
    @Nullable Overview overview) {
  /** The suffix that names a table's keys in its file. */
  public static final String KEYS = ".keys";

  private static final Pattern FILE_NAME = Pattern.compile("[^/\\\\\0]+\\.safetensors");

  /** Takes a missing overview from the statistics. */
  public IndexEntry {
    if (overview == null
        && statistics != null
        && statistics.norm() != null
        && statistics.nonFinite() != null) {
      overview = new Overview(statistics.norm(), statistics.nonFinite());
    }
  }

  /** Creates an entry that has no overview besides its statistics. */
  public IndexEntry(
      long order,
      String name,
      DataType type,
      List<Long> shape,
      boolean keyed,
      @Nullable String file,
      @Nullable Summary statistics,
      Provenance provenance,
      @Nullable Shard shard) {
    this(order, name, type, shape, keyed, file, statistics, provenance, shard, null);
  }

  /** The line as JSON. */
  public Members toJson() {
    Members line =
        new Members()
            .put("order", order)
            .put("name", name)
            .put("dtype", type.toString())
            .put("shape", shape)
            .putIfNotNull("keyed", keyed ? true : null)
            .putIfNotNull("layout", shard == null ? null : shard.toJson())
            .putIfNotNull("file", file)
            .putIfNotNull(
                "statistics", statistics == null ? null : StatisticsJson.toJson(statistics))
            .putIfNotNull(
                "overview",
                overview == null || statistics != null ? null : StatisticsJson.toJson(overview));
    return ProvenanceJson.addTo(line, provenance);
  }

  /** The JSON of a producer. */
  public static Members toJson(Producer producer) {
    return ProvenanceJson.toJson(producer);
  }

  static IndexEntry from(Json line, ProvenanceJson provenances) {
    String file = line.get("file").optionalString();
    Json statistics = line.get("statistics");
    if (file == null ? statistics.isNull() : !FILE_NAME.matcher(file).matches()) {
      throw line.get("file").unexpectedValue("the name of a safetensors file beside the index");
    }
    List<Long> shape = provenances.share(line.get("shape").counts());
    var _ = Shapes.length(shape);
    return new IndexEntry(
        line.get("order").count(),
        provenances.share(line.get("name").string()),
        parseType(line.get("dtype")),
        shape,
        Boolean.TRUE.equals(line.get("keyed").value()),
        file == null ? null : provenances.share(file),
        statistics.isNull() ? null : StatisticsJson.parseSummary(statistics),
        provenances.parse(line),
        line.get("layout").isNull() ? null : Shard.from(line.get("layout"), shape, provenances),
        line.get("overview").isNull() ? null : StatisticsJson.parseOverview(line.get("overview")));
  }

  /** Parses a number, a boolean, or the two parts of a complex number. JSON's null gives null. */
  public static @Nullable Scalar parseScalar(Json json) {
    return switch (json.value()) {
      case null -> null;
      case BigInteger integer -> new Scalar.Integral(integer);
      case Boolean truth -> new Scalar.Integral(truth ? BigInteger.ONE : BigInteger.ZERO);
      case List<?> parts when parts.size() == 2 ->
          new Scalar.Complex(json.items().getFirst().number(), json.items().getLast().number());
      default -> new Scalar.Real(json.number());
    };
  }

  /** Parses the name of a data type. */
  public static DataType parseType(Json name) {
    return DataType.named(name.string())
        .orElseThrow(() -> name.unexpectedValue("a data type, such as float32"));
  }
}
