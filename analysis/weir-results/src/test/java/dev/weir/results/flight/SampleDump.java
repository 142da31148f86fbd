package dev.weir.results.flight;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Builds one rank's dump as PyTorch would. Each call completes, unless the next step says no. */
final class SampleDump {
  static final Duration TIMEOUT = Duration.ofMinutes(10);

  private final String backend;
  private final Map<String, Object> config = new LinkedHashMap<>();
  private final List<Map<String, Object>> entries = new ArrayList<>();
  private final Map<String, Long> collectives = new HashMap<>();
  private final Map<String, Long> transfers = new HashMap<>();
  private final Map<String, Long> groupIds = new HashMap<>(Map.of("0", 0L));
  private String group = "0";
  private long records;
  private long now;
  private List<String> files = List.of("/job/train.py");

  private SampleDump(String backend, int rank) {
    this.backend = backend;
    now = 1_750_000_000_000_000_000L + rank;
  }

  static SampleDump nccl(int rank, int size) {
    return new SampleDump("nccl", rank).listing("0", IntStream.range(0, size).toArray());
  }

  /** Gloo lists no group's members, once there is a second group. */
  static SampleDump gloo(int rank) {
    return new SampleDump("gloo", rank).listing("");
  }

  SampleDump listing(String name, int... members) {
    String ranks = IntStream.of(members).boxed().toList().toString();
    config.put(name, Map.of("name", name, "desc", descriptionOf(name), "ranks", ranks));
    return this;
  }

  /** Makes the later calls in another group. */
  SampleDump in(String name) {
    group = name;
    groupIds.putIfAbsent(name, (long) groupIds.size());
    return this;
  }

  /** Destroys the current group, and creates it again. */
  SampleDump recreateGroup() {
    groupIds.put(group, 100L);
    collectives.remove(group);
    return this;
  }

  /** Makes the later calls from these files, innermost first. */
  SampleDump from(String... stack) {
    files = List.of(stack);
    return this;
  }

  SampleDump allReduces(int count) {
    IntStream.range(0, count).forEach(_ -> call("all_reduce", 4));
    return this;
  }

  SampleDump call(String operation, int elements) {
    collectives.merge(group, 1L, Long::sum);
    return record(operation, elements);
  }

  /** A send or a receive, such as {@code send 0->1}. */
  SampleDump transfer(String operation, int elements) {
    transfers.merge(group, 1L, Long::sum);
    return record(operation, elements).with("is_p2p", true);
  }

  /** A batch of sends and receives, which older versions count as a collective. */
  SampleDump batch(boolean takesSeq, String... operations) {
    (takesSeq ? collectives : transfers).merge(group, 1L, Long::sum);
    for (String operation : operations) {
      record(operation, 4).with("is_p2p", true).pending();
    }
    return record("coalesced", 0);
  }

  /** An all-gather in which the members send these numbers of elements. */
  SampleDump unevenAllGather(int... elements) {
    collectives.merge(group, 1L, Long::sum);
    IntStream.of(elements).forEach(each -> record("_broadcast_oop", each).pending());
    return record("ALLGATHER_coalesced", 0);
  }

  SampleDump pending() {
    return with("state", "scheduled")
        .with("retired", false)
        .with("time_discovered_completed_ns", 0L);
  }

  /** Changes the last entry. */
  SampleDump with(String key, Object value) {
    entries.getLast().put(key, value);
    return this;
  }

  SampleDump after(Duration pause) {
    now += pause.toNanos();
    return this;
  }

  /** Keeps only the latest entries, as a ring does. */
  SampleDump keeping(int count) {
    entries.subList(0, Math.max(0, entries.size() - count)).clear();
    return this;
  }

  byte[] pickle() {
    var out = new ByteArrayOutputStream();
    out.writeBytes(new byte[] {(byte) 0x80, 2});
    pickle(dump(), out);
    out.write('.');
    return out.toByteArray();
  }

