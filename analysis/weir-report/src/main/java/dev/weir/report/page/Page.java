package dev.weir.report.page;

import dev.weir.base.text.Sha256;
import dev.weir.diff.result.Difference;
import dev.weir.diff.summary.DumpHistory;
import dev.weir.report.SourceLocator;
import dev.weir.report.timeline.LiveSamples;
import dev.weir.results.check.MergedFinding;
import dev.weir.results.check.RelatedFindings;
import dev.weir.results.load.ComparedRuns;
import dev.weir.results.load.DivergenceContext;
import dev.weir.results.load.ReportInput;
import dev.weir.results.load.RunResults;
import dev.weir.results.run.RunInfo;
import dev.weir.results.run.SourceRoots;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Writes the HTML report: one file that needs no server and no network. Everything is drawn here.
 * The page's script only handles keys, and its content security policy lets nothing else run or
 * load.
 */
public final class Page {
  private final List<RunResults> runs;
  private final @Nullable ComparedRuns compared;
  private final @Nullable DumpHistory dump;
  private final List<String> preface;
  private final LiveSamples liveSamples;

  /**
   * Prepares the page of one or two runs.
   *
   * @param preface lines to start with, of which the first is a headline
   */
  public Page(ReportInput input, List<String> preface) {
    this(input, preface, new LiveSamples());
  }

  /** The same for a run that has just ended, some of whose traces need not be read again. */
  public Page(ReportInput input, List<String> preface, LiveSamples liveSamples) {
    this.liveSamples = liveSamples;
    runs = input.runs();
    compared = input.compared();
    dump = input.dump();
    this.preface = preface;
  }

  /** Reads each trace at most once, writes the page, and leaves the stream open. */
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
    page.textElement(
        "title",
        "Weir: "
            + (compared != null
                ? compared.expected() + " and " + compared.actual()
                : runs.stream().map(RunResults::name).collect(Collectors.joining(" and "))));
    page.raw("<style>" + style + "</style></head>\n");
    page.element(
        "body",
        () -> {
          body(page);
          page.raw("<script>" + script + "</script>");
        });
    out.write((page + "</html>\n").getBytes(StandardCharsets.UTF_8));
  }

  private void body(Markup page) {
    var sections = new ArrayList<RunSections>();
    for (RunResults run : runs) {
      sections.add(
          new RunSections(
              page, run, dump, liveSamples, sections.isEmpty() ? "finding-" : "other-finding-"));
    }
    page.element(
        "header",
        () -> {
          page.textElement("h1", "Weir");
          page.sentence(
              "p.keys",
              "`j` `k` next and previous section \u00B7 `\u2190` `\u2192` along a chart \u00B7 `t` theme");
          page.textElement("button", "Light or dark", "id", "theme", "type", "button");
        });
    page.element(
        "main",
        () -> {
          if (!preface.isEmpty()) {
            page.sentence("h2", preface.getFirst());
            preface.stream().skip(1).forEach(line -> page.textElement("pre.rule", line));
          }
          if (compared == null) {
            sections.forEach(RunSections::summary);
          } else {
            List<Difference> divergent = DivergenceContext.divergentTensors(compared.comparison());
            new ComparisonSection(page, compared, sources())
                .draw(
                    () -> sections.forEach(each -> linkRelatedFindings(each, divergent)),
                    () -> sections.forEach(RunSections::summary));
          }
          sections.forEach(each -> each.draw(sections.size() > 1 ? " of " + each.run.name() : ""));
        });
  }

  private static void linkRelatedFindings(RunSections sections, List<Difference> divergent) {
    sections.links(
        "Findings of " + sections.run.name() + " that touch the divergence",
        merged -> divergent.stream().anyMatch(tensor -> touches(merged, tensor)));
  }

  private static boolean touches(MergedFinding merged, Difference tensor) {
    Integer rank = tensor.position().rank();
    return (rank == null || merged.ranks().isEmpty() || merged.ranks().contains(rank))
        && merged.all().stream()
            .anyMatch(each -> RelatedFindings.touches(each, tensor.provenanceEntry()));
  }

  private SourceLocator sources() {
    RunInfo info = runs.isEmpty() ? null : runs.getLast().info();
    return new SourceLocator(info == null ? SourceRoots.workingDirectory() : info.sourceRoots());
  }

  /** A browser hashes what it has parsed, in which every line ends in a line feed. */
  private static String resource(String name) throws IOException {
    try (InputStream in = Objects.requireNonNull(Page.class.getResourceAsStream(name), name)) {
      return new String(in.readAllBytes(), StandardCharsets.UTF_8).replace("\r\n", "\n");
    }
  }

  private static String hash(String text) {
    byte[] digest = Sha256.newDigest().digest(text.getBytes(StandardCharsets.UTF_8));
    return "'sha256-" + Base64.getEncoder().encodeToString(digest) + "'";
  }
}
