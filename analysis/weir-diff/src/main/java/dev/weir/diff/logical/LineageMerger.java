package dev.weir.diff.logical;

import dev.weir.diff.join.JoinedLineage;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.Provenance.Input;
import dev.weir.dump.format.Provenance.Producer;
import dev.weir.tensor.DataType;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Gives each logical tensor the lineage of all its parts, in terms of other logical tensors. One
 * that is left out is bridged: what was computed from it takes over its sources and its operators.
 */
final class LineageMerger {
  /** As many sources, and as many modules, as a dump keeps. */
  private static final int MAX_ITEMS = 64;

  private static final List<String> COARSEST_FIRST =
      List.of("float8", "bfloat16", "float16", "tfloat32", "float32", "complex64", "float64");

  /** The operators that ran in one module. */
  private record Work(@Nullable String module, @Nullable String digest, List<String> site) {}

  private final PartIndex index;
  private final IdentityHashMap<MergedTensor, Union> bridges = new IdentityHashMap<>();

  /** Whether the other run's lineage shows what came before a tensor that a stage received. */
  private final boolean otherRunIsWhole;

  LineageMerger(PartIndex index, boolean otherRunIsWhole) {
    this.otherRunIsWhole = otherRunIsWhole;
    this.index = index;
  }

  /** The provenance of a tensor. Tensors are given in execution order, those left out too. */
  Provenance merge(MergedTensor tensor) {
    Provenance first = tensor.anchor().provenance();
    var union = new Union();
    for (MergedTensor source : index.sourcesOf(tensor)) {
      if (source.isLeftOut()) {
        union.bridge(bridges.get(source));
      } else {
        union.sources.add(new Input(source.step(), source.name()));
      }
    }
    for (TensorEntry part : tensor.computedParts().reversed()) {
      union.add(part);
    }
    if (tensor.isApplied()) {
      tensor.tensor().parts().stream()
          .map(part -> part.provenance().lineage())
          .filter(Objects::nonNull)
          .flatMap(lineage -> lineage.operators().stream())
          .filter(JoinedLineage::isCollective)
          .forEach(union.operators::add);
    }
    if (tensor.isLeftOut()) {
      if (tensor.anchor().content() instanceof TensorEntry.Numeric values) {
        union.round(values.type());
      }
      bridges.put(tensor, union);
    }
    Lineage own = first.lineage();
    return first
        .withProducer(producerOf(tensor.anchor()))
        .withLineage(own == null ? null : union.toLineage(own.site()));
  }

  private @Nullable Producer producerOf(TensorEntry part) {
    Producer producer = part.provenance().producer();
    if (producer == null) {
      return null;
    }
    var inputs = new ArrayList<Input>();
    for (Input input : producer.inputs()) {
      MergedTensor source = index.ownerOf(part, input);
      if (source != null && !source.isLeftOut()) {
        inputs.add(new Input(source.step(), source.name()));
      }
    }
    return new Producer(
        producer.name(),
        producer.site(),
        producer.traceLine(),
        inputs,
        producer.otherInputs() + producer.inputs().size() - inputs.size(),
        producer.arguments());
  }

  private static <T> List<T> latest(Set<T> items) {
    return items.stream().skip(Math.max(0, items.size() - MAX_ITEMS)).toList();
  }

  /** The lineage of several tensors together. */
  private final class Union {
    final Set<Input> sources = new LinkedHashSet<>();
    final Set<String> operators = new LinkedHashSet<>();
    final LinkedHashSet<Work> work = new LinkedHashSet<>();
    @Nullable String precision;
    boolean external;
    boolean partial;

    /** Adds all but the sources that have logical tensors. */
    void add(TensorEntry part) {
      Lineage lineage = part.provenance().lineage();
      if (lineage == null) {
        partial = true;
        return;
      }
      // A source that was not selected stays, so that the assessment knows of the gap.
      PartIndex.inputsOf(part).stream()
          .filter(source -> index.ownerOf(part, source) == null)
          .forEach(sources::add);
      operators.addAll(lineage.operators());
      for (int i = 0; i < lineage.modules().size(); i++) {
        work.addLast(
            new Work(
                lineage.modules().get(i),
                i < lineage.digests().size() ? lineage.digests().get(i) : null,
                i < lineage.sites().size() ? lineage.sites().get(i) : List.of()));
      }
      round(lineage.precision());
      external |= lineage.external();
      boolean received = otherRunIsWhole && lineage.operators().contains(PartIndex.RECEIVE);
      partial |= !received && JoinedLineage.hasLastingGap(lineage);
    }

    /** Takes over from a source that is left out. It is null if the source came later. */
    void bridge(@Nullable Union source) {
      operators.add(JoinedLineage.LEFT_OUT);
      if (source == null) {
        partial = true;
        return;
      }
      partial |= source.partial || source.sources.size() > MAX_ITEMS;
      sources.addAll(latest(source.sources));
      operators.addAll(source.operators);
      work.addAll(latest(source.work));
      round(source.precision);
      external |= source.external;
    }

    void round(DataType type) {
      round(type.isIntegral() ? null : type.toString());
    }

    void round(@Nullable String type) {
      if (type != null && (precision == null || fineness(type) < fineness(precision))) {
        precision = type;
      }
    }

    Lineage toLineage(List<String> site) {
      List<Work> kept = latest(work);
      var modules = new ArrayList<@Nullable String>();
      var digests = new ArrayList<String>();
      for (Work each : kept) {
        modules.add(each.module);
        if (each.digest != null) {
          digests.add(each.digest);
        }
      }
      boolean described = digests.size() == kept.size();
      return new Lineage(
          List.copyOf(sources),
          List.copyOf(operators),
          precision,
          modules,
          described ? digests : List.of(),
          described ? kept.stream().map(Work::site).toList() : List.of(),
          site,
          external,
          partial);
    }

    private static int fineness(String type) {
      return (int) COARSEST_FIRST.stream().takeWhile(each -> !type.startsWith(each)).count();
    }
  }
}
