package dev.weir.trace;

import java.util.Locale;

/** Formats enum constants as traces write them: {@code OUT_OF_BOUNDS} is {@code out-of-bounds}. */
final class WireNames {
  private WireNames() {}

  static String of(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
