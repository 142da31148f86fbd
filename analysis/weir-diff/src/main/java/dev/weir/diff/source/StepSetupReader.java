package dev.weir.diff.source;

import dev.weir.base.json.Json;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.set.Parallelism;
import dev.weir.diff.set.RunSetup;
import dev.weir.diff.set.SetupValue;
import dev.weir.diff.set.StepSetup;
import dev.weir.diff.set.StepSetup.ModuleSetup;
import dev.weir.diff.set.StepSetup.OptimizerState;
import dev.weir.diff.set.StepSetup.ParameterGroup;
import dev.weir.diff.set.StepSetup.ParameterSetup;
import dev.weir.diff.set.StepSetup.Treatment;
import dev.weir.dump.format.DumpLayout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Reads the file in which a Weir run describes the set-up of a step. */
final class StepSetupReader {
  private static final long MAX_BYTES = 256 << 20;

  private StepSetupReader() {}

  /**
   * Adds a step's set-up to the set, if the step has one.
   *
   * @param prefix what the names of the step's tensors start with
   * @param finished false if the program may have been stopped while it wrote the file
   */
  static void read(
      DumpLayout.StepFolder step, String prefix, boolean finished, TensorCollector into)
      throws IOException {
    Path file = step.folder().resolve(DumpLayout.SETUP);
    if (!Files.isRegularFile(file)) {
      return;
    }
    if (Files.size(file) > MAX_BYTES) {
      throw new MalformedFileException(file, "is larger than 256 MiB, which is the most for it");
    }
    into.claims.claim(file);
    try {
      into.set.putSetup(
          new RunSetup.Key(step.step(), step.rank(), prefix),
          MalformedFileException.whileReading(file, () -> parse(Json.read(file), prefix)));
    } catch (MalformedFileException malformed) {
      if (finished) {
        throw malformed;
      }
    }
  }

  private static StepSetup parse(Json setup, String prefix) {
    var modules = new LinkedHashMap<String, ModuleSetup>();
    for (Json alike : setup.get("modules").items()) {
      var module = new ModuleSetup(alike.get("class").string(), values(alike.get("attributes")));
      alike.get("paths").strings().forEach(path -> modules.put(path, module));
    }
    var parameters = new LinkedHashMap<String, ParameterSetup>();
    for (Json optimizer : setup.get("optimizers").items()) {
      parametersOf(optimizer).forEach((name, each) -> parameters.put(prefix + name, each));
    }
    var unoptimized = new ParameterSetup(null, OptimizerState.EMPTY, Treatment.UNOPTIMIZED);
    for (String name : setup.get("unoptimized").strings()) {
      parameters.putIfAbsent(prefix + name, unoptimized);
    }
    for (String name : setup.get("frozen").strings()) {
      ParameterSetup known = parameters.getOrDefault(prefix + name, unoptimized);
      if (!known.updated()) {
        parameters.put(
            prefix + name, new ParameterSetup(known.group(), known.state(), Treatment.FROZEN));
      }
    }
    return new StepSetup(
        values(setup.get("versions")),
        values(setup.get("settings")),
        values(setup.get("random")),
        setup.get("loss_scales").items().stream().map(Json::number).toList(),
        modules,
        parameters,
        parallelismOf(setup, prefix));
  }

  private static Parallelism parallelismOf(Json setup, String prefix) {
    Json parallel = setup.get("parallel");
    if (parallel.isNull()) {
      return Parallelism.NONE;
    }
    var earlierUpdates = new HashMap<String, Long>();
    for (Json optimizer : setup.get("optimizers").items()) {
      long earlier = optimizer.get("earlier_steps").countOrZero();
      for (Json group : optimizer.get("groups").items()) {
        group
            .get("parameters")
            .strings()
            .forEach(name -> earlierUpdates.put(prefix + name, earlier));
      }
    }
    Json passes = parallel.get("earlier_passes");
    return new Parallelism(
        parallel.get("data").items().stream().map(StepSetupReader::dataGroupOf).toList(),
        parallel.get("tensor").items().stream().map(StepSetupReader::ranksOf).toList(),
        parallel.get("stages").items().stream().map(StepSetupReader::stageOf).toList(),
        earlierUpdates,
        passes.isNull() ? null : passes.count());
  }

  private static Parallelism.DataGroup dataGroupOf(Json group) {
    return new Parallelism.DataGroup(
        group.get("kind").string(),
        group.get("module").string(),
        ranksOf(group.get("ranks")),
        new Parallelism.WrapperUse(
            group.get("forward").optionalString(),
            group.get("hook").optionalString(),
            Boolean.TRUE.equals(group.get("join").value()),
            Boolean.TRUE.equals(group.get("local_sgd").value())));
  }

  private static Parallelism.Stage stageOf(Json stage) {
    int count = stage.get("count").intCount();
    int index = stage.get("index").intCount();
    List<Integer> ranks = ranksOf(stage.get("ranks"));
    if (index >= count || ranks.size() != count) {
      throw stage.unexpectedValue("a stage with an index below its count, and a rank for each");
    }
    return new Parallelism.Stage(
        stage.get("module").string(), index, count, ranks, stage.get("microbatches").intCount());
  }

  private static List<Integer> ranksOf(Json ranks) {
    return ranks.items().stream().map(Json::intCount).toList();
  }

  private static Map<String, ParameterSetup> parametersOf(Json optimizer) {
    var states = new HashMap<String, OptimizerState>();
    for (Json alike : optimizer.get("state").items()) {
      Long steps = alike.get("steps").isNull() ? null : alike.get("steps").count();
      var state = new OptimizerState(Set.copyOf(alike.get("keys").strings()), steps);
      alike.get("parameters").strings().forEach(name -> states.put(name, state));
    }
    Set<String> withoutGradient = Set.copyOf(optimizer.get("without_gradient").strings());
    boolean skipped = new SetupValue(optimizer.get("skipped").value()).isNonZero();
    Treatment withGradient = skipped ? Treatment.STEP_SKIPPED : Treatment.UPDATED;
    var parameters = new LinkedHashMap<String, ParameterSetup>();
    int index = 0;
    for (Json each : optimizer.get("groups").items()) {
      var group =
          new ParameterGroup(
              optimizer.get("class").string(), index++, values(each.get("hyperparameters")));
      for (String name : each.get("parameters").strings()) {
        OptimizerState state = states.getOrDefault(name, OptimizerState.EMPTY);
        Treatment treatment = withoutGradient.contains(name) ? Treatment.NO_GRADIENT : withGradient;
        parameters.put(name, new ParameterSetup(group, state, treatment));
      }
    }
    return parameters;
  }

  private static Map<String, SetupValue> values(Json object) {
    var values = new LinkedHashMap<String, SetupValue>();
    object.members().forEach((name, value) -> values.put(name, new SetupValue(value.value())));
    return values;
  }
}
