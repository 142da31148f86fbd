package dev.weir.diff.testing;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.RunComparer;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.source.TensorSetReader;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Writes each format by hand. Bytes are held as strings with a char for each. */
public final class SampleFiles {
  private SampleFiles() {}

  public static Comparison compare(CompareOptions options, Path expected, Path actual)
      throws IOException {
    return new RunComparer(options, 2, new ReadProgress())
        .compare(TensorSetReader.read(expected), TensorSetReader.read(actual));
  }

  /** Each tensor as {@code step/rank name verdict}. */
  public static List<String> verdicts(Comparison comparison) {
    return comparison.tensors().stream()
        .map(
            each ->
                "%s/%s %s %s"
                    .formatted(
                        each.position().step(), each.position().rank(), each.name(), each.verdict())
                    .replace("null/null ", ""))
        .toList();
  }

  /** Each unread input as {@code name bytes}, with a {@code !} if it may hide a difference. */
  public static List<String> unreadInput(Path expected, Path actual) throws IOException {
    return compare(CompareOptions.STANDARD, expected, actual).unread().stream()
        .map(each -> each.name() + " " + each.bytes() + (each.isUnverified() ? "!" : ""))
        .toList();
  }

  public static Path write(Path file, String bytes) throws IOException {
    Files.createDirectories(file.getParent());
    return Files.writeString(file, bytes, ISO_8859_1);
  }

  public static String floats(float... values) {
    ByteBuffer bytes = ByteBuffer.allocate(4 * values.length).order(LITTLE_ENDIAN);
    bytes.asFloatBuffer().put(values);
    return new String(bytes.array(), ISO_8859_1);
  }

  public static String longs(long... values) {
    ByteBuffer bytes = ByteBuffer.allocate(8 * values.length).order(LITTLE_ENDIAN);
    bytes.asLongBuffer().put(values);
    return new String(bytes.array(), ISO_8859_1);
  }

  public static String npy(float... values) {
    return npy("<f4", false, values.length + ",", floats(values));
  }

  public static String npy(String type, boolean fortran, String shape, String data) {
    String header =
        "{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }\n"
            .formatted(type, fortran ? "True" : "False", shape);
    return "\u0093NUMPY\1\0" + longs(header.length()).substring(0, 2) + header + data;
  }

  /** The header is not padded, so the data is seldom aligned. */
  public static String safetensors(Map<String, float[]> tensors) {
    var header = new StringJoiner(",", "{", "}");
    var data = new StringBuilder();
    new TreeMap<>(tensors)
        .forEach(
            (name, values) -> {
              int start = data.length();
              data.append(floats(values));
              header.add(
                  "\"%s\":{\"dtype\":\"F32\",\"shape\":[%s],\"data_offsets\":[%s,%s]}"
                      .formatted(name, values.length, start, data.length()));
            });
    return longs(header.length()) + header + data;
  }

  public static String zip(boolean deflated, Map<String, String> members) throws IOException {
    var bytes = new ByteArrayOutputStream();
    try (var zip = new ZipOutputStream(bytes)) {
      for (var member : new TreeMap<>(members).entrySet()) {
        byte[] data = member.getValue().getBytes(ISO_8859_1);
        var entry = new ZipEntry(member.getKey());
        var crc = new CRC32();
        crc.update(data);
        entry.setTime(0);
        entry.setMethod(deflated ? ZipEntry.DEFLATED : ZipEntry.STORED);
        entry.setSize(data.length);
        entry.setCrc(crc.getValue());
        zip.putNextEntry(entry);
        zip.write(data);
      }
    }
    return bytes.toString(ISO_8859_1);
  }

  /** A dict whose `w` views four floats as a matrix, with a shape and strides as pickled tuples. */
  public static String pickle(String shape, String strides) {
    return "\u0080\2}U\1wctorch._utils\n_rebuild_tensor_v2\n((U\7storagectorch\nFloatStorage\nU\0010U\3cpuK\4tQK\0"
        + shape
        + strides
        + "\u0089}tRs.";
  }

  public static String transposedPickle() {
    return pickle("K\2K\2\u0086", "K\1K\2\u0086");
  }

  public static String torchZip(String pickle) throws IOException {
    return zip(false, Map.of("m/data.pkl", pickle, "m/data/0", floats(1, 2, 3, 4)));
  }

  public static String torchLegacy(String pickle) {
    return "L119547037146038801333356L\n.M\u00e9\3.}."
        + pickle
        + "]U\0010a."
        + longs(4)
        + floats(1, 2, 3, 4);
  }

  static String varint(long value) {
    return value < 0x80 ? "" + (char) value : (char) ((value & 0x7F) | 0x80) + varint(value >>> 7);
  }

  static String field(int number, long value) {
    return varint(8L * number) + varint(value);
  }

  public static String field(int number, String bytes) {
    return varint(8L * number + 2) + varint(bytes.length()) + bytes;
  }

  /** A TensorFlow checkpoint of one vector, under a prefix. Gives its index. */
  public static Path checkpoint(Path prefix, boolean snappy, String name, float... values)
      throws IOException {
    return checkpoint(prefix, snappy, 1, name, values);
  }

  /** The same, where the bytes are output to be of one of TensorFlow's types. */
  public static Path checkpoint(Path prefix, boolean snappy, int type, String name, float... values)
      throws IOException {
    String data = floats(values);
    String entry =
        field(1, type)
            + field(2, field(2, field(1, values.length)))
            + field(5, data.length())
            + "5"
            + masked(data);
    String rows = row("", field(1, 1)) + row(name, entry) + "\0\0\0\0\1\0\0\0";
    String block =
        snappy
            ? varint(rows.length()) + "\u00f0" + (char) (rows.length() - 1) + rows + "\1"
            : rows + "\0";
    String index = row("~", varint(0) + varint(block.length() - 1L)) + "\0\0\0\0\1\0\0\0\0";
    String handles = "\0\0" + varint(block.length() + 4L) + varint(index.length() - 1L);
    write(Path.of(prefix + ".data-00000-of-00001"), data);
    return write(
        Path.of(prefix + ".index"),
        block
            + masked(block)
            + index
            + masked(index)
            + handles
            + "\0".repeat(40 - handles.length())
            + longs(0xDB47_7524_8B80_FB57L));
  }

  /** CANN's dump of an operator with one vector in and one out. */
  public static String operator(float[] input, float[] output) {
    String header =
        field(
                3,
                field(1, 1)
                    + field(3, field(1, varint(output.length)))
                    + field(6, 4L * output.length))
            + field(
                4, field(1, 1) + field(3, field(1, input.length)) + field(5, 4L * input.length));
    return longs(header.length()) + header + floats(input) + floats(output);
  }

  private static String row(String key, String value) {
    return "\0" + varint(key.length()) + varint(value.length()) + key + value;
  }

  private static String masked(String bytes) {
    var crc = new CRC32C();
    crc.update(bytes.getBytes(ISO_8859_1));
    return longs(Integer.rotateRight((int) crc.getValue(), 15) + 0xA282_EAD8L).substring(0, 4);
  }
}
