package dev.weir.diff.align;

import dev.weir.diff.align.CallAligner.CallPair;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.OperatorPhase;
import dev.weir.dump.format.TensorRole;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Sorts one step's operators by the paired module call and the phase in which they ran. The
 * operators of a module that only one run has count as its parent's: a port may call {@code F.gelu}
 * where the original has an {@code nn.GELU}.
 */
final class OperatorGroups {
  /** The results of the operators that one piece of code ran, in each run. */
  record Group(List<TensorEntry> expected, List<TensorEntry> actual, @Nullable CallPair call) {
    /** A link between two of the results, which is no more certain than the pair of calls. */
    Link link(TensorEntry one, TensorEntry other) {
      Link link = Link.of(one, other);
      return call == null ? link : link.with(call.inferences()).tentativeIf(call.tentative());
    }
  }

  /** The call is null where the dump does not show one. */
  private record Key(boolean inModule, @Nullable CallPair call, @Nullable OperatorPhase phase) {}

  private final Map<Key, Group> groups = new LinkedHashMap<>();

  private OperatorGroups() {}

  /** The groups in which both runs have operators, in the order in which they start. */
  static List<Group> of(StepPair step, List<CallPair> calls) {
    var sorted = new OperatorGroups();
    sorted.add(step.expected, calls, CallPair::expected, Group::expected);
    sorted.add(step.actual, calls, CallPair::actual, Group::actual);
    return sorted.groups.values().stream()
        .filter(group -> !group.expected.isEmpty() && !group.actual.isEmpty())
        .toList();
  }

  private void add(
      StepTensors tensors,
      List<CallPair> calls,
      Function<CallPair, ModuleCall> ownCall,
      Function<Group, List<TensorEntry>> ownResults) {
    var pairs = new HashMap<ModuleCall, CallPair>();
    var pairedModules = new HashSet<>(Set.of(""));
    for (CallPair pair : calls) {
      pairs.put(ownCall.apply(pair), pair);
      pairedModules.add(ownCall.apply(pair).module);
    }
    var inBackward = new HashMap<String, ModuleCall>();
    for (TensorEntry entry : tensors.entries) {
      ModuleCall reached = tensors.callOf(entry);
      if (reached != null && entry.provenance().role() == TensorRole.OUTPUT_GRADIENT) {
        inBackward.put(reached.module, reached);
      }
      if (!entry.provenance().isOperator()) {
        continue;
      }
      String module = entry.provenance().module();
      while (module != null && !pairedModules.contains(module)) {
        module = TensorNames.parentOf(module);
      }
      OperatorPhase phase = entry.provenance().phase();
      List<ModuleCall> candidates = module == null ? List.of() : tensors.callsOf(module);
      ModuleCall call =
          phase == OperatorPhase.BACKWARD && candidates.size() > 1
              ? inBackward.get(module)
              : callAround(entry, candidates);
      CallPair pair = pairs.get(call);
      if (call == null || pair != null) {

        Group group =
            groups.computeIfAbsent(
                new Key(module != null, pair, phase),
                _ -> new Group(new ArrayList<>(), new ArrayList<>(), pair));
        ownResults.apply(group).add(entry);
      }
    }
  }

  /** The first call that has not returned by then. One with no outputs lasts until the next. */
  private static @Nullable ModuleCall callAround(TensorEntry entry, List<ModuleCall> calls) {
    long order = entry.position().order();
    int low = 0;
    int high = calls.size() - 1;
    while (low < high) {
      int middle = (low + high) >>> 1;
      ModuleCall call = calls.get(middle);
      if ((call.outputs.isEmpty() ? calls.get(middle + 1).start : call.end) < order) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return calls.isEmpty() ? null : calls.get(low);
  }
}
