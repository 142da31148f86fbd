package dev.weir.report;

import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.RunComparer;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Assessment.Conclusion;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.result.Assessment.Suspect;
import dev.weir.diff.result.Assessment.TensorError;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.format.Provenance;
import dev.weir.report.page.Page;
import dev.weir.results.load.ComparedRuns;
import dev.weir.results.load.ReportInput;
import dev.weir.results.run.SourceRoots;
import dev.weir.tensor.Tensor;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/**
 * Builds a comparison whose assessment is given, so that a test of a report is not one of the rule.
 */
public final class SampleComparison {
  private static final double EXPLAINED = 0.01;

  private final TensorSet.Builder expected = new TensorSet.Builder(Path.of("good"));
  private final TensorSet.Builder actual = new TensorSet.Builder(Path.of("bad"));
  private final List<SetupDifference> setup = new ArrayList<>();
  private int order;
  private int step = 1;

  /** Adds a pair with a relative error. Its module is its name without the last part. */
  public SampleComparison pair(String name, double error) {
    order++;
    expected.add(entry(name, order));
    actual.add(entry(name, order * (1 + error)));
    return this;
  }

  /** Adds the last pair's values again, under another name. */
  public SampleComparison alias(String name, double error) {
    expected.add(entry(name, order));
    actual.add(entry(name, order * (1 + error)));
    return this;
  }

  public SampleComparison missing(String name) {
    expected.add(entry(name, ++order));
    return this;
  }

  public SampleComparison nextStep() {
    step++;
    return this;
  }

  public SampleComparison differing(SetupDifference difference) {
    setup.add(difference);
    return this;
  }

  /** The comparison, with the first tensor of a name as its suspect, unless that is null. */
  public Comparison assessed(Conclusion conclusion, String suspectName) throws IOException {
    Comparison plain =
        new RunComparer(CompareOptions.STANDARD, 1, new ReadProgress())
            .compareWithoutAssessment(expected.build(), actual.build());
    List<TensorError> errors =
        plain.tensors().stream().filter(Difference::isPaired).map(SampleComparison::error).toList();
    Suspect suspect =
        errors.stream()
            .filter(each -> each.difference().name().equals(suspectName))
            .findFirst()
            .map(
                each ->
                    new Suspect(
                        each.difference(),
                        each.phase(),
                        each.module(),
                        null,
                        List.of("train.py:8", "/env/site-packages/lib/model.py:90"),
                        "its error jumps"))
            .orElse(null);
    String advice = conclusion.isHarmless() ? null : "dump the operators";
    return new Comparison(
        plain.tensors(),
        plain.first(),
        plain.unread(),
        plain.warnings(),
        List.of(),
        plain.tensors(),
        setup,
        new Assessment(conclusion, "the summary", suspect, advice, errors));
  }

  /** The text of {@code weir diff}, with the exit codes that it would have. */
  public static List<String> text(Comparison comparison, boolean allowRoundOff, boolean all)
      throws IOException {
    var exit =
        new DiffText.ExitChoice(
            comparison.verdict().agrees() ? 0 : 1,
            comparison.assessment().conclusion().isHarmless() ? 0 : 1,
            allowRoundOff);
    var text =
        new DiffText(new Terminal(false), new SourceLocator(SourceRoots.workingDirectory()), all);
    return Rendered.print(out -> text.print(comparison, List.of(), exit, out)).lines().toList();
  }

  public static String page(Comparison comparison) throws IOException {
    var runs = new ComparedRuns(Path.of("good"), Path.of("bad"), comparison);
    return Rendered.capture(
        new Page(new ReportInput(List.of(), runs, List.of()), List.of())::write);
  }

  private TensorEntry entry(String name, double value) {
    return new TensorEntry(
        name,
        new TensorEntry.RunPosition(step, 0, order),
        new TensorEntry.Elements((StoredTensor) Tensor.of(new float[] {(float) value}), null),
        Provenance.NONE);
  }

  private static TensorError error(Difference difference) {
    String name = difference.name();
    Phase phase =
        name.endsWith("grad")
            ? Phase.BACKWARD
            : name.endsWith("updated") ? Phase.UPDATE : Phase.FORWARD;
    return new TensorError(
        difference,
        phase,
        name.substring(0, Math.max(0, name.lastIndexOf('.'))),
        difference.outcome().metrics().relativeL2(),
        EXPLAINED);
  }
}
