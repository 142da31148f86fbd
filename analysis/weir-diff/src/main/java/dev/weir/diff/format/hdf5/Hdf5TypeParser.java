package dev.weir.diff.format.hdf5;

import dev.weir.diff.format.hdf5.Hdf5Type.Member;
import dev.weir.diff.format.hdf5.Hdf5Type.Numeric;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Shapes;
import io.jhdf.Utils;
import io.jhdf.exceptions.HdfException;
import io.jhdf.object.datatype.FixedPoint;
import io.jhdf.object.datatype.FloatingPoint;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/**
 * Parses a datatype message. jHDF parses the numbers in it. Its classes for the other types refuse
 * versions 4 and 5, which HDF5 has written since 1.12, as well as region references.
 */
final class Hdf5TypeParser {
  private static final int MAX_DEPTH = 32;
  private static final int VAX_ORDER = 0x40;

  /** By the bits of the exponent and the fraction, and the exponent's bias. */
  private static final Map<List<Integer>, DataType> FLOATS =
      Map.of(
          List.of(5, 2, 15), DataType.FLOAT8_E5M2,
          List.of(5, 10, 15), DataType.FLOAT16,
          List.of(8, 7, 127), DataType.BFLOAT16,
          List.of(8, 23, 127), DataType.FLOAT32,
          List.of(11, 52, 1023), DataType.FLOAT64);

  /** What h5py, MATLAB and Octave call the parts of a complex number. */
  private static final List<String> COMPLEX_PARTS = List.of("r i", "real imag");

  private final ByteBuffer in;
  private final int depth;
  private final int start;
  private final int version;
  private final int typeClass;
  private final int bits;
  private final int size;

  private Hdf5TypeParser(ByteBuffer in, int depth) {
    this.in = in;
    this.depth = depth;
    start = in.position();
    int head = in.getInt();
    typeClass = head & 0xF;
    version = (head >>> 4) & 0xF;
    bits = head >>> 8;
    size = in.getInt();
  }

  static Hdf5Type parse(ByteBuffer message) {
    return new Hdf5TypeParser(message, 0).parse();
  }

  private Hdf5Type parse() {
    require(depth < MAX_DEPTH && size > 0);
    Hdf5Type type =
        switch (typeClass) {
          case 0, 4 -> integer();
          case 1 -> floatingPoint();
          case 2 -> opaque("times", 2);
          case 3 -> new Hdf5Type.Text(size);
          case 5 -> opaque("opaque values", bits & 0xFF);
          case 6 -> compound();
          case 7 -> new Hdf5Type.Reference(size, bits & 0xF);
          case 8 -> enumeration();
          case 9 -> new Hdf5Type.Sequence(size, inner(), (bits & 0xF) == 1);
          case 10 -> array();
          case 11 -> complex();
          default -> throw new HdfException("it has a type of the unknown class " + typeClass);
        };
    require(type.size() == size);
    return type;
  }

  private Hdf5Type inner() {
    return new Hdf5TypeParser(in, depth + 1).parse();
  }

  /** A bit field has the layout of an unsigned integer, and h5py reads it as one. */
  private Hdf5Type integer() {
    var number = new FixedPoint(in.position(start));
    String name = (number.isSigned() ? "int" : "uint") + number.getBitPrecision();
    return DataType.named(name)
        .filter(type -> type.bytes() == size && number.getBitOffset() == 0)
        .<Hdf5Type>map(type -> new Numeric(type, number.getByteOrder(), ""))
        .orElseGet(
            () -> opaque(number.getBitPrecision() + "-bit integers in " + size + " bytes", 0));
  }

  private Hdf5Type floatingPoint() {
    if ((bits & VAX_ORDER) != 0) {
      return opaque("VAX floats", 12);
    }
    var number = new FloatingPoint(in.position(start));
    int fraction = number.getMantissaSize();
    DataType type =
        FLOATS.get(List.of((int) number.getExponentSize(), fraction, number.getExponentBias()));
    return type != null
            && type.bytes() == size
            && number.getMantissaLocation() == 0
            && number.getExponentLocation() == fraction
            && number.getSignLocation() == Byte.SIZE * size - 1
        ? new Numeric(type, number.getByteOrder(), "")
        : opaque(number.getBitPrecision() + "-bit floats", 0);
  }

