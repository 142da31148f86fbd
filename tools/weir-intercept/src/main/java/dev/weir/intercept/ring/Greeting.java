package dev.weir.intercept.ring;

import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The first line that a native hook sends, as {@code socket.c} writes it.
 *
 * @param ring what follows the socket's path in the name of the ring's file
 * @param failure why the process has no ring, if it has none
 * @param variables those of its environment that may give its rank
 */
public record Greeting(
    long pid, String ring, @Nullable String failure, Map<String, String> variables) {
  private static final Pattern LINE = Pattern.compile("([\\w-]+) ([0-9]{1,18}) (\\w+|-)(.*)\n");
  private static final Pattern FIELD = Pattern.compile(" (\\w+)=((?:\\p{XDigit}{2})*+)");

  /** Empty unless the line is the greeting of the hook that has this source. */
  public static Optional<Greeting> parse(String source, byte[] line) {
    Matcher greeting = LINE.matcher(new String(line, StandardCharsets.ISO_8859_1));
    if (!greeting.matches() || !greeting.group(1).equals(source)) {
      return Optional.empty();
    }
    var fields = new HashMap<String, String>();
    for (Matcher field = FIELD.matcher(greeting.group(4)); field.find(); ) {
      fields.put(
          field.group(1),
          new String(HexFormat.of().parseHex(field.group(2)), StandardCharsets.UTF_8));
    }
    String failure = fields.remove("failure");
    return Optional.of(
        new Greeting(Long.parseLong(greeting.group(2)), greeting.group(3), failure, fields));
  }
}
