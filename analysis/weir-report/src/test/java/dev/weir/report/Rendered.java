package dev.weir.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weir.base.json.Json;
import dev.weir.report.page.Page;
import dev.weir.report.timeline.Perfetto;
import dev.weir.results.AtomicFile;
import dev.weir.results.check.FindingsJson;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.load.ReportInput;
import dev.weir.results.load.ResultsLoader;
import dev.weir.results.load.RunResults;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;

/** Checks a trace, and renders its results in each format. */
public final class Rendered {
  private final RunResults results;

  private Rendered(RunResults results) {
    this.results = results;
  }

  /**
   * Stores the trace as {@code t.jsonl} in a folder, which is also where source files are found.
   */
  public static Rendered trace(Path folder, String trace) throws IOException {
    return of(Files.writeString(folder.resolve("t.jsonl"), trace));
  }

  /** Checks a trace, or a folder of them. */
  public static Rendered of(Path path) throws IOException {
    return new Rendered(new ResultsLoader(SuppressionSet.NONE, List.of(), _ -> {}).load(path));
  }

  /** What a writer writes, as text. */
  public static String capture(AtomicFile.ContentWriter writer) throws IOException {
    var out = new ByteArrayOutputStream();
    writer.writeTo(out);
    return out.toString(UTF_8);
  }

  /** What a printer prints. */
  public static String print(Consumer<PrintStream> printer) throws IOException {
    return capture(out -> printer.accept(new PrintStream(out, true, UTF_8)));
  }

  public static Json parse(String json) {
    return Json.parse(new ByteArrayInputStream(json.getBytes(UTF_8)));
  }

  public String text() throws IOException {
    var report = new TextReport(new Terminal(false), SourceLocator.forTracesOf(results));
    return print(out -> report.print(results, out));
  }

  public Json json() throws IOException {
    return parse(capture(out -> FindingsJson.write(results.checks(), out)));
  }

  /** The entries of the JSON report's first trace. */
  public List<Json> findings() throws IOException {
    return json().get("traces").items().getFirst().get("findings").items();
  }

  public String page() throws IOException {
    return capture(new Page(ReportInput.of(results), List.of())::write);
  }

  public Json sarif() throws IOException {
    return parse(capture(new Sarif(results)::write));
  }

  public Json perfetto() throws IOException {
    return parse(capture(new Perfetto(results.checks().traces(), _ -> {})::write));
  }
}
