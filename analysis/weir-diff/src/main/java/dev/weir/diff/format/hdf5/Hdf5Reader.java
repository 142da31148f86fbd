package dev.weir.diff.format.hdf5;

import dev.weir.diff.file.ModelFormat;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorFileContents.SkippedBytes;
import dev.weir.diff.file.TensorFileContents.SupportedTensor;
import dev.weir.diff.file.TensorFileContents.UnsupportedTensor;
import dev.weir.diff.format.hdf5.Hdf5Members.Attribute;
import dev.weir.diff.format.hdf5.Hdf5Members.ExternalLink;
import dev.weir.diff.format.hdf5.Hdf5Members.HardLink;
import dev.weir.diff.format.hdf5.Hdf5Members.SoftLink;
import dev.weir.diff.format.hdf5.Hdf5Type.Numeric;
import dev.weir.diff.format.hdf5.Hdf5Type.Reference;
import dev.weir.dump.format.UniqueNames;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import io.jhdf.exceptions.HdfException;
import io.jhdf.object.message.DataSpace;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Turns the datasets of an HDF5 file into tensors, and its attributes into plain values. */
final class Hdf5Reader {
  /** A valid file's records are read a few times at most. */
  private static final int MAX_PASSES = 64;

  /** An attribute of this many bytes or numbers is data, and no longer a setting. */
  private static final int MANY_BYTES = 1024;

  private static final int MANY_NUMBERS = 32;
  private static final int NULL_DATASPACE = 2;

  /** MATLAB's text, which has the date of the save. */
  private static final String MATLAB_HEADER = "MATLAB 7.3 MAT-file";

  private static final int MATLAB_HEADER_BYTES = 128;

  private final TensorFileContents contents = new TensorFileContents().withFormat(ModelFormat.HDF5);
  private final UniqueNames names = new UniqueNames();
  private final MappedHdf5 file;
  private final Hdf5Tree tree;
  private final Hdf5Layout layout;
  private final Hdf5Values values;

  private Hdf5Reader(MappedHdf5 file, Hdf5Tree tree) {
    this.file = file;
    this.tree = tree;
    layout = new Hdf5Layout(file);
    values = new Hdf5Values(file, tree.pathByAddress);
  }

  static TensorFileContents read(Hdf5Source source) throws IOException {
    try (Storage.Reader mapping = source.bytes().open()) {
      MemorySegment bytes = mapping.whole();
      var tree = new Hdf5Tree();
      Hdf5Reader reader =
          source.interpret(
              tree::current,
              () -> {
                var opened = new Hdf5Reader(new MappedHdf5(source, bytes, MAX_PASSES), tree);
                opened.skipSurroundings();
                tree.read(opened.file);
                return opened;
              });
      for (var link : tree.links.entrySet()) {
        source.interpret(link::getKey, () -> reader.addLink(link.getKey(), link.getValue()));
      }
      return reader.contents;
    }
  }

  private void skipSurroundings() {
    Hdf5Source source = file.source();
    long available = file.size() - source.base();
    if (file.endAddress() > available) {
      throw new HdfException(
          "it should have %s bytes, and has %s; it may be cut short"
              .formatted(source.base() + file.endAddress(), file.size()));
    }
    contents.skip(
        TensorFileContents.EXTRA_BYTES,
        "lies after the end of the HDF5 file",
        List.of(source.range(file.endAddress(), available - file.endAddress())));
    ByteBuffer block = file.mapNoOffset(0, source.base());
    ByteBuffer head = block.slice(0, Math.min(block.limit(), MATLAB_HEADER.length()));
    if (MATLAB_HEADER.contentEquals(StandardCharsets.ISO_8859_1.decode(head))) {
      block.position(MATLAB_HEADER_BYTES);
    }
    contents.skip(
        "(user block)",
        "precedes the HDF5 file's signature",
        List.of(file.storageOf(Hdf5Values.withoutPadding(block))));
  }

  private TensorFileContents addLink(String path, Hdf5Members.Target link) throws IOException {
    switch (tree.resolve(path, link)) {
      case HardLink(long address) -> addObject(path, address);
      case SoftLink(String target) -> skipLink(path, target);
      case ExternalLink(String other, String target) -> {
        String reason =
            "is a link to `%s` in %s, which Weir does not follow; `h5repack --merge` copies it in"
                .formatted(target, other);
        addUnsupported(path, reason, null, false);
      }
    }
    return contents;
  }

  private void skipLink(String path, String target) {
    var bytes = new RawBytes(target, List.of());
    String reason = "is a link to `" + target + "`, and is not listed under this name";
    contents.skipped().add(new SkippedBytes(path, reason, bytes, true));
  }

  private void addObject(String path, long address) throws IOException {
    var header = new Hdf5Header(file, address);
    boolean isDataset = header.has(Hdf5Header.LAYOUT) || header.has(Hdf5Header.DATASPACE);
    String first = Objects.requireNonNull(tree.pathByAddress.get(address));
    if (!isDataset && !path.equals(first)) {
      skipLink(path, "/" + first);
      return;
    }
    for (var attribute : Hdf5Members.attributes(file, header).entrySet()) {
      addAttribute(path + "@" + attribute.getKey(), attribute.getValue());
    }
    if (isDataset) {
      addDataset(path, header);
    }
  }

