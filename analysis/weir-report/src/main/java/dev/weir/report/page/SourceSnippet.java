package dev.weir.report.page;

import dev.weir.report.SourceLocator;
import dev.weir.report.diff.SiteFrames;
import java.util.List;

/** Draws a call's location, with the source around it and the lines that called it. */
record SourceSnippet(Markup page, SourceLocator sources) {
  private static final int CONTEXT = 2;
  private static final int MAX_CALLERS = 7;

  /** Draws a dumped tensor's site, and beside it the line of the library that this one called. */
  void drawDumped(String what, List<String> site) {
    SiteFrames frames = SiteFrames.of(site);
    draw(what, frames.own(), "");
    if (!frames.library().isEmpty()) {
      draw("in the library", frames.library(), "");
    }
  }

  /** Draws a collective's site, and under it the line of the library that made the call. */
  void drawCollective(String what, List<String> site) {
    SiteFrames frames = SiteFrames.of(site);
    page.element(
        "div",
        () -> {
          draw(what, frames.own(), "");
          frames.library().stream().findFirst().ifPresent(frame -> caller("in library ", frame));
        });
  }

  void draw(String what, List<String> site, String otherwise) {
    page.element(
        "div.quotation",
        () -> {
          page.element(
              "p",
              () -> {
                page.sentence("strong", what);
                page.text(" ");
                page.textElement(
                    "span.place",
                    site.isEmpty() ? otherwise : SiteFrames.shortened(site.getFirst()));
              });
          if (!site.isEmpty()) {
            excerpt(sources.around(site.getFirst(), CONTEXT));
            if (sources.hasChanged(site.getFirst())) {
              page.textElement(
                  "p.facts", "Its file has changed since the run, so it is not quoted.");
            }
          }
          site.stream().skip(1).limit(MAX_CALLERS).forEach(frame -> caller("called from ", frame));
        });
  }

  private void excerpt(List<SourceLocator.SourceLine> lines) {
    int indent =
        lines.stream()
            .map(SourceLocator.SourceLine::text)
            .filter(text -> !text.isBlank())
            .mapToInt(text -> text.length() - text.stripLeading().length())
            .min()
            .orElse(0);
    if (!lines.isEmpty()) {
      page.element(
          "pre",
          () -> {
            for (SourceLocator.SourceLine line : lines) {
              page.element(
                  line.requested() ? "mark" : "span",
                  () -> {
                    page.textElement("b", String.valueOf(line.number()));
                    page.text(line.text().substring(Math.min(indent, line.text().length())));
                  });
            }
          });
    }
  }

  void caller(String lead, String frame) {
    page.element(
        "p.caller",
        () -> {
          page.text(lead);
          page.textElement("span.place", SiteFrames.shortened(frame));
          sources.line(frame).ifPresent(code -> page.textElement("code", code));
        });
  }
}
