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
  /** What the hook has traced in a scope that is open. */
  private static final class Scope {
    final Map<Long, List<CommandKey>> launchesByLabel = new LinkedHashMap<>();
    final List<CommandKey> collectives = new ArrayList<>();
    boolean hasCommands;
  }

  /** Virtual devices and the host share one address space. */
  private static final String SPACE = "memory";

  private final CommandKeys keys = new CommandKeys();
  private final Map<Long, Scope> scopes = new HashMap<>();

  /** Collectives that have enqueued nothing yet, as those of a batch do until the batch ends. */
  private List<CommandKey> coalesced = new ArrayList<>();

  /** The key of the name that the trace last had for each of the device's streams. */
  private final Map<Integer, Integer> streamKeys = new HashMap<>();

  private final Set<Integer> defaultStreamKeys = new HashSet<>();

  static CommandKey.Span span(long address, long bytes, boolean write) {
    return new CommandKey.Span(SPACE, address, bytes, write);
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
            traced.spans().stream().map(each -> each.inSpace(SPACE)).toList());
    if (event instanceof TraceEvent.HostAccess || event instanceof TraceEvent.Free) {
      return key;
    }
    if (scope != DeviceCommand.NO_SCOPE) {
      Scope open = scopes.computeIfAbsent(scope, _ -> new Scope());
      open.launchesByLabel.computeIfAbsent(label, _ -> new ArrayList<>()).add(key);
      if (event instanceof TraceEvent.Collective) {
        open.collectives.add(key);
      }
    }
    return null;
  }

  /** Describes commands that {@linkplain DeviceCommand#continues continue} each other. */
  CommandBatch batchOf(List<DeviceCommand> commands) {
    DeviceCommand first = commands.getFirst();
    List<CommandKey> launches = launchesOf(first);
    var spans = new ArrayList<CommandKey.Span>();
    commands.forEach(command -> spans.addAll(command.spans()));
    return new CommandBatch(
        first.role(),
        new CommandKey(streamKeyOf(first.queue(), launches), List.of(), spans).with(launches),
        !launches.isEmpty() || commands.stream().noneMatch(command -> command.spans().isEmpty()),
        commands.size());
  }

  boolean isDefaultStream(int streamKey) {
    return defaultStreamKeys.contains(streamKey);
  }

  /** Whether some commands of an open scope have been described already. */
  boolean hasCommands(long scope) {
    return scopes.containsKey(scope) && scopes.get(scope).hasCommands;
  }

  /** Forgets a scope, and returns the keys of its launches. */
  List<CommandKey> close(long scope) {
    Scope closed = scopes.remove(scope);
    if (closed == null) {
      return List.of();
    }
    if (!closed.hasCommands) {
      coalesced.addAll(closed.collectives);
    }
    return closed.launchesByLabel.values().stream().flatMap(List::stream).toList();
  }

  private List<CommandKey> launchesOf(DeviceCommand command) {
    List<CommandKey> launches = List.of();
    if (command.scope() != DeviceCommand.NO_SCOPE) {
      Scope open = scopes.computeIfAbsent(command.scope(), _ -> new Scope());
      open.hasCommands = true;
      launches = open.launchesByLabel.getOrDefault(command.label(), launches);
    }
    if (command.role() == DeviceCommand.Role.COLLECTIVE) {
      launches = launches.isEmpty() ? coalesced : launches;
      coalesced = new ArrayList<>();
    }
    return launches;
  }

  /** One operator may use several streams, as a collective that first copies its inputs does. */
  private int streamKeyOf(DeviceCommand.Queue queue, List<CommandKey> launches) {
    int known = streamKeys.getOrDefault(queue.id(), queue.id());
    int stream =
        launches.isEmpty() || launches.stream().anyMatch(launch -> launch.stream() == known)
            ? known
            : launches.getLast().stream();
    if (stream != known) {
      streamKeys.put(queue.id(), stream);
    }
    if (queue.isDefault()) {
      defaultStreamKeys.add(stream);
    }
    return stream;
  }
}
