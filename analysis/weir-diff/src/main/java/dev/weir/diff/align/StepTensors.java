package dev.weir.diff.align;

import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.Provenance.Producer;
import dev.weir.dump.format.TensorRole;
import dev.weir.dump.format.UniqueNames;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The tensors of one step of one run, arranged by module and by call. */
final class StepTensors {
  /** In execution order. */
  final List<TensorEntry> entries;

  /** The parameters and buffers, or all the tensors of a checkpoint. */
  final List<TensorEntry> weights = new ArrayList<>();

  /** The paths of the modules that have a call or a weight, and of all their ancestors. */
  final Set<String> modules = new LinkedHashSet<>();

  private final Map<String, TensorEntry> byName = new HashMap<>();
  private final Map<String, List<TensorEntry>> weightsByModule = new HashMap<>();
  private final Map<String, List<ModuleCall>> callsByModule = new HashMap<>();
  private final IdentityHashMap<TensorEntry, ModuleCall> callByTensor = new IdentityHashMap<>();
  private final IdentityHashMap<TensorEntry, Map<String, TensorEntry>> derived =
      new IdentityHashMap<>();
  private @Nullable Dataflow dataflow;

  StepTensors(List<TensorEntry> entries) {
    this.entries = entries;
    for (TensorEntry entry : entries) {
      byName.put(entry.name(), entry);
      switch (entry.provenance().role()) {
        case PARAMETER, BUFFER -> addWeight(entry);
        case INPUT, OUTPUT -> addToCall(entry);
        case OUTPUT_GRADIENT, GRADIENT, UPDATED, STATE -> addDerived(entry);
        case LOSS, OPERATOR -> {}
        case null -> {
          if (entry.position().step() == null) {
            addWeight(entry);
          }
        }
      }
    }
  }

  /** The last part of a path or of a weight's name. */
  static String leafOf(String path) {
    return path.substring(path.lastIndexOf('.') + 1);
  }

  /** The path of the module that a tensor belongs to. A checkpoint shows it only in the name. */
  static String moduleOf(TensorEntry entry) {
    String module = entry.provenance().module();
    return module == null ? TensorNames.parentOf(entry.name()) : module;
  }

  @Nullable TensorEntry named(String name) {
    return byName.get(name);
  }

  Dataflow dataflow() {
    if (dataflow == null) {
      dataflow = new Dataflow(this);
    }
    return dataflow;
  }

  boolean has(TensorRole role) {
    return entries.stream().anyMatch(entry -> entry.provenance().role() == role);
  }

  List<TensorEntry> weightsOf(String module) {
    return weightsByModule.getOrDefault(module, List.of());
  }

  List<ModuleCall> callsOf(String module) {
    return callsByModule.getOrDefault(module, List.of());
  }

  /** The call that an input, an output or an output's gradient belongs to. */
  @Nullable ModuleCall callOf(TensorEntry entry) {
    return callByTensor.get(entry);
  }

  /** A tensor's gradients, new value and state, by what their names add, such as {@code .grad}. */
  Map<String, TensorEntry> derivedFrom(TensorEntry base) {
    return derived.getOrDefault(base, Map.of());
  }

  @Nullable TensorEntry firstOutputOf(String module) {
    List<ModuleCall> calls = callsOf(module);
    return calls.isEmpty()
        ? null
        : calls.getFirst().outputs.values().stream().findFirst().orElse(null);
  }

  /** A module's class, from its output's producer, {@code fc (Linear)}; empty if unknown. */
  String classOf(String module) {
    TensorEntry output = firstOutputOf(module);
    Producer producer = output == null ? null : output.provenance().producer();
    String name = producer == null ? "" : producer.name();
    return name.endsWith(")") ? name.substring(name.lastIndexOf('(') + 1, name.length() - 1) : name;
  }

  private void addWeight(TensorEntry entry) {
    weights.add(entry);
    weightsByModule.computeIfAbsent(moduleOf(entry), _ -> new ArrayList<>()).add(entry);
    addModule(moduleOf(entry));
  }

  /** Counters do not number the calls, since an argument that some calls lack has its own. */
  private void addToCall(TensorEntry entry) {
    String module = Objects.requireNonNullElse(entry.provenance().module(), "");
    boolean input = entry.provenance().role() == TensorRole.INPUT;
    String name = UniqueNames.withoutSuffixes(entry.name());
    String slot = name.substring(module.isEmpty() ? 0 : slotStart(name, module));
    List<ModuleCall> calls = callsByModule.computeIfAbsent(module, _ -> new ArrayList<>());
    ModuleCall call = calls.isEmpty() ? null : calls.getLast();
    if (call == null
        || (input && !call.outputs.isEmpty())
        || (input ? call.inputs : call.outputs).containsKey(slot)) {
      call = new ModuleCall(module, calls.size(), entry.position().order());
      calls.add(call);
      addModule(module);
    }
    (input ? call.inputs : call.outputs).put(slot, entry);
    call.end = entry.position().order();
    callByTensor.put(entry, call);
  }

  private static int slotStart(String name, String module) {
    int start = name.indexOf(module + ".");
    return start < 0 ? 0 : start + module.length() + 1;
  }

  private void addDerived(TensorEntry entry) {
    String name = entry.name();
    for (String start = TensorNames.parentOf(name);
        !start.isEmpty();
        start = TensorNames.parentOf(start)) {
      TensorEntry base = byName.get(start);
      TensorRole role = base == null ? null : base.provenance().role();
      if (role == TensorRole.PARAMETER || role == TensorRole.BUFFER || role == TensorRole.OUTPUT) {
        derived
            .computeIfAbsent(base, _ -> new LinkedHashMap<>())
            .put(name.substring(start.length()), entry);
        if (role == TensorRole.OUTPUT) {
          callByTensor.put(entry, callByTensor.get(base));
        }
        return;
      }
    }
  }

  private void addModule(String module) {
    String path = module;
    while (modules.add(path)) {
      path = TensorNames.parentOf(path);
    }
  }
}
