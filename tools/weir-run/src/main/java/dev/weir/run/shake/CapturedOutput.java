package dev.weir.run.shake;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weir.base.text.Sha256;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;
import java.nio.charset.CodingErrorAction;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.DigestInputStream;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;

/**
 * What one rank wrote to standard output in one run.
 *
 * @param lines each has a char for each of its bytes, its line feed too, so that none is lost
 * @param rest a checksum of all that is past the limits, or empty if nothing is
 */
public record CapturedOutput(List<String> lines, String rest) {
  static final int MAX_BYTES = 16 << 20;
  static final int MAX_LINES = 1 << 18;

  /** Finds where the chars of a line's decoded text start in the line, from left to right. */
  static final class ByteOffsets {
    private final CharsetDecoder decoder =
        UTF_8.newDecoder().onMalformedInput(CodingErrorAction.REPLACE);
    private final ByteBuffer bytes;
    private final CharBuffer chars;

    ByteOffsets(String line) {
      bytes = ISO_8859_1.encode(line);
      chars = CharBuffer.allocate(line.length());
    }

    int ofChar(int index) {
      var _ = decoder.decode(bytes, chars.limit(index), true);
      return bytes.position();
    }
  }

  static CapturedOutput read(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      String head = new String(in.readNBytes(MAX_BYTES), ISO_8859_1);
      var lines = new ArrayList<String>();
      int start = 0;
      while (lines.size() < MAX_LINES && start < head.length()) {
        int feed = head.indexOf('\n', start);
        if (feed < 0 && head.length() == MAX_BYTES) {
          break;
        }
        int end = feed < 0 ? head.length() : feed + 1;
        lines.add(head.substring(start, end));
        start = end;
      }
      return new CapturedOutput(
          lines, start == Files.size(file) ? "" : checksum(head.substring(start), in));
    }
  }

  private static String checksum(String start, InputStream rest) throws IOException {
    MessageDigest digest = Sha256.newDigest();
    digest.update(start.getBytes(ISO_8859_1));
    var _ = new DigestInputStream(rest, digest).transferTo(OutputStream.nullOutputStream());
    return HexFormat.of().formatHex(digest.digest());
  }
}
