package dev.weir.report.page;

import dev.weir.base.text.Units;
import dev.weir.diff.summary.DumpHistory;
import dev.weir.report.CollectiveText;
import dev.weir.report.FindingText;
import dev.weir.report.PrecisionSummary;
import dev.weir.report.RankLocations;
import dev.weir.report.RunWarnings;
import dev.weir.report.SourceLocator;
import dev.weir.report.Terminal;
import dev.weir.report.TextReport;
import dev.weir.report.timeline.LiveSamples;
import dev.weir.report.timeline.TimelineEvent;
import dev.weir.report.timeline.TimelineSample;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.MergedFinding;
import dev.weir.results.load.RunResults;
import dev.weir.results.run.RunInfo;
import dev.weir.results.run.SourceRoots;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.collective.result.RankSide;
import dev.weir.trace.Severity;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Draws all that a page shows of one run: its findings, its collectives, its dump, and each
 * process's timeline and memory.
 */
final class RunSections {
  private static final int MAX_TRACES = 16;
  private static final int MAX_SPACES = 17;

  final RunResults run;
  private final Markup page;
  private final @Nullable DumpHistory dump;
  private final LiveSamples liveSamples;
  private final String idPrefix;
  private final Function<CheckedTrace, SourceLocator> locators;
  private final List<MergedFinding> all;
  private final List<MergedFinding> shown = new ArrayList<>();
  private final Map<String, TimelineSample> samples = new HashMap<>();

  RunSections(
      Markup page,
      RunResults run,
      @Nullable DumpHistory dump,
      LiveSamples liveSamples,
      String idPrefix) {
    this.liveSamples = liveSamples;
    this.dump = dump;
    this.page = page;
    this.run = run;
    this.idPrefix = idPrefix;
    locators = SourceLocator.forTracesOf(run);
    all = MergedFinding.of(run.checks().traces());
    for (Severity severity : Severity.values()) {
      all.stream()
          .filter(each -> each.finding().severity() == severity)
          .limit(TextReport.MAX_SHOWN)
          .forEach(shown::add);
    }
  }

  /** Draws its verdict at the top of the page, with anything that weakens that verdict. */
  void summary() {
    CheckResults checks = run.checks();
    RunInfo info = run.info();
    boolean failed = !TextReport.failures(run.checks()).isEmpty();
    boolean nonFinite = checks.nonFiniteDumps() != null;
    String tone =
        checks.count(Severity.ERROR) > 0
            ? "error"
            : checks.count(Severity.WARNING) > 0
                    || !checks.unreadable().isEmpty()
                    || failed
                    || nonFinite
                ? "warning"
                : "good";
    page.element(
        "p.subject",
        () -> {
          page.textElement(
              "span.badge." + tone, TextReport.summary(new Terminal(false), checks, all));
          page.text(" ");
          page.textElement("strong", run.name());
          if (info != null) {
            page.textElement("code", String.join(" ", info.command()));
          }
        });
    if (info != null) {
      info.virtualGpuNote().ifPresent(note -> page.sentence("p.facts", note));
    }
    TextReport.failures(run.checks()).forEach(each -> page.sentence("p.notice", each));
    checks
        .unreadable()
        .forEach(each -> page.textElement("p.notice", "Not wholly checked: " + each));
    RunWarnings.of(checks).forEach(each -> page.sentence("p.notice", "warning: " + each));
    CollectiveText.notes(checks).forEach(each -> page.sentence("p.facts", "note: " + each));
    PrecisionSummary.of(checks).forEach(each -> page.sentence("p.facts", each));
  }

  /** Links to those of its findings that a predicate accepts, if there are any. */
  void links(String label, Predicate<MergedFinding> chosen) {
    List<Integer> numbers =
        IntStream.range(0, shown.size()).filter(i -> chosen.test(shown.get(i))).boxed().toList();
    if (!numbers.isEmpty()) {
      page.element(
          "nav",
          () -> {
            page.textElement("p.facts", label);
            page.element(
                "ol",
                () ->
                    numbers.forEach(
                        i ->
                            page.element(
                                "li",
                                () ->
                                    page.element(
                                        "a",
                                        () -> FindingSection.title(page, shown.get(i).finding()),
                                        "href",
                                        "#" + idPrefix + (i + 1)))));
          },
          "aria-label",
          label);
    }
  }

