package dev.weir.diff.compare;

import dev.weir.diff.source.TensorEntry;
import dev.weir.tensor.data.Scalar;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.Summary;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;

/** Restates a tensor's statistics as msprobe takes those of a complex one: of its magnitudes. */
final class Magnitudes {
  private Magnitudes() {}

  /** Without the elements, only the norm and the checksum carry over. */
  static TensorEntry.Statistics of(TensorEntry.Known known, TensorEntry.Statistics own)
      throws IOException {
    if (own.ofMagnitudes()) {
      return own;
    }
    Summary summary = own.summary();
    Summary.NonFinite odd = summary.nonFinite();
    Double norm = odd == null || odd.all() == 0 ? summary.norm() : null;
    if (!(known instanceof TensorEntry.Elements(StoredTensor tensor, _)) || tensor.length() == 0) {
      return restated(own, new Summary(null, null, null, norm, null, null, summary.checksum()));
    }
    double least = Double.POSITIVE_INFINITY;
    double greatest = 0;
    double sum = 0;
    try (var cursor = new TensorReader(tensor, 0, tensor.length())) {
      while (cursor.advance()) {
        for (int i = 0; i < cursor.block.length; i++) {
          double magnitude = Math.hypot(cursor.block.real(i), cursor.block.imaginary(i));
          least = Math.min(least, magnitude);
          greatest = Math.max(greatest, magnitude);
          sum += magnitude;
        }
      }
    }
    return restated(
        own,
        new Summary(
            new Scalar.Real(least),
            new Scalar.Real(greatest),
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