  private void addDataset(String path, Hdf5Header header) {
    Hdf5Type type = Hdf5TypeParser.parse(header.get(Hdf5Header.DATATYPE));
    // Keras saves bfloat16 as opaque bytes, with the type's name in an attribute.
    if (type instanceof Hdf5Type.Opaque(int size, _, _)
        && size == DataType.BFLOAT16.bytes()
        && "bfloat16".equals(contents.items().get(path + "@dtype"))) {
      type = new Numeric(DataType.BFLOAT16, ByteOrder.LITTLE_ENDIAN, "");
    }
    DataSpace space =
        DataSpace.readDataSpace(header.get(Hdf5Header.DATASPACE), file.getSuperblock());
    List<Long> shape = shapeOf(space);
    if (space.getType() == NULL_DATASPACE) {
      addUnsupported(path, "has no shape and no values", new RawBytes("" + type, List.of()), true);
      return;
    }
    switch (layout.valuesOf(path, header, type, space)) {
      case Hdf5Layout.Decoded(Storage elements) -> addValues(path, type, shape, elements);
      case Hdf5Layout.Undecoded(String reason, RawBytes bytes) ->
          addUnsupported(
              path,
              reason,
              bytes == null || type.hasAddresses()
                  ? null
                  : new RawBytes(type + " " + shape + bytes.description(), bytes.parts()),
              type.isText());
    }
  }

  private void addAttribute(String name, Attribute attribute) throws IOException {
    Hdf5Type type = attribute.type();
    ByteBuffer elements = attribute.values();
    List<Long> shape = shapeOf(attribute.space());
    long length = attribute.space().getTotalLength();
    boolean large = length >= MANY_NUMBERS || elements.remaining() >= MANY_BYTES;
    if (large && !type.isText() && !type.contains(Reference.class::isInstance)) {
      addValues(name, type, shape, file.storageOf(elements));
    } else if (type instanceof Numeric numeric && length > 0) {
      contents.items().put(name, textOf(tensorOf(numeric, shape, file.storageOf(elements))));
    } else {
      contents.items().put(name, length == 0 ? "[]" : values.text(type, elements));
    }
  }

  private void addValues(String name, Hdf5Type type, List<Long> shape, Storage elements) {
    file.charge(name.length());
    switch (type) {
      case Numeric numeric -> {
        StoredTensor tensor = tensorOf(numeric, shape, elements);
        contents.tensors().add(new SupportedTensor(names.unique(name), tensor));
        if (!numeric.labels().isEmpty()) {
          contents.items().put(name + "@(labels)", numeric.labels());
        }
      }
      case Hdf5Type.Array(_, List<Long> inner, Hdf5Type element) ->
          addValues(
              name, element, Stream.concat(shape.stream(), inner.stream()).toList(), elements);
      case Hdf5Type.Compound(int size, List<Hdf5Type.Member> members) -> {
        for (Hdf5Type.Member member : members) {
          var field = new FieldStorage(elements, size, member.offset(), member.type().size());
          addValues(name + "/" + member.name(), member.type(), shape, field);
        }
      }
      default -> addUninterpreted(name, type, shape, elements);
    }
  }

  private void addUninterpreted(String name, Hdf5Type type, List<Long> shape, Storage elements) {
    String kind =
        switch (type) {
          case Hdf5Type.Opaque opaque -> opaque.kind();
          case Reference _ -> "references";
          default -> type.isText() ? "strings" : "lists of variable length";
        };
    Storage bytes =
        type.hasAddresses()
            ? new Hdf5Values.Digest(file.source(), tree.pathByAddress, name, type, elements)
            : elements;
    // The references of HDF5 1.12 can point into other files.
    boolean local =
        !type.contains(part -> part instanceof Reference(_, int form) && form > Reference.REGION);
    addUnsupported(
        name,
        "holds " + kind + ", which Weir does not read",
        local ? new RawBytes(type + " " + shape, List.of(bytes)) : null,
        type.isText() || type.hasAddresses());
  }

  private void addUnsupported(
      String name, String reason, @Nullable RawBytes bytes, boolean auxiliary) {
    contents.tensors().add(new UnsupportedTensor(names.unique(name), reason, bytes, auxiliary));
  }

  private static List<Long> shapeOf(DataSpace space) {
    List<Long> shape = Arrays.stream(space.getDimensionsAsLong()).boxed().toList();
    var _ = Shapes.length(shape);
    long[] limits = space.getMaxSizes();
    for (int axis = 0; axis < limits.length; axis++) {
      if (Long.compareUnsigned(shape.get(axis), limits[axis]) > 0) {
        throw new HdfException("its shape " + shape + " exceeds " + Arrays.toString(limits));
      }
    }
    return shape;
  }

  private static StoredTensor tensorOf(Numeric type, List<Long> shape, Storage elements) {
    return StoredTensor.packed(type.type(), shape, elements, type.order(), false);
  }

  private static String textOf(StoredTensor tensor) throws IOException {
    var numbers = new ArrayList<String>();
    try (var reader = new TensorReader(tensor, 0, tensor.length())) {
      while (reader.advance()) {
        for (int i = 0; i < reader.block.length; i++) {
          numbers.add(reader.block.value(i).text(tensor.type()));
        }
      }
    }
    return tensor.shape().isEmpty() ? numbers.getFirst() : numbers.toString();
  }
}
