package dev.weir.runtime;

import dev.weir.base.process.CallSites;
import dev.weir.base.process.ExitHook;
import dev.weir.base.process.MainThreadOutcome;
import dev.weir.base.rank.FileRendezvous;
import dev.weir.base.rank.LauncherEnvironment;
import dev.weir.runtime.tracing.WorldTracer;
import dev.weir.tensor.Mesh;
import dev.weir.trace.RankEvent.GroupLeave;
import dev.weir.trace.Tracer;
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
 * directory, and are for setting up and testing, not for speed. Any thread may call, and calls run
 * one at a time. Each blocks until every rank has made it. A call that fails throws a {@link
 * WorldException}, and so do all that follow it. None orders any stream's work. Under {@code weir
 * run}, ranks that make different calls, or one that ends without a call, are also a finding.
 */
public final class World {
  private static final int MAX_BYTES = 64 << 20;
  private static final Duration DEFAULT_DEADLINE = Duration.ofMinutes(10);
  private static final World CURRENT =
      new World(new SharedState(System.getenv()), DEFAULT_DEADLINE);

  /**
   * The kinds of call. Each rank sends its call's tag first, so that a mismatch between ranks is
   * detected.
   */
  private enum Collective {
    BARRIER('b', "a barrier", null),
    BYTES('y', "an all-gather of bytes", "uint8"),
    FLOATS('f', "an all-gather of floats", "float32"),
    TEXT('t', "an all-gather of text", "text");

    final byte tag;
    final String description;
    final @Nullable String dtype;

    Collective(char tag, String description, @Nullable String dtype) {
      this.dtype = dtype;
      this.tag = (byte) tag;
      this.description = description;
    }
  }

  /** The state that all the {@code World} objects of a process share. */
  private static final class SharedState {
    final Map<String, String> environment;
    final int rank;
    final int size;
    final WorldTracer tracer;
    @Nullable FileRendezvous exchange;
    @Nullable WorldException failure;

    SharedState(Map<String, String> environment) {
      this.environment = environment;
      rank = LauncherEnvironment.rank(environment);
      size = LauncherEnvironment.rankCount(environment);
      tracer = new WorldTracer(size > 1 ? ProcessTrace.tracer() : new Tracer(), rank, size);
      if (size > 1) {
        MainThreadOutcome main = MainThreadOutcome.watch();
        ExitHook.unlessSignalled("weir-world-exit", () -> traceExit(main.ending()));
      }
    }

    /** A rank whose exit status is unknown may have failed, so it is not said to have left. */
    private void traceExit(MainThreadOutcome.Ending ending) {
      if (ending != MainThreadOutcome.Ending.UNKNOWN) {
        boolean threw = ending == MainThreadOutcome.Ending.THREW;
        tracer.exit(
            threw ? GroupLeave.Kind.ERROR : GroupLeave.Kind.EXIT, ProcessTrace.isStartedByWeir());
      }
    }
  }

  private final SharedState shared;
  private final Duration deadline;

  private World(SharedState shared, Duration deadline) {
    this.shared = shared;
    this.deadline = deadline;
  }

  /** This process's world. Each of its calls waits for at most ten minutes. */
  public static World current() {
    return CURRENT;
  }

  /** The same world, with another time limit for each call. */
  public World within(Duration newDeadline) {
    if (newDeadline.isNegative()) {
      throw new IllegalArgumentException("a deadline cannot be " + newDeadline);
    }
    return new World(shared, newDeadline);
  }

  /** This process's rank, from 0. */
  public int rank() {
    return shared.rank;
  }

  /** How many ranks there are. */
  public int size() {
    return shared.size;
  }

  /** Its index among the ranks on its machine, from 0. */
  public int localRank() {
    return LauncherEnvironment.localRank(shared.environment);
  }

  /** The mesh's devices that this rank holds. Its own devices 0, 1 and so on correspond to them. */
  public List<Integer> devicesOf(Mesh mesh) {
    return mesh.devicesOf(rank(), size());
  }

