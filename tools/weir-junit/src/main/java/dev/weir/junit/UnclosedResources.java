package dev.weir.junit;

import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Follows what a program must end itself, since closing the device would hide that it did not. */
final class UnclosedResources implements Consumer<TraceEvent> {
  private final Map<String, String> open = new LinkedHashMap<>();

  @Override
  public synchronized void accept(TraceEvent event) {
    switch (event) {
      case TraceEvent.ModelCreate made -> note("model " + made.model(), "closed", made.origin());
      case TraceEvent.ModelDestroy ended -> open.remove("model " + ended.model());
      case TraceEvent.Alloc made when made.stream() != null && made.model() == null ->
          note("buffer " + made.buffer(), "freed", made.origin());
      case TraceEvent.Free ended -> open.remove("buffer " + ended.buffer());
      default -> {}
    }
  }

  synchronized List<String> lines() {
    return List.copyOf(open.values());
  }

  private void note(String what, String verb, Origin origin) {
    open.put(
        what,
        "leak: "
            + what
            + (origin.site().isEmpty() ? "" : ", made at " + origin.site().getFirst() + ",")
            + " was never "
            + verb);
  }
}
