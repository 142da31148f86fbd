package dev.weir.runtime;

import dev.weir.runtime.spi.Node;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** A finished capture's steps, less those that a replay has no need of. Immutable. */
final class Script {
  /** A buffer that must be open for a replay, and the first step that uses it. */
  record Need(Use use, String command, Step step) {}

  final List<Step> steps = new ArrayList<>();
  final List<Need> needs;

  /** The steps as a driver takes them; complete only if {@link #isForDriver}. */
  final List<Node> nodes = new ArrayList<>();

  /** For each node, its step. */
  final List<Step> stepOfNode = new ArrayList<>();

  private boolean hostCode;

  Script(List<Step> captured) {
    var awaited = new BitSet();
    Set<Allocation> temporary = new HashSet<>();
    for (Step step : captured) {
      if (step.action() instanceof Step.Wait(int mark)) {
        awaited.set(mark);
      } else if (step.action() instanceof Step.Free free) {
        temporary.add(free.allocation());
      }
    }
    Map<Allocation, Need> needed = new LinkedHashMap<>();
    int[] stepIndex = new int[captured.size()];
    int[] nodeIndex = new int[captured.size()];
    for (int i = 0; i < captured.size(); i++) {
      Step step = captured.get(i);
      stepIndex[i] = steps.size();
      nodeIndex[i] = nodes.size();
      switch (step.action()) {
        case Step.Mark _ -> {
          if (awaited.get(i)) {
            add(step, new Node.Mark(step.branch()));
          }
        }
        case Step.Wait(int mark) ->
            add(
                new Step(step.branch(), step.site(), new Step.Wait(stepIndex[mark])),
                new Node.Wait(step.branch(), nodeIndex[mark]));
        case Step.Run(Job job) -> {
          job.uses()
              .forEach(
                  use ->
                      needed.putIfAbsent(use.buffer().allocation, new Need(use, job.name(), step)));
          if (job instanceof Job.OnDevice onDevice) {
            add(step, new Node.Run(step.branch(), onDevice.command()));
          } else {
            hostCode = true;
            steps.add(step);
          }
        }
        case Step.Dump(Dumps.Request request) -> {
          request
              .uses()
              .forEach(
                  use -> needed.putIfAbsent(use.buffer().allocation, new Need(use, "dump", step)));
          steps.add(step);
        }
        case Step.Allocate(Allocation allocation, boolean secondHand)
            when !temporary.contains(allocation) ->
            keepIf(secondHand, new Step(step.branch(), step.site(), new Step.TakeOver(allocation)));
        case Step.RecordStream record -> keepIf(temporary.contains(record.allocation()), step);
        case Step.Allocate _, Step.TakeOver _, Step.Free _ -> steps.add(step);
      }
    }
    needed.keySet().removeAll(temporary);
    needs = List.copyOf(needed.values());
  }

  /** Callbacks and library calls need the host at each replay, so no driver is offered those. */
  boolean isForDriver() {
    return !hostCode && !nodes.isEmpty();
  }

  private void add(Step step, Node node) {
    steps.add(step);
    nodes.add(node);
    stepOfNode.add(step);
  }

  private void keepIf(boolean kept, Step step) {
    if (kept) {
      steps.add(step);
    }
  }
}
