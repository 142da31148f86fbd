package dev.weir.report.page;

import dev.weir.report.SourceLocator;
import java.util.List;

/** Shows a call's place, with the source around it and the lines that called it. */
record SourceSnippet(Markup page, SourceLocator sources) {
  private static final int CONTEXT = 2;
  private static final int MOST_CALLERS = 7;

  void draw(String what, List<String> site, String otherwise) {
    page.in(
        "div.quotation",
        () -> {
          page.in(
              "p",
              () -> {
                page.sentence("strong", what);
                page.text(" ");
                page.put("span.place", site.isEmpty() ? otherwise : site.getFirst());
              });
          if (!site.isEmpty()) {
            excerpt(sources.around(site.getFirst(), CONTEXT));
            if (sources.hasChanged(site.getFirst())) {
              page.put("p.facts", "Its file has changed since the run, so it is not quoted.");
            }
          }
          site.stream().skip(1).limit(MOST_CALLERS).forEach(frame -> caller("called from ", frame));
        });
  }

  private void excerpt(List<SourceLocator.Line> lines) {
    int indent =
        lines.stream()
            .map(SourceLocator.Line::text)
            .filter(text -> !text.isBlank())
            .mapToInt(text -> text.length() - text.stripLeading().length())
            .min()
            .orElse(0);
    if (!lines.isEmpty()) {
      page.in(
          "pre",
          () -> {
            for (SourceLocator.Line line : lines) {
              page.in(
                  line.meant() ? "mark" : "span",
                  () -> {
                    page.put("b", String.valueOf(line.number()));
                    page.text(line.text().substring(Math.min(indent, line.text().length())));
                  });
            }
          });
    }
  }

  void caller(String lead, String frame) {
    page.in(
        "p.caller",
        () -> {
          page.text(lead);
          page.put("span.place", frame);
          sources.line(frame).ifPresent(code -> page.put("code", code));
        });
  }
}