  /** Returns once every rank has called it. */
  public void barrier() {
    var _ = swap(Collective.BARRIER, new byte[0]);
  }

  /** Gathers every rank's bytes, in the order of the ranks. Each rank may send up to 64 MiB. */
  public List<byte[]> allGather(byte[] mine) {
    return swap(Collective.BYTES, mine);
  }

  /** Gathers every rank's floats, in the order of the ranks. */
  public List<float[]> allGather(float[] mine) {
    requireSmall((long) Float.BYTES * mine.length);
    ByteBuffer bytes = ByteBuffer.allocate(Float.BYTES * mine.length);
    bytes.asFloatBuffer().put(mine);
    return swap(Collective.FLOATS, bytes.array()).stream().map(World::floatsOf).toList();
  }

  /** Gathers every rank's text, in the order of the ranks. */
  public List<String> allGather(String mine) {
    return swap(Collective.TEXT, mine.getBytes(StandardCharsets.UTF_8)).stream()
        .map(bytes -> new String(bytes, StandardCharsets.UTF_8))
        .toList();
  }

  @Override
  public String toString() {
    return "rank " + rank() + " of " + size();
  }

  private List<byte[]> swap(Collective collective, byte[] mine) {
    requireSmall(mine.length);
    if (size() == 1) {
      return List.of(mine.clone());
    }
    byte[] tagged = ByteBuffer.allocate(1 + mine.length).put(collective.tag).put(mine).array();
    synchronized (shared) {
      if (shared.failure != null) {
        throw new WorldException(
            "the ranks are out of step, since " + shared.failure.getMessage(), shared.failure);
      }
      List<byte[]> all = gather(collective, tagged);
      for (int other = 0; other < all.size(); other++) {
        requireSameCall(collective, other, all.get(other));
      }
      return all.stream().map(bytes -> Arrays.copyOfRange(bytes, 1, bytes.length)).toList();
    }
  }

  private List<byte[]> gather(Collective collective, byte[] tagged) {
    WorldTracer tracer = shared.tracer;
    try {
      FileRendezvous exchange = exchange();
      tracer.enter(collective == Collective.BARRIER ? "barrier" : "allGather", collective.dtype);
      return exchange.allGather(
          tagged, deadline, () -> tracer.stall(!deadline.equals(DEFAULT_DEADLINE)));
    } catch (FileRendezvous.RankEndedException ended) {
      tracer.fail(String.valueOf(ended.getMessage()));
      throw fail(collective, ended.getMessage());
    } catch (IOException cause) {
      tracer.withdraw(String.valueOf(cause.getMessage()));
      throw fail(collective, cause.getMessage());
    } finally {
      tracer.resume();
    }
  }

  private WorldException fail(Collective collective, @Nullable String cause) {
    shared.failure =
        new WorldException(
            "%s at %s failed on rank %s: %s"
                .formatted(collective.description, CallSites.callerLine(), rank(), cause),
            null);
    return shared.failure;
  }

  private FileRendezvous exchange() throws IOException {
    if (shared.exchange == null) {
      String run = shared.environment.getOrDefault(ProcessTrace.RUN_VARIABLE, "");
      if (run.isEmpty()) {
        throw new IOException(
            "the ranks share no run directory; start each with `weir run --out DIR`");
      }
      if (LauncherEnvironment.statedRankCount(shared.environment).orElse(0) != size()) {
        throw new IOException(
            "the launcher gives no number of ranks that holds this one, as WORLD_SIZE would");
      }
      shared.exchange = new FileRendezvous(Path.of(run), rank(), size());
      shared.tracer.join(shared.exchange.turn());
    }
    return shared.exchange;
  }

  private void requireSameCall(Collective collective, int rank, byte[] sent) {
    for (Collective other : Collective.values()) {
      if (other != collective && sent.length > 0 && sent[0] == other.tag) {
        String cause = "rank " + rank + " is in " + other.description + " instead";
        shared.tracer.fail(cause);
        throw fail(collective, cause);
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
