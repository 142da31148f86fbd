package dev.weir.sanitizer.check;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.finding.FixSuggestions;
import dev.weir.sanitizer.finding.Occurrence;
import dev.weir.sanitizer.finding.Phrases;
import dev.weir.sanitizer.memory.Conflict;
import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.ClockCompactor;
import dev.weir.sanitizer.order.EpochTable;
import dev.weir.trace.TraceEvent;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The host callbacks that have run, and the work that each has shown to be complete. They add no
 * order. But the program may have waited for one, so a finding that one would explain names it.
 */
final class ReachedCallbacks {
  /** How many callbacks are kept, of those that can wake a thread and of the others each. */
  static final int MAX_KEPT = 1_024;

  /** All the runs of one callback. {@code shown} is the work that any of them showed complete. */
  record Callback(Call call, boolean wakes, CausalPast shown) {}

  private record CallbackKey(String name, List<String> site) {}

  private final EpochTable epochTable;
  private final FixSuggestions fixes;

  // Oldest run first. They are apart so that a flood of log callbacks evicts none that can wake.
  private final SequencedMap<CallbackKey, Callback> waking = new LinkedHashMap<>();
  private final SequencedMap<CallbackKey, Callback> others = new LinkedHashMap<>();

  ReachedCallbacks(EpochTable epochTable, FixSuggestions fixes) {
    this.epochTable = epochTable;
    this.fixes = fixes;
  }

  void add(TraceEvent.CallbackReached reached, CausalPast complete, long line) {
    SequencedMap<CallbackKey, Callback> callbacks = reached.wakes() ? waking : others;
    var key = new CallbackKey(reached.name(), reached.origin().site());
    Callback earlier = callbacks.remove(key);
    CausalPast shown = earlier == null ? new CausalPast(epochTable) : earlier.shown;
    shown.join(complete);
    var call = new Call("callback", line, line, key.name, reached.stream(), key.site);
    callbacks.put(key, new Callback(call, reached.wakes(), shown));
    if (callbacks.size() > MAX_KEPT) {
      callbacks.pollFirstEntry();
    }
  }

  /** The callback that best explains why a conflict's earlier command may be complete, if any. */
  @Nullable Callback after(Conflict conflict) {
    ClockCompactor.Timestamp earlier = conflict.timestamp();
    return find(shown -> shown.contains(earlier.slot(), earlier.epoch()));
  }

  /** The callback that best explains why all of some work may be complete, if any. */
  @Nullable Callback after(CausalPast work) {
    return find(shown -> shown.contains(work));
  }

  /**
   * Names a callback in a finding. It stays an error unless the callback can wake a thread, since
   * one that only logs must not excuse a race.
   */
  Occurrence explain(Occurrence occurrence, @Nullable Callback callback) {
    if (callback == null) {
      return occurrence;
    }
    return occurrence
        .warningIf(callback.wakes)
        .withRemark(
            () ->
                "callback %s at %s had run by then%s, but does not count as a wait"
                    .formatted(
                        Phrases.actor(callback.call),
                        Phrases.where(callback.call),
                        callback.wakes ? " and may have woken this thread" : ""))
        .withAlternativeFix(() -> fixes.replaceCallback(callback.call));
  }

  void addRoots(ClockCompactor compactor) {
    for (var callbacks : List.of(waking.values(), others.values())) {
      callbacks.removeIf(callback -> callback.shown.isComplete());
      callbacks.forEach(callback -> compactor.addRoot(callback.shown));
    }
  }

  private @Nullable Callback find(Predicate<CausalPast> explains) {
    for (var callbacks : List.of(waking, others)) {
      for (Callback callback : callbacks.sequencedValues().reversed()) {
        if (explains.test(callback.shown)) {
          return callback;
        }
      }
    }
    return null;
  }
}