  private Hdf5Type enumeration() {
    Hdf5Type base = inner();
    var names = new ArrayList<String>();
    for (int i = 0; i < (bits & 0xFFFF); i++) {
      names.add(name());
    }
    var values = new TreeMap<String, String>();
    for (String name : names) {
      values.put(name, "0x" + hex(Utils.createSubBuffer(in, size)));
    }
    if (!(base instanceof Numeric(DataType type, ByteOrder order, _))) {
      return opaque("enumerated values", 0);
    }
    return values.equals(Map.of("FALSE", "0x00", "TRUE", "0x01"))
        ? new Numeric(DataType.BOOL, order, "")
        : new Numeric(type, order, values.toString());
  }

  private Hdf5Type compound() {
    var members = new ArrayList<Member>();
    long used = 0;
    for (int i = 0; i < (bits & 0xFFFF); i++) {
      String name = name();
      int offset =
          Utils.readBytesAsUnsignedInt(in, version < 3 ? 4 : Utils.bytesNeededToHoldNumber(size));
      List<Long> shape = List.of();
      if (version == 1) {
        ByteBuffer axes = Utils.createSubBuffer(in, 28);
        shape = sizes(axes.position(12), axes.get(0));
      }
      Hdf5Type type = shape.isEmpty() ? inner() : arrayOf(shape, inner());
      used += type.size();
      require(offset <= size - type.size() && used <= size);
      members.add(new Member(name, offset, type));
    }
    require(!members.isEmpty());
    Member real = members.getFirst();
    Member imaginary = members.getLast();
    boolean isComplex =
        members.size() == 2
            && COMPLEX_PARTS.contains(
                (real.name() + " " + imaginary.name()).toLowerCase(Locale.ROOT))
            && real.type().equals(imaginary.type())
            && imaginary.offset() > real.offset()
            && used == size;
    var compound = new Hdf5Type.Compound(size, members);
    return isComplex ? complexOf(real.type(), compound) : compound;
  }

  private Hdf5Type complex() {
    Hdf5Type part = inner();
    Hdf5Type pairs = opaque("complex numbers of another type than complex64 and complex128", 0);
    boolean rectangular = (bits & 0b111) == 1;
    return rectangular ? complexOf(part, pairs) : pairs;
  }

  private static Hdf5Type complexOf(Hdf5Type part, Hdf5Type otherwise) {
    if (!(part instanceof Numeric(DataType type, ByteOrder order, _))) {
      return otherwise;
    }
    return switch (type) {
      case FLOAT32 -> new Numeric(DataType.COMPLEX64, order, "");
      case FLOAT64 -> new Numeric(DataType.COMPLEX128, order, "");
      default -> otherwise;
    };
  }

  private Hdf5Type array() {
    int rank = in.get();
    in.position(in.position() + (version < 3 ? 3 : 0));
    List<Long> shape = sizes(in, rank);
    in.position(in.position() + (version < 3 ? Integer.BYTES * rank : 0));
    return arrayOf(shape, inner());
  }

  private static Hdf5Type arrayOf(List<Long> shape, Hdf5Type element) {
    long bytes = Math.multiplyExact(Shapes.length(shape), element.size());
    require(bytes > 0);
    return new Hdf5Type.Array(Math.toIntExact(bytes), shape, element);
  }

  private Hdf5Type opaque(String kind, int unreadBytes) {
    in.position(in.position() + unreadBytes);
    // The first byte has the version, which does not change what the values mean.
    return new Hdf5Type.Opaque(size, kind, hex(in.slice(start + 1, in.position() - start - 1)));
  }

  private String name() {
    int before = in.position();
    String name = Utils.readUntilNull(in);
    if (version < 3) {
      in.position(before + (int) Utils.nextMultipleOfEight(in.position() - before));
    }
    return name;
  }

  private static List<Long> sizes(ByteBuffer from, int rank) {
    var sizes = new ArrayList<Long>();
    for (int axis = 0; axis < rank; axis++) {
      sizes.add(Integer.toUnsignedLong(from.getInt()));
    }
    return sizes;
  }

  private static String hex(ByteBuffer buffer) {
    byte[] bytes = new byte[buffer.remaining()];
    buffer.get(bytes);
    return HexFormat.of().formatHex(bytes);
  }

  private static void require(boolean valid) {
    if (!valid) {
      throw new HdfException("it has a type whose parts do not fit together");
    }
  }
}
