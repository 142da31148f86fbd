package dev.weir.diff.logical;

import dev.weir.diff.join.ModelTensors;
import dev.weir.diff.logical.Stages.Stage;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.TensorRole;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The names that the whole model gives to the tensors of a run's stages. A module that has no
 * counterpart there keeps a qualified path, such as {@code stage[1].layers}.
 *
 * @param modules the whole model's paths, by qualified path
 * @param tied the name of each weight that the whole model has under another name only
 */
record StageNames(StagedRun staged, Map<String, String> modules, Map<String, String> tied)
    implements RunRenamer.Names {
  private static final String SHAPE_INFERENCE = "stage[shapes].";
  private static final Pattern QUALIFIED = Pattern.compile("stage\\[[0-9]+]");

  /** The path of a stage's module, among those of all stages. */
  static String qualified(StagedRun staged, int stage, String path) {
    return staged.isPipeline() ? joined("stage[" + stage + "]", path) : path;
  }

  /** Why a renamed activation has no counterpart on one device, or null if it may have one. */
  static @Nullable String whyUnmatched(TensorEntry entry) {
    if (infersShapes(entry)) {
      return "the pipeline computed them only to learn their shapes";
    }
    return !ModelTensors.includes(entry) && QUALIFIED.matcher(entry.name()).lookingAt()
        ? "they belong to a pipeline's stage, and not to the whole model"
        : null;
  }

  static boolean infersShapes(TensorEntry renamed) {
    return renamed.name().startsWith(SHAPE_INFERENCE);
  }

  static String joined(String path, String rest) {
    return path.isEmpty() || rest.isEmpty() ? path + rest : path + "." + rest;
  }

  /** The modules whose paths change by more than the loss of their stage, in sorted order. */
  Map<String, String> changedPaths() {
    var changed = new TreeMap<>(modules);
    changed
        .entrySet()
        .removeIf(
            each -> each.getKey().replaceFirst(QUALIFIED + "\\.?", "").equals(each.getValue()));
    return changed;
  }

  @Override
  public String module(int rank, String path) {
    Stage stage = staged.stages.of(rank, path);
    return stage == null ? path : mapped(stage.index(), StagedRun.localPath(stage, path));
  }

  @Override
  public String parameter(int rank, String name) {
    String leaf = name.substring(name.lastIndexOf('.') + 1);
    String renamed = joined(module(rank, TensorNames.parentOf(name)), leaf);
    return tied.getOrDefault(renamed, renamed);
  }

  @Override
  public @Nullable String moduleOf(TensorEntry entry) {
    String local = staged.localModule(entry);
    if (local == null) {
      return null;
    }
    int stage = staged.stageOf(entry);
    boolean unmappedRoot = local.isEmpty() && !modules.containsKey(qualified(staged, stage, ""));
    return unmappedRoot && isOfWholeModel(entry) ? "" : mapped(stage, local);
  }

  @Override
  public String nameOf(TensorEntry entry, String uncounted) {
    String old = entry.provenance().module();
    String module = moduleOf(entry);
    String name;
    if (old == null || module == null) {
      // Backward starts from the output of every stage but the last.
      boolean ofStage = entry.provenance().role() != null && !ModelTensors.includes(entry);
      name =
          ofStage && !isInLastStage(entry)
              ? qualified(staged, staged.stageOf(entry), uncounted)
              : uncounted;
    } else if (old.isEmpty() || uncounted.startsWith(old + ".")) {
      name = joined(module, uncounted.substring(old.isEmpty() ? 0 : old.length() + 1));
    } else {
      name = uncounted;
    }
    if (ModelTensors.includes(entry)) {
      String parameter = ModelParts.parameterOf(name);
      return tied.getOrDefault(parameter, parameter) + name.substring(parameter.length());
    }
    return staged.infersShapes(entry) ? SHAPE_INFERENCE + name : name;
  }

  /** The first stage takes the model's input, and the last returns its output. */
  private boolean isOfWholeModel(TensorEntry entry) {
    TensorRole role = entry.provenance().role();
    return ModelTensors.includes(entry)
        || (role == TensorRole.INPUT && staged.stageOf(entry) == 0)
        || ((role == TensorRole.OUTPUT || role == TensorRole.OUTPUT_GRADIENT)
            && isInLastStage(entry));
  }

  private boolean isInLastStage(TensorEntry entry) {
    return staged.stageOf(entry) == staged.stages.count() - 1;
  }

  private String mapped(int stage, String path) {
    String qualified = qualified(staged, stage, path);
    return modules.getOrDefault(qualified, qualified);
  }
}
