package dev.weir.report.diff;

import dev.weir.diff.result.Assessment.Phase;
import dev.weir.report.diff.AssessedTensor.Standing;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A module with its tensors and its submodules, and the worst error in each phase beneath it. */
public final class ModuleTree {
  /** The rest of a deeper path is one name, which bounds the recursion over a tree. */
  private static final int MAX_DEPTH = 16;

  private static final Comparator<AssessedTensor> BY_ERROR =
      Comparator.comparingDouble(AssessedTensor::severity);

  private final String name;
  private final Map<String, ModuleTree> children = new LinkedHashMap<>();
  private final List<AssessedTensor> tensors = new ArrayList<>();
  private final Map<Phase, AssessedTensor> worst = new EnumMap<>(Phase.class);
  private final Map<Phase, Standing> standings = new EnumMap<>(Phase.class);
  private int size;

  /** Parameters are dumped before any call, and so do not show the order of the modules. */
  private long firstCall = Long.MAX_VALUE;

  private ModuleTree(String name) {
    this.name = name;
  }

  /**
   * The trees of some tensors: the model's, and one for the tensors outside it. If no tensor has a
   * module, as in a checkpoint, their names give the paths.
   */
  public static List<ModuleTree> of(List<AssessedTensor> tensors) {
    boolean byName = tensors.stream().allMatch(each -> each.module() == null);
    var model = new ModuleTree(byName ? "all tensors" : "the model");
    var outside = new ModuleTree("outside any module");
    for (AssessedTensor tensor : tensors) {
      String module = tensor.module();
      if (byName) {
        List<String> path = split(tensor.difference().name());
        model.add(path.subList(0, Math.max(0, path.size() - 1)), tensor);
      } else if (module == null) {
        outside.add(List.of(), tensor);
      } else {
        model.add(split(module), tensor);
      }
    }
    return outside.size == 0 ? List.of(model) : List.of(model, outside);
  }

  /** Its own tensors as a tree with no submodules, under another name. */
  public ModuleTree ownPart(String title) {
    var part = new ModuleTree(title);
    tensors.forEach(tensor -> part.add(List.of(), tensor));
    return part;
  }

  /** The phase under which a tensor is listed. */
  public static Phase column(AssessedTensor tensor) {
    Phase phase = tensor.phase();
    return phase == null ? Phase.FORWARD : phase;
  }

  static List<String> split(String path) {
    return path.isEmpty() ? List.of() : List.of(path.split("[./]", MAX_DEPTH));
  }

  private void add(List<String> path, AssessedTensor tensor) {
    size++;
    if (tensor.phase() != Phase.PARAMETERS) {
      firstCall = Math.min(firstCall, tensor.difference().position().order());
    }
    worst.merge(column(tensor), tensor, (a, b) -> BY_ERROR.compare(a, b) < 0 ? b : a);
    standings.merge(column(tensor), tensor.standing(), (a, b) -> a.compareTo(b) < 0 ? b : a);
    if (path.isEmpty()) {
      tensors.add(tensor);
    } else {
      children
          .computeIfAbsent(path.getFirst(), ModuleTree::new)
          .add(path.subList(1, path.size()), tensor);
    }
  }

  /** Its name within its parent. */
  public String name() {
    return name;
  }

  /** Its submodules, in the order of their first calls. */
  public List<ModuleTree> children() {
    return children.values().stream()
        .sorted(Comparator.comparingLong(each -> each.firstCall))
        .toList();
  }

  /** The modules on the way down to a submodule, and that one, as far as the tree has them. */
  public List<ModuleTree> pathTo(String submodule) {
    var path = new ArrayList<ModuleTree>();
    ModuleTree module = this;
    for (String part : split(submodule)) {
      module = module.children.get(part);
      if (module == null) {
        break;
      }
      path.add(module);
    }
    return path;
  }

  /** Its own tensors and operators, in execution order. */
  public List<AssessedTensor> tensors() {
    return tensors;
  }

  /** The number of tensors beneath it. */
  public int size() {
    return size;
  }

  /** The tensor beneath it that has the largest error in a phase. */
  public @Nullable AssessedTensor worst(Phase phase) {
    return worst.get(phase);
  }

  /** The highest standing beneath it in a phase. */
  public Standing standing(Phase phase) {
    return standings.getOrDefault(phase, Standing.EXPLAINED);
  }

  /** The highest standing beneath it. */
  public Standing standing() {
    return standings.values().stream().max(Comparator.naturalOrder()).orElse(Standing.EXPLAINED);
  }

  /** The largest error beneath it. */
  public double severity() {
    return worst.values().stream().mapToDouble(AssessedTensor::severity).max().orElse(0);
  }
}
