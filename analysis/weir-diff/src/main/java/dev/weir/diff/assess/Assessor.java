package dev.weir.diff.assess;

import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.explain.Causes;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Assessment.Conclusion;
import dev.weir.diff.result.Assessment.Suspect;
import dev.weir.diff.result.Assessment.TensorError;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Decides whether round-off explains the differences between two runs. */
public record Assessor(CompareOptions options, OrderedExecutor executor, ReadProgress progress) {
  /** Assesses the aligned tensors of two sets, of which only the selected tensors are given. */
  public Assessment assess(
      TensorSet expected,
      TensorSet actual,
      List<Difference> aligned,
      List<SetupDifference> setup,
      List<UnreadInput> unread)
      throws IOException {
    var settings = new RunSettings(expected.setup(), actual.setup(), setup);
    var meter = new ErrorMeter(settings);
    var graph = new DataflowGraph(aligned, node -> node.role != TensorRole.OPERATOR);
    new GraphJudge(graph, meter, settings, expected.firstStep()).judgeAll();

    var objections = new ArrayList<Objection>();
    Objection jump = new JumpFinder(graph).find();
    if (jump != null) {
      objections.add(jump);
    }
    objections.addAll(new Coverage(graph).objections(unread, options.common()));
    Objection gravest = objections.stream().max(Comparator.comparing(Objection::conclusion)).orElse(null);
    List<TensorError> errors = errorsOf(graph);
    if (gravest == null) {
      return agreement(graph, errors);
    }
    return new Assessment(gravest.conclusion(), gravest.summary(), suspectOf(gravest, aligned, setup), gravest.advice(), errors);
  }

  private Assessment agreement(DataflowGraph graph, List<TensorError> errors) {
    boolean identical =
        graph.nodes().stream()
            .filter(node -> node.role != TensorRole.STATE)
            .allMatch(node -> node.difference.verdict() == Verdict.IDENTICAL);
    return new Assessment(identical ? Conclusion.IDENTICAL : Conclusion.ROUND_OFF, "no jump", null, null, errors);
  }

  private static @Nullable Suspect suspectOf(Objection objection, List<Difference> aligned, List<SetupDifference> setup)
      throws IOException {
    TensorNode node = objection.node();
    if (node == null) {
      return null;
    }
    String module = Blame.moduleOf(node);
    var sentences = new ArrayList<>(Causes.of(node.difference, module, node.phase, aligned, setup));
    if (!objection.explanation().isEmpty()) {
      sentences.add(objection.explanation());
    }
    return new Suspect(node.difference, node.phase, module, null, Blame.siteOf(node), String.join("; ", sentences));
  }

  private static List<TensorError> errorsOf(DataflowGraph graph) {
    var errors = new ArrayList<TensorError>();
    for (TensorNode node : graph.nodes()) {
      Judgement judgement = node.judgement;
      if (judgement != null) {
        errors.add(new TensorError(node.difference, node.phase, node.module, judgement.error(), judgement.limit()));
      }
    }
    return errors;
  }
}
