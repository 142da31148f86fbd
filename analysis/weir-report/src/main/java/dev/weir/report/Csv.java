package dev.weir.report;

import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Scalar;
import java.io.PrintStream;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Writes CSV rows. No name can become a spreadsheet formula, or start a new row. */
final class Csv {
  private Csv() {}

  static void row(PrintStream out, List<? extends @Nullable Object> cells) {
    out.print(cells.stream().map(Csv::cell).collect(Collectors.joining(",", "", "\n")));
  }

  private static String cell(@Nullable Object value) {
    return switch (value) {
      case null -> "";
      case Number number -> number.toString();
      case Scalar.Complex complex -> cell(complex.text(DataType.COMPLEX128));
      case Scalar number -> number.text(DataType.FLOAT64);
      default -> {
        String text = Terminal.escape(value.toString());
        String inert = text.matches("(?s)\\s*[=+\\-@].*") ? "'" + text : text;
        yield inert.matches("[^,;\"]*") ? inert : '"' + inert.replace("\"", "\"\"") + '"';
      }
    };
  }
}
