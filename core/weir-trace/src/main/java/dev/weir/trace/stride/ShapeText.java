package dev.weir.trace.stride;

import dev.weir.trace.StridedAccess;
import java.util.List;
import java.util.stream.Collectors;

/** The wording of a strided access's shape, in findings and timelines. */
public final class ShapeText {
  private ShapeText() {}

  /** As in {@code 4 x 3 runs of 8 bytes, 4096 and 64 bytes apart}. */
  public static String of(StridedAccess access) {
    List<Long> strides = access.strides();
    String outer = join(strides.subList(0, strides.size() - 1), ", ");
    return "%s runs of %s %s, %s%s bytes apart"
        .formatted(
            join(access.counts(), " x "),
            access.run(),
            access.run() == 1 ? "byte" : "bytes",
            outer.isEmpty() ? "" : outer + " and ",
            strides.getLast());
  }

  private static String join(List<Long> numbers, String separator) {
    return numbers.stream().map(String::valueOf).collect(Collectors.joining(separator));
  }
}
