package dev.weir.sanitizer.check;

import dev.weir.sanitizer.Call;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The kernels that have started and not finished, which are the suspects after a crash. */
final class RunningKernels {
  /** A producer that never writes a finish must not make this grow. */
  private static final int REMEMBERED = 1_024;

  private record Key(String name, @Nullable String stream) {}

  private record Running(Call latest, long count) {}

  private final LinkedHashMap<Key, Running> running = new LinkedHashMap<>();

  void start(Call call) {
    var key = new Key(Objects.requireNonNull(call.name()), call.stream());
    running.merge(key, new Running(call, 1), (old, _) -> new Running(call, old.count + 1));
    if (running.size() > REMEMBERED) {
      running.pollFirstEntry();
    }
  }

  /** The stream is optional on both events, so a finish that matches none exactly goes by name. */
  void finish(String name, @Nullable String stream) {
    var key = new Key(name, stream);
    if (!running.containsKey(key)) {
      key =
          running.keySet().stream()
              .filter(each -> each.name.equals(name) && (stream == null || each.stream == null))
              .findFirst()
              .orElse(key);
    }
    running.computeIfPresent(
        key, (_, old) -> old.count == 1 ? null : new Running(old.latest, old.count - 1));
  }

  List<Call> toList() {
    return running.values().stream().map(Running::latest).toList();
  }
}
