package dev.weir.sanitizer.handle;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An object that a trace names by id: a stream, event, buffer or model. */
public abstract class Handle {
  private final String id;
  private final long line;
  private final List<String> site;

  // The parts of the call that ended it. Ended handles are remembered for long, so a second object
  // for each would add much to every garbage collection.
  private @Nullable String endAction;
  private long endLine;
  private @Nullable String endStream;
  private List<String> endSite = List.of();

  /** Whether the trace created it explicitly, and it has not been reported as leaked yet. */
  boolean mayLeak;

  @Nullable TrackedModel owner;

  /** Records the current event as its creation. */
  protected Handle(String id, CurrentEvent currentEvent) {
    this.id = id;
    line = currentEvent.line();
    site = currentEvent.site();
  }

  /** Its id in the trace. */
  public final String id() {
    return id;
  }

  /** What findings call it. */
  public String name() {
    return id;
  }

  /** The id of the model that owns it while it is live, or null. */
  public final @Nullable String model() {
    return owner == null ? null : owner.id();
  }

  /** The call that created it. */
  public Call creation() {
    return new Call("create", line, line, null, null, site);
  }

  /** The call that destroyed or freed it, or null while it is live. */
  public final @Nullable Call end() {
    return endAction == null
        ? null
        : new Call(endAction, endLine, endLine, null, endStream, endSite);
  }

  /** Whether it has been destroyed or freed. */
  public final boolean hasEnded() {
    return endAction != null;
  }

  /** Its size and the call that allocated it, if it is a buffer. */
  public Finding.@Nullable Allocation allocation() {
    return null;
  }

  /** The name of its type in messages, such as {@code stream}. */
  protected abstract String typeName();

  /** The trace line of its creation. */
  public final long line() {
    return line;
  }

  final void endAt(Call call) {
    endAction = call.action();
    endLine = call.line();
    endStream = call.stream();
    endSite = call.site();
  }
}
