package dev.weir.tensor.data;

/**
 * Computes a {@link Sketch} at the cost of one addition for each element. Elements, which already
 * have the probe's signs, are added up in cells. Only the cells then go into all the sums.
 */
final class SketchAccumulator {
  /** A prime, so that the elements of one column spread over the cells at almost any width. */
  private static final int CELLS = 1021;

  private final double[] cells;

  /** Creates an accumulator for indices from 0 up to, but not including, {@code end}. */
  SketchAccumulator(long end) {
    cells = new double[(int) Math.min(end, CELLS)];
  }

  void add(long flatIndex, double signedElement) {
    cells[Math.floorMod(flatIndex, CELLS)] += signedElement;
  }

  Sketch sketch() {
    var sums = new double[Sketch.SIZE];
    for (int cell = 0; cell < cells.length; cell++) {
      long signs = Summarizer.mix(Summarizer.mix(cell + 1));
      for (int i = 0; i < sums.length; i++) {
        sums[i] += cells[cell] * (double) (1 | (signs << i) >> 63);
      }
    }
    return new Sketch(sums);
  }
}
