package dev.weir.dump.writer;

import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.Provenance;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A tensor that has its name and its place in a step, and whose bytes are still to come. Any thread
 * may use it, and it throws nothing.
 */
public final class PendingTensor {
  private static final int MAX_FILE_NAME_CHARS = 80;

  private final Dumper dumper;
  private final OpenStep step;
  private final long order;
  private final TensorHeader heading;
  private final @Nullable String file;

  private Provenance provenance = Provenance.NONE;
  private @Nullable TensorSink sink;
  private long missing;
  private boolean over;

  PendingTensor(
      Dumper dumper, OpenStep step, long order, TensorHeader heading, boolean statistics) {
    this.dumper = dumper;
    this.step = step;
    this.order = order;
    this.heading = heading;
    missing = heading.bytes();
    String plain = heading.name().replaceAll("[^A-Za-z0-9._-]", "_");
    file =
        statistics
            ? null
            : String.format(
                Locale.ROOT,
                "%06d-%s.safetensors",
                order,
                plain.substring(0, Math.min(plain.length(), MAX_FILE_NAME_CHARS)));
  }

  /** Its step, and its name with any counter. */
  public Provenance.Input asInput() {
    return new Provenance.Input(step.number, heading.name());
  }

  /** Says where it comes from, before its last bytes arrive. */
  public synchronized void describe(Provenance known) {
    provenance = known;
  }

  /**
   * Takes the next bytes, which are native memory and whole elements. It is stored with the last of
   * them, so one with no bytes still needs a call.
   */
  public synchronized void write(MemorySegment piece) {
    if (over) {
      return;
    }
    try {
      if (sink == null) {
        sink =
            file == null
                ? new TensorSink.ToSummary(heading)
                : new TensorSink.ToFile(step.folder.resolve(file), heading);
      }
      sink.write(piece);
      missing -= piece.byteSize();
      if (missing == 0) {
        var entry =
            new IndexEntry(
                order,
                heading.name(),
                heading.type(),
                heading.shape(),
                heading.keyType() != null,
                file,
                sink.finish(),
                provenance,
                heading.shard());
        over = true;
        sink = null;
        dumper.arrived(step, entry);
      }
    } catch (IOException failure) {
      dumper.stop(failure);
      lose("it could not be written (" + failure.getMessage() + ")");
    }
  }

  /** Gives up on it, unless it is stored. Its step is then marked as unfinished. */
  public synchronized void lose(String why) {
    if (!over) {
      over = true;
      try {
        if (sink != null) {
          sink.discard();
        }
      } catch (IOException _) {
        // The index does not list the file, so nothing reads what is left of it.
      }
      dumper.lost(step, "`" + heading.name() + "` is lacking, since " + why);
    }
  }
}
