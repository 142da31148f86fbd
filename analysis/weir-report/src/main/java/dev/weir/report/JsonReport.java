package dev.weir.report;

import dev.weir.base.json.JsonWriter;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.results.check.CheckedTrace;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.Verdict;
import dev.weir.trace.Severity;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.exc.JacksonIOException;

/**
 * A report for programs, whose fields {@code docs/reference/cli.md} lists. A field with no value is
 * left out.
 */
public final class JsonReport {
  private JsonReport() {}

  /** Writes one line of JSON, and leaves the stream open. */
  public static void write(Report report, OutputStream out) throws IOException {
    write(
        new Members()
            .put("traces", report.traces().stream().map(JsonReport::fieldsOf).toList())
            .put("errors", report.count(Severity.ERROR))
            .put("warnings", report.count(Severity.WARNING))
            .putIfNotNull("run_warnings", unlessEmpty(report.warnings()))
            .putIfNotNull("unreadable", unlessEmpty(report.unreadable()))
            .putIfNotNull("failed", report.failed() ? true : null),
        out);
  }

  static void write(Members document, OutputStream out) throws IOException {
    try {
      JsonWriter.write(document, out);
    } catch (JacksonIOException failure) {
      throw failure.getCause();
    }
  }

  static Members fieldsOf(Finding finding, CheckedTrace trace) {
    Members fields =
        new Members()
            .put("kind", finding.kind().toString())
            .put("severity", finding.severity().toString())
            .putIfNotNull("assumed", finding.assumed() ? true : null)
            .put("message", finding.message());
    add("", finding.call(), fields);
    if (finding.other() != null) {
      add("other_", finding.other(), fields);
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
    return fields
        .put("count", finding.count())
        .putIfNotNull("fix", finding.fix())
        .put("suppression", Suppressions.ruleFor(finding))
        .putIfNotNull("rank", trace.rank())
        .putIfNotNull("pid", trace.pid());
  }

  private static Members fieldsOf(CheckedTrace trace) {
    Verdict verdict = trace.verdict();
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
        .putIfNotNull("stored", trace.stored() ? null : false)
        .putIfNotNull(
            "forgotten_accesses",
            verdict.forgottenAccesses() == 0 ? null : verdict.forgottenAccesses())
        .putIfNotNull(
            "interrupted",
            unlessEmpty(
                verdict.interrupted().stream()
                    .map(kernel -> add("", kernel, new Members()))
                    .toList()));
  }

  private static Members add(String prefix, Call call, Members fields) {
    return fields
        .put(prefix + "line", call.line())
        .putIfNotNull(
            prefix + "first_line", call.firstLine() == call.line() ? null : call.firstLine())
        .put(prefix + "action", call.action())
        .putIfNotNull(prefix + "name", call.name())
        .putIfNotNull(prefix + "stream", call.stream())
        .putIfNotNull(prefix + "site", unlessEmpty(call.site()));
  }

  private static @Nullable List<?> unlessEmpty(List<?> items) {
    return items.isEmpty() ? null : items;
  }
}
