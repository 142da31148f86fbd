package dev.weir.diff.numerics;

import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.data.Scalar;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.Summary;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;

/**
 * Computes the statistics of a tensor's magnitudes, which is what msprobe records for a complex
 * tensor.
 */
final class MagnitudeStatistics {
  private MagnitudeStatistics() {}

  /** Without the elements, only the norm and the checksum carry over. */
  static TensorEntry.Statistics of(TensorEntry.Numeric source, TensorEntry.Statistics own)
      throws IOException {
    if (own.ofMagnitudes()) {
      return own;
    }
    Summary summary = own.summary();
    Summary.NonFinite nonFinite = summary.nonFinite();
    Double norm = nonFinite == null || nonFinite.all() == 0 ? summary.norm() : null;
    if (!(source instanceof TensorEntry.Elements(StoredTensor tensor, _, _))
        || tensor.length() == 0) {
      return restated(own, new Summary(null, null, null, norm, null, null, summary.checksum()));
    }
    double min = Double.POSITIVE_INFINITY;
    double max = 0;
    double sum = 0;
    try (var reader = new TensorReader(tensor, 0, tensor.length())) {
      while (reader.advance()) {
        for (int i = 0; i < reader.block.length; i++) {
          double magnitude = Math.hypot(reader.block.real(i), reader.block.imaginary(i));
          min = Math.min(min, magnitude);
          max = Math.max(max, magnitude);
          sum += magnitude;
        }
      }
    }
    return restated(
        own,
        new Summary(
            new Scalar.Real(min),
            new Scalar.Real(max),
            new Scalar.Real(sum),
            norm,
            null,
            null,
            summary.checksum()));
  }

  private static TensorEntry.Statistics restated(TensorEntry.Statistics own, Summary summary) {
    return new TensorEntry.Statistics(own.type(), own.shape(), summary, true);
  }
}
