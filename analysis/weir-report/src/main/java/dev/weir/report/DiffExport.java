package dev.weir.report;

import dev.weir.base.json.JsonWriter;
import dev.weir.diff.Verdict;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.message.UnreadMessages;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Assessment.Suspect;
import dev.weir.diff.result.Assessment.TensorError;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Divergence;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.report.diff.AssessmentMessages;
import dev.weir.report.diff.ErrorIndex;
import dev.weir.report.diff.TensorTable;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.FindingsJson;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Writes a comparison as JSON or CSV. {@code docs/guides/comparing-runs.md} lists the fields. A
 * field with no value is null.
 */
public final class DiffExport {
  private DiffExport() {}

  /** One line of JSON, with the findings that touch the first divergence. */
  public static void json(Comparison comparison, List<CheckedTrace> related, PrintStream out) {
    Divergence first = comparison.first();
    Assessment assessment = comparison.assessment();
    var errors = new ErrorIndex(comparison);
    JsonWriter.write(
        new JsonWriter.Members()
            .put("verdict", comparison.verdict().toString())
            .put("compared", comparison.compared())
            .put("assessment", of(assessment, each -> each.conclusion().toString()))
            .put("summary", of(assessment, Assessment::summary))
            .put("suspect", assessment == null ? null : suspectOf(assessment, errors))
            .put("advice", assessment == null ? null : assessment.advice())
            .put("setup", comparison.setup().stream().map(DiffExport::fieldsOf).toList())
            .put("first", first == null ? null : fieldsOf(first, errors))
            .put(
                "findings",
                related.stream()
                    .flatMap(
                        trace ->
                            trace.verdict().findings().stream()
                                .map(
                                    finding ->
                                        FindingsJson.fieldsOf(finding, trace)
                                            .put("file", trace.file())))
                    .toList())
            .put(
                "tensors",
                comparison.tensors().stream().map(each -> fieldsOf(each, errors)).toList())
            .put(
                "other_pairs",
                TensorTable.otherPairs(comparison).stream()
                    .map(each -> fieldsOf(each, errors))
                    .toList())
            .put("passed_over", comparison.unread().stream().map(DiffExport::fieldsOf).toList())
            .put("warnings", comparison.warnings())
            .put(
                "notes",
                Stream.concat(
                        comparison.notes().stream(),
                        UnreadMessages.notes(comparison.unread(), false).stream())
                    .toList()),
        out);
  }

  /** A header, a row for each tensor, and one for each thing that may hide a difference. */
  public static void csv(Comparison comparison, PrintStream out) {
    var errors = new ErrorIndex(comparison);
    List<String> header = List.copyOf(fieldsOf(comparison.tensors().getFirst(), errors).keySet());
    Csv.row(out, header);
    comparison
        .tensors()
        .forEach(
            each -> Csv.row(out, new ArrayList<@Nullable Object>(fieldsOf(each, errors).values())));
    for (UnreadInput unread : comparison.unverified()) {
      Map<String, @Nullable Object> fields = fieldsOf(unread);
      fields.put("verdict", Verdict.INCONCLUSIVE.toString());
      var cells = new ArrayList<@Nullable Object>();
      header.forEach(column -> cells.add(fields.get(column)));
      Csv.row(out, cells);
    }
  }

  static Map<String, @Nullable Object> fieldsOf(UnreadInput input) {
    var fields = new LinkedHashMap<String, @Nullable Object>();
    fields.put("name", input.name());
    fields.put("step", input.position().step());
    fields.put("rank", input.position().rank());
    fields.put("file", input.file().toString());
    fields.put("reason", UnreadMessages.reason(input));
    fields.put("could_hold_tensors", input.couldHoldTensors());
    fields.put("bytes", of(input.bytes(), Object::toString));
    return fields;
  }

  private static @Nullable Map<String, @Nullable Object> suspectOf(
      Assessment assessment, ErrorIndex errors) {
    Suspect suspect = assessment.suspect();
    if (suspect == null) {
      return null;
    }
    Difference difference = suspect.difference();
    TensorError error = errors.of(difference);
    var fields = new LinkedHashMap<String, @Nullable Object>();
    fields.put("name", difference.name());
    fields.put("step", difference.position().step());
    fields.put("rank", difference.position().rank());
    fields.put("site", suspect.site());
    fields.put("explanation", AssessmentMessages.fullExplanation(assessment, suspect));
    fields.put("module", suspect.module());
    fields.put("operator", suspect.operator());
    fields.put("phase", lowerCase(suspect.phase()));
    fields.put("actual_name", of(difference.actual(), TensorEntry::name));
    fields.put("error", of(error, TensorError::error));
    fields.put("explained_error", of(error, TensorError::explained));
    return fields;
  }

