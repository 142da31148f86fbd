package dev.weir.report;

import dev.weir.base.json.JsonWriter;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.CollectiveJson;
import dev.weir.results.check.MergedFinding;
import dev.weir.results.check.OperatorJson;
import dev.weir.results.load.RunResults;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.collective.result.RankSide;
import java.io.IOException;
import java.io.OutputStream;
import java.net.URLEncoder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Writes findings as SARIF 2.1.0, which code review tools show on their source lines. */
public final class Sarif {
  private static final String SCHEMA =
      "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
  private static final Pattern FRAME = Pattern.compile("(?s)(.+?):([1-9][0-9]{0,8})(?:[: ].*)?");
  private static final String ROOT = "SRCROOT";

  /** The most of one finding's sides that are locations. Its properties have them all. */
  private static final int MAX_SIDES = 100;

  private final RunResults results;
  private final Function<CheckedTrace, SourceLocator> locators;
  private final SourceTree tree = new SourceTree(workingDirectory());

  /** Describes one trace or run. */
  public Sarif(RunResults results) {
    this.results = results;
    locators = SourceLocator.forTracesOf(results);
  }

  /** Writes it, with paths from the working directory, and leaves the stream open. */
  public void write(OutputStream out) throws IOException {
    CheckResults checks = results.checks();
    List<MergedFinding> findings = MergedFinding.of(checks.traces());
    var problems = new ArrayList<Members>();
    checks.unreadable().forEach(each -> problems.add(message(each).put("level", "error")));
    TextReport.failures(results.checks())
        .forEach(each -> problems.add(message(each).put("level", "error")));
    checks.warnings().forEach(each -> problems.add(message(each).put("level", "warning")));
    CollectiveText.notes(checks).forEach(each -> problems.add(message(each).put("level", "note")));
    Members driver =
        new Members()
            .put("name", "Weir")
            .put(
                "rules",
                findings.stream()
                    .map(each -> each.finding().kind())
                    .distinct()
                    .map(Sarif::rule)
                    .toList());
    Members run =
        new Members()
            .put("tool", Map.of("driver", driver))
            .put(
                "originalUriBaseIds",
                Map.of(ROOT, Map.of("uri", workingDirectory().toUri().toASCIIString())))
            .put(
                "invocations",
                List.of(
                    new Members()
                        .put(
                            "executionSuccessful",
                            checks.unreadable().isEmpty() && !checks.failed())
                        .put("toolExecutionNotifications", problems)))
            .put("results", findings.stream().map(this::result).toList());
    out.write(
        JsonWriter.line(
            new Members()
                .put("$schema", SCHEMA)
                .put("version", "2.1.0")
                .put("runs", List.of(run))));
  }

  private static Members rule(FindingKind kind) {
    return new Members()
        .put("id", kind.toString())
        .put("shortDescription", Map.of("text", meaning(kind)));
  }

  private static String meaning(FindingKind kind) {
    return switch (kind) {
      case RACE -> "Two accesses that nothing orders share a byte, and one writes it";
      case REUSE_RACE -> "Memory is reused while work on its last owner may be pending";
      case EARLY_FREE -> "A buffer is freed while a command may still use it";
      case UNINITIALIZED_READ -> "A command or the host reads bytes that nothing has written";
      case USE_BEFORE_ALLOC -> "A buffer is used before its stream is sure to have allocated it";
      case USE_AFTER_FREE -> "A freed buffer is used";
      case DOUBLE_FREE -> "A buffer is freed twice";
      case OUT_OF_BOUNDS -> "An access goes past its buffer";
      case INVALID_HANDLE -> "A destroyed or unknown object is used";
      case UNRECORDED_WAIT -> "A stream waits for an event that was never recorded";
      case TRUNCATED -> "The trace is cut short";
      case LEAK -> "An object outlives its owner";
      case READ_ONLY_WRITE -> "A kernel writes an argument that is marked as read";
      case NON_FINITE -> "An operator or a kernel makes a NaN or an infinity";
      case IMPRECISE -> "An operator is further from a float64 reference than round-off explains";
      case MAPPED_ACCESS -> "A command touches memory that is mapped to the host";
      case KERNEL_FAULT -> "A command fails on the device";
      case COLLECTIVE_MISMATCH -> "The ranks of a group make calls that do not fit together";
      case DEADLOCK -> "Ranks wait for each other, or for a rank that has left";
      case REPLICA_DRIFT -> "The replicas of a parameter drift apart";
      case NOT_MODELLED -> "The program does something that Weir cannot check";
    };
  }

