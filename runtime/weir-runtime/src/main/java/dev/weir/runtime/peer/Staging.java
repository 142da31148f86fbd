package dev.weir.runtime.peer;

import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.pool.Block;
import dev.weir.runtime.spi.Region;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.StreamTimeline;
import org.jspecify.annotations.Nullable;

/**
 * A block of a device's pinned pool, through which one timeline's device copies. It is freed in
 * that timeline's order, so the timeline's next copy reuses it, however many are pending.
 */
final class Staging implements AutoCloseable {
  private static final String NAME = "staging for a copy between devices";

  private final PeerEndpoint endpoint;
  private final StreamTimeline timeline;
  private final Block block;
  private @Nullable StreamTimeline otherUser;

  /** Call this with no lock. */
  Staging(PeerEndpoint endpoint, OwnerStatus owner, StreamTimeline timeline, long bytes) {
    this.endpoint = endpoint;
    this.timeline = timeline;
    block =
        endpoint
            .lock()
            .call(() -> endpoint.hostAllocator().takeScratch(owner, timeline, NAME, bytes));
  }

  StreamTimeline timeline() {
    return timeline;
  }

  /** Its first bytes. */
  Region region(long bytes) {
    return new Region(block.memory(), block.offset(), bytes, "staging");
  }

  /** Adds a timeline of the same device whose use of the block its own has not waited for. */
  void alsoUsedBy(StreamTimeline other) {
    otherUser = other;
  }

  /** Call this with no lock, after the timeline has counted every command that uses the block. */
  @Override
  public void close() {
    endpoint.lock().run(this::free);
  }

  private void free() {
    if (otherUser == null) {
      endpoint.hostAllocator().pool().free(block, timeline);
      return;
    }
    var users = new PendingWork();
    users.add(timeline, timeline.lastTick());
    users.add(otherUser, otherUser.lastTick());
    endpoint.hostAllocator().pool().free(block, users);
  }
}
