package dev.weir.diff.logical;

import static dev.weir.diff.logical.Distribution.rankOf;
import static dev.weir.diff.logical.Distribution.stepOf;

import dev.weir.diff.join.DividedRun;
import dev.weir.diff.join.ModelTensors;
import dev.weir.diff.set.RunSetup;
import dev.weir.diff.set.StepSetup;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.TensorRole;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Gives a run's tensors other names, in their lineage and their set-up too. Calls are numbered
 * afresh, since those that shared a name may no longer do so.
 */
final class RunRenamer {
  /** The new names of one run. */
  interface Names {
    /** The path of one of a rank's modules. */
    String module(int rank, String path);

    /** The name of one of a rank's parameters. */
    String parameter(int rank, String name);

    /** The path of the module that a tensor belongs to, if to any. */
    @Nullable String moduleOf(TensorEntry entry);

    /** The name of a tensor, given its old name with no counter. */
    String nameOf(TensorEntry entry, String uncounted);
  }

  private record Key(int rank, int step, String name) {}

  private final Names names;
  private final Map<Key, String> newNames = new HashMap<>();
  private final Map<Key, Integer> counts = new HashMap<>();

  private RunRenamer(Names names) {
    this.names = names;
  }

  static DividedRun rename(DividedRun run, Names names) {
    var renamer = new RunRenamer(names);
    run.entries().forEach(entry -> renamer.newNames.put(keyOf(entry), renamer.newName(entry)));
    var setups = new HashMap<RunSetup.Key, StepSetup>();
    run.setup()
        .steps()
        .forEach((key, setup) -> setups.put(key, renamer.renamed(setup, key.rank())));
    return new DividedRun(
        run.entries().stream().map(renamer::renamed).toList(),
        new RunSetup(setups),
        run.firstStep());
  }

  private String newName(TensorEntry entry) {
    String name = entry.name();
    if (entry.provenance().role() == TensorRole.OUTPUT_GRADIENT) {
      String output = TensorNames.baseOf(name);
      String renamed = newNames.get(new Key(rankOf(entry), stepOf(entry), output));
      return renamed == null
          ? names.nameOf(entry, name)
          : renamed + name.substring(output.length());
    }
    String uncounted = TensorNames.withoutLastCounter(name);
    String renamed = names.nameOf(entry, uncounted);
    if (ModelTensors.includes(entry)) {
      return renamed + name.substring(uncounted.length());
    }
    int count = counts.merge(new Key(rankOf(entry), stepOf(entry), renamed), 1, Integer::sum);
    return TensorNames.numbered(renamed, count);
  }

  private TensorEntry renamed(TensorEntry entry) {
    Provenance old = entry.provenance();
    String module = names.moduleOf(entry);
    Provenance provenance =
        old.withRole(old.role(), module)
            .withProducer(renamed(old.producer(), entry, module))
            .withLineage(renamed(old.lineage(), rankOf(entry)));
    return new TensorEntry(
        newNames.getOrDefault(keyOf(entry), entry.name()),
        null,
        entry.position(),
        entry.content(),
        provenance,
        entry.shard());
  }

  /** A module's output has a producer such as {@code fc (Linear)}. */
  private Provenance.@Nullable Producer renamed(
      Provenance.@Nullable Producer producer, TensorEntry entry, @Nullable String module) {
    if (producer == null) {
      return null;
    }
    String lead = entry.provenance().module() + " (";
    return new Provenance.Producer(
        producer.name().startsWith(lead)
            ? module + " (" + producer.name().substring(lead.length())
            : producer.name(),
        producer.site(),
        producer.traceLine(),
        renamed(producer.inputs(), rankOf(entry)),
        producer.otherInputs(),
        producer.arguments());
  }

  private @Nullable Lineage renamed(@Nullable Lineage lineage, int rank) {
    if (lineage == null) {
      return null;
    }
    var modules = new ArrayList<@Nullable String>();
    lineage.modules().forEach(path -> modules.add(path == null ? null : names.module(rank, path)));
    return lineage
        .withSources(renamed(lineage.sources(), rank))
        .at(modules, lineage.site())
        .withDigests(lineage.digests(), lineage.sites());
  }

  private List<Provenance.Input> renamed(List<Provenance.Input> inputs, int rank) {
    return inputs.stream()
        .map(
            input ->
                new Provenance.Input(
                    input.step(),
                    newNames.getOrDefault(new Key(rank, input.step(), input.name()), input.name())))
        .toList();
  }

  private StepSetup renamed(StepSetup setup, int rank) {
    return SetupMerger.withModel(
        setup,
        withKeys(setup.modules(), path -> names.module(rank, path)),
        withKeys(setup.parameters(), name -> names.parameter(rank, name)));
  }

  private static <T> Map<String, T> withKeys(Map<String, T> map, UnaryOperator<String> rename) {
    var renamed = new LinkedHashMap<String, T>();
    map.forEach((key, value) -> renamed.putIfAbsent(rename.apply(key), value));
    return renamed;
  }

  private static Key keyOf(TensorEntry entry) {
    return new Key(rankOf(entry), stepOf(entry), entry.name());
  }
}
