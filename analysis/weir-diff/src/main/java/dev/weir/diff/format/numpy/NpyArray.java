package dev.weir.diff.format.numpy;

import dev.weir.diff.file.DeclaredTypes;
import dev.weir.diff.file.ElementType;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorFileContents.FileTensor;
import dev.weir.diff.file.TensorFileContents.SupportedTensor;
import dev.weir.diff.file.TensorFileContents.UnsupportedTensor;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.ConcatenatedStorage;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.StridedLayout;
import java.io.IOException;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * An array whose items have a known size, or a field of one.
 *
 * @param data starts at the first item, and may go on after the last
 */
record NpyArray(String name, NpyType type, List<Long> shape, boolean fortran, Storage data) {
  /** Strings, dates and durations, which data sets have beside their numbers. */
  private static final String LABEL = "[SUMm][0-9].*";

  /** How many bytes the items take. */
  long bytes() {
    return Shapes.length(List.of(Shapes.length(shape), type.bytes()));
  }

  /** The array as a tensor, or a structured array's fields. */
  List<FileTensor> tensors(Path file, DeclaredTypes declared) throws IOException {
    if (bytes() > data.size()) {
      throw new IllegalArgumentException(
          "%s %s takes %s bytes, and only %s follow the header; it may be cut short"
              .formatted(typeName(), shape, bytes(), data.size()));
    }
    return switch (type) {
      case NpyType.Plain plain -> List.of(tensor(plain, file, declared));
      case NpyType.Structure structure -> fields(structure, file, declared);
    };
  }

  private List<FileTensor> fields(NpyType.Structure structure, Path file, DeclaredTypes declared)
      throws IOException {
    var tensors = new ArrayList<FileTensor>();
    long offset = 0;
    for (NpyType.Field field : structure.fields()) {
      boolean isPadding =
          field.name().isEmpty() && field.type() instanceof NpyType.Plain plain && plain.isOpaque();
      if (!isPadding) {
        var array =
            new NpyArray(
                TensorFileContents.nameWithin(name, field.name()),
                field.type(),
                Stream.concat(shape.stream(), field.shape().stream()).toList(),
                false,
                gather(offset, field.bytes()));
        tensors.addAll(array.tensors(file, declared));
      }
      offset += field.bytes();
    }
    return tensors;
  }

  private FileTensor tensor(NpyType.Plain plain, Path file, DeclaredTypes declared)
      throws IOException {
    ElementType element = plain.elementType().orElse(null);
    if (element != null) {
      if (plain.isOpaque() || element.stored() == DataType.FLOAT8_E5M2) {
        declared.confirm(element);
      }
      return new SupportedTensor(
          name,
          element.narrow() == null
              ? StoredTensor.of(
                  element.stored(),
                  shape,
                  data,
                  StridedLayout.packed(shape, plain.order(), fortran))
              : element.view(shape, gather(0, plain.bytes()), plain.order()));
    }
    Storage items = gather(0, plain.bytes());
    Optional<StoredTensor> typed =
        plain.isOpaque()
            ? declared.readOpaque(file, name, shape, plain.bytes(), items)
            : Optional.empty();
    if (typed.isPresent()) {
      return new SupportedTensor(name, typed.get());
    }
    boolean isLabel = plain.code().matches(LABEL);
    return new UnsupportedTensor(
        name, whyUnread(plain), new RawBytes(plain + " " + shape, List.of(items)), isLabel);
  }

  /** Why an array of a type is not read. */
  static String whyUnread(NpyType.Plain type) {
    String code = type.code();
    if (type.isOpaque()) {
      return "has numpy's opaque type `%s`; give its real type with --dtype TYPE%s"
          .formatted(code, type.bytes() == 1 ? ", such as --dtype float8_e4m3fn" : "");
    }
    if (code.matches(LABEL)) {
      return code.matches("[SU].*")
          ? TensorFileContents.STRINGS
          : "is an array of dates or durations";
    }
    return code.matches("f1[26]|c24|c32")
        ? "is a long double, whose format depends on the machine; save it as float64"
        : "has numpy's type `" + code + "`, which is not a numeric type that Weir reads";
  }

  private String typeName() {
    return type instanceof NpyType.Plain plain
        ? plain.elementType().map(ElementType::name).orElse(plain.code())
        : "a structured array";
  }

  /** The same range of each item's bytes, with the items in row-major order. */
  private Storage gather(long offset, long count) {
    var sizes = new ArrayList<>(shape);
    sizes.add(count);
    var strides = new ArrayList<>(Shapes.strides(shape, fortran));
    strides.replaceAll(stride -> stride * type.bytes());
    strides.add(1L);
    var layout = new StridedLayout(offset, strides, ByteOrder.LITTLE_ENDIAN, false, false, null);
    return new ConcatenatedStorage(
        List.of(StoredTensor.of(DataType.UINT8, sizes, data, layout)), 0);
  }
}
