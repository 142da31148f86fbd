package dev.weir.diff.format.hdf5;

import dev.weir.diff.format.hdf5.Hdf5Type.Member;
import dev.weir.diff.format.hdf5.Hdf5Type.Numeric;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Shapes;
import io.jhdf.exceptions.HdfException;
import io.jhdf.object.datatype.ArrayDataType;
import io.jhdf.object.datatype.BitField;
import io.jhdf.object.datatype.CompoundDataType;
import io.jhdf.object.datatype.EnumDataType;
import io.jhdf.object.datatype.FixedPoint;
import io.jhdf.object.datatype.FloatingPoint;
import io.jhdf.object.datatype.Reference;
import io.jhdf.object.datatype.StringData;
import io.jhdf.object.datatype.VariableLength;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Has jHDF parse a datatype message, and finds Weir's types in the result. */
final class Hdf5Types {
  private static final int OPAQUE_CLASS = 5;
  private static final int LAST_CLASS = 11;
  private static final int LAST_VERSION = 5;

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

  private final String definition;

  private Hdf5Types(String definition) {
    this.definition = definition;
  }

  static Hdf5Type parse(ByteBuffer message) {
    int typeClass = message.get(0) & 0xF;
    int version = (message.get(0) >> 4) & 0xF;
    int size = message.getInt(4);
    require(typeClass <= LAST_CLASS && version <= LAST_VERSION && size > 0);
    byte[] bytes = new byte[Hdf5Values.withoutPadding(message.duplicate()).limit()];
    message.get(0, bytes);
    var types = new Hdf5Types(HexFormat.of().formatHex(bytes));
    if (typeClass == OPAQUE_CLASS) {
      // jHDF fails on one that has no tag, as Keras's bfloat16 has none.
      return types.opaque(size, "opaque values");
    }
    // jHDF refuses versions 4 and 5, which lay out the types that it knows as version 3 does.
    ByteBuffer known = MappedHdf5.withFirstByte(message, Math.min(version, 3) << 4 | typeClass);
    io.jhdf.object.datatype.DataType parsed;
    try {
      parsed = io.jhdf.object.datatype.DataType.readDataType(known);
    } catch (HdfException | ArithmeticException | IllegalArgumentException _) {
      return new Hdf5Type.Unknown(size);
    }
    return types.convert(parsed);
  }

  private Hdf5Type convert(io.jhdf.object.datatype.DataType type) {
    int size = type.getSize();
    Hdf5Type converted =
        switch (type) {
          case FixedPoint it ->
              integer(size, it.isSigned(), it.getBitPrecision(), it.getByteOrder());
          case BitField it -> integer(size, false, it.getBitPrecision(), it.getByteOrder());
          case FloatingPoint it -> floatingPoint(it);
          case StringData _ -> new Hdf5Type.Text(size);
          case Reference _ -> new Hdf5Type.Reference(size);
          case EnumDataType it -> enumeration(it);
          case CompoundDataType it -> compound(it);
          // jHDF misreads the sizes of the later axes in this version.
          case ArrayDataType it
              when it.getVersion() == 2 && it.getArrayTypeDimensions().length > 1 ->
              new Hdf5Type.Unknown(size);
          case ArrayDataType it -> array(it.getArrayTypeDimensions(), convert(it.getBaseType()));
          case VariableLength it ->
              new Hdf5Type.Sequence(size, convert(it.getParent()), it.isVariableLengthString());
          default -> opaque(size, "opaque values");
        };
    require(size > 0 && converted.size() == size);
    return converted;
  }

  private Hdf5Type integer(int size, boolean signed, int bits, ByteOrder order) {
    return DataType.named((signed ? "int" : "uint") + bits)
        .filter(type -> type.bytes() == size)
        .<Hdf5Type>map(type -> new Numeric(type, order, ""))
        .orElseGet(() -> opaque(size, bits + "-bit integers in " + size + " bytes"));
  }

  private Hdf5Type floatingPoint(FloatingPoint number) {
    int fraction = number.getMantissaSize();
    DataType type =
        FLOATS.get(List.of((int) number.getExponentSize(), fraction, number.getExponentBias()));
    return type != null
            && type.bytes() == number.getSize()
            && number.getMantissaLocation() == 0
            && number.getExponentLocation() == fraction
            && number.getSignLocation() == Byte.SIZE * type.bytes() - 1
        ? new Numeric(type, number.getByteOrder(), "")
        : opaque(number.getSize(), number.getBitPrecision() + "-bit floats");
  }

  private Hdf5Type enumeration(EnumDataType enumeration) {
    if (!(convert(enumeration.getBaseType()) instanceof Numeric base)) {
      return opaque(enumeration.getSize(), "enumerated values");
    }
    Map<Integer, String> labels = new TreeMap<>(enumeration.getEnumMapping());
    return base.size() == 1 && labels.equals(Map.of(0, "FALSE", 1, "TRUE"))
        ? new Numeric(DataType.BOOL, base.order(), "")
        : new Numeric(base.type(), base.order(), labels.toString());
  }

  private Hdf5Type compound(CompoundDataType compound) {
    int size = compound.getSize();
    var members = new ArrayList<Member>();
    long used = 0;
    for (CompoundDataType.CompoundDataMember member : compound.getMembers()) {
      Hdf5Type type = array(member.getDimensionSize(), convert(member.getDataType()));
      used += type.size();
      require(member.getOffset() <= size - type.size() && used <= size);
      members.add(new Member(member.getName(), member.getOffset(), type));
    }
    Member real = members.getFirst();
    Member imaginary = members.getLast();
    if (members.size() == 2
        && COMPLEX_PARTS.contains((real.name() + " " + imaginary.name()).toLowerCase(Locale.ROOT))
        && real.type().equals(imaginary.type())
        && imaginary.offset() > real.offset()
        && used == size
        && real.type() instanceof Numeric(DataType part, ByteOrder order, _)
        && (part == DataType.FLOAT32 || part == DataType.FLOAT64)) {
      DataType complex = part == DataType.FLOAT32 ? DataType.COMPLEX64 : DataType.COMPLEX128;
      return new Numeric(complex, order, "");
    }
    return new Hdf5Type.Compound(size, members);
  }

  private static Hdf5Type array(int @Nullable [] sizes, Hdf5Type element) {
    if (sizes == null || sizes.length == 0) {
      return element;
    }
    List<Long> shape = Arrays.stream(sizes).asLongStream().boxed().toList();
    int bytes = Math.toIntExact(Math.multiplyExact(Shapes.length(shape), element.size()));
    require(bytes > 0);
    return new Hdf5Type.Array(bytes, shape, element);
  }

  private Hdf5Type opaque(int size, String kind) {
    return new Hdf5Type.Opaque(size, kind, definition);
  }

  private static void require(boolean valid) {
    if (!valid) {
      throw new HdfException("it has a type whose parts do not fit together");
    }
  }
}
