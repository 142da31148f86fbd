package dev.weir.diff.logical;

import static dev.weir.diff.logical.Distribution.rankOf;
import static dev.weir.diff.logical.Distribution.stepOf;

import dev.weir.diff.join.DividedRun;
import dev.weir.diff.join.ModelTensors;
import dev.weir.diff.logical.Stages.Stage;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorEntry.RunPosition;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.TensorRole;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A run with the stage of each of its tensors. Tensors go by their positions here, which renaming
 * leaves as they are.
 */
final class StagedRun {
  final DividedRun run;
  final Stages stages;

  private final Map<RunPosition, Stage> stageByPosition = new HashMap<>();
  private final Set<RunPosition> shapeInference = new HashSet<>();

  StagedRun(DividedRun run, Stages stages) {
    this.run = run;
    this.stages = stages;
    if (isPipeline()) {
      run.entries().stream()
          .collect(Collectors.groupingBy(each -> List.of(stepOf(each), rankOf(each))))
          .values()
          .forEach(this::assignStages);
    }
  }

  boolean isPipeline() {
    return stages.count() > 1;
  }

  int stageOf(TensorEntry entry) {
    Stage stage = stageByPosition.get(entry.position());
    return stage == null ? 0 : stage.index();
  }

  /** Whether it is of the extra pass by which a pipeline learns the shapes of what it sends. */
  boolean infersShapes(TensorEntry entry) {
    return shapeInference.contains(entry.position());
  }

  /** The path of a tensor's module within its stage. */
  @Nullable String localModule(TensorEntry entry) {
    String module = entry.provenance().module();
    Stage stage = stageByPosition.get(entry.position());
    return module == null || stage == null ? module : localPath(stage, module);
  }

  static String localPath(Stage stage, String module) {
    return stage.root().isEmpty() || !stage.holds(module)
        ? module
        : module.substring(Math.min(module.length(), stage.root().length() + 1));
  }

  /** A tensor outside any module is of the stage that it was computed from, or that ran last. */
  private void assignStages(List<TensorEntry> entries) {
    var byName = new HashMap<String, Stage>();
    var byStage = new LinkedHashMap<Stage, List<TensorEntry>>();
    Stage latest = null;
    for (TensorEntry entry : entries) {
      Stage stage = stages.of(rankOf(entry), entry.provenance().module());
      Lineage lineage = entry.provenance().lineage();
      if (stage == null && lineage != null) {
        stage =
            lineage.sources().stream()
                .map(Provenance.Input::name)
                .map(byName::get)
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
      }
      latest = stage == null ? latest : stage;
      if (latest != null) {
        byName.put(entry.name(), latest);
        stageByPosition.put(entry.position(), latest);
        byStage.computeIfAbsent(latest, _ -> new ArrayList<>()).add(entry);
      }
    }
    byStage.forEach(this::findShapeInference);
  }

  /** That pass is the first of a step in which a stage is called once more than it has batches. */
  private void findShapeInference(Stage stage, List<TensorEntry> entries) {
    var calls = new ArrayList<Integer>();
    boolean inCall = false;
    for (int i = 0; i < entries.size(); i++) {
      Provenance provenance = entries.get(i).provenance();
      if (stage.root().equals(provenance.module())) {
        if (provenance.role() == TensorRole.INPUT && !inCall) {
          calls.add(i);
        }
        inCall = provenance.role() == TensorRole.INPUT;
      }
    }
    long batches =
        stage.microbatches() > 0
            ? stage.microbatches()
            : entries.stream().filter(each -> each.provenance().role() == TensorRole.LOSS).count();
    if (batches > 0 && calls.size() == batches + 1) {
      entries.subList(calls.get(0), calls.get(1)).stream()
          .filter(each -> !ModelTensors.includes(each) && !each.provenance().isState())
          .forEach(each -> shapeInference.add(each.position()));
    }
  }
}
