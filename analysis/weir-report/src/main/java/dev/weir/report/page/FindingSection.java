package dev.weir.report.page;

import dev.weir.base.rank.RankFormat;
import dev.weir.base.text.Units;
import dev.weir.report.FindingText;
import dev.weir.report.SourceLocator;
import dev.weir.report.timeline.TimelineEvent;
import dev.weir.report.timeline.TimelineSample;
import dev.weir.results.check.MergedFinding;
import dev.weir.results.shake.ReversibleFindings;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Draws one finding: what is wrong, the fix, the timeline around it, and both sides' source. */
record FindingSection(
    Markup page,
    MergedFinding merged,
    Supplier<TimelineSample> timelineSample,
    SourceLocator sources) {
  void draw(String id) {
    Finding finding = merged.finding();
    page.element(
        "section.finding." + finding.severity(),
        () -> {
          page.element("h3", () -> title(page, finding));
          String fix = finding.fix();
          if (fix != null) {
            page.element(
                "p.fix",
                () -> {
                  page.textElement("strong", "Fix: ");
                  page.sentence(fix);
                });
          }
          merged
              .collectiveEvidence()
              .ifPresentOrElse(new SidesView(page, sources)::draw, () -> calls(finding));
          otherCallers();
          page.textElement("p.facts", String.join(" \u00B7 ", facts(finding)));
          page.element(
              "details",
              () -> {
                page.textElement("summary", "A rule that suppresses it");
                page.textElement("pre.rule", merged.suppression());
              });
        },
        "id",
        id,
        "tabindex",
        -1);
  }

  static void title(Markup page, Finding finding) {
    page.textElement(
        "span.badge." + finding.severity(), finding.severity() + "[" + finding.kind() + "]");
    page.text(" ");
    page.sentence(finding.message());
  }

  private void calls(Finding finding) {
    if (merged.trace().collectives().snapshot()) {
      return;
    }
    if (merged.evidence().isEmpty() && !merged.trace().isDump()) {
      timeline(finding);
    }
    FindingText.ranges(merged).forEach(range -> page.textElement("pre.rule", range));
    page.element(
        "div.sides",
        () -> {
          Optional.ofNullable(finding.other()).ifPresent(this::side);
          side(finding.call());
        });
  }

  private void timeline(Finding finding) {
    TimelineSample sample = timelineSample.get();
    TimelineEvent later = sample.at(finding.call().line()).orElse(null);
    TimelineEvent earlier =
        finding.other() == null ? null : sample.at(finding.other().line()).orElse(null);
    if (later == null) {
      page.textElement(
          "p.facts", "It has no timeline, since the stored trace does not have its line.");
      return;
    }
    List<TimelineEvent> events =
        sample.around(earlier == null ? List.of(later) : List.of(earlier, later));
    boolean unordered = ReversibleFindings.includes(finding) && !later.equals(earlier);
    new SwimlaneChart(page, events, earlier, later).draw(unordered ? "missing wait" : null);
  }

  private void side(Call call) {
    new SourceSnippet(page, sources).draw(caption(call), call.site(), FindingText.location(call));
  }

  private String caption(Call call) {
    if (merged.evidence().isPresent()) {
      String role =
          call.action().equals("backward") ? "forward call whose backward pass runs" : "call of";
      return role + " `" + call.name() + "`";
    }
    return call.action()
        + (call.name() == null
            ? ""
            : (merged.trace().isDump() ? " of `" : " by `") + call.name() + "`")
        + (call.stream() == null ? "" : " on stream `" + call.stream() + "`");
  }

  private void otherCallers() {
    List<String> callers = merged.otherCallers();
    var snippet = new SourceSnippet(page, sources);
    callers.stream()
        .limit(FindingText.MAX_CALLERS)
        .forEach(frame -> snippet.caller("also called from ", frame));
    if (callers.size() > FindingText.MAX_CALLERS) {
      page.textElement("p.facts", "The JSON report lists more callers.");
    }
  }

  private List<String> facts(Finding finding) {
    var facts = new ArrayList<String>();
    Finding.Allocation allocation = finding.allocation();
    if (allocation != null && finding.buffer() != null) {
      facts.add(
          "%s (%s) was allocated at %s"
              .formatted(
                  Markup.truncate(finding.buffer(), 200),
                  Units.size(allocation.bytes()),
                  FindingText.location(allocation.call())));
    }
    if (finding.assumed()) {
      facts.add("the range or the mode of an access was guessed");
    }
    if (merged.count() > 1) {
      facts.add("seen " + Units.groupedCount(merged.count(), "time"));
    }
    FindingText.otherNames(merged).ifPresent(facts::add);
    facts.addAll(FindingText.otherTests(merged));
    if (!FindingText.namesItsRanks(merged)) {
      facts.add("on " + RankFormat.format(merged.ranks()));
    }
    facts.add(FindingText.placeInTrace(merged));
    return facts;
  }
}