  /** Draws its dump over the steps, with links to the findings that name a NaN's operator. */
  private void drawDump(DumpHistory history) {
    RunInfo info = run.info();
    var sources =
        new SourceLocator(info == null ? SourceRoots.workingDirectory() : info.sourceRoots());
    Predicate<MergedFinding> isNonFinite = each -> each.finding().kind() == FindingKind.NON_FINITE;
    Long step =
        all.stream()
            .filter(isNonFinite)
            .flatMap(each -> each.evidence().map(evidence -> evidence.call().step()).stream())
            .min(Comparator.naturalOrder())
            .orElse(null);
    new DumpSection(page, history, step, sources)
        .draw(() -> links("Where --check-numerics saw a NaN or an infinity made", isNonFinite));
  }

  /** {@code headingSuffix} names the run, on a page that has two. */
  void draw(String headingSuffix) {
    if (!shown.isEmpty()) {
      page.textElement("h2", "Findings" + headingSuffix);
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
      new FindingSection(page, shown.get(i), () -> sample(trace), locators.apply(trace))
          .draw(idPrefix + (i + 1));
    }
    List<String> stacks = RankLocations.of(run);
    if (!stacks.isEmpty()) {
      page.textElement("h2", "Where the ranks were" + headingSuffix);
      page.lines("pre.rule", stacks);
    }
    drawCollectives(headingSuffix);
    if (dump != null) {
      drawDump(dump);
    }
    List<CheckedTrace> traces =
        run.checks().traces().stream()
            .filter(each -> !each.hasOnlyCollectives() && !each.isDump())
            .toList();
    if (traces.stream().allMatch(each -> each.stored() && !each.hasWork())) {
      return;
    }
    page.textElement("h2", "Streams and memory" + headingSuffix);
    traces.stream().limit(MAX_TRACES).forEach(this::process);
    if (traces.size() > MAX_TRACES) {
      page.textElement(
          "p.facts",
          "These are the first %s of %s traces. A report on one trace's file shows that one."
              .formatted(MAX_TRACES, traces.size()));
    }
  }

  private void drawCollectives(String headingSuffix) {
    if (run.checks().collectives().isEmpty()) {
      return;
    }
    page.textElement("h2", "Collectives" + headingSuffix);
    List<RankSide> sides =
        shown.stream()
            .flatMap(each -> each.collectiveEvidence().stream())
            .flatMap(evidence -> evidence.sides().stream())
            .toList();
    run.checks().collectives().stream()
        .limit(MAX_TRACES)
        .forEach(summary -> new CollectiveSection(page, summary, sides).draw());
  }

  private void process(CheckedTrace trace) {
    TimelineSample sample = sample(trace);
    page.element(
        "section.process",
        () -> {
          page.textElement("h3", FindingText.processPrefix(trace) + trace.file());
          sample.failure().ifPresent(why -> page.textElement("p.notice", why));
          sample.last().ifPresent(last -> charts(sample, last));
          if (sample.last().isEmpty()) {
            page.textElement("p.facts", "It has no command, wait or allocation.");
          }
        },
        "tabindex",
        -1);
  }

  private void charts(TimelineSample sample, TimelineEvent last) {
    if (last.index() >= sample.opening().size()) {
      page.textElement(
          "p.facts",
          "The first %s of %s. weir report --as perfetto exports them all."
              .formatted(sample.opening().size(), Units.groupedCount(last.index() + 1, "call")));
    }
    new SwimlaneChart(page, sample.opening(), null, null).draw(null);
    sample.memory().entrySet().stream()
        .sorted(Comparator.comparingLong(space -> -space.getValue().peak()))
        .limit(MAX_SPACES)
        .forEach(
            space ->
                new MemoryChart(
                        page, space.getKey(), space.getValue(), last, sample.failure().isEmpty())
                    .draw());
    if (sample.memory().size() > MAX_SPACES) {
      page.textElement(
          "p.facts",
          "Of %s memories, these %s had the highest peaks."
              .formatted(sample.memory().size(), MAX_SPACES));
    }
  }

  private TimelineSample sample(CheckedTrace trace) {
    return samples.computeIfAbsent(
        trace.file(),
        _ -> liveSamples.of(trace).orElseGet(() -> TimelineSample.of(trace, shownOf(trace))));
  }

  private List<Finding> shownOf(CheckedTrace trace) {
    return shown.stream()
        .filter(each -> each.trace().file().equals(trace.file()))
        .filter(each -> each.collectiveEvidence().isEmpty())
        .map(MergedFinding::finding)
        .toList();
  }
}
