package dev.weir.runtime;

import dev.weir.runtime.caller.Enclosure;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.timeline.TracedCompletion;
import dev.weir.trace.Origin;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Host code in a stream's order, and the {@link Hearsay} that it gives rise to. The work before it
 * is complete when it starts. It is itself complete once it has used each buffer that it declares,
 * and not only on return, since the last thing that it does may be to wake the reader of its
 * result.
 */
final class Callback implements Runnable {
  private final Recorder recorder;
  private final String name;
  private final Runnable action;
  private final List<Use> declared;
  private final List<Use> unused;
  private final @Nullable Origin traced;
  private final String before;
  private final String itself;
  private final @Nullable TracedCompletion stream;
  private final long tick;

  /** Call under the gate, once its stream has counted it. */
  Callback(
      Witness.Place place,
      String name,
      Runnable action,
      List<Use> declared,
      @Nullable Origin traced) {
    recorder = place.recorder();
    StreamTimeline inOrder = place.inOrder();
    stream = inOrder == null ? null : inOrder.traced();
    tick = inOrder == null ? 0 : inOrder.lastTick();
    this.name = name;
    this.action = action;
    this.declared = declared;
    this.traced = traced;
    unused = new ArrayList<>(declared);
    before = traced == null ? "" : recorder.names.anonymous();
    itself = traced == null || declared.isEmpty() ? before : recorder.names.anonymous();
  }

  /** An event can stand for what a command follows only by way of an empty command in its place. */
  void trace(String stream, Origin origin) {
    if (!declared.isEmpty()) {
      recorder.launch(stream, "marker", List.of(), before, origin);
    }
    recorder.launch(stream, name, declared, itself, origin);
  }

  @Override
  public void run() {
    tell(before, declared.isEmpty() ? tick : tick - 1);
    try {
      new Enclosure("callback `" + name + "`", declared, this::used).run(action);
    } finally {
      if (!unused.isEmpty()) {
        tell(itself, tick);
      }
    }
  }

  private void used(Use made) {
    if (unused.removeIf(
            use -> use.buffer().contains(made.buffer()) && (made.writes() || !use.writes()))
        && unused.isEmpty()) {
      tell(itself, tick);
    }
  }

  private void tell(String event, long upTo) {
    if (traced != null) {
      recorder.hear(new Hearsay.News(event, recorder.device, stream, upTo, traced));
    }
  }
}
