package dev.weir.results.flight;

import dev.weir.base.json.Json;
import dev.weir.diff.file.pickle.PickleInput;
import dev.weir.diff.file.pickle.PlainPickle;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Pattern;
import java.util.zip.GZIPInputStream;

/** Recognizes a dump by its content, and reads its pickle or its JSON. Either may be gzipped. */
public final class FlightFile {
  private static final int HEAD_BYTES = 1 << 16;
  private static final String KEYS = "(?:pg_config|collective_seq_id|comm_lib_version)";

  /** A dict, in the text protocol, the first binary one or any later one. */
  private static final Pattern PICKLE =
      Pattern.compile("(?s)(?:\\(d|\\}|\\x80[\\x02-\\x05](?:\\x95.{8})?\\}).*?" + KEYS);

  private static final Pattern JSON =
      Pattern.compile("(?s)[\\xEF\\xBB\\xBF\\xFE\\xFF\\s]*+\\{.*?\"" + KEYS + "\"\\s*+:");

  private FlightFile() {}

  /** Whether a path is a regular file that starts as a dump does. It may still be damaged. */
  public static boolean isDump(Path file) {
    if (!Files.isRegularFile(file)) {
      return false;
    }
    try {
      String head = head(file);
      return PICKLE.matcher(head).lookingAt() || isJson(head);
    } catch (IOException _) {
      return false;
    }
  }

  /**
   * Reads a whole dump.
   *
   * @throws IllegalArgumentException if it is damaged
   */
  static Json read(Path file) throws IOException {
    boolean json = isJson(head(file));
    try (InputStream in = open(file)) {
      return json ? Json.parse(in) : Json.of(PlainPickle.read(new PickleInput(in, Long.MAX_VALUE)));
    }
  }

  /** Without its zero bytes, JSON in UTF-16 looks as it does in UTF-8. */
  private static boolean isJson(String head) {
    return JSON.matcher(head.replace("\0", "")).lookingAt();
  }

  /** The first bytes, each as one character. A gzip stream that is cut gives what it has. */
  private static String head(Path file) throws IOException {
    var head = new byte[HEAD_BYTES];
    int length = 0;
    try (InputStream in = open(file)) {
      for (int count = 0; count >= 0 && length < head.length; length += Math.max(count, 0)) {
        count = in.read(head, length, head.length - length);
      }
    } catch (IOException failure) {
      if (length == 0) {
        throw failure;
      }
    }
    return new String(head, 0, length, StandardCharsets.ISO_8859_1);
  }

  private static InputStream open(Path file) throws IOException {
    var in = new BufferedInputStream(Files.newInputStream(file));
    try {
      in.mark(2);
      boolean gzip = (in.read() | in.read() << Byte.SIZE) == GZIPInputStream.GZIP_MAGIC;
      in.reset();
      return gzip ? new BufferedInputStream(new GZIPInputStream(in)) : in;
    } catch (IOException failure) {
      in.close();
      throw failure;
    }
  }
}
