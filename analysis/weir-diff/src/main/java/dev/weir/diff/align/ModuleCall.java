package dev.weir.diff.align;

import dev.weir.diff.set.TensorEntry;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * One call of a module. Its tensors are keyed by slot: their names without the module's path or a
 * counter, such as {@code input.mask}.
 */
final class ModuleCall {
  final String module;

  /** Its index among the module's calls in the step. */
  final int number;

  final Map<String, TensorEntry> inputs = new LinkedHashMap<>();
  final Map<String, TensorEntry> outputs = new LinkedHashMap<>();

  /** The positions in the step of its first and its last tensor. */
  final long start;

  long end;

  ModuleCall(String module, int number, long start) {
    this.module = module;
    this.number = number;
    this.start = start;
    end = start;
  }

  /** Its inputs, and then its outputs. */
  List<TensorEntry> tensors() {
    var tensors = new ArrayList<>(inputs.values());
    tensors.addAll(outputs.values());
    return tensors;
  }
}
