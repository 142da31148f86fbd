package dev.weir.report.page;

import dev.weir.base.rank.RankFormat;
import dev.weir.diff.compare.DiffMessages;
import dev.weir.report.FindingText;
import dev.weir.report.SourceLocator;
import dev.weir.report.timeline.TimelineEvent;
import dev.weir.report.timeline.TimelineSample;
import dev.weir.results.check.MergedFinding;
import dev.weir.run.shake.ScheduleSearch;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** One finding: what is wrong, the fix, the timeline around it, and both sides' source. */
record FindingSection(
    Markup page, MergedFinding folded, TimelineSample digest, SourceLocator sources) {
  void draw(String id) {
    Finding finding = folded.finding();
    page.in(
        "section.finding." + finding.severity(),
        () -> {
          page.in("h3", () -> title(page, finding));
          String fix = finding.fix();
          if (fix != null) {
            page.in(
                "p.fix",
                () -> {
                  page.put("strong", "Fix: ");
                  page.sentence(fix);
                });
          }
          timeline(finding);
          page.in(
              "div.sides",
              () -> {
                Optional.ofNullable(finding.other()).ifPresent(this::side);
                side(finding.call());
              });
          otherCallers();
          page.put("p.facts", String.join(" \u00B7 ", facts(finding)));
          page.in(
              "details",
              () -> {
                page.put("summary", "A rule that suppresses it");
                page.put("pre.rule", folded.suppression());
              });
        },
        "id",
        id,
        "tabindex",
        -1);
  }

  static void title(Markup page, Finding finding) {
    page.put("span.badge." + finding.severity(), finding.severity() + "[" + finding.kind() + "]");
    page.text(" ");
    page.sentence(finding.message());
  }

  private void timeline(Finding finding) {
    TimelineEvent later = digest.at(finding.call().line()).orElse(null);
    TimelineEvent earlier =
        finding.other() == null ? null : digest.at(finding.other().line()).orElse(null);
    if (later == null) {
      page.put("p.facts", "It has no timeline, since the stored trace does not have its line.");
      return;
    }
    List<TimelineEvent> steps =
        digest.around(earlier == null ? List.of(later) : List.of(earlier, later));
    boolean unordered = ScheduleSearch.canReverse(finding) && !later.equals(earlier);
    new SwimlaneChart(page, steps, earlier, later).draw(unordered ? "missing wait" : null);
  }

  private void side(Call call) {
    String who = call.name() == null ? "" : " by `" + call.name() + "`";
    new SourceSnippet(page, sources)
        .draw(
            call.action()
                + who
                + (call.stream() == null ? "" : " on stream `" + call.stream() + "`"),
            call.site(),
            FindingText.place(call));
  }

  private void otherCallers() {
    List<String> callers = folded.otherCallers();
    var quotation = new SourceSnippet(page, sources);
    callers.stream()
        .limit(FindingText.MAX_CALLERS)
        .forEach(frame -> quotation.caller("also called from ", frame));
    if (callers.size() > FindingText.MAX_CALLERS) {
      page.put("p.facts", "The JSON report lists more callers.");
    }
  }

  private List<String> facts(Finding finding) {
    var facts = new ArrayList<String>();
    Finding.Allocation allocation = finding.allocation();
    if (allocation != null && finding.buffer() != null) {
      facts.add(
          "%s (%s) was allocated at %s"
              .formatted(
                  Markup.cut(finding.buffer(), 200),
                  FindingText.size(allocation.bytes()),
                  FindingText.place(allocation.call())));
    }
    if (finding.assumed()) {
      facts.add("the range or the direction of an access was guessed");
    }
    if (folded.count() > 1) {
      facts.add("seen " + DiffMessages.count(folded.count(), "time"));
    }
    FindingText.otherNames(folded).ifPresent(facts::add);
    if (!folded.ranks().isEmpty()) {
      facts.add("on " + RankFormat.format(folded.ranks()));
    }
    facts.add(folded.trace().file() + ":" + finding.call().line());
    return facts;
  }
}
