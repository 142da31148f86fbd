package dev.weir.diff.file;

import dev.weir.tensor.DataType;
import dev.weir.tensor.data.NarrowType;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * The types and shapes that the user gives, with {@code --dtype} and {@code --shape}, for raw files
 * and for numpy arrays of an opaque type. It records which were used, so an instance serves one
 * command, on one thread.
 */
public final class DeclaredTypes {
  /** The size that stands for whatever the other sizes leave. */
  private static final long INFERRED = -1;

  private final PathRules<ElementType> types;
  private final PathRules<List<Long>> shapes;
  private final Set<StoredTensor> shapeless = Collections.newSetFromMap(new IdentityHashMap<>());

  /**
   * Parses the options' values.
   *
   * @throws IllegalArgumentException if one is not valid
   */
  public DeclaredTypes(List<String> dtypes, List<String> shapes) {
    types = new PathRules<>("--dtype", dtypes, DeclaredTypes::parseType);
    this.shapes = new PathRules<>("--shape", shapes, DeclaredTypes::parseShape);
  }

  /** No declarations. */
  public static DeclaredTypes none() {
    return new DeclaredTypes(List.of(), List.of());
  }

  /** Whether no type was declared. */
  public boolean isEmpty() {
    return types.isEmpty();
  }

  /**
   * Reads a file that has no header, if a type was declared for it.
   *
   * @param patternOnly whether the declaration must name the file by a pattern
   */
  public Optional<StoredTensor> readRaw(FileStorage file, boolean patternOnly) throws IOException {
    List<String> paths = pathsOf(file.file(), TensorFileContents.NAMELESS);
    ElementType type = types.use(paths, patternOnly).orElse(null);
    if (type == null) {
      return Optional.empty();
    }
    int itemBytes = type.stored().bytes();
    if (file.size() % itemBytes != 0) {
      throw new IllegalArgumentException(
          "has %s bytes, which is not a multiple of the %s that a %s takes; check --dtype"
              .formatted(file.size(), itemBytes, type));
    }
    Optional<List<Long>> shape = shapes.use(paths, false);
    StoredTensor tensor = view(type, shape.orElse(List.of(INFERRED)), file);
    if (shape.isEmpty()) {
      shapeless.add(tensor);
    }
    return Optional.of(tensor);
  }

  /**
   * Reads an array whose file gives only its shape and the size of its items, if a type was
   * declared for it.
   *
   * @param items in row-major order
   */
  public Optional<StoredTensor> readOpaque(
      Path file, String name, List<Long> shape, long itemBytes, Storage items) throws IOException {
    List<String> paths = pathsOf(file, name);
    ElementType type = types.use(paths, false).orElse(null);
    if (type == null) {
      return Optional.empty();
    }
    if (type.stored().bytes() != itemBytes) {
      throw new IllegalArgumentException(
          "has the opaque type `V%s`, which is not the size of a %s; give its own type with --dtype 'PATTERN=TYPE'"
              .formatted(itemBytes, type));
    }
    var own = new ArrayList<>(shape.isEmpty() && type.perItem() > 1 ? List.of(1L) : shape);
    if (type.perItem() > 1) {
      own.set(own.size() - 1, own.getLast() * type.perItem());
    }
    return Optional.of(view(type, shapes.use(paths, false).orElse(own), items));
  }

  /**
   * Notes that numpy's stand-in for this type was read as it, so that declaring it is no mistake.
   */
  public void confirm(ElementType type) {
    types.confirm(type);
  }

  /** Whether any tensor {@link #isShapeless}. */
  public boolean hasShapeless() {
    return !shapeless.isEmpty();
  }

  /** Whether a tensor is a vector only because it is a raw file for which no shape was given. */
  public boolean isShapeless(StoredTensor tensor) {
    return shapeless.contains(tensor);
  }

