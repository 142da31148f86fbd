package dev.weir.runtime;

import dev.weir.base.process.CallSites;
import dev.weir.base.rank.FileRendezvous;
import dev.weir.base.rank.LauncherEnvironment;
import dev.weir.tensor.Mesh;
import dev.weir.trace.process.ProcessTrace;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * This process's place among the ranks of a job, whether {@code weir run -n} or another launcher
 * started them. A process that was started alone is rank 0 of 1.
 *
 * {@snippet :
 * World world = World.current().within(Duration.ofSeconds(30));
 * List<float[]> gradients = world.allGather(mine);
 * world.barrier();
 * }
 *
 * <p>Every rank must make the same calls in the same order. They go through files in the run
 * directory, and are for setting up and testing, not for speed. Any thread may call, and calls take
 * turns. A call that fails throws a {@link WorldException}, and so do all that follow it. None
 * orders any stream's work.
 */
public final class World {
  private static final int MAX_BYTES = 64 << 20;
  private static final World CURRENT = new World(new Link(System.getenv()), Duration.ofMinutes(10));

  /** The first byte that a rank sends, so that ranks which are out of step are told. */
  private enum Call {
    BARRIER('b', "a barrier"),
    BYTES('y', "an all-gather of bytes"),
    FLOATS('f', "an all-gather of floats"),
    TEXT('t', "an all-gather of text");

    final byte tag;
    final String words;

    Call(char tag, String words) {
      this.tag = (byte) tag;
      this.words = words;
    }
  }

  /** What the worlds of one process share. */
  private static final class Link {
    final Map<String, String> environment;
    final int rank;
    final int size;
    @Nullable FileRendezvous exchange;
    @Nullable WorldException failure;

    Link(Map<String, String> environment) {
      this.environment = environment;
      rank = LauncherEnvironment.of(environment);
      size = LauncherEnvironment.count(environment);
    }
  }

  private final Link link;
  private final Duration deadline;

  private World(Link link, Duration deadline) {
    this.link = link;
    this.deadline = deadline;
  }

  /** This process's. Its calls wait for ten minutes at most. */
  public static World current() {
    return CURRENT;
  }

  /** The same world, whose calls each wait so long at most. */
  public World within(Duration newDeadline) {
    if (newDeadline.isNegative()) {
      throw new IllegalArgumentException("a deadline cannot be " + newDeadline);
    }
    return new World(link, newDeadline);
  }

  /** This process's rank, from 0. */
  public int rank() {
    return link.rank;
  }

  /** How many ranks there are. */
  public int size() {
    return link.size;
  }

  /** Its place among the ranks on its machine, from 0. */
  public int localRank() {
    return LauncherEnvironment.local(link.environment);
  }

  /** The mesh's devices that this rank holds; its own devices 0, 1 and so on stand for them. */
  public List<Integer> devicesOf(Mesh mesh) {
    return mesh.devicesOf(rank(), size());
  }

  /** Returns once every rank has called it. */
  public void barrier() {
    var _ = swap(Call.BARRIER, new byte[0]);
  }

  /** Every rank's bytes, in the order of the ranks. Each may give up to 64 MiB. */
  public List<byte[]> allGather(byte[] mine) {
    return swap(Call.BYTES, mine);
  }

  /** Every rank's floats. */
  public List<float[]> allGather(float[] mine) {
    requireSmall((long) Float.BYTES * mine.length);
    ByteBuffer bytes = ByteBuffer.allocate(Float.BYTES * mine.length);
    bytes.asFloatBuffer().put(mine);
    return swap(Call.FLOATS, bytes.array()).stream().map(World::floatsOf).toList();
  }

  /** Every rank's text. */
  public List<String> allGather(String mine) {
    return swap(Call.TEXT, mine.getBytes(StandardCharsets.UTF_8)).stream()
        .map(bytes -> new String(bytes, StandardCharsets.UTF_8))
        .toList();
  }

  @Override
  public String toString() {
    return "rank " + rank() + " of " + size();
  }

  private List<byte[]> swap(Call call, byte[] mine) {
    requireSmall(mine.length);
    if (size() == 1) {
      return List.of(mine.clone());
    }
    byte[] tagged = ByteBuffer.allocate(1 + mine.length).put(call.tag).put(mine).array();
    synchronized (link) {
      if (link.failure != null) {
        throw new WorldException(
            "the ranks are out of step, since " + link.failure.getMessage(), link.failure);
      }
      try {
        List<byte[]> all = exchange().swap(tagged, deadline);
        for (int other = 0; other < all.size(); other++) {
          requireSameCall(call, other, all.get(other));
        }
        return all.stream().map(bytes -> Arrays.copyOfRange(bytes, 1, bytes.length)).toList();
      } catch (IOException cause) {
        link.failure =
            new WorldException(
                "%s at %s failed on rank %s: %s"
                    .formatted(call.words, CallSites.callerLine(), rank(), cause.getMessage()),
                null);
        throw link.failure;
      }
    }
  }

  private FileRendezvous exchange() throws IOException {
    if (link.exchange == null) {
      String run = link.environment.getOrDefault(ProcessTrace.RUN_VARIABLE, "");
      if (run.isEmpty()) {
        throw new IOException(
            "the ranks share no run directory; start each with `weir run --out DIR`");
      }
      if (LauncherEnvironment.statedCount(link.environment).orElse(0) != size()) {
        throw new IOException(
            "the launcher gives no number of ranks that holds this one, as WORLD_SIZE would");
      }
      link.exchange = new FileRendezvous(Path.of(run), rank(), size());
    }
    return link.exchange;
  }

  private static void requireSameCall(Call call, int rank, byte[] sent) throws IOException {
    for (Call other : Call.values()) {
      if (other != call && sent.length > 0 && sent[0] == other.tag) {
        throw new IOException("rank " + rank + " is in " + other.words + " instead");
      }
    }
  }

  private static void requireSmall(long bytes) {
    if (bytes > MAX_BYTES) {
      throw new IllegalArgumentException(
          "an all-gather takes up to 64 MiB from a rank, and was given " + bytes + " bytes");
    }
  }

  private static float[] floatsOf(byte[] bytes) {
    float[] floats = new float[bytes.length / Float.BYTES];
    ByteBuffer.wrap(bytes).asFloatBuffer().get(floats);
    return floats;
  }
}
