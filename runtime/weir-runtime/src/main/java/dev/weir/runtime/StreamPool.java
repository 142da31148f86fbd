package dev.weir.runtime;

import java.util.List;

/**
 * The controls of the pool that leases a device's physical streams to its models.
 *
 * <p>A new stream gets an idle physical one of its kind, priority and flags; or else a new one,
 * until there are {@link #spread} of those; or else it shares the one with the fewest declared
 * tasks. Two streams of one model never share, and a stream made from the device itself has its
 * own. A change of setting moves no open stream.
 *
 * <p>Any thread may use it, and nothing here waits for work.
 */
public final class StreamPool {
  private final Core core;

  StreamPool(Core core) {
    this.core = core;
  }

  /** Its physical streams, idle ones too, oldest first. */
  public List<PhysicalStream> streams() {
    return core.gate.call(core.leases::describe);
  }

  /** The most physical streams that it will hold; at first, the driver's limit. */
  public int limit() {
    return core.gate.call(core.leases::limit);
  }

  /** Sets the most physical streams that it will hold. It cannot go above the driver's limit. */
  public void setLimit(int streams) {
    requirePositive(streams, "limit");
    change(() -> core.leases.setLimit(streams));
  }

  /**
   * How many physical streams of one kind, priority and flags it makes before models share them,
   * and keeps when they are idle. Unless set, it is an eighth of the limit, from 1 to 32.
   */
  public int spread() {
    return core.gate.call(core.leases::spread);
  }

  /** Sets the {@link #spread}. */
  public void setSpread(int streams) {
    requirePositive(streams, "spread");
    change(() -> core.leases.setSpread(streams));
  }

  /** Whether physical streams are shared and kept; at first they are. */
  public boolean reuses() {
    return core.gate.call(core.leases::reuses);
  }

  /** With reuse off, each new stream gets a new physical one, which is destroyed with it. */
  public void setReuse(boolean on) {
    change(() -> core.leases.setReuse(on));
  }

  /** Destroys the idle physical streams, and returns how many those were. */
  public int trim() {
    return core.gate.call(core.leases::trim);
  }

  private void change(Runnable setting) {
    core.gate.run(
        () -> {
          core.root.requireOpen();
          setting.run();
        });
  }

  private static void requirePositive(int streams, String setting) {
    if (streams < 1) {
      throw new IllegalArgumentException(
          "a stream pool's " + setting + " must be 1 or more, but is " + streams);
    }
  }
}
