package dev.weir.intercept.opencl;

import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The first line that the layer sends, as {@code socket.c} writes it.
 *
 * @param ring what follows the socket's path in the name of the ring's file
 * @param failure why the process has no ring, if it has none
 * @param variables those of its environment that may give its rank
 */
record Greeting(long pid, String ring, @Nullable String failure, Map<String, String> variables) {
  private static final Pattern LINE = Pattern.compile("weir-opencl ([0-9]{1,18}) (\\w+|-)(.*)\n");
  private static final Pattern FIELD = Pattern.compile(" (\\w+)=((?:\\p{XDigit}{2})*+)");

  /** Null if the line is no greeting. */
  static @Nullable Greeting parse(byte[] line) {
    Matcher greeting = LINE.matcher(new String(line, StandardCharsets.ISO_8859_1));
    if (!greeting.matches()) {
      return null;
    }
    var fields = new HashMap<String, String>();
    for (Matcher field = FIELD.matcher(greeting.group(3)); field.find(); ) {
      fields.put(
          field.group(1),
          new String(HexFormat.of().parseHex(field.group(2)), StandardCharsets.UTF_8));
    }
    String failure = fields.remove("failure");
    return new Greeting(Long.parseLong(greeting.group(1)), greeting.group(2), failure, fields);
  }
}
