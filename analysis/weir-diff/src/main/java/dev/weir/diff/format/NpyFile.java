package dev.weir.diff.format;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.zip.ZipReader;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.StridedLayout;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads numpy's {@code .npy} files, and {@code .npz} archives of them. */
final class NpyFile {
  static final String MAGIC = "\u0093NUMPY";

  private static final int MAX_HEADER_BYTES = 1 << 20;
  private static final Pattern DESCR =
      Pattern.compile("['\"]descr['\"]\\s*:\\s*(?:['\"]([<>|=]?)([^'\"]*)['\"]|\\[)");
  private static final Pattern FORTRAN =
      Pattern.compile("['\"]fortran_order['\"]\\s*:\\s*(True|False)");
  private static final Pattern SHAPE = Pattern.compile("['\"]shape['\"]\\s*:\\s*\\(([^()]*)\\)");

  private static final Pattern AXIS = Pattern.compile("\\s*[0-9]{1,18}L?\\s*");

  /** numpy has no bfloat16 of its own, and saves one as two opaque bytes ({@code V2}). */
  private static final Map<String, DataType> TYPES =
      Map.ofEntries(
          Map.entry("b1", DataType.BOOL),
          Map.entry("i1", DataType.INT8),
          Map.entry("u1", DataType.UINT8),
          Map.entry("i2", DataType.INT16),
          Map.entry("u2", DataType.UINT16),
          Map.entry("i4", DataType.INT32),
          Map.entry("u4", DataType.UINT32),
          Map.entry("i8", DataType.INT64),
          Map.entry("u8", DataType.UINT64),
          Map.entry("f2", DataType.FLOAT16),
          Map.entry("V2", DataType.BFLOAT16),
          Map.entry("f4", DataType.FLOAT32),
          Map.entry("f8", DataType.FLOAT64),
          Map.entry("c8", DataType.COMPLEX64),
          Map.entry("c16", DataType.COMPLEX128));

  private NpyFile() {}

  static TensorFileContents read(FileStorage file) throws IOException {
    var contents = new TensorFileContents();
    try (InputStream in = Files.newInputStream(file.file())) {
      add(
          contents,
          TensorFileContents.NAMELESS,
          in,
          file.size(),
          at -> file.slice(at, file.size() - at));
    }
    return contents;
  }

  static TensorFileContents readZip(List<ZipReader.ZipMember> members) throws IOException {
    var contents = new TensorFileContents();
    for (ZipReader.ZipMember member : members) {
      if (!member.name().endsWith(".npy")) {
        contents.skipMember(member.name(), member.storageFrom(0, true));
        continue;
      }
      String name = member.name().substring(0, member.name().length() - ".npy".length());
      try (InputStream in = member.open()) {
        var _ =
            MalformedFileException.withContext(
                "`" + member.name() + "`",
                () -> add(contents, name, in, member.size(), at -> member.storageFrom(at, true)));
      }
    }
    return contents;
  }

  private static TensorFileContents add(
      TensorFileContents contents,
      String name,
      InputStream in,
      long size,
      LongFunction<Storage> from)
      throws IOException {
    byte[] lead = readFully(in, MAGIC.length() + 2);
    if (!new String(lead, StandardCharsets.ISO_8859_1).startsWith(MAGIC)) {
      throw new IllegalArgumentException("does not start as an npy file does");
    }
    int version = lead[MAGIC.length()];
    if (version < 1 || version > 3) {
      throw new IllegalArgumentException("has npy version " + version + ", and Weir reads 1 to 3");
    }
    byte[] field = readFully(in, version == 1 ? Short.BYTES : Integer.BYTES);
    long length =
        ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN).put(field).getLong(0);
    long start = lead.length + field.length + length;
    if (length > MAX_HEADER_BYTES || start > size) {
      throw new IllegalArgumentException(
          "claims a header of %s bytes; it has %s in all, and the most for a header is 1 MiB"
              .formatted(length, size));
    }
    String header = new String(readFully(in, (int) length), StandardCharsets.UTF_8);
    TensorFileContents.FileTensor member = parseHeader(name, header, from.apply(start));
    contents.tensors().add(member);
    if (member instanceof TensorFileContents.SupportedTensor(_, StoredTensor tensor, _)) {
      contents.skip(
          name.equals(TensorFileContents.NAMELESS)
              ? TensorFileContents.EXTRA_BYTES
              : name + "/" + TensorFileContents.EXTRA_BYTES,
          "follows the end of an array, and may be another",
          List.of(from.apply(start + tensor.length() * tensor.type().bytes())));
    }
    return contents;
  }

  private static TensorFileContents.FileTensor parseHeader(
      String name, String header, Storage data) {
    Matcher descr = find(DESCR, header, "descr");
    DataType type = descr.group(2) == null ? null : TYPES.get(descr.group(2));
    if (type == null) {
      return new TensorFileContents.UnsupportedTensor(
          name, whyUnreadable(descr.group(2)), new RawBytes(header.strip(), List.of(data)));
    }
    var shape = new ArrayList<Long>();
    for (String axis : find(SHAPE, header, "shape").group(1).split(",", -1)) {
      if (!axis.isBlank()) {
        shape.add(axis(axis));
      }
    }
    long bytes = Shapes.length(shape) * type.bytes();
    if (bytes > data.size()) {
      throw new IllegalArgumentException(
          "%s %s takes %s bytes, and only %s follow the header; it may be cut short"
              .formatted(type, shape, bytes, data.size()));
    }

    ByteOrder order = descr.group(1).equals(">") ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN;
    boolean fortran = find(FORTRAN, header, "fortran_order").group(1).equals("True");
    return new TensorFileContents.SupportedTensor(
        name, StoredTensor.of(type, shape, data, StridedLayout.packed(shape, order, fortran)));
  }

  private static String whyUnreadable(@Nullable String code) {
    if (code == null) {
      return "is a structured array, and Weir reads arrays of plain numbers";
    }
    return code.startsWith("O")
        ? "is an object array, which is a pickle and no tensor"
        : "has numpy's type `" + code + "`, which is not a numeric type that Weir reads";
  }

  /** Parses one size of a shape. Python 2 wrote a long with an L suffix. */
  private static long axis(String text) {
    if (!AXIS.matcher(text).matches()) {
      throw new IllegalArgumentException("its shape has `" + text.strip() + "` for a size");
    }
    return Long.parseLong(text.replace("L", "").strip());
  }

  private static Matcher find(Pattern pattern, String header, String key) {
    Matcher matcher = pattern.matcher(header);
    if (!matcher.find()) {
      throw new IllegalArgumentException("its header has no valid `" + key + "`");
    }
    return matcher;
  }

  private static byte[] readFully(InputStream in, int count) throws IOException {
    byte[] bytes = in.readNBytes(count);
    if (bytes.length < count) {
      throw new IllegalArgumentException("ends within its header");
    }
    return bytes;
  }
}
