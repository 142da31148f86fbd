package dev.weir.intercept.opencl;

import dev.weir.trace.Origin;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** Hands each call, and whatever later comes of it, to the code that has asked for it. */
final class CallDispatcher {
  /**
   * The start of a call whose return is recorded apart.
   *
   * @param gate the user event that holds its command back, or 0
   */
  record Entry(long ticket, long gate, boolean blocks) {}

  private record Handler(String name, Consumer<RecordedCall> action) {}

  private record Sequel(RecordKind kind, long ticket) {}

  private final Map<Long, Handler> handlers = new HashMap<>();
  private final Map<Sequel, Consumer<RecordReader>> sequels = new HashMap<>();

  /** Takes functions' names, with spaces between them. */
  void on(String names, Consumer<RecordedCall> action) {
    for (String name : names.split(" ", -1)) {
      handlers.put(hash(name), new Handler(name, action));
    }
  }

  /** The same, for functions that are recorded as they are entered and again as they return. */
  void around(String names, BiConsumer<RecordedCall, Entry> action) {
    on(
        names,
        call ->
            action.accept(call, new Entry(call.in().word(), call.in().word(), call.in().flag())));
  }

  /** Asks for the one record of this kind that may follow a call. */
  void expect(RecordKind kind, Entry entry, Consumer<RecordReader> action) {
    sequels.put(new Sequel(kind, entry.ticket), action);
  }

  void forget(RecordKind kind, Entry entry) {
    sequels.remove(new Sequel(kind, entry.ticket));
  }

  /** Returns the function's name. */
  String call(long function, Origin origin, RecordReader in) {
    Handler handler = Objects.requireNonNull(handlers.get(function), "a function of the layer's");
    handler.action.accept(new RecordedCall(handler.name, origin, in));
    return handler.name;
  }

  /** A forked child may run a callback that its parent set, which nobody here expects. */
  void follow(RecordKind kind, RecordReader in) {
    Consumer<RecordReader> action = sequels.remove(new Sequel(kind, in.word()));
    if (action != null) {
      action.accept(in);
    }
  }

  List<String> names() {
    return handlers.values().stream().map(Handler::name).toList();
  }

  /** FNV-1a, as in {@code record.c}. */
  static long hash(String name) {
    long hash = 0xcbf29ce484222325L;
    for (byte each : name.getBytes(StandardCharsets.UTF_8)) {
      hash = (hash ^ (each & 0xFF)) * 0x100000001b3L;
    }
    return hash;
  }
}
