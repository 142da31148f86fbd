package dev.weir.trace.file;

import static dev.weir.trace.file.EventField.ASSUMED;
import static dev.weir.trace.file.EventField.BUFFER;
import static dev.weir.trace.file.EventField.BYTES;
import static dev.weir.trace.file.EventField.COUNTS;
import static dev.weir.trace.file.EventField.OFFSET;
import static dev.weir.trace.file.EventField.RUN;
import static dev.weir.trace.file.EventField.STRIDES;

import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.StridedAccess;
import java.util.ArrayList;
import java.util.List;

/** Reads and writes lists of accesses, plain or strided. */
final class AccessCodec {
  private AccessCodec() {}

  /** The elements of {@code list} are objects' fields, or what {@link #read} has made of them. */
  static List<Access> readList(EventField field, List<?> list) throws MalformedLineException {
    Access[] ranges = new Access[list.size()];
    for (int i = 0; i < ranges.length; i++) {
      if (!(element(field, list, i) instanceof Access range)) {
        return readStridedList(field, list);
      }
      ranges[i] = range;
    }
    return List.of(ranges);
  }

  private static List<Access> readStridedList(EventField field, List<?> list)
      throws MalformedLineException {
    var accesses = new ArrayList<StridedAccess>(list.size());
    for (int i = 0; i < list.size(); i++) {
      Object each = element(field, list, i);
      accesses.add(each instanceof Access range ? StridedAccess.of(range) : (StridedAccess) each);
    }
    return AccessList.of(accesses);
  }

  private static Object element(EventField field, List<?> list, int index)
      throws MalformedLineException {
    Object value = list.get(index);
    if (value instanceof Access || value instanceof StridedAccess) {
      return value;
    }
    if (!(value instanceof EventFields fields)) {
      throw EventFields.invalidValue(field, "a list of objects such as {\"buffer\":\"x\"}", value);
    }
    try {
      return read(fields);
    } catch (MalformedLineException malformed) {
      throw new MalformedLineException(
          "in `" + field.key + "`[" + index + "], " + malformed.reason());
    }
  }

  /** Returns an {@link Access}, or a {@link StridedAccess} if the object has a field of one. */
  static Object read(EventFields fields) throws MalformedLineException {
    String buffer = fields.id(BUFFER);
    long offset = fields.size(OFFSET, 0);
    long bytes = fields.size(BYTES, Access.TO_END);
    boolean assumed = fields.flag(ASSUMED);
    if (!fields.has(RUN) && !fields.has(COUNTS) && !fields.has(STRIDES)) {
      return new Access(buffer, offset, bytes, assumed);
    }
    StridedAccess access;
    try {
      access =
          new StridedAccess(
              buffer,
              offset,
              fields.size(RUN),
              fields.sizes(COUNTS),
              fields.sizes(STRIDES),
              assumed);
    } catch (IllegalArgumentException rejected) {
      throw new MalformedLineException(String.valueOf(rejected.getMessage()));
    }
    long span = access.span().bytes();
    if (bytes != Access.TO_END && bytes != span) {
      throw new MalformedLineException(
          "field `bytes` is %s, but `run`, `counts` and `strides` span %s bytes; give that span, or leave `bytes` out"
              .formatted(bytes, span));
    }
    return access;
  }

  static EventEncoder writeList(EventField field, List<Access> accesses, EventEncoder out) {
    return accesses instanceof AccessList
        ? out.objects(field, AccessList.compact(accesses), access -> write(access, out))
        : out.objects(field, accesses, range -> write(range, out));
  }

  private static void write(Access range, EventEncoder out) {
    out.text(BUFFER, range.buffer())
        .number(OFFSET, range.offset(), 0)
        .number(BYTES, range.bytes(), Access.TO_END)
        .flag(ASSUMED, range.assumed());
  }

  private static void write(StridedAccess access, EventEncoder out) {
    write(access.span(), out);
    if (!access.counts().isEmpty()) {
      out.number(RUN, access.run())
          .numbers(COUNTS, access.counts())
          .numbers(STRIDES, access.strides());
    }
  }
}
