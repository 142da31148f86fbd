package dev.weir.results.flight;

import dev.weir.base.json.Json;
import dev.weir.trace.RankEvent.Operand;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * One entry of a dump, as PyTorch wrote it.
 *
 * @param id its number among all that the process has recorded, from 0
 * @param group its group's name, which is the same on all members. Some versions of torch_npu leave
 *     it empty
 * @param localGroup the group's number in this process
 * @param title such as {@code nccl:all_reduce} or {@code nccl:send 0->1}; may be empty
 * @param retired whether the backend has stopped watching it, after success or failure
 * @param created in nanoseconds since 1970, or 0 if that is unknown. So is {@code completedAt}
 * @param timeout in nanoseconds
 */
record FlightEntry(
    long id,
    String group,
    String description,
    long localGroup,
    long collectiveSeq,
    long transferSeq,
    boolean transfer,
    String title,
    List<Operand> inputs,
    List<Operand> outputs,
    boolean completed,
    boolean retired,
    long created,
    long completedAt,
    long timeout,
    List<String> site) {
  /** PyTorch's own for NCCL. The dumps of PyTorch 2.4 do not give the timeout. */
  private static final Duration DEFAULT_TIMEOUT = Duration.ofMinutes(10);

  private static final Duration MAX_TIMEOUT = Duration.ofDays(365);

  /** Reads the entry at a position of its dump. */
  static FlightEntry of(Json entry, int position, FlightSites sites) {
    Json group = entry.get("process_group");
    List<Json> names = group.items();
    if (names.size() != 2) {
      throw group.unexpectedValue("a group's name and description");
    }
    String title = entry.get("profiling_name").string();
    Json id = entry.get("record_id");
    long timeoutMillis = Math.min(entry.get("timeout_ms").countOrZero(), MAX_TIMEOUT.toMillis());
    return new FlightEntry(
        id.isNull() ? position : id.count(),
        names.getFirst().string(),
        names.getLast().string(),
        entry.get("pg_id").countOrZero(),
        entry.get("collective_seq_id").count(),
        entry.get("p2p_seq_id").countOrZero(),
        flag(entry.get("is_p2p")) || title.contains(":send") || title.contains(":recv"),
        title,
        operands(entry.get("input_sizes"), entry.get("input_dtypes")),
        operands(entry.get("output_sizes"), entry.get("output_dtypes")),
        isCompleted(entry.get("state")),
        flag(entry.get("retired")),
        entry.get("time_created_ns").countOrZero(),
        entry.get("time_discovered_completed_ns").countOrZero(),
        (timeoutMillis == 0 ? DEFAULT_TIMEOUT : Duration.ofMillis(timeoutMillis)).toNanos(),
        sites.of(entry.get("frames")));
  }

  /** Such as {@code nccl}, or empty if the title does not say. */
  String backend() {
    return title.substring(0, Math.max(0, title.indexOf(':')));
  }

  /** The title without the backend, such as {@code send 0->1}. */
  String operation() {
    return title.substring(title.indexOf(':') + 1);
  }

  /** Whether it ends a batch. The batch's own entries are never updated, so it has their state. */
  boolean endsBatch() {
    return title.endsWith(":coalesced")
        || title.endsWith(":ALLGATHER_coalesced")
        || title.endsWith(":REDUCE_SCATTER_coalesced");
  }

  /** Whether both entries belong to one call of the backend. */
  boolean isLaunchedWith(FlightEntry other) {
    return localGroup == other.localGroup
        && group.equals(other.group)
        && collectiveSeq == other.collectiveSeq
        && transferSeq == other.transferSeq;
  }

  private static boolean isCompleted(Json state) {
    return switch (state.string()) {
      case "completed" -> true;
      case "scheduled", "started" -> false;
      default -> throw state.unexpectedValue("scheduled, started or completed");
    };
  }

  private static boolean flag(Json value) {
    if (value.isNull() || value.value() instanceof Boolean) {
      return Boolean.TRUE.equals(value.value());
    }
    throw value.unexpectedValue("true or false");
  }

  private static List<Operand> operands(Json sizes, Json dtypes) {
    List<String> types = dtypes.strings();
    var operands = new ArrayList<Operand>();
    for (Json shape : sizes.items()) {
      String type = operands.size() < types.size() ? dtype(types.get(operands.size())) : null;
      operands.add(new Operand(type, shape.items().stream().map(Json::count).toList()));
    }
    return operands;
  }

  /** The name in Python of one of C++'s {@code ScalarType}s. */
  private static @Nullable String dtype(String scalarType) {
    return switch (scalarType) {
      case "Byte" -> "uint8";
      case "Char" -> "int8";
      case "Short" -> "int16";
      case "Int" -> "int32";
      case "Long" -> "int64";
      case "Half" -> "float16";
      case "Float" -> "float32";
      case "Double" -> "float64";
      case "ComplexHalf" -> "complex32";
      case "ComplexFloat" -> "complex64";
      case "ComplexDouble" -> "complex128";
      case "UNKNOWN_SCALAR", "Undefined" -> null;
      default -> scalarType.toLowerCase(Locale.ROOT);
    };
  }
}
