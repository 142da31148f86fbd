package dev.weir.intercept.virtualgpu.shake;

import dev.weir.schedule.CommandKey;
import dev.weir.schedule.CommandKeys;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Gives the device's commands the keys of the launches that the PyTorch hook traced for them, so
 * that the scheduler recognizes the two sides of a reported race.
 */
final class CommandLabels {
  private final CommandKeys keys = new CommandKeys();

  /** For each open scope, the keys of its launches by their labels. */
  private final Map<Long, Map<Long, CommandKey>> launches = new HashMap<>();

  /** The key of the name that the trace last had for each of the device's streams. */
  private final Map<Integer, Integer> streamKeys = new HashMap<>();

  private final Set<Integer> defaultStreamKeys = new HashSet<>();

  /** Virtual devices and the host share one address space. */
  static CommandKey.Span span(long address, long bytes, boolean write) {
    return new CommandKey.Span("memory", address, bytes, write);
  }

  /** Takes the trace's next event, and returns its key if it is the host's own access or free. */
  @Nullable CommandKey accept(TraceEvent event, long scope, long label) {
    CommandKey traced = keys.keyOf(event);
    if (traced == null) {
      return null;
    }
    var key =
        new CommandKey(
            traced.stream(),
            traced.keys(),
            traced.spans().stream()
                .map(each -> span(each.from(), each.bytes(), each.write()))
                .toList());
    if (event instanceof TraceEvent.HostAccess || event instanceof TraceEvent.Free) {
      return key;
    }
    if (scope != DeviceCommand.NO_SCOPE) {
      launches
          .computeIfAbsent(scope, _ -> new LinkedHashMap<>())
          .merge(label, key, (earlier, later) -> later.with(List.of(earlier)));
    }
    return null;
  }

  /** Describes commands that {@linkplain DeviceCommand#continues continue} each other. */
  CommandBatch batchOf(List<DeviceCommand> commands) {
    DeviceCommand first = commands.getFirst();
    CommandKey launch = launches.getOrDefault(first.scope(), Map.of()).get(first.label());
    var spans = new ArrayList<CommandKey.Span>(launch == null ? List.of() : launch.spans());
    commands.forEach(command -> spans.addAll(command.spans()));
    int queue = first.queue().id();
    if (launch != null) {
      streamKeys.put(queue, launch.stream());
    }
    int stream = streamKeys.getOrDefault(queue, queue);
    if (first.queue().isDefault()) {
      defaultStreamKeys.add(stream);
    }
    return new CommandBatch(
        first.role(),
        new CommandKey(stream, launch == null ? List.of() : launch.keys(), spans),
        launch != null || commands.stream().noneMatch(command -> command.spans().isEmpty()),
        commands.size());
  }

  boolean isDefaultStream(int streamKey) {
    return defaultStreamKeys.contains(streamKey);
  }

  /** Forgets a scope, and returns the keys of its launches. */
  List<CommandKey> close(long scope) {
    Map<Long, CommandKey> closed = launches.remove(scope);
    return closed == null ? List.of() : List.copyOf(closed.values());
  }
}
