package dev.weir.sanitizer.check;

import dev.weir.sanitizer.Call;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Tracks the kernels that have started and not finished, which are the suspects after a crash. */
final class RunningKernels {
  /** Bounds memory for a producer that never writes a {@code kernel_finish}. */
  private static final int MAX_KERNELS = 1_024;

  private record KernelKey(String name, @Nullable String stream) {}

  private record OpenStarts(Call latest, long count) {}

  private final LinkedHashMap<KernelKey, OpenStarts> running = new LinkedHashMap<>();

  void start(Call call) {
    var key = new KernelKey(Objects.requireNonNull(call.name()), call.stream());
    running.merge(key, new OpenStarts(call, 1), (old, _) -> new OpenStarts(call, old.count + 1));
    if (running.size() > MAX_KERNELS) {
      running.pollFirstEntry();
    }
  }

  /**
   * The stream is optional on both events, so a finish that matches no start exactly is matched by
   * name.
   */
  void finish(String name, @Nullable String stream) {
    var key = new KernelKey(name, stream);
    if (!running.containsKey(key)) {
      key =
          running.keySet().stream()
              .filter(each -> each.name.equals(name) && (stream == null || each.stream == null))
              .findFirst()
              .orElse(key);
    }
    running.computeIfPresent(
        key, (_, old) -> old.count == 1 ? null : new OpenStarts(old.latest, old.count - 1));
  }

  List<Call> toList() {
    return running.values().stream().map(OpenStarts::latest).toList();
  }
}
