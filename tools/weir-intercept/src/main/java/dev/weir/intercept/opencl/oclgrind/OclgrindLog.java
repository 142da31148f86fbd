package dev.weir.intercept.opencl.oclgrind;

import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Turns the lines of Oclgrind's log into reports. Each of its messages is a headline and then lines
 * that start with a tab. One that is not recognised is passed on too, as a kernel's fault.
 */
final class OclgrindLog {
  /** Oclgrind stops at 1,000 for each process, unless it is configured otherwise. */
  static final int MAX_REPORTS = 100_000;

  private static final Pattern KERNEL = Pattern.compile("Kernel: +(.*)");
  private static final Pattern LINE = Pattern.compile("At line ([0-9]+) .*?(?: of (.*))?:");
  private static final Pattern ITEM = Pattern.compile(".*[Ee]ntity: +Global(\\([0-9,]*\\)).*");

  private final List<TraceEvent.Report> reports = new ArrayList<>();
  private final List<String> message = new ArrayList<>();

  private boolean full;
  private long dropped;

  void accept(String line) {
    if (!line.isEmpty() && !line.startsWith("\t")) {
      endMessage();
    }
    if (!line.isBlank()) {
      message.add(line.strip());
    }
  }

  /** From the current message on, only counts them. */
  void stopKeeping() {
    full = true;
    dropped++;
    message.clear();
  }

  List<TraceEvent.Report> finish() {
    endMessage();
    if (dropped > 0) {
      reports.add(
          new TraceEvent.Report(
              Fault.NOT_MODELLED,
              Severity.WARNING,
              "Oclgrind made %s more reports after the first %s, and those were not read"
                  .formatted(dropped, reports.size()),
              null,
              Origin.NONE));
    }
    return reports;
  }

  private void endMessage() {
    if (!message.isEmpty() && full) {
      dropped++;
    } else if (!message.isEmpty()) {
      reports.add(report());
      full = reports.size() == MAX_REPORTS;
    }
    message.clear();
  }

  private TraceEvent.Report report() {
    String headline = message.getFirst();
    String text =
        "Oclgrind: "
            + headline.replaceFirst("^Oclgrind: ", "").replaceFirst(" address 0x\\p{XDigit}+", "");
    if (headline.contains("suppressing further errors")) {
      return new TraceEvent.Report(Fault.NOT_MODELLED, Severity.WARNING, text, null, Origin.NONE);
    }
    String kernel = "a kernel";
    String workItem = "";
    var lines = new ArrayList<String>();
    var locations = new ArrayList<String>();
    for (int i = 1; i < message.size(); i++) {
      Matcher named = KERNEL.matcher(message.get(i));
      Matcher entity = ITEM.matcher(message.get(i));
      Matcher line = LINE.matcher(message.get(i));
      if (named.matches()) {
        kernel = "kernel `" + named.group(1) + "`";
      } else if (entity.matches() && workItem.isEmpty()) {
        workItem = ", by work-item " + entity.group(1);
      } else if (line.matches() && line.group(2) != null && !line.group(2).equals("input.cl")) {
        // Oclgrind quotes the line of that number in the main source, whatever the file.
        locations.add("line " + line.group(1) + " of " + line.group(2));
        lines.add(locations.getLast());
      } else if (line.matches()) {
        locations.add("line " + line.group(1));
        lines.add(
            "line "
                + line.group(1)
                + " of its source"
                + (i + 1 < message.size() ? ": " + message.get(i + 1) : ""));
      }
    }
    return new TraceEvent.Report(
        kindOf(headline),
        Severity.ERROR,
        text
            + " in "
            + kernel
            + workItem
            + (lines.isEmpty() ? "" : ", at " + String.join(" and ", lines)),
        null,
        locations.isEmpty()
            ? Origin.NONE
            : Origin.at(kernel + ", " + String.join(" and ", locations)));
  }

  private static Fault kindOf(String headline) {
    if (headline.startsWith("Invalid write to read-only")) {
      return Fault.READ_ONLY_WRITE;
    }
    if (headline.contains("mapped")) {
      return Fault.MAPPED_ACCESS;
    }
    return headline.matches("Invalid (read|write) of size.*|Index .* exceeds static array size.*")
        ? Fault.OUT_OF_BOUNDS
        : Fault.KERNEL_FAULT;
  }
}
