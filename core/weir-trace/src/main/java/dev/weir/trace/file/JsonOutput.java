package dev.weir.trace.file;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Arrays;
import java.util.function.Consumer;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.io.NumberOutput;
import tools.jackson.core.json.JsonFactory;

/**
 * Builds lines of JSON in memory, byte for byte as Jackson would. It writes punctuation, integers
 * and plain ASCII text itself, and leaves every other value to Jackson.
 *
 * <p>It keeps no nesting and checks none. Every value is followed by a comma, which the end of its
 * object, array or line then replaces.
 */
final class JsonOutput {
  private static final int USUAL_BYTES = 16 << 10;

  /** The longest integer, with its comma. */
  private static final int MAX_NUMBER_BYTES = 21;

  private static final byte[][] NAMES =
      Arrays.stream(EventField.values())
          .map(field -> ('"' + field.key + "\":").getBytes(US_ASCII))
          .toArray(byte[][]::new);

  private static final byte[] TRUE = "true,".getBytes(US_ASCII);

  private byte[] bytes = new byte[USUAL_BYTES];
  private int size;

  int size() {
    return size;
  }

  /** Forgets what was written after the first {@code newSize} bytes. */
  void truncate(int newSize) {
    size = newSize;
  }

  /** What has been written since the size was {@code from}, for {@link #raw}. */
  byte[] copyFrom(int from) {
    return Arrays.copyOfRange(bytes, from, size);
  }

  /** Writes everything to a stream in one call, and starts again empty. */
  void drainTo(OutputStream out) throws IOException {
    byte[] full = bytes;
    int length = size;
    size = 0;
    if (full.length > USUAL_BYTES) {
      bytes = new byte[USUAL_BYTES];
    }
    if (length > 0) {
      out.write(full, 0, length);
    }
  }

  JsonOutput startObject() {
    return put('{');
  }

  void endObject() {
    dropComma().put('}').put(',');
  }

  JsonOutput startArray() {
    return put('[');
  }

  void endArray() {
    dropComma().put(']').put(',');
  }

  void endLine() {
    dropComma().put('\n');
  }

  @SuppressWarnings("EnumOrdinal") // The table is made from the same enum.
  JsonOutput name(EventField field) {
    raw(NAMES[field.ordinal()]);
    return this;
  }

  void text(String value) {
    int length = value.length();
    byte[] to = reserve(length + 3);
    int at = size;
    to[at++] = '"';
    for (int i = 0; i < length; i++) {
      char each = value.charAt(i);
      if (each < ' ' || each > '~' || each == '"' || each == '\\') {
        withJackson(json -> json.writeString(value));
        return;
      }
      to[at++] = (byte) each;
    }
    to[at++] = '"';
    to[at++] = ',';
    size = at;
  }

  void number(long value) {
    byte[] to = reserve(MAX_NUMBER_BYTES);
    size = NumberOutput.outputLong(value, to, size);
    to[size++] = ',';
  }

  void unsigned(long value) {
    if (value < 0) {
      raw((Long.toUnsignedString(value) + ',').getBytes(US_ASCII));
    } else {
      number(value);
    }
  }

  void real(double value) {
    withJackson(json -> json.writeNumber(value));
  }

  void trueValue() {
    raw(TRUE);
  }

  void raw(byte[] json) {
    System.arraycopy(json, 0, reserve(json.length), size, json.length);
    size += json.length;
  }

  private void withJackson(Consumer<JsonGenerator> writeValue) {
    var value = new ByteArrayOutputStream();
    try (var json = Jackson.FACTORY.createGenerator(ObjectWriteContext.empty(), value)) {
      writeValue.accept(json);
    }
    raw(value.toByteArray());
    put(',');
  }

  private JsonOutput put(char punctuation) {
    reserve(1)[size++] = (byte) punctuation;
    return this;
  }

  private JsonOutput dropComma() {
    if (bytes[size - 1] == ',') {
      size--;
    }
    return this;
  }

  private byte[] reserve(int more) {
    if (more > bytes.length - size) {
      bytes = Arrays.copyOf(bytes, Math.max(Math.addExact(size, more), 2 * bytes.length));
    }
    return bytes;
  }

  /** Loaded at the first value that needs it, which most traced programs never have. */
  private static final class Jackson {
    static final JsonFactory FACTORY = new JsonFactory();
  }
}