  /** PyTorch leaves the frames out of this form. */
  byte[] json() {
    return json(dump()).getBytes(UTF_8);
  }

  /** Writes JSON if the name ends in {@code .json}, and else a pickle. The file's time is now. */
  void writeTo(Path file) throws IOException {
    Files.createDirectories(file.resolveSibling(""));
    Files.write(file, file.toString().endsWith(".json") ? json() : pickle());
    Files.setLastModifiedTime(file, FileTime.from(now, TimeUnit.NANOSECONDS));
  }

  private SampleDump record(String operation, int elements) {
    var entry = new LinkedHashMap<String, Object>();
    entry.put(
        "frames",
        files.stream().map(file -> Map.of("name", "f", "filename", file, "line", 2L)).toList());
    entry.put("record_id", records++);
    entry.put("pg_id", groupIds.getOrDefault(group, 0L));
    entry.put("process_group", List.of(group, descriptionOf(group)));
    entry.put("collective_seq_id", collectives.getOrDefault(group, 0L));
    entry.put("p2p_seq_id", transfers.getOrDefault(group, 0L));
    entry.put("profiling_name", backend + ":" + operation);
    entry.put("time_created_ns", now);
    for (String side : List.of("input", "output")) {
      entry.put(side + "_sizes", elements == 0 ? List.of() : List.of(List.of((long) elements)));
      entry.put(side + "_dtypes", elements == 0 ? List.of() : List.of("Float"));
    }
    entry.put("state", backend.equals("gloo") ? "scheduled" : "completed");
    entry.put("time_discovered_completed_ns", backend.equals("gloo") ? 0L : now + 1000);
    entry.put("retired", true);
    entry.put("timeout_ms", TIMEOUT.toMillis());
    entry.put("is_p2p", false);
    entries.add(entry);
    return after(Duration.ofMillis(100));
  }

  private Map<String, Object> dump() {
    var dump = new LinkedHashMap<String, Object>();
    dump.put("version", "2.10");
    dump.put("pg_config", config);
    dump.put("pg_status", records == 0 ? Map.of() : Map.of("0", Map.of()));
    dump.put("entries", entries);
    return dump;
  }

  private static String descriptionOf(String name) {
    return name.equals("0") ? "default_pg" : name.isEmpty() ? "" : "undefined";
  }

  private static void pickle(Object value, ByteArrayOutputStream out) {
    ByteBuffer operand = ByteBuffer.allocate(10).order(ByteOrder.LITTLE_ENDIAN);
    switch (value) {
      case Boolean flag -> out.write(flag ? 0x88 : 0x89);
      case Long number ->
          out.writeBytes(operand.put((byte) 0x8A).put((byte) 8).putLong(number).array());
      case String text -> {
        byte[] bytes = text.getBytes(UTF_8);
        out.write(operand.put((byte) 'X').putInt(bytes.length).array(), 0, 5);
        out.writeBytes(bytes);
      }
      case List<?> items -> {
        out.writeBytes("](".getBytes(UTF_8));
        items.forEach(item -> pickle(item, out));
        out.write('e');
      }
      case Map<?, ?> members -> {
        out.writeBytes("}(".getBytes(UTF_8));
        members.forEach(
            (key, member) -> {
              pickle(key, out);
              pickle(member, out);
            });
        out.write('u');
      }
      default -> throw new IllegalArgumentException(value.toString());
    }
  }

  private static String json(Object value) {
    return switch (value) {
      case String text -> '"' + text + '"';
      case List<?> items ->
          items.stream().map(SampleDump::json).collect(Collectors.joining(",", "[", "]"));
      case Map<?, ?> members ->
          members.entrySet().stream()
              .filter(member -> !member.getKey().equals("frames"))
              .map(member -> json(member.getKey()) + ":" + json(member.getValue()))
              .collect(Collectors.joining(",", "{", "}"));
      default -> value.toString();
    };
  }
}
