package dev.weir.tests.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.file.RunLayout;
import dev.weir.base.json.Json;
import dev.weir.cli.InProcessWeir;
import dev.weir.dump.format.DumpLayout;
import dev.weir.tests.support.Weir;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Holds today's commands to what each release in {@code compatibility} recorded. */
class CompatibilityTest {
  private static final Path RELEASES = Weir.ROOT.resolve("compatibility");

  static List<Path> releases() throws IOException {
    try (var all = Files.list(RELEASES)) {
      return all.filter(Files::isDirectory).sorted().toList();
    }
  }

  @ParameterizedTest
  @MethodSource("releases")
  void itsTraceAndItsRunsStillGiveEveryFieldThatTheyGave(Path release) throws IOException {
    Map<String, String> commands =
        Map.of(
            "check-trace", "check --format json /trace.jsonl",
            "check-run", "check --format json /run",
            "show", "show --format json /run",
            "diff", "diff --format json /statistics /run");
    for (Map.Entry<String, String> command : commands.entrySet()) {
      String now =
          InProcessWeir.run(release, command.getValue(), false).out().replace(release + "/", "");
      Json then = Json.read(release.resolve("expected").resolve(command.getKey() + ".json"));
      assertKept(then, InProcessWeir.json(now), command.getKey());
    }
    assertThat(InProcessWeir.run(release, "report --out - /statistics /run", false).out())
        .contains("error[race]", "missing wait", "first divergence");
  }

  @ParameterizedTest
  @MethodSource("releases")
  void itsCommandsAndOptionsAreStillThere(Path release) throws IOException {
    var now = new ArrayList<String>();
    InProcessWeir.parser()
        .getSubcommands()
        .forEach(
            (name, command) ->
                command
                    .getCommandSpec()
                    .optionsMap()
                    .keySet()
                    .forEach(option -> now.add(name + " " + option)));
    Files.write(Weir.ROOT.resolve("tests/target/options.txt"), now.stream().sorted().toList());

    assertThat(now).containsAll(Files.readAllLines(release.resolve("options.txt")));
  }

  @Test
  void everyFormatVersionHasARecordingWithEveryReleasedOp() throws IOException {
    var versions = new HashSet<String>();
    var ops = new HashSet<Class<?>>();
    for (Path release : releases()) {
      versions.add("run " + Json.read(release.resolve("run/run.json")).get("version").count());
      versions.add(
          "dump " + Json.read(release.resolve("run/dump_info.json")).get("version").count());
      try (var in = Files.newInputStream(release.resolve("trace.jsonl"))) {
        var reader = new TraceReader(in, "trace");
        for (TraceEvent event = reader.next(); event != null; event = reader.next()) {
          ops.add(event.getClass());
          if (event instanceof TraceEvent.Header header) {
            versions.add("trace " + header.version());
          }
        }
      }
    }

    assertThat(versions)
        .contains(
            "run " + RunLayout.VERSION,
            "dump " + DumpLayout.VERSION,
            "trace " + TraceEvent.VERSION);
    assertThat(ops).containsAll(releasedOps());
  }

  /** No release can have stored an event that is still unreleased. */
  private static List<Class<?>> releasedOps() throws IOException {
    List<String> unreleased = Files.readAllLines(RELEASES.resolve("unreleased-api.txt"));
    return Arrays.stream(TraceEvent.class.getClasses())
        .filter(type -> type.isRecord() && !unreleased.contains(type.getName() + ": is a Record"))
        .toList();
  }

  /** Fields may be added, and sentences for people reworded. */
  private static void assertKept(Json then, Json now, String where) {
    if (then.value() instanceof Map) {
      then.members().forEach((name, value) -> assertKept(value, now.get(name), where + "." + name));
    } else if (then.value() instanceof List) {
      assertThat(now.items()).as(where).hasSameSizeAs(then.items());
      for (int i = 0; i < then.items().size(); i++) {
        assertKept(then.items().get(i), now.items().get(i), where);
      }
    } else if (where.matches(".*\\.(message|fix|reason|explanation|notes|warnings)")
        && then.value() instanceof String) {
      assertThat(now.value()).as(where).isInstanceOf(String.class);
    } else {
      assertThat(now.value()).as(where).isEqualTo(then.value());
    }
  }
}
