package dev.weir.report.page;

import dev.weir.diff.compare.Difference;
import dev.weir.diff.compare.Divergence;
import dev.weir.report.SourceLocator;
import dev.weir.report.Subject;
import dev.weir.results.check.RelatedFindings;
import dev.weir.results.run.RunInfo;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One HTML file that needs no server and no network. All of it is drawn here; its script only adds
 * keys, and its policy lets nothing else run or load.
 *
 * @param subjects with a comparison, the expected side's first
 * @param preface lines to start with, of which the first is a headline
 */
public record Page(List<Subject> subjects, @Nullable ComparedRuns compared, List<String> preface) {
  /** Reads each trace once, writes the page, and leaves the stream open. */
  public void write(OutputStream out) throws IOException {
    String style = resource("page.css");
    String script = resource("page.js");
    String policy =
        "default-src 'none'; img-src data:; style-src "
            + hash(style)
            + "; script-src "
            + hash(script);
    var page = new Markup();
    page.raw("<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">");
    page.raw("<meta http-equiv=\"Content-Security-Policy\" content=\"" + policy + "\">");
    page.raw(
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\"><link rel=\"icon\" href=\"data:,\">");
    page.put(
        "title",
        "Weir: "
            + (compared != null
                ? compared.expected() + " and " + compared.actual()
                : subjects.stream().map(Subject::name).collect(Collectors.joining(" and "))));
    page.raw("<style>" + style + "</style></head>\n");
    page.in(
        "body",
        () -> {
          body(page);
          page.raw("<script>" + script + "</script>");
        });
    out.write((page + "</html>\n").getBytes(StandardCharsets.UTF_8));
  }

  private void body(Markup page) {
    var sections = new ArrayList<SubjectSections>();
    for (Subject subject : subjects) {
      sections.add(
          new SubjectSections(page, subject, sections.isEmpty() ? "finding-" : "other-finding-"));
    }
    page.in(
        "header",
        () -> {
          page.put("h1", "Weir");
          page.sentence(
              "p.keys",
              "`j` `k` next and previous section \u00B7 `\u2190` `\u2192` along a timeline \u00B7 `t` theme");
          page.put("button", "Light or dark", "id", "theme", "type", "button");
        });
    page.in(
        "main",
        () -> {
          if (!preface.isEmpty()) {
            page.sentence("h2", preface.getFirst());
            preface.stream().skip(1).forEach(line -> page.put("pre.rule", line));
          }
          sections.forEach(SubjectSections::summary);
          if (compared != null) {
            Divergence first = compared.comparison().first();
            new ComparisonSection(page, compared, sources())
                .draw(
                    () ->
                        sections.forEach(
                            each ->
                                linkTouching(each, Objects.requireNonNull(first).difference())));
          }
          sections.forEach(
              each -> each.draw(sections.size() > 1 ? " of " + each.subject.name() : ""));
        });
  }

  private static void linkTouching(SubjectSections sections, Difference first) {
    Integer rank = first.place().rank();
    sections.links(
        "Findings of " + sections.subject.name() + " that touch it",
        folded ->
            (rank == null || folded.ranks().isEmpty() || folded.ranks().contains(rank))
                && folded.all().stream()
                    .anyMatch(each -> RelatedFindings.touches(each, first.witness())));
  }

  private SourceLocator sources() {
    RunInfo info = subjects.isEmpty() ? null : subjects.getLast().info();
    return info == null
        ? new SourceLocator(List.of(Path.of("").toAbsolutePath()), Instant.MAX)
        : new SourceLocator(info.sources(), info.started());
  }

  /** A browser hashes what it has parsed, in which every line ends in a line feed. */
  private static String resource(String name) throws IOException {
    try (InputStream in = Objects.requireNonNull(Page.class.getResourceAsStream(name), name)) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8).replace("\r\n", "\n");
    }
  }

  private static String hash(String text) {
    try {
      byte[] digest =
          MessageDigest.getInstance("SHA-256").digest(text.getBytes(StandardCharsets.UTF_8));
      return "'sha256-" + Base64.getEncoder().encodeToString(digest) + "'";
    } catch (NoSuchAlgorithmException impossible) {
      throw new AssertionError("every JDK has SHA-256", impossible);
    }
  }
}
