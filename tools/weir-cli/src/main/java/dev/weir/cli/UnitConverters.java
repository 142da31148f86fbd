package dev.weir.cli;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.TypeConversionException;

/** Parses option values that have units. */
final class UnitConverters {
  private UnitConverters() {}

  /** A positive number of seconds, perhaps with a fraction. */
  static final class SecondsConverter implements ITypeConverter<Duration> {
    @Override
    public Duration convert(String text) {
      if (!text.matches("[0-9]{1,9}(\\.[0-9]{1,9})?|\\.[0-9]{1,9}")
          || new BigDecimal(text).signum() == 0) {
        throw new TypeConversionException(
            "`" + text + "` is not a positive number of seconds, such as 30 or 0.5");
      }
      return Duration.ofNanos(new BigDecimal(text).movePointRight(9).longValueExact());
    }
  }

  /** A size, with K, M, G or T for powers of 1024. */
  static final class SizeConverter implements ITypeConverter<Long> {
    private static final long MIN_BYTES = 1024;

    @Override
    public Long convert(String text) {
      Matcher parts =
          Pattern.compile("([0-9]{1,18}(?:\\.[0-9]{1,9})?) ?(?:([KMGT])I?)?B?")
              .matcher(text.toUpperCase(Locale.ROOT));
      if (parts.matches()) {
        int power = parts.group(2) == null ? 0 : "KMGT".indexOf(parts.group(2)) + 1;
        BigDecimal bytes =
            new BigDecimal(parts.group(1)).multiply(BigDecimal.valueOf(1L << (10 * power)));
        if (bytes.compareTo(BigDecimal.valueOf(MIN_BYTES)) >= 0) {
          return bytes.min(BigDecimal.valueOf(Long.MAX_VALUE)).longValue();
        }
      }
      throw new TypeConversionException(
          "`" + text + "` is not a size of at least 1K, such as 500K, 64M or 2G");
    }
  }
}