  private static Map<String, @Nullable Object> fieldsOf(SetupDifference setting) {
    var fields = new LinkedHashMap<String, @Nullable Object>();
    fields.put("kind", lowerCase(setting.kind()));
    fields.put("effect", lowerCase(setting.effect()));
    fields.put("step", setting.step());
    fields.put("rank", setting.rank());
    fields.put("owner", setting.owner());
    fields.put("name", setting.name());
    fields.put("expected", setting.expected());
    fields.put("actual", setting.actual());
    return fields;
  }

  private static Map<String, @Nullable Object> fieldsOf(Difference difference, ErrorIndex errors) {
    TensorError error = errors.of(difference);
    Map<String, @Nullable Object> fields = fieldsOf(difference);
    fields.put("module", error == null ? null : error.module());
    fields.put("phase", of(error, each -> lowerCase(each.phase())));
    fields.put("error", of(error, TensorError::error));
    fields.put("explained_error", of(error, TensorError::explained));
    fields.put(
        "inferred",
        difference.inferences().isEmpty()
            ? null
            : difference.inferences().stream().sorted().map(Object::toString).toList());
    return fields;
  }

  private static Map<String, @Nullable Object> fieldsOf(Divergence first, ErrorIndex errors) {
    Map<String, @Nullable Object> fields = fieldsOf(first.difference(), errors);
    Provenance provenance = first.difference().provenanceEntry().provenance();
    fields.put("site", provenance.site());
    fields.put("buffer", provenance.buffer());
    fields.put("stream", provenance.stream());
    fields.put("trace_line", provenance.traceLine() == 0 ? null : provenance.traceLine());
    fields.put(
        "producer",
        provenance.producer() == null ? null : IndexEntry.toJson(provenance.producer()));
    fields.put("inputs_agreed", first.inputsAgreed());
    fields.put("explanation", DiffMessages.cause(first).orElse(null));
    return fields;
  }

  static Map<String, @Nullable Object> fieldsOf(Difference difference) {
    Difference.ErrorMetrics figures = difference.outcome().metrics();
    Difference.WorstElement worst = figures == null ? null : figures.worst();
    Difference.AccuracyShares shares = figures == null ? null : figures.shares();
    var fields = new LinkedHashMap<String, @Nullable Object>();
    fields.put("name", difference.name());
    fields.put("step", difference.position().step());
    fields.put("rank", difference.position().rank());
    fields.put("verdict", difference.verdict().toString());
    fields.put("mismatched", of(figures, Difference.ErrorMetrics::mismatched));
    fields.put("elements", of(figures, Difference.ErrorMetrics::elements));
    fields.put("max_abs", of(figures, Difference.ErrorMetrics::maxAbs));
    fields.put("max_rel", of(figures, Difference.ErrorMetrics::maxRel));
    fields.put("cosine", of(figures, Difference.ErrorMetrics::cosine));
    fields.put("rel_l2", of(figures, Difference.ErrorMetrics::relativeL2));
    fields.put("index", of(worst, Difference.WorstElement::index));
    fields.put("key", worst == null ? null : worst.key());
    fields.put("expected", of(worst, Difference.WorstElement::expected));
    fields.put("actual", of(worst, Difference.WorstElement::actual));
    fields.put("rtol", of(figures, Difference.ErrorMetrics::rtol));
    fields.put("atol", of(figures, Difference.ErrorMetrics::atol));
    fields.put("passing_atol", figures == null ? null : figures.passingAtol());
    fields.put("within_0_1_percent", of(shares, Difference.AccuracyShares::withinTenth));
    fields.put("within_0_5_percent", of(shares, Difference.AccuracyShares::withinHalf));
    fields.put("reason", difference.outcome().reason());
    fields.put("dtype", of(difference.expected(), entry -> entry.numeric().typeName()));
    fields.put("shape", of(difference.expected(), entry -> entry.numeric().shape()));
    fields.put("actual_name", of(difference.actual(), TensorEntry::name));
    fields.put("actual_dtype", of(difference.actual(), entry -> entry.numeric().typeName()));
    fields.put("actual_shape", of(difference.actual(), entry -> entry.numeric().shape()));
    return fields;
  }

  private static String lowerCase(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }

  static <T> @Nullable Object of(@Nullable T whole, Function<T, Object> part) {
    return whole == null ? null : part.apply(whole);
  }
}
