package dev.weir.diff.logical;

import dev.weir.diff.set.RunSetup;
import dev.weir.diff.set.StepSetup;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.format.Provenance;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One run as a single device would have made it, and the ranks' tensors behind each of its own. */
final class LogicalRun {
  private record Key(int step, String name) {}

  /** Such as {@code the actual run}. */
  final String title;

  final Distribution distribution;
  final StagedRun staged;

  /** In execution order, with those that are left out. */
  final List<MergedTensor> tensors;

  /** The tensors that can be compared. They have no rank. */
  final TensorSet set;

  private final Map<Key, MergedTensor> byName = new HashMap<>();

  LogicalRun(
      String title,
      TensorSet dumped,
      StagedRun staged,
      StagedRun other,
      List<MergedTensor> unordered,
      Map<RunSetup.Key, StepSetup> setups) {
    this.title = title;
    this.staged = staged;
    distribution = new Distribution(dumped);
    var index = new PartIndex(unordered);
    tensors = ExecutionOrder.of(unordered, staged, index);

    var builder = new TensorSet.Builder(dumped.path());
    var lineage = new LineageMerger(index, staged.isPipeline() && !other.isPipeline());
    for (MergedTensor tensor : tensors) {
      byName.put(new Key(tensor.step(), tensor.name()), tensor);
      Provenance provenance = lineage.merge(tensor);
      TensorEntry.Content content = tensor.tensor().content();
      if (content != null) {
        var position = new TensorEntry.RunPosition(tensor.step(), null, builder.size());
        builder.add(new TensorEntry(tensor.name(), position, content, provenance));
      }
    }
    dumped.entries().stream().filter(each -> !each.isReadable()).forEach(builder::addUnread);
    dumped.unread().forEach(builder::addUnread);
    dumped.warnings().forEach(builder::warn);
    dumped.items().forEach(builder::putItem);
    setups.forEach(builder::putSetup);
    builder.setFirstStep(dumped.firstStep());
    set = builder.build();
  }

  boolean hasManyRanks() {
    return distribution.size() > 1;
  }

  /** The tensor behind one of the {@link #set}'s entries. */
  @Nullable MergedTensor behind(@Nullable TensorEntry entry) {
    return entry == null ? null : named(Distribution.stepOf(entry), entry.name());
  }

  @Nullable MergedTensor named(int step, String name) {
    return byName.get(new Key(step, name));
  }
}
