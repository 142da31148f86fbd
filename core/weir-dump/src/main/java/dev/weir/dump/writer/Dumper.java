package dev.weir.dump.writer;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.process.CallSites;
import dev.weir.dump.Dump;
import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.Shard;
import dev.weir.dump.format.StoredStep;
import dev.weir.tensor.Layout;
import dev.weir.tensor.Tensor;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** A dump, as the runtime sees it. An arrival's lock is taken before this one, and never after. */
public final class Dumper implements Dump {
  /** What is charged for a tensor's header and its line in the index. */
  private static final long OVERHEAD_BYTES = 1024;

  private static final long EXIT_WAIT_MILLIS = 5000;

  private final Path run;
  private final DumpSettings settings;
  private final DumpInfo info;

  private volatile int step = 1;
  private volatile boolean dumping;
  private @Nullable Path folder;
  private @Nullable OpenStep current;
  private long charged;
  private long pending;
  private boolean stopped;
  private boolean warned;

  /** Takes the first folder of its rank that no other process has, when it first needs one. */
  Dumper(Path run, DumpSettings settings) {
    this.run = run;
    this.settings = settings;
    info = new DumpInfo(settings);
    dumping = settings.steps().contains(step);
  }

  /** See {@link Dump#open}. */
  public static Dumper open(Path run, DumpSettings settings) throws IOException {
    var dumper = new Dumper(run, settings);
    if (Files.exists(run) && !Files.isDirectory(run)) {
      throw new IOException(run + ": is a file, so a dump cannot be kept in it");
    }
    if (dumper.info.isForeign(run) || !dumper.claim(1)) {
      throw new IOException(
          run + ": holds another run, which Weir never overwrites; remove it or choose another");
    }
    return dumper;
  }

  static void warn(String message) {
    System.getLogger("dev.weir.dump").log(System.Logger.Level.WARNING, message);
  }

  @Override
  public int step() {
    return step;
  }

  @Override
  public boolean isDumping() {
    return dumping;
  }

  /** Whether it keeps what every kernel writes. */
  public boolean takesKernels() {
    return settings.kernels();
  }

  /** The first device that is named goes into {@code dump_info.json}. */
  public synchronized void noteDevice(String name) {
    info.noteDevice(name);
  }

  @Override
  public synchronized void endStep() {
    end(StoredStep.BY_PROGRAM);
    step = step == Integer.MAX_VALUE ? step : step + 1;
    dumping = !stopped && settings.steps().contains(step);
  }

  @Override
  public synchronized void put(String key, Object value) {
    info.put(key, value);
  }

  @Override
  public void add(String name, Tensor tensor) {
    add(new TensorHeader(name, tensor.type(), tensor.shape()), tensor);
  }

  @Override
  public void add(String name, Tensor tensor, Layout layout) {
    add(laidOut(new TensorHeader(name, tensor.type(), tensor.shape()), layout, -1), tensor);
  }

  @Override
  public void addTable(String name, Tensor keys, Tensor rows, Layout layout) {
    add(
        laidOut(
            TensorHeader.ofTable(name, rows.type(), rows.shape(), keys.type(), keys.length()),
            layout,
            -1),
        keys,
        rows);
  }

  @Override
  public void addTable(String name, Tensor keys, Tensor rows) {
    add(
        TensorHeader.ofTable(name, rows.type(), rows.shape(), keys.type(), keys.length()),
        keys,
        rows);
  }

  /**
   * The same tensor as a part of a larger one, on this rank's device of some index, or -1 for none.
   */
  public TensorHeader laidOut(TensorHeader heading, Layout layout, int localDevice) {
    return heading.of(
        Shard.of(layout, heading.shape(), settings.rank(), settings.ranks(), localDevice));
  }

  /** Gives a tensor its place in this step, or returns null if it is not to be kept. */
  public synchronized @Nullable PendingTensor begin(TensorHeader heading) {
    if (!dumping || !settings.filter().takes(heading.name())) {
      return null;
    }
    try {
      for (int process = 1; folder == null; process++) {
        var _ = claim(process);
      }
      current = current == null ? new OpenStep(folder, step) : current;
    } catch (IOException failure) {
      stop(failure);
      return null;
    }
    long cost = OVERHEAD_BYTES + (settings.statistics() ? 0 : heading.bytes());
    if (cost > settings.limit() - charged) {
      stop(
          "dumping stopped at `%s`, which would pass the limit of %s bytes; raise --dump-limit, or use --dump-statistics"
              .formatted(heading.name(), settings.limit()));
      return null;
    }
    charged += cost;
    pending++;
    String suffix = heading.shard() == null ? "" : heading.shard().suffix();
    TensorHeader unique = heading.named(current.names.unique(heading.name() + suffix));
    return new PendingTensor(this, current, current.expect(), unique, settings.statistics());
  }

  @Override
  public synchronized void close() {
    end(StoredStep.BY_EXIT);
    stopped = true;
    dumping = false;
  }

  /** Closes it, and gives the streams a while to deliver what they owe. */
  synchronized void exit() {
    close();
    long deadline = System.currentTimeMillis() + EXIT_WAIT_MILLIS;
    try {
      for (long left = EXIT_WAIT_MILLIS; pending > 0 && left > 0; ) {
        wait(left);
        left = deadline - System.currentTimeMillis();
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
    }
  }

  synchronized void arrived(OpenStep in, IndexEntry entry) {
    settle(in, entry);
  }

  synchronized void lost(OpenStep in, String reason) {
    in.cut(reason);
    settle(in, null);
  }

  synchronized void stop(IOException failure) {
    stop("dumping stopped, since " + run + " cannot be written (" + failure.getMessage() + ")");
  }

  private void add(TensorHeader heading, Tensor... parts) {
    PendingTensor arrival = dumping ? begin(heading) : null;
    if (arrival == null) {
      return;
    }
    arrival.describe(Provenance.of(CallSites.capture(), null));
    try {
      arrival.write(MemorySegment.NULL);
      for (Tensor part : parts) {
        try (var cursor = new TensorReader((StoredTensor) part, 0, part.length())) {
          while (cursor.advance()) {
            arrival.write(cursor.block.bytes);
          }
        }
      }
    } catch (IOException failure) {
      throw new UncheckedIOException(failure.getMessage(), failure);
    } finally {
      arrival.lose("it could not be read");
    }
  }

  private boolean claim(int process) throws IOException {
    Path wanted = DumpLayout.processFolder(run, settings.rank(), process);
    PrivateFiles.createFolders(run);
    PrivateFiles.createFolders(wanted.resolveSibling(""));
    try {
      PrivateFiles.createFolder(wanted);
      folder = wanted;
      return true;
    } catch (FileAlreadyExistsException _) {
      return false;
    }
  }

  private void settle(OpenStep in, @Nullable IndexEntry entry) {
    pending--;
    notifyAll();
    try {
      in.settle(entry == null ? null : entry.toJson());
    } catch (IOException failure) {
      stop(failure);
    }
  }

  private void end(String how) {
    finish(how);
    try {
      info.seal(run);
    } catch (IOException failure) {
      stop(failure);
    }
  }

  private void finish(String how) {
    OpenStep ended = current;
    current = null;
    try {
      if (ended != null) {
        ended.end(how);
      }
    } catch (IOException failure) {
      stop(failure);
    }
  }

  private void stop(String reason) {
    stopped = true;
    dumping = false;
    if (current != null) {
      current.cut(reason);
      finish(StoredStep.CUT);
    }
    if (!warned) {
      warned = true;
      warn(reason);
    }
  }
}
