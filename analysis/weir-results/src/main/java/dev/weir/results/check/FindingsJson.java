package dev.weir.results.check;

import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.dump.format.NonFiniteTensors;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.Verdict;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.finding.OperatorChecks;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Writes and reads the JSON report, which is both a run's {@code findings.json} and the output of
 * {@code weir check --format json}. {@code docs/reference/cli.md} lists its fields. A field with no
 * value is left out.
 */
public final class FindingsJson {
  private static final String OTHER = "other_";

  private FindingsJson() {}

  /** Writes one line of JSON, and leaves the stream open. */
  public static void write(CheckResults results, OutputStream out) throws IOException {
    NonFiniteTensors nonFinite = results.nonFiniteDumps();
    out.write(
        JsonWriter.line(
            new Members()
                .put("traces", results.traces().stream().map(FindingsJson::fieldsOf).toList())
                .put("errors", results.count(Severity.ERROR))
                .put("warnings", results.count(Severity.WARNING))
                .putIfNotNull(
                    "collectives",
                    unlessEmpty(
                        results.collectives().stream().map(CollectiveJson::fieldsOf).toList()))
                .putIfNotNull("run_warnings", unlessEmpty(results.warnings()))
                .putIfNotNull("unreadable", unlessEmpty(results.unreadable()))
                .putIfNotNull("failed", results.failed() ? true : null)
                .putIfNotNull(
                    "stacks",
                    unlessEmpty(results.stacks().stream().map(RankStack::toJson).toList()))
                .putIfNotNull("dump_non_finite", nonFinite == null ? null : nonFinite.toJson())));
  }

  /**
   * Reads what {@link #write} wrote, except how the program failed, which is in {@code run.json}.
   *
   * @throws IllegalArgumentException naming the field, if one is malformed
   */
  public static CheckResults read(Json report) {
    List<String> unreadable = report.get("unreadable").strings();
    var traces = new ArrayList<CheckedTrace>();
    for (Json each : report.get("traces").items()) {
      CheckedTrace trace = trace(each);
      // The format links a message to its trace only by the file's name.
      traces.add(
          trace.withStoppedEarly(
              unreadable.stream().anyMatch(message -> message.contains(trace.file()))));
    }
    Json nonFinite = report.get("dump_non_finite");
    return new CheckResults(
        traces,
        report.get("run_warnings").strings(),
        unreadable,
        List.of(),
        nonFinite.isNull() ? null : NonFiniteTensors.from(nonFinite),
        report.get("collectives").items().stream().map(CollectiveJson::readSummary).toList(),
        report.get("stacks").items().stream().map(RankStack::from).toList());
  }

  /** The fields of one finding, which the JSON of {@code diff} and {@code shake} also has. */
  public static Members fieldsOf(Finding finding, CheckedTrace trace) {
    Members fields =
        new Members()
            .put("kind", finding.kind().toString())
            .put("severity", finding.severity().toString())
            .putIfNotNull("assumed", finding.assumed() ? true : null)
            .put("message", finding.message());
    addCall("", finding.call(), fields);
    if (finding.other() != null) {
      addCall(OTHER, finding.other(), fields);
    }
    fields.putIfNotNull("buffer", finding.buffer());
    if (finding.range() != null) {
      fields.put("offset", finding.range().offset()).put("bytes", finding.range().bytes());
    }
    if (finding.allocation() != null) {
      fields
          .put("alloc_line", finding.allocation().call().line())
          .put("alloc_bytes", finding.allocation().bytes())
          .putIfNotNull("alloc_site", unlessEmpty(finding.allocation().call().site()));
    }
    trace.operators().of(finding).ifPresent(evidence -> OperatorJson.addTo(fields, evidence));
    trace.collectiveEvidence(finding).ifPresent(evidence -> CollectiveJson.addTo(fields, evidence));
    trace.drift(finding).ifPresent(evidence -> evidence.addTo(fields));
    return fields
        .put("count", finding.count())
        .putIfNotNull("fix", finding.fix())
        .put("suppression", Suppressions.ruleFor(finding))
        .putIfNotNull("rank", trace.rank())
        .putIfNotNull("pid", trace.pid());
  }

  private static Finding finding(Json json) {
    long allocLine = json.get("alloc_line").countOrZero();
    return new Finding(
        constantNamed(FindingKind.values(), json.get("kind")),
        constantNamed(Severity.values(), json.get("severity")),
        Boolean.TRUE.equals(json.get("assumed").value()),
        json.get("message").string(),
        call("", json),
        json.get(OTHER + "line").isNull() ? null : call(OTHER, json),
        json.get("buffer").optionalString(),
        json.get("offset").isNull()
            ? null
            : new Finding.Range(signedLong(json.get("offset")), signedLong(json.get("bytes"))),
        allocLine == 0
            ? null
            : new Finding.Allocation(
                json.get("alloc_bytes").count(),
                new Call(
                    "alloc", allocLine, allocLine, null, null, json.get("alloc_site").strings())),
        json.get("fix").optionalString(),
        json.get("count").count());
  }