  /** Fails if a declaration has applied to nothing, since the user then expects another result. */
  public void requireAllUsed() throws IOException {
    Optional<String> unused = types.firstUnused().or(shapes::firstUnused);
    if (unused.isPresent()) {
      throw new IOException(
          unused.get()
              + " applies to nothing. --dtype and --shape describe raw files and numpy arrays of an"
              + " opaque type, and never a file that states its own type. To give files different"
              + " values, or to choose files in a folder, put a pattern first: 'out.bin=float16'");
    }
  }

  private static List<String> pathsOf(Path file, String name) {
    var paths = new ArrayList<String>();
    for (Path path : List.of(file, file.toAbsolutePath().normalize())) {
      paths.add(path.toString());
      if (!name.equals(TensorFileContents.NAMELESS)) {
        paths.add(path + "/" + name);
      }
    }
    return paths;
  }

  private static StoredTensor view(ElementType type, List<Long> sizes, Storage bytes)
      throws IOException {
    long items = bytes.size() / type.stored().bytes();
    long length = items * type.perItem();
    long known = Shapes.length(sizes.stream().filter(size -> size != INFERRED).toList());
    List<Long> shape =
        sizes.stream().map(size -> size == INFERRED ? length / Math.max(1, known) : size).toList();
    if (Math.ceilDiv(Shapes.length(shape), type.perItem()) != items) {
      throw new IllegalArgumentException(
          "holds %s elements of %s, which do not fit the shape %s; check --dtype and --shape"
              .formatted(length, type, sizes));
    }
    NarrowType narrow = type.narrow();
    if (narrow != null && type.perItem() == 1 && narrow.bits() < Byte.SIZE) {
      requireOneCodePerByte(narrow, bytes);
    }
    return type.view(shape, bytes, ByteOrder.LITTLE_ENDIAN);
  }

  /** With the wrong type, a difference in the bits that are not decoded would pass unseen. */
  private static void requireOneCodePerByte(NarrowType type, Storage bytes) throws IOException {
    StoredTensor signed = StoredTensor.packed(DataType.INT8, List.of(bytes.size()), bytes);
    boolean mayExtendSign = type == NarrowType.INT4 || type == NarrowType.INT2;
    long least = mayExtendSign ? -(1L << (type.bits() - 1)) : 0;
    try (var reader = new TensorReader(signed, 0, signed.length())) {
      while (reader.advance()) {
        for (int i = 0; i < reader.block.length; i++) {
          long code = reader.block.integer(i);
          if (code < least || code >= 1L << type.bits()) {
            int perByte = Byte.SIZE / type.bits();
            throw new IllegalArgumentException(
                "has the byte 0x%02x, which is not one %s; %s"
                    .formatted(
                        (byte) code,
                        type,
                        perByte > 1
                            ? "if the elements are packed, give --dtype " + type + "_x" + perByte
                            : "check --dtype"));
          }
        }
      }
    }
  }

  private static ElementType parseType(String name) {
    return ElementType.named(name)
        .orElseThrow(
            () ->
                new IllegalArgumentException(
                    "the type must be one of "
                        + ElementType.ALL.stream()
                            .map(ElementType::name)
                            .collect(Collectors.joining(", "))));
  }

  /** Accepts a shape as Weir and Python print it, too. */
  private static List<Long> parseShape(String text) {
    String sizes = text.replaceAll("^[(\\[]|,?\\s*[)\\]]$", "").strip();
    var shape = new ArrayList<Long>();
    for (String size : sizes.isEmpty() ? new String[0] : sizes.split("[,x]", -1)) {
      if (!size.strip().matches("-1|[0-9]{1,18}")) {
        throw new IllegalArgumentException("a shape is a list of sizes, such as 2,3 or -1,768");
      }
      shape.add(Long.parseLong(size.strip()));
    }
    if (Collections.frequency(shape, INFERRED) > 1) {
      throw new IllegalArgumentException("only one size may be -1");
    }
    return shape;
  }
}
