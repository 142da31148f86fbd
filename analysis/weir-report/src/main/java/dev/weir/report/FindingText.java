package dev.weir.report;

import static dev.weir.report.Terminal.safe;

import dev.weir.base.rank.RankFormat;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.MergedFinding;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.trace.Severity;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Lays out one finding: what is wrong, both sides with their source, the allocation and the fix.
 */
public record FindingText(Terminal terminal, SourceLocator sources) {
  /** The most of a bug's other callers that are shown. */
  public static final int MAX_CALLERS = 10;

  private static final int MAX_NAMES = 5;
  private static final int MAX_FRAMES = 8;
  private static final int MAX_CELL_CHARS = 200;
  private static final List<String> UNITS = List.of("KiB", "MiB", "GiB", "TiB", "PiB", "EiB");

  private record Row(String action, String actor, String place, String source) {}

  String render(MergedFinding folded) {
    Finding finding = folded.finding();
    CheckedTrace trace = folded.trace();
    var text = new StringBuilder();
    String label = finding.severity() + "[" + finding.kind() + "]";
    text.append(
            finding.severity() == Severity.ERROR ? terminal.error(label) : terminal.warning(label))
        .append(terminal.strong(": " + finding.message()))
        .append('\n');

    var rows = new ArrayList<Row>();
    addRows(finding.call(), rows);
    if (finding.other() != null) {
      addRows(finding.other(), rows);
    }
    appendTable(rows, text);

    Finding.Allocation allocation = finding.allocation();
    if (allocation != null && finding.buffer() != null) {
      text.append("  ")
          .append(cell(finding.buffer()))
          .append(" (")
          .append(size(allocation.bytes()))
          .append(") was allocated at ")
          .append(terminal.place(place(allocation.call())))
          .append('\n');
    }
    if (finding.assumed()) {
      text.append("  assumed: the producer had to guess the range or the direction of an access\n");
    }
    if (finding.fix() != null) {
      text.append("  ")
          .append(terminal.good("fix"))
          .append(": ")
          .append(safe(finding.fix()))
          .append('\n');
    }
    if (folded.count() > 1) {
      text.append("  seen ").append(folded.count()).append(" times\n");
    }
    appendOthers(folded, text);
    if (folded.ranks().size() > 1) {
      text.append("  on ").append(RankFormat.format(folded.ranks())).append('\n');
    }
    return text.append("  ")
        .append(terminal.faint("in " + process(trace) + trace.file() + ":" + finding.call().line()))
        .append('\n')
        .toString();
  }

  /** Such as {@code also with y, z}: the commands and buffers that a bug has besides its first. */
  public static Optional<String> otherNames(MergedFinding folded) {
    List<String> names = folded.otherNames();
    String listed =
        names.stream().limit(MAX_NAMES).map(FindingText::cell).collect(Collectors.joining(", "));
    return Optional.of("also with " + listed + (names.size() > MAX_NAMES ? " and others" : ""))
        .filter(_ -> !names.isEmpty());
  }

  private void appendOthers(MergedFinding folded, StringBuilder text) {
    List<String> callers = folded.otherCallers();
    appendTable(
        callers.stream()
            .limit(MAX_CALLERS)
            .map(frame -> new Row("also called from", "", cell(frame), source(frame)))
            .toList(),
        text);
    if (callers.size() > MAX_CALLERS) {
      text.append("  and from other lines; the JSON report lists more\n");
    }
    otherNames(folded).ifPresent(names -> text.append("  ").append(names).append('\n'));
  }

  /** Such as {@code rank 0, process 4242: }, or nothing where neither is known. */
  public static String process(CheckedTrace trace) {
    var parts = new ArrayList<String>();
    if (trace.rank() != null) {
      parts.add("rank " + trace.rank());
    }
    if (trace.pid() != null) {
      parts.add("process " + trace.pid());
    }
    return parts.isEmpty() ? "" : String.join(", ", parts) + ": ";
  }

  /** Its innermost frame, or with none, its line in the trace. */
  public static String place(Call call) {
    if (!call.site().isEmpty()) {
      return cell(call.site().getFirst());
    }
    return call.firstLine() == call.line()
        ? "trace line " + call.line()
        : "one of trace lines " + call.firstLine() + " to " + call.line();
  }

  /** Its place and its callers', on one line. */
  static String places(Call call) {
    return call.site().size() < 2
        ? place(call)
        : call.site().stream()
            .limit(MAX_FRAMES)
            .map(FindingText::cell)
            .collect(Collectors.joining(", from "));
  }

  private void addRows(Call call, List<Row> rows) {
    boolean touches = call.action().equals("read") || call.action().equals("write");
    String actor =
        call.stream() != null ? "on stream " + cell(call.stream()) : touches ? "on the host" : "";
    List<String> site = call.site();
    rows.add(
        new Row(call.action(), actor, place(call), site.isEmpty() ? "" : source(site.getFirst())));
    for (int i = 1; i < Math.min(site.size(), MAX_FRAMES); i++) {
      rows.add(new Row("", "  called from", cell(site.get(i)), source(site.get(i))));
    }
  }

  private String source(String frame) {
    return safe(sources.line(frame).orElse(""));
  }

  private void appendTable(List<Row> rows, StringBuilder text) {
    int actions = 0;
    int actors = 0;
    int places = 0;
    for (Row row : rows) {
      actions = Math.max(actions, row.action.length());
      actors = Math.max(actors, row.actor.length());
      places = Math.max(places, row.place.length());
    }
    for (Row row : rows) {
      text.append("  ").append(row.action).repeat(' ', actions - row.action.length() + 2);
      if (actors > 0) {
        text.append(row.actor).repeat(' ', actors - row.actor.length() + 3);
      }
      text.append(terminal.place(row.place));
      if (!row.source.isEmpty()) {
        text.repeat(' ', places - row.place.length() + 3).append(row.source);
      }
      text.append('\n');
    }
  }

  /** A long path keeps its end, which is the part that tells. */
  private static String cell(String text) {
    return safe(
        text.length() <= MAX_CELL_CHARS
            ? text
            : "..." + text.substring(text.length() - MAX_CELL_CHARS));
  }

  /** Such as {@code 1.5 KiB}. */
  public static String size(long bytes) {
    if (bytes < 1024) {
      return TextReport.counted(bytes, "byte");
    }
    int power = (63 - Long.numberOfLeadingZeros(bytes)) / 10;
    long tenths = Math.round(10 * Math.scalb((double) bytes, -10 * power));
    return tenths / 10 + (tenths % 10 == 0 ? "" : "." + tenths % 10) + " " + UNITS.get(power - 1);
  }
}
