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
  private @Nullable Call end;

  /** Whether the trace created it and it has not been reported as leaked yet. */
  boolean accountable;

  @Nullable TrackedModel owner;

  /** Notes the current event as the place where it was made. */
  protected Handle(String id, CurrentEvent cursor) {
    this.id = id;
    line = cursor.line();
    site = cursor.site();
  }

  /** Its id in the trace. */
  public final String id() {
    return id;
  }

  /** The call that made it. */
  public Call creation() {
    return new Call("create", line, line, null, null, site);
  }

  /** The call that destroyed or freed it, or null while it lives. */
  public final @Nullable Call end() {
    return end;
  }

  /** Its size and origin, if it is a buffer. */
  public Finding.@Nullable Allocation allocation() {
    return null;
  }

  /** What it is, in a word. */
  protected abstract String sort();

  final long line() {
    return line;
  }

  final void endAt(Call call) {
    end = call;
  }
}
