package dev.weir.diff.align;

import dev.weir.diff.align.CallAligner.CallPair;
import dev.weir.diff.align.OperatorGroups.Group;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Turns the pairs by name into the pairs that correspond. For each process it maps the modules,
 * then their weights and their calls, then narrows the passes that use a KV cache, and last aligns
 * the operators within each call.
 *
 * @param alignment holds the pairs by name at first, and is changed in place
 */
public record Aligner(List<StepPair> steps, Alignment alignment, TensorDistance distance) {
  /** Adds the links that can be inferred, and removes those by name that contradict them. */
  public void infer() throws IOException {
    var byDumper = new LinkedHashMap<StepPair.Dumper, List<StepPair>>();
    for (StepPair step : steps) {
      byDumper.computeIfAbsent(step.dumper, _ -> new ArrayList<>()).add(step);
    }
    for (List<StepPair> own : byDumper.values()) {
      infer(own);
    }
  }

  /** Removes the tentative links that the values refute. All links must have been compared. */
  public void withdrawRefuted() throws IOException {
    for (StepPair step : steps) {
      new TentativeLinks(step, alignment, distance).withdrawRefuted();
    }
  }

  private void infer(List<StepPair> own) throws IOException {
    var mapping = new ModuleMapping();
    var calls = new HashMap<StepPair, List<CallPair>>();
    for (StepPair step : own) {
      new ModuleMatcher(step, alignment, mapping, distance).match();
      new WeightAligner(step, alignment, mapping, distance).align();
      List<CallPair> pairs = new CallAligner(step, alignment, mapping, distance).pairCalls();
      new SlotAligner(step, alignment, distance).align(pairs);
      calls.put(step, pairs);
    }
    for (Map.Entry<StepPair, CacheDetector.Windows> each :
        new CacheDetector(alignment, distance).detect(own).entrySet()) {
      StepPair step = each.getKey();
      new CacheAligner(alignment, distance).align(step, each.getValue());
      if (step.expected.has(TensorRole.OPERATOR) && step.actual.has(TensorRole.OPERATOR)) {
        alignOperators(step, calls.getOrDefault(step, List.of()), each.getValue());
      }
    }
  }

  private void alignOperators(StepPair step, List<CallPair> calls, CacheDetector.Windows windows) {
    var links = new OperatorLinks(step, alignment, windows);
    List<Group> groups = OperatorGroups.of(step, calls);
    groups.forEach(group -> new OperatorAligner(links, group).align());
    new ProducerAligner(links, groups).align(step);
  }
}
