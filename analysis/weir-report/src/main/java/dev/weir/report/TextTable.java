package dev.weir.report;

import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;

/** A table for a terminal. A row that is shorter than the header ends in a cell of any width. */
final class TextTable {
  /** A longer cell pushes its own row out, and not every row. */
  private static final int MAX_COLUMN_WIDTH = 72;

  private final List<List<String>> rows = new ArrayList<>();

  TextTable(List<String> header) {
    add(header);
  }

  void add(List<String> cells) {
    rows.add(cells.stream().map(Terminal::escape).toList());
  }

  /** A column that only the header fills is left out. */
  void print(Terminal terminal, PrintStream out) {
    int[] widths = new int[rows.getFirst().size()];
    for (List<String> row : rows.subList(1, rows.size())) {
      int aligned = row.size() < widths.length ? row.size() - 1 : row.size();
      for (int i = 0; i < aligned; i++) {
        if (!row.get(i).isEmpty()) {
          int width = Math.max(row.get(i).length(), rows.getFirst().get(i).length());
          widths[i] = Math.max(widths[i], Math.min(width, MAX_COLUMN_WIDTH));
        }
      }
    }
    out.println(terminal.faint(line(rows.getFirst(), widths)));
    rows.subList(1, rows.size()).forEach(row -> out.println(line(row, widths)));
  }

  private static String line(List<String> row, int[] widths) {
    var line = new StringBuilder();
    for (int i = 0; i < row.size(); i++) {
      if (widths[i] > 0 || (i == row.size() - 1 && row.size() < widths.length)) {
        line.append(row.get(i)).repeat(' ', Math.max(0, widths[i] - row.get(i).length()) + 2);
      }
    }
    return line.toString().stripTrailing();
  }
}
