package dev.weir.report;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.CheckedTrace;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.Verdict;
import dev.weir.trace.Severity;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.StreamWriteFeature;
import tools.jackson.core.exc.JacksonIOException;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.json.JsonWriteFeature;

/**
 * A report for programs, whose fields {@code docs/commands.md} lists. A field with no value is left
 * out.
 */
public final class JsonReport {
  // ASCII alone, so that a name is as harmless on a terminal here as it is in the text report.
  private static final JsonFactory JSON =
      JsonFactory.builder()
          .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
          .disable(StreamWriteFeature.AUTO_CLOSE_TARGET)
          .build();

  private final JsonGenerator json;

  private JsonReport(JsonGenerator json) {
    this.json = json;
  }

  /** How every command writes its JSON. Closing it leaves the stream open. */
  public static JsonGenerator generator(OutputStream out) {
    return JSON.createGenerator(ObjectWriteContext.empty(), out);
  }

  /** Writes one line of JSON, and leaves the stream open. */
  public static void write(Report report, OutputStream out) throws IOException {
    try (JsonGenerator json = generator(out)) {
      new JsonReport(json).report(report);
      json.writeRaw('\n');
    } catch (JacksonIOException failure) {
      throw failure.getCause();
    }
  }

  private void report(Report report) {
    json.writeStartObject();
    json.writeArrayPropertyStart("traces");
    for (CheckedTrace trace : report.traces()) {
      trace(trace);
    }
    json.writeEndArray();
    number("errors", report.count(Severity.ERROR));
    number("warnings", report.count(Severity.WARNING));
    texts("run_warnings", report.warnings());
    texts("unreadable", report.unreadable());
    json.writeEndObject();
  }

  private void trace(CheckedTrace trace) {
    Verdict verdict = trace.verdict();
    json.writeStartObject();
    text("file", trace.file());
    process(trace);
    number("events", verdict.events());
    json.writeBooleanProperty("complete", verdict.complete());
    json.writeArrayPropertyStart("findings");
    for (Finding finding : verdict.findings()) {
      finding(finding, trace);
    }
    json.writeEndArray();
    number("suppressed", verdict.suppressed());
    number(
        "forgotten_accesses",
        verdict.forgottenAccesses() == 0 ? null : verdict.forgottenAccesses());
    if (!verdict.interrupted().isEmpty()) {
      json.writeArrayPropertyStart("interrupted");
      for (Call kernel : verdict.interrupted()) {
        json.writeStartObject();
        call("", kernel);
        json.writeEndObject();
      }
      json.writeEndArray();
    }
    json.writeEndObject();
  }

  private void finding(Finding finding, CheckedTrace trace) {
    json.writeStartObject();
    text("kind", finding.kind().toString());
    text("severity", finding.severity().toString());
    if (finding.assumed()) {
      json.writeBooleanProperty("assumed", true);
    }
    text("message", finding.message());
    call("", finding.call());
    if (finding.other() != null) {
      call("other_", finding.other());
    }
    text("buffer", finding.buffer());
    if (finding.range() != null) {
      number("offset", finding.range().offset());
      number("bytes", finding.range().bytes());
    }
    if (finding.allocation() != null) {
      number("alloc_line", finding.allocation().call().line());
      number("alloc_bytes", finding.allocation().bytes());
      texts("alloc_site", finding.allocation().call().site());
    }
    number("count", finding.count());
    text("fix", finding.fix());
    text("suppression", Suppressions.ruleFor(finding));
    process(trace);
    json.writeEndObject();
  }

  private void call(String prefix, Call call) {
    number(prefix + "line", call.line());
    number(prefix + "first_line", call.firstLine() == call.line() ? null : call.firstLine());
    text(prefix + "action", call.action());
    text(prefix + "name", call.name());
    text(prefix + "stream", call.stream());
    texts(prefix + "site", call.site());
  }

  private void process(CheckedTrace trace) {
    number("rank", trace.rank());
    number("pid", trace.pid());
  }

  private void text(String key, @Nullable String value) {
    if (value != null) {
      json.writeStringProperty(key, value);
    }
  }

  private void number(String key, @Nullable Number value) {
    if (value != null) {
      json.writeNumberProperty(key, value.longValue());
    }
  }

  private void texts(String key, List<String> values) {
    if (!values.isEmpty()) {
      json.writeName(key);
      json.writeArray(values.toArray(String[]::new), 0, values.size());
    }
  }
}
