package dev.weir.dump.writer;

import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.tensor.data.Shapes;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A tensor that has its name and position in a step, and whose bytes have yet to arrive.
 * Thread-safe. An I/O failure stops the dump, and is not thrown.
 */
public final class PendingTensor {
  private static final int MAX_FILE_NAME_CHARS = 80;

  private final Dumper dumper;
  private final OpenStep step;
  private final long order;
  private final TensorHeader header;
  private final boolean statistics;
  private final boolean packed;

  private Provenance provenance = Provenance.NONE;
  private @Nullable TensorSink sink;
  private @Nullable OverviewAccumulator overview;
  private long remainingBytes;
  private boolean finished;

  PendingTensor(Dumper dumper, OpenStep step, long order, TensorHeader header, boolean statistics) {
    this.dumper = dumper;
    this.step = step;
    this.order = order;
    this.header = header;
    remainingBytes = header.bytes();
    this.statistics = statistics;
    packed = !statistics && step.packs.admit(header);
  }

  /** Identifies this tensor as a later producer's input: by its step and its unique name. */
  public Provenance.Input asInput() {
    return new Provenance.Input(step.number, header.name());
  }

  /** Sets the provenance. Must be called before the last bytes are written. */
  public synchronized void setProvenance(Provenance origin) {
    provenance = origin;
  }

  /**
   * Writes the next bytes, which must be whole elements in native memory. The last bytes complete
   * the tensor, so an empty tensor still needs one call.
   */
  public synchronized void write(MemorySegment piece) {
    if (finished) {
      return;
    }
    try {
      if (sink == null) {
        sink = openSink();
        overview =
            statistics || header.type().isIntegral()
                ? null
                : new OverviewAccumulator(header.type(), Shapes.length(header.shape()));
      }
      sink.write(piece);
      if (overview != null && header.bytes() - remainingBytes >= header.keyBytes()) {
        overview.add(piece);
      }
      remainingBytes -= piece.byteSize();
      if (remainingBytes == 0) {
        TensorSink.Stored stored = sink.finish();
        var entry =
            new IndexEntry(
                order,
                header.name(),
                header.type(),
                header.shape(),
                header.keyType() != null,
                stored.file(),
                stored.statistics(),
                provenance,
                header.shard(),
                overview == null ? null : overview.overview());
        finished = true;
        sink = null;
        overview = null;
        dumper.onStored(step, entry);
      }
    } catch (IOException failure) {
      dumper.stop(failure);
      abandon("it could not be written (" + failure.getMessage() + ")");
    }
  }

  /**
   * Abandons the tensor, and marks its step as unfinished. Has no effect once the tensor is stored.
   */
  public synchronized void abandon(String reason) {
    if (!finished) {
      finished = true;
      try {
        if (sink != null) {
          sink.discard();
        }
      } catch (IOException _) {
        // The index does not list the file, so nothing reads what is left of it.
      }
      dumper.onAbandoned(step, "`" + header.name() + "` is lacking, since " + reason);
    }
  }

  private TensorSink openSink() {
    if (statistics) {
      return new TensorSink.StatisticsSink(header);
    }
    if (packed) {
      return new TensorSink.PackSink(step.packs, header);
    }
    String plain = header.name().replaceAll("[^A-Za-z0-9._-]", "_");
    String file =
        String.format(
            Locale.ROOT,
            "%06d-%s.safetensors",
            order,
            plain.substring(0, Math.min(plain.length(), MAX_FILE_NAME_CHARS)));
    return new TensorSink.FileSink(step.folder.resolve(file), header);
  }
}