  private Members result(MergedFinding merged) {
    Finding finding = merged.finding();
    CheckedTrace trace = merged.trace();
    var related = new ArrayList<Members>();
    Call other = finding.other();
    Optional<CollectiveEvidence> sides = merged.collectiveEvidence();
    if (sides.isPresent()) {
      addSides(sides.get().sides(), "", trace, related);
      addSides(sides.get().divergedAt(), "Earlier, ", trace, related);
    } else if (other != null) {
      String what =
          "The earlier "
              + other.action()
              + (other.stream() == null ? "" : ", on stream " + other.stream());
      related.add(locate(message(what).put("id", 1), other, trace));
    }
    if (finding.allocation() != null) {
      related.add(
          locate(message("The allocation").put("id", 2), finding.allocation().call(), trace));
    }
    for (String caller : merged.otherCallers()) {
      Members location = message("Also called from here").put("id", related.size() + 3);
      related.add(locate(location, List.of(caller), trace.file(), finding.call().line(), trace));
    }
    Members properties =
        new Members().put("ranks", merged.ranks()).put("suppression", merged.suppression());
    merged.evidence().ifPresent(evidence -> OperatorJson.addTo(properties, evidence));
    trace.drift(finding).ifPresent(evidence -> evidence.addTo(properties));
    sides.ifPresent(evidence -> CollectiveJson.addTo(properties, evidence));
    return message(finding.message() + (finding.fix() == null ? "" : ". Fix: " + finding.fix()))
        .put("ruleId", finding.kind().toString())
        .put("level", finding.severity().toString())
        .put("locations", List.of(locate(new Members(), finding.call(), trace)))
        .put("relatedLocations", related)
        .put("occurrenceCount", merged.count())
        .put("properties", properties);
  }

  /** Past the limit, the sides that every report shows are the ones to keep. */
  private void addSides(
      List<RankSide> sides, String lead, CheckedTrace trace, List<Members> related) {
    for (RankSide side : sides.size() <= MAX_SIDES ? sides : CollectiveText.shown(sides)) {
      Members location =
          message(lead + CollectiveText.sentence(side)).put("id", related.size() + 1);
      related.add(locate(location, side.call().site(), side.trace(), side.call().line(), trace));
    }
  }

  private Members locate(Members location, Call call, CheckedTrace trace) {
    return locate(location, call.site(), trace.file(), call.line(), trace);
  }

  /**
   * The innermost frame that is in this project, or else any with a line, or else the call's line
   * in {@code traceFile}.
   *
   * @param trace the trace of the finding, which may be another rank's
   */
  private Members locate(
      Members location, List<String> site, String traceFile, long traceLine, CheckedTrace trace) {
    SourceLocator sources = locators.apply(trace);
    Members fallback = null;
    for (String frame : site) {
      Matcher parts = FRAME.matcher(frame);
      if (parts.matches()) {
        Optional<Path> file =
            sources
                .file(frame)
                .filter(found -> found.startsWith(workingDirectory()))
                .or(() -> tree.find(parts.group(1)))
                .or(() -> sources.file(frame));
        Members physicalLocation =
            physicalLocation(
                file.map(Path::toString).orElse(parts.group(1)), Long.parseLong(parts.group(2)));
        if (file.isPresent() && file.get().startsWith(workingDirectory())) {
          return location.put("physicalLocation", physicalLocation);
        }
        fallback = fallback == null ? physicalLocation : fallback;
      }
    }
    long line = trace.collectives().snapshot() ? 1 : Math.max(1, traceLine);
    return location.put(
        "physicalLocation", fallback == null ? physicalLocation(traceFile, line) : fallback);
  }

  private static Members physicalLocation(String file, long line) {
    String root = workingDirectory().toString().replaceFirst("/?$", "/");
    String path = file.startsWith(root) ? file.substring(root.length()) : file;
    String uri =
        URLEncoder.encode(path, StandardCharsets.UTF_8).replace("+", "%20").replace("%2F", "/");
    return new Members()
        .put(
            "artifactLocation",
            path.startsWith("/")
                ? Map.of("uri", "file://" + uri)
                : new Members().put("uri", uri).put("uriBaseId", ROOT))
        .put("region", Map.of("startLine", line));
  }

  /** In SARIF's plain text, {@code [text](target)} is a link and braces are a placeholder. */
  private static Members message(String text) {
    String plain = Terminal.escape(text).replace("](", "] (").replace("{", "{{").replace("}", "}}");
    return new Members().put("message", Map.of("text", plain));
  }

  private static Path workingDirectory() {
    return Path.of("").toAbsolutePath();
  }
}
