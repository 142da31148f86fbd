package dev.weir.diff.assess;

import dev.weir.diff.Verdict;
import dev.weir.diff.explain.Causes;
import dev.weir.diff.join.StepSplit;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Assessment.Conclusion;
import dev.weir.diff.result.Assessment.Suspect;
import dev.weir.diff.result.Assessment.TensorError;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.DataType;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Decides whether round-off explains the differences between two runs.
 *
 * @param commonOnly whether a tensor that only one run has is set aside
 * @param hasNoiseRun whether a second good run has widened the pairs' tolerances
 * @param splits how the steps were divided whose pieces have been joined
 * @param clippedSteps those whose gradients are compared after clipping
 */
public record Assessor(
    boolean commonOnly,
    boolean hasNoiseRun,
    List<StepSplit> splits,
    Set<Integer> clippedSteps,
    OrderedExecutor executor) {
  /** Assesses the aligned tensors of two sets, of which only the selected tensors are given. */
  public Assessment assess(
      TensorSet expected,
      TensorSet actual,
      List<Difference> aligned,
      List<SetupDifference> setup,
      List<UnreadInput> unread)
      throws IOException {
    var settings = new RunSettings(expected.setup(), actual.setup(), setup, splits);
    var meter = new ErrorMeter(settings);
    // These two serve both graphs, and remember what they have judged.
    var storedValues = new StoredValueRule(meter);
    var updates = new UpdateRule(meter);
    var modules = new DataflowGraph(aligned, false);
    measureInParallel(modules, meter, storedValues);
    new GraphJudge(meter, settings, storedValues, updates, expected.firstStep(), hasNoiseRun)
        .judgeAll(modules);
    Objection jump = new JumpFinder(modules).find();

    DataflowGraph all = modules;
    if (modules.nodes().stream().anyMatch(node -> node.role == TensorRole.OPERATOR)) {
      all = new DataflowGraph(aligned, true);
      new GraphJudge(meter, settings, storedValues, updates, expected.firstStep(), hasNoiseRun)
          .judgeAll(all);
      jump = new OperatorFinder(all).revise(jump);
    }

    TensorNode first = jump == null ? null : jump.node();
    if (jump != null
        && first != null
        && first.step() != null
        && clippedSteps.contains(first.step())) {
      jump = new ClippingBlame(modules, meter).trace(jump);
    }
    List<TensorError> errors = errorsOf(modules, all);
    Objection objection = gravestObjection(jump, modules, settings, unread);
    if (objection == null) {
      return agreement(all, errors, settings);
    }
    TensorNode node = objection.node();
    Suspect suspect =
        node == null
            ? null
            : suspectOf(
                objection,
                node,
                SplitBlame.of(node, modules, meter, settings),
                all,
                aligned,
                setup);
    return new Assessment(
        objection.conclusion(), objection.summary(), suspect, objection.advice(), errors);
  }

  private @Nullable Objection gravestObjection(
      @Nullable Objection jump,
      DataflowGraph modules,
      RunSettings settings,
      List<UnreadInput> unread) {
    var objections = new ArrayList<>(new Coverage(modules).objections(unread, commonOnly));
    if (jump != null) {
      objections.addFirst(jump);
    }
    objections.addAll(BatchMismatch.find(modules, settings));
    PassMismatch mismatch = PassMismatch.find(modules, settings);
    if (mismatch != null) {
      objections.removeIf(mismatch::voids);
      objections.addFirst(mismatch.objection());
    }
    Objection gravest = objections.stream().min(Objection.GRAVEST_FIRST).orElse(null);
    return gravest == null ? null : new JumpFinder(modules).traceMissingGradient(gravest);
  }

  /**
   * The rules take the tensors in order, and find most of them measured already. A tensor of a file
   * depends on no other, so it is judged here too.
   */
  private void measureInParallel(
      DataflowGraph graph, ErrorMeter meter, StoredValueRule storedValues) throws IOException {
    List<TensorNode> differing =
        graph.nodes().stream()
            .filter(
                node ->
                    node.role != TensorRole.STATE && node.isComparable() && !meter.isEqual(node))
            .filter(node -> node.quantization() == null)
            .toList();
    var _ =
        executor.map(
            differing.size(),
            index -> {
              TensorNode node = differing.get(index);
              return node.step() == null ? storedValues.judge(node) : meter.profile(node);
            });
  }

  private Assessment agreement(
      DataflowGraph graph, List<TensorError> errors, RunSettings settings) {
    List<TensorNode> counted =
        graph.nodes().stream()
            .filter(node -> node.role != TensorRole.STATE)
            .filter(node -> node.difference.isPaired() || !commonOnly)
            .toList();
    boolean byName =
        commonOnly
            || counted.stream()
                .allMatch(
                    node ->
                        node.role == TensorRole.OPERATOR
                            || node.step() == null
                            || node.difference.inferences().isEmpty());
    if (byName
        && counted.stream().allMatch(node -> node.difference.verdict() == Verdict.IDENTICAL)) {
      return new Assessment(Conclusion.IDENTICAL, "every tensor is equal", null, null, errors);
    }
    RoundingFormat format =
        counted.stream()
            .map(
                node ->
                    node.derivation()
                        .format()
                        .coarser(node.format())
                        .coarser(settings.reductionFormat(node)))
            .reduce(RoundingFormat.EXACT, RoundingFormat::coarser);
    double[] levels =
        counted.stream()
            .filter(node -> !node.isIntegral())
            .mapToDouble(TensorNode::error)
            .filter(error -> error > 0)
            .sorted()
            .toArray();
    boolean hasPowersOfTwo =
        counted.stream().anyMatch(node -> node.needsEqualCodes() && node.error() > 0);
    String summary =
        levels.length == 0
            ? "the tensors that correspond have no error"
            : "the relative error is typically %s, and nowhere more than %s explains"
                .formatted(
                    Judgement.figure(levels[levels.length / 2]),
                    Objects.requireNonNullElse(
                        QuantizedValueRule.namesIn(counted),
                        hasPowersOfTwo ? DataType.FLOAT8_E8M0FNU : format));
    return new Assessment(Conclusion.ROUND_OFF, summary, null, null, errors);
  }

  private static Suspect suspectOf(
      Objection objection,
      TensorNode node,
      @Nullable SplitBlame ofSplit,
      DataflowGraph all,
      List<Difference> aligned,
      List<SetupDifference> setup)
      throws IOException {
    boolean inLoss = ofSplit != null && ofSplit.loss() != null;
    OperatorFinder.Culprit culprit =
        node.difference.isPaired() && !inLoss ? new OperatorFinder(all).culpritOf(node) : null;
    Attribution blame =
        culprit == null
            ? Attribution.of(node)
            : new Attribution(culprit.module(), culprit.operator().site());
    if (ofSplit != null && ofSplit.loss() != null) {
      blame = ofSplit.loss();
    }
    String module = blame.module();
    var sentences =
        new ArrayList<>(
            inLoss ? List.of() : Causes.of(node.difference, module, node.phase, aligned, setup));
    if (ofSplit != null) {
      sentences.addFirst(ofSplit.cause());
    }
    sentences.add(culprit == null ? "" : culprit.difference());
    sentences.add(objection.explanation());
    sentences.removeIf(String::isEmpty);
    if (sentences.isEmpty()) {
      sentences.add(objection.summary());
    }
    return new Suspect(
        node.difference,
        culprit == null ? node.phase : culprit.result().phase,
        module,
        culprit == null ? null : culprit.operator().name(),
        blame.site(),
        String.join("; ", sentences));
  }

  private static List<TensorError> errorsOf(DataflowGraph modules, DataflowGraph all) {
    var errors = new ArrayList<TensorError>();
    for (TensorNode node : all.nodes()) {
      Judgement judgement =
          (node.role == TensorRole.OPERATOR ? node : modules.nodes().get(node.index)).judgement;
      if (judgement != null) {
        errors.add(
            new TensorError(
                node.difference, node.phase, node.module, judgement.error(), judgement.limit()));
      }
    }
    return errors;
  }
}