  private static Members fieldsOf(CheckedTrace trace) {
    Verdict verdict = trace.verdict();
    Map<TraceEvent.Checked.Kind, Long> checked = trace.operators().checked();
    return new Members()
        .put("file", trace.file())
        .putIfNotNull("rank", trace.rank())
        .putIfNotNull("pid", trace.pid())
        .put("events", verdict.events())
        .put("complete", verdict.complete())
        .put(
            "findings",
            verdict.findings().stream().map(finding -> fieldsOf(finding, trace)).toList())
        .put("suppressed", verdict.suppressed())
        .putIfNotNull("suppressions", unlessEmpty(trace.rules()))
        .putIfNotNull("operators_checked", checked.isEmpty() ? null : new TreeMap<>(checked))
        .putIfNotNull("precision", OperatorJson.fieldsOf(trace.operators().precision()))
        .putIfNotNull("collective_events", unlessZero(trace.collectives().events()))
        .putIfNotNull("collective_suppressed", unlessZero(trace.collectives().suppressed()))
        .putIfNotNull("snapshot", trace.collectives().snapshot() ? true : null)
        .putIfNotNull("stored", trace.stored() ? null : false)
        .putIfNotNull("forgotten_accesses", unlessZero(verdict.forgottenAccesses()))
        .putIfNotNull(
            "interrupted",
            unlessEmpty(
                verdict.interrupted().stream()
                    .map(kernel -> addCall("", kernel, new Members()))
                    .toList()));
  }

  private static CheckedTrace trace(Json json) {
    Integer rank = json.get("rank").isNull() ? null : json.get("rank").intCount();
    Long pid = json.get("pid").isNull() ? null : signedLong(json.get("pid"));
    return new CheckedTrace(
        json.get("file").string(),
        rank,
        new Verdict(
            new TraceEvent.Header(TraceEvent.VERSION, null, rank, pid, Origin.NONE),
            json.get("events").count(),
            Boolean.TRUE.equals(json.get("complete").value()),
            json.get("findings").items().stream().map(FindingsJson::finding).toList(),
            json.get("suppressed").countOrZero(),
            json.get("interrupted").items().stream().map(kernel -> call("", kernel)).toList(),
            json.get("forgotten_accesses").countOrZero()),
        !Boolean.FALSE.equals(json.get("stored").value()),
        json.get("suppressions").strings(),
        false,
        operators(json),
        collectives(json),
        drifts(json));
  }

  private static Map<Finding, DriftCheck.Evidence> drifts(Json trace) {
    var drifts = new HashMap<Finding, DriftCheck.Evidence>();
    for (Json finding : trace.get("findings").items()) {
      if (!finding.get("majority_ranks").isNull()) {
        drifts.put(finding(finding), DriftCheck.Evidence.from(finding));
      }
    }
    return drifts;
  }

  private static TraceCollectives collectives(Json trace) {
    var findings = new LinkedHashMap<Finding, CollectiveEvidence>();
    for (Json finding : trace.get("findings").items()) {
      if (!finding.get("sides").isNull()) {
        findings.put(finding(finding), CollectiveJson.readEvidence(finding));
      }
    }
    return new TraceCollectives(
        trace.get("collective_events").countOrZero(),
        Boolean.TRUE.equals(trace.get("snapshot").value()),
        findings,
        trace.get("collective_suppressed").countOrZero());
  }

  private static OperatorChecks operators(Json trace) {
    var evidence = new HashMap<Call, OperatorChecks.Evidence>();
    for (Json finding : trace.get("findings").items()) {
      if (!finding.get("operator").isNull()) {
        Call call = call("", finding);
        evidence.put(call, OperatorJson.read(finding, call));
      }
    }
    var checked = new HashMap<TraceEvent.Checked.Kind, Long>();
    for (TraceEvent.Checked.Kind kind : TraceEvent.Checked.Kind.values()) {
      Json count = trace.get("operators_checked").members().get(kind.toString());
      if (count != null) {
        checked.put(kind, count.count());
      }
    }
    return new OperatorChecks(
        evidence, checked, OperatorJson.readCoverage(trace.get("precision")), 0);
  }

  private static Members addCall(String prefix, Call call, Members fields) {
    return fields
        .put(prefix + "line", call.line())
        .putIfNotNull(
            prefix + "first_line", call.firstLine() == call.line() ? null : call.firstLine())
        .put(prefix + "action", call.action())
        .putIfNotNull(prefix + "name", call.name())
        .putIfNotNull(prefix + "stream", call.stream())
        .putIfNotNull(prefix + "site", unlessEmpty(call.site()));
  }

  private static Call call(String prefix, Json json) {
    long line = json.get(prefix + "line").count();
    Json firstLine = json.get(prefix + "first_line");
    return new Call(
        json.get(prefix + "action").string(),
        line,
        firstLine.isNull() ? line : firstLine.count(),
        json.get(prefix + "name").optionalString(),
        json.get(prefix + "stream").optionalString(),
        json.get(prefix + "site").strings());
  }

  /** For a number that comes from a trace, and so must read back whatever its sign. */
  static long signedLong(Json number) {
    if (number.value() instanceof BigInteger whole && whole.bitLength() < Long.SIZE) {
      return whole.longValue();
    }
    throw number.unexpectedValue("a whole number of at most 64 bits");
  }

  static <T> T constantNamed(T[] constants, Json name) {
    return Arrays.stream(constants)
        .filter(each -> each.toString().equals(name.string()))
        .findFirst()
        .orElseThrow(() -> name.unexpectedValue("one of " + Arrays.toString(constants)));
  }

  private static @Nullable Long unlessZero(long count) {
    return count == 0 ? null : count;
  }

  static @Nullable List<?> unlessEmpty(List<?> items) {
    return items.isEmpty() ? null : items;
  }
}
