package dev.weir.results.flight;

import dev.weir.base.json.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads dumps. What they have in common, such as operations and lists of ranks, is kept once. */
final class FlightDumpReader {
  /** Two dumps of one process that share this many entries share a sample. */
  private static final int SAMPLE_INTERVAL = 64;

  private final Map<List<Path>, FlightSites> sitesByRoots = new HashMap<>();
  private final Map<FlightOperation, FlightOperation> operations = new HashMap<>();
  private final Map<String, List<Integer>> memberLists = new HashMap<>();

  /**
   * Reads a file that {@link FlightFile#isDump} accepts.
   *
   * @param sourceRoots where the program's files may be
   * @throws IllegalArgumentException if it is damaged
   */
  FlightDump read(Path file, List<Path> sourceRoots) throws IOException {
    Json dump = FlightFile.read(file);
    String version = dump.get("version").string();
    if (!version.matches("2\\.[0-9]+")) {
      throw dump.get("version").unexpectedValue("2.0 or a later 2.x, as PyTorch 2.4 to 2.13 write");
    }
    FlightSites sites = sitesByRoots.computeIfAbsent(sourceRoots, FlightSites::new);
    var entries = new ArrayList<FlightEntry>();
    for (Json entry : dump.get("entries").items()) {
      entries.add(FlightEntry.of(entry, entries.size(), sites));
    }
    // A dump may be asked to leave out all entries, or those that have completed.
    boolean whole =
        entries.isEmpty()
            ? dump.get("pg_status").members().isEmpty()
            : entries.getLast().id() == entries.size() - 1;
    long written = Files.getLastModifiedTime(file).to(TimeUnit.NANOSECONDS);
    var calls =
        new CallAssembler(
            entries,
            EntryStates.of(entries, written),
            whole,
            operation -> operations.computeIfAbsent(operation, _ -> operation));
    String backend =
        entries.stream()
            .map(FlightEntry::backend)
            .filter(name -> !name.isEmpty())
            .findAny()
            .orElse("");
    return new FlightDump(
        file, backend, groups(dump.get("pg_config"), entries), calls, history(entries), whole);
  }

  private Map<String, FlightDump.Group> groups(Json config, List<FlightEntry> entries) {
    var groups = new LinkedHashMap<String, FlightDump.Group>();
    config
        .members()
        .forEach(
            (name, group) -> {
              String description = group.get("desc").optionalString();
              groups.put(
                  name,
                  new FlightDump.Group(
                      description == null ? "" : description, members(group.get("ranks"))));
            });
    // Gloo lists only the group that it created last, with no name, and with members only if that
    // is its first group.
    FlightDump.Group nameless = groups.remove("");
    boolean oneGroup = entries.stream().allMatch(entry -> entry.localGroup() == 0);
    for (FlightEntry entry : entries) {
      if (!groups.containsKey(entry.group())) {
        String description = entry.group().isEmpty() ? "default_pg" : entry.description();
        boolean listed = oneGroup && description.equals("default_pg");
        groups.put(
            entry.group(),
            new FlightDump.Group(
                description, listed && nameless != null ? nameless.members() : null));
      }
    }
    return groups;
  }

  /** PyTorch writes the list as text, such as {@code "[0, 1]"}. Null stands for an empty one. */
  private @Nullable List<Integer> members(Json ranks) {
    List<Integer> members =
        ranks.value() instanceof String text
            ? memberLists.computeIfAbsent(text, _ -> parseMembers(ranks))
            : ranks.items().stream().map(Json::intCount).distinct().toList();
    return members.isEmpty() ? null : members;
  }

  private static List<Integer> parseMembers(Json ranks) {
    String text = ranks.string().strip();
    if (!text.matches("\\[[0-9, ]*+]") || text.matches(".*[0-9]{10}.*")) {
      throw ranks.unexpectedValue("a list of ranks");
    }
    return Arrays.stream(text.split("[^0-9]+"))
        .filter(number -> !number.isEmpty())
        .map(Integer::valueOf)
        .distinct()
        .toList();
  }

  private static FlightDump.History history(List<FlightEntry> entries) {
    if (entries.isEmpty()) {
      return new FlightDump.History(0, 0, 0, 0, 0, Set.of());
    }
    FlightEntry first = entries.getFirst();
    FlightEntry last = entries.getLast();
    Set<Long> samples =
        entries.stream()
            .filter(entry -> entry.id() % SAMPLE_INTERVAL == 0 || entry.id() == first.id())
            .map(FlightEntry::created)
            .filter(time -> time > 0)
            .collect(Collectors.toUnmodifiableSet());
    long latest =
        entries.stream()
            .mapToLong(entry -> Math.max(entry.created(), entry.completedAt()))
            .max()
            .orElse(0);
    return new FlightDump.History(
        first.id(),
        last.id() + 1,
        first.created(),
        latest,
        last.created() + last.timeout(),
        samples);
  }
}
