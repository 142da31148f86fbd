package dev.weir.report.page;

import dev.weir.diff.compare.DiffMessages;
import dev.weir.report.FindingText;
import dev.weir.report.Report;
import dev.weir.report.Subject;
import dev.weir.report.Terminal;
import dev.weir.report.TextReport;
import dev.weir.report.timeline.TimelineEvent;
import dev.weir.report.timeline.TimelineSample;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.MergedFinding;
import dev.weir.results.run.RunInfo;
import dev.weir.trace.Severity;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * All that a page shows of one trace or run: its findings, and each process's timeline and memory.
 */
final class SubjectSections {
  private static final int MOST_TRACES = 16;
  private static final int MOST_SPACES = 17;

  final Subject subject;
  private final Markup page;
  private final String id;
  private final List<MergedFinding> all;
  private final List<MergedFinding> shown = new ArrayList<>();
  private final Map<String, TimelineSample> digests = new HashMap<>();

  SubjectSections(Markup page, Subject subject, String id) {
    this.page = page;
    this.subject = subject;
    this.id = id;
    all = MergedFinding.of(subject.report().traces());
    for (Severity severity : Severity.values()) {
      all.stream()
          .filter(each -> each.finding().severity() == severity)
          .limit(TextReport.MAX_SHOWN)
          .forEach(shown::add);
    }
  }

  /** Its line in the page's head, and what makes that verdict say less. */
  void summary() {
    Report report = subject.report();
    RunInfo info = subject.info();
    boolean failed = !subject.mishaps().isEmpty();
    String tone =
        report.count(Severity.ERROR) > 0
            ? "error"
            : report.count(Severity.WARNING) > 0 || !report.unreadable().isEmpty() || failed
                ? "warning"
                : "good";
    page.in(
        "p.subject",
        () -> {
          page.put("span.badge." + tone, TextReport.summary(new Terminal(false), report, all));
          page.text(" ");
          page.put("strong", subject.name());
          if (info != null) {
            page.put("code", String.join(" ", info.command()));
          }
        });
    subject.mishaps().forEach(each -> page.sentence("p.notice", each));
    report.unreadable().forEach(each -> page.put("p.notice", "Not wholly checked: " + each));
    report.warnings().forEach(each -> page.sentence("p.notice", "warning: " + each));
  }

  /** Links to those of its findings that a test accepts, if there are any. */
  void links(String label, Predicate<MergedFinding> chosen) {
    List<Integer> numbers =
        IntStream.range(0, shown.size()).filter(i -> chosen.test(shown.get(i))).boxed().toList();
    if (!numbers.isEmpty()) {
      page.in(
          "nav",
          () -> {
            page.put("p.facts", label);
            page.in(
                "ol",
                () ->
                    numbers.forEach(
                        i ->
                            page.in(
                                "li",
                                () ->
                                    page.in(
                                        "a",
                                        () -> FindingSection.title(page, shown.get(i).finding()),
                                        "href",
                                        "#" + id + (i + 1)))));
          },
          "aria-label",
          label);
    }
  }

  /** {@code of} names it in the headings, where the page has two. */
  void draw(String of) {
    if (!shown.isEmpty()) {
      page.put("h2", "Findings" + of);
    }
    if (shown.size() > 1) {
      links(
          shown.size() < all.size()
              ? "The first %s of %s; the JSON report has them all"
                  .formatted(shown.size(), all.size())
              : "Errors first, each in the order of the trace",
          _ -> true);
    }
    for (int i = 0; i < shown.size(); i++) {
      CheckedTrace trace = shown.get(i).trace();
      new FindingSection(page, shown.get(i), digest(trace), subject.sources().apply(trace))
          .draw(id + (i + 1));
    }
    List<CheckedTrace> traces = subject.report().traces();
    if (!traces.isEmpty()) {
      page.put("h2", "Streams and memory" + of);
    }
    traces.stream().limit(MOST_TRACES).forEach(this::process);
    if (traces.size() > MOST_TRACES) {
      page.put(
          "p.facts",
          "These are the first %s of %s traces. A report on one trace's file shows that one."
              .formatted(MOST_TRACES, traces.size()));
    }
  }

  private void process(CheckedTrace trace) {
    TimelineSample digest = digest(trace);
    page.in(
        "section.process",
        () -> {
          page.put("h3", FindingText.process(trace) + trace.file());
          digest.failure().ifPresent(why -> page.put("p.notice", why));
          digest.last().ifPresent(last -> charts(digest, last));
          if (digest.last().isEmpty()) {
            page.put("p.facts", "It has no command, wait or allocation.");
          }
        },
        "tabindex",
        -1);
  }

  private void charts(TimelineSample digest, TimelineEvent last) {
    if (last.index() >= digest.opening().size()) {
      page.put(
          "p.facts",
          "The first %s of %s. weir report --as perfetto exports them all."
              .formatted(digest.opening().size(), DiffMessages.count(last.index() + 1, "call")));
    }
    new SwimlaneChart(page, digest.opening(), null, null).draw(null);
    digest.memory().entrySet().stream()
        .sorted(Comparator.comparingLong(space -> -space.getValue().peak()))
        .limit(MOST_SPACES)
        .forEach(
            space ->
                new MemoryChart(
                        page, space.getKey(), space.getValue(), last, digest.failure().isEmpty())
                    .draw());
    if (digest.memory().size() > MOST_SPACES) {
      page.put(
          "p.facts",
          "Of %s memories, these %s had the highest peaks."
              .formatted(digest.memory().size(), MOST_SPACES));
    }
  }

  private TimelineSample digest(CheckedTrace trace) {
    return digests.computeIfAbsent(
        trace.file(),
        file ->
            TimelineSample.of(
                trace,
                shown.stream()
                    .filter(each -> each.trace().file().equals(file))
                    .map(MergedFinding::finding)
                    .toList()));
  }
}
