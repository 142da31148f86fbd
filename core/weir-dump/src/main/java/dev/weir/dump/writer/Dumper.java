package dev.weir.dump.writer;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.process.CallSites;
import dev.weir.dump.Dump;
import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.Shard;
import dev.weir.dump.format.StoredStep;
import dev.weir.dump.settings.DumpSettings;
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

/**
 * The implementation of {@link Dump}, with the methods that the runtime needs to dump device
 * buffers asynchronously.
 *
 * <p>Lock order: a {@link PendingTensor}'s lock is taken before this object's, never after.
 */
public final class Dumper implements Dump {
  /** What a tensor's file header and index line count against the limit. */
  private static final long OVERHEAD_BYTES = 1024;

  private static final long EXIT_WAIT_MILLIS = 5000;

  private final Path run;
  private final DumpSettings settings;
  private final DumpInfo info;

  private volatile int step = 1;
  private volatile boolean dumping;
  private @Nullable Path folder;
  private @Nullable OpenStep current;
  private long reservedBytes;
  private long pending;
  private boolean stopped;
  private boolean warned;

  /**
   * Creates a dumper that, when it first needs a folder, takes the first of its rank's that no
   * other process has.
   */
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
    if (dumper.info.belongsToAnotherRun(run) || !dumper.tryClaimFolder(1)) {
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

  /** Whether the outputs of every kernel are to be dumped. */
  public boolean dumpsKernels() {
    return settings.kernels() || settings.operators();
  }

  /** Records a device's name. The first one goes into {@code dump_info.json}. */
  public synchronized void noteDevice(String name) {
    info.noteDevice(name);
  }

  @Override
  public synchronized void endStep() {
    endStepAndWriteInfo(StoredStep.BY_PROGRAM);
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
    add(withLayout(new TensorHeader(name, tensor.type(), tensor.shape()), layout, -1), tensor);
  }

  @Override
  public void addTable(String name, Tensor keys, Tensor rows, Layout layout) {
    add(
        withLayout(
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
   * Marks a tensor as this rank's shard of a larger one.
   *
   * @param localDevice the index of its device among the rank's, or -1 for the host
   */
  public TensorHeader withLayout(TensorHeader header, Layout layout, int localDevice) {
    return header.withShard(
        Shard.of(layout, header.shape(), settings.rank(), settings.ranks(), localDevice));
  }

  /**
   * Reserves a tensor's name and position in the current step. Returns null if it is not to be
   * saved.
   */
  public synchronized @Nullable PendingTensor begin(TensorHeader header) {
    if (!dumping || !settings.filter().accepts(header.name())) {
      return null;
    }
    try {
      for (int process = 1; folder == null; process++) {
        var _ = tryClaimFolder(process);
      }
      current = current == null ? new OpenStep(folder, step) : current;
    } catch (IOException failure) {
      stop(failure);
      return null;
    }
    long cost = OVERHEAD_BYTES + (settings.statistics() ? 0 : header.bytes());
    if (cost > settings.limit() - reservedBytes) {
      stop(
          "dumping stopped at `%s`, which would pass the limit of %s bytes; raise --dump-limit, or use --dump-statistics"
              .formatted(header.name(), settings.limit()));
      return null;
    }
    reservedBytes += cost;
    pending++;
    String suffix = header.shard() == null ? "" : header.shard().suffix();
    TensorHeader unique = header.withName(current.names.unique(header.name() + suffix));
    return new PendingTensor(this, current, current.beginTensor(), unique, settings.statistics());
  }

  @Override
  public synchronized void close() {
    endStepAndWriteInfo(StoredStep.BY_EXIT);
    stopped = true;
    dumping = false;
  }

  /** Closes the dump, and waits a limited time for the streams to deliver the pending tensors. */
  synchronized void closeAndDrain() {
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

  synchronized void onStored(OpenStep openStep, IndexEntry entry) {
    complete(openStep, entry);
  }

  synchronized void onAbandoned(OpenStep openStep, String reason) {
    openStep.markTruncated(reason);
    complete(openStep, null);
  }

  synchronized void stop(IOException failure) {
    stop("dumping stopped, since " + run + " cannot be written (" + failure.getMessage() + ")");
  }

  private void add(TensorHeader header, Tensor... parts) {
    PendingTensor pendingTensor = dumping ? begin(header) : null;
    if (pendingTensor == null) {
      return;
    }
    pendingTensor.setProvenance(Provenance.of(CallSites.capture(), null));
    try {
      pendingTensor.write(MemorySegment.NULL);
      for (Tensor part : parts) {
        try (var elements = new TensorReader((StoredTensor) part, 0, part.length())) {
          while (elements.advance()) {
            pendingTensor.write(elements.block.bytes);
          }
        }
      }
    } catch (IOException failure) {
      throw new UncheckedIOException(failure.getMessage(), failure);
    } finally {
      pendingTensor.abandon("it could not be read");
    }
  }

  private boolean tryClaimFolder(int process) throws IOException {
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

  private void complete(OpenStep openStep, @Nullable IndexEntry entry) {
    pending--;
    notifyAll();
    try {
      openStep.completeTensor(entry == null ? null : entry.toJson());
    } catch (IOException failure) {
      stop(failure);
    }
  }

  private void endStepAndWriteInfo(String how) {
    endOpenStep(how);
    try {
      info.seal(run);
    } catch (IOException failure) {
      stop(failure);
    }
  }

  private void endOpenStep(String how) {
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
      current.markTruncated(reason);
      endOpenStep(StoredStep.CUT);
    }
    if (!warned) {
      warned = true;
      warn(reason);
    }
  }
}
