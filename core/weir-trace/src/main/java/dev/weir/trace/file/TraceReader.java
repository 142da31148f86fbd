package dev.weir.trace.file;

import dev.weir.trace.TraceEvent;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.zip.ZipException;
import org.apache.commons.io.input.BOMInputStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads a trace, plain or gzip, one event at a time and in constant memory.
 *
 * {@snippet :
 * try (var in = Files.newInputStream(path)) {
 *   var reader = new TraceReader(in, path.toString());
 *   for (var event = reader.next(); event != null; event = reader.next()) {
 *     System.out.println(reader.line() + ": " + event);
 *   }
 * }
 * }
 *
 * <p>It is not thread-safe. The caller closes the stream.
 */
public final class TraceReader {
  /** The longest line that is read. */
  public static final int MAX_LINE_BYTES = 16 << 20;

  /** The deepest nesting of JSON that is read. */
  public static final int MAX_DEPTH = 256;

  private final InputStream in;
  private final String name;
  private final FastLineParser fastParser = new FastLineParser();
  private final EventFields fields = new EventFields();
  private @Nullable LineBuffer lines;
  private long line;
  private boolean started;
  private boolean truncated;

  /** Reads from a stream that error messages call {@code name}. */
  public TraceReader(InputStream in, String name) {
    this.in = in;
    this.name = name;
  }

  /**
   * Returns the next event as soon as its line has arrived, or null at the end.
   *
   * @throws TraceException if the input cannot be read or a line is malformed. A last line that is
   *     cut short is not an error; see {@link #isTruncated}
   */
  public @Nullable TraceEvent next() throws TraceException {
    try {
      if (lines == null) {
        lines = new LineBuffer(text());
      }
      return next(lines);
    } catch (MalformedLineException malformed) {
      throw failure(malformed.reason());
    } catch (ZipException broken) {
      throw failure("the gzip data is damaged (" + broken.getMessage() + ")");
    } catch (IOException broken) {
      throw failure("cannot be read (" + broken.getMessage() + ")");
    }
  }

  /**
   * The line of the latest event, counted from 1, or the line that was cut once the trace is
   * truncated.
   */
  public long line() {
    return line;
  }

  /** Whether the trace was cut short. Known once {@link #next} has returned null. */
  public boolean isTruncated() {
    return truncated;
  }

  /** The UTF-8 text, without what may wrap it: gzip, and a byte-order mark. */
  private InputStream text() throws IOException, MalformedLineException {
    try {
      var text =
          BOMInputStream.builder().setInputStream(StrictGzipInputStream.decompressIfGzip(in)).get();
      var _ = text.hasBOM();
      return text;
    } catch (EOFException _) {
      throw new MalformedLineException("the gzip data ends before its first event");
    }
  }

  private @Nullable TraceEvent next(LineBuffer lines) throws IOException, MalformedLineException {
    int newline = fastParser.parse(lines.bytes(), lines.nextFrom(), fields);
    EventFields parsed =
        newline != FastLineParser.DECLINED && lines.advanceTo(newline) ? fields : nextSlowly(lines);
    if (parsed == null) {
      return null;
    }
    TraceEvent event = EventDecoder.decode(parsed);
    if (started && event instanceof TraceEvent.Header) {
      throw new MalformedLineException(
          "`trace` may only be the first event; keep each process's trace in a file of its own");
    }
    started = true;
    line = lines.number();
    return event;
  }

  /** Handles a line that the fast parser declined, or that has not arrived completely. */
  private @Nullable EventFields nextSlowly(LineBuffer lines)
      throws IOException, MalformedLineException {
    while (lines.advance()) {
      EventFields parsed =
          fastParser.parse(lines.bytes(), lines.from(), fields) == lines.to()
              ? fields
              : parseWithJackson(lines);
      if (parsed != null) {
        return parsed;
      }
    }
    truncated |= lines.endedEarly();
    return null;
  }

  /** Returns null for a line that holds no event: a blank one, or a last one that is cut short. */
  private @Nullable EventFields parseWithJackson(LineBuffer lines) throws MalformedLineException {
    byte[] bytes = lines.bytes();
    int from = lines.from();
    int to = lines.to();
    while (from < to && (bytes[from] == ' ' || bytes[from] == '\t' || bytes[from] == '\r')) {
      from++;
    }
    if (lines.isUnterminated()) {
      // A file system that crashed can leave zeros where the last writes should be.
      while (from < to && bytes[to - 1] == 0) {
        to--;
      }
      if (to < lines.to() || (from < to && JacksonLineParser.isCutShort(bytes, from, to))) {
        truncated = true;
        line = lines.number();
        if (from == to || JacksonLineParser.isCutShort(bytes, from, to)) {
          return null;
        }
      }
    }
    return from == to ? null : JacksonLineParser.parse(bytes, lines.from(), to);
  }

  private TraceException failure(String cause) {
    return new TraceException(name, lines == null ? 1 : lines.number(), cause);
  }
}
